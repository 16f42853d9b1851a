"""The workloads in PyTorch. Batches are cut beforehand, which Gradwire's times include."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from benchmarks.training.workloads import RATES, Layer, Workload, shape_after

ACTIVATIONS = {"tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "gelu": nn.GELU, "leaky_relu": nn.LeakyReLU}


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.body(x) + self.shortcut(x)


class Augment(nn.Module):
    """Each image gets its own flip and shift, all in one indexing."""

    def __init__(self, shift: int) -> None:
        super().__init__()
        self.shift = shift

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return x
        rows, _, height, width = x.shape
        down, across = (torch.arange(side) + torch.randint(2 * self.shift + 1, (rows, 1)) for side in (height, width))
        across = torch.where(torch.rand(rows, 1) < 0.5, across.flip(1), across)
        padded = functional.pad(x, [self.shift] * 4).permute(0, 2, 3, 1)
        return padded[torch.arange(rows)[:, None, None], down[:, :, None], across[:, None]].permute(0, 3, 1, 2)


def build(layers: list[Layer], shape: tuple[int, ...]) -> nn.Sequential:
    net = nn.Sequential()
    for kind, given in layers:
        match kind:
            case "affine":
                net.extend([nn.Flatten()] * (len(shape) > 1))
                net.append(nn.Linear(torch.Size(shape).numel(), given["units"]))
            case "conv":
                window = given["size"], given["stride"], given["padding"]
                net.append(nn.Conv2d(shape[0], given["filters"], *window, bias=given["use_bias"]))
            case "pool":
                window = given["size"], given["stride"], given["padding"]
                net.append((nn.MaxPool2d if given["mode"] == "max" else nn.AvgPool2d)(*window))
            case "batch_norm":
                net.append((nn.BatchNorm2d if len(shape) > 1 else nn.BatchNorm1d)(shape[0]))
            case "residual":
                net.append(Residual(build(given["body"], shape), build(given["shortcut"], shape)))
            case "dropout":
                net.append(nn.Dropout(given["rate"]))
            case "augment":
                net.append(Augment(given["shift"]))
            case _:
                net.append(nn.ReLU(inplace=True) if kind == "relu" else ACTIVATIONS[kind]())
        shape = shape_after((kind, given), shape)
    return net


def prepare(workload: Workload, options: tuple[str, ...]) -> Callable[[], int]:
    """A function that takes some steps and says how many. Options: "channels-last", "compile", "predict"."""
    torch.set_flush_denormal(True)
    layout = torch.channels_last if "channels-last" in options else torch.contiguous_format
    net = build(workload.layers, workload.shape).to(memory_format=layout)
    x, y = map(torch.from_numpy, workload.data())
    batches = list(zip(x.contiguous(memory_format=layout).split(workload.batch), y.split(workload.batch), strict=True))
    rule = torch.optim.Adam if workload.optimizer == "adam" else torch.optim.SGD
    optimizer = rule(net.parameters(), RATES[workload.optimizer], fused=True)

    def loss(inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return functional.cross_entropy(net(inputs / 255 if workload.stored == "uint8" else inputs), labels)

    chosen_loss = torch.compile(loss) if "compile" in options else loss

    def train() -> int:
        for inputs, labels in batches:
            optimizer.zero_grad()
            chosen_loss(inputs, labels).backward()
            optimizer.step()
        return len(batches)

    @torch.inference_mode()
    def predict() -> int:
        for inputs, _ in batches:
            net(inputs)
        return len(batches)

    net.train("predict" not in options)
    return predict if "predict" in options else train

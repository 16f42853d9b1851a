"""What a `random_nets.Net` means, written from the manual in PyTorch, with none of the engine's mathematics."""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement

import pytest

from engine.ir import random

torch = pytest.importorskip("torch")
F = torch.nn.functional
torch.set_num_threads(1)

FUNCTIONS = {name: getattr(torch, name) for name in ("relu", "tanh", "sigmoid", "sin", "square", "exp", "log")}
FUNCTIONS |= {"reciprocal": torch.reciprocal, "gelu": F.gelu, "softmax": lambda x: x.softmax(1)}


@dataclass
class Verdict:
    objective: float
    values: dict
    gradients: dict
    """Both by node id, or "data.x"."""
    weights: dict
    """After the pass, which moves running statistics."""
    weight_gradients: dict


def judge(net, weights, dtype="float64", *, training=True, step=0):
    dtype = getattr(torch, dtype)
    weights = {
        slot: torch.tensor(array, dtype=dtype, requires_grad=not slot[1].startswith("running"))
        for slot, array in weights.items()
    }
    y = F.one_hot(torch.tensor(net.y), net.classes) if net.classes else torch.tensor(net.y)
    values = {"data.x": torch.tensor(net.x, dtype=dtype, requires_grad=True)}
    objective = 0
    for id, sources in net.sources.items():
        kind, settings = net.nodes[id]
        inputs = [y.to(dtype) if source == "data.y" else values[source] for source in sources]
        own = {name: weight for (key, name), weight in weights.items() if key == id}
        if id in net.losses:
            objective = objective + _loss(net, kind, settings, net.nodes[sources[0]][0], *inputs)
            continue
        if kind == "parameter":
            value = own["weight"].expand(len(net.x), *own["weight"].shape)
        elif kind == "dropout":
            stream = random.stream(net.training["seed"], id, "dropout")
            chances = torch.tensor(random.uniform(stream, step, inputs[0].numel())).reshape(inputs[0].shape)
            value = _dropout(inputs[0], chances, training, **settings)
        else:
            value = _node(kind, settings, own, training, *inputs)
        values[id] = value.clone()
        values[id].retain_grad()
        if kind in ("affine", "conv"):
            l1, l2 = (settings.get(name, net.training[name]) for name in ("l1", "l2"))
            objective = objective + l1 * own["weight"].abs().sum() + l2 * own["weight"].square().sum()
    objective.backward()
    return Verdict(objective.item(), *_arrays(values), *_arrays(weights))


def _arrays(tensors):
    return (
        {name: tensor.detach().numpy() for name, tensor in tensors.items()},
        {name: tensor.grad.numpy() for name, tensor in tensors.items() if tensor.grad is not None},
    )


def _dropout(x, chances, training, rate, rescale):
    if rescale == "training":
        return x * (chances >= rate) / (1 - rate) if training else x
    return x * (chances >= rate) if training else x * (1 - rate)


def _node(kind, s, own, training, x, *more):
    match kind:
        case "affine":
            return F.linear(x.flatten(1), own["weight"], own.get("bias"))
        case "conv":
            if s["padding"] == "same":
                reach = [(size - 1) * gap + 1 for size, gap in zip(s["size"], s["dilation"], strict=True)]
                x, s = F.pad(x, _same(x, reach, s["stride"])), s | {"padding": 0}
            return F.conv2d(x, own["weight"], own.get("bias"), s["stride"], s["padding"], s["dilation"], s["groups"])
        case "pool":
            return _pool(x, s)
        case "batch_norm":
            statistics, from_batch = (own["running_mean"], own["running_var"]), training and x[:, 0].numel() > 1
            return F.batch_norm(x, *statistics, own["weight"], own["bias"], from_batch, s["momentum"], s["epsilon"])
        case "leaky_relu":
            return F.leaky_relu(x, s["slope"])
        case "scale":
            return x * s["factor"] + s["offset"]
        case "add":
            return sum(more, x)
        case "multiply":
            return math.prod(more, start=x)
        case "concat":
            return torch.cat([x, *more], 1)
        case "flatten":
            return x.flatten(1)
        case "reshape":
            return x.reshape(len(x), *s["shape"])
        case "upsample":
            return F.interpolate(x, scale_factor=tuple(map(float, s["factor"])))
        case "select":
            return x[:, s["columns"]]
        case "polynomial":
            degrees = range(1, s["degree"] + 1)
            if not s["interactions"]:
                return torch.cat([x**degree for degree in degrees], 1)
            terms = (term for degree in degrees for term in combinations_with_replacement(x.unbind(1), degree))
            return torch.stack([math.prod(term) for term in terms], 1)
    return FUNCTIONS[kind](x)


def _same(x, reach, stride):
    """Left, right, top, bottom."""
    totals = [
        max(0, (math.ceil(side / step) - 1) * step + size - side)
        for side, size, step in zip(x.shape[2:], reach, stride, strict=True)
    ]
    return [margin for total in reversed(totals) for margin in (total // 2, total - total // 2)]


def _pool(x, s):
    size = x.shape[2:] if s.get("global") else s.get("size", 2)
    same = s.get("padding") == "same"
    margins = _same(x, size, s["stride"]) if same else [0] * 4
    window = {
        "stride": s.get("stride"),
        "padding": 0 if same else s.get("padding", 0),
        "ceil_mode": bool(s.get("ceil")),
    }

    def total(image):
        return F.avg_pool2d(F.pad(image, margins), size, divisor_override=1, **window)

    if s["mode"] == "max":
        return F.max_pool2d(F.pad(x, margins, value=-math.inf), size, **window)
    if s["mode"] == "average":
        return (
            total(x) / total(torch.ones_like(x)) if same else F.avg_pool2d(x, size, count_include_pad=False, **window)
        )
    squares = total(x * x)
    return torch.where(squares > 0, squares.clamp(min=1e-37).sqrt(), 0)


def _loss(net, kind, s, before, prediction, target):
    target = target.flatten(1)
    weight = target @ torch.tensor(s["class_weight"], dtype=target.dtype) if "class_weight" in s else 1
    target = target[:, -prediction.shape[1] :]
    match kind, before:
        case "squared_loss", _:
            terms = 0.5 * F.mse_loss(prediction, target, reduction="none")
        case "absolute_loss", _:
            terms = F.l1_loss(prediction, target, reduction="none")
        case "huber_loss", _:
            terms = F.huber_loss(prediction, target, reduction="none", delta=s["delta"])
        case "hinge_loss", _ if net.classes and prediction.shape[1] > 1:
            mean = F.multi_margin_loss(prediction, target.argmax(1), margin=s["margin"], reduction="none")
            terms = mean * net.classes
        case "hinge_loss", _:
            terms = F.relu(s["margin"] - (2 * target - 1) * prediction)
        case "logistic_loss", "affine":
            terms = F.binary_cross_entropy_with_logits(prediction, target, reduction="none")
        case "logistic_loss", _:
            terms = F.binary_cross_entropy(prediction, target, reduction="none")
        case "softmax_loss", "affine":
            terms = F.cross_entropy(prediction, target.argmax(1), reduction="none")
        case "softmax_loss", _:
            chances = prediction / prediction.sum(1, keepdim=True) if before == "sigmoid" else prediction
            terms = F.nll_loss(chances.log(), target.argmax(1), reduction="none")
    rows = terms.reshape(len(target), -1).sum(1) * weight
    return s["factor"] * (rows.mean() if s["reduction"] == "mean" else rows.sum())

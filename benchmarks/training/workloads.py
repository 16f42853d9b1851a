"""The nets that are timed, in a form that Gradwire and each peer can build."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Layer = tuple[str, dict[str, Any]]
"""A node's type and settings, or "residual" with the layers of its `body` and of its `shortcut`."""
RELU: Layer = ("relu", {})
TANH: Layer = ("tanh", {})
NORM: Layer = ("batch_norm", {})
RATES = {"sgd": 0.03, "adam": 0.001}


def affine(units: int) -> Layer:
    return "affine", {"units": units}


def conv(filters: int, size: int, padding: int = 0, stride: int = 1, *, bias: bool = True) -> Layer:
    return "conv", {"filters": filters, "size": size, "padding": padding, "stride": stride, "use_bias": bias}


def pool(size: int = 2, stride: int = 2, mode: str = "max", padding: int = 0) -> Layer:
    return "pool", {"size": size, "stride": stride, "mode": mode, "padding": padding}


def dropout(rate: float) -> Layer:
    return "dropout", {"rate": rate}


def block(filters: int, stride: int) -> list[Layer]:
    body = [conv(filters, 3, 1, stride, bias=False), NORM, RELU, conv(filters, 3, 1, bias=False), NORM]
    shortcut = [conv(filters, 1, 0, stride, bias=False), NORM] if stride > 1 else []
    return [("residual", {"body": body, "shortcut": shortcut}), RELU]


def shape_after(layer: Layer, shape: tuple[int, ...]) -> tuple[int, ...]:
    kind, settings = layer
    if kind == "affine":
        return (settings["units"],)
    if kind in ("conv", "pool"):
        reach = settings["size"] - 2 * settings.get("padding", 0)
        return (settings.get("filters", shape[0]), *((side - reach) // settings["stride"] + 1 for side in shape[1:]))
    for inner in settings.get("body", ()):
        shape = shape_after(inner, shape)
    return shape


def _multiply_adds(layers: list[Layer], shape: tuple[int, ...]) -> list[int]:
    """For one row, in each layer that has weights."""
    counts = []
    for kind, settings in layers:
        after = shape_after((kind, settings), shape)
        if kind == "residual":
            counts += _multiply_adds(settings["body"], shape) + _multiply_adds(settings["shortcut"], shape)
        elif kind in ("affine", "conv"):
            fan_in = math.prod(shape) if kind == "affine" else shape[0] * settings["size"] ** 2
            counts.append(fan_in * math.prod(after))
        shape = after
    return counts


@dataclass(frozen=True)
class Workload:
    """All end in an affine layer, under the softmax loss."""

    name: str
    shape: tuple[int, ...]
    layers: list[Layer]
    batch: int
    steps: int
    """In an epoch."""
    optimizer: str = "adam"
    stored: str = "float32"

    @property
    def flops(self) -> int:
        """In the products of one step: forward, for the weights, and for every input but the first."""
        counts = _multiply_adds(self.layers, self.shape)
        return 2 * self.batch * (3 * sum(counts) - counts[0])

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        rng, rows = np.random.default_rng(0), self.batch * self.steps
        size = (rows, *self.shape)
        x = rng.integers(256, size=size, dtype=np.uint8) if self.stored == "uint8" else rng.standard_normal(size, "f")
        return x, rng.permutation(rows) % self.layers[-1][1]["units"]

    def write(self, folder: Path) -> Path:
        """The graph file, beside its data."""
        x, y = self.data()
        np.savez(folder / f"{self.name}.npz", x=x, y=y)
        source = {"source": f"{self.name}.npz", "validation": 0, "task": "classes"}
        source |= {"channels": "first"} if len(self.shape) == 3 else {}
        source |= {"scale": "none"} if self.stored == "float32" else {}
        nodes, wires = [{"id": "data", "type": "input", "settings": source}], []

        def add(kind: str, settings: dict[str, Any], *sources: str) -> str:
            nodes.append({"id": (name := f"{kind}_{len(nodes)}"), "type": kind, "settings": settings})
            wires.extend([source, name] for source in sources)
            return name

        def chain(layers: list[Layer], end: str) -> str:
            for kind, settings in layers:
                if kind == "residual":
                    end = add("add", {}, chain(settings["body"], end), chain(settings["shortcut"], end))
                else:
                    end = add(kind, settings, end)
            return end

        loss = add("softmax_loss", {}, chain(self.layers, "data.x"))
        wires.append(["data.y", f"{loss}.target"])
        training = {"optimizer": self.optimizer, "learning_rate": RATES[self.optimizer], "batch_size": self.batch}
        graph = {"format": "gradwire", "version": 1, "nodes": nodes, "wires": wires, "training": training}
        (path := folder / f"{self.name}.gradwire").write_text(json.dumps(graph))
        return path


_PHOTO = (3, 32, 32)
_LENET = [conv(6, 5, 2), RELU, pool(), conv(16, 5), RELU, pool(), affine(120), RELU, affine(84), RELU, affine(10)]
_VGG = [*[conv(32, 3, 1), RELU] * 2, pool(), *[conv(64, 3, 1), RELU] * 2, pool(), affine(10)]
_RESNET = [conv(16, 3, 1, bias=False), NORM, RELU, *block(16, 1), *block(32, 2), *block(64, 2)]
_ALEXNET = [
    *(conv(64, 11, 2, 4), RELU, pool(3), conv(192, 5, 2), RELU, pool(3)),
    *(conv(384, 3, 1), RELU, conv(256, 3, 1), RELU, conv(256, 3, 1), RELU, pool(3)),
    *(dropout(0.5), affine(4096), RELU, dropout(0.5), affine(4096), RELU, affine(10)),
]
WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("spiral", (2,), [affine(8), TANH, affine(8), TANH, affine(2)], 10, 35, "sgd"),
        Workload("table", (57,), [affine(64), RELU, affine(64), RELU, affine(2)], 32, 100),
        Workload("mlp", (784,), [affine(256), RELU, affine(128), RELU, affine(10)], 128, 100),
        Workload("lenet", (1, 28, 28), _LENET, 64, 100),
        Workload("cifar", _PHOTO, [conv(12, 3, 1), RELU, pool(), affine(10)], 64, 50),
        Workload("vgg", _PHOTO, _VGG, 64, 10),
        Workload("resnet", _PHOTO, [*_RESNET, pool(8, 8, "average"), affine(10)], 64, 10),
    ]
}
_RESNET_18 = [
    *(conv(64, 7, 3, 2, bias=False), NORM, RELU, pool(3, padding=1), *block(64, 1), *block(64, 1)),
    *(layer for filters in (128, 256, 512) for layer in (*block(filters, 2), *block(filters, 1))),
    *(pool(7, 7, "average"), affine(10)),
]
LARGE_WORKLOADS = [
    Workload("resnet18", (3, 224, 224), _RESNET_18, 64, 8, stored="uint8"),
    Workload("alexnet", (3, 224, 224), _ALEXNET, 64, 8, stored="uint8"),
]
MEMORY_WORKLOADS = [
    Workload("lenet on 70,000 images", (1, 28, 28), _LENET, 64, 1094, stored="uint8"),
    Workload("alexnet at batch 32", (3, 224, 224), _ALEXNET, 32, 4, stored="uint8"),
]


def random_workload(seed: int) -> Workload:
    """A perceptron or a convolutional net of odd sizes, of up to about 20 billion operations a step."""
    rng = np.random.default_rng(seed)

    def between(low: int, high: int) -> int:
        return round(math.exp(rng.uniform(math.log(low), math.log(high))))

    def finishing() -> list[Layer]:
        activation = str(rng.choice(["relu", "relu", "tanh", "sigmoid", "gelu", "leaky_relu"]))
        return [NORM] * (batch > 1 and rng.random() < 0.25) + [(activation, {})] + [dropout(0.3)] * (rng.random() < 0.3)

    while True:
        batch = int(rng.choice([1, 1024, *(between(2, 1024) for _ in range(6))]))
        is_image = rng.random() < 0.65
        start = shape = (int(rng.choice([1, 3])), between(8, 96), between(8, 96)) if is_image else (between(2, 3000),)
        layers: list[Layer] = [("augment", {"flip": True, "shift": 2})] * (is_image and rng.random() < 0.3)
        for _ in range(rng.integers(1, 5) * is_image):
            size = min(int(rng.integers(1, 8)), *shape[1:])
            sliding = [conv(between(3, 200), size, int(rng.choice([0, size // 2])), int(rng.choice([1, 1, 2, 3])))]
            shape = shape_after(sliding[0], shape)
            if min(shape[1:]) >= 3 and rng.random() < 0.5:
                sliding.append(pool(int(rng.integers(2, 4)), 2, str(rng.choice(["max", "max", "average"]))))
                shape = shape_after(sliding[1], shape)
            layers += [sliding[0], *finishing(), *sliding[1:]]
        for _ in range(rng.integers(not is_image, 3 if is_image else 5)):
            layers += [affine(between(3, 2000)), *finishing()]
        layers.append(affine(between(2, 20)))
        optimizer = str(rng.choice(["sgd", "adam"]))
        workload = Workload(f"net {seed}", start, layers, batch, max(4, 128 // batch), optimizer)
        if workload.flops < 2e10 and workload.flops / batch < 1e9 and math.prod(shape) < 50_000:
            return workload

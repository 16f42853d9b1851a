"""Random graphs with data to match: fan-out, diamonds, odd sizes, every kind of window, and ties."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings, strategies

from engine.graph.file import format_graph
from tests.support.nets import dataset_of, graph_of

PLAIN = ("relu", "tanh", "sigmoid", "gelu", "sin", "square", "softmax")
EITHER = (*PLAIN, "relu", "leaky_relu", "scale", "exp", "log", "reciprocal", "dropout", "batch_norm", "reshape")
JOINS = ("add", "add", "multiply", "concat", "concat", "parameter")
ON_ROWS = (*["affine"] * 8, "select", "polynomial")
ON_IMAGES = (*["conv"] * 12, *["pool"] * 9, "relu", "batch_norm", "upsample", "upsample", "flatten", "affine")
VALUE_LOSSES = ("squared_loss", "absolute_loss", "huber_loss")


@dataclass(repr=False)
class Net:
    """Nodes are in forward order. Shapes are worked out here, apart from the engine."""

    x: np.ndarray
    y: np.ndarray
    classes: int
    training: dict
    nodes: dict = field(default_factory=lambda: {"data": ("input", {})})
    sources: dict = field(default_factory=dict)
    shapes: dict = field(default_factory=dict)

    def add(self, kind, sources, shape, /, **settings):
        id = f"{kind}_{len(self.nodes)}"
        self.nodes[id], self.sources[id], self.shapes[id] = (kind, settings), sources, tuple(shape)
        return id

    def graph(self, **training):
        wires = [
            (source, f"{id}.target" if id in self.losses and place else id)
            for id, sources in self.sources.items()
            for place, source in enumerate(sources)
        ]
        return graph_of(self.nodes, wires, **self.training | training)

    @property
    def losses(self):
        return [id for id, (kind, _) in self.nodes.items() if kind.endswith("_loss")]

    def dataset(self):
        return dataset_of(self.x, self.y, classes=self.classes)

    def __repr__(self):
        return f"x: {self.x.shape}\n{format_graph(self.graph(), Path()).decode()}"


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


def nets():
    """Seeds come from small numbers, because Hypothesis mixes the project's own constants into large ones."""
    digits = strategies.lists(strategies.integers(0, 99), min_size=4, max_size=4)
    return digits.map(lambda drawn: int("".join(f"{pair:02}" for pair in drawn))).map(random_net)


def random_net(seed):
    rng = np.random.default_rng(seed)
    rows = pick(rng, 1, 3, 4, 5, 8, 17, 33)
    image = pick(rng, 1, 2, 3, 4), pick(rng, 3, 4, 5, 7, 8), pick(rng, 3, 5, 6, 9)
    x = rng.normal(size=(rows, *pick(rng, image, image, (pick(rng, 1, 2, 3, 7, 19),))))
    # Few distinct values make tied maxima. Either way float32 holds the data exactly.
    x = (np.floor(x) + 0.375 if rng.random() < 0.2 else x).astype(np.float32).astype(np.float64)
    classes = pick(rng, 0, 0, 2, 3, 5)
    y = rng.integers(classes, size=rows) if classes else rng.integers(2, size=(rows, pick(rng, 1, 3))).astype(float)
    net = Net(x, y, classes, {"seed": pick(rng, 0, 1, 2), "l1": pick(rng, 0, 0, 0.01), "l2": pick(rng, 0, 0, 0.02)})
    net.shapes["data.x"] = x.shape[1:]
    for _ in range(rng.integers(2, 9)):
        _grow(net, rng, list(net.shapes)[-1] if rng.random() < 0.7 else pick(rng, *net.shapes))
    loose = [id for id in net.shapes if not any(id in sources for sources in net.sources.values())]
    flat = [net.add("flatten", [id], [math.prod(net.shapes[id])]) for id in loose] if len(loose) > 1 else []
    last = net.add("concat", flat, [sum(net.shapes[id][0] for id in flat)]) if flat else loose[0]
    for source in [last, pick(rng, *net.shapes)][: pick(rng, 1, 1, 2)]:
        _finish(net, rng, source)
    return net


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def _grow(net, rng, source):
    shape = net.shapes[source]
    kind = pick(rng, *EITHER, *JOINS, *(ON_IMAGES if len(shape) == 3 else ON_ROWS))
    size = math.prod(shape)
    if kind in PLAIN:
        net.add(kind, [source], shape)
    elif kind in ("exp", "log", "reciprocal"):
        positive = net.add("scale", [net.add("tanh", [source], shape)], shape, factor=-0.5, offset=1.25)
        net.add(kind, [positive], shape)
    elif kind in ("add", "multiply", "concat"):
        fitting = [
            id for id, other in net.shapes.items() if other[1:] == shape[1:] and (kind == "concat" or other == shape)
        ]
        sources = [source, *(pick(rng, *fitting) for _ in range(pick(rng, 0, 1, 1, 1, 2)))]
        channels = sum(net.shapes[id][0] for id in sources) if kind == "concat" else shape[0]
        net.add(kind, sources, (channels, *shape[1:]))
    elif kind == "parameter":
        free = net.add(kind, [], shape, value=_numbers(rng, shape))
        net.add(pick(rng, "add", "multiply"), [free, source], shape)
    elif kind == "affine":
        units = pick(rng, 1, 2, 3, 6, 12, 17)
        net.add(kind, [source], [units], units=units, **_layer(rng, units))
    elif kind in ("conv", "pool"):
        (_conv if kind == "conv" else _pool)(net, rng, source)
    elif kind == "upsample" and size < 200:
        down, across = pick(rng, 1, 2, 3), pick(rng, 1, 2)
        net.add(kind, [source], (shape[0], shape[1] * down, shape[2] * across), factor=[down, across])
    elif kind == "reshape":
        channels = pick(rng, *(count for count in (1, 2, 3, 4) if size % count == 0))
        height = pick(rng, *(count for count in (1, 2, 3, 5, 7) if size // channels % count == 0))
        net.add(kind, [source], (channels, height, size // channels // height), shape=[channels, height, -1])
    elif kind == "select":
        columns = rng.integers(size, size=pick(rng, 1, 2, 4)).tolist()
        net.add(kind, [source], [len(columns)], columns=columns)
    elif kind == "polynomial" and size < 20:
        degree, interactions = pick(rng, 1, 2, 3), size < 5 and pick(rng, True, True, False)
        count = math.comb(size + degree, degree) - 1 if interactions else size * degree
        net.add(kind, [source], [count], degree=degree, interactions=interactions)
    elif kind == "batch_norm":
        starts = {"weight": _numbers(rng, shape[:1]), "bias": _numbers(rng, shape[:1])}
        net.add(kind, [source], shape, momentum=pick(rng, 0.1, 0.4), epsilon=pick(rng, 1e-5, 0.01), **starts)
    elif kind == "dropout":
        net.add(kind, [source], shape, rate=pick(rng, 0, 0.25, 0.5), rescale=pick(rng, "training", "prediction"))
    elif kind == "leaky_relu":
        net.add(kind, [source], shape, slope=pick(rng, 0.01, 0.3, -0.5))
    elif kind == "scale":
        net.add(kind, [source], shape, factor=pick(rng, -1, 0.5), offset=pick(rng, 0, 0.25))
    else:
        net.add("flatten", [source], [size])


def _numbers(rng, shape):
    return rng.normal(size=shape).astype(np.float32).tolist()


def _layer(rng, outputs):
    bias = {"use_bias": False} if rng.random() < 0.2 else {"bias": _numbers(rng, outputs)}
    return bias | pick(rng, {}, {}, {}, {"l2": 0.1}, {"l1": 0}, {"frozen": True})


def _conv(net, rng, source):
    channels, *image = net.shapes[source]
    groups = pick(rng, 1, *(count for count in (1, 2, 3, 4) if channels % count == 0))
    filters, same = groups * pick(rng, 1, 2, 3, 5), rng.random() < 0.25
    axes = []
    for side in image:
        stride, padding, dilation = pick(rng, 1, 1, 1, 2, 3), pick(rng, 0, 0, 1, 2), pick(rng, 1, 1, 1, 2)
        size = pick(rng, *(size for size in (1, 2, 3, 3, 5) if (size - 1) * dilation < side + 2 * padding))
        count = math.ceil(side / stride) if same else (side + 2 * padding - (size - 1) * dilation - 1) // stride + 1
        axes.append((size, stride, padding, dilation, count))
    size, stride, padding, dilation, output = map(list, zip(*axes, strict=True))
    window = {"size": size, "stride": stride, "padding": "same" if same else padding, "dilation": dilation}
    conv = net.add("conv", [source], [filters, *output], filters=filters, groups=groups, **window)
    net.nodes[conv][1].update(_layer(rng, filters))
    if rng.random() < 0.3:
        _pool(net, rng, net.add("relu", [conv], net.shapes[conv]))


def _pool(net, rng, source):
    (channels, *image), mode = net.shapes[source], pick(rng, "max", "max", "average", "l2")
    form = pick(rng, "global", "same", "plain", "plain", "ceil", "ceil", "floor", "floor")
    if form == "global" or (form == "plain" and min(image) < 2):
        net.add("pool", [source], [channels, 1, 1], mode=mode, **{"global": True})
        return
    if form == "plain":
        net.add("pool", [source], [channels, image[0] // 2, image[1] // 2], mode=mode)
        return
    axes = []
    for side in image:
        size, stride = pick(rng, *(size for size in (1, 2, 2, 3, 3, 4) if size <= side)), pick(rng, 1, 2, 2, 3)
        padding = pick(rng, 0, size // 2)
        count = (math.ceil if form == "ceil" else math.floor)((side + 2 * padding - size) / stride) + 1
        count -= (count - 1) * stride >= side + padding
        axes.append((size, stride, padding, math.ceil(side / stride) if form == "same" else count))
    size, stride, padding, output = map(list, zip(*axes, strict=True))
    window = {"size": size, "stride": stride, "padding": "same" if form == "same" else padding, "ceil": form == "ceil"}
    net.add("pool", [source], [channels, *output], mode=mode, **window)


def _finish(net, rng, source):
    """A last layer and a loss, against the data's target or, now and then, against another node."""
    kind = pick(rng, *VALUE_LOSSES, "logistic_loss", "hinge_loss", *["softmax_loss", "logistic_loss"][: net.classes])
    target, units = "data.y", net.classes or net.y.shape[1]
    settings = {"factor": pick(rng, 1, 1, 0.5), "reduction": pick(rng, "mean", "mean", "sum")}
    if kind in VALUE_LOSSES and rng.random() < 0.25:
        target = pick(rng, *(id for id in net.shapes if id not in net.losses))
        units = math.prod(net.shapes[target])
    elif net.classes == 2 and kind != "softmax_loss":
        units = pick(rng, 1, 2)
    source = net.add("affine", [source], [units], units=units, bias=_numbers(rng, units))
    if kind in ("logistic_loss", "softmax_loss"):
        if squash := pick(rng, None, None, "sigmoid", "softmax" if units > 1 else None):
            source = net.add(squash, [source], [units])
        if net.classes and rng.random() < 0.3:
            settings["class_weight"] = rng.uniform(0.2, 3, net.classes).tolist()
    settings |= {"huber_loss": {"delta": 0.7}, "hinge_loss": {"margin": 0.6}}.get(kind, {})
    net.add(kind, [source, target], [], **settings)

"""Making images smaller and larger."""

from typing import Literal

import numpy as np

from engine.errors import UserError
from engine.ir.arithmetic import times
from engine.ir.builder import constant
from engine.ir.formula import Expr, formula, sqrt, where
from engine.ir.values import Value, Window
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Signal, Site
from engine.nodes.settings import Padding, Size, pair, setting
from engine.nodes.sliding import slide


@formula
def root(x: Expr) -> Expr:
    return sqrt(x)


@formula
def per_length(dy: Expr, y: Expr) -> Expr:
    return where(y > 0, dy / y, 0)


def _shares(window: Window, image: tuple[int, ...], output: tuple[int, ...]) -> Value:
    """One over the number of real pixels under each window."""
    counts = []
    for axis in (0, 1):
        start = np.arange(output[axis]) * window.stride[axis] - window.padding[axis]
        counts.append(np.minimum(start + window.size[axis], image[axis]) - np.maximum(start, 0))
    shares = 1 / np.outer(*counts)
    return constant(shares[0, 0] if (shares == shares[0, 0]).all() else shares[None])


class Pool(NodeType):
    """Sums up each small window of an image by its maximum, its average or its length √Σx²."""

    kind = "pool"
    title = "Pool"
    category = "Layers"
    formula = r"y_{c,i,j} = \mathrm{pool}_{u,v}\; x_{c,\,si+u,\,sj+v}"
    synonyms = ("max pooling", "average pooling", "subsample", "downsample")
    headline = ("mode", "size")

    mode: Literal["max", "average", "l2"] = setting("max", "How a window becomes one number.")
    size: Size = setting(2, "The height and width of the window.")
    stride: Size | None = setting(None, "How far the window moves each time. Empty means its size.")
    padding: Padding | Literal["same"] = setting(0, "A margin on each side, left out of the result.")
    ceil: bool = setting(False, "Keep a last window that hangs over the edge.")
    whole: bool = setting(False, "Pool each whole channel to one number.", alias="global")

    def _slide(self, site: Site) -> tuple[Window, tuple[int, int]]:
        image = site.image()[1:]
        if self.whole:
            return Window(image), (1, 1)
        window = Window(pair(self.size), pair(self.stride or self.size))
        window, output = slide(window, image, self.padding, self.ceil)
        if any(margin >= size for margin, size in zip(window.padding, window.size, strict=True)):
            raise UserError("The padding must be smaller than the window, or some windows would be empty.")
        return window, output

    def window(self, site: Site) -> Window:
        return self._slide(site)[0]

    def signal(self, site: Site) -> Signal:
        return Signal((site.image()[0], *self._slide(site)[1]))

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), window, shape = inputs, self.window(site), self.signal(site).shape
        if self.mode == "max":
            y = op.pool(shape, "max", x, window)
        elif self.mode == "average":
            shares = _shares(window, x.shape[1:], shape[1:])
            y = op.map(times, op.pool(shape, "sum", x, window), shares)
        else:
            y = op.map(root, op.pool(shape, "sum", op.map(times, x, x), window))

        def backward(dy: Value) -> Gradients:
            if self.mode == "max":
                yield x, op.unpool(x.shape, dy, window, x)
            elif self.mode == "average":
                yield x, op.unpool(x.shape, op.map(times, dy, shares), window)
            else:
                yield x, op.map(times, x, op.unpool(x.shape, op.map(per_length, dy, y), window))

        return y, backward


class Upsample(NodeType):
    """Enlarges an image by repeating each pixel."""

    kind = "upsample"
    title = "Upsample"
    category = "Shape"
    formula = r"y_{c,i,j} = x_{c,\,\lfloor i/f \rfloor,\,\lfloor j/f \rfloor}"
    synonyms = ("enlarge", "unpool", "resize")
    headline = ("factor",)

    factor: Size = setting(2, "How many times taller and wider.")

    def signal(self, site: Site) -> Signal:
        (channels, height, width), (down, across) = site.image(), pair(self.factor)
        return Signal((channels, height * down, width * across))

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), window = inputs, Window(pair(self.factor), pair(self.factor))

        def backward(dy: Value) -> Gradients:
            yield x, op.pool(x.shape, "sum", dy, window)

        return op.unpool(self.signal(site).shape, x, window), backward

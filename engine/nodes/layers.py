"""The layers that multiply by learned weights: affine and convolution."""

import math
from typing import Literal

from engine.errors import UserError
from engine.ir.schema import Shape
from engine.ir.values import Value, Window
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Signal, Site, Weight, typed
from engine.nodes.settings import Amount, Count, Numbers, Padding, Size, pair, setting
from engine.nodes.sliding import slide


class Layer(NodeType):
    category = "Layers"

    use_bias: bool = setting(True, "Add a learned number to each output.")
    init: Literal["auto", "he", "glorot", "normal", "uniform", "zeros"] = setting(
        "auto", "How the weights start. Auto is He before a ReLU or GELU, and otherwise Glorot."
    )
    init_scale: Amount = setting(
        0.1, "The standard deviation of normal starting weights, or the largest size of uniform ones."
    )
    frozen: bool = setting(False, "Keep these weights as they are while the rest trains.")
    l1: Amount | None = setting(None, "This layer's λ for the penalty λ‖W‖₁, in place of the training one.")
    l2: Amount | None = setting(None, "This layer's λ for the penalty λ‖W‖², in place of the training one.")
    weight: Numbers | None = setting(None, "Starting weights typed in, with a row for each output.")
    bias: Numbers | None = setting(None, "Starting biases typed in.")

    def weight_shape(self, site: Site) -> Shape:
        raise NotImplementedError

    def window(self, site: Site) -> Window | None:
        return None

    def weights(self, site: Site) -> dict[str, Weight]:
        shape = self.weight_shape(site)
        weights = {"weight": self._starting_weight(shape, site.rectified)}
        if self.use_bias:
            weights["bias"] = Weight(shape[:1], typed("bias", self.bias or 0, shape[:1]), frozen=self.frozen)
        return weights

    def _starting_weight(self, shape: Shape, rectified: bool) -> Weight:
        if self.weight is not None or self.init == "zeros":
            start = typed("weight", 0 if self.weight is None else self.weight, shape)
            return Weight(shape, start, frozen=self.frozen, penalized=True)
        fan_in, fan_out = math.prod(shape[1:]), shape[0] * math.prod(shape[2:])
        spread = {
            "he": math.sqrt(2 / fan_in),
            "glorot": math.sqrt(2 / (fan_in + fan_out)),
            "normal": self.init_scale,
            "uniform": self.init_scale / math.sqrt(3),
        }[("he" if rectified else "glorot") if self.init == "auto" else self.init]
        draw: Literal["normal", "uniform"] = "normal" if self.init == "normal" else "uniform"
        return Weight(shape, draw=draw, spread=spread, frozen=self.frozen, penalized=True)

    def multiply_adds(self, site: Site) -> int:
        return self.signal(site).size * math.prod(self.weight_shape(site)[1:])

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        weight, bias, window = op.weights["weight"], op.weights.get("bias"), self.window(site)
        x = inputs[0] if window else inputs[0].view((inputs[0].size,))

        def backward(dy: Value) -> Gradients:
            yield weight, op.outer(weight.shape, dy, x, window)
            if bias:
                yield bias, op.sum_to(bias.shape, dy)
            yield inputs[0], op.product_back(x.shape, dy, weight, window).view(site.shape)

        return op.product(self.signal(site).shape, x, weight, bias, window), backward


def _wanted(written: int | Literal["auto"], site: Site) -> Shape:
    if written != "auto":
        return (written,)
    if site.fit is None:
        raise UserError('"auto" has no target to fit: choose a target on the input, or give a number.')
    return site.fit


class Affine(Layer):
    """Each unit is a weighted sum of all the inputs, plus a bias. An image is flattened first."""

    kind = "affine"
    title = "Affine"
    formula = r"y = Wx + b"
    synonyms = ("dense", "linear", "fully connected", "layer")
    headline = ("units",)

    units: Count | Literal["auto"] = setting(16, "How many outputs. Auto fits the target.")

    def weight_shape(self, site: Site) -> Shape:
        return (math.prod(_wanted(self.units, site)), site.inputs[0].size)

    def signal(self, site: Site) -> Signal:
        return Signal(self.weight_shape(site)[:1])


class Conv(Layer):
    """Slides small learned filters over an image. Each filter makes one channel."""

    kind = "conv"
    title = "Conv"
    formula = r"y_{f,i,j} = b_f + \sum_{c,u,v} W_{f,c,u,v}\, x_{c,\,i+u,\,j+v}"
    synonyms = ("convolution", "conv2d", "filter")
    headline = ("filters", "size")

    filters: Count | Literal["auto"] = setting(8, "How many filters. Auto fits the target.")
    size: Size = setting(3, "The height and width of a filter.")
    stride: Size = setting(1, "How far a filter moves each time.")
    padding: Padding | Literal["same"] = setting(
        0, "Zeros added on each side. Same keeps the size, divided by the stride."
    )
    dilation: Size = setting(1, "The distance between a filter's taps.")
    groups: Count = setting(1, "Split channels and filters into this many separate sets.")

    def weight_shape(self, site: Site) -> Shape:
        channels, filters = site.image()[0], _wanted(self.filters, site)[0]
        if channels % self.groups or filters % self.groups:
            raise UserError(f"{self.groups} groups must divide both {channels} channels and {filters} filters.")
        return (filters, channels // self.groups, *pair(self.size))

    def _slide(self, site: Site) -> tuple[Window, tuple[int, int]]:
        window = Window(pair(self.size), pair(self.stride), dilation=pair(self.dilation), groups=self.groups)
        return slide(window, site.image()[1:], self.padding)

    def window(self, site: Site) -> Window:
        return self._slide(site)[0]

    def signal(self, site: Site) -> Signal:
        return Signal((self.weight_shape(site)[0], *self._slide(site)[1]))

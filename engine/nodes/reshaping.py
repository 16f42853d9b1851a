"""The same values under another shape."""

import math

from engine.errors import UserError
from engine.ir.schema import shape_text
from engine.ir.values import Value
from engine.nodes.base import Emitter, Lowered, NodeType, Signal, Site, reshaped
from engine.nodes.settings import setting


class Rearrange(NodeType):
    category = "Shape"

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        return reshaped(inputs[0], self.signal(site).shape)


class Flatten(Rearrange):
    """Lays an image out as one row: channel by channel, line by line."""

    kind = "flatten"
    title = "Flatten"
    synonyms = ("ravel", "vectorize")

    def signal(self, site: Site) -> Signal:
        return Signal((site.inputs[0].size,))


class Reshape(Rearrange):
    """Gives the same values another shape, such as a row of pixels the shape of its image."""

    kind = "reshape"
    title = "Reshape"
    synonyms = ("view", "unflatten")
    headline = ("shape",)

    shape: int | list[int] = setting(
        [-1], "[features], [height, width] or [channels, height, width]. One side may be -1: whatever fits."
    )

    def signal(self, site: Site) -> Signal:
        size, sides = site.inputs[0].size, [self.shape] if isinstance(self.shape, int) else self.shape
        if not 1 <= len(sides) <= 3 or sides.count(-1) > 1 or any(side < 1 and side != -1 for side in sides):
            raise UserError('"shape" must be one to three positive numbers, of which one may be -1.')
        shape = tuple(size // -math.prod(sides) if side == -1 else side for side in sides)
        if math.prod(shape) != size:
            raise UserError(f"{size:,} values do not make the shape {shape_text(tuple(sides))}.")
        return Signal((1, *shape) if len(shape) == 2 else shape)

"""The data sets that a graph can name without a path."""

from dataclasses import dataclass
from typing import Literal

_SPLIT = ("validation", "test", "split_seed", "scale")
_POINTS = ("samples", "noise", *_SPLIT)
_TABLE = ("target", "features", "ignore", "types", "group", "task", "split", *_SPLIT)
_IMAGES = ("size", "color", *_SPLIT)


@dataclass(frozen=True)
class Builtin:
    title: str
    description: str
    kind: Literal["generated", "bundled", "download"]
    settings: tuple[str, ...]
    """The data settings that are worth showing for it."""
    file: str = ""
    """A bundled set's file in `assets/datasets`."""
    target: str = ""
    """The column to predict when the graph names none."""


BUILTIN: dict[str, Builtin] = {
    "spiral": Builtin("Spiral", "Two to five arms wound round each other.", "generated", ("classes", *_POINTS)),
    "xor": Builtin("XOR", "Opposite quadrants share a class.", "generated", _POINTS),
    "circle": Builtin("Circle", "A disc inside a ring.", "generated", _POINTS),
    "moons": Builtin("Moons", "Two interlocking half circles.", "generated", _POINTS),
    "blobs": Builtin("Blobs", "Two to ten round clusters.", "generated", ("classes", *_POINTS)),
    "curve": Builtin("Curve", "A wavy function of one input, for regression.", "generated", _POINTS),
    "surface": Builtin("Surface", "Hills and hollows over two inputs, for regression.", "generated", _POINTS),
}

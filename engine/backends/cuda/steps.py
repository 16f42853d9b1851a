"""The instructions that only the GPU's planner writes."""

from dataclasses import dataclass

import numpy as np

from engine.backends.cuda.tiles import Layer, Tile
from engine.ir.instructions import Instruction
from engine.ir.schema import Shape
from engine.ir.values import Value, Window

CURSOR = Value((), kind="state", name="cursor")
"""How many of the queued steps are done. It is the first word of the feed, and stands for all of it."""


@dataclass(frozen=True, eq=False)
class Knob(Instruction):
    cursor: Value
    column: int


@dataclass(frozen=True, eq=False)
class Batch(Instruction):
    """A `Gather`."""

    cursor: Value
    source: int
    one_hot: bool


@dataclass(frozen=True, eq=False)
class Uniform(Instruction):
    """A `Random`."""

    cursor: Value
    stream: Value


@dataclass(frozen=True, eq=False)
class Choose(Instruction):
    """Which tap of each window meets its first maximum."""

    x: Value
    window: Window


@dataclass(frozen=True, eq=False)
class Spread(Instruction):
    """An `Unpool` that is told each window's chosen tap, so that the pool's input need not be kept."""

    gradient: Value
    window: Window
    chosen: Value | None


@dataclass(frozen=True, eq=False)
class Route(Instruction):
    """A `Take` or a `Scatter`: channel `c` is the sum of the channels `sources[starts[c] : starts[c + 1]]`."""

    x: Value
    starts: Value
    sources: Value


@dataclass(frozen=True)
class Teams:
    """How a sum is shared out: `parts` teams of `size` threads for each of its results."""

    results: int
    parts: int
    size: int
    interleaved: bool
    """A result's elements lie `results` apart, and not side by side."""


@dataclass(frozen=True, eq=False)
class Sum(Instruction):
    """Adds over rows and elements. `out` is [results, parts]."""

    x: Value
    teams: Teams


@dataclass(frozen=True, eq=False)
class Multiply(Instruction):
    """Any of a layer's products. `out` is [parts, result], each part a stretch of the sum."""

    left: Value
    right: Value
    layer: Layer
    tile: Tile
    parts: int


@dataclass(frozen=True, eq=False)
class Transform(Instruction):
    """matrix · patch · matrixᵀ for each patch of an image: into planes if the matrix has six rows, or else back."""

    x: Value
    matrix: np.ndarray
    image: Shape
    tiles: tuple[int, int]
    margin: Shape

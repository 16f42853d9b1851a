"""The arrays that instructions read and write, described by their logical shape."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from engine.ir.schema import Shape

Kind = Literal["temporary", "state", "constant", "knob", "rows"]


@dataclass(frozen=True, eq=False)
class Value:
    """An array. Two values are the same only if they are the same object.

    - `temporary`: written by exactly one instruction; a backend may lay it out as it likes.
    - `state`: the run's array called `name`, in logical order; the only kind that is written in place.
    - `constant`: `data`.
    - `knob`: a number called `name` that the caller gives for each step, such as the learning rate.
    - `rows`: the number of rows in the batch.
    """

    shape: Shape
    """For a batched value, the shape of one row."""
    batched: bool = False
    kind: Kind = "temporary"
    name: str = ""
    data: np.ndarray | None = field(default=None, repr=False)
    base: Value | None = field(default=None, repr=False)
    """Set on a view: the same elements in the same logical order, under another shape."""

    @property
    def root(self) -> Value:
        return self.base or self

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def grid(self) -> tuple[int, int]:
        """(channels, places). Broadcasting and reducing see every value as rows × channels × places."""
        return (self.shape[0] if self.shape else 1, math.prod(self.shape[1:]))

    def full_shape(self, rows: int) -> Shape:
        return (rows, *self.shape) if self.batched else self.shape

    def view(self, shape: Shape) -> Value:
        assert math.prod(shape) == self.size
        return Value(shape, self.batched, self.kind, self.name, self.data, self.root)


@dataclass(frozen=True)
class Window:
    """A window that slides over an image. Pairs are (height, width).

    Output place `o` and tap `t` meet input place `o * stride + t * dilation - padding`. Places outside the
    input take no part, so the output's shape settles the padding at the bottom and right.
    """

    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    dilation: tuple[int, int] = (1, 1)
    groups: int = 1

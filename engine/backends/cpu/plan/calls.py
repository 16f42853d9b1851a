"""Kernel calls, and the memory that they name before it has an address."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.backends.cpu.kernels.code import Kernel
from engine.ir.formula import Formula


@dataclass(eq=False, slots=True)
class Buffer:
    size: int
    array: np.ndarray | None = None
    """Storage outside the arena: the run's state, a constant or the knobs."""
    constant: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Grid:
    """Channels in a buffer, `pitch` apart. Each is a `plane` of adjacent numbers: places, and within each, rows."""

    buffer: Buffer
    channels: int
    plane: int
    pitch: int
    offset: int = 0

    @property
    def size(self) -> int:
        return self.channels * self.plane

    def part(self, first: int, count: int) -> "Grid":
        return replace(self, channels=count, offset=self.offset + first * self.pitch)


def new_grid(channels: int, plane: int, *, dense: bool = False) -> Grid:
    """Long channels are an odd number of cache lines apart, or they would all compete for the same cache sets."""
    pitch = plane if dense or channels == 1 or plane < 128 else (-(-plane // 16) | 1) * 16
    return Grid(Buffer(channels * pitch), channels, plane, pitch)


@dataclass(eq=False, slots=True)
class Call:
    kernel: Kernel | Formula
    arguments: list[Any]
    """Integers, grids, tables of integers, and fields of the runner's `Header`, which stand for their address."""
    items: int
    cost: float
    """A rough count of cycles."""
    writes: tuple[Grid, ...]
    by_item: tuple[Grid, ...] = ()
    """The grids of which item `i` touches only channel `i`. Calls that share such grids can be fused."""
    granule: int = 1
    """Ranges of items should be multiples of this."""
    band: int = 0
    """How many items to do at a time, if the kernel minds."""
    grids: list[Grid] = field(init=False)

    def __post_init__(self) -> None:
        self.grids = [argument for argument in self.arguments if isinstance(argument, Grid)]


def arguments(kernel: Kernel, **named: Any) -> tuple[Kernel, list[Any]]:
    """The first two fields of a `Call`."""
    return kernel, [named[name] for name in kernel.parameters]


def ceiling(count: int, size: int) -> int:
    return -(-count // size)

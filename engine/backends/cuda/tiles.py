"""Cuts a product into blocks. The choice follows from shapes and the card, never from timing, so that bits repeat."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from engine.ir.schema import Shape
from engine.ir.values import Window

SHARED_BYTES = 48 * 1024
MOST_PARTIAL_NUMBERS = 1 << 23
MOST_PLANE_NUMBERS = 1 << 27
LAUNCH_CYCLES = 3000
Kind = Literal["Forward", "Backward", "Outer"]


def over_up(count: int, size: int) -> int:
    return -(-count // size)


def pitch_of(rows: int) -> int:
    return over_up(rows, 4) * 4


@dataclass(frozen=True)
class Card:
    dtype: np.dtype
    processors: int
    bytes_a_cycle: float

    def cycles_to_move(self, numbers: float) -> float:
        return numbers * self.dtype.itemsize / (0.75 * self.bytes_a_cycle)


@dataclass(frozen=True)
class Layer:
    """One of the products in kernels/layers.cuh."""

    kind: Kind
    image: Shape
    output: Shape
    window: Window

    @property
    def evenness(self) -> float:
        """The mean k of its products over the largest."""
        sides = zip(self.window.size, self.window.stride, strict=True)
        return math.prod(size / step / over_up(size, step) for size, step in sides) if self.kind == "Backward" else 1

    def sizes(self, pitch: int) -> tuple[int, int, int, int]:
        """How many separate products there are, and the m, n and largest k of each."""
        window, groups = self.window, self.window.groups
        channels, filters = self.image[0] // groups, self.output[0] // groups
        if self.kind == "Backward":
            places = math.prod(map(over_up, self.image[1:], window.stride))
            steps = (
                stride // math.gcd(stride, gap) for stride, gap in zip(window.stride, window.dilation, strict=True)
            )
            taps = math.prod(map(over_up, window.size, steps))
            return groups * math.prod(window.stride), channels, places * pitch, filters * taps
        patch, patches = channels * math.prod(window.size), math.prod(self.output[1:]) * pitch
        return (groups, filters, patches, patch) if self.kind == "Forward" else (groups, filters, patch, patches)


class Tile(NamedTuple):
    """As in kernels/product.cuh."""

    height: int
    width: int
    depth: int
    tall: int
    wide: int
    slices: int

    @property
    def squares(self) -> int:
        return self.tall * self.wide

    @property
    def threads(self) -> int:
        return self.height * self.width * self.slices // (16 * self.squares)

    @property
    def least_resident(self) -> int:
        """How many blocks the compiler must leave registers for on a processor."""
        return (384 if self.threads < 256 else 512) // self.threads

    def shared_bytes(self, card: Card) -> int:
        return max(2 * self.depth * (self.height + self.width + 8), 16 * self.threads) * card.dtype.itemsize

    def blocks(self, layer: Layer, pitch: int) -> int:
        count, m, n, _ = layer.sizes(pitch)
        return count * over_up(m, self.height) * over_up(n, self.width)


TILES = (
    Tile(128, 128, 16, 2, 2, 1),
    Tile(64, 128, 16, 2, 2, 1),
    Tile(128, 64, 16, 2, 2, 1),
    Tile(64, 64, 32, 2, 2, 4),
    Tile(32, 64, 32, 2, 2, 4),
    Tile(32, 128, 16, 2, 1, 1),
    Tile(64, 64, 16, 2, 1, 1),
    Tile(64, 64, 16, 1, 1, 1),
    Tile(32, 32, 32, 1, 1, 4),
    Tile(16, 256, 8, 2, 1, 1),
    Tile(16, 64, 32, 1, 1, 4),
    Tile(16, 16, 128, 1, 1, 16),
    Tile(16, 16, 32, 1, 1, 8),
    Tile(8, 256, 8, 1, 1, 1),
    Tile(8, 32, 64, 1, 1, 8),
)


def cuts(layer: Layer, pitch: int, card: Card) -> list[tuple[Tile, int]]:
    """Each tile that the card can hold, with each sensible number of parts along k."""
    count, m, n, k = layer.sizes(pitch)
    found = []
    for tile in TILES:
        if tile.shared_bytes(card) > SHARED_BYTES or tile.squares * card.dtype.itemsize > 16:
            continue
        most = max(1, min(over_up(k, tile.depth), MOST_PARTIAL_NUMBERS // (count * m * n)))
        filling = (waves * card.processors // tile.blocks(layer, pitch) for waves in (0.5, 1, 2, 3, 4, 6, 8))
        found += [(tile, parts) for parts in sorted({min(most, max(1, int(parts))) for parts in (1, *filling)})]
    return found


class Costs(NamedTuple):
    """In a processor's cycles, fitted to `python -m benchmarks.gpu.products --tiles` on an H200."""

    square: float = 1.28
    read: float = 0.0323
    fetch: float = 0.116
    turned_fetch: float = 0.142
    single_fetch: float = 0.157
    latency: float = 170
    result: float = 0.0922
    finish: float = 166
    alone: float = 0.537
    cached: float = 1.34


COSTS = Costs()


def cycles(layer: Layer, pitch: int, card: Card, tile: Tile, parts: int) -> float:
    """A processor is held up either by the instructions of all its blocks, or by each one's wait for memory."""
    count, m, n, k = layer.sizes(pitch)
    blocks, turns, squares = tile.blocks(layer, pitch) * parts, over_up(over_up(k, tile.depth), parts), tile.squares
    area, is_outer = tile.height * tile.width, layer.kind == "Outer"
    is_single = not is_outer and (k % 4 if layer.kind == "Forward" else layer.window.size != (1, 1))
    turn = area * tile.depth / 128 * (COSTS.square + COSTS.read * (tile.tall + tile.wide) / squares)
    turn += tile.depth * tile.height * (COSTS.single_fetch if is_single else COSTS.turned_fetch)
    turn += tile.depth * tile.width * (COSTS.turned_fetch if is_outer else COSTS.fetch)
    mean_turns = max(1, turns * layer.evenness)
    ending = COSTS.result * area * (tile.slices + 3 * is_outer)
    each = over_up(blocks, card.processors)
    waves = over_up(each, tile.least_resident * (1 + (squares == 1)))
    busy = each * (mean_turns * turn + ending)
    waiting = (turns + (waves - 1) * mean_turns) * (COSTS.latency + COSTS.alone * turn * 256 / tile.threads)
    waiting += waves * COSTS.finish * squares
    moving = COSTS.cached * card.cycles_to_move(blocks * mean_turns * tile.depth * (tile.height + tile.width)) / 4
    adding = (parts > 1) * (LAUNCH_CYCLES + 25 * min(parts, 64) + card.cycles_to_move(2 * parts * count * m * n))
    return (busy**3 + waiting**3 + moving**3) ** (1 / 3) + adding


@lru_cache(maxsize=1024)
def choose(layer: Layer, pitch: int, card: Card) -> tuple[Tile, int]:
    return min(cuts(layer, pitch, card), key=lambda cut: cycles(layer, pitch, card, *cut))

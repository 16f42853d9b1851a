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
    def threads(self) -> int:
        return self.height * self.width * self.slices // (16 * self.tall * self.wide)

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
    Tile(128, 128, 8, 2, 2, 1),
    Tile(64, 256, 8, 2, 2, 1),
    Tile(64, 128, 16, 2, 2, 1),
    Tile(64, 128, 8, 2, 2, 1),
    Tile(128, 64, 16, 2, 2, 1),
    Tile(64, 64, 16, 2, 2, 2),
    Tile(64, 64, 32, 2, 2, 4),
    Tile(32, 256, 8, 2, 2, 1),
    Tile(32, 128, 16, 2, 2, 2),
    Tile(32, 64, 32, 2, 2, 4),
    Tile(32, 32, 32, 2, 2, 8),
    Tile(32, 128, 16, 2, 1, 1),
    Tile(64, 64, 16, 2, 1, 1),
    Tile(64, 64, 16, 1, 1, 1),
    Tile(32, 32, 32, 1, 1, 4),
    Tile(32, 32, 64, 1, 1, 4),
    Tile(16, 256, 8, 2, 1, 1),
    Tile(16, 64, 32, 1, 1, 4),
    Tile(16, 32, 64, 1, 1, 8),
    Tile(16, 16, 128, 1, 1, 16),
    Tile(16, 16, 32, 1, 1, 8),
    Tile(8, 256, 8, 1, 1, 1),
    Tile(8, 64, 32, 1, 1, 4),
    Tile(8, 32, 64, 1, 1, 8),
)


def cuts(layer: Layer, pitch: int, card: Card) -> list[tuple[Tile, int]]:
    """Each tile that the card can hold, with each sensible number of parts along k."""
    count, m, n, k = layer.sizes(pitch)
    found = []
    for tile in TILES:
        if tile.shared_bytes(card) > SHARED_BYTES or tile.tall * tile.wide * card.dtype.itemsize > 16:
            continue
        most = max(1, min(over_up(k, tile.depth), MOST_PARTIAL_NUMBERS // (count * m * n)))
        filling = (waves * card.processors // tile.blocks(layer, pitch) for waves in (0.5, 1, 2, 3, 4, 6, 8))
        found += [(tile, parts) for parts in sorted({min(most, max(1, int(parts))) for parts in (1, *filling)})]
    return found


def cycles(layer: Layer, pitch: int, card: Card, tile: Tile, parts: int) -> float:
    count, m, n, k = layer.sizes(pitch)
    each = over_up(tile.blocks(layer, pitch) * parts, card.processors)
    squares = tile.tall * tile.wide
    work = tile.height * tile.width * tile.depth / 128 * (1.2 if squares == 4 else 1.5 if squares == 2 else 1.9)
    work += (tile.height + tile.width) * tile.depth / 24
    turns, resident = over_up(over_up(k, tile.depth), parts), tile.least_resident * (1 + (squares == 1))
    waves = over_up(each, resident)
    total = turns * max(each * work, waves * (500 + work)) + waves * (1500 + 500 * squares)
    return total + (parts > 1) * (4000 + parts * count * m * n / 200)


@lru_cache(maxsize=1024)
def choose(layer: Layer, pitch: int, card: Card) -> tuple[Tile, int]:
    return min(cuts(layer, pitch, card), key=lambda cut: cycles(layer, pitch, card, *cut))

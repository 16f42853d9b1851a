"""The passes over the cells of a table, in NumPy: the reference for `cpu/passes.py`, and used for small tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

TYPES = tuple(map(np.dtype, ("u1", "i1", "u2", "i2", "i4", "f4", "f8")))
"""What a column may be held as. All reckoning is in float64."""
MIX = 0x9E3779B97F4A7C15
LIMIT = float(np.finfo(np.float32).max)
Fill = Callable[[int, int], None]
"""Does the rows from a start to an end."""


@dataclass(frozen=True)
class Measures:
    count: int
    low: float
    high: float
    mean: float
    spread: float
    """The standard deviation, about their own mean."""
    are_flags: bool
    """Each is 0 or 1."""


@dataclass(frozen=True)
class Feature:
    """`(values − center) / scale` with `fill` for a gap or, given a `code`, whether the int32 values equal that."""

    values: np.ndarray
    center: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    code: int = -1

    @property
    def gap(self) -> float:
        return (self.fill - self.center) / self.scale


def mixed(bits: Any) -> Any:
    """Saved fingerprints depend on every bit."""
    return (bits ^ (bits >> 32)) * MIX


def scaled(x: Any, center: Any, scale: Any, item_bytes: int) -> Any:
    """A division takes as long as all the rest of encoding, and float32 does not show its last bit."""
    return (x - center) * (1 / scale) if item_bytes == 4 else (x - center) / scale


def turn(rows: np.ndarray, columns: np.ndarray) -> None:
    """From a table that is stored by rows to one stored by columns."""
    columns[:] = rows


def hasher(columns: Sequence[np.ndarray], hashes: np.ndarray) -> Fill:
    def fill(start: int, end: int) -> None:
        hashes[start:end] = 0
        for values in columns:
            bits = np.add(values[start:end], 0.0, dtype=np.float64).view(np.uint64)  # Adding zero turns −0 into 0.
            hashes[start:end] = mixed(hashes[start:end] ^ bits)

    return fill


def encoder(features: Sequence[Feature], out: np.ndarray) -> Fill:
    gaps = np.array([feature.gap for feature in features])[:, None]

    def fill(start: int, end: int) -> None:
        block = np.empty((len(features), end - start), out.dtype)
        with np.errstate(over="ignore"):
            for line, feature in zip(block, features, strict=True):
                x, center, scale = feature.values[start:end], feature.center, feature.scale
                line[:] = (
                    x == feature.code if feature.code >= 0 else scaled(x.astype(float), center, scale, out.itemsize)
                )
            np.copyto(block, gaps, "same_kind", where=np.isnan(block))
        out[start:end] = block.clip(-LIMIT, LIMIT, out=block).T

    return fill


def measure(values: np.ndarray, chosen: np.ndarray | None) -> Measures | None:
    """Of the values that are no gaps, in the rows where `chosen` is true. None if there are none."""
    x = values[~np.isnan(values) & (chosen is None or chosen)].astype(np.float64, copy=False)
    if not len(x):
        return None
    low, high = float(x.min()), float(x.max())
    with np.errstate(over="ignore", invalid="ignore"):
        mean, spread = (float(x.mean()), float(x.std())) if low < high else (low, 0.0)
    return Measures(len(x), low, high, mean, spread, low >= 0 and high <= 1 and not np.any(x % 1))


def histogram(values: np.ndarray, start: float, gain: float, bins: int) -> np.ndarray:
    """A value's bin is (x − start) · gain, or the nearest to that. Gaps count in none."""
    places = (values[~np.isnan(values)].astype(np.float64) - start) * gain
    return np.bincount(places.clip(0, bins - 1).astype(np.int64), minlength=bins)


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each int64 key a number, counting the different ones as they first appear; and the rows where they do."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places], np.sort(firsts)


def suspects(hashes: np.ndarray) -> np.ndarray:
    """Rows in rising order, among which are all that share their hash."""
    return np.arange(len(hashes))

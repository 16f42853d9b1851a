"""The passes over every cell of a table: by NumPy for a small one, and for a large one by kernels, in threads."""

from collections.abc import Sequence
from functools import cache
from types import ModuleType

import numpy as np
from numpy.typing import DTypeLike

from engine.backends import passes as reference
from engine.backends.base import LINE, paged
from engine.backends.passes import TYPES, Feature, Fill, Measures
from engine.data.progress import Progress, silent
from engine.data.threads import LONG, each

_TASK_VALUES = 3_000_000
"""The work of a thread between two reports of progress."""
_USUAL_WIDTH = 60
_MOST_BINS = 4096
"""The kernel keeps a count for each lane, and more would leave the cache."""


def _length(rows: int, width: int) -> int:
    """A wide table counts as a longer one."""
    return max(rows, rows * width // _USUAL_WIDTH)


def _passes(rows: int, width: int = 1) -> ModuleType:
    """Loading the compiler would take longer than a small table does."""
    if _length(rows, width) < LONG:
        return reference
    from engine.backends.cpu import passes

    return passes


def _in_threads(fill: Fill, rows: int, width: int, step: str, progress: Progress) -> None:
    size = (_TASK_VALUES // max(width, 1) | 1023) + 1
    each(lambda start: fill(start, min(start + size, rows)), range(0, rows, size), _length(rows, width), step, progress)


@cache
def storage(dtype: np.dtype) -> np.dtype:
    """The narrowest type for a column that holds every value of this one."""
    return next((kept for kept in TYPES if np.can_cast(dtype, kept)), np.dtype(np.float64))


def storage_between(low: int, high: int) -> np.dtype:
    """For whole numbers, which often come in a far wider type than they need."""
    return storage(np.result_type(np.min_scalar_type(low), np.min_scalar_type(high)))


def narrowed(values: np.ndarray) -> np.ndarray:
    """A copy, for a column."""
    is_whole = values.dtype.kind in "iu"
    return values.astype(storage_between(values.min(), values.max()) if is_whole else storage(values.dtype))


def by_columns(rows: int, width: int, dtype: np.dtype) -> np.ndarray:
    """An empty table in which each column is contiguous, and starts with a line of the cache."""
    pitch = (-(-rows * dtype.itemsize // LINE) | 1) * LINE // dtype.itemsize  # Odd, to use every set of the cache.
    return paged(pitch * width, dtype).reshape(width, pitch)[:, :rows].T


def turn(rows: np.ndarray, table: np.ndarray, start: int) -> None:
    """Puts the rows into a table that is stored `by_columns`."""
    _passes(*table.shape).turn(rows, table[start : start + len(rows)])


def row_hashes(columns: Sequence[np.ndarray], rows: int, progress: Progress = silent) -> np.ndarray:
    """64 bits for each row, equal where the rows' values are."""
    hashes = paged(rows, np.uint64)
    _in_threads(_passes(rows, len(columns)).hasher(columns, hashes), rows, len(columns), "Looking for copies", progress)
    return hashes


def encode(features: Sequence[Feature], rows: int, dtype: DTypeLike, progress: Progress = silent) -> np.ndarray:
    """`[rows, features]`, scaled in float64 and kept within the range of float32."""
    out = paged(rows * len(features), dtype).reshape(rows, len(features))
    _in_threads(_passes(*out.shape).encoder(features, out), rows, len(features), "Encoding", progress)
    return out


def measure(values: np.ndarray, chosen: np.ndarray | None = None, width: int = 1) -> Measures | None:
    """`width` is that of the column's table, here and in `histogram`."""
    return _passes(len(values), width).measure(values, chosen)


def histogram(values: np.ndarray, start: float, end: float, bins: int, width: int = 1) -> np.ndarray:
    return _passes(len(values), width).histogram(values, start, bins / (end - start), bins)


def tally(codes: np.ndarray, kinds: int) -> np.ndarray:
    """How often each of the codes from 0 occurs."""
    if kinds > _MOST_BINS:
        return np.bincount(codes, minlength=kinds)
    return histogram(np.ascontiguousarray(codes, storage(codes.dtype)), 0, kinds, kinds)


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Floats are told apart by their bits."""
    return _passes(len(keys)).numbered(keys.view(np.int64) if keys.itemsize == 8 else keys.astype(np.int64))


def suspects(hashes: np.ndarray) -> np.ndarray:
    return _passes(len(hashes)).suspects(hashes)

"""The functions of `backends/passes.py` as compiled kernels, for any thread to call."""

import ctypes
import math
import threading
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from engine.backends.base import aligned, paged
from engine.backends.cpu.kernels import columns as on_columns
from engine.backends.cpu.kernels import orders
from engine.backends.cpu.kernels.code import Kernel
from engine.backends.cpu.kernels.machine import host
from engine.backends.cpu.library import Library, library_for
from engine.backends.passes import TYPES, Feature, Fill, Measures

MACHINE = host(np.dtype(np.float32))
_CACHED_VALUES = 3200
_LOADING = threading.Lock()


@cache
def _loaded(kernel: Kernel) -> tuple[Callable[..., int], Library]:
    """The function, and what holds its code."""
    library = library_for(MACHINE)
    return ctypes.CFUNCTYPE(*[ctypes.c_int64] * 4)(library.address(kernel)), library


def _run(kernel: Kernel, first: int, last: int, *arguments: np.ndarray | int) -> int:
    with _LOADING:
        function, _ = _loaded(kernel)
    words = np.array([x.ctypes.data if isinstance(x, np.ndarray) else x for x in arguments], np.int64)
    return function(words.ctypes.data, first, last)


def _require(fits: bool) -> None:
    if not fits:
        raise ValueError("an array is not laid out as the kernel reads it")


def _zeros(count: int, dtype: type) -> np.ndarray:
    """A page of `np.zeros` that is read before it is written is fetched twice, and halts the other threads."""
    table = paged(count, dtype)
    table.fill(0)
    return table


def _described(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """The two words for each column. The arrays have to outlive them."""
    _require(all(values.shape == (rows,) and values.flags.c_contiguous and values.flags.aligned for values in columns))
    return np.array([(values.ctypes.data, TYPES.index(values.dtype)) for values in columns], np.int64).reshape(-1, 2)


def turn(rows: np.ndarray, columns: np.ndarray) -> None:
    rows, size = np.require(rows, columns.dtype, ("C", "A")), columns.itemsize
    _require(rows.shape == columns.shape and (columns.strides[0] == size or len(rows) == 1))
    _run(on_columns.turn_rows, 0, len(rows), columns, columns.strides[1] // size, rows, rows.shape[1], size)


def hasher(columns: Sequence[np.ndarray], hashes: np.ndarray) -> Fill:
    described = _described(columns, len(hashes))

    def fill(start: int, end: int) -> None:
        hashes[start:end] = 0
        _run(on_columns.hash_rows, start, end, hashes, described, len(columns))

    return fill


def encoder(features: Sequence[Feature], out: np.ndarray) -> Fill:
    _require(out.dtype in ("f4", "f8") and all(f.code < 0 or f.values.dtype == np.int32 for f in features))
    scaling = np.array([(f.center, f.scale, f.gap) for f in features], np.float64).reshape(-1, 3)
    columns, codes = _described([f.values for f in features], len(out)), np.array([f.code for f in features], np.int64)
    table = np.column_stack([columns, codes, scaling.view(np.int64)])
    rows = min(max(_CACHED_VALUES // max(len(features), 1) & -16, 64), 1024)
    pitch = rows + 16  # A power of two would crowd all the features into a few sets of the cache.

    def fill(start: int, end: int) -> None:
        scratch = aligned((len(features) + MACHINE.lanes) * pitch, out.dtype)
        _run(on_columns.encode_rows, start, end, out, out.itemsize, table, len(features), scratch, pitch, rows)

    return fill


def measure(values: np.ndarray, chosen: np.ndarray | None) -> Measures | None:
    _require(chosen is None or (chosen.shape, chosen.strides) == (values.shape, (1,)))
    for end in 100, len(values):
        if (counts := ~np.isnan(values[:end]) & (chosen is None or chosen[:end])).any():
            break
    else:
        return None
    results, column = np.full(4 + 2 * MACHINE.lanes, values[counts.argmax()], float), _described([values], len(values))
    _run(on_columns.measure_column, 0, len(values), results, column, 0 if chosen is None else chosen)
    (shift, count, total, squares), (lows, highs) = results[:4].tolist(), results[4:].reshape(2, -1)
    low, high, spread = (
        float(lows.min()),
        float(highs.max()),
        math.sqrt(max(squares - total * total / count, 0) / count),
    )
    # Between 0 and 1 a difference exceeds its square.
    are_flags = {low, high, shift} <= {0, 1} and abs(total) == squares
    return Measures(int(count), low, high, shift + total / count, spread, are_flags)


def histogram(values: np.ndarray, start: float, gain: float, bins: int) -> np.ndarray:
    counts, scaling = np.zeros((bins + 1, MACHINE.lanes), np.int64), np.array([start, gain], np.float64)
    _run(on_columns.count_bins, 0, len(values), counts, _described([values], len(values)), scaling, bins)
    return counts[:bins].sum(1)


def numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, bits = np.require(keys, np.int64, ("C", "A")), len(keys).bit_length() + 1
    numbers, firsts = np.empty_like(keys), np.empty_like(keys)
    found = _run(orders.number_keys, 0, len(keys), numbers, firsts, keys, _zeros(1 << bits, np.int32), bits)
    return numbers, firsts[:found]


def suspects(hashes: np.ndarray) -> np.ndarray:
    """Those whose hash begins like another's, which by chance is one row in twenty."""
    hashes, bits = np.require(hashes, np.uint64, ("C", "A")), len(hashes).bit_length() + 4
    rows, table = np.empty(len(hashes) + 1, np.int64), _zeros(1 << (bits - 2), np.uint8)
    return rows[: _run(orders.find_suspects, 0, len(hashes), rows, hashes, table, bits)]

"""Dividing rows among training, validation and test, with related rows kept on one side."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engine.data.column import Column
from engine.data.progress import Progress, silent
from engine.data.source import TEST, TRAIN, VALIDATION
from engine.data.threads import each

_MIX = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 62_500
"""With fewer rows at a time, threads spend their time handing over the GIL."""
_FEW_DISTINCT = 32


def row_hashes(columns: Sequence[Column], rows: int, progress: Progress = silent) -> np.ndarray:
    """64 bits for each row, equal where the rows are. Saved fingerprints depend on every bit."""
    hashes, stored = np.zeros(rows, np.uint64), [column.stored for column in columns]

    def fill(start: int) -> None:
        block = hashes[start : start + _BLOCK]
        bits = np.empty_like(block)
        for values in stored:
            # Adding zero turns codes into floats and −0 into 0.
            np.add(values[start : start + _BLOCK], 0.0, out=bits.view(np.float64))
            block ^= bits
            block ^= np.right_shift(block, np.uint64(32), out=bits)
            block *= _MIX

    each(fill, range(0, rows, _BLOCK), rows, "Looking for copies", progress)
    return hashes


def copies(hashes: np.ndarray, columns: Sequence[Column]) -> np.ndarray | None:
    """A number shared by the exact copies of each row. None if there are none, or if repeats are natural.

    They are natural when the columns allow few different rows and most of those occur, as in a survey.
    """
    ordered = np.sort(hashes)
    distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    if distinct == len(hashes):
        return None
    if columns and 2 * distinct <= len(hashes):
        levels = [len(np.unique(column.stored)) for column in columns]
        if max(levels) <= _FEW_DISTINCT and np.log(levels).sum() <= np.log(8 * distinct):
            return None
        if distinct <= _FEW_DISTINCT / 2:
            return None
    return np.unique(hashes, return_inverse=True)[1]


def merge(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Units that keep together whatever either numbering keeps together."""
    if first is None or second is None:
        return second if first is None else first
    units = np.arange(len(first))
    while True:
        before = units
        for numbering in first, second:
            lowest = np.full(numbering.max() + 1, len(units))
            np.minimum.at(lowest, numbering, units)
            units = lowest[numbering]
        units = units[units]
        if np.array_equal(units, before):
            return np.unique(units, return_inverse=True)[1]


def strata_of(target: Sequence[Column], rows: int) -> np.ndarray:
    """What a split keeps in proportion: the classes, or up to ten bands of a single value."""
    if len(target) != 1:
        return np.zeros(rows, np.int32)
    values = target[0].stored
    if target[0].kind == "category":
        return values
    bands = int(np.clip(rows // 20, 1, 10))
    edges = np.quantile(values[:: max(1, rows // 10_000)], np.arange(1, bands) / bands)
    return np.searchsorted(edges, values).astype(np.int32)


def _units(strata: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray | slice, np.ndarray | None, np.ndarray]:
    """Each row's unit, numbered in order of appearance, and each unit's size and stratum. No sizes for single rows."""
    if units is None:
        return slice(None), None, strata
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    unit = np.argsort(np.argsort(first))[unit]
    stratum = strata[np.sort(first)]
    # Units that hold several classes form a stratum of their own.
    stratum[unit[strata != stratum[unit]]] = strata.max() + 1
    return unit, np.bincount(unit), stratum


def _by_stratum(stratum: np.ndarray, seed: int) -> np.ndarray:
    shuffled = np.random.default_rng(seed).permutation(len(stratum))
    narrow = stratum.astype(np.min_scalar_type(stratum.max()))
    return shuffled[np.argsort(narrow[shuffled], kind="stable")]


def _middles(sizes: np.ndarray | None, order: np.ndarray) -> np.ndarray:
    """Where the middle of each unit lies, in rows, when they are laid end to end."""
    return np.arange(0.5, len(order)) if sizes is None else np.cumsum(sizes[order]) - sizes[order] / 2


def _interleaved(sizes: np.ndarray | None, stratum: np.ndarray, seed: int) -> np.ndarray:
    """The units in a random order, any stretch of which holds the strata in proportion."""
    order, position = _by_stratum(stratum, seed), np.empty(len(stratum))
    for start, end in pairwise(np.unique([0, *np.cumsum(np.bincount(stratum))])):
        alike = order[start:end]
        np.divide(_middles(sizes, alike), len(alike) if sizes is None else sizes[alike].sum(), out=position[start:end])
        # One unit of each class goes to the very end, which is training, so that every class can be learnt.
        position[end - 1] += 1
    return order[np.argsort(position, kind="stable")]


def draw(strata: np.ndarray, units: np.ndarray | None, test: float, validation: float, seed: int | None) -> np.ndarray:
    """The side of each row. With no seed the last rows are the test set, and those before them validate."""
    unit, sizes, stratum = _units(strata, units)
    order = np.arange(len(stratum))[::-1] if seed is None else _interleaved(sizes, stratum, seed)
    middles, sides = _middles(sizes, order), np.full(len(order), TRAIN, np.int8)
    start, share_so_far = 0, 0.0
    for side, share in (TEST, test), (VALIDATION, validation):
        if share:
            share_so_far += share
            end = max(start + 1, int(np.searchsorted(middles, share_so_far * len(strata))))
            end = min(end, len(order) - 1)
            sides[order[start:end]] = side
            start = end
    return sides[unit]


def deal(strata: np.ndarray, units: np.ndarray | None, folds: int, seed: int | None) -> np.ndarray:
    """The fold of each row. With no seed, folds are consecutive stretches."""
    unit, _, stratum = _units(strata, units)
    places = np.arange(len(stratum))
    if seed is None:
        return (places * folds // len(places))[unit]
    fold = np.empty_like(places)
    fold[_by_stratum(stratum, seed)] = places % folds
    return fold[unit]

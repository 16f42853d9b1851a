"""Dividing rows among training, validation and test, with related rows kept on one side."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engine.data.column import Column
from engine.data.passes import numbered, shuffled, suspects
from engine.data.source import TEST, TRAIN, VALIDATION

_FEW_DISTINCT = 32


def copies(hashes: np.ndarray, columns: Sequence[Column]) -> np.ndarray | None:
    """For each row, the first of its exact copies. None if there are none, or if repeats are natural.

    They are natural when the columns allow few different rows and most of those occur, as in a survey.
    """
    rows = suspects(hashes)
    numbers, firsts = numbered(hashes[rows])
    if (distinct := len(hashes) - len(rows) + len(firsts)) == len(hashes):
        return None
    if columns and 2 * distinct <= len(hashes):
        levels = [len(np.unique(column.packed)) for column in columns]
        if max(levels) <= _FEW_DISTINCT and np.log(levels).sum() <= np.log(8 * distinct):
            return None
        if distinct <= _FEW_DISTINCT / 2:
            return None
    originals = np.arange(len(hashes))
    originals[rows] = rows[firsts][numbers]
    return originals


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
            return numbered(units)[0]


def are_chained(groups: np.ndarray, units: np.ndarray) -> bool:
    """Whether copies have joined so many groups that no fair split is left, as chance does among few whole numbers."""
    return bool(np.bincount(units).max() > max(2 * np.bincount(groups).max(), 0.1 * len(groups)))


def strata_of(target: Sequence[Column], rows: int) -> np.ndarray:
    """What a split keeps in proportion: the classes, or up to ten bands of a single value."""
    if len(target) != 1:
        return np.zeros(rows, np.int32)
    values = target[0].stored
    if target[0].kind == "category":
        return values
    bands = int(np.clip(rows // 20, 1, 10))
    edges = np.quantile(values[:: max(1, rows // 10_000)], np.arange(1, bands) / bands)
    return sum(((values > edge).view(np.uint8) for edge in edges), np.zeros(rows, np.uint8))  # Quicker than a search.


def _units(strata: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray | slice, np.ndarray | None, np.ndarray]:
    """Each row's unit, numbered in order of appearance, and each unit's size and stratum. No sizes for single rows."""
    if units is None:
        return slice(None), None, strata
    unit, firsts = numbered(units)
    stratum = strata.take(firsts)
    # Units that hold several classes form a stratum of their own.
    stratum[unit[strata != stratum.take(unit)]] = strata.max() + 1
    return unit, np.bincount(unit), stratum


def _middles(sizes: np.ndarray | None, order: np.ndarray) -> np.ndarray:
    """Where the middle of each unit lies, in rows, when they are laid end to end."""
    if sizes is None:
        return np.arange(0.5, len(order))
    lengths = sizes.take(order)
    return np.cumsum(lengths) - lengths / 2


def _interleaved(sizes: np.ndarray | None, stratum: np.ndarray, seed: int, share: float) -> np.ndarray:
    """The units in a random order, any stretch of which holds the strata in proportion. It stops near `share`."""
    (order, ends), heads, positions = shuffled(stratum, seed), [], []
    for start, end in pairwise(np.unique([0, *ends])):
        rows = end - start if sizes is None else sizes.take(order[start:end]).sum()
        alike = order[start : int(min(end, start + share * rows + 2))]
        position = _middles(sizes, alike) / rows
        # One unit of each class goes to the very end, which is training, so that every class can be learnt.
        position[-1] += len(alike) == end - start
        heads.append(alike[: position.searchsorted(share)])
        positions.append(position[: len(heads[-1])])
    return np.concatenate(heads)[np.argsort(np.concatenate(positions), kind="stable")]


def draw(strata: np.ndarray, units: np.ndarray | None, test: float, validation: float, seed: int | None) -> np.ndarray:
    """The side of each row. With no seed the last rows are the test set, and those before them validate."""
    unit, sizes, stratum = _units(strata, units)
    # In a long table, the order is needed only a little further than the held-out rows reach.
    for reach in test + validation + 0.01, np.inf:
        order = np.arange(len(stratum))[::-1] if seed is None else _interleaved(sizes, stratum, seed, reach)
        if len(middles := _middles(sizes, order)) > 2 and middles[-3] > (test + validation) * len(strata):
            break
    sides, start, share_so_far = np.full(len(stratum), TRAIN, np.int8), 0, 0.0
    for side, share in (TEST, test), (VALIDATION, validation):
        if share:
            share_so_far += share
            end = max(start + 1, int(np.searchsorted(middles, share_so_far * len(strata))))
            end = min(end, len(stratum) - 1)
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
    fold[shuffled(stratum, seed)[0]] = places % folds
    return fold[unit]

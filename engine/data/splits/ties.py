"""Rows that belong together. A *unit* is a group, a row with its copies, or all that these join."""

from collections.abc import Sequence

import numpy as np

from engine.data.column import Column
from engine.data.passes import numbered, suspects

_FEW_DISTINCT = 32


def leaders(numbering: np.ndarray) -> np.ndarray:
    """For each row, the first row that has its number. Units are given in this form."""
    numbers, firsts = numbered(numbering)
    return firsts.take(numbers)


def among(units: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    """The units of a table that has only these rows."""
    return units if units is None or isinstance(rows, slice) else leaders(units[rows])


def followers(units: np.ndarray) -> np.ndarray:
    """The rows that are not the first of their unit."""
    return np.flatnonzero(units != np.arange(len(units), dtype=units.dtype))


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
    originals = np.arange(len(hashes), dtype=np.int32)
    originals[rows] = rows[firsts][numbers]
    return originals


def merge(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Units that keep both together."""
    if groups is None or copies is None:
        return copies if groups is None else leaders(groups)
    units = np.arange(len(groups))
    while True:
        before = units
        for numbering in groups, copies:
            lowest = np.full(numbering.max() + 1, len(units))
            np.minimum.at(lowest, numbering, units)
            units = lowest[numbering]
        units = units[units]
        if np.array_equal(units, before):
            return units


def are_chained(groups: np.ndarray, units: np.ndarray) -> bool:
    """Whether copies have joined so many groups that no fair split is left, as chance does among few whole numbers."""
    return bool(np.bincount(units).max() > max(2 * np.bincount(groups).max(), 0.1 * len(groups)))

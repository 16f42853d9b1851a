"""Erased points are named by their values, so they stay the same points when a file is sorted or grows."""

from collections.abc import Sequence

import numpy as np

from engine.data.column import Column
from engine.data.words import count

Point = Sequence[float | str]
"""A row's features, then its class or value. A gap is ""."""


def point_at(columns: Sequence[Column], row: int) -> list[float | str]:
    def cell(column: Column) -> float | str:
        value = float(column.packed[row])
        return column.text(row) if column.kind == "category" or np.isnan(value) else value

    return [cell(column) for column in columns]


def erased_rows(columns: Sequence[Column], points: Sequence[Point]) -> tuple[np.ndarray, list[str]]:
    """The rows that are these points, and a note on each outcome."""
    if not points:
        return np.empty(0, np.int64), []
    wanted = set(map(_key, points))
    fitting = [key for key in wanted if len(key) == len(columns)]
    likely = np.full(len(columns[0]) if fitting else 0, True)
    for column, cells in zip(columns, zip(*fitting, strict=True), strict=False):
        if column.kind != "category":
            likely &= np.isin(column.stored, [cell for cell in cells if isinstance(cell, float)]) | column.gaps
    found = {row: key for row in np.flatnonzero(likely).tolist() if (key := _key(point_at(columns, row))) in wanted}
    notes = [f"Left out {count(len(found), 'erased point')}."] * bool(found)
    if absent := len(wanted - set(found.values())):
        notes.append(f"Did not find {count(absent, 'erased point')} in the data.")
    return np.array(list(found), np.int64), notes


def _key(point: Point) -> tuple[float | str, ...]:
    """A target is a class under one loss and a value under another, so "1" and 1.0 are the same."""

    def plain(cell: float | str) -> float | str:
        try:
            return cell if np.isnan(number := float(cell)) else number
        except ValueError:
            return cell

    return tuple(map(plain, point))

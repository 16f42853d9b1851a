"""Rows that are copies of others but for rounding, as when a spreadsheet has saved one of two files."""

from collections.abc import Sequence

import numpy as np

_ROUNDING = 1e-4
"""Of the spread between the quartiles of a column's different values, which an outlier does not widen."""
_SLICE = 20 * _ROUNDING
_FEWEST_VARIED, _MOST_VARIED, _MANY_VALUES, _SAMPLE = 3, 8, 20, 1000

Columns = Sequence[np.ndarray] | np.ndarray


def rounded_copies(table: Columns, rows: np.ndarray, other: Columns, among: np.ndarray) -> np.ndarray:
    """Which of the table's `rows` are `among` the other's. With few columns that vary freely, chance would do that."""
    samples = [np.unique(values[:: len(values) // _SAMPLE + 1]).astype(np.float64) for values in other]
    samples = [values[~np.isnan(values)] for values in samples]
    levels, found = np.array(list(map(len, samples))), np.zeros(len(rows), bool)
    varied = [at for at in np.argsort(-levels, kind="stable")[:_MOST_VARIED] if levels[at] >= _MANY_VALUES]
    if len(varied) < _FEWEST_VARIED or not len(among):
        return found
    spreads = [values[3 * len(values) // 4] - values[len(values) // 4] if len(values) else 0.0 for values in samples]
    directions = np.random.default_rng(0).normal(size=(3, len(varied))) / len(varied) ** 0.5

    def views(columns: Columns, chosen: np.ndarray) -> np.ndarray:
        scaled = np.array([(columns[at][chosen] - samples[at][levels[at] // 2]) / spreads[at] for at in varied])
        return directions @ np.where(np.abs(scaled) < 1e9, scaled, 0)

    # Seen from three sides: the first cuts the rows into slices, the second orders each, and the third checks.
    ours, theirs = views(table, rows), views(other, among)
    for offset in 0, 0.5:
        wanted, keys = [np.floor(seen[0] / _SLICE + offset) + np.arctan(seen[1]) / 4 for seen in (ours, theirs)]
        asked, order = np.argsort(wanted), np.argsort(keys)
        places, expected, third = keys[order].searchsorted(wanted[asked]), ours[2, asked], theirs[2, order]
        for step in -2, -1, 0, 1:
            near = (places + step).clip(0, len(order) - 1)
            likely = np.flatnonzero(np.abs(third[near] - expected) < 4 * _ROUNDING)
            likely = likely[~found[asked[likely]]]
            mine, yours = asked[likely], among[order[near[likely]]]
            for values, others, spread in zip(table, other, spreads, strict=True):
                same = np.isclose(values[rows[mine]], others[yours], 0, _ROUNDING * spread, equal_nan=True)
                mine, yours = mine[same], yours[same]
            found[mine] = True
    return found

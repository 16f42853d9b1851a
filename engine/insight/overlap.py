"""Which rows of a file a model has met: by their features, or by the group that they belong to."""

from collections.abc import Sequence

import numpy as np

from engine.data.codes import matches
from engine.data.dataset import Dataset

_ROUNDING = 1e-4
"""Of a feature's spread. A file may have been saved with fewer digits."""
_SLICE = 20 * _ROUNDING
_FEWEST_MEASUREMENTS, _MANY_VALUES, _SAMPLE = 3, 20, 1000


def overlap(x: np.ndarray, dataset: Dataset) -> dict[str, int]:
    """How many rows of `x` have the features of a training row, and how many others those of a validation row."""
    digests, others, counts = [hash(row.tobytes()) for row in x], np.arange(len(x)), {}
    for name, rows in ("training", dataset.train), ("validation", dataset.validation):
        known, before = {hash(dataset.x[row].tobytes()) for row in rows.tolist()}, len(others)
        others = others[[digests[row] not in known for row in others.tolist()]]
        if len(others) and len(rows) and x.ndim == 2:
            others = others[~_rounded_copies(x[others], dataset.x, rows)]
        counts[name] = before - len(others)
    return counts


def _rounded_copies(x: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """With few features that vary freely, rows come that near by chance, and none counts."""
    sample = known[:: len(known) // _SAMPLE + 1].astype(np.float64)
    if sum(len(np.unique(values)) >= _MANY_VALUES for values in sample.T) < _FEWEST_MEASUREMENTS:
        return np.zeros(len(x), bool)
    spread, found = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1), np.zeros(len(x), bool)
    directions = np.random.default_rng(0).normal(size=(len(spread), 3)) / (spread[:, None] * len(spread) ** 0.5)
    with np.errstate(all="ignore"):
        ours, theirs = [(part @ directions.astype(x.dtype)).astype(np.float64) for part in (known, x)]
        ours = ours[rows]
        # Seen from three sides: the first cuts the rows into slices, the second orders each, and the third checks.
        for offset in 0, 0.5:
            keys, wanted = [
                np.floor(seen[:, 0] / _SLICE + offset) + np.arctan(seen[:, 1]) / 4 for seen in (ours, theirs)
            ]
            order, asked = np.argsort(keys), np.argsort(wanted)
            places, third, expected = keys[order].searchsorted(wanted[asked]), ours[order, 2], theirs[asked, 2]
            for step in -2, -1, 0, 1:
                near = (places + step).clip(0, len(order) - 1)
                likely = np.flatnonzero(np.abs(third[near] - expected) < 4 * _ROUNDING)
                misses = np.abs(known[rows[order[near[likely]]]] - x[asked[likely]])
                found[asked[likely]] |= (misses <= _ROUNDING * spread).all(axis=1)
    return found


def in_groups(theirs: Sequence[str], ours: Sequence[str]) -> int:
    """How many rows belong to one of our groups."""
    met = {*ours, *matches(ours, list(set(theirs) - set(ours)))} - {""}
    return sum(label in met for label in theirs)

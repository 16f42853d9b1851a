"""Which rows of a file a model has met: by their features, or by the group that they belong to."""

from collections.abc import Sequence

import numpy as np

from engine.data.codes import matches
from engine.data.dataset import Dataset

_ROUNDING = 1e-4
"""Of a feature's spread. A file may have been saved with fewer digits."""
_FEWEST_MEASUREMENTS, _MANY_VALUES, _SAMPLE, _DIRECTIONS = 3, 20, 1000, 4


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
    from scipy.spatial import KDTree

    spread = np.where(np.ptp(sample, axis=0) > 0, sample.std(axis=0), 1)
    directions = (np.random.default_rng(0).normal(size=(len(spread), _DIRECTIONS)) / spread[:, None]).astype(x.dtype)
    with np.errstate(all="ignore"):
        ours, theirs = np.nan_to_num(known @ directions)[rows], np.nan_to_num(x @ directions)
        firsts = np.unique(ours[:, 0].astype(np.float64) + np.pi * ours[:, 1], return_index=True)[1]
        nearest = KDTree(ours[firsts], balanced_tree=False).query(theirs)[1].clip(max=len(firsts) - 1)
        return (np.abs(known[rows[firsts[nearest]]] - x) <= _ROUNDING * spread).all(axis=1)


def in_groups(theirs: Sequence[str], ours: Sequence[str]) -> int:
    """How many rows belong to one of our groups."""
    met = {*ours, *matches(ours, list(set(theirs) - set(ours)))} - {""}
    return sum(label in met for label in theirs)

"""Which rows of a file a model has met: by their features, or by the group that they belong to."""

from collections.abc import Sequence

import numpy as np

from engine.data.codes import matches
from engine.data.dataset import Dataset
from engine.data.splits.rounded import rounded_copies


def overlap(x: np.ndarray, dataset: Dataset) -> dict[str, int]:
    """How many rows of `x` have the features of a training row, and how many others those of a validation row."""
    digests, others, counts = [hash(row.tobytes()) for row in x], np.arange(len(x)), {}
    for name, rows in zip(("training", "validation"), dataset.served(), strict=True):
        known, before = {hash(dataset.x[row].tobytes()) for row in rows.tolist()}, len(others)
        others = others[[digests[row] not in known for row in others.tolist()]]
        if len(others) and x.ndim == 2:
            others = others[~rounded_copies(x.T, others, dataset.x.T, rows)]
        counts[name] = before - len(others)
    return counts


def in_groups(theirs: Sequence[str], ours: Sequence[str]) -> int:
    """How many rows belong to one of our groups."""
    met = {*ours, *matches(ours, list(set(theirs) - set(ours)))} - {""}
    return sum(label in met for label in theirs)

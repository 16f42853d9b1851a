"""Which rows train, stop early and score in each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from engine.data.splits.plan import Plan
from engine.errors import UserError
from engine.sweep.request import Folds

HOLD_OUT_SHARE = 0.3
"""For a hold-out on a graph that keeps no validation rows of its own."""
STOPPING_SHARE = 0.2
"""Of a fold's training rows, which early stopping watches."""
MOST_FOLDS = 5000


@dataclass(frozen=True, eq=False)
class Division:
    plan: Plan
    rows: np.ndarray
    """All but the test set."""
    scored: tuple[np.ndarray, ...]
    """For each fold."""

    def sides(self, fold: int, *, stops_early: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that train, those that early stopping watches, and those that score."""
        rest = np.setdiff1d(self.rows, self.scored[fold], assume_unique=True)
        train, watched = self.plan.hold_out(rest, STOPPING_SHARE) if stops_early else (rest, rest[:0])
        return train, watched, self.scored[fold]


def divide(plans: Sequence[Plan], folds: Folds) -> Division:
    """The first plan's folds, over the rows that are in no plan's test set and are not erased."""
    usable = reduce(np.intersect1d, (np.union1d(plan.train, plan.validation) for plan in plans))
    rows, first = np.setdiff1d(usable, np.concatenate([plan.erased for plan in plans])), plans[0]
    if len(rows) < 2:
        raise UserError("There are too few rows to train on some and score on others.")
    plan = replace(first, train=np.intersect1d(first.train, rows), validation=np.intersect1d(first.validation, rows))
    if folds == "holdout":
        held = plan.validation if len(plan.validation) else plan.hold_out(rows, HOLD_OUT_SHARE)[1]
        if not 0 < len(held) < len(rows):
            raise UserError("There are too few different rows or groups to hold some out.")
        return Division(plan, rows, (held,))
    total = folds if folds != "loo" else len(rows if plan.groups is None else np.unique(plan.groups[rows]))
    if total > MOST_FOLDS:
        raise UserError(f"That makes {total:,} folds, and a sweep takes at most {MOST_FOLDS:,}: use 5 or 10.")
    return Division(plan, rows, tuple(held for _, held in plan.folds(folds)))

"""Whether an edit has cured a diverged run, or has left it on weights that cannot train."""

import math
from dataclasses import replace

import numpy as np

from engine.program.lowering import array_name
from engine.training.history import COLUMNS
from engine.training.run import Run
from engine.training.state import Divergence

MOST_ROWS = 1024
LOSS_GROWTH = 100
LARGEST_WEIGHT = 1e6


def keep_unless_cured(run: Run, fault: Divergence) -> None:
    """`run` goes on after an edit from one that met `fault`. The normal equations replace the weights anyway."""
    if not run.solves and (_huge_weights(run) or _huge_loss(run)):
        run.progress.divergence = replace(fault, outlasted_edit=True)


def _huge_weights(run: Run) -> bool:
    """A squashing node or a dead ReLU can hide them from the loss."""
    names = [array_name(slot) for slot, weight in run.analysis.arrays.items() if weight.trains]
    return any(np.abs(run.store.read(name)).max() > LARGEST_WEIGHT for name in names)


def _huge_loss(run: Run) -> bool:
    if not run.analysis.losses:
        return False
    rows, points = run.dataset.train, run.progress.history.points
    loss = run.network.score(run.data, rows[:: -(-len(rows) // MOST_ROWS)])[0]
    first = points[0][COLUMNS.index("train_loss")] if points else math.inf
    return not math.isfinite(loss) or loss > LOSS_GROWTH * max(first, 1)

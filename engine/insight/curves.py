"""The numbers behind the loss and error curves."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.insight.query import Context, Query
from engine.training.history import History
from engine.training.state import Progress


@dataclass(frozen=True)
class Curves:
    table: np.ndarray
    """With the columns of `engine.training.history.COLUMNS`."""
    marks: list[tuple[float, str]]
    error_title: str
    error_is_share: bool
    best_epoch: int | None


def curves_of(analysis: Analysis, progress: Progress) -> Curves:
    reading, targets = readout(analysis), analysis.schema.targets if analysis.schema else ()
    named = reading.target == (analysis.input, "y") and len(targets) == 1
    title = "error rate (%)" if reading.task != "values" else f"RMS error of {targets[0]}" if named else "RMS error"
    best = progress.best_epoch if progress.restored else None
    return Curves(progress.history.table(), list(progress.history.marks), title, reading.task != "values", best)


def latest_scores(history: History, until: float = math.inf) -> tuple[float, ...]:
    """The training loss and error, then the validation ones, as last measured up to an epoch. NaN if they were not."""
    recent = list(islice((point for point in reversed(history.points) if point[0] <= until), 64))
    return tuple(next((p[column] for p in recent if not math.isnan(p[column])), math.nan) for column in range(2, 6))


@dataclass(frozen=True)
class CurvesQuery(Query):
    interval = 1 / 12

    def answer(self, context: Context) -> Curves:
        run = context.run
        if run.obstacle and not run.progress.history.points:
            raise UserError(run.obstacle)
        return curves_of(run.analysis, run.progress)

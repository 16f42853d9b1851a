"""The numbers behind the loss and error curves."""

from dataclasses import dataclass

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.insight.query import Context, Query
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


@dataclass(frozen=True)
class CurvesQuery(Query):
    interval = 1 / 12

    def answer(self, context: Context) -> Curves:
        run = context.run
        if run.obstacle and not run.progress.history.points:
            raise UserError(run.obstacle)
        return curves_of(run.analysis, run.progress)

"""The Runs panel: every run of this document, with what differed, and a way back to each."""

import math
from collections.abc import Callable

import numpy as np

from engine.insight.timeline import RunRow, RunsQuery
from engine.insight.words import number
from engine.training.predictions import Columns
from gui.link import TrainerLink
from gui.plots.base import LivePanel, plain_label
from gui.views.controls import bar, button
from gui.views.table import Table
from gui.views.timeline import Traveller


def _error(row: RunRow, value: float) -> str:
    return "" if math.isnan(value) else f"{value:.1%}" if row.error_is_share else number(value)


def _loss(value: float) -> str:
    return "" if math.isnan(value) else number(value)


def _exact(rows: list[RunRow]) -> Columns:
    scores = "training loss", "training error", "validation loss", "validation error"
    return [
        ("run", [row.number for row in rows]),
        ("epochs", np.array([row.epochs for row in rows])),
        *zip(scores, np.array([row.scores for row in rows]).T, strict=True),
        ("diverged", ["yes" if row.diverged else "no" for row in rows]),
        ("what differed", [row.differed for row in rows]),
    ]


class RunsPanel(LivePanel):
    answer: list[RunRow] | None

    def __init__(self, link: TrainerLink, traveller: Traveller, new_weights: Callable[[], None]) -> None:
        super().__init__(link)
        self._traveller = traveller
        self.table, hint = Table("runs"), plain_label("Earlier runs also show as faint curves under Errors.")
        self.restore = button("Restore", "Go to the end of the selected run, with its graph and weights", self._restore)
        again = button("Reset with new weights", "Start again from the next seed (Ctrl+Shift+R)", new_weights)
        self.body.addWidget(self.table, 1)
        self.body.addLayout(bar(self.restore, again, hint, stretching=[hint]))
        self.table.doubleClicked.connect(self._restore)
        self.table.selectionModel().selectionChanged.connect(self._enable)

    def query(self) -> RunsQuery:
        return RunsQuery()

    def present(self, answer: list[RunRow]) -> None:
        rows, self.table.exact = answer[::-1], _exact(answer)
        self.table.fill(
            {
                "run": [f"{row.number}{' (now)' * row.current}" for row in rows],
                "epochs": [f"{number(row.epochs)}{', diverged' * row.diverged}" for row in rows],
                "training loss": [_loss(row.scores[0]) for row in rows],
                "error": [_error(row, row.scores[1]) for row in rows],
                "validation loss": [_loss(row.scores[2]) for row in rows],
                "error ": [_error(row, row.scores[3]) for row in rows],
                "what differed": [row.differed for row in rows],
            }
        )
        self._enable()

    def _selected(self) -> RunRow | None:
        chosen = self.table.selectionModel().selectedRows()
        return self.answer[-1 - chosen[0].row()] if chosen and self.answer else None

    def _enable(self) -> None:
        self.restore.setEnabled(bool((row := self._selected()) and row.restorable))

    def _restore(self) -> None:
        if (row := self._selected()) and row.restorable:
            self._traveller.go(row.number)

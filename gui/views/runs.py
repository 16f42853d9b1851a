"""The Runs panel: every run of this document, with what differed, and a way back to each."""

import math
from collections.abc import Callable

from engine.insight.examples import number
from engine.insight.timeline import RunRow, RunsQuery
from gui.link import TrainerLink
from gui.plots.base import LivePanel, plain_label
from gui.views.controls import Table, bar, button
from gui.views.timeline import Traveller


def _error(row: RunRow, value: float) -> str:
    return "" if math.isnan(value) else f"{value:.1%}" if row.error_is_share else number(value)


def _loss(value: float) -> str:
    return "" if math.isnan(value) else number(value)


class RunsPanel(LivePanel):
    answer: list[RunRow] | None

    def __init__(self, link: TrainerLink, traveller: Traveller, new_weights: Callable[[], None]) -> None:
        super().__init__(link)
        self._traveller = traveller
        self.table, hint = Table(), plain_label("Earlier runs also show as faint curves under Errors.")
        self.restore = button("Restore", "Go to the end of the selected run, with its graph and weights", self._restore)
        again = button("Reset with new weights", "Start again from the next seed (Ctrl+Shift+R)", new_weights)
        self.body.addWidget(self.table, 1)
        self.body.addLayout(bar(self.restore, again, hint, stretching=[hint]))
        self.table.doubleClicked.connect(self._restore)
        self.table.selectionModel().selectionChanged.connect(self._enable)

    def query(self) -> RunsQuery:
        return RunsQuery()

    def present(self, answer: list[RunRow]) -> None:
        rows = answer[::-1]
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

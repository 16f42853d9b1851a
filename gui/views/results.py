"""The Results panel: where the network is right and where it is wrong."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtWidgets import QWidget

from engine.graph.readout import readout
from engine.insight import results
from engine.insight.query import Query
from gui.views.chooser import ChooserPanel
from gui.views.controls import button, combo, offer
from gui.views.figures.grids import ConfusionFigure
from gui.workbench import Workbench

CONFUSION, MISTAKES, FIT, RESIDUALS = "Confusion", "Worst mistakes", "Predicted against actual", "Residuals"
VIEWS: dict[str, Callable[..., Query]] = {
    CONFUSION: results.ConfusionQuery,
    FIT: results.FitQuery,
    RESIDUALS: partial(results.FitQuery, residuals=True),
    MISTAKES: results.ExamplesQuery,
    "Error by output": results.OutputErrorsQuery,
    "Error by output over time": results.ErrorsOverTimeQuery,
}
MOST_OUTPUTS = 200


class ResultsPanel(ChooserPanel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.link, list(VIEWS))
        self._document = bench.document
        self._task = "classes"
        self._revealed: int | None = None
        """The run whose test rows were last brought up."""
        self.cell: tuple[int, int] | None = None
        """Of the confusion matrix, while its rows are shown."""
        self.split, self.output = combo("Which rows"), combo("Which output")
        self.back = button("Back", "Back to the confusion matrix", self.refresh)
        for widget in (self.output, self.split, self.back):
            self.controls.addWidget(widget)
        for box in (self.split, self.output):
            box.activated.connect(self.refresh)
        bench.document.analysis_changed.connect(self._follow)
        bench.link.data_changed.connect(self._follow)
        bench.link.status_changed.connect(self._reveal_test)
        self._follow()

    def refresh(self) -> None:
        self._open(None)

    def choose(self, view: str) -> None:
        super().choose(view)
        self._follow()

    def query(self) -> Query:
        split, output = cast(results.Split, self.split.currentText() or "training"), max(0, self.output.currentIndex())
        return results.ExamplesQuery(split, output, self.cell) if self.cell else VIEWS[self.view](split, output)

    def adopt(self, figure: QWidget) -> None:
        if isinstance(figure, ConfusionFigure):
            figure.opened.connect(self._open_cell)

    def _open_cell(self, actual: int, predicted: int) -> None:
        self._open((actual, predicted))

    def _open(self, cell: tuple[int, int] | None) -> None:
        self.cell = cell
        self.back.setVisible(cell is not None)
        by_output = self.view in (CONFUSION, FIT, RESIDUALS) or (self.view, self._task) == (MISTAKES, "labels")
        self.output.setVisible(by_output and self.output.count() > 1)
        super().refresh()

    def _reveal_test(self) -> None:
        """Where only test rows are held out, a finished run is judged on those and not on its training rows."""
        status, (_, validation, test) = self.link.status, self.link.data.rows
        if status.outcome and test and not validation and self._revealed != status.run:
            self._revealed = status.run
            self.split.setCurrentText("test")
            self.refresh()

    def _follow(self) -> None:
        """Offer only what suits the task and the data."""
        analysis, (training, validation, test) = self._document.analysis, self.link.data.rows
        if training:
            counts = {"validation": validation, "training": training, "test": test}
            splits = [name for name, count in counts.items() if count]
            if len(splits) != self.split.count():
                self.split.clear()  # Validation rows that were missing before come first again.
            offer(self.split, splits)
        reading = readout(analysis) if analysis.prediction in analysis.signals else None
        if reading and reading.target:
            self._task, unsuited = reading.task, (CONFUSION,) if reading.task == "values" else (FIT, RESIDUALS)
            offer(self.chooser, [view for view in VIEWS if view not in unsuited])
            offer(self.output, [] if reading.task == "classes" else results.output_names(analysis, MOST_OUTPUTS))
        self._open(self.cell if self.view == CONFUSION else None)

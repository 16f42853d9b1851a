"""A panel of several views behind a chooser. Only the chosen one is asked for."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.insight import charts
from engine.insight.descent import Contours
from engine.insight.diagram import Diagram
from engine.insight.query import Query
from engine.insight.results import Confusion, Examples
from gui.link import TrainerLink
from gui.plots.base import LivePanel, plain_label
from gui.views.controls import bar, column, combo, offer
from gui.views.figures import contours, diagram, examples, grids, plain

FIGURES: dict[type, Callable[[], Any]] = {
    charts.Matrix: grids.MatrixFigure,
    charts.Sheet: grids.SheetFigure,
    charts.Bars: plain.BarsFigure,
    charts.Lines: plain.LinesFigure,
    charts.Scatter: plain.ScatterFigure,
    charts.Tree: plain.TreeFigure,
    Confusion: grids.ConfusionFigure,
    Examples: examples.ExamplesTable,
    Contours: contours.ContoursPage,
    Diagram: diagram.DiagramFigure,
}


class _Stage(LivePanel):
    """Shows each answer in the figure for its kind, which is made when first needed."""

    def __init__(self, link: TrainerLink, query: Callable[[], Query], made: Callable[[QWidget], None]) -> None:
        super().__init__(link)
        self._query, self._made = query, made
        self._figures: dict[type, Any] = {}
        self.stack, self.caption = QStackedWidget(), plain_label()
        self.caption.setContentsMargins(8, 0, 8, 4)
        self.body.addWidget(self.stack, 1)
        self.body.addWidget(self.caption)

    def query(self) -> Query:
        return self._query()

    def present(self, answer: Any) -> None:
        kind = type(answer)
        if kind not in self._figures:
            self._figures[kind] = plain.SpreadFigure(self.link) if kind is list else FIGURES[kind]()
            self.stack.addWidget(self._figures[kind])
            self._made(self._figures[kind])
        self.stack.setCurrentWidget(self._figures[kind])
        self._figures[kind].present(answer)
        self.caption.setText((answer[0] if kind is list else answer).caption)


class ChooserPanel(QWidget):
    """Write `query`, and add controls to `controls`."""

    def __init__(self, link: TrainerLink, views: list[str]) -> None:
        super().__init__()
        self.link, self._views, self.chooser = link, views, combo("What to show", views)
        self.stage = _Stage(link, self.query, self.adopt)
        self.controls = bar(self.chooser, stretching=[self.chooser])
        self.setLayout(column(self.controls, self.stage))
        self.setBackgroundRole(self.palette().ColorRole.Base)
        self.setAutoFillBackground(True)
        self.chooser.activated.connect(self.refresh)

    @property
    def view(self) -> str:
        return self.chooser.currentText()

    @property
    def figure(self) -> Any:
        return self.stage.stack.currentWidget()

    def choose(self, view: str) -> None:
        """By a view's title or by words from it, in any case. Of several that have them, the first."""
        offer(self.chooser, self._views)  # What suits the data may not be known yet.
        self.chooser.setCurrentIndex(max(0, self.chooser.findText(view, Qt.MatchFlag.MatchContains)))
        self.refresh()

    def query(self) -> Query:
        raise NotImplementedError

    def adopt(self, figure: QWidget) -> None:
        """Called once with each figure."""

    def refresh(self) -> None:
        self.stage.requery()

    def set_watching(self, watching: bool) -> None:
        self.stage.set_watching(watching)

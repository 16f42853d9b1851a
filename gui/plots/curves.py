"""The Errors panel: training and validation loss and error, by epoch."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QMenu

from engine.data.words import rounded_text
from engine.insight.curves import Curves, CurvesQuery
from engine.insight.timeline import EarlierCurvesQuery
from engine.live.messages import Picture
from engine.training.history import COLUMNS
from engine.training.predictions import Columns
from gui import theme
from gui.link import TrainerLink
from gui.plots.base import LivePanel
from gui.plots.legend import Entry
from gui.plots.line import Line
from gui.plots.plot import Plot
from gui.plots.ranges import log_ticks, round_up

MOST_POINTS = 300
MOST_MARKS = 12
FAINT = 0.35
FEW_POINTS = 12
"""Up to this many, each point gets a dot, so that even one can be seen."""


def thinned(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The measured points or, if there are many, the ends and each stretch's lowest and highest."""
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if len(y) <= MOST_POINTS:
        return x, y
    width = -(-2 * len(y) // MOST_POINTS)
    stretches = np.pad(y, (0, -len(y) % width), "edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    kept = np.unique(np.r_[0, starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), len(y) - 1])
    return x[kept], y[kept]


class HistoryPlot(Plot):
    """One measure, `loss` or `error`, for both splits."""

    def __init__(self, measure: str) -> None:
        super().__init__(measure)
        self.measure, self.logarithmic = measure, False
        self.curves: Curves | None = None
        self.lines = {split: self.line(split) for split in ("training", "validation")}
        self.earlier: dict[int, np.ndarray] = {}
        """Other runs' histories, by their numbers."""
        self._faint: list[Line] = []
        self._faint_for: tuple[object, ...] = (None,)
        self._marks: list[pg.InfiniteLine] = []
        self._marked: object = None
        self.disableAutoRange()

    def series(self, curves: Curves) -> dict[str, np.ndarray]:
        scale = 100 if self.measure == "error" and curves.error_is_share else 1
        columns = {"training": f"train_{self.measure}", "validation": f"validation_{self.measure}"}
        return {split: curves.table[:, COLUMNS.index(column)] * scale for split, column in columns.items()}

    def show_curves(self, curves: Curves) -> None:
        self.curves, colors, entries = curves, theme.theme(), []
        self.set_titles("epoch", "loss" if self.measure == "loss" else curves.error_title)
        drawn = []
        for (split, values), color in zip(self.series(curves).items(), (colors.train, colors.validation), strict=True):
            x, y = self._points(curves.table[:, 0], values)
            self.lines[split].trace(x, y, self.pen(color, 1.6), dotted=len(y) <= FEW_POINTS)
            entries += [Entry(split, color)] if len(y) else []
            drawn.append(y)
        self._draw_earlier(curves)
        self.key.set_entries(entries + [Entry("earlier runs", theme.faded(colors.muted, FAINT))] * bool(self.earlier))
        # The start of an earlier run sets the scale with this one, but not whatever it blew up to.
        starts = [line.yData[:1] for line in self._faint]
        epochs = np.concatenate([curves.table[:, 0], *(table[-1:, 0] for table in self.earlier.values())])
        self._fit(epochs, np.concatenate(drawn + starts))
        self._mark(curves)

    def _points(self, epochs: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return thinned(epochs, np.log10(np.where(values > 0, values, np.nan)) if self.logarithmic else values)

    def _draw_earlier(self, curves: Curves) -> None:
        colors = theme.theme()
        if self._faint_for[0] is self.earlier and self._faint_for[1:] == (colors, self.logarithmic):
            return
        self._faint_for = self.earlier, colors, self.logarithmic
        while self._faint:
            self.removeItem(self._faint.pop())
        for table in self.earlier.values():
            series = self.series(replace(curves, table=table)).values()
            for values, color in zip(series, (colors.train, colors.validation), strict=True):
                self._faint.append(line := self.line())
                line.trace(*self._points(table[:, 0], values), self.pen(theme.faded(color, FAINT), 1))
                line.setZValue(-1)

    def _fit(self, epochs: np.ndarray, values: np.ndarray) -> None:
        if not self.logarithmic:
            up = min(0, values.min(initial=0)), round_up(values.max(initial=0) or 1)
        else:
            up = (np.floor(values.min()), np.log10(round_up(10 ** values.max())) + 0.1) if len(values) else (-1, 0)
        self.set_ticks("left", log_ticks(*up) if self.logarithmic else None)
        self.frame((0, round_up(epochs.max(initial=1))), up, 0.02)

    def _mark(self, curves: Curves) -> None:
        marks = curves.marks[-MOST_MARKS:] + ([(curves.best_epoch, "best")] if curves.best_epoch else [])
        if (marks, theme.theme()) == self._marked:
            return
        self._marked, muted = (marks, theme.theme()), theme.theme().muted
        for line in self._marks:
            self.removeItem(line)
        self._marks = [pg.InfiniteLine(epoch, pen=self.pen(muted, 1, dashed=True)) for epoch, _ in marks]
        for place, (line, (_, text)) in enumerate(zip(self._marks, marks, strict=True)):
            self.addItem(line, ignoreBounds=True)
            if self.measure == "loss":
                # A label's text is a format string.
                text = text[:32].replace("{", "{{").replace("}", "}}")
                label = pg.InfLineLabel(line, text, position=0.92 - 0.14 * (place % 4), color=muted)
                label.setFont(theme.font(10))

    def extend_menu(self, menu: QMenu) -> None:
        menu.addSeparator()
        action = menu.addAction("Logarithmic scale", self._toggle_scale)
        action.setCheckable(True)
        action.setChecked(self.logarithmic)

    def _toggle_scale(self) -> None:
        self.logarithmic = not self.logarithmic
        if self.curves:
            self.show_curves(self.curves)

    def read_out(self, x: float, y: float) -> str:
        if self.curves is None or not len(self.curves.table):
            return ""
        epochs = self.curves.table[:, 0]
        row = np.abs(epochs - x).argmin()
        values = {split: values[row] for split, values in self.series(self.curves).items()}
        lines = [f"{split} {rounded_text(value)}" for split, value in values.items() if np.isfinite(value)]
        edits = [text for epoch, text in self.curves.marks if abs(epoch - x) <= 0.01 * epochs[-1]]
        return "\n".join([f"epoch {rounded_text(epochs[row])}", *lines, *edits[-3:]])

    def table(self) -> Columns:
        assert self.curves is not None
        series = self.series(self.curves).items()
        return [("epoch", self.curves.table[:, 0]), *((f"{split} {self.titles[1]}", y) for split, y in series)]


class CurvesPanel(LivePanel):
    watching_changed = Signal(bool)

    def __init__(self, link: TrainerLink) -> None:
        super().__init__(link)
        self.plots = [HistoryPlot("loss"), HistoryPlot("error")]
        row = QHBoxLayout()
        for plot in self.plots:
            row.addWidget(plot)
        self.body.addLayout(row, 1)

    def query(self) -> CurvesQuery:
        return CurvesQuery()

    def requery(self) -> None:
        super().requery()
        self.follow("earlier", EarlierCurvesQuery, self._receive_earlier)
        self.watching_changed.emit(self.watching)

    def _receive_earlier(self, picture: Picture) -> None:
        if picture.answer or self.plots[0].earlier:
            for plot in self.plots:
                plot.earlier = picture.answer or {}
            self.redraw()

    def present(self, answer: Curves) -> None:
        for plot in self.plots:
            self.link.draw(plot, partial(plot.show_curves, answer))

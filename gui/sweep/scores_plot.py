"""A sweep's errors against what was varied: curves with error bars for one setting, and a heat map for more."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QFontMetrics, QResizeEvent

from engine.sweep.table import Row, Table, score_text, with_rms
from engine.sweep.values import value_text
from engine.training.predictions import Columns
from gui import theme
from gui.plots.legend import Entry
from gui.plots.plot import Plot
from gui.plots.ranges import log_ticks

TITLES = {"loss": "loss", "accuracy": "error rate", "rms": "RMS error"}
LOG_RATIO = 30
"""Errors that differ by more than this factor are drawn on a logarithmic scale."""
MOST_LABELLED_CELLS = 100


class ScoresPlot(Plot):
    """Values stand at even steps, in order of size, which suits a linear range, a logarithmic one and a list."""

    def __init__(self) -> None:
        super().__init__("sweep")
        self._results: Table | None = None
        self._measure = "loss"
        self._axes: dict[str, list[Any]] = {}
        self.cells: dict[tuple[int, ...], Row] = {}
        """The row drawn at each step, or pair of steps."""
        self._labels: list[pg.TextItem] = []
        theme.events().changed.connect(self._draw)

    def show_table(self, table: Table, measure: str) -> None:
        self._results, self._measure = table, measure
        varied = [name for name, values in table.grid.items() if len(values) > 1] or list(table.grid)[:1]
        self._axes = {name: _in_order(table.grid[name]) for name in varied[:2]}
        self.cells = {}
        # Where more than two settings vary, a cell shows the best over the others.
        for row in sorted(table.candidates, key=lambda row: row.validation.get("loss", math.inf)):
            place = tuple(values.index(row.candidate.settings[name]) for name, values in self._axes.items())
            self.cells.setdefault(place or (0,), row)
        self._draw()

    def error(self, row: Row, side: str = "validation") -> float:
        value = with_rms(getattr(row, side)).get(self._measure, math.nan)
        return 1 - value if self._measure == "accuracy" else value

    def _spread(self, row: Row, side: str) -> float:
        return with_rms(getattr(row, side)).get(f"{self._measure}_se", math.nan)

    def _draw(self) -> None:
        if self._results is not None:
            self.clear()
            self._labels = []
            self._draw_map(self._results) if len(self._axes) == 2 else self._draw_curves(self._results)
            self._fit_text()

    def _draw_curves(self, table: Table) -> None:
        colors, rows = theme.theme(), [row for _, row in sorted(self.cells.items())]
        sides = (("train", "training", colors.train), ("validation", "validation", colors.validation))
        means = {side: np.array([self.error(row, side) for row in rows]) for side, *_ in sides}
        levels = [(row, self.error(row)) for row in table.baselines if math.isfinite(self.error(row))]
        known = np.concatenate([*means.values(), [level for _, level in levels]])
        known = known[np.isfinite(known)]
        log, steps = _spans_widely(known), np.arange(len(rows))
        placed = np.log10 if log else np.asarray
        heights, entries = [placed(known)], []
        for side, title, color in sides:
            mean = means[side]
            spread = np.nan_to_num([self._spread(row, side) for row in rows])
            low, high = placed(np.maximum(mean - spread, mean / 3 if log else 0)), placed(mean + spread)
            done = np.isfinite(mean)
            heights += [low[done], high[done]]
            if done.any():
                y = placed(mean)[done]
                bars = {"top": high[done] - y, "bottom": y - low[done], "beam": 0.02 * len(rows)}
                self.addItem(pg.ErrorBarItem(x=steps[done], y=y, **bars, pen=self.pen(theme.faded(color, 0.7), 1)))
                self.line(title).setData(steps, placed(mean), pen=self.pen(color))
                self.addItem(pg.ScatterPlotItem(steps[done], y, size=6, brush=color, pen=None))
            entries.append(Entry(title, color))
        for row, level in levels:
            color = colors.muted if row.candidate.role == "constant" else colors.test
            self.addItem(pg.InfiniteLine(float(placed(level)), 0, pen=self.pen(color, 1.2, dashed=True)))
            entries.append(Entry(row.candidate.title, color, "dashes"))
        drawn = np.concatenate(heights)
        bottom, top = (float(drawn.min()), float(drawn.max())) if len(drawn) else (0.0, 1.0)
        best, spoiled = table.best, [step for step, row in enumerate(rows) if row.went_wrong]
        for step, row in enumerate(rows):
            if row is best:
                y = float(placed(self.error(row)))
                self.addItem(pg.ScatterPlotItem([step], [y], size=14, brush=None, pen=self.pen(colors.text, 1.4)))
        if spoiled:
            tops = [top] * len(spoiled)
            self.addItem(pg.ScatterPlotItem(spoiled, tops, symbol="x", size=10, brush=colors.error, pen=None))
        margin = 0.08 * (top - bottom or 1)
        self.getAxis("left").setTicks([log_ticks(bottom - margin, top + margin)] if log else None)
        self.setRange(xRange=(-0.5, len(rows) - 0.5), yRange=(bottom - margin, top + margin), padding=0)
        self.set_titles(next(iter(self._axes), ""), f"{TITLES[self._measure]} ± standard error")
        self.key.set_entries(entries)

    def _draw_map(self, table: Table) -> None:
        colors, (across, up) = theme.theme(), map(len, self._axes.values())
        errors = np.full((up, across), np.nan)
        for (x, y), row in self.cells.items():
            errors[y, x] = self.error(row)
        done = np.isfinite(errors)
        # By rank, so that one wild candidate does not wash out the rest.
        ranked = np.unique(errors[done])
        shares = 1 - np.searchsorted(ranked, np.nan_to_num(errors)) / max(1, len(ranked) - 1)
        strong, weak = colors.accent, theme.mix(colors.background, colors.accent, 0.08)
        picture, best = np.zeros((up, across, 4), np.uint8), table.best
        for (x, y), row in self.cells.items():
            if done[y, x]:
                picture[y, x] = np.array(theme.mix(weak, strong, float(shares[y, x])).getRgb())
            bad = row.went_wrong
            if (bad or done[y, x]) and errors.size <= MOST_LABELLED_CELLS:
                ink = colors.error if bad else colors.on_accent if shares[y, x] > 0.6 else colors.text
                self._label("×" if bad else self._short(errors[y, x]), ink, x, y)
            if row is best:
                corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2 + (x, y)
                self.line("best").setData(*corners.T, pen=self.pen(colors.validation, 3))
        # Blocks of pixels, since the view smooths what it enlarges.
        grain = max(1, 600 // max(up, across))
        image = pg.ImageItem(picture.repeat(grain, 0).repeat(grain, 1), levels=None, autoLevels=False)
        image.setRect(QRectF(-0.5, -0.5, across, up))
        image.setZValue(-1)
        self.addItem(image)
        self.setRange(QRectF(-0.5, -0.5, across, up), padding=0.01)
        self.set_titles(*self._axes)
        entries = [Entry(f"validation {TITLES[self._measure]}", QColor(), "none")]
        if len(ranked):
            entries += [Entry(self._short(ranked[0]), strong, "dot"), Entry(self._short(ranked[-1]), weak, "ring")]
        scored = (row for row in table.baselines if math.isfinite(self.error(row)))
        entries += [Entry(f"{row.candidate.title} {self._short(self.error(row))}", QColor(), "none") for row in scored]
        self.key.set_entries(entries)

    def _label(self, text: str, color: QColor, x: int, y: int) -> None:
        self._labels.append(label := pg.TextItem(text, color, anchor=(0.5, 0.5)))
        label.setFont(theme.font(10))
        label.setPos(x, y)
        self.addItem(label)

    def _short(self, error: float) -> str:
        return f"{error:.1%}" if self._measure == "accuracy" else f"{error:.3g}"

    def _fit_text(self) -> None:
        """As many labels as there is room for."""
        metrics, room = QFontMetrics(theme.font(10)), (max(1, self.width() - 70), max(1, self.height() - 70))
        for side, values, length in zip(("bottom", "left"), self._axes.values() or [[""]], room, strict=False):
            texts = [text if len(text) <= 22 else f"{text[:21]}…" for text in map(value_text, values)]
            size = max(map(metrics.horizontalAdvance, texts)) + 8 if side == "bottom" else metrics.height()
            self.getAxis(side).setTicks([list(enumerate(texts))[:: math.ceil(size * len(texts) / length)]])
        if self._labels:
            across, up = map(len, self._axes.values())
            for label in self._labels:
                wide = metrics.horizontalAdvance(label.toPlainText())
                label.setVisible(wide <= room[0] / across and metrics.height() <= room[1] / up + 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if vars(self).get("_results") is not None:  # pyqtgraph calls this before we are set up.
            self._fit_text()

    def table(self) -> Columns:
        return self._results.columns() if self._results else []

    def read_out(self, x: float, y: float) -> str:
        row = self.cells.get((round(x), round(y))[: max(1, len(self._axes))])
        if row is None:
            return ""
        lines = [row.candidate.title.replace(", ", "\n")]
        if row.status != "done":
            return "\n".join([*lines, row.status])
        for side, title in (("validation", "validation"), ("train", "training")):
            spread = score_text(self._measure, self._spread(row, side))
            lines.append(f"{title} {score_text(self._measure, self.error(row, side))} ± {spread}")
        return "\n".join(lines)


def _in_order(values: tuple[Any, ...]) -> list[Any]:
    return sorted(values, key=lambda value: value if isinstance(value, int | float) else math.inf)


def _spans_widely(errors: np.ndarray) -> bool:
    return bool(len(errors) and errors.min() > 0 and errors.max() > LOG_RATIO * errors.min())

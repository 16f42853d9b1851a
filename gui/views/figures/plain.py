"""Bars, histograms, lines, scatter plots and trees."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from engine.insight import charts
from engine.insight.words import number
from engine.training.predictions import Columns
from gui import theme
from gui.link import TrainerLink
from gui.plots.legend import Entry
from gui.plots.line import Line
from gui.plots.ranges import log_ticks, round_up, span
from gui.views.controls import column
from gui.views.figures.base import Figure


class BarsFigure(Figure):
    chart: charts.Bars

    def __init__(self) -> None:
        super().__init__("bars")
        self.box.invertY(True)
        self._lengths = np.empty((0, 0))

    def draw(self) -> None:
        chart, values = self.chart, np.nan_to_num(np.array(list(self.chart.series.values())), posinf=0)
        low, high = 0, round_up(values.max() or 1)
        if chart.logarithmic:
            powers = np.log10(values[values > 0]) if values.any() else np.zeros(1)
            low, high = int(np.floor(powers.min() - 0.3)), int(np.ceil(powers.max() + 0.01))
            values = np.log10(np.maximum(values, 10.0**low))
        self.set_ticks("bottom", log_ticks(low, high) if chart.logarithmic else None)
        self._lengths = values
        self.frame((low, high + 0.04 * (high - low)), (-0.5, len(chart.names) - 0.5))
        self.name_ticks("left", chart.names)
        self.key.set_entries([Entry(name, theme.class_color(index), "dot") for index, name in enumerate(chart.series)])

    def paint_over(self, painter: QPainter) -> None:
        pitch, values = self.area().height() / len(self.chart.names), list(self.chart.series.values())
        thickness = min(22, 0.8 * pitch / len(self._lengths))
        for (index, place), length in np.ndenumerate(self._lengths):
            end = self.pixel(length, place)
            top = end.y() + (index - len(self._lengths) / 2) * thickness
            painter.fillRect(bar := QRectF(0, top, end.x(), thickness), theme.class_color(index))
            if thickness >= theme.magnified(9) and np.isfinite(values[index][place]):
                self._write_by(painter, bar, number(values[index][place], 3))

    def _write_by(self, painter: QPainter, bar: QRectF, text: str) -> None:
        """After its end or, with no room there, inside it."""
        room = painter.fontMetrics().horizontalAdvance(text) + 8
        outside = bar.right() + room <= self.area().right()
        painter.setPen(theme.theme().muted if outside else theme.theme().on_accent)
        place = QRectF(bar.right() if outside else bar.right() - room, bar.top(), room, bar.height())
        painter.drawText(place, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)

    def read_out(self, x: float, y: float) -> str:
        place = min(max(0, round(y)), len(self.chart.names) - 1)
        return "\n".join([self.chart.names[place], *(f"{n}: {number(v[place])}" for n, v in self.chart.series.items())])

    def table(self) -> Columns:
        return [(self.chart.titles[1], self.chart.names), *self.chart.series.items()]


class HistogramFigure(Figure):
    chart: charts.Histogram

    def __init__(self, color: str) -> None:
        super().__init__("histogram")
        self._color = color

    def draw(self) -> None:
        self.frame_steadily(span(self.chart.edges), (0, round_up(self.chart.shares.max() or 1)))
        self.key.set_entries([Entry(self.chart.titles[0], getattr(theme.theme(), self._color), "dot")])

    def paint_over(self, painter: QPainter) -> None:
        edges, tops = (places.tolist() for places in self.pixels(self.chart.edges, self.chart.shares))
        color, foot = theme.faded(getattr(theme.theme(), self._color), 0.8), self.area().bottom()
        for left, right, top in zip(edges, edges[1:], tops, strict=False):
            painter.fillRect(QRectF(left, top, right - left - 0.6, foot - top), color)

    def read_out(self, x: float, y: float) -> str:
        edges, place = self.chart.edges, np.searchsorted(self.chart.edges, x) - 1
        if not 0 <= place < len(self.chart.shares):
            return ""
        return f"{number(edges[place], 3)} to {number(edges[place + 1], 3)}\n{self.chart.shares[place]:.1f}%"

    def table(self) -> Columns:
        return [("from", self.chart.edges[:-1]), ("to", self.chart.edges[1:]), ("percent", self.chart.shares)]


class SpreadFigure(QWidget):
    """Values above, and gradients below."""

    def __init__(self, link: TrainerLink) -> None:
        super().__init__()
        self._link = link
        self.plots = [HistogramFigure("value"), HistogramFigure("gradient")]
        self.setLayout(column(*self.plots))

    def present(self, histograms: list[charts.Histogram]) -> None:
        self.plots[1].setVisible(len(histograms) > 1)
        for plot, histogram in zip(self.plots, histograms, strict=False):
            self._link.draw(plot, partial(plot.present, histogram))


class LinesFigure(Figure):
    chart: charts.Lines

    def __init__(self) -> None:
        super().__init__("over time")
        self._lines: list[Line] = []

    def draw(self) -> None:
        chart = self.chart
        while len(self._lines) > len(chart.series):
            self.removeItem(self._lines.pop())
        self._lines += [self.line() for _ in range(len(chart.series) - len(self._lines))]
        entries = []
        for index, (line, (name, values)) in enumerate(zip(self._lines, chart.series.items(), strict=True)):
            # The class colours repeat after ten.
            color, dashed = theme.class_color(index), index >= 10
            line.trace(chart.x, values, self.pen(color, 1.4, dashed=dashed), dotted=len(chart.x) == 1)
            entries.append(Entry(name, color, "dashes" if dashed else "line"))
        self.key.set_entries(entries)
        self.frame((0, round_up(chart.x.max() or 1)), span(np.array([*chart.series.values()])), 0.01)

    def read_out(self, x: float, y: float) -> str:
        chart, place = self.chart, np.abs(self.chart.x - x).argmin()
        name = min(chart.series, key=lambda name: abs(chart.series[name][place] - y))
        return f"{chart.titles[0]} {number(chart.x[place])}\n{name}: {number(chart.series[name][place])}"

    def table(self) -> Columns:
        return [(self.chart.titles[0], self.chart.x), *self.chart.series.items()]


class ScatterFigure(Figure):
    chart: charts.Scatter

    def __init__(self) -> None:
        super().__init__("scatter")

    def _color(self, group: int) -> QColor:
        return theme.class_color(group) if len(self.chart.legend) > 1 else theme.theme().train

    def draw(self) -> None:
        chart = self.chart
        across, up = (span(values) for values in chart.places.T)
        if chart.guide:
            across, up = (span(chart.places),) * 2 if chart.guide[0] else (across, span(np.r_[chart.places[:, 1], 0]))
        self.frame_steadily(across, up, 0.06 if chart.labelled else 0)
        entries = [Entry(name, self._color(index), "dot") for index, name in enumerate(chart.legend)]
        self.key.set_entries(entries + [Entry("perfect", theme.theme().muted, "dashes")] * bool(chart.guide))

    def _pixels(self) -> np.ndarray:
        return np.nan_to_num(np.c_[self.pixels(*self.chart.places.T)], nan=-99)

    def paint_over(self, painter: QPainter) -> None:
        chart, colors, pixels = self.chart, theme.theme(), self._pixels()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if chart.guide:
            painter.setPen(pg.mkPen(colors.muted, style=Qt.PenStyle.DashLine))
            painter.drawLine(*(self.pixel(x, chart.guide[0] * x + chart.guide[1]) for x in self.box.viewRange()[0]))
        size = 8 if len(pixels) <= 60 else 5.5 if len(pixels) <= 600 else 4
        for group in np.unique(chart.groups).tolist():
            pen = pg.mkPen(theme.faded(self._color(group), 0.8), width=size, cosmetic=False)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            painter.drawPointsNp(*np.ascontiguousarray(pixels[chart.groups == group].T))
        painter.setPen(colors.text)
        for name, (x, y) in zip(chart.names if chart.labelled else (), pixels.tolist(), strict=False):
            width = painter.fontMetrics().horizontalAdvance(name)
            painter.drawText(QPointF(x + 6 if x + 6 + width < self.box.width() else x - 6 - width, y + 3), name)

    def read_out(self, x: float, y: float) -> str:
        gaps = np.hypot(*(self._pixels() - self.pixel(x, y).toTuple()).T)
        if gaps.min() > 10:
            return self.coordinates(x, y)
        return f"{self.chart.names[gaps.argmin()]}\n{self.coordinates(*self.chart.places[gaps.argmin()])}"

    def table(self) -> Columns:
        return [("row", self.chart.names), *zip(self.chart.titles, self.chart.places.T, strict=True)]


class TreeFigure(Figure):
    chart: charts.Tree

    def __init__(self) -> None:
        super().__init__("tree")
        self.box.invertY(True)
        self._brackets = self.line("tree")

    def draw(self) -> None:
        chart = self.chart
        x, y = (np.c_[corners, np.full(len(corners), np.nan)].ravel() for corners in (chart.heights, chart.places))
        self._brackets.trace(x, y, self.pen(theme.theme().train, 1.5))
        self.frame((0, 1.02 * round_up(chart.heights.max() or 1)), (-0.5, len(chart.leaves) - 0.5))
        self.name_ticks("left", chart.leaves)

    def read_out(self, x: float, y: float) -> str:
        return f"{self.chart.leaves[min(max(0, round(y)), len(self.chart.leaves) - 1)]}\ndistance {number(x)}"

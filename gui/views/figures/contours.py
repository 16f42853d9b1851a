"""The loss's contours over two weights, and descent's paths across them."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPolygonF
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.insight.descent import Contours, Weight
from engine.insight.examples import number
from engine.training.predictions import Columns
from gui import theme
from gui.plots.legend import Entry
from gui.views.controls import bar, combo, offer
from gui.views.figures.base import Figure
from gui.views.tiles import to_image

BANDS = 12
MOST_DOTS = 30
"""A path this short shows each step, since overshooting ones lie on top of each other."""


class ContoursFigure(Figure):
    chart: Contours

    def __init__(self) -> None:
        super().__init__("contours")
        self.read_out, self.table = self._read_out, self._table

    def _colors(self) -> list:
        earlier = [theme.class_color(index + 2) for index in range(len(self.chart.paths) - 1)]
        return [*earlier, theme.theme().validation]

    def draw(self) -> None:
        chart, colors = self.chart, theme.theme()
        self.setRange(xRange=chart.ticks[0, [0, -1]], yRange=chart.ticks[1, [0, -1]], padding=0)
        shades = [Entry("low loss", theme.mix(colors.background, colors.train, 0.55), "dot")]
        self.key.set_entries([*map(Entry, chart.paths, self._colors()), *shades])

    def paint_over(self, painter: QPainter) -> None:
        chart, colors, area = self.chart, theme.theme(), self.area()
        # By the root of the height, a quadratic bowl gets evenly spaced rings.
        heights = np.sqrt(chart.fine - chart.fine.min())
        bands = (heights / (heights.max() or 1) * (BANDS - 0.001)).astype(int)[::-1]
        shades = [theme.mix(colors.background, colors.train, 0.55 * (1 - band / BANDS)) for band in range(BANDS)]
        painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        painter.drawImage(QRectF(area), to_image(np.array([s.getRgb()[:3] for s in shades], np.uint8)[bands]))  # type: ignore[index]
        painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
        for path, color in zip(chart.paths.values(), self._colors(), strict=True):
            points: list[QPointF] = [self.pixel(x, y) for x, y in path.tolist()]
            painter.setPen(pg.mkPen(color, width=1.6, cosmetic=False))
            for start in range(0, len(points) - 1, 8):  # Short pieces stroke far faster than one that crosses itself.
                painter.drawPolyline(QPolygonF(points[start : start + 9]))
            painter.setBrush(color)
            for point in points if len(points) <= MOST_DOTS else ():
                painter.drawEllipse(point, 1.8, 1.8)
            for point, fill in ((points[0], colors.background), (points[-1], color)):
                painter.setBrush(fill)
                painter.drawEllipse(point, 3.5, 3.5)

    def _read_out(self, x: float, y: float) -> str:
        fine, (low, high) = self.chart.fine, self.chart.ticks[:, [0, -1]].T
        across, up = (((x, y) - low) / (high - low) * (len(fine) - 1)).round().clip(0, len(fine) - 1).astype(int)
        return f"{self.coordinates(x, y)}\nloss about {number(fine[up, across], 3)}"

    def _table(self) -> Columns:
        across, up = (mesh.ravel() for mesh in np.meshgrid(*self.chart.ticks))
        return [(self.chart.titles[0], across), (self.chart.titles[1], up), ("loss", self.chart.losses.ravel())]


class ContoursPage(QWidget):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot = ContoursFigure()
        self.boxes = [combo("The weight across"), combo("The weight up")]
        self.weights: list[Weight | None] = [None, None]
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(bar(*self.boxes, stretching=self.boxes))
        column.addWidget(self.plot, 1)
        for box in self.boxes:
            box.activated.connect(self._choose)

    def present(self, chart: Contours) -> None:
        self.plot.present(chart)
        for box, weight in zip(self.boxes, chart.chosen, strict=True):
            if not box.view().isVisible():
                offer(box, list(chart.choices.values()))
                box.setCurrentIndex(list(chart.choices).index(weight))

    def _choose(self) -> None:
        self.weights = [list(self.plot.chart.choices)[box.currentIndex()] for box in self.boxes]
        self.chosen.emit()

"""The loss's contours over two weights, and descent's paths across them."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPolygonF
from PySide6.QtWidgets import QWidget

from engine.insight.descent import Contours, Weight
from engine.insight.words import number
from engine.training.predictions import Columns
from gui import theme
from gui.plots.legend import Entry
from gui.views.controls import bar, column, combo, offer
from gui.views.figures.base import Figure

BANDS = 12
MOST_DOTS = 30
"""A path this short shows each step, since overshooting ones lie on top of each other."""


class ContoursFigure(Figure):
    chart: Contours

    def __init__(self) -> None:
        super().__init__("contours")
        self._rings = QImage()

    def _colors(self) -> list[QColor]:
        earlier = [theme.class_color(index + 2) for index in range(len(self.chart.paths) - 1)]
        return [*earlier, theme.theme().validation]

    def draw(self) -> None:
        chart, colors = self.chart, theme.theme()
        across, up = chart.ticks[:, [0, -1]].tolist()
        self.frame(tuple(across), tuple(up))
        shades = [theme.mix(colors.background, colors.train, 0.55 * (1 - band / BANDS)) for band in range(BANDS)]
        self.key.set_entries([*map(Entry, chart.paths, self._colors()), Entry("low loss", shades[0], "dot")])
        # By the root of the height, a quadratic bowl gets evenly spaced rings.
        heights = np.sqrt(chart.fine - chart.fine.min())[::-1]
        bands = (heights * ((BANDS - 0.001) / (heights.max() or 1))).astype(np.uint8)
        rings = QImage(bands.data, len(bands), len(bands), len(bands), QImage.Format.Format_Indexed8)
        rings.setColorTable([shade.rgb() for shade in shades])
        self._rings = rings.convertedTo(QImage.Format.Format_RGB32)

    def paint_over(self, painter: QPainter) -> None:
        chart, colors, area = self.chart, theme.theme(), self.area()
        painter.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        painter.drawImage(area, self._rings)
        painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
        for path, color in zip(chart.paths.values(), self._colors(), strict=True):
            points = [QPointF(x, y) for x, y in np.c_[self.pixels(*path.T)].tolist()]
            painter.setPen(pg.mkPen(color, width=1.6, cosmetic=False))
            for start in range(0, len(points) - 1, 8):  # Short pieces stroke far faster than one that crosses itself.
                painter.drawPolyline(QPolygonF(points[start : start + 9]))
            painter.setBrush(color)
            for point in points if len(points) <= MOST_DOTS else ():
                painter.drawEllipse(point, 1.8, 1.8)
            for point, fill in ((points[0], colors.background), (points[-1], color)):
                painter.setBrush(fill)
                painter.drawEllipse(point, 3.5, 3.5)

    def read_out(self, x: float, y: float) -> str:
        fine, (low, high) = self.chart.fine, self.chart.ticks[:, [0, -1]].T
        across, up = (((x, y) - low) / (high - low) * (len(fine) - 1)).round().clip(0, len(fine) - 1).astype(int)
        return f"{self.coordinates(x, y)}\nloss about {number(fine[up, across], 3)}"

    def table(self) -> Columns:
        across, up = (mesh.ravel() for mesh in np.meshgrid(*self.chart.ticks))
        return [(self.chart.titles[0], across), (self.chart.titles[1], up), ("loss", self.chart.losses.ravel())]


class ContoursPage(QWidget):
    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.plot = ContoursFigure()
        self.boxes = [combo("The weight across"), combo("The weight up")]
        self.weights: list[Weight | None] = [None, None]
        self.setLayout(column(bar(*self.boxes, stretching=self.boxes), self.plot))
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

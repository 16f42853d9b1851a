"""What the figures share: a plot that can be painted on in pixels, with names along its axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QGraphicsWidget

from gui import theme
from gui.plots.plot import Plot

LONGEST_NAME = 110


class _Overlay(QGraphicsWidget):
    def __init__(self, parent: QGraphicsWidget, draw: Callable[[QPainter], None]) -> None:
        super().__init__(parent)
        self._draw = draw
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setZValue(10)

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setFont(theme.plot_font(10))
        self._draw(painter)


class Figure(Plot):
    """Write `draw`, which is called with each answer and on resizing, or `paint_over`, or both."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.chart: Any = None
        self.box = self.getViewBox()
        self._overlay = _Overlay(self.box, self._paint)
        self.box.sigResized.connect(self._resized)
        self.scene().sigMouseClicked.connect(self._clicked)
        self.disableAutoRange()

    def present(self, chart: Any) -> None:
        self.chart = chart
        self.set_titles(*chart.titles)
        self._resized()

    def draw(self) -> None:
        pass

    def paint_over(self, painter: QPainter) -> None:
        pass

    def click(self, x: float, y: float) -> None:
        pass

    def pixels(self, x: np.ndarray | float, y: np.ndarray | float) -> tuple[Any, Any]:
        """Where places on the axes fall in `area`."""
        (left, right), (low, high) = self.box.viewRange()
        across, up = (x - left) / (right - left), (y - low) / (high - low)
        return across * self.box.width(), (up if self.box.yInverted() else 1 - up) * self.box.height()

    def pixel(self, x: float, y: float) -> QPointF:
        return QPointF(*self.pixels(x, y))

    def area(self) -> QRectF:
        return self.box.rect()

    def bare(self) -> None:
        """Without axes."""
        self.hideAxis("left")
        self.hideAxis("bottom")
        self.getPlotItem().layout.setContentsMargins(10, 4, 10, 2)
        self.frame((0, 1), (0, 1))

    def name_ticks(self, side: str, names: Sequence[str]) -> None:
        """Name `i` stands at `i`. Where they would crowd, only some are shown."""
        axis, metrics = self.getAxis(side), QFontMetrics(theme.plot_font(10))
        room = max(1.0, self.box.height() if side == "left" else self.box.width()) / len(names)
        longest = theme.magnified(LONGEST_NAME)
        widest = min(longest, max(map(metrics.horizontalAdvance, names)) + 2)
        every = int((theme.magnified(10) if side == "left" else min(widest + 4, theme.magnified(28))) // room) + 1
        limit = longest if side == "left" else int(room * every) - 2
        shown = range(0, len(names), every)
        self.set_ticks(side, [(i, metrics.elidedText(names[i], Qt.TextElideMode.ElideRight, limit)) for i in shown])
        if side == "left" and axis.fixedWidth != (width := widest + (theme.magnified(26) if self.titles[1] else 10)):
            axis.setWidth(width)

    def _resized(self) -> None:
        self._overlay.resize(self.box.size())
        if self.chart is not None:
            self.draw()
        self._overlay.update()

    def _paint(self, painter: QPainter) -> None:
        if self.chart is not None:
            self.paint_over(painter)

    def _clicked(self, event: Any) -> None:
        if (
            self.chart
            and event.button() == Qt.MouseButton.LeftButton
            and self.box.sceneBoundingRect().contains(event.scenePos())
        ):
            place = self.box.mapSceneToView(event.scenePos())
            self.click(place.x(), place.y())

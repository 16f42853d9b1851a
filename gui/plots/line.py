"""A curve that is cheap to give new points."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

DOT = 3.5
"""A dot's width over its line's."""


class Line(pg.PlotCurveItem):
    """A NaN leaves a gap."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name, connect="finite")
        self._dots: list[QPointF] = []

    def trace(self, x: np.ndarray, y: np.ndarray, pen: QPen, *, dotted: bool = False) -> None:
        self._dots = list(map(QPointF, x[np.isfinite(y)].tolist(), y[np.isfinite(y)].tolist())) if dotted else []
        self.setData(x, y, pen=pen)

    def boundingRect(self) -> QRectF:
        """The plots set their own ranges, so measuring the curve at each change would be wasted."""
        return box.viewRect() if isinstance(box := self.getViewBox(), pg.ViewBox) else QRectF()

    def paint(self, painter: QPainter, *rest: Any) -> None:
        super().paint(painter, *rest)
        if self._dots:
            places, pen = list(map(painter.transform().map, self._dots)), self.opts["pen"]
            radius = DOT / 2 * pen.widthF() / painter.device().devicePixelRatioF()
            painter.save()
            painter.resetTransform()
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(pen.color())
            for place in places:
                painter.drawEllipse(place, radius, radius)
            painter.restore()

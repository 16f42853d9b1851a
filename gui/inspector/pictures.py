"""A node's typeset formula, and the plot of an activation or loss."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.insight.node_queries import Typeset
from engine.program.curves import Curve
from gui import theme
from gui.link import TrainerLink


class Typesetter(QObject):
    """Asks the trainer for each formula once."""

    ready = Signal()

    def __init__(self, link: TrainerLink, parent: QObject) -> None:
        super().__init__(parent)
        self._link = link
        self._drawn: dict[str, str] = {}

    def svg(self, latex: str) -> str:
        """Empty until it is `ready`."""
        if latex not in self._drawn:
            self._drawn[latex] = ""
            self._link.ask(Typeset(latex), partial(self._take, latex), partial(self._forget, latex))
        return self._drawn[latex]

    def _take(self, latex: str, svg: str) -> None:
        self._drawn[latex] = svg
        self.ready.emit()

    def _forget(self, latex: str, _reason: str) -> None:
        del self._drawn[latex]


class Formula(QWidget):
    def __init__(self, latex: str, typesetter: Typesetter) -> None:
        super().__init__()
        self._latex, self._typesetter = latex, typesetter
        self.setAccessibleName(latex)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        # The height is settled at once, so that the settings do not move when the formula arrives.
        self.setFixedHeight(46 if "\\frac" in latex or "\\sum" in latex else 24)
        typesetter.svg(latex)
        typesetter.ready.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        if svg := self._typesetter.svg(self._latex):
            renderer = QSvgRenderer(svg.replace('"black"', f'"{theme.theme().text.name()}"').encode())
            size = renderer.viewBoxF().size()
            size *= min(1, self.width() / size.width(), self.height() / size.height())
            place = QRectF(QPointF(), size)
            place.moveCenter(QRectF(self.rect()).center())
            painter = QPainter(self)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            renderer.render(painter, place)


class CurvePlot(QWidget):
    """A function and its derivative. The pointer reads out both."""

    def __init__(self) -> None:
        super().__init__()
        self.curve: Curve | None = None
        self._hover: int | None = None
        self.setMouseTracking(True)
        self.setMinimumHeight(104)
        self.setMaximumHeight(220)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)

    def sizeHint(self) -> QSize:
        return QSize(200, 104)

    def show_curve(self, curve: Curve | None) -> None:
        self.curve = curve and replace(curve, slope=np.where(np.isfinite(curve.y), curve.slope, np.nan))
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.curve:
            frame, last = self._frame(), len(self.curve.x) - 1
            self._hover = int(np.clip(round((event.position().x() - frame.left()) / frame.width() * last), 0, last))
            self.update()

    def leaveEvent(self, event: object) -> None:
        self._hover = None
        self.update()

    def _frame(self) -> QRectF:
        return QRectF(self.rect()).adjusted(26, 18, -6, -16)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (curve := self.curve):
            return
        colors, frame, align = theme.theme(), self._frame(), Qt.AlignmentFlag
        both = np.concatenate([curve.y, curve.slope, [0, 1]])
        low, high = (
            round(float(end)) for end in np.clip((both[np.isfinite(both)].min(), both[np.isfinite(both)].max()), -4, 8)
        )
        across = frame.left() + (curve.x - curve.x[0]) / np.ptp(curve.x) * frame.width()

        def height(value: float) -> float:
            return frame.bottom() - 4 - (value - low) / (high - low) * (frame.height() - 8)

        painter = QPainter(self)
        painter.setFont(theme.font(11))
        painter.fillRect(frame, colors.background)
        painter.setPen(colors.grid)
        painter.drawLine(QPointF(frame.left(), height(0)), QPointF(frame.right(), height(0)))
        painter.drawLine(QPointF(frame.center().x(), frame.top()), QPointF(frame.center().x(), frame.bottom()))
        painter.setPen(colors.muted)
        for tick in {low, high} | ({0} if -low * 5 > high - low else set()):
            painter.drawText(QRectF(0, height(tick) - 8, 22, 16), align.AlignRight | align.AlignVCenter, _figure(tick))
        below, above = (
            QRectF(frame.left(), frame.bottom(), frame.width(), 16),
            QRectF(frame.left(), 0, frame.width(), 16),
        )
        at = self._hover
        painter.drawText(below, align.AlignLeft, _figure(curve.x[0]))
        painter.drawText(below, align.AlignRight, _figure(curve.x[-1]))
        painter.drawText(
            below, align.AlignHCenter, curve.x_title + ("" if at is None else f" = {_figure(curve.x[at])}")
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for title, values, color, style, side in (
            ("╌ derivative", curve.slope, colors.gradient, Qt.PenStyle.DashLine, align.AlignRight),
            ("━ value", curve.y, colors.value, Qt.PenStyle.SolidLine, align.AlignLeft),
        ):
            painter.setPen(QPen(color, 1.6, style))
            painter.setClipping(False)
            painter.drawText(above, side, title + ("" if at is None else f" {_figure(values[at])}"))
            painter.setClipRect(frame)
            path, lifted = QPainterPath(), True
            for x, value in zip(across, np.where(np.isfinite(values), values.clip(-1e3, 1e3), np.nan), strict=True):
                if not np.isnan(value):
                    (path.moveTo if lifted else path.lineTo)(x, height(value))
                lifted = bool(np.isnan(value))
            painter.drawPath(path)
            if at is not None and np.isfinite(values[at]):
                painter.setPen(QPen(color, 6, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
                painter.drawPoint(QPointF(across[at], height(values[at])))


def _figure(value: float) -> str:
    return f"{value + 0:.3g}".replace("-", "−") if np.isfinite(value) else "undefined"

"""A legend that takes its own rows above a plot, so that it never covers the data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QGraphicsWidget

from gui import theme

ROW, SWATCH, GAP, LONGEST, MOST_ENTRIES = 16, 16, 10, 150, 24


@dataclass(frozen=True)
class Entry:
    name: str
    color: QColor
    mark: Literal["line", "dashes", "dot", "ring", "none"] = "line"


class Legend(QGraphicsWidget):
    def __init__(self) -> None:
        super().__init__()
        self.entries: tuple[Entry, ...] = ()
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)
        self.setMaximumHeight(0)
        self.widthChanged.connect(self.fit)

    def set_entries(self, entries: Sequence[Entry]) -> None:
        if len(entries) > MOST_ENTRIES:
            more = Entry(f"and {len(entries) - MOST_ENTRIES} more", QColor(), "none")
            entries = [*entries[:MOST_ENTRIES], more]
        if tuple(entries) != self.entries:
            self.entries = tuple(entries)
            self.fit()

    def _places(self) -> Iterator[tuple[Entry, str, float, float]]:
        metrics, x, y = QFontMetricsF(theme.plot_font(11)), 0.0, 0.0
        for entry in self.entries:
            text = metrics.elidedText(entry.name, Qt.TextElideMode.ElideRight, theme.magnified(LONGEST))
            width = SWATCH + metrics.horizontalAdvance(text)
            if x and x + width > self.size().width():
                x, y = 0, y + theme.magnified(ROW)
            yield entry, text, x, y
            x += width + GAP

    def fit(self) -> None:
        height = max((y + theme.magnified(ROW) + 2 for *_, y in self._places()), default=0)
        self.setMinimumHeight(height)
        self.setMaximumHeight(height)
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(theme.plot_font(11))
        row, longest = theme.magnified(ROW), theme.magnified(LONGEST)
        for entry, text, x, y in self._places():
            middle = QPointF(x + SWATCH / 2 - 2, y + row / 2)
            if entry.mark in ("line", "dashes"):
                painter.setPen(
                    QPen(entry.color, 2, Qt.PenStyle.SolidLine if entry.mark == "line" else Qt.PenStyle.DotLine)
                )
                painter.drawLine(middle - QPointF(5, 0), middle + QPointF(5, 0))
            elif entry.mark != "none":
                painter.setPen(QPen(theme.theme().text, 1.2) if entry.mark == "ring" else Qt.PenStyle.NoPen)
                painter.setBrush(entry.color)
                painter.drawEllipse(middle, 3.8, 3.8)
            painter.setPen(theme.theme().text)
            painter.drawText(QRectF(x + SWATCH, y, longest + 4, row), Qt.AlignmentFlag.AlignVCenter, text)

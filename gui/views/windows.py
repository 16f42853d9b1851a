"""The debugger's picture of a conv or pool node."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from engine.insight.debugger.steps import Windows
from gui import theme
from gui.views.tiles import grid, to_image


class WindowsView(QWidget):
    """A conv or pool node's input and output. Pointing at an output shows its window."""

    pointed = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.windows: Windows | None = None
        self.titles = ("input", "output")
        self.setMouseTracking(True)

    def boxes(self) -> list[QRectF]:
        assert self.windows is not None
        halves = grid(QRectF(self.rect()).adjusted(2, 16, -2, -2), 2, columns=2)
        maps = self.windows.before, self.windows.after
        return [grid(half, 1, each.shape[1] / each.shape[0])[0] for half, each in zip(halves, maps, strict=True)]

    def paintEvent(self, event: QPaintEvent) -> None:
        if (windows := self.windows) is None:
            return
        marked = [(windows.down, windows.across), (np.array(windows.chosen[1:2]), np.array(windows.chosen[2:]))]
        with QPainter(self) as painter:
            painter.setFont(theme.font(11))
            for box, values, title, (down, across) in zip(
                self.boxes(), (windows.before, windows.after), self.titles, marked, strict=True
            ):
                painter.drawImage(box, to_image(values))
                painter.setPen(theme.theme().muted)
                painter.drawText(
                    QRectF(box.left() - 12, box.top() - 16, box.width() + 24, 16), Qt.AlignmentFlag.AlignCenter, title
                )
                if len(down) and len(across):
                    height, width = box.height() / values.shape[0], box.width() / values.shape[1]
                    corner = box.left() + across[0] * width, box.top() + down[0] * height
                    painter.setPen(QPen(theme.theme().text, 1.5))
                    painter.drawRect(QRectF(*corner, (np.ptp(across) + 1) * width, (np.ptp(down) + 1) * height))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.windows and (box := self.boxes()[1]).contains(event.position()):
            at, (height, width) = event.position() - box.topLeft(), self.windows.after.shape
            self.pointed.emit(
                min(height - 1, int(at.y() / box.height() * height)), min(width - 1, int(at.x() / box.width() * width))
            )

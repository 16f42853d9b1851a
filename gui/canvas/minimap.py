"""The whole graph in small, shown while part of it is out of view. A click or drag on it moves the view.

It stands beside the canvas, wherever the window puts it, so that it covers no card.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gui.canvas.camera import Camera, Layer
from gui.canvas.painting import pen
from gui.theme import events, faded, theme
from gui.waiting import progress

if TYPE_CHECKING:
    from gui.canvas.view import Canvas

HEIGHT = 96


class Minimap(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._layer = Layer(self._draw_cards)
        self.wanted = True
        self.setFixedHeight(HEIGHT)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")
        self.hide()
        canvas.view_changed.connect(self.follow)
        canvas.scene.reshaped.connect(self._redraw)
        events().changed.connect(self._redraw)

    def toggle(self) -> None:
        self.wanted = not self.wanted
        self.follow()

    def follow(self) -> None:
        canvas, extent = self._canvas, self._canvas.scene.extent()
        hidden = not extent.isEmpty() and not canvas.visible_area().adjusted(-32, -32, 32, 32).contains(extent)
        beside = self.parent() is not canvas
        self.setVisible(self.wanted and beside and (hidden or self.underMouse()))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if progress().showing:
            return
        colors, camera = theme(), self._camera()
        inside = QRectF(self.rect()).adjusted(0.5, 0.5, -6.5, -6.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(pen(colors.border))
            painter.setBrush(colors.canvas)
            painter.drawRoundedRect(inside, 5, 5)
            self._layer.paint(painter, camera, self.size(), self.devicePixelRatioF(), None)
            painter.setPen(pen(colors.accent))
            painter.setBrush(faded(colors.accent, 0.1))
            shown = camera.transform().mapRect(self._canvas.visible_area())
            painter.drawRoundedRect(shown.intersected(inside.adjusted(2, 2, -2, -2)), 2, 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        canvas = self._canvas
        canvas.pan((canvas.visible_area().center() - self._camera().to_scene(event.position())) * canvas.camera.zoom)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _camera(self) -> Camera:
        return Camera.showing(self._canvas.scene.extent(), self.size() - QSize(6, 6), 0.15, margin=6)

    def _redraw(self) -> None:
        self._layer.invalidate()
        self.update()

    def _draw_cards(self, painter: QPainter, area: QRectF, zoom: float) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for card in self._canvas.scene.card_index.within(area):
            painter.fillRect(card.rect, theme().category(card.category))

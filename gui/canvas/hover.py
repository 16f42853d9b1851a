"""What the pointer rests on: a port lights up, a thumbnail says so, and a card has a tool tip."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QApplication

from gui.canvas.items import Socket

if TYPE_CHECKING:
    from gui.canvas.view import Canvas


class Hover:
    """Points are in the scene's coordinates."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self.socket: Socket | None = None
        self._on_thumbnail = False

    def follow(self, point: QPointF | None) -> None:
        """None when the pointer has left the canvas."""
        canvas = self._canvas
        socket = None if point is None else canvas.socket_at(point)
        if socket != self.socket:
            self.socket = socket
            canvas.setCursor(Qt.CursorShape.CrossCursor if socket else Qt.CursorShape.ArrowCursor)
            canvas.update()
        card = None if point is None else canvas.scene.card_at(point)
        was_on, self._on_thumbnail = self._on_thumbnail, False
        if card and point is not None and card.picture.contains(point):
            self._on_thumbnail, inside = True, point - card.picture.topLeft()
            place = QPointF(inside.x() / card.picture.width(), inside.y() / card.picture.height())
            canvas.thumbnail_hovered.emit(card.keys[0], place)
        elif was_on:
            canvas.thumbnail_left.emit()

    def tip(self, point: QPointF) -> str:
        document, card = self._canvas.document, self._canvas.scene.card_at(point)
        if card is None or card.note is not None or card.picture.contains(point) or QApplication.mouseButtons():
            return ""
        kind = document.graph[card.keys[0]].definition if card.group is None else None
        lines = [f"{card.title}: {card.name}", kind.summary() if kind else ""]
        lines += [f"{card.status.parameters:,} parameters"] * bool(card.status.parameters)
        lines += [problem.message for key in card.keys[:20] for problem in document.problems(key)]
        return "<qt>" + "<br>".join(html.escape(line[:600]) for line in lines if line) + "</qt>"

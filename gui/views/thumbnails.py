"""Live thumbnails on the canvas's nodes, and a large view of the unit under the pointer."""

import numpy as np
from PySide6.QtCore import QObject, QPoint, QPointF, QRectF, QSettings, Qt, QTimer
from PySide6.QtGui import QCursor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.insight.thumbnails import CloseUp, CloseUpQuery, ThumbnailsQuery, Tiles
from engine.live.messages import Picture
from gui import theme
from gui.actions import Action
from gui.canvas.painting import LEGIBLE
from gui.views import tiles as painting
from gui.workbench import Workbench

AREA = QRectF(0, 0, 232, 120)
"""Twice a card's room, for dense screens and zooming in."""
MOST_CARDS = 48
TURNS = 16
"""The cards are redrawn in at most this many turns."""
LARGE, MARGIN, LINE = 200, 10, 18


class CloseUpCard(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.shown: CloseUp | None = None
        self.smooth = True
        self.hide()

    def present(self, shown: CloseUp, smooth: bool) -> None:
        self.shown, self.smooth = shown, smooth
        self.resize(max(250, len(shown.tiles) * (LARGE + MARGIN) + MARGIN), LARGE + 3 * LINE + 2 * MARGIN)
        window = self.window()
        at = window.mapFromGlobal(QCursor.pos())
        x = at.x() + 20 if at.x() + 20 + self.width() < window.width() else at.x() - 20 - self.width()
        self.move(QPoint(max(0, x), max(0, min(at.y() + 20, window.height() - self.height()))))
        self.raise_()
        self.show()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.shown is None:
            return
        colors, inside = theme.theme(), QRectF(self.rect()).adjusted(MARGIN, MARGIN - 4, -MARGIN, -2)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colors.muted)
            painter.setBrush(colors.card)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), theme.RADIUS, theme.RADIUS)
            painter.setPen(colors.text)
            painter.setFont(theme.font(12, bold=True))
            title = painter.fontMetrics().elidedText(
                self.shown.title, Qt.TextElideMode.ElideMiddle, int(inside.width())
            )
            painter.drawText(inside, Qt.AlignmentFlag.AlignHCenter, title)
            painter.setPen(colors.muted)
            painter.setFont(theme.font(11))
            foot = inside.adjusted(0, LINE + LARGE + 6, 0, 0)
            painter.drawText(foot, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.shown.caption)
            row = QRectF(inside.left(), inside.top() + LINE + 4, inside.width(), LARGE)
            for tiles, box in zip(self.shown.tiles, painting.grid(row, len(self.shown.tiles)), strict=True):
                painting.paint(painter, tiles, box, smooth=self.smooth, stroke=1.4)
                if self.shown.points:
                    painting.paint_dots(painter, self.shown.points, box, 2.2, colors.card)


class Thumbnails(QObject):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.window)
        canvas = self._canvas = bench.canvas
        self._link = bench.link
        self.enabled = bool(QSettings().value("thumbnails", True, bool))
        self.example = 0
        self.tiles: dict[str, Tiles] = {}
        self.card = CloseUpCard(bench.window)
        self._query: ThumbnailsQuery | None = None
        self._hovered: CloseUpQuery | None = None
        self._stale: dict[str, None] = {}
        self._soon = QTimer(self, singleShot=True, interval=60)
        self._soon.timeout.connect(self._watch)
        for signal in (canvas.view_changed, bench.document.analysis_changed):
            signal.connect(self._watch_soon)
        bench.document.loaded.connect(self._forget)
        bench.document.changed.connect(self._edited)
        canvas.thumbnail_hovered.connect(self._hover)
        canvas.thumbnail_left.connect(self._leave)
        theme.events().changed.connect(self._redraw)

    def toggle(self) -> None:
        self.enabled = not self.enabled
        QSettings().setValue("thumbnails", self.enabled)
        self._forget()

    def next_example(self) -> None:
        self.example += 1
        self._watch()

    def of_images(self) -> bool:
        encoder = self._link.data.encoder
        return encoder is not None and encoder.pixels is not None

    def _forget(self) -> None:
        self._link.unwatch("thumbnails")
        for key in self.tiles:
            self._canvas.set_thumbnail(key, None)
        self.tiles, self._query, self.example = {}, None, 0
        self._leave()
        self._watch_soon()

    def _edited(self) -> None:
        """The canvas drops a deleted node's picture, so an undo has to bring it anew."""
        self.tiles = {key: tiles for key, tiles in self.tiles.items() if key in self._canvas.document.graph}
        self._leave()

    def _watch_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _watch(self) -> None:
        wanted = self.enabled and self._canvas.camera.zoom >= LEGIBLE
        keys = tuple(sorted(self._canvas.visible_keys())[:MOST_CARDS]) if wanted else ()
        if (query := ThumbnailsQuery(keys, self.example)) != self._query:
            self._query = query
            self._link.watch("thumbnails", query, self._receive) if keys else self._link.unwatch("thumbnails")

    def _receive(self, picture: Picture) -> None:
        fresh: dict[str, Tiles] = picture.answer or {}
        asked = self._query.keys if self._query and picture.answer is not None else tuple(self.tiles)
        for key in set(asked) & set(self.tiles) - set(fresh):
            del self.tiles[key]
            self._canvas.set_thumbnail(key, None)
        for key, tiles in fresh.items():
            old, self.tiles[key] = self.tiles.get(key), tiles
            if old is None:
                self._draw(key)
            elif old.kind != tiles.kind or not np.array_equal(old.values, tiles.values, equal_nan=True):
                self._stale[key] = None
        self._link.turns.add(self, self._draw_some)

    def _draw_some(self) -> None:
        for key in list(self._stale)[: 1 + len(self._query.keys if self._query else ()) // TURNS]:
            del self._stale[key]
            if key in self.tiles:
                self._draw(key)
        if self._stale:
            self._link.turns.add(self, self._draw_some)

    def _redraw(self) -> None:
        for key in self.tiles:
            self._draw(key)

    def _draw(self, key: str) -> None:
        image = QImage(AREA.size().toSize(), QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            painting.paint(painter, self.tiles[key], AREA, smooth=not self.of_images(), stroke=2)
        self._canvas.set_thumbnail(key, image)

    def _hover(self, key: str, place: QPointF) -> None:
        if key not in self.tiles:
            return
        point = QPointF(place.x() * AREA.width(), place.y() * AREA.height())
        gaps = [(box.center() - point).manhattanLength() for box in painting.boxes(self.tiles[key], AREA)]
        if (query := CloseUpQuery(key, int(np.argmin(gaps)), self.example)) != self._hovered:
            self._hovered = query
            self._link.watch("close-up", query, self._receive_close_up)

    def _receive_close_up(self, picture: Picture) -> None:
        self.card.present(picture.answer, not self.of_images()) if picture.answer else self.card.hide()

    def _leave(self) -> None:
        self._hovered = None
        self._link.unwatch("close-up")
        self.card.hide()


def install(bench: Workbench) -> None:
    thumbnails = Thumbnails(bench)
    bench.add_actions(
        [
            Action("Thumbnails on nodes", "View", thumbnails.toggle, 20, checked=lambda: thumbnails.enabled),
            Action("Next image in thumbnails", "View", thumbnails.next_example, 20, "F7", enabled=thumbnails.of_images),
        ]
    )

"""The canvas as a picture: what is in view, how the view moves, and what is written over it."""

import math
from collections.abc import Collection, Iterable

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from engine.graph.layout import STEP
from gui.canvas.camera import Camera, Layer
from gui.canvas.items import Card, Frame, Link, Socket
from gui.canvas.painting import LEGIBLE, Artist, Item, pen
from gui.canvas.scene import Scene
from gui.document.document import Document
from gui.document.placing import bounds, union
from gui.theme import PORT, events, font, mix, theme
from gui.waiting import progress

READABLE_ZOOM, FITTED_ZOOM, PRESENTED_ZOOM = 0.7, 1.15, 2.0
EMPTY = "Drag an Input here from the palette, or press Tab and type a name.\nYou can also drop a graph or a data file."


class Surface(QWidget):
    view_changed = Signal()
    """Other cards may be in view."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.scene = Scene(document, self)
        self.camera = Camera()
        self._layer = Layer(self._draw_scene)
        self._lifted: Collection[Item] = ()
        self._fitted = True
        """The view keeps the whole graph in sight as sizes change, until the user takes over."""
        self._fitted_zoom = FITTED_ZOOM
        self._hint = ""
        self._hint_timer = QTimer(self, singleShot=True, interval=5000)
        self._hint_timer.timeout.connect(self.hint)
        self._settling = QTimer(self, singleShot=True, interval=0)
        self._settling.timeout.connect(self._settle)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 160)
        self.scene.stale.connect(self._redraw)
        self.scene.reshaped.connect(self._settling.start)
        document.analysis_changed.connect(self._settling.start)
        document.loaded.connect(self.fit)
        events().changed.connect(self._redraw)

    def sizeHint(self) -> QSize:
        return QSize(800, 400)

    def visible_area(self) -> QRectF:
        return self.camera.area(self.size())

    def visible_keys(self) -> list[str]:
        """The nodes whose own cards are in view."""
        area = self.visible_area()
        cards = self.scene.cards_in(area)
        return [card.keys[0] for card in cards if card.group is None and card.rect.intersects(area)]

    def item_at(self, point: QPointF) -> Card | Frame | None:
        """A card, or an open group by its title."""
        frame = self.scene.frame_at(point)
        return self.scene.card_at(point) or (frame if frame and frame.header.contains(point) else None)

    def link_at(self, point: QPointF) -> Link | None:
        return next(iter(self.scene.links.near(point, 6 / self.camera.zoom)), None)

    def socket_at(self, point: QPointF) -> Socket | None:
        zoom = self.camera.zoom
        return next(iter(self.scene.sockets_near(point, max(PORT + 5, 7 / zoom))), None) if zoom >= LEGIBLE else None

    def fit(self) -> None:
        extent = self.scene.extent()
        self._look(
            Camera(1, QPointF(48, 96)) if extent.isEmpty() else Camera.showing(extent, self.size(), self._fitted_zoom)
        )
        self._fitted = True

    def set_presenting(self, presenting: bool) -> None:
        """For a projector: no notes, and a fit that may zoom further in."""
        self._fitted_zoom = PRESENTED_ZOOM if presenting else FITTED_ZOOM
        self.scene.show_notes(not presenting)
        self.fit()

    def fit_selection(self) -> None:
        if self.document.selection:
            self._look(Camera.showing(self._area_of(self.document.selection), self.size(), self._fitted_zoom))
        else:
            self.fit()

    def reveal(self, keys: Iterable[str] | None = None) -> None:
        """Bring these nodes, or the selected ones, into view: with all the rest if that stays readable."""
        area, view = self._area_of(self.document.selection if keys is None else keys), self.visible_area()
        if area.isEmpty() or view.contains(area):
            return
        whole = Camera.showing(self.scene.extent().united(area), self.size(), self.camera.zoom)
        if whole.zoom >= min(READABLE_ZOOM, self.camera.zoom):
            self._look(whole)
        elif area.width() > view.width() or area.height() > view.height():
            self._look(Camera.showing(area, self.size(), self.camera.zoom))
        else:
            dx = max(0, view.left() - area.left()) + min(0, view.right() - area.right())
            dy = max(0, view.top() - area.top()) + min(0, view.bottom() - area.bottom())
            self.pan(QPointF(dx, dy) * self.camera.zoom)

    def keep_all_in_view(self) -> None:
        """With room for the thumbnails to come, if the cards stay readable."""
        graph = self.document.graph
        whole = self.scene.extent().united(bounds(graph, [node.key for node in graph.nodes()]))
        if not self.visible_area().contains(whole) and Camera.showing(whole, self.size(), 1).zoom >= READABLE_ZOOM:
            self.fit()

    def pan(self, pixels: QPointF) -> None:
        self._look(self.camera.panned(pixels))

    def zoom(self, factor: float, anchor: QPointF | None = None) -> None:
        self._look(self.camera.zoomed(factor, QRectF(self.rect()).center() if anchor is None else anchor))

    def lift(self, items: Collection[Item]) -> None:
        """Leave these out of the picture while a gesture draws them itself."""
        for item in (*self._lifted, *items):
            self._redraw(item.bounds)
        self._lifted = items

    def hint(self, text: str = "") -> None:
        """Show a refusal at the foot of the canvas for a while."""
        self._hint = text
        self._hint_timer.start() if text else self._hint_timer.stop()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._settle()

    def paintEvent(self, event: QPaintEvent) -> None:
        if progress().showing:
            self._settling.start()  # The last picture stays until the work is over.
            return
        colors = theme()
        with QPainter(self) as painter:
            self._layer.paint(painter, self.camera, self.size(), self.devicePixelRatioF(), colors.canvas)
            if not len(self.document.graph):
                self._draw_welcome(painter)
            painter.save()
            painter.setTransform(self.camera.transform())
            self._draw_over(Artist(painter, colors, self.camera.zoom))
            painter.restore()
            problems = self.document.problems(None) if len(self.document.graph) else []
            if problems:
                self._draw_banner(painter, problems[0].message, colors.warning, top=True)
            if self._hint:
                self._draw_banner(painter, self._hint, colors.error, top=False)

    def _draw_over(self, artist: Artist) -> None:
        """What is too fleeting for the cached picture."""

    def _area_of(self, keys: Iterable[str]) -> QRectF:
        cards = {self.scene.cards[key] for key in keys if key in self.scene.cards}
        area = union(rect for card in cards for rect in (card.rect, *card.bubbles))
        return area.adjusted(-24, -24, 56, 24) if cards else area

    def _look(self, camera: Camera) -> None:
        self.camera, self._fitted = camera, False
        self.update()
        self.view_changed.emit()

    def _settle(self) -> None:
        if self._fitted:
            self.fit()
        else:
            self.update()
            self.view_changed.emit()

    def _redraw(self, area: QRectF | None = None) -> None:
        self._layer.invalidate(area)
        self.update()

    def _draw_scene(self, painter: QPainter, area: QRectF, zoom: float) -> None:
        step = 2 * STEP * 2 ** max(0, math.ceil(math.log2(0.6 / zoom)))
        columns = range(math.floor(area.left() / step) * step, math.ceil(area.right()) + step, step)
        rows = range(math.floor(area.top() / step) * step, math.ceil(area.bottom()) + step, step)
        dots = pen(theme().grid, 2 / zoom)
        dots.setCapStyle(Qt.PenCapStyle.SquareCap)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(dots)
        painter.drawPoints([QPointF(x, y) for x in columns for y in rows])
        lifted = self._lifted
        Artist(painter, theme(), zoom).scene(self.scene, area, (lambda item: item not in lifted) if lifted else None)

    def _draw_welcome(self, painter: QPainter) -> None:
        page, middle = QRectF(self.rect()).adjusted(16, 0, -16, 0), self.height() / 2
        flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
        painter.setPen(theme().text)
        painter.setFont(font(17, bold=True))
        painter.drawText(page.translated(0, middle - 42), flags, "Start with the data")
        painter.setPen(theme().muted)
        painter.setFont(font(13))
        painter.drawText(page.translated(0, middle - 10), flags, EMPTY)

    def _draw_banner(self, painter: QPainter, text: str, color: QColor, top: bool) -> None:
        flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
        painter.setFont(font(12))
        box = painter.boundingRect(QRectF(24, 0, self.width() - 48, 0), flags, text[:400])
        box.moveTop(14 if top else self.height() - box.height() - 16)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen(color))
        painter.setBrush(mix(theme().card, color, 0.1))
        painter.drawRoundedRect(box.adjusted(-10, -5, 10, 5), 6, 6)
        painter.drawText(box.adjusted(-1, 0, 1, 0), flags, text[:400])

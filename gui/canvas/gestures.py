"""What a drag does. Each gesture only previews until it ends, and then makes at most one undo step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from engine.graph.document import Wire
from gui.canvas import routes
from gui.canvas.camera import Layer
from gui.canvas.items import Card, Link, node_card
from gui.canvas.painting import Artist, Item, pen
from gui.document import adding, grouping, placing, wiring
from gui.document.offers import Offer
from gui.theme import CARD_WIDTH, HEADER, faded, theme

if TYPE_CHECKING:
    from gui.canvas.view import Canvas


class Gesture:
    """Points are in the scene's coordinates."""

    cursor = Qt.CursorShape.ArrowCursor
    scrolls = True
    """The view follows when the pointer leaves it."""

    def __init__(self, canvas: Canvas, start: QPointF) -> None:
        self.canvas, self.scene, self.document = canvas, canvas.scene, canvas.document
        self.start = self.point = start

    def begin(self) -> None:
        """The pointer has moved far enough to be a drag."""

    def move(self, point: QPointF) -> None:
        self.point = point

    def finish(self) -> None:
        """The drag ended."""

    def click(self) -> None:
        """The button came up where it went down."""

    def paint(self, artist: Artist) -> None:
        """Draw over the scene."""


class Pan(Gesture):
    cursor = Qt.CursorShape.ClosedHandCursor
    scrolls = False

    def move(self, point: QPointF) -> None:
        self.canvas.pan((point - self.start) * self.canvas.camera.zoom)


class PanOrMenu(Pan):
    def click(self) -> None:
        item, link = self.canvas.item_at(self.start), self.canvas.link_at(self.start)
        if item and not self.scene.is_selected(item):
            self.document.select(item.keys)
        elif link and not item:
            self.canvas.select_wire(link.wire)
        self.canvas.commands.show_menu(self.start, on_item=bool(item or link))


class Marquee(Gesture):
    def __init__(self, canvas: Canvas, start: QPointF, adds: bool) -> None:
        super().__init__(canvas, start)
        self._kept = self.document.selection if adds else ()

    def finish(self) -> None:
        cards = sorted(self._cards(), key=lambda card: (card.rect.left(), card.rect.top()))
        self.document.select([*self._kept, *(key for card in cards for key in card.keys)])

    def click(self) -> None:
        self.document.select(self._kept)

    def paint(self, artist: Artist) -> None:
        artist.painter.setBrush(Qt.BrushStyle.NoBrush)
        artist.painter.setPen(pen(artist.colors.accent, 1.6))
        artist.painter.drawRects([card.rect for card in self._cards()])
        artist.painter.setBrush(faded(artist.colors.accent, 0.1))
        artist.painter.setPen(pen(artist.colors.accent, 0))
        artist.painter.drawRect(QRectF(self.start, self.point).normalized())

    def _cards(self) -> list[Card]:
        area = QRectF(self.start, self.point).normalized().adjusted(0, 0, 0.1, 0.1)
        return [card for card in self.scene.card_index.within(area) if card.rect.intersects(area)]


class Cut(Gesture):
    cursor = Qt.CursorShape.CrossCursor

    def begin(self) -> None:
        self._stroke = [self.start]
        self._links: set[Link] = set()

    def move(self, point: QPointF) -> None:
        line = QLineF(self._stroke[-1], point)
        near = self.scene.links.index.within(QRectF(line.p1(), point).normalized().adjusted(-1, -1, 1, 1))
        self._links.update(link for link in near if routes.crosses(link.path, line))
        self._stroke.append(point)

    def finish(self) -> None:
        wiring.disconnect(self.document, (link.wire for link in self._links))

    def paint(self, artist: Artist) -> None:
        for link in self._links:
            artist.wire(link.path, artist.colors.error, 2.4)
        artist.painter.setPen(pen(artist.colors.text, 1.4 / artist.zoom, Qt.PenStyle.DashLine))
        artist.painter.drawPolyline(self._stroke)


class Carry(Gesture):
    """A card in hand, which a wire beneath it offers to take in."""

    cursor = Qt.CursorShape.ClosedHandCursor
    _link: Link | None = None

    def _aim(self, rect: QRectF) -> None:
        """The wire under the pointer or else under the card's ports.

        Never the target's: it passes where people park nodes, and one spliced in by chance would spoil the answers.
        """
        ports = QPointF(rect.center().x(), rect.top() + HEADER + 12)
        near = self.scene.links.near(self.point, 10) + self.scene.links.near(ports, HEADER)
        self._link = next((link for link in near if not link.target), None)

    def _wires(self) -> list[Wire]:
        return self.scene.twins(self._link.wire) if self._link else []

    def paint(self, artist: Artist) -> None:
        if self._link:
            artist.wire(self._link.path, artist.colors.accent, 3.5)


class Move(Carry):
    def __init__(self, canvas: Canvas, start: QPointF, keys: Sequence[str], toggles: bool) -> None:
        super().__init__(canvas, start)
        self._pressed = keys
        self._unselects = toggles and self.scene.selected.issuperset(keys)
        self._toggles = toggles
        if not self.scene.selected.issuperset(keys):
            self.document.select([*self.document.selection, *keys] if toggles else keys)

    def click(self) -> None:
        if self._unselects:
            self.document.select(key for key in self.document.selection if key not in self._pressed)
        elif not self._toggles:
            self.document.select(self._pressed)

    def begin(self) -> None:
        cards = {self.scene.cards[key] for key in self.document.selection}
        self._keys = {key for card in cards for key in card.keys}
        self._card = self.scene.cards[self._pressed[0]]
        self._shift = QPointF()
        links = self.scene.links_of(self._keys)
        self._stretched = [
            link for link in links if not self._keys.issuperset((link.wire.source[0], link.wire.target[0]))
        ]
        frames = [frame for frame in self.scene.frame_index if self._keys.issuperset(frame.keys)]
        lifted: set[Item] = {*cards, *links, *frames}
        self._carried = lifted.difference(self._stretched)
        loose = all(link.target for link in self._stretched)
        self._splices = loose and len(cards) == 1 and bool(self._card.inputs and self._card.outputs)
        self._layer = Layer(self._draw_carried)
        self.canvas.lift(lifted)

    def move(self, point: QPointF) -> None:
        self.point, corner = point, self._card.rect.topLeft()
        self._shift = self.canvas.snapped(corner + point - self.start) - corner
        if self._splices:
            self._aim(self._card.rect.translated(self._shift))
            if self._link in self._carried or self._link in self._stretched:
                self._link = None

    def finish(self) -> None:
        document, card, keys = self.document, self._card, sorted(self._keys)
        wires, frame = self._wires(), self.scene.frame_at(card.rect.center() + self._shift)
        with document.macro("Insert" if wires else "Move"):
            placing.move(document, keys, self._shift.x(), self._shift.y())
            if wires:
                adding.insert_into(document, keys, wires, card.inputs[0].ends, card.outputs[0].ends[0])
            elif frame and not grouping.groups_of(document.graph, keys):
                grouping.join(document, frame.group, keys)

    def paint(self, artist: Artist) -> None:
        super().paint(artist)
        for link in self._stretched:
            gives = link.wire.source[0] in self._keys
            start, end = (link.start + self._shift, link.end) if gives else (link.start, link.end + self._shift)
            # Looking for a way round costs time in a crowd, and the drop does it anyway.
            near = len(self._stretched) <= 12 and (end - start).manhattanLength() < 1500
            path = self.scene.links.route(start, end, link.target, self._keys) if near else routes.curve(start, end)
            artist.wire(path, artist.wire_color(self.scene, link))
        canvas = self.canvas
        artist.painter.resetTransform()
        camera = canvas.camera.panned(self._shift * canvas.camera.zoom)
        self._layer.paint(artist.painter, camera, canvas.size(), canvas.devicePixelRatioF(), None)

    def _draw_carried(self, painter: QPainter, area: QRectF, zoom: float) -> None:
        Artist(painter, theme(), zoom).scene(self.scene, area, self._carried.__contains__)


class Place(Carry):
    """A node or block on its way from the palette."""

    scrolls = False

    def __init__(self, canvas: Canvas, offer: Offer) -> None:
        super().__init__(canvas, QPointF())
        self._offer = offer
        graph = offer.build().graph
        self._card = node_card(graph, graph.nodes()[0])
        if offer.definition is None:
            self._card = Card((), self._card.rect, offer.title, offer.category, f"{len(graph)} nodes")

    @property
    def _corner(self) -> QPointF:
        return self.canvas.snapped(self.point - QPointF(CARD_WIDTH / 2, HEADER + 12))

    def move(self, point: QPointF) -> None:
        self.point = point
        if self._offer.passes_through:
            self._aim(self._card.rect.translated(self._corner))

    def finish(self) -> None:
        adding.add(self.document, self._offer, self._corner, wires=self._wires())

    def paint(self, artist: Artist) -> None:
        super().paint(artist)
        artist.painter.translate(self._corner)
        artist.painter.setOpacity(0.8)
        artist.card(self._card, selected=True)

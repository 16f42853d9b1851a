"""The gesture of dragging a wire: a new one from a port, or one end of an old one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import networkx as nx
from PySide6.QtCore import QLineF, QPointF, Qt

from engine.graph.document import End, Wire
from engine.graph.rules import port_refusal, wire_refusal
from gui.canvas import routes
from gui.canvas.gestures import Gesture
from gui.canvas.items import Link, Socket
from gui.canvas.painting import LEGIBLE, Artist
from gui.canvas.scene import Scene
from gui.document import wiring
from gui.theme import PORT, faded

if TYPE_CHECKING:
    from gui.canvas.view import Canvas

PULL = 28
"""How many pixels away a port that fits takes hold of the wire."""


def from_socket(canvas: Canvas, point: QPointF, socket: Socket) -> Connect:
    """An input that has a wire gives up that wire's end. Any other port starts a new one."""
    links = [] if socket.output else _links_into(canvas.scene, socket)
    return from_link(canvas, point, links[-1], by_end=True) if links else Connect(canvas, point, socket)


def from_link(canvas: Canvas, point: QPointF, link: Link, by_end: bool | None = None) -> Connect:
    """Pick up the nearer end of a wire."""
    if by_end is None:
        by_end = QLineF(point, link.end).length() <= QLineF(point, link.start).length()
    wire, cards = link.wire, canvas.scene.cards
    giving, taking = cards[wire.source[0]].socket(wire.source, True), cards[wire.target[0]].socket(wire.target, False)
    assert giving and taking
    return Connect(canvas, point, giving if by_end else taking, canvas.scene.twins(wire))


def _links_into(scene: Scene, socket: Socket) -> list[Link]:
    links = scene.links_of({key for key, _ in socket.ends})
    return sorted((link for link in links if link.wire.target in socket.ends), key=lambda link: link.wire.order)


class Connect(Gesture):
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, canvas: Canvas, start: QPointF, anchor: Socket, held: Sequence[Wire] = ()) -> None:
        super().__init__(canvas, start)
        self._anchor, self._held = anchor, held
        self._aim: Socket | None = None
        self._refusal: str | None = None

    def click(self) -> None:
        if self._held:
            self.canvas.select_wire(self._held[-1])
        else:
            self.document.select(self.scene.cards[self._anchor.ends[0][0]].keys)

    def begin(self) -> None:
        network, keys = self.document.graph.network, [key for key, _ in self._anchor.ends]
        walk = nx.ancestors if self._anchor.output else nx.descendants
        self._cyclic = set(keys).union(*(walk(network, key) for key in keys))
        self.canvas.lift({self.scene.links[wire] for wire in self._held})

    def move(self, point: QPointF) -> None:
        self.point, zoom = point, self.canvas.camera.zoom
        under = self.scene.sockets_near(point, max(PORT + 2, 7 / zoom))[:1]
        near = [socket for socket in self.scene.sockets_near(point, max(PULL, PULL / zoom)) if self._fits(socket)]
        card = self.scene.card_at(point)
        facing = [] if card is None else card.inputs if self._anchor.output else card.outputs
        facing = sorted(facing, key=lambda socket: (not self._fits(socket), socket.target != self._anchor.target))
        socket = next(iter(under + near + facing), None)
        self._aim = socket if socket and self._fits(socket) else None
        self._refusal = None
        if self._anchor in under or (card and self._anchor in card.inputs + card.outputs and not near):
            self._refusal = ""
        elif socket and not self._aim:
            self._refusal = self._why_not(socket)
        elif card and not socket:
            self._refusal = f'"{card.name}" has no {"input" if self._anchor.output else "output"}.'
        self.canvas.hint(self._refusal or "")

    def finish(self) -> None:
        document = self.document
        if self._refusal is not None:
            if self._refusal:
                self.canvas.refuse(self._refusal)
        elif self._aim:
            taking = self._aim if self._anchor.output else self._anchor
            grouped = self.scene.cards[taking.ends[0][0]].group is not None
            old = [*self._held, *(link.wire for link in _links_into(self.scene, taking) if grouped)]
            orders = {wire.target: wire.order for wire in old}
            with document.macro("Rewire" if self._held else "Connect"):
                wiring.disconnect(document, old)
                for source, target in self._pairs(self._aim):
                    wiring.connect(document, source, target, order=orders.pop(target, None))
        elif self._held:
            wiring.disconnect(document, self._held)
        else:
            self.canvas.prompts.add_for_wire(self._anchor, self.point)

    def paint(self, artist: Artist) -> None:
        colors = artist.colors
        tip = self._aim.point if self._aim else self.point
        ends = (self._anchor.point, tip) if self._anchor.output else (tip, self._anchor.point)
        artist.wire(routes.curve(*ends), colors.error if self._refusal else colors.accent, 2.4)
        artist.socket(self._anchor, colors.accent)
        for card in self.scene.card_index.within(self.canvas.visible_area()) if artist.zoom >= LEGIBLE else ():
            for socket in filter(self._fits, card.inputs + card.outputs):
                artist.painter.setPen(Qt.PenStyle.NoPen)
                artist.painter.setBrush(faded(colors.accent, 0.3))
                halo = PORT + (7 if socket == self._aim else 4)
                artist.painter.drawEllipse(socket.point, halo, halo)
                artist.socket(socket, colors.accent, PORT + 1)

    def _pairs(self, socket: Socket) -> list[tuple[End, End]]:
        giving, taking = (self._anchor, socket) if self._anchor.output else (socket, self._anchor)
        return [(giving.ends[0], end) for end in taking.ends]

    def _fits(self, socket: Socket) -> bool:
        graph = self.document.graph
        return (
            socket.output != self._anchor.output
            and all(key not in self._cyclic for key, _ in socket.ends)
            and not any(port_refusal(graph[a], out, graph[b], into) for (a, out), (b, into) in self._pairs(socket))
        )

    def _why_not(self, socket: Socket) -> str:
        if socket.output == self._anchor.output:
            sides = "outputs" if socket.output else "inputs"
            return f"A wire runs from an output to an input, and these are both {sides}."
        return next(filter(None, (wire_refusal(self.document.graph, *pair) for pair in self._pairs(socket))), "")

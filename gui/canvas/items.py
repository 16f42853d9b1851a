"""What the canvas draws: cards, the links between them, and the frames of open groups."""

import json
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, Literal

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainterPath

from engine.graph.document import End, Graph, Group, Node, Wire
from engine.graph.layout import FRAME_TITLE, GAP_X
from engine.graph.rules import port_named
from engine.nodes.base import Port
from gui.document.footprint import card_size, note_text, port_rows
from gui.document.placing import corner, group_rect
from gui.theme import HEADER, PADDING, ROW

Tone = Literal["error", "warning", "muted"]
_FIRST_ROW = HEADER + 3


def around(point: QPointF, reach: float) -> QRectF:
    return QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)


@dataclass(frozen=True)
class Socket:
    """A port as drawn. On a collapsed group, one socket stands for all the inputs that one source feeds."""

    ends: tuple[End, ...]
    output: bool
    point: QPointF
    label: str = ""
    target: bool = False
    many: bool = False


@dataclass(frozen=True)
class Status:
    """What the analysis, the trainer and the debugger say of a card."""

    runs: bool = True
    parameters: int = 0
    messages: tuple[tuple[Tone, str], ...] = ()
    shapes: tuple[str, ...] = ()
    """One for each output."""


@dataclass(eq=False)
class Card:
    """A node, or a collapsed group."""

    keys: tuple[str, ...]
    rect: QRectF
    title: str
    category: str
    name: str
    inputs: list[Socket] = field(default_factory=list)
    outputs: list[Socket] = field(default_factory=list)
    settings: list[tuple[str, str, QRectF]] = field(default_factory=list)
    """The name, text and box of each setting shown."""
    group: int | None = None
    note: str | None = None
    bypassed: bool = False
    status: Status = Status()
    bubbles: list[QRectF] = field(default_factory=list)
    """Where the status's messages stand."""
    thumbnail: QImage | None = None
    picture: QRectF = field(default_factory=QRectF)
    """Where the thumbnail stands."""
    plain_height: float = 0
    wires: int = 0
    """How many begin or end on it."""

    def __post_init__(self) -> None:
        self.plain_height = self.rect.height()
        self._sockets: dict[tuple[End, bool], Socket] = {}

    @property
    def header(self) -> QRectF:
        return QRectF(self.rect.left(), self.rect.top(), self.rect.width(), HEADER)

    @property
    def toggle(self) -> QRectF:
        return QRectF(self.rect.left(), self.rect.top(), HEADER, HEADER)

    @property
    def extent(self) -> QRectF:
        """With its messages, and the shapes written after it."""
        rect = self.rect.adjusted(0, 0, GAP_X - 12, 0) if len("".join(self.status.shapes)) > 3 else self.rect
        return rect.united(self.bubbles[-1]) if self.bubbles else rect

    @property
    def bounds(self) -> QRectF:
        """With its glow, its messages and the text over its wires."""
        bounds = self.rect.adjusted(-10, -24, GAP_X + 4 if self.outputs else 10, 56 if self.outputs else 10)
        return bounds.united(self.bubbles[-1].adjusted(-2, -2, 2, 2)) if self.bubbles else bounds

    def row(self, index: int) -> QRectF:
        top = self.rect.top() + _FIRST_ROW + ROW * index
        return QRectF(self.rect.left() + PADDING, top, self.rect.width() - 2 * PADDING, ROW)

    def setting_at(self, point: QPointF) -> int:
        """The place of the setting at this point, or else of the first."""
        return next((index for index, (_, _, box) in enumerate(self.settings) if box.contains(point)), 0)

    def socket(self, end: End, output: bool) -> Socket | None:
        return self._sockets.get((end, output))

    def add_socket(self, ends: tuple[End, ...], output: bool, port: Port | None, label: str = "") -> None:
        side = self.outputs if output else self.inputs
        rows = int((self.plain_height - HEADER) // ROW) - len(self.settings)
        y = self.rect.top() + _FIRST_ROW + ROW * (min(len(side), rows - 1) + 0.5)
        point = QPointF(self.rect.right() if output else self.rect.left(), y)
        side.append(Socket(ends, output, point, label, bool(port and port.kind == "target"), bool(port and port.many)))
        for end in ends:
            self._sockets.setdefault((end, output), side[-1])


@dataclass(eq=False)
class Link:
    wire: Wire
    start: QPointF
    end: QPointF
    target: bool
    """It carries the right answer."""
    path: QPainterPath = field(init=False)
    bounds: QRectF = field(init=False)

    def follow(self, path: QPainterPath) -> None:
        self.path, self.bounds = path, path.controlPointRect().adjusted(-4, -4, 4, 4)


@dataclass(eq=False)
class Frame:
    group: int
    title: str
    keys: tuple[str, ...]
    rect: QRectF

    @property
    def header(self) -> QRectF:
        return QRectF(self.rect.left(), self.rect.top(), self.rect.width(), FRAME_TITLE - 10)

    @property
    def toggle(self) -> QRectF:
        return QRectF(self.rect.left(), self.rect.top(), HEADER, self.header.height())

    @property
    def bounds(self) -> QRectF:
        return self.rect.adjusted(-2, -2, 2, 2)


def node_card(graph: Graph, node: Node) -> Card:
    kind = node.definition
    title, category = (kind.title, kind.category) if kind else (node.type, "Other")
    card = Card((node.key,), QRectF(*corner(node), *card_size(node)), title, category, node.id, bypassed=node.bypassed)
    if node.type == "note":
        card.note = note_text(node)
    for index, name in enumerate(kind.headline if kind else ()):
        text = setting_text(name, setting_value(node, name))
        card.settings.append((name, text, card.row(port_rows(node) + index).adjusted(-3, 1, 3, -1)))
    for output, ports in ((False, node.inputs), (True, node.outputs)):
        for port in ports:
            card.add_socket(((node.key, port.name),), output, port, port.name if len(ports) > 1 else "")
        # A file may wire ports that a node lacks, and a node of unknown type has only those.
        wires = graph.wires_from(node.key) if output else graph.wires_into(node.key)
        card.wires += len(wires)
        for end in (wire.source if output else wire.target for wire in wires):
            if not card.socket(end, output):
                card.add_socket((end,), output, None)
    return card


def group_card(graph: Graph, index: int, group: Group) -> Card:
    count = f"{len(group.members)} node{'s' * (len(group.members) > 1)}"
    card = Card(group.members, group_rect(graph, group), group.name, "Blocks", count, group=index)
    card.bypassed = all(graph[key].bypassed for key in group.members)
    members = set(group.members)
    entries: dict[End, list[End]] = {}
    for key in group.members:
        into, out = graph.wires_into(key), graph.wires_from(key)
        for wire in into:
            if wire.source[0] not in members:
                entries.setdefault(wire.source, []).append(wire.target)
        for end in ((key, port.name) for port in graph[key].inputs):
            if all(wire.target != end for wire in into):
                entries[end] = [end]
        leaving = [wire.source for wire in out if wire.target[0] not in members]
        unread = [(key, port.name) for port in graph[key].outputs if all(w.source[1] != port.name for w in out)]
        for end in dict.fromkeys([*leaving, *unread]):
            card.add_socket((end,), True, port_named(graph[key].outputs, end[1]))
    card.wires = len(entries) + len(card.outputs)
    ported = [(port_named(graph[ends[0][0]].inputs, ends[0][1]), tuple(ends)) for ends in entries.values()]
    for port, ends in sorted(ported, key=lambda pair: bool(pair[0] and pair[0].kind == "target")):
        card.add_socket(ends, False, port and Port(port.name, port.kind))
    return card


def setting_value(node: Node, name: str) -> Any:
    if name in node.settings or node.definition is None:
        return node.settings.get(name)
    if name == "size" and node.settings.get("global") is True:
        return "whole"
    return node.definition.model_fields[name].default


def setting_text(name: str, value: Any) -> str:
    """Short, for a card."""
    if isinstance(value, str):
        return PurePath(value).name or value if name == "source" else value
    if name == "size" and type(value) is int:
        value = [value, value]
    if isinstance(value, list) and not any(isinstance(each, list | dict) for each in value):
        return ("×" if name in ("size", "shape") else ", ").join(map(str, value[:20])) or "none"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value)[:100]

"""The cards, links and frames of a document, kept in step with it. Only what an edit touches is rebuilt."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from PySide6.QtCore import QLineF, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QImage, QPainterPath

from engine.graph.document import End, Wire
from engine.graph.layout import distinct_groups
from engine.ir.schema import shape_text
from gui import theme
from gui.canvas import routes
from gui.canvas.index import Index
from gui.canvas.items import Card, Frame, Link, Socket, Status, Tone, group_card, node_card
from gui.document.change import Change
from gui.document.document import Document
from gui.document.placing import framed, union

BUBBLE_WIDTH = 176
BUBBLE_TEXT = Qt.TextFlag.TextWordWrap
MANY = 200
"""Past this many changed cards, redoing every wire is quicker than finding those nearby."""


def around(point: QPointF, reach: float) -> QRectF:
    return QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)


class Scene(QObject):
    stale = Signal(object)
    """With the rectangle to draw again, or None for everything."""
    reshaped = Signal()
    """Cards came, went, moved or changed size."""

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.shows_notes = True
        self._load()
        document.loaded.connect(self._load)
        document.changed.connect(self._follow)
        document.analysis_changed.connect(self._read_statuses)
        document.selection_changed.connect(self._read_selection)

    def _load(self) -> None:
        self.cards: dict[str, Card] = {}
        """By node key. The members of a collapsed group share one."""
        self.links: dict[Wire, Link] = {}
        self.card_index, self.link_index, self.frame_index = Index[Card](), Index[Link](), Index[Frame]()
        self.selected: set[str] = set(self.document.selection)
        self.captions: dict[End, tuple[str, str]] = {}
        self.current: str | None = None
        self._thumbnails: dict[str, QImage] = {}
        self._findings: Mapping[str, Sequence[str]] = {}
        self._extent: QRectF | None = None
        self._active: set[str] = set()
        self._rebuild({node.key for node in self.document.graph.nodes()})
        self._read_statuses()
        self.stale.emit(None)

    def extent(self) -> QRectF:
        if self._extent is None:
            cards = (card.extent for card in self.card_index)
            links = (link.bounds for link in self.link_index)
            self._extent = union([*cards, *links, *(frame.rect for frame in self.frame_index)])
        return self._extent

    def cards_in(self, area: QRectF) -> list[Card]:
        """From back to front."""
        found = self.card_index.within(area)
        graph = self.document.graph
        return sorted(found, key=lambda card: (card.note is None, self.is_selected(card), graph[card.keys[0]].order))

    def is_selected(self, item: Card | Frame) -> bool:
        return (
            self.selected.issuperset(item.keys) if isinstance(item, Frame) else not self.selected.isdisjoint(item.keys)
        )

    def card_at(self, point: QPointF) -> Card | None:
        return next((card for card in reversed(self.cards_in(around(point, 1))) if card.rect.contains(point)), None)

    def frame_at(self, point: QPointF) -> Frame | None:
        return next(iter(self.frame_index.within(around(point, 0.5))), None)

    def sockets_near(self, point: QPointF, reach: float) -> list[Socket]:
        """Nearest first."""
        sockets = (each for card in self.card_index.within(around(point, reach)) for each in card.inputs + card.outputs)
        spans = [(QLineF(socket.point, point).length(), socket) for socket in sockets]
        return [socket for span, socket in sorted(spans, key=lambda pair: pair[0]) if span <= reach]

    def links_near(self, point: QPointF, reach: float) -> list[Link]:
        """Nearest first."""
        spans = [(routes.distance(link.path, point), link) for link in self.link_index.within(around(point, reach))]
        return [link for span, link in sorted(spans, key=lambda pair: pair[0]) if span <= reach]

    def links_of(self, keys: Iterable[str]) -> list[Link]:
        return [self.links[wire] for wire in self._wires_of(keys) if wire in self.links]

    def twins(self, wire: Wire) -> list[Wire]:
        """The wires drawn as one with this: several where a source feeds a collapsed group in several places."""
        card = self.cards[wire.target[0]]
        links = [self.links[wire]] if card.group is None else self.links_of(card.keys)
        same = [each.wire for each in links if each.wire.source == wire.source and each.wire.target[0] in card.keys]
        return sorted(same, key=lambda twin: twin.order)

    def route(self, start: QPointF, end: QPointF, target: bool, ignoring: Collection[str] = ()) -> QPainterPath:
        def cards(area: QRectF) -> list[QRectF]:
            near = self.card_index.within(area)
            return [card.rect for card in near if card.keys[0] not in ignoring and card.rect.intersects(area)]

        def frames(area: QRectF) -> list[QRectF]:
            return [frame.rect for frame in self.frame_index.within(area)]

        return routes.route(start, end, cards, frames, beneath=target)

    def set_thumbnail(self, key: str, image: QImage | None) -> None:
        if image is None or image.isNull():
            self._thumbnails.pop(key, None)
        elif key in self.cards:
            self._thumbnails[key] = image
        if card := self.cards.get(key):
            before, height = card.bounds, card.rect.height()
            self._fit_thumbnail(card)
            if card.rect.height() == height:
                self.stale.emit(card.rect)
            else:
                self._settle([before, card.bounds])

    def show_notes(self, shown: bool) -> None:
        self.shows_notes = shown
        self._rebuild({node.key for node in self.document.graph.nodes() if node.type == "note"}, statuses=True)

    def set_findings(self, findings: Mapping[str, Sequence[str]]) -> None:
        if findings != self._findings:
            self._findings = {key: list(sentences) for key, sentences in findings.items()}
            self._read_statuses()

    def set_captions(self, captions: Mapping[End, tuple[str, str]]) -> None:
        touched = {key for key, _ in (*self.captions, *captions)}
        self.captions = dict(captions)
        self._redraw(touched)

    def set_current(self, key: str | None) -> None:
        touched = filter(None, (self.current, key))
        self.current = key
        self._redraw(list(touched))

    def _follow(self, change: Change) -> None:
        for wire in change.removed_wires:
            self._drop_link(wire)
        keys = {
            *change.nodes,
            *(end[0] for w in change.removed_wires | change.added_wires for end in (w.source, w.target)),
        }
        if change.groups:
            keys.update(key for groups in change.groups for group in groups for key in group.members)
        self._rebuild(keys, statuses=not change.needs_analysis)

    def _rebuild(self, keys: set[str], statuses: bool = False) -> None:
        graph = self.document.graph
        self._groups = distinct_groups(graph)
        folded = {key: index for index, group in self._groups.items() if group.collapsed for key in group.members}
        old = {self.cards[key] for key in keys if key in self.cards}
        keys = keys.union(*(card.keys for card in old))
        for card in old:
            self.card_index.discard(card)
            for key in card.keys:
                del self.cards[key]
        new = []
        for key in keys:
            if key not in graph:
                self._thumbnails.pop(key, None)
            elif key not in self.cards:
                index = folded.get(key)
                card = node_card(graph, graph[key]) if index is None else group_card(graph, index, self._groups[index])
                self.cards.update(dict.fromkeys(card.keys, card))
                self._index(card)
                new.append(card)
        areas = [card.bounds for card in (*old, *new)]
        # A thumbnail gives way to a card that comes under it, and grows back when that leaves.
        above = (card for area in areas for card in self.card_index.within(area.adjusted(0, -theme.THUMBNAIL, 0, 0)))
        for card in {*new, *above} if self._thumbnails else ():
            areas.append(card.bounds)
            self._fit_thumbnail(card)
            areas.append(card.bounds)
        for card in new if statuses else ():
            self._read_status(card)
        for wire in self._wires_of(key for key in keys if key in graph):
            self._drop_link(wire)
            self._add_link(wire)
        self._settle(areas)

    def _settle(self, areas: list[QRectF]) -> None:
        """After cards changed in these areas: fit the frames, and route the wires that pass by."""
        areas = areas + self._fit_frames()
        many = len(areas) > MANY
        near = (link for area in areas for link in self.link_index.within(area.adjusted(-24, -24, 24, 24)))
        for link in list(self.links.values()) if many else set(near):
            path = self.route(link.start, link.end, link.target)
            if path != link.path:
                if not many:
                    areas += [link.bounds, path.controlPointRect().adjusted(-4, -4, 4, 4)]
                link.path = path
                self.link_index.put(link, link.bounds)
        self._extent = None
        for area in [None] if many else areas:
            self.stale.emit(area)
        self.reshaped.emit()

    def _fit_frames(self) -> list[QRectF]:
        """Returns the areas that changed. A frame stays the same object while its group does, for a drag holds it."""
        old, areas = {(frame.group, frame.title, frame.keys): frame for frame in self.frame_index}, []
        self.frame_index = Index[Frame]()
        for index, group in self._groups.items():
            if not group.collapsed:
                identity = index, group.name, group.members
                frame = old.pop(identity, None) or Frame(*identity, QRectF())
                if (rect := framed(union(self.cards[key].rect for key in group.members))) != frame.rect:
                    areas.append(frame.bounds)
                    frame.rect = rect
                    areas.append(frame.bounds)
                self.frame_index.put(frame, frame.bounds)
        return areas + [frame.bounds for frame in old.values()]

    def _wires_of(self, keys: Iterable[str]) -> set[Wire]:
        graph = self.document.graph
        return {wire for key in keys for wire in (*graph.wires_into(key), *graph.wires_from(key))}

    def _add_link(self, wire: Wire) -> None:
        giver, taker = self.cards[wire.source[0]], self.cards[wire.target[0]]
        start, end = giver.socket(wire.source, True), taker.socket(wire.target, False)
        if start and end and (giver is not taker or giver.group is None):
            # Until `_settle` routes it, a line that touches both cards, so that it is found from either.
            line = QPainterPath(start.point)
            line.lineTo(end.point)
            self.links[wire] = link = Link(wire, start.point, end.point, start.target, line)
            self.link_index.put(link, link.bounds)

    def _drop_link(self, wire: Wire) -> None:
        if link := self.links.pop(wire, None):
            self.link_index.discard(link)
            self.stale.emit(link.bounds)

    def _fit_thumbnail(self, card: Card) -> None:
        """Grow the card for its thumbnail, as far as the cards beneath allow."""
        card.thumbnail = image = self._thumbnails.get(card.keys[0]) if card.group is None else None
        card.rect.setHeight(card.plain_height)
        card.picture = QRectF()
        if image is not None:
            room = QRectF(card.rect.left(), card.rect.bottom(), card.rect.width(), theme.THUMBNAIL + 8)
            others = [other.rect for other in self.card_index.within(room) if other is not card]
            limit = min([room.bottom(), *(rect.top() for rect in others if rect.intersects(room))]) - room.top() - 12
            scale = min((card.rect.width() - 12) / image.width(), limit / image.height())
            if limit >= 12:
                width, height = image.width() * scale, max(8, image.height() * scale)
                card.picture = QRectF(card.rect.center().x() - width / 2, room.top() - 2, width, height)
                card.rect.setHeight(card.plain_height + height + 4)
        self._place_bubbles(card)

    def _read_statuses(self) -> None:
        self._active = set(self.document.analysis.active)
        for card in list(self.card_index):
            self._read_status(card)

    def _read_status(self, card: Card) -> None:
        document, analysis = self.document, self.document.analysis
        messages: list[tuple[Tone, str]] = []
        for key in card.keys:
            name = "" if card.group is None else f"{document.graph[key].id}: "
            for problem in document.problems(key):
                messages.append(("error" if problem.blocking else "muted", name + problem.message))
            messages += [("warning", name + sentence) for sentence in self._findings.get(key, ())]
        signals = [analysis.signals.get(socket.ends[0]) for socket in card.outputs]
        status = Status(
            runs=card.note is not None or not self._active.isdisjoint(card.keys),
            parameters=sum(map(analysis.parameters, card.keys)),
            messages=tuple((tone, text[:400]) for tone, text in sorted(messages, key=lambda m: m[0] != "error")[:3]),
            shapes=tuple(shape_text(signal.shape) if signal else "" for signal in signals),
        )
        if status != card.status:
            before, dims = card.bounds, status.runs != card.status.runs
            card.status = status
            if status.messages or card.bubbles:
                self._place_bubbles(card)
            self._extent = None
            self.stale.emit(before.united(card.bounds))
            for link in self.links_of(card.keys) if dims else ():
                self.stale.emit(link.bounds)

    def _place_bubbles(self, card: Card) -> None:
        card.bubbles = []
        top = card.rect.bottom() + 7
        for _, text in card.status.messages:
            size = QFontMetricsF(theme.font(11)).boundingRect(QRectF(0, 0, BUBBLE_WIDTH - 12, 0), BUBBLE_TEXT, text)
            left = card.rect.center().x() - BUBBLE_WIDTH / 2
            card.bubbles.append(QRectF(left, top, BUBBLE_WIDTH, size.height() + 8))
            top = card.bubbles[-1].bottom() + 3
        self._index(card)

    def _index(self, card: Card) -> None:
        if self.shows_notes or card.note is None:
            self.card_index.put(card, card.bounds)

    def _read_selection(self) -> None:
        before, self.selected = self.selected, set(self.document.selection)
        touched = [key for key in before ^ self.selected if key in self.cards]
        self._redraw(touched)
        if len(touched) <= MANY:
            frames = (frame for frame in self.frame_index if not set(touched).isdisjoint(frame.keys))
            for area in [link.bounds for link in self.links_of(touched)] + [frame.bounds for frame in frames]:
                self.stale.emit(area)

    def _redraw(self, keys: Collection[str]) -> None:
        for area in [None] if len(keys) > MANY else (self.cards[key].bounds for key in keys if key in self.cards):
            self.stale.emit(area)

"""The cards, links and frames of a document, kept in step with it. Only what an edit touches is rebuilt."""

from collections.abc import Collection, Iterable, Mapping

from PySide6.QtCore import QLineF, QObject, QPointF, QRectF, QTimer, Signal
from PySide6.QtGui import QImage

from engine.graph.document import End, Group, Wire
from engine.graph.layout import distinct_groups
from gui import theme
from gui.canvas import dressing
from gui.canvas.index import Index
from gui.canvas.items import Card, Frame, Link, Socket, around, group_card, node_card
from gui.canvas.links import Links
from gui.document.change import Change
from gui.document.document import Document
from gui.document.placing import framed, union
from gui.waiting import counted

MANY = 200
"""Past this many changed areas, redoing everything is quicker than finding what lies in them."""
ROUTED_AT_ONCE, ROUTED_A_TURN = 1500, 200
"""An edit routes this many wires itself. The rest follow a few at a time, between the window's other events."""


class Scene(QObject):
    stale = Signal(object)
    """With the rectangle to draw again, or None for everything."""
    reshaped = Signal()
    """Cards came, went, moved or changed size."""

    def __init__(self, document: Document, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.shows_notes = True
        self._routing = QTimer(self, singleShot=True, interval=1)
        self._routing.timeout.connect(self._route_on)
        self._load()
        document.loaded.connect(self._load)
        document.changed.connect(self._follow)
        document.analysis_changed.connect(self._read_statuses)
        document.selection_changed.connect(self._read_selection)
        self._read_statuses()

    def _load(self) -> None:
        self.cards: dict[str, Card] = {}
        """By node key. The members of a collapsed group share one."""
        self.card_index, self.frame_index = Index[Card](), Index[Frame]()
        self.links = Links(self.cards, self.card_index, self.frame_index)
        self.selected: set[str] = set(self.document.selection)
        self.captions: dict[End, tuple[str, str]] = {}
        self.current: str | None = None
        self._thumbnails: dict[str, QImage] = {}
        self._findings: dressing.Findings = {}
        self._extent: QRectF | None = None
        self._running: set[str] = set()
        self._groups: dict[int, Group] = {}
        self._rebuild({node.key for node in self.document.graph.nodes()})
        self.stale.emit(None)

    def extent(self) -> QRectF:
        if self._extent is None:
            cards = (card.extent for card in self.card_index)
            links = (link.bounds for link in self.links.index)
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

    def links_of(self, keys: Iterable[str]) -> list[Link]:
        return [link for wire in self.document.graph.wires_of(keys) if (link := self.links.get(wire))]

    def twins(self, wire: Wire) -> list[Wire]:
        """The wires drawn as one with this: several where a source feeds a collapsed group in several places."""
        card = self.cards[wire.target[0]]
        links = [self.links[wire]] if card.group is None else self.links_of(card.keys)
        same = [each.wire for each in links if each.wire.source == wire.source and each.wire.target[0] in card.keys]
        return sorted(same, key=lambda twin: twin.order)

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

    def set_findings(self, findings: dressing.Findings) -> None:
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

    def finish_routing(self) -> None:
        for _ in counted(range(len(self.links.unrouted))):
            self.links.route_some(1)
        self._reshape(None)

    def _follow(self, change: Change) -> None:
        self._redraw_areas([area for wire in change.removed_wires for area in self.links.drop(wire)])
        wired = (key for wire in change.removed_wires | change.added_wires for key, _ in (wire.source, wire.target))
        self._rebuild({*change.nodes, *wired}, statuses=not change.needs_analysis)

    def _rebuild(self, keys: set[str], statuses: bool = False) -> None:
        graph, groups = self.document.graph, distinct_groups(self.document.graph)
        before, after = ({pair for pair in each.items() if pair[1].collapsed} for each in (self._groups, groups))
        keys = keys.union(*(group.members for _, group in before ^ after))
        self._groups, folded = groups, {key: index for index, group in after for key in group.members}
        old = {self.cards[key] for key in keys if key in self.cards}
        keys = keys.union(*(card.keys for card in old))
        for card in old:
            self.card_index.discard(card)
            for key in card.keys:
                del self.cards[key]
        new = []
        for key in counted(keys):
            if key not in graph:
                self._thumbnails.pop(key, None)
            elif key not in self.cards:
                index = folded.get(key)
                card = node_card(graph, graph[key]) if index is None else group_card(graph, index, groups[index])
                self.cards.update(dict.fromkeys(card.keys, card))
                self._index(card)
                new.append(card)
        areas = [card.bounds for card in (*old, *new)[: MANY + 1]]
        for card in self._near_thumbnails(areas):
            areas.append(card.bounds)
            self._fit_thumbnail(card)
            areas.append(card.bounds)
        if statuses:
            self._read_statuses(new)
        self._redraw_areas([area for wire in counted(graph.wires_of(keys)) for area in self.links.lay(wire)])
        self._settle(areas)

    def _near_thumbnails(self, areas: list[QRectF]) -> set[Card]:
        """A thumbnail gives way to a card that comes under it, and grows back when that leaves."""
        if len(areas) > MANY:
            return {self.cards[key] for key in self._thumbnails}
        above = (card for area in areas for card in self.card_index.within(area.adjusted(0, -theme.THUMBNAIL, 0, 0)))
        return {card for card in above if card.keys[0] in self._thumbnails} if self._thumbnails else set()

    def _settle(self, areas: list[QRectF]) -> None:
        """After cards changed in these areas: fit the frames, and route the wires that pass by."""
        areas = areas + self._fit_frames()
        self.links.disturb(areas if len(areas) <= MANY else None)
        if len(self.links.unrouted) <= ROUTED_AT_ONCE:
            areas += self.links.route_some(ROUTED_AT_ONCE)
        else:
            self._routing.start()
        self._reshape(areas)

    def _route_on(self) -> None:
        self.links.route_some(ROUTED_A_TURN)
        if self.links.unrouted:
            self._routing.start()
        else:
            self._reshape(None)

    def _reshape(self, areas: list[QRectF] | None) -> None:
        self._extent = None
        self._redraw_areas(areas)
        self.reshaped.emit()

    def _fit_frames(self) -> list[QRectF]:
        """Returns the areas that changed. A frame stays the same object while its group does, for a drag holds it."""
        old, areas = {(frame.group, frame.title, frame.keys): frame for frame in self.frame_index}, []
        for index, group in self._groups.items():
            if not group.collapsed:
                identity = index, group.name, group.members
                frame = old.pop(identity, None) or Frame(*identity, QRectF())
                if (rect := framed(union(self.cards[key].rect for key in group.members))) != frame.rect:
                    areas.append(frame.bounds)
                    frame.rect = rect
                    areas.append(frame.bounds)
                self.frame_index.put(frame, frame.bounds)
        for frame in old.values():
            self.frame_index.discard(frame)
        return areas + [frame.bounds for frame in old.values()]

    def _fit_thumbnail(self, card: Card) -> None:
        image = self._thumbnails.get(card.keys[0]) if card.group is None else None
        dressing.fit_thumbnail(card, image, self.card_index)
        self._index(card)

    def _read_statuses(self, cards: Collection[Card] | None = None) -> None:
        if cards is None:
            self._running, cards = set(self.document.analysis.active), list(self.card_index)
        areas: list[QRectF] = []
        for card in counted(cards):
            before, status = card.status, dressing.status_of(card, self.document, self._running, self._findings)
            if status != before:
                few = len(areas) <= MANY
                areas += [card.bounds] if few else []
                card.status, self._extent = status, None
                if status.messages != before.messages:
                    dressing.place_bubbles(card)
                    self._index(card)
                if few:
                    links = self.links_of(card.keys) if status.runs != before.runs else []
                    areas += [card.bounds, *(link.bounds for link in links)]
        self._redraw_areas(areas)

    def _index(self, card: Card) -> None:
        if self.shows_notes or card.note is None:
            self.card_index.put(card, card.bounds)

    def _read_selection(self) -> None:
        before, self.selected = self.selected, set(self.document.selection)
        touched = {key for key in before ^ self.selected if key in self.cards}
        self._redraw(touched)
        if len(touched) <= MANY:
            frames = (frame for frame in self.frame_index if not touched.isdisjoint(frame.keys))
            self._redraw_areas([link.bounds for link in self.links_of(touched)] + [frame.bounds for frame in frames])

    def _redraw(self, keys: Collection[str]) -> None:
        self._redraw_areas(None if len(keys) > MANY else [self.cards[key].bounds for key in keys if key in self.cards])

    def _redraw_areas(self, areas: list[QRectF] | None) -> None:
        for area in [None] if areas is None or len(areas) > MANY else areas:
            self.stale.emit(area)

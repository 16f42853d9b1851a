"""The wires as drawn, and the queue of those that have yet to find their way round the cards."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from engine.graph.document import Wire
from gui.canvas import routes
from gui.canvas.index import Index
from gui.canvas.items import Card, Frame, Link, around

MOST_ROUTED = 48
"""The wires of a card that has more stay plain curves: their detours would only lie on top of each other."""


class Links(Mapping[Wire, Link]):
    """The methods that change links return the areas to draw again."""

    def __init__(self, cards: Mapping[str, Card], card_index: Index[Card], frame_index: Index[Frame]) -> None:
        self._cards, self._card_index, self._frame_index = cards, card_index, frame_index
        self._links: dict[Wire, Link] = {}
        self.index = Index[Link]()
        self.unrouted: dict[Link, None] = {}

    def __getitem__(self, wire: Wire) -> Link:
        return self._links[wire]

    def __iter__(self) -> Iterator[Wire]:
        return iter(self._links)

    def __len__(self) -> int:
        return len(self._links)

    def near(self, point: QPointF, reach: float) -> list[Link]:
        """Nearest first."""
        spans = [(routes.distance(link.path, point), link) for link in self.index.within(around(point, reach))]
        return [link for span, link in sorted(spans, key=lambda pair: pair[0]) if span <= reach]

    def lay(self, wire: Wire) -> list[QRectF]:
        """Join the wire's cards as they now stand, with a plain curve until it is routed."""
        giver, taker = self._cards[wire.source[0]], self._cards[wire.target[0]]
        start, end = giver.socket(wire.source, True), taker.socket(wire.target, False)
        if not (start and end) or (giver is taker and giver.group is not None):
            return self.drop(wire)
        ends, old = (start.point, end.point, start.target), self._links.get(wire)
        if old and (old.start, old.end, old.target) == ends:
            self.unrouted[old] = None
            return [old.bounds]  # Its colour follows its cards.
        areas = self.drop(wire) if old else []
        self._links[wire] = link = Link(wire, *ends)
        self._lead(link, routes.curve(start.point, end.point))
        self.unrouted[link] = None
        return [*areas, link.bounds]

    def drop(self, wire: Wire) -> list[QRectF]:
        link = self._links.pop(wire, None)
        if link is None:
            return []
        self.index.discard(link)
        self.unrouted.pop(link, None)
        return [link.bounds]

    def disturb(self, areas: Iterable[QRectF] | None) -> None:
        """Cards changed in these areas, or everywhere, so the wires that pass by may need another way."""
        near = (link for area in areas or () for link in self.index.within(area.adjusted(-24, -24, 24, 24)))
        self.unrouted |= dict.fromkeys(self.index if areas is None else near)

    def route_some(self, most: int) -> list[QRectF]:
        areas = []
        for _ in range(min(most, len(self.unrouted))):
            link, _ = self.unrouted.popitem()
            crowded = max(self._cards[key].wires for key, _ in (link.wire.source, link.wire.target)) > MOST_ROUTED
            plain = crowded and not link.target
            path = routes.curve(link.start, link.end) if plain else self.route(link.start, link.end, link.target)
            if path != link.path:
                areas.append(link.bounds)
                self._lead(link, path)
                areas.append(link.bounds)
        return areas

    def route(self, start: QPointF, end: QPointF, target: bool, ignoring: Collection[str] = ()) -> QPainterPath:
        def cards(area: QRectF) -> list[QRectF]:
            near = self._card_index.within(area)
            return [card.rect for card in near if card.keys[0] not in ignoring and card.rect.intersects(area)]

        def frames(area: QRectF) -> list[QRectF]:
            return [frame.rect for frame in self._frame_index.within(area)]

        return routes.route(start, end, cards, frames, beneath=target)

    def _lead(self, link: Link, path: QPainterPath) -> None:
        link.follow(path)
        self.index.put(link, link.bounds)

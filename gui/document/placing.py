"""Edits that move nodes: by hand, out of the way of others, or all into place."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF

from engine.graph import layout
from engine.graph.document import Graph, Group, Node
from engine.graph.file import FARTHEST
from engine.graph.layout import FRAME, FRAME_TITLE, GAP_X, GAP_Y, STEP, Size
from gui.document.document import Document
from gui.document.footprint import card_size, footprint

MOST_KEPT_ARRANGED = 40
"""In a larger graph, one new node would move too many others."""


@dataclass(frozen=True, eq=False)
class Unit:
    """A node or a whole group."""

    keys: tuple[str, ...]
    rect: QRectF


def corner(node: Node) -> tuple[float, float]:
    return node.position or (0, 0)


def snap(point: QPointF) -> QPointF:
    return QPointF(layout.snapped(point.x()), layout.snapped(point.y()))


def union(rects: Iterable[QRectF]) -> QRectF:
    whole = QRectF()
    for rect in rects:
        whole = whole.united(rect)
    return whole


def framed(rect: QRectF) -> QRectF:
    return rect.adjusted(-FRAME, -FRAME_TITLE, FRAME, FRAME)


def group_rect(graph: Graph, group: Group) -> QRectF:
    if group.collapsed:
        return QRectF(*layout.collapsed_corner([corner(graph[key]) for key in group.members]), *footprint(None))
    return framed(union(_rect(graph[key]) for key in group.members))


def units(
    graph: Graph, keys: Collection[str], size: Callable[[Node], Size] = footprint
) -> tuple[list[Unit], list[Unit]]:
    """The units among `keys`, and the rest. A group with nodes on both sides is taken node by node."""
    chosen = set(keys)
    groups = layout.distinct_groups(graph).values()
    found = [Unit(g.members, group_rect(graph, g)) for g in groups if len({key in chosen for key in g.members}) == 1]
    grouped = {key for unit in found for key in unit.keys}
    found += [Unit((node.key,), _rect(node, size)) for node in graph.nodes() if node.key not in grouped]
    return [unit for unit in found if unit.keys[0] in chosen], [unit for unit in found if unit.keys[0] not in chosen]


def bounds(graph: Graph, keys: Collection[str]) -> QRectF:
    return union(unit.rect for unit in units(graph, keys)[0])


def move(document: Document, keys: Iterable[str], dx: float, dy: float, *, merge: bool = False) -> None:
    keys = tuple(keys)
    with document.macro("Move", ("move", keys) if merge else None):
        document.put(*(moved(document.graph[key], dx, dy) for key in keys if dx or dy))


def moved(node: Node, dx: float, dy: float) -> Node:
    x, y = corner(node)
    x, y = (max(-FARTHEST, min(FARTHEST, round(side, 2))) for side in (x + dx, y + dy))
    return replace(node, position=(x, y))


def arrange(document: Document, keys: Collection[str] | None = None) -> None:
    """Lay out these nodes where they stand, or else the whole graph."""
    origin = snap(bounds(document.graph, keys).topLeft()) if keys else QPointF()
    with document.macro("Arrange"):
        _put_in_place(document, keys, origin)
        if keys:
            step_clear(document, keys)


@contextmanager
def kept_arranged(document: Document) -> Iterator[None]:
    """A graph that stood as the layout would have it does so after the edit too, so a growing chain wraps into rows."""
    graph = document.graph
    offsets = set()
    if len(graph) <= MOST_KEPT_ARRANGED:
        places = layout.arrange(graph, footprint).items()
        offsets = {(corner(graph[key])[0] - x, corner(graph[key])[1] - y) for key, (x, y) in places}
    yield
    if len(offsets) == 1:
        _put_in_place(document, None, QPointF(*offsets.pop()))


def _put_in_place(document: Document, keys: Collection[str] | None, origin: QPointF) -> None:
    graph, left, top = document.graph, origin.x(), origin.y()
    places = layout.arrange(graph, footprint, keys).items()
    document.put(*(replace(graph[key], position=(left + x, top + y)) for key, (x, y) in places))


def step_clear(document: Document, keys: Collection[str], *, tight: bool = False) -> None:
    """Move these nodes down until they cover no other nor, unless `tight`, the room for its thumbnail."""
    mine, others = units(document.graph, keys, card_size if tight else footprint)
    start = union(unit.rect for unit in mine)
    area = QRectF(start)
    for rect in sorted((unit.rect for unit in others), key=QRectF.top):
        if rect.intersects(area):
            area.translate(0, _whole_steps(rect.bottom() + GAP_Y - area.top()))
    move(document, keys, 0, area.top() - start.top())


def make_room(document: Document, keys: Collection[str]) -> None:
    """Fit these nodes into their row: step right of what they cover on the left, and push the rest along."""
    mine, others = units(document.graph, keys)
    area = union(unit.rect for unit in mine)
    row = [unit for unit in others if _level_with(unit.rect, area)]
    behind = [unit.rect.right() for unit in row if unit.rect.left() < area.left()]
    ahead = [unit for unit in row if unit.rect.left() >= area.left()]
    step = _whole_steps(max(behind, default=-math.inf) + GAP_X - area.left())
    move(document, keys, step, 0)
    push = _whole_steps(area.right() + step + GAP_X - min((unit.rect.left() for unit in ahead), default=math.inf))
    if push:
        move(document, _with_followers(document.graph, ahead, others), push, 0)


def follow_resize(document: Document, keys: Collection[str], before: QRectF, after: QRectF) -> None:
    """A group opened or closed: what follows keeps its distance, and rows above and below give way."""
    others = units(document.graph, keys)[1]
    ahead = [unit for unit in others if unit.rect.left() >= before.right() and _level_with(unit.rect, before)]
    followers = _with_followers(document.graph, ahead, others)
    move(document, followers, layout.snapped(after.right() - before.right()), 0)
    others = units(document.graph, keys)[1]
    covered = [unit.rect for unit in others if unit.rect.intersects(after)]
    if below := [rect.top() for rect in covered if rect.top() >= before.bottom()]:
        lower = [key for unit in others if unit.rect.top() >= min(below) for key in unit.keys]
        move(document, lower, 0, _whole_steps(after.bottom() + layout.ROW_GAP - min(below)))
    if above := [rect.bottom() for rect in covered if rect.bottom() <= before.top()]:
        upper = [key for unit in others if unit.rect.top() < min(before.top(), max(above)) for key in unit.keys]
        move(document, upper, 0, -_whole_steps(max(above) + layout.ROW_GAP - after.top()))


def _with_followers(graph: Graph, start: list[Unit], everything: list[Unit]) -> list[str]:
    """The keys of these units, and of those that their wires reach by running rightwards."""
    owners = {key: unit for unit in everything for key in unit.keys}
    found, waiting = dict.fromkeys(start), list(start)
    while waiting:
        unit = waiting.pop()
        for wire in (wire for key in unit.keys for wire in graph.wires_from(key)):
            reader = owners.get(wire.target[0])
            if reader and reader not in found and reader.rect.left() > unit.rect.left():
                found[reader] = None
                waiting.append(reader)
    return [key for unit in found for key in unit.keys]


def _rect(node: Node, size: Callable[[Node], Size] = footprint) -> QRectF:
    return QRectF(*corner(node), *size(node))


def _level_with(one: QRectF, other: QRectF) -> bool:
    return one.top() < other.bottom() and other.top() < one.bottom()


def _whole_steps(length: float) -> int:
    return math.ceil(length / STEP) * STEP if length > 0 else 0

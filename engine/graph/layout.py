"""Automatic layout: layers from left to right, ordered for few crossings, and long runs wrapped into rows."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate
from statistics import fmean

import networkx as nx

from engine.graph.document import Graph, Group, Node, Wire
from engine.graph.rules import port_named

Point = tuple[float, float]
Size = tuple[float, float]
Sizer = Callable[[Node | None], Size]
"""The room that a node takes or, given None, a collapsed group."""

STEP = 16
GAP_X, GAP_Y, ROW_GAP = 64, 16, 48
FRAME, FRAME_TITLE = 16, 32
"""An open group's margins: at its sides and foot, and at its top."""
VIEW = (800, 400)
"""The shape of canvas that wrapping aims to fill."""
LONGEST_ROW = 960
"""Anything narrower stays in one row."""


@dataclass
class _Box:
    """Nodes that move as one."""

    width: float = 0
    height: float = 0
    places: dict[str, Point] = field(default_factory=dict)
    level: float = 0
    """How far below its top its wires enter."""

    def add(self, box: "_Box", x: float, y: float) -> None:
        self.places.update({key: (x + dx, y + dy) for key, (dx, dy) in box.places.items()})
        self.width, self.height = max(self.width, x + box.width), max(self.height, y + box.height)


def carries_target(graph: Graph, wire: Wire) -> bool:
    port = port_named(graph[wire.source[0]].outputs, wire.source[1])
    return port is not None and port.kind == "target"


def distinct_groups(graph: Graph) -> dict[int, Group]:
    """The groups by index. A node that a file lists in several belongs to the first."""
    taken: set[str] = set()
    groups = {}
    for index, group in enumerate(graph.groups):
        if members := tuple(key for key in dict.fromkeys(group.members) if key in graph and key not in taken):
            taken.update(members)
            groups[index] = Group(group.name, members, group.collapsed)
    return groups


def collapsed_corner(members: list[Point]) -> Point:
    """Where a collapsed group's card stands: level with its first layer, so that its wire stays straight."""
    left = min(x for x, _ in members)
    return left, snapped(fmean(y for x, y in members if x == left))


def snapped(length: float) -> int:
    return STEP * round(length / STEP)


def arrange(graph: Graph, size: Sizer, keys: Iterable[str] | None = None, *, wrap: bool = True) -> dict[str, Point]:
    """The top left corners of these nodes, or of all, starting from (0, 0)."""
    chosen = graph.nodes() if keys is None else sorted((graph[key] for key in keys), key=lambda node: node.order)
    cards = {node.key: _card(size(node), node.key) for node in chosen}
    boxes: dict[Hashable, _Box] = {}
    owners: dict[str, Hashable] = {}
    for index, group in distinct_groups(graph).items():
        if members := [key for key in group.members if key in cards]:
            inner = _arrange(graph, {key: cards[key] for key in members}, {key: key for key in members}, wrap=False)
            boxes[index] = _framed(inner, _card(size(None)) if group.collapsed else None)
            owners |= dict.fromkeys(members, index)
    owners = {key: owners.get(key, key) for key in cards}
    return _arrange(graph, {owner: boxes.get(owner, cards[key]) for key, owner in owners.items()}, owners, wrap).places


def complete(graph: Graph, size: Sizer) -> dict[str, Point]:
    """Places for the nodes that have none, clear of the others."""
    placed = [(node, node.position) for node in graph.nodes() if node.position]
    if len(placed) == len(graph):
        return {}
    places = arrange(graph, size)
    if not placed:
        return places
    first, (dx, dy) = next((pair for pair in placed if pair[0].type != "note"), placed[0])
    dx, dy = dx - places[first.key][0], dy - places[first.key][1]
    places = {key: (x + dx, y + dy) for key, (x, y) in places.items() if not graph[key].position}
    left, top = min(x for _, (x, _) in placed), min(y for _, (_, y) in placed)
    right = max(x + size(node)[0] for node, (x, _) in placed)
    bottom = max(y + size(node)[1] for node, (_, y) in placed)
    boxes = ((x, y, *size(graph[key])) for key, (x, y) in places.items())
    if any(left - width < x < right and top - height < y < bottom for x, y, width, height in boxes):
        drop = _up(bottom + ROW_GAP - min(y for _, y in places.values()))
        places = {key: (x, y + drop) for key, (x, y) in places.items()}
    return places


def _up(length: float) -> int:
    return math.ceil(length / STEP) * STEP


def _card(size: Size, *keys: str) -> _Box:
    return _Box(_up(size[0]), _up(size[1]), dict.fromkeys(keys, (0, 0)))


def _framed(inner: _Box, collapsed: _Box | None) -> _Box:
    if collapsed:
        left, top = collapsed_corner(list(inner.places.values()))
        collapsed.places = {key: (x - left, y - top) for key, (x, y) in inner.places.items()}
        return collapsed
    box = _Box(inner.width + 2 * FRAME, inner.height + FRAME_TITLE + FRAME, level=inner.level + FRAME_TITLE)
    box.add(inner, FRAME, FRAME_TITLE)
    return box


def _arrange(graph: Graph, boxes: dict[Hashable, _Box], owners: dict[str, Hashable], wrap: bool) -> _Box:
    items = list(boxes.values())
    number = {owner: index for index, owner in enumerate(boxes)}
    network = nx.DiGraph()
    network.add_nodes_from(range(len(items)))
    for key, owner in owners.items():
        for wire in graph.wires_into(key):
            if owners.get(wire.source[0], owner) != owner:
                edge = number[owners[wire.source[0]]], number[owner]
                # The target's wire goes round the outside, so it has no say in what stands next to what.
                pulls = network.edges.get(edge, {}).get("pulls") or not carries_target(graph, wire)
                network.add_edge(*edge, pulls=pulls)
    notes: list[_Box] = []
    parts: list[_Box] = []
    for members in nx.weakly_connected_components(network):
        if len(members) > 1:
            parts.append(_wrap(_strips(network, sorted(members), items), wrap))
        else:
            box = items[min(members)]
            (notes if all(graph[key].type == "note" for key in box.places) else parts).append(box)
    parts.sort(key=lambda box: -len(box.places))
    return _shelve([notes, parts])


def _layers(network: nx.DiGraph, members: list[int]) -> list[list[int]]:
    """Each node one layer after its furthest source. A wire that closes a cycle is ignored."""
    part = nx.DiGraph()
    part.add_nodes_from(members)
    part.add_edges_from(network.edges(members))
    depth: dict[int, int] = {}
    for node in reversed(list(nx.dfs_postorder_nodes(part))):
        depth[node] = max((depth[source] + 1 for source in part.pred[node] if source in depth), default=0)
    for node in members:
        if not part.pred[node]:
            depth[node] = max(0, min(depth[reader] for reader in part.succ[node]) - 1)
    layers: dict[int, list[int]] = {}
    for node in members:
        layers.setdefault(depth[node], []).append(node)
    return [layers[index] for index in sorted(layers)]


def _strips(network: nx.DiGraph, members: list[int], boxes: list[_Box]) -> list[_Box]:
    """A connected part, as the stretches between which only one node's wires pass."""
    layers = _layers(network, members)
    before = {node: [other for other, edge in network.pred[node].items() if edge["pulls"]] for node in members}
    after = {node: [other for other, edge in network.succ[node].items() if edge["pulls"]] for node in members}
    levels: dict[int, float] = {}
    # Sweep each way, moving every node to the mean height of its neighbours on the side just left.
    for neighbours, sweep in ((before, layers), (after, layers[::-1])) * 2 + ((before, layers),):
        for layer in sweep:
            known = {node: [levels[other] for other in neighbours[node] if other in levels] for node in layer}
            wishes = {node: fmean(known[node]) if known[node] else levels.get(node, 0) for node in layer}
            layer.sort(key=wishes.__getitem__)
            levels.update(zip(layer, _stack([boxes[n] for n in layer], [wishes[n] for n in layer]), strict=True))
    depth = {node: index for index, layer in enumerate(layers) for node in layer}
    strips: list[_Box] = []
    stretch: list[list[int]] = []
    reach = 0
    for index, layer in enumerate(layers):
        stretch.append(layer)
        passed_over = reach > index
        reach = max([reach, *(depth[other] for node in layer for other in after[node])])
        if index == len(layers) - 1 or (not passed_over and sum(bool(after[node]) for node in layer) <= 1):
            strips.append(_strip(stretch, levels, boxes))
            stretch = []
    return strips


def _stack(boxes: list[_Box], wishes: list[float]) -> list[float]:
    """The levels nearest to those wished for at which the boxes do not overlap: pool adjacent violators."""
    tops = accumulate((box.height + GAP_Y for box in boxes), initial=0.0)
    packed = [top + box.level for top, box in zip(tops, boxes, strict=False)]
    pools: list[tuple[float, int]] = []
    for wish, level in zip(wishes, packed, strict=True):
        total, count = wish - level, 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            above = pools.pop()
            total, count = total + above[0], count + above[1]
        pools.append((total, count))
    shifts = (snapped(total / count) for total, count in pools for _ in range(count))
    return [level + shift for level, shift in zip(packed, shifts, strict=True)]


def _strip(layers: list[list[int]], levels: dict[int, float], boxes: list[_Box]) -> _Box:
    top = min(levels[node] - boxes[node].level for layer in layers for node in layer)
    strip = _Box(level=snapped(fmean(levels[node] for node in layers[0])) - top)
    for layer in layers:
        x = strip.width and strip.width + GAP_X
        for node in layer:
            strip.add(boxes[node], x, levels[node] - boxes[node].level - top)
    return strip


def _wrap(strips: list[_Box], wrap: bool) -> _Box:
    """Rows after the first are indented by one strip, which leaves a way down for the target's wire."""
    length = sum(strip.width + GAP_X for strip in strips) - GAP_X
    if not wrap or length <= LONGEST_ROW:
        return _rows([strips], 0)
    indent = strips[0].width + GAP_X if strips[0].width < LONGEST_ROW / 4 else 0
    height = fmean(strip.height for strip in strips) + ROW_GAP
    likely = round(math.sqrt(length / height * VIEW[1] / VIEW[0]))
    options = []
    for count in range(max(1, likely - 1), likely + 2):
        rows: list[list[_Box]] = [[]]
        x = 0.0
        for strip in strips:
            if rows[-1] and x >= indent + (length + GAP_X - indent) / count:
                rows.append([])
                x = indent
            rows[-1].append(strip)
            x += strip.width + GAP_X
        options.append(_rows(rows, indent))
    return min(options, key=lambda box: max(box.width / VIEW[0], box.height / VIEW[1]))


def _rows(rows: list[list[_Box]], indent: float) -> _Box:
    whole = _Box(level=max(strip.level for strip in rows[0]))
    for row in rows:
        x, top = (indent, whole.height + ROW_GAP) if whole.places else (0, 0)
        level = max(strip.level for strip in row)
        for strip in row:
            whole.add(strip, x, top + level - strip.level)
            x += strip.width + GAP_X
    return whole


def _shelve(kinds: list[list[_Box]]) -> _Box:
    """Unconnected parts side by side, each kind starting on a new shelf."""
    boxes = [box for kind in kinds for box in kind]
    if len(boxes) == 1:
        return boxes[0]
    area = sum((box.width + GAP_X) * (box.height + ROW_GAP) for box in boxes)
    limit = max([VIEW[0], math.sqrt(area * VIEW[0] / VIEW[1]), *(box.width for box in boxes)])
    whole = _Box()
    for kind in kinds:
        x, top = math.inf, 0.0
        for box in kind:
            if x + box.width > limit:
                x, top = 0, whole.height and whole.height + 2 * GAP_Y
            whole.add(box, x, top)
            x += box.width + GAP_X
    return whole

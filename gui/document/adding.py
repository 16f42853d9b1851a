"""Edits that bring in nodes: from the palette or the search, in place of others, or as copies."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from PySide6.QtCore import QPointF

from engine.errors import UserError
from engine.graph import layout
from engine.graph.document import End, Graph, Node, Wire
from engine.graph.file import MOST_NODES, MOST_WIRES
from engine.graph.rules import port_named, port_refusal
from engine.nodes.base import NodeType
from gui.document import grouping, placing, wiring
from gui.document.document import Document
from gui.document.footprint import footprint
from gui.document.offers import Offer

_ONLY_ONE = {
    "input": "A graph has only one input. Change its source in the inspector, or split its columns with select nodes.",
    "output": "A graph has only one output.",
}


def add(
    document: Document,
    offer: Offer,
    at: QPointF,
    *,
    source: End | None = None,
    target: End | None = None,
    wires: Sequence[Wire] = (),
) -> list[str]:
    """Add a node or block with its first card at `at`: fed by `source`, feeding `target`, or spliced into `wires`."""
    graph = document.graph
    source = wires[0].source if wires else source
    signal = document.analysis.signals.get(source) if source and offer.definition is None else None
    piece = offer.build(signal.shape if signal else None, fed=source is not None)
    places = layout.arrange(piece.graph, footprint, wrap=False)
    left, top = layout.collapsed_corner(list(places.values()))
    for key, (x, y) in places.items():
        piece.graph.put(replace(piece.graph[key], position=(x - left, y - top)))
    with document.macro(f"Add {offer.title}"):
        keys = insert(document, piece.graph, at)
        added = list(keys.values())
        entries = [(keys[key], port) for key, port in piece.entries]
        exit = piece.exit and (keys[piece.exit[0]], piece.exit[1])
        if wires and exit:
            insert_into(document, added, wires, entries, exit)
        elif source:
            for key, _ in entries:
                wiring.connect(document, source, wiring.likely_input(graph, source, graph[key]) or (key, ""))
        elif target and exit:
            taking = port_named(graph[target[0]].inputs, target[1])
            answers = offer.name == "input" and taking is not None and taking.kind == "target"
            wiring.connect(document, (exit[0], "y") if answers else exit, target)
        wiring.wire_targets(document, [node.key for node in graph.nodes()] if offer.name == "input" else added)
        if not wires and offer.definition is None:
            placing.step_clear(document, added)
        document.select(added)
    return added


def add_after(document: Document, offer: Offer, anchor: Collection[str], at: QPointF | None = None) -> list[str]:
    """Add it next in the chain that `anchor` ends. Where that is a loss, it goes just before."""
    graph = document.graph
    last = graph[chain_end(graph, anchor)]
    beside = placing.bounds(graph, anchor)
    source = wiring.first_output(last) if offer.inputs else None
    wires = [wire for wire in graph.wires_from(last.key) if wire.source == source]
    spot = QPointF(beside.right() + layout.GAP_X, placing.corner(last)[1])
    if last.inputs and not last.outputs and offer.inputs:
        wires = wiring.wires_at(graph, (last.key, last.inputs[0].name))[:1]
        source, spot = (wires[0].source if wires else None), beside.topLeft()
    with document.macro(f"Add {offer.title}"), placing.kept_arranged(document) if at is None else nullcontext():
        spliced = wires if offer.passes_through else []
        added = add(document, offer, placing.snap(spot) if at is None else at, source=source, wires=spliced)
        if not spliced:
            placing.step_clear(document, added, tight=at is not None)
    return added


def chain_end(graph: Graph, keys: Collection[str]) -> str:
    """The last of these nodes that feeds none of the others."""
    chosen = set(keys)
    return max(reversed(list(keys)), key=lambda key: chosen.isdisjoint(graph.network.successors(key)))


def insert_into(
    document: Document, keys: Collection[str], wires: Sequence[Wire], entries: Sequence[End], exit: End
) -> None:
    """Splice these nodes into wires and move the neighbours aside. Inside a group, they join it."""
    graph = document.graph
    with document.macro("Insert"):
        wiring.splice(document, wires, entries, exit)
        home = grouping.groups_of(graph, [wires[0].source[0]])
        if home and home == grouping.groups_of(graph, [wires[0].target[0]]) and not grouping.groups_of(graph, keys):
            grouping.join(document, home[0], keys)
        placing.make_room(document, keys)


def insert(document: Document, piece: Graph, offset: QPointF) -> dict[str, str]:
    """Copy in a graph's nodes, wires and groups under new keys, and return the new key for each old one."""
    graph = document.graph
    if len(graph) + len(piece) > MOST_NODES or graph.network.size() + piece.network.size() > MOST_WIRES:
        raise UserError(f"A graph may have up to {MOST_NODES:,} nodes and {MOST_WIRES:,} wires.")
    for kind in repeated(graph, piece):
        raise UserError(_ONLY_ONE[kind])
    keys: dict[str, str] = {}
    with document.macro("Add"):
        for node in piece.nodes():
            fresh = _fresh(graph, node.type, node.id)
            keys[node.key] = fresh.key
            node = placing.moved(node, offset.x(), offset.y())
            document.put(replace(node, key=fresh.key, id=fresh.id, order=fresh.order))
        ends = ([(keys[key], port) for key, port in (wire.source, wire.target)] for wire in piece.wires())
        document.add_wire(*(graph.new_wire(source, target) for source, target in ends))
        groups = [replace(group, members=tuple(map(keys.__getitem__, group.members))) for group in piece.groups]
        document.set_groups([*graph.groups, *groups])
    return keys


def repeated(graph: Graph, piece: Graph) -> list[str]:
    """The types of which a graph may have one node, and of which both of these have one."""
    kinds = [kind for kind in _ONLY_ONE if any(node.type == kind for node in piece.nodes())]
    return [kind for kind in kinds if any(node.type == kind for node in graph.nodes())]


def replace_nodes(document: Document, keys: Collection[str], offer: Offer) -> None:
    """Put another type in each node's place. Wires stay, port by port, and so do settings that mean the same."""
    graph, piece = document.graph, offer.build().graph
    olds = [graph[key] for key in keys if graph[key].type != offer.name]
    if olds and offer.name in _ONLY_ONE and (len(olds) > 1 or repeated(graph, piece)):
        raise UserError(_ONLY_ONE[offer.name])
    with document.macro(f"Replace with {offer.title}"):
        pairs = {}
        for old in olds:
            pairs[old.key] = old, _successor(graph, old, offer, piece.nodes()[0].id)
            document.put(pairs[old.key][1])  # At once, so that the next one takes another name.
        renamed = {key: new.key for key, (_, new) in pairs.items()}
        wires = sorted(graph.wires_of(pairs), key=lambda wire: wire.order)
        groups = [replace(g, members=tuple(renamed.get(key, key) for key in g.members)) for g in graph.groups]
        document.set_settings([key for key in keys if key not in pairs], offer.settings)
        document.remove(pairs)
        document.set_groups(groups)
        for wire in wires:
            source, target = _moved(wire.source, pairs, "outputs"), _moved(wire.target, pairs, "inputs")
            if source and target and not port_refusal(graph[source[0]], source[1], graph[target[0]], target[1]):
                port = port_named(graph[target[0]].inputs, target[1])
                if not port or port.many or not wiring.wires_at(graph, target):
                    document.add_wire(Wire(source, target, wire.order))
        wiring.wire_targets(document, renamed.values())
        document.select(renamed.get(key, key) for key in keys)


def _successor(graph: Graph, old: Node, offer: Offer, stem: str) -> Node:
    """It has a new key, so that the old node's weights go to no other type and come back with an undo."""
    fresh = _fresh(graph, offer.name, stem)
    name = old.id if _stem(old.id) != old.type else fresh.id
    new = replace(fresh, id=name, position=old.position, order=old.order, settings=dict(offer.settings))
    if old.definition and old.definition.category == offer.category == "Losses":
        for setting, value in old.settings.items():
            kept = new.with_settings(**{setting: value})
            if setting not in new.settings and isinstance(kept.checked, NodeType):
                new = kept
    return new


def _moved(end: End, pairs: Mapping[str, tuple[Node, Node]], side: str) -> End | None:
    """The new node's port of the same name or else in the same place."""
    if end[0] not in pairs:
        return end
    before, after = ([port.name for port in getattr(node, side)] for node in pairs[end[0]])
    index = after.index(end[1]) if end[1] in after else before.index(end[1]) if end[1] in before else 0
    return (pairs[end[0]][1].key, after[index]) if index < len(after) else None


def _stem(id: str) -> str:
    return re.sub(r"(?<=.)_\d+$", "", id)


def _fresh(graph: Graph, type: str, id: str) -> Node:
    """A node with a key never used before, called `id` if that is free."""
    if graph.named(id):
        return graph.new_node(type, name=_stem(id))
    return replace(graph.new_node(type, name=id), id=id)

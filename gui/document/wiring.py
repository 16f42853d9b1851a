"""Edits to wires, and those that take a node out from between them. A refusal is a `UserError`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import networkx as nx

from engine.errors import UserError
from engine.graph.document import End, Graph, Node, Wire
from engine.graph.rules import port_named, port_refusal, wire_refusal
from engine.graph.structure import is_loss
from gui.document.document import Document

_SQUASHES = ("sigmoid", "softmax")


def wires_at(graph: Graph, target: End) -> list[Wire]:
    return [wire for wire in graph.wires_into(target[0]) if wire.target == target]


def first_output(node: Node) -> End | None:
    return (node.key, node.outputs[0].name) if node.outputs else None


def likely_input(graph: Graph, source: End, node: Node) -> End | None:
    """The input that a wire dropped on a node is meant for: the first of its own kind."""
    giving = port_named(graph[source[0]].outputs, source[1])
    answers = giving is not None and giving.kind == "target"
    port = min(node.inputs, key=lambda port: (port.kind == "target") != answers, default=None)
    return (node.key, port.name) if port else None


def connect(document: Document, source: End, target: End, *, order: int | None = None) -> None:
    """A wire into a port that takes only one replaces the old."""
    if refusal := wire_refusal(document.graph, source, target):
        raise UserError(refusal)
    _join(document, source, target, order)


def _join(document: Document, source: End, target: End, order: int | None = None) -> None:
    graph = document.graph
    port = port_named(graph[target[0]].inputs, target[1])
    with document.macro("Connect"):
        for old in wires_at(graph, target) if port and not port.many else ():
            document.remove_wire(old)
            order = old.order
        document.add_wire(graph.new_wire(source, target) if order is None else Wire(source, target, order))
        _fit_units(document, source[0], target)


def connect_in_turn(document: Document, keys: Sequence[str]) -> None:
    """Wire each node to the next."""
    graph, joined = document.graph, []
    with document.macro("Connect"):
        for giver, taker in pairwise(graph[key] for key in keys):
            source = first_output(giver)
            if source is None:
                raise UserError(f'"{giver.id}" has no output: select the nodes in the order that values flow.')
            target = likely_input(graph, source, taker)
            if target is None:
                raise UserError(f'"{taker.id}" has no input: select the nodes in the order that values flow.')
            if refusal := port_refusal(giver, source[1], taker, target[1]):
                raise UserError(refusal)
            if all(wire.source != source for wire in wires_at(graph, target)):
                _join(document, source, target)
                joined.append((source, target))
        # One search for cycles, where one for each wire would take the square of the time.
        parts = enumerate(nx.strongly_connected_components(graph.network))
        part_of = {key: number for number, part in parts for key in part}
        for source, target in reversed(joined):
            if part_of[source[0]] == part_of[target[0]]:
                raise UserError(wire_refusal(graph, source, target) or "That would make a cycle.")


def disconnect(document: Document, wires: Iterable[Wire]) -> None:
    with document.macro("Remove wires"):
        document.remove_wire(*wires)


def splice(document: Document, wires: Sequence[Wire], entries: Iterable[End], exit: End) -> None:
    """Lead wires from one source through the nodes between `entries` and `exit`."""
    with document.macro("Insert"):
        disconnect(document, wires)
        for entry in entries:
            connect(document, wires[0].source, entry)
        for wire in wires:
            connect(document, exit, wire.target, order=wire.order)


def wire_targets(document: Document, keys: Iterable[str]) -> None:
    """Give the data's answers to those of these nodes' target ports that have nothing."""
    graph, data = document.graph, document.graph.input()
    for end in [(key, port.name) for key in keys for port in graph[key].inputs if port.kind == "target"]:
        if data and not wires_at(graph, end):
            document.add_wire(graph.new_wire((data.key, "y"), end))


def detach(document: Document, keys: Collection[str]) -> None:
    """Unwire these nodes, and join what fed each to what it fed."""
    graph = document.graph
    with document.macro("Detach"):
        for key in keys:
            into, out = graph.wires_into(key), graph.wires_from(key)
            inputs = graph[key].inputs
            feed = next((wire.source for wire in into if not inputs or wire.target[1] == inputs[0].name), None)
            disconnect(document, [*into, *out])
            for wire in out:
                reader, port = wire.target
                apart = feed and len({feed[0], key, reader}) == 3
                if feed and apart and not port_refusal(graph[feed[0]], feed[1], graph[reader], port):
                    document.add_wire(replace(wire, source=feed))


def delete(document: Document, keys: Collection[str], *, reconnect: bool = False) -> None:
    with document.macro("Delete"):
        if reconnect:
            detach(document, keys)
        document.remove(keys)


def can_bypass(node: Node) -> bool:
    return bool(node.inputs) or node.bypassed


def toggle_bypass(document: Document, keys: Iterable[str]) -> None:
    nodes = [node for key in keys if can_bypass(node := document.graph[key])]
    bypassed = not all(node.bypassed for node in nodes)
    with document.macro("Bypass" if bypassed else "Stop bypassing"):
        document.put(*(replace(node, bypassed=bypassed) for node in nodes))


def _fit_units(document: Document, source: str, target: End) -> None:
    """An affine layer whose size nobody chose fits the target once it feeds a loss, even through a squash."""
    graph = document.graph
    ends = [wire.target for wire in graph.wires_from(target[0])] if graph[target[0]].type in _SQUASHES else [target]
    if any(is_loss(graph[key]) and port == "prediction" for key, port in ends):
        if graph[source].type in _SQUASHES:
            source = next((wire.source[0] for wire in graph.wires_into(source)), source)
        if graph[source].type == "affine" and "units" not in graph[source].settings:
            document.set_settings([source], {"units": "auto"})
            _release_former_last_layer(document, source)


def _release_former_last_layer(document: Document, last: str) -> None:
    """The layer that fitted the target before is now a hidden one, which that size would choke."""
    graph, key = document.graph, last
    for _ in range(len(graph)):
        wires = graph.wires_into(key)
        if len(wires) != 1 or len(graph.wires_from(key := wires[0].source[0])) != 1:
            return
        if graph[key].type == "affine":
            if graph[key].settings.get("units") == "auto":
                document.set_settings([key], {"units": None})
            return

"""Copy, paste and duplicate. The clipboard holds a graph file's text, so it passes between windows and programs."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtCore import QPointF
from PySide6.QtGui import QGuiApplication

from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.file import format_graph, parse_graph
from engine.graph.layout import distinct_groups
from gui.document import adding, placing, wiring
from gui.document.document import Document
from gui.document.footprint import place_missing
from gui.waiting import long_work


def excerpt(graph: Graph, keys: Collection[str]) -> Graph:
    """These nodes, with the wires between them and the groups that they fill."""
    chosen = set(keys)
    wires = [wire for key in chosen for wire in graph.wires_into(key) if wire.source[0] in chosen]
    part = Graph((graph[key] for key in chosen), wires)
    part.groups = tuple(group for group in distinct_groups(graph).values() if chosen.issuperset(group.members))
    return part


@long_work("Copy")
def copy(document: Document) -> None:
    text = format_graph(excerpt(document.graph, document.selection), _root()).decode()
    QGuiApplication.clipboard().setText(text)


@long_work("Paste")
def paste(document: Document, at: QPointF) -> None:
    text = QGuiApplication.clipboard().text()
    if '"gradwire"' not in text:
        raise UserError("The clipboard holds no nodes.")
    try:
        piece = parse_graph(text, _root())
    except UserError as error:
        raise UserError(f"Cannot paste the clipboard: {error}") from None
    place_missing(piece)
    corner = placing.bounds(piece, [node.key for node in piece.nodes()]).topLeft()
    _bring_in(document, piece, placing.snap(at - corner), "Paste")


@long_work("Duplicate")
def duplicate(document: Document) -> None:
    _bring_in(document, excerpt(document.graph, document.selection), QPointF(), "Duplicate")


def _bring_in(document: Document, piece: Graph, offset: QPointF, text: str) -> None:
    """A second input or output is left out, and what the copied input fed is fed by the graph's own."""
    graph, data = document.graph, document.graph.input()
    kinds = adding.repeated(graph, piece)
    spare = {node.key for node in piece.nodes() if node.type in kinds}
    original = piece
    if 0 < len(spare) < len(piece):
        piece = excerpt(piece, [node.key for node in piece.nodes() if node.key not in spare])
    with document.macro(text):
        keys = adding.insert(document, piece, offset)
        for key in {wire.target[0]: None for wire in original.wires() if wire.source[0] in spare}:
            if data and key in keys:
                # All of this node's wires are laid again, so that a concat keeps their order.
                wiring.disconnect(document, graph.wires_into(keys[key]))
                for wire in original.wires_into(key):
                    source = keys.get(wire.source[0], data.key), wire.source[1]
                    document.add_wire(graph.new_wire(source, (keys[key], wire.target[1])))
        wiring.wire_targets(document, keys.values())
        placing.step_clear(document, list(keys.values()))
        document.select(keys.values())


def _root() -> Path:
    """Paths on the clipboard are relative to a folder that every window agrees on."""
    return Path(Path.home().anchor)

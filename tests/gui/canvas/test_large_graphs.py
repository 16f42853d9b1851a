"""Edits too large to be done unnoticed."""

import gc

import pytest
from PySide6.QtCore import QPointF

from engine.errors import UserError
from gui import waiting
from gui.canvas import routes, scene
from gui.canvas.links import MOST_ROUTED
from gui.document import adding, placing, wiring
from gui.document.document import Document
from gui.document.offers import offers
from tests.support.canvas import file_of, graph_of, wires_of


def skips(stages):
    """Each add takes a wire that has to pass a relu."""
    nodes, wires = {"sum0": "input"}, []
    for n in range(1, stages + 1):
        nodes |= {f"relu{n}": "relu", f"sum{n}": "add"}
        wires += [f"sum{n - 1}>relu{n}", f"relu{n}>sum{n}", f"sum{n - 1}>sum{n}"]
    return graph_of(nodes, wires)


def paths(built):
    return {wire: link.path for wire, link in built.links.items()}


def test_wires_routed_between_events_end_up_as_those_routed_at_once(qtbot, open_editor, monkeypatch):
    monkeypatch.setattr(scene, "ROUTED_AT_ONCE", 10)
    monkeypatch.setattr(scene, "ROUTED_A_TURN", 3)
    editor = open_editor(skips(30))
    late = editor.canvas.scene
    placing.move(editor.document, [node.key for node in editor.graph.nodes()], 16, 16)
    wiring.delete(editor.document, ["relu7"])
    assert late.links.unrouted
    qtbot.waitUntil(lambda: not late.links.unrouted)
    monkeypatch.undo()
    assert paths(late) == paths(scene.Scene(editor.document))
    assert any(link.path != routes.curve(link.start, link.end) for link in late.links.values())


def test_the_wires_of_a_crowded_card_stay_plain(qapp):
    names = [f"relu{n}" for n in range(MOST_ROUTED + 1)]
    document = Document(graph_of({"data": "input"} | dict.fromkeys(names, "relu"), [f"data.x>{n}" for n in names]))
    placing.move(document, ["data"], 2000, 0)
    assert all(link.path == routes.curve(link.start, link.end) for link in scene.Scene(document).links.values())


def test_a_long_edit_shows_its_progress_without_drawing_a_half_built_scene(window, monkeypatch):
    window.files.adopt(skips(150))
    monkeypatch.setattr(waiting, "PATIENCE", 0)
    monkeypatch.setattr(waiting, "REPORT_EVERY", 0)
    seen = []

    def look(text, share):
        window.canvas.grab()
        seen.append((window.status.line.text(), window.status.bar.isVisible(), share))

    waiting.progress().shown.connect(look)
    try:
        wiring.delete(window.document, [node.key for node in window.document.graph.nodes()][1:])
    finally:
        waiting.progress().shown.disconnect(look)
    assert {(text, bar) for text, bar, _ in seen[:-1]} == {("Delete…", True)}
    assert any(share and 0 < share < 1 for *_, share in seen)
    assert seen[-1][0] != "Delete…" and gc.isenabled()


def test_a_refused_edit_leaves_the_collector_running(qapp):
    document = Document(skips(1))
    with pytest.raises(UserError), document.macro("Add"):
        assert not gc.isenabled()
        adding.add(document, offers()["input"], QPointF())
    assert gc.isenabled() and not waiting.progress().text


def test_replacing_neighbours_together_keeps_the_wires_between_them(qapp):
    nodes = {"data": "input", "relu": "relu", "relu_2": "relu", "mine": "sigmoid", "tanh": "tanh"}
    document = Document(graph_of(nodes, ["data.x>relu", "relu>relu_2", "relu_2>mine", "mine>tanh"]))
    adding.replace_nodes(document, ["relu", "relu_2", "mine", "tanh"], offers()["tanh"])
    assert wires_of(document.graph) == ["data.x>tanh_2", "tanh_2>tanh_3", "tanh_3>mine", "mine>tanh"]
    assert [document.graph[key].type for key in document.selection] == ["tanh"] * 4
    assert all(document.graph.named(node.id) is node for node in document.graph.nodes())
    document.undo_stack.undo()
    assert [document.graph.named(id).type for id in nodes] == list(nodes.values())


def test_wiring_in_turn_is_refused_whole_if_it_closes_a_cycle(qapp):
    document = Document(graph_of({"a": "add", "b": "relu", "c": "relu", "d": "relu"}, ["a>b"]))
    before = file_of(document.graph)
    with pytest.raises(UserError, match='cycle: "a" already feeds "d"'):
        wiring.connect_in_turn(document, ["b", "c", "d", "a"])
    assert file_of(document.graph) == before

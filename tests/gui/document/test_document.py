from dataclasses import replace

import pytest
from PySide6.QtCore import QPointF

from engine.errors import UserError
from engine.graph.structure import Problem
from gui.document import adding, clipboard, placing, wiring
from gui.document.document import Document
from gui.document.offers import offers
from tests.support.canvas import CHAIN, POINTS, chain, file_of, graph_of, wires_of

SIGNALS = ("loaded", "changed", "selection_changed", "analysis_changed", "meaning_changed")


@pytest.fixture
def document(qapp):
    return Document(chain())


def listen(document):
    heard = []
    for name in SIGNALS:
        getattr(document, name).connect(lambda *_, name=name: heard.append(name))
    return heard


def test_loading_lays_out_without_making_the_document_dirty(document):
    document.set_settings(["first"], {"units": 3})
    heard = listen(document)
    document.load(chain())
    assert all(node.position for node in document.graph.nodes())
    assert document.undo_stack.isClean() and not document.undo_stack.count()
    assert heard == ["loaded", "analysis_changed"]


def test_a_macro_is_one_step_announced_once_each_way(document):
    heard = listen(document)
    with document.macro("Several"):
        document.set_settings(["first", "scores"], {"units": 4})
        document.set_training({"epochs": 3})
        document.rename("bend", "squash")
        assert not heard
    document.undo_stack.undo()
    document.undo_stack.redo()
    assert heard == ["changed", "analysis_changed", "meaning_changed"] * 3
    assert (document.undo_stack.count(), document.undo_stack.undoText()) == (1, "Several")


def test_a_failed_macro_leaves_no_trace(document):
    before, heard = file_of(document.graph), listen(document)
    with pytest.raises(UserError), document.macro("Fails"):
        document.remove(["bend"])
        document.select(["first"])
        document.rename("first", "a.b")
    assert (file_of(document.graph), document.selection, document.undo_stack.count(), heard) == (before, (), 0, [])


def test_an_edit_that_changes_nothing_is_no_step(document):
    heard = listen(document)
    document.set_settings(["first"], {"units": 8, "l2": None})
    document.replace_network(document.graph.copy(), "Same")
    assert not heard and not document.undo_stack.count()


def test_mending_a_value_that_python_holds_equal_is_an_edit(document):
    document.set_settings(["first"], {"units": 8.0})
    assert document.problems("first")
    document.set_settings(["first"], {"units": 8})
    assert not document.problems("first") and document.undo_stack.count() == 2


def test_a_run_of_merged_edits_is_one_step_but_never_across_a_save(document):
    stack = document.undo_stack
    for rate in (0.1, 0.2, 0.3):
        document.set_training({"learning_rate": rate}, merge=True)
    stack.setClean()
    document.set_training({"learning_rate": 0.4}, merge=True)
    assert stack.count() == 2 and not stack.isClean()
    stack.setIndex(0)
    assert document.graph.training == {}


def test_merged_edits_that_come_full_circle_vanish(document):
    for units in (9, 8):
        document.set_settings(["first"], {"units": units}, merge=True)
    assert document.undo_stack.count() == 0 and document.graph["first"].settings == {"units": 8}


def test_a_move_keeps_the_analysis(document):
    analysis, heard = document.analysis, listen(document)
    placing.move(document, ["first"], 16, 0)
    assert document.analysis is analysis and heard == ["changed"]


def test_run_problems_join_the_analysis_and_a_schema_gives_shapes(document):
    assert document.analysis.shape("scores") is None
    document.set_schema(POINTS)
    document.set_run_problems([Problem("data", "Gone."), Problem(None, "No memory.")])
    assert document.analysis.shape("scores") == (3,)
    assert [problem.message for key in ("data", None, "bend") for problem in document.problems(key)] == [
        "Gone.",
        "No memory.",
    ]


def test_undoing_a_deletion_brings_back_the_same_key_selected(document):
    document.select(["first"])
    wiring.delete(document, ["first"])
    assert document.selection == ()
    document.undo_stack.undo()
    assert document.selection == ("first",) and wires_of(document.graph) == CHAIN


def test_replace_network_takes_over_an_edited_copy(document):
    before, other = file_of(document.graph), document.graph.copy()
    other.remove("bend")
    other.put(replace(other["first"], id="scores"))
    other.put(replace(other["scores"], id="first"))
    other.put(other.new_node("relu"))
    document.replace_network(other, "Swap")
    assert [document.graph.named(id).key for id in ("first", "scores", "relu")] == ["scores", "first", "relu"]
    assert document.graph["relu"].position
    document.undo_stack.undo()
    assert file_of(document.graph) == before and document.graph.named("first").key == "first"


@pytest.fixture
def joined(qapp):
    nodes = {"data": "input", "a": "relu", "b": "tanh", "join": "concat"}
    return Document(graph_of(nodes, ["data.x>a", "data.x>b", "a>join", "data.x>join", "b>join"]))


def inputs(document, id="join"):
    return [wire.split(">")[0] for wire in wires_of(document.graph) if wire.endswith(f">{id}")]


def test_inputs_are_reordered(joined):
    joined.reorder_inputs("join", joined.graph.wires_into("join")[::-1])
    assert inputs(joined) == ["b", "data.x", "a"]


def test_a_concat_keeps_its_order_through_other_edits(joined):
    adding.add_after(joined, offers()["dropout"], ["a"])
    assert inputs(joined) == ["dropout", "data.x", "b"]
    adding.replace_nodes(joined, ["dropout"], offers()["exp"])
    assert inputs(joined) == ["exp", "data.x", "b"]
    wiring.delete(joined, joined.selection, reconnect=True)
    assert inputs(joined) == ["a", "data.x", "b"]
    joined.select(["data", "a", "b", "join"])
    clipboard.duplicate(joined)
    assert inputs(joined, "join_2") == ["a_2", "data.x", "b_2"]


def test_a_replaced_loss_keeps_the_settings_that_still_apply(document):
    document.set_settings(["loss"], {"factor": 0.5, "class_weight": "balanced"})
    adding.replace_nodes(document, ["loss"], offers()["squared_loss"])
    assert document.graph.named("loss").settings == {"factor": 0.5} and wires_of(document.graph) == CHAIN


def test_an_affine_fits_the_target_through_a_squash(qapp):
    document = Document(graph_of({"last": "affine", "squash": "sigmoid"}, ["last>squash"]))
    adding.add_after(document, offers()["logistic_loss"], ["squash"])
    assert document.graph["last"].settings == {"units": "auto"}


def test_a_copied_input_still_finds_its_file(qapp, tmp_path):
    source = Document(graph_of({"data": ("input", {"source": str(tmp_path / "t.csv")})}))
    source.select(["data"])
    clipboard.copy(source)
    clipboard.paste(target := Document(), QPointF())
    assert target.graph.input().settings == {"source": str(tmp_path / "t.csv")}


def test_a_graph_cannot_grow_past_what_a_file_may_hold(document, monkeypatch):
    monkeypatch.setattr(adding, "MOST_NODES", 6)
    with pytest.raises(UserError, match="up to 6 nodes"):
        adding.add_after(document, offers()["hidden_layer"], ["bend"])
    assert len(document.graph) == 5


def test_a_last_layer_that_becomes_a_hidden_one_stops_fitting_the_target(document):
    adding.add_after(document, offers()["tanh"], ["scores"])
    adding.add_after(document, offers()["affine"], ["tanh"])
    assert [document.graph[key].settings for key in ("first", "scores", "affine")] == [
        {"units": 8},
        {},
        {"units": "auto"},
    ]

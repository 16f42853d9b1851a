import json

import pytest
from PySide6.QtCore import QPointF

from engine.graph.document import Group
from tests.support.canvas import CHAIN, chain, file_of, graph_of


@pytest.fixture
def grouped(open_editor):
    editor = open_editor(chain(spare="relu"))
    editor.select("first", "bend")
    with editor.one_step():
        editor.keys("Ctrl+G")
    return editor


def frame(editor):
    (only,) = editor.canvas.scene.frame_index
    return only


def test_a_group_is_named_and_kept_in_the_file(grouped):
    with grouped.one_step():
        grouped.search("Hidden", key="F2")
    written = json.loads(file_of(grouped.graph))["groups"]
    assert written == [{"name": "Hidden", "nodes": ["first", "bend"], "collapsed": False}]


def test_a_group_collapses_to_one_card_and_opens_as_it_was(grouped, qtbot):
    before = file_of(grouped.graph)
    with grouped.one_step(), qtbot.assertNotEmitted(grouped.document.meaning_changed):
        grouped.click(frame(grouped).toggle.center())
    card = grouped.card("first")
    assert card is grouped.card("bend") and len(grouped.canvas.scene.links) == 4
    assert (card.status.parameters, card.status.shapes) == (2 * 8 + 8, ("8",))
    assert grouped.card("scores").rect.left() - card.rect.right() == 48 and not grouped.overlaps()
    with grouped.one_step():
        grouped.keys("H")
    assert file_of(grouped.graph) == before


def test_a_collapsed_group_shows_its_members_problems(grouped):
    grouped.keys("H")
    grouped.document.set_settings(["first"], {"units": -1})
    ((tone, text),) = grouped.card("first").status.messages
    assert tone == "error" and text.startswith('first: "units" must be')


def test_a_group_moves_by_its_title(grouped):
    grouped.click(grouped.blank())
    start = frame(grouped).header.center()
    with grouped.one_step():
        grouped.drag(start, start - QPointF(0, 96))
    assert [grouped.node(id).position[1] for id in ("data", "first", "bend")] == [0, -96, -96]


def test_a_node_dropped_in_a_frame_joins_it_and_ungroup_takes_it_out(grouped):
    with grouped.one_step():
        grouped.drag(grouped.title("spare"), grouped.along("first>bend"))
    assert set(grouped.graph.groups[0].members) == {"first", "bend", "spare"} and not grouped.overlaps()
    with grouped.one_step():
        grouped.keys("Ctrl+Shift+G")
    assert grouped.graph.groups == (Group("Group 1", ("first", "bend")),)


def test_rewiring_a_collapsed_residual_block_keeps_its_skip(editor):
    editor.select("bend")
    editor.search("residual")
    editor.keys("H", "Home")
    with editor.one_step():
        editor.drag(editor.output("first"), editor.input("add"))
    assert {wire for wire in editor.wires if wire.startswith(("first>", "bend>"))} == {
        "first>bend",
        "first>affine",
        "first>add",
    }


def test_a_duplicated_and_a_deleted_group_take_their_frames_along(grouped):
    grouped.keys("Ctrl+D")
    assert [group.members for group in grouped.graph.groups] == [("first", "bend"), ("first_2", "bend_2")]
    grouped.keys("Del")
    assert frame(grouped).keys == ("first", "bend") and grouped.wires == set(CHAIN)


def test_dozens_of_groups_close_and_open_together_without_overlapping(open_editor):
    graph = graph_of({f"n{i}": "relu" for i in range(100)}, [f"n{i}>n{i + 1}" for i in range(99)])
    graph.groups = tuple(Group("Pair", (f"n{i}", f"n{i + 1}")) for i in range(0, 100, 2))
    editor = open_editor(graph)
    for cards in (50, 100):
        with editor.one_step():
            editor.keys("H")
        assert len(editor.canvas.scene.card_index) == cards and not editor.overlaps()

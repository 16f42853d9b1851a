import pytest
from PySide6.QtCore import QMargins, QPointF
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gui.document import placing
from tests.support.canvas import CHAIN, LEFT, NONE, RIGHT, SHIFT, chain, graph_of, wires_of


def test_a_drag_moves_the_selection_on_the_grid_and_leaves_the_meaning_alone(editor, qtbot):
    editor.select("first", "bend")
    analysis = editor.document.analysis
    before = [editor.node(id).position for id in ("first", "bend", "scores")]
    with editor.one_step(), qtbot.assertNotEmitted(editor.document.meaning_changed):
        editor.drag(editor.title("bend"), editor.title("bend") + QPointF(35, -94))
    after = [editor.node(id).position for id in ("first", "bend", "scores")]
    assert [(b[0] - a[0], b[1] - a[1]) for a, b in zip(before, after, strict=True)] == [(32, -96), (32, -96), (0, 0)]
    assert editor.document.analysis is analysis


def test_without_the_snap_a_node_goes_where_it_is_put(editor):
    editor.actions["Snap to grid"].trigger()
    editor.keys("Ctrl+0")
    x, y = editor.node("bend").position
    editor.drag(editor.title("bend"), editor.title("bend") + QPointF(7, -91))
    assert editor.node("bend").position == (x + 7, y - 91)


def test_a_marquee_selects_and_shift_adds_and_takes_away(editor):
    with editor.no_change():
        editor.drag(editor.title("first") - QPointF(0, 50), editor.title("bend"))
        assert editor.selected == ["first", "bend"]
        editor.drag(editor.title("loss") - QPointF(9, 50), editor.title("loss"), keys=SHIFT)
        editor.click(editor.title("first"), keys=SHIFT)
        assert editor.selected == ["bend", "loss"]
        editor.click(editor.blank())
        assert editor.selected == []
        editor.keys("Ctrl+A")
        assert len(editor.selected) == 5


def test_delete_takes_the_wires_too(editor):
    editor.select("bend")
    with editor.one_step():
        editor.keys("Del")
    assert editor.wires == set(CHAIN) - {"first>bend", "bend>scores"} and not editor.node("bend")


@pytest.mark.parametrize(("key", "nodes"), [("Ctrl+Del", 3), ("D", 5)])
def test_delete_and_detach_reconnect_around_several_nodes(editor, key, nodes):
    editor.select("bend", "first")
    with editor.one_step():
        editor.keys(key)
    assert wires_of(editor.graph) == ["data.x>scores", *CHAIN[3:]] and len(editor.graph) == nodes


def test_replacing_a_node_keeps_its_wires_name_and_place(editor):
    place = editor.node("bend").position
    editor.select("bend")
    with editor.one_step():
        editor.search("gelu", key="R")
    assert (editor.node("bend").type, editor.node("bend").position, wires_of(editor.graph)) == ("gelu", place, CHAIN)


def test_bypass_hands_the_input_on(editor):
    editor.select("first")
    with editor.one_step():
        editor.keys("M")
    assert editor.document.analysis.sources["bend"] == (("data", "x"),) and not editor.card("first").status.runs
    editor.keys("M")
    assert not editor.node("first").bypassed


@pytest.mark.parametrize("by_mouse", [False, True])
def test_a_node_is_renamed_in_place(editor, by_mouse):
    editor.select("bend")
    with editor.one_step():
        editor.double_click(editor.title("bend")) if by_mouse else editor.keys("F2")
        editor.type("first")
        editor.keys("Return")
        assert "cannot both be named" in editor.messages[0]
        editor.type(" squash")
        editor.keys("Return")
    assert editor.graph["bend"].id == editor.card("first squash").name == "first squash"


def test_a_value_typed_on_one_card_goes_to_every_selected_node_of_its_type(editor):
    editor.select("first", "bend", "scores")
    with editor.one_step():
        editor.double_click(editor.card("first").settings[0][2].center())
        editor.type("0")
        editor.keys("Return", "Backspace")
        editor.type("12")
        editor.keys("Return")
    assert [editor.node(id).settings for id in ("first", "bend", "scores")] == [{"units": 12}, {}, {"units": 12}]
    assert editor.messages == ['"units" must be a whole number from 1 to 1,000,000,000 or "auto", not 0.']


def test_enter_and_tab_go_through_a_cards_values(open_editor):
    editor = open_editor(graph_of({"conv": "conv", "pool": "pool"}))
    editor.keys("Right", "Return")
    editor.type("6")
    editor.keys("Tab")
    editor.type("5x3")
    editor.keys("Return", "Right")
    editor.search("av", key="Return")
    assert [node.settings for node in editor.graph.nodes()] == [{"filters": 6, "size": [5, 3]}, {"mode": "average"}]


def test_enter_on_the_input_asks_for_the_inspector(editor, qtbot):
    editor.select("data")
    with qtbot.waitSignal(editor.canvas.inspect_requested, check_params_cb=lambda key: key == "data", timeout=100):
        editor.keys("Return")


def test_a_note_is_written_in_place_without_disturbing_training(open_editor, qtbot):
    editor = open_editor(chain(about="note"))
    with editor.one_step(), qtbot.assertNotEmitted(editor.document.meaning_changed):
        editor.double_click(editor.card("about").rect.center())
        editor.type("# Title")
        editor.keys("Return")
        editor.type("Some *words*")
        editor.keys("Ctrl+Return")
    assert editor.node("about").settings == {"text": "# Title\nSome *words*"}


def test_duplicate_copies_nodes_and_the_wires_between_them(editor):
    editor.select("first", "bend")
    with editor.one_step():
        editor.keys("Ctrl+D")
    assert editor.wires == {*CHAIN, "first_2>bend_2"} and editor.selected == ["first_2", "bend_2"]
    assert editor.node("first_2").settings == {"units": 8} and not editor.overlaps()


def test_copy_and_paste_cross_windows(editor, open_editor):
    editor.keys("Ctrl+A", "Ctrl+C")
    other = open_editor()
    with other.one_step():
        other.keys("Ctrl+V")
    assert wires_of(other.graph) == CHAIN
    with other.one_step():
        other.keys("Ctrl+V")
    assert {"data.x>first_2", "data.y>loss_2.target"} <= other.wires
    assert len(other.graph) == 9 and not other.document.analysis.problems and not other.overlaps()


def test_cut_then_paste_keeps_the_name_but_not_the_identity(editor):
    editor.select("first")
    with editor.one_step():
        editor.keys("Ctrl+X")
    editor.keys("Ctrl+V")
    assert editor.node("first").settings == {"units": 8} and editor.node("first").key != "first"


@pytest.mark.parametrize(("text", "reason"), [("hello", "holds no nodes"), ('{"format": "gradwire"', "not valid JSON")])
def test_pasting_other_text_says_why_not(editor, text, reason):
    QGuiApplication.clipboard().setText(text)
    with editor.no_change():
        editor.keys("Ctrl+V")
    assert reason in editor.messages[0]


def test_arrows_follow_wires_extend_the_selection_and_move_it(editor):
    editor.keys("Right", "Right", "Right", "Left", "Shift+Right")
    assert editor.selected == ["first", "bend"]
    x, y = editor.node("bend").position
    with editor.one_step():
        editor.keys("Ctrl+Down", "Ctrl+Down", "Ctrl+Left")
    assert editor.node("bend").position == (x - 16, y + 32)


def test_wires_are_made_and_removed_by_name(open_editor):
    editor = open_editor(chain(spare="relu"))
    editor.search("bend", key="Ctrl+F")
    editor.keys("W")
    assert editor.choices == ["scores", "loss.prediction", "loss.target", "spare"]
    with editor.one_step():
        editor.type("spa")
        editor.keys("Return")
    with editor.one_step():
        editor.search("scores", key="W")
    assert editor.wires == set(CHAIN) - {"bend>scores"} | {"bend>spare"}


def test_f_wires_nodes_in_the_order_selected(open_editor):
    editor = open_editor(graph_of({"a": "relu", "b": "relu", "c": "relu"}))
    editor.select("c", "a", "b")
    with editor.one_step():
        editor.keys("F")
    assert editor.wires == {"c>a", "a>b"}


def test_arrange_untangles_the_graph(editor):
    places = [node.position for node in editor.graph.nodes()]
    placing.move(editor.document, ["first", "loss"], -300, 170)
    with editor.one_step():
        editor.keys("L")
    assert [node.position for node in editor.graph.nodes()] == places


def test_the_context_menu_acts_on_the_node_under_the_pointer(editor):
    editor.click(editor.title("bend"), RIGHT)
    menu = QApplication.activePopupWidget()
    bypass = next(action for action in menu.actions() if action.text().startswith("Bypass"))
    QTest.mouseClick(menu, LEFT, NONE, menu.actionGeometry(bypass).marginsRemoved(QMargins(2, 2, 2, 2)).center())
    assert editor.node("bend").bypassed


def test_shift_tab_leaves_the_canvas_and_f6_returns(editor):
    editor.keys("Shift+Backtab")
    assert not editor.canvas.hasFocus()
    editor.keys("F6")
    assert editor.canvas.hasFocus()


def test_a_note_being_written_survives_an_edit_from_elsewhere(open_editor):
    editor = open_editor(chain(about="note"))
    editor.double_click(editor.card("about").rect.center())
    editor.type("Keep this")
    editor.document.set_training({"epochs": 3})
    editor.keys("Esc")
    assert editor.node("about").settings == {"text": "Keep this"}


@pytest.mark.parametrize(("typed", "rate"), [("0,25", 0.25), ("20%", 0.2), (".1", 0.1)])
def test_a_card_reads_a_value_as_the_inspector_does(open_editor, typed, rate):
    editor = open_editor(chain(drop="dropout"))
    editor.select("drop")
    editor.search(typed, key="Return")
    assert editor.node("drop").settings == {"rate": rate}

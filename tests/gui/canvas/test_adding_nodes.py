import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from tests.support.canvas import CHAIN, DIGITS, LEFT, NONE, chain, graph_of

SPLICED = set(CHAIN) - {"bend>scores"}


def test_a_node_from_the_palette_lands_under_the_pointer(editor):
    with editor.one_step():
        editor.from_palette("Dropout", place := editor.blank())
    assert editor.card("dropout").rect.contains(place) and editor.selected == ["dropout"]
    assert editor.wires == set(CHAIN) and editor.canvas.hasFocus()


def test_a_palette_drag_that_ends_outside_the_canvas_adds_nothing(editor):
    handle, row = editor.window.windowHandle(), editor.palette_row("Conv")
    with editor.no_change():
        QTest.mousePress(handle, LEFT, NONE, row)
        editor.move(editor.blank())
        QTest.mouseRelease(handle, LEFT, NONE, row)


def test_escape_cancels_a_palette_drag(editor):
    with editor.no_change():
        QTest.mousePress(editor.window.windowHandle(), LEFT, NONE, editor.palette_row("Conv"))
        editor.move(editor.blank())
        editor.keys("Esc")
        editor.release(editor.blank())


def test_a_node_from_the_palette_is_spliced_into_a_wire_and_neighbours_move_aside(editor):
    with editor.one_step():
        editor.from_palette("Dropout", editor.along("bend>scores"))
    assert editor.wires == SPLICED | {"bend>dropout", "dropout>scores"}
    places = [editor.node(id).position for id in ("bend", "dropout", "scores", "loss")]
    assert places == sorted(places) and len({y for _, y in places}) == 1 and not editor.overlaps()


def test_a_loose_node_dropped_on_a_wire_is_spliced_in(open_editor):
    editor = open_editor(chain(spare="relu"))
    with editor.one_step():
        editor.drag(editor.title("spare"), editor.along("bend>scores"))
    assert editor.wires == SPLICED | {"bend>spare", "spare>scores"} and not editor.overlaps()


def test_a_wired_node_dragged_over_a_wire_only_moves(editor):
    editor.drag(editor.title("first"), editor.along("scores>loss.prediction"))
    assert editor.wires == set(CHAIN)


def test_a_double_click_in_the_palette_adds_after_the_selection(editor):
    editor.select("bend")
    with editor.one_step():
        QTest.mouseDClick(editor.window.windowHandle(), LEFT, NONE, editor.palette_row("Dropout"))
    assert editor.wires == SPLICED | {"bend>dropout", "dropout>scores"}


def test_the_palettes_search_adds_its_first_match(editor):
    editor.palette.field.setFocus()
    editor.type("fully conn")
    with editor.one_step():
        editor.keys("Return")
    assert editor.node("affine") and editor.canvas.hasFocus()


def test_tab_searches_at_the_pointer(editor):
    editor.move(place := editor.canvas.camera.to_scene(QPointF(300, 40)))
    with editor.one_step():
        editor.keys("Tab")
        assert editor.canvas.prompts.popup.geometry().contains(300, 40)
        editor.type("dense")
        editor.keys("Return")
    assert (editor.input("affine") - place).manhattanLength() <= 16


def test_a_double_click_searches_and_wires_after_the_selection(editor):
    editor.select("scores")
    with editor.one_step():
        editor.double_click(place := editor.blank())
        editor.type("mse")
        editor.keys("Return")
    assert editor.wires == {*CHAIN, "scores>loss_2.prediction", "data.y>loss_2.target"}
    assert editor.card("loss_2").rect.contains(place)


def test_a_double_click_on_a_wire_inserts_there(editor):
    with editor.one_step():
        editor.double_click(editor.along("bend>scores"))
        editor.choose("Batch norm")
    assert editor.wires == SPLICED | {"bend>batch_norm", "batch_norm>scores"} and not editor.overlaps()


def test_with_a_loss_selected_a_layer_goes_before_it(editor):
    editor.select("loss")
    editor.search("softmax")
    assert {"scores>softmax", "softmax>loss.prediction"} <= editor.wires and not editor.overlaps()


def test_a_search_left_or_without_a_match_adds_nothing(editor):
    with editor.no_change():
        editor.search("qqqq")
        editor.keys("Esc")
        assert editor.canvas.hasFocus()
        editor.keys("Tab")
        editor.click(editor.blank(0.99))
    assert editor.canvas.prompts.popup is None


def test_a_second_input_and_a_bad_number_are_refused(editor):
    with editor.no_change():
        editor.from_palette("Input", editor.blank())
        editor.canvas.setFocus()
        editor.search("dropout 7")
    assert "only one input" in editor.messages[0] and '"rate" must be' in editor.messages[1]


def test_an_input_added_last_wires_the_waiting_losses(open_editor):
    editor = open_editor(graph_of({"loss": "softmax_loss"}))
    editor.from_palette("Input", editor.blank(0.2))
    assert editor.wires == {"data.y>loss.target"}


@pytest.mark.parametrize("block", ["hidden layer", "conv-relu-pool", "residual", "inception"])
def test_a_block_is_spliced_in_ready_to_train(open_editor, block):
    nodes = {"data": "input", "scores": ("affine", {"units": "auto"}), "loss": "softmax_loss"}
    editor = open_editor(graph_of(nodes, ["data.x>scores", *CHAIN[3:]]), DIGITS)
    editor.select("data")
    with editor.one_step():
        editor.search(block)
    analysis = editor.document.analysis
    assert not analysis.problems and len(analysis.active) == len(editor.graph) > 4 and not editor.overlaps()


def assert_is_lenet(editor):
    analysis = editor.document.analysis
    # 6·26 + 16·151 + 120·401 + 84·121 + 10·85
    assert (analysis.problems, analysis.total_parameters, len(analysis.active)) == (
        [],
        156 + 2416 + 48120 + 10164 + 850,
        13,
    )
    assert not editor.overlaps()


def test_lenet_is_built_by_keyboard_alone(open_editor):
    editor = open_editor(schema=DIGITS)
    for text in ("input", "conv 6 5", "relu", "pool", "conv 16 5", "relu", "pool"):
        editor.search(text)
    for text in ("dense 120", "relu", "linear 84", "relu", "affine", "cross-entropy"):
        editor.search(text)
        assert editor.canvas.visible_area().contains(editor.card(editor.selected[0]).rect)
    editor.document.set_settings([editor.node("conv").key], {"padding": 2})
    assert_is_lenet(editor)


def test_lenet_is_built_by_mouse(open_editor):
    editor = open_editor(schema=DIGITS)
    editor.from_palette("Input", editor.canvas.camera.to_scene(QPointF(120, 200)))
    for title in ("Conv-ReLU-pool", "Conv-ReLU-pool", "Hidden layer", "Hidden layer", "Affine", "Softmax loss"):
        QTest.mouseDClick(editor.window.windowHandle(), LEFT, NONE, editor.palette_row(title))
    editor.actions["Arrange"].trigger()
    for id, row, text in (
        ("conv", 0, "6"),
        ("conv", 1, "5"),
        ("conv_2", 0, "16"),
        ("conv_2", 1, "5"),
        ("hidden", 0, "120"),
        ("hidden_2", 0, "84"),
    ):
        editor.double_click(editor.card(id).settings[row][2].center())
        editor.type(text)
        editor.click(editor.blank(0.01))
    editor.document.set_settings([editor.node("conv_2").key], {"padding": 0})
    assert_is_lenet(editor)


def test_a_node_dropped_on_the_targets_wire_stays_loose(editor):
    editor.from_palette("Dropout", editor.along("data.y>loss.target"))
    assert editor.node("dropout") and editor.wires == set(CHAIN)


def build_by_keys(editor, *names):
    for name in names:
        editor.search(name)


def test_a_chain_built_by_keys_wraps_into_rows_and_stays_in_view(open_editor):
    editor = open_editor(graph_of({}), DIGITS)
    build_by_keys(editor, "input", "conv", "relu", "pool", "conv", "relu", "pool", "dense")
    with editor.one_step():
        editor.search("cross-entropy")
    cards = list(editor.canvas.scene.card_index)
    assert len(cards) == 9 and len({card.rect.top() for card in cards}) == 2 and not editor.overlaps()
    assert all(editor.canvas.visible_area().contains(card.rect) for card in cards)


def test_adding_by_keys_leaves_a_layout_made_by_hand(editor):
    editor.drag(editor.title("data"), editor.title("data") + QPointF(0, 64))
    heights = {node.id: node.position[1] for node in editor.graph.nodes()}
    editor.select("bend")
    build_by_keys(editor, "dense", "tanh", "dense", "tanh")
    assert {id: editor.node(id).position[1] for id in heights} == heights


def test_a_long_wire_is_still_drawn_when_only_its_far_end_moves(editor):
    editor.select("loss")
    editor.keys("Shift+Right")
    editor.drag(editor.title("loss"), editor.title("loss") + QPointF(32, 0))
    assert editor.along("data.y>loss.target", 1) == editor.input("loss", 1)

import pytest
from PySide6.QtCore import QPointF

from gui.theme import theme
from tests.support.canvas import CHAIN, CONTROL, DIGITS, LEFT, RIGHT, chain, graph_of, wires_of


@pytest.mark.parametrize("backwards", [False, True])
def test_a_drag_between_ports_wires_them(open_editor, backwards):
    editor = open_editor(chain(spare="relu"))
    ends = [editor.output("first"), editor.input("spare")]
    with editor.one_step():
        editor.drag(*(ends[::-1] if backwards else ends))
    assert editor.wires == {*CHAIN, "first>spare"}


def test_a_wire_into_a_used_port_replaces_the_old(editor):
    with editor.one_step():
        editor.drag(editor.output("first"), editor.input("scores"))
    assert editor.wires == set(CHAIN) - {"bend>scores"} | {"first>scores"}


def test_a_joining_node_takes_wires_in_order_and_the_same_source_twice(open_editor):
    editor = open_editor(chain(join="concat"))
    for id in ("bend", "first", "bend"):
        editor.drag(editor.output(id), editor.input("join"))
    assert wires_of(editor.graph)[-3:] == ["bend>join", "first>join", "bend>join"]


def test_ports_that_fit_light_up_and_attract_the_wire(open_editor):
    editor = open_editor(chain(spare="relu"))
    near = editor.input("spare") + QPointF(-14, -14)
    editor.press(editor.output("bend"))
    editor.move(editor.blank())
    picture = editor.window.grab().toImage()
    lit = {
        id
        for id in ("first", "bend", "scores", "spare")
        if picture.pixelColor(editor.at(editor.input(id))) == theme().accent
    }
    assert lit == {"scores", "spare"}
    editor.move(near)
    editor.release(near)
    assert "bend>spare" in editor.wires


def test_a_wire_dropped_on_a_card_takes_the_port_of_its_kind(open_editor):
    editor = open_editor(graph_of({"data": "input", "loss": "squared_loss"}))
    editor.drag(editor.output("data", 1), editor.title("loss"))
    editor.drag(editor.output("data", 0), editor.title("loss"))
    assert editor.wires == {"data.y>loss.target", "data.x>loss.prediction"}


@pytest.mark.parametrize(
    ("start", "end", "reason"),
    [
        (("output", "scores"), ("input", "first"), 'cycle: "first" already feeds "scores"'),
        (("output", "bend"), ("input", "bend"), "cannot feed itself"),
        (("output", "data", 1), ("input", "loss"), "right answer"),
        (("output", "first"), ("output", "scores"), "both outputs"),
        (("output", "first"), ("title", "data"), '"data" has no input'),
    ],
)
def test_a_wrong_wire_is_refused_with_its_reason(editor, start, end, reason):
    with editor.no_change():
        editor.drag(*(getattr(editor, kind)(*where) for kind, *where in (start, end)))
    assert len(editor.messages) == 1 and reason in editor.messages[0]


def test_a_wires_end_is_dragged_to_another_port(open_editor):
    editor = open_editor(chain(spare="relu"))
    with editor.one_step():
        editor.drag(editor.input("scores"), editor.input("spare"))
    assert editor.wires == set(CHAIN) - {"bend>scores"} | {"bend>spare"}


def test_a_wires_start_is_dragged_to_another_port(editor):
    with editor.one_step():
        editor.drag(editor.along("bend>scores", 0.3), editor.output("first"))
    assert wires_of(editor.graph) == [wire.replace("bend>", "first>") for wire in CHAIN]


def test_a_wire_pulled_off_its_port_is_removed_and_one_put_back_is_untouched(editor):
    with editor.no_change():
        editor.press(editor.input("bend"))
        editor.move(editor.blank())
        editor.release(editor.input("bend"))
    with editor.one_step():
        editor.drag(editor.input("bend"), editor.blank())
    assert editor.wires == set(CHAIN) - {"first>bend"}


@pytest.mark.parametrize("button", [LEFT, RIGHT])
def test_a_stroke_cuts_the_wires_that_it_crosses(editor, button):
    middle = editor.along("bend>scores")
    with editor.one_step():
        editor.drag(middle - QPointF(0, 60), middle + QPointF(0, 140), button, CONTROL)
    assert editor.wires == set(CHAIN) - {"bend>scores", "data.y>loss.target"}


def test_a_clicked_wire_is_deleted_by_key(editor):
    editor.click(editor.along("first>bend"))
    with editor.one_step():
        editor.keys("Del")
    assert editor.wires == set(CHAIN) - {"first>bend"}


def test_a_wire_dropped_on_empty_canvas_offers_what_fits(editor, open_editor):
    editor.drag(editor.output("bend"), editor.blank())
    assert {"Affine", "Select", "Softmax loss"} <= set(editor.choices)
    assert not {"Conv", "Pool", "Inception", "Input", "Note", "Parameter"} & set(editor.choices)
    with editor.one_step():
        editor.choose("Hinge loss")
    assert editor.wires == {*CHAIN, "bend>loss_2.prediction", "data.y>loss_2.target"}

    images = open_editor(graph_of({"data": "input"}), DIGITS)
    images.drag(images.output("data"), images.blank())
    assert {"Conv", "Pool", "Inception"} <= set(images.choices) and "Polynomial" not in images.choices


def test_a_wire_drawn_back_from_an_input_offers_sources(open_editor):
    editor = open_editor(graph_of({"loss": "softmax_loss"}))
    editor.drag(editor.input("loss", 1), editor.blank())
    assert "Squared loss" not in editor.choices
    with editor.one_step():
        editor.choose("Input")
    assert editor.wires == {"data.y>loss.target"}


@pytest.mark.parametrize(("settings", "units"), [({}, "auto"), ({"units": 16}, 16)])
def test_an_affine_wired_into_a_loss_fits_the_target_unless_its_size_was_chosen(open_editor, settings, units):
    editor = open_editor(graph_of({"last": ("affine", settings), "loss": "softmax_loss"}))
    with editor.one_step():
        editor.drag(editor.output("last"), editor.input("loss"))
    assert editor.node("last").settings == {"units": units}


def test_escape_cancels_a_wire_in_hand(editor):
    with editor.no_change():
        editor.press(editor.input("bend"))
        editor.move(editor.blank())
        editor.keys("Esc")
        editor.release(editor.blank())
    assert editor.canvas.prompts.popup is None


def test_an_undo_in_the_middle_of_a_drag_ends_the_drag(editor):
    editor.select("bend")
    editor.search("relu")
    editor.press(editor.output("relu"))
    editor.move(editor.blank())
    editor.keys("Ctrl+Z")
    editor.release(editor.input("loss"))
    assert editor.wires == set(CHAIN)

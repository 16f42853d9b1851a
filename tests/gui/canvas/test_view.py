import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.graph.structure import Problem
from gui.document import placing
from gui.panels.keys import KeysDialog
from gui.theme import theme
from tests.support import nets
from tests.support.canvas import ALT, CHAIN, DIGITS, LEFT, MIDDLE, NONE, RIGHT, chain, graph_of


def filled(width, height, color="#ff00ff"):
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(QColor(color))
    return image


def crossings(scene):
    """The cards that a wire runs through."""
    points = [link.path.pointAtPercent(step / 200) for link in scene.links.values() for step in range(201)]
    return {card.name for card in scene.card_index if any(map(card.rect.adjusted(2, 0, -2, 0).contains, points))}


def test_the_wheel_zooms_at_the_pointer(editor):
    place, zoom = editor.at(editor.title("scores")), editor.canvas.camera.zoom
    QTest.wheelEvent(editor.window.windowHandle(), place, QPoint(0, 240))
    assert editor.canvas.camera.zoom == pytest.approx(zoom * 1.2**2)
    assert (editor.at(editor.title("scores")) - place).manhattanLength() <= 2


def test_two_fingers_pan_and_a_pinch_zooms(editor):
    canvas, before, point = editor.canvas, editor.canvas.camera, QPointF(200, 100)
    phase = Qt.ScrollPhase.ScrollUpdate
    scroll = QWheelEvent(point, point, QPoint(0, -30), QPoint(0, -60), Qt.MouseButton.NoButton, NONE, phase, False)
    QApplication.sendEvent(canvas, scroll)
    assert (canvas.camera.zoom, canvas.camera.origin) == (before.zoom, before.origin + QPointF(0, -30))
    under, device = canvas.camera.to_scene(point), QPointingDevice.primaryPointingDevice()
    pinch = QNativeGestureEvent(Qt.NativeGestureType.ZoomNativeGesture, device, 2, point, point, point, 0.5, QPointF())
    QApplication.sendEvent(canvas, pinch)
    assert canvas.camera.zoom == pytest.approx(before.zoom * 1.5) and canvas.camera.to_scene(point) == under


@pytest.mark.parametrize(("button", "keys"), [(MIDDLE, NONE), (RIGHT, NONE), (LEFT, ALT)])
def test_a_drag_pans(editor, button, keys):
    start = editor.title("bend")
    end = editor.at(start + QPointF(-80, 50))
    with editor.no_change():
        editor.drag(start, start + QPointF(-80, 50), button, keys)
    assert (editor.at(start) - end).manhattanLength() <= 2


def test_the_view_follows_a_drag_past_its_edge(editor, qtbot):
    right = editor.canvas.visible_area().right()
    editor.press(editor.title("loss"))
    editor.move(QPointF(right + 8, 0))
    qtbot.waitUntil(lambda: editor.canvas.visible_area().right() > right + 10)
    editor.keys("Esc")
    editor.release(editor.blank())


def test_the_minimap_appears_when_needed_and_moves_the_view(editor):
    minimap = editor.canvas.minimap
    assert not minimap.isVisible()
    editor.keys(*["+"] * 5)
    assert minimap.isVisible() and "data" not in editor.canvas.visible_keys()
    assert minimap.mapTo(editor.window, minimap.rect().topRight()).x() < editor.canvas.geometry().left()
    QTest.mouseClick(editor.window.windowHandle(), LEFT, NONE, minimap.mapTo(editor.window, QPoint(16, 40)))
    assert "data" in editor.canvas.visible_keys()
    editor.keys("Home")
    assert len(editor.canvas.visible_keys()) == 5


def test_a_seven_node_chain_is_readable_in_a_small_canvas_with_its_thumbnails(open_editor):
    layers = {"first": "affine", "bend": "tanh", "second": "affine", "again": "tanh"}
    editor = open_editor(nets.chain(layers | {"last": nets.affine(), "loss": "softmax_loss"}))
    editor.canvas.setFixedSize(800, 400)
    for node in editor.graph.nodes()[:-1]:
        editor.canvas.set_thumbnail(node.key, filled(64, 64))
    QApplication.processEvents()
    assert editor.canvas.camera.zoom >= 0.9 and editor.canvas.visible_area().contains(editor.canvas.scene.extent())
    assert editor.card("first").picture.height() >= 56
    assert not editor.overlaps() and not crossings(editor.canvas.scene)


def test_no_wire_runs_through_a_card_of_a_deep_net(open_editor):
    editor = open_editor(schema=DIGITS)
    for text in ("input", "conv", "residual", "inception", "pool", "residual", "affine", "softmax loss"):
        editor.search(text)
    assert not crossings(editor.canvas.scene)
    editor.keys("Esc", "L")
    assert not crossings(editor.canvas.scene) and not editor.overlaps()


def test_a_thumbnail_shows_reports_the_pointer_and_gives_way(open_editor, qtbot):
    editor = open_editor(chain(spare="relu"))
    editor.canvas.set_thumbnail("first", filled(40, 20))
    QApplication.processEvents()
    picture = editor.card("first").picture
    assert editor.window.grab().toImage().pixelColor(editor.at(picture.center())) == QColor("#ff00ff")
    with qtbot.waitSignal(editor.canvas.thumbnail_hovered, timeout=100) as hovered:
        editor.move(picture.topLeft() + QPointF(picture.width() / 4, picture.height() / 2))
    assert hovered.args[0] == "first" and hovered.args[1].toTuple() == pytest.approx((0.25, 0.5), abs=0.03)
    with qtbot.waitSignal(editor.canvas.thumbnail_left, timeout=100):
        editor.move(editor.blank())
    x, y = editor.node("spare").position
    placing.move(editor.document, ["spare"], picture.left() - x, picture.top() + 40 - y)
    assert 0 < editor.card("first").picture.height() < 40 and not editor.overlaps()


def test_wires_show_shapes_and_problems_show_on_the_node_at_fault(open_editor):
    editor = open_editor(chain(spare="relu"))
    assert [editor.card(id).status.shapes for id in ("data", "first", "scores")] == [("2", "3"), ("8",), ("3",)]
    assert not editor.card("spare").status.runs and editor.card("bend").status.runs
    editor.document.set_settings(["scores"], {"units": 5})
    editor.document.set_run_problems([Problem("data", "No such file.")])
    editor.canvas.set_findings({"bend": ["It is saturated."]})
    shown = {card.name: card.status.messages[0] for card in editor.canvas.scene.card_index if card.bubbles}
    assert shown.pop("loss")[1].startswith("The prediction is 5, but the target has 3 classes")
    assert shown == {
        "data": ("error", "No such file."),
        "bend": ("warning", "It is saturated."),
        "spare": ("muted", "Nothing is wired to its input."),
    }


def test_the_debuggers_numbers_are_drawn_in_green_and_red(editor):
    def colors():
        picture, start = editor.window.grab().toImage(), editor.at(editor.output("first"))
        return {picture.pixel(start.x() + x, start.y() + y) for x in range(8, 56) for y in range(-20, 20)}

    wanted = {theme().value.rgb(), theme().gradient.rgb()}
    assert not wanted & colors()
    editor.canvas.set_wire_captions({("first", "out"): ("█ 0.5", "█ −1")})
    assert wanted <= colors()


def test_a_node_of_unknown_type_shows_its_wires_and_problem_and_can_be_replaced(open_editor):
    graph = graph_of(
        {"data": "input", "first": "affine", "bend": "rellu", "scores": "affine", "loss": "softmax_loss"}, CHAIN
    )
    editor = open_editor(graph)
    assert len(editor.canvas.scene.links) == 5
    assert editor.card("bend").status.messages == (("error", 'There is no node type "rellu". Did you mean "relu"?'),)
    editor.select("bend")
    editor.search("relu", key="R")
    assert editor.wires == set(CHAIN) and editor.document.analysis.losses == ["loss"]


def test_a_file_with_a_cycle_and_wrong_ports_opens_and_is_drawn_whole(open_editor):
    editor = open_editor(graph_of({"a": "relu", "b": "relu", "n": "note"}, ["a>b", "b>a", "a>a", "a.no>b.such", "n>a"]))
    assert len(editor.canvas.scene.links) == 5 and not editor.overlaps()
    editor.select("a")
    editor.keys("Ctrl+Del")
    assert editor.wires == set()


@pytest.mark.parametrize("markup", ["![x]({})", "<img src='{}'>", "![x][a]\n\n[a]: {}", "!![[x]({})]({})", "!![x]({})"])
def test_a_note_loads_no_picture(open_editor, tmp_path, markup):
    filled(200, 200).save(str(path := tmp_path / "local.png"))
    editor = open_editor(graph_of({"about": ("note", {"text": markup.replace("{}", str(path))})}))
    picture = editor.canvas.grab().toImage()
    assert all(
        picture.pixel(x, y) != 0xFFFF00FF for x in range(0, picture.width(), 9) for y in range(0, picture.height(), 9)
    )


def test_the_list_of_keys_comes_from_the_actions(editor, qtbot):
    qtbot.addWidget(dialog := KeysDialog(editor.actions.records))
    dialog.field.setText("bypass")
    row = dialog.tree.topLevelItem(0).child(0)
    assert (dialog.tree.topLevelItemCount(), row.text(0), row.text(1)) == (1, "Bypass", "M")
    keys = [key.toString() for record in editor.actions.records for key in record.shortcuts()]
    assert len(keys) == len(set(keys)) and "Space" not in keys


def test_presenting_hides_the_notes_and_zooms_further_in(open_editor):
    editor = open_editor(graph_of({"data": "input", "about": "note"}))
    editor.canvas.set_presenting(True)
    assert (editor.canvas.visible_keys(), editor.canvas.camera.zoom) == (["data"], 2)
    editor.canvas.set_presenting(False)
    assert set(editor.canvas.visible_keys()) == {"data", "about"}


def test_a_node_selected_elsewhere_is_brought_into_view(editor):
    editor.canvas.pan(QPointF(5000, 0))
    editor.document.select(["bend"])
    assert "bend" in editor.canvas.visible_keys()


def test_the_shape_of_the_target_gives_way_to_the_gradient_of_the_input(editor):
    def beside_the_target():
        start = editor.at(editor.card("data").outputs[1].point)
        return editor.window.grab().toImage().pixel(start.x() + 14, start.y() - 5)

    editor.canvas.set_wire_captions({("data", "x"): ("1", "████")})
    assert beside_the_target() == theme().gradient.rgb()

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton, QToolButton

from engine.nodes.catalog import NODE_TYPES
from engine.nodes.settings import describe
from engine.nodes.training import Training
from gui.inspector.grid import WeightGrid
from tests.support.nets import affine, chain, graph_of
from tests.support.panels import LEFT, click, from_menu, load, pick, type_into, write_houses
from tests.support.windows import settle

SPIRAL = {"source": "spiral"}
NET = {"a": affine(4), "bend": "tanh", "b": affine(), "loss": "softmax_loss"}


def page(window, *keys):
    window.document.select(keys)
    inspector = window.docks.show("inspector")
    inspector.refresh()
    QApplication.processEvents()
    return inspector.page


def editor(shown, name):
    return next(form.rows[name].editor for form in shown.forms if name in form.rows)


def settings(window, key):
    return dict(window.document.graph[key].settings)


def test_every_type_has_a_page_that_fits_and_a_formula_that_draws(qtbot, app):
    load(qtbot, app, graph_of({kind: kind for kind in NODE_TYPES}, []))
    inspector = app.docks.widget("inspector")
    for kind, definition in NODE_TYPES.items():
        shown = page(app, kind)
        assert shown.width() == inspector.area.viewport().width(), kind
        assert kind == "input" or set(shown.form.rows) == set(describe(definition))
        if definition.formula:
            qtbot.waitUntil(lambda latex=definition.formula: "<path" in inspector._typesetter.svg(latex), timeout=9000)
        assert not shown.grab().isNull()
    assert not app.document.undo_stack.count()


def test_a_setting_is_edited_by_keyboard_or_by_mouse_and_never_by_the_wheel(qtbot, app):
    load(qtbot, app, chain(NET, data=SPIRAL))
    stack = app.document.undo_stack
    app.document.select(["a"])
    QTest.keyClick(app.canvas, Qt.Key.Key_I, Qt.KeyboardModifier.ControlModifier)
    units = editor(shown := page(app, "a"), "units")
    assert QApplication.focusWidget() is units.box
    type_into(units.box, "7")
    assert (settings(app, "a")["units"], stack.count()) == (7, 1)
    assert page(app, "a").sizes.text() == "2 → 7 · 21 parameters"

    for _ in range(2):
        QTest.mouseClick(units.box, LEFT, pos=QPoint(units.box.width() - 6, 5))
    assert (settings(app, "a")["units"], stack.count()) == (9, 2)
    click(units.line.findChild(QToolButton))
    from_menu("auto")
    pick(editor(shown, "init").box, "zeros")
    QTest.mouseClick(editor(shown, "frozen").box, LEFT, pos=QPoint(6, editor(shown, "frozen").box.height() // 2))
    expected = {"units": "auto", "init": "zeros", "frozen": True}
    assert settings(app, "a") == expected

    for row in shown.form.rows.values():
        row.control.setFocus()
        rest = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(row.control, QWheelEvent(QPointF(5, 5), QPointF(), QPoint(), QPoint(0, -120), *rest))
    assert settings(app, "a") == expected
    stack.setIndex(0)
    assert editor(page(app, "a"), "units").line.text() == "4"


def test_undo_and_space_reach_the_window_from_a_field_but_space_ticks_a_box(qtbot, app):
    load(qtbot, app, chain(NET, data=SPIRAL))
    shown = page(app, "a")
    type_into(units := editor(shown, "units").box, "7")
    QTest.keyClick(units, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert settings(app, "a") == {"units": 4}
    QTest.keyClick(units, Qt.Key.Key_Space)
    assert app.train_bar.train.text() == "Pause"
    (frozen := editor(shown, "frozen").box).setFocus()
    QTest.keyClick(frozen, Qt.Key.Key_Space)
    assert settings(app, "a")["frozen"] and app.train_bar.train.text() == "Pause"


def test_bad_input_is_refused_in_words_and_changes_nothing(qtbot, app):
    load(qtbot, app, chain(NET, data=SPIRAL))
    shown, inspector = page(app, "a"), app.docks.widget("inspector")
    type_into(editor(shown, "units").box, "-3")
    assert '"units" must be a whole number' in inspector.help.text()
    assert editor(shown, "units").line.text() == "4"
    type_into(shown.name, "bend")
    assert "bend" in inspector.help.text()
    assert not app.document.undo_stack.count()
    type_into(shown.name, "<b>first")
    assert app.document.graph["a"].id == "<b>first"


def test_half_typed_text_goes_to_its_own_node_and_never_to_another_document(qtbot, app):
    load(qtbot, app, chain(NET, data=SPIRAL))
    for after, units in (lambda: page(app, "b"), 42), (lambda: load(qtbot, app, chain(NET, data=SPIRAL)), 4):
        box = editor(page(app, "a"), "units").box
        box.setFocus()
        QTest.keyClick(box, Qt.Key.Key_End)
        QTest.keyClicks(box, "2")
        after()
        assert (settings(app, "a")["units"], settings(app, "b")["units"]) == (units, "auto")
    assert not app.document.undo_stack.count()


def test_a_faulty_node_is_repaired(qtbot, app):
    nodes = {"a": affine("many", colour="red"), "bend": "tahn", "loss": "softmax_loss"}
    load(qtbot, app, chain(nodes, data=SPIRAL, momentum=7))
    shown = page(app, "a")
    assert shown.problem.text() and shown.form.rows["units"].label.property("tone") == "error"
    click(next(button for button in shown.findChildren(QPushButton) if button.text() == "Remove"))
    type_into(editor(page(app, "a"), "units").box, "2")
    pick(page(app, "bend").findChild(type(editor(shown, "init").box)), "Tanh")

    menus = []
    app.docks.widget("inspector").row_menu.connect(lambda _menu, *about: menus.append(about))
    row = page(app).form.rows["momentum"]
    QApplication.sendEvent(row, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(2, 2), QPoint(50, 50)))
    from_menu("Reset to default (0.9)")
    assert menus == [(None, "momentum")]
    assert not app.document.analysis.problems
    assert "momentum" not in page(app).form.rows


@pytest.mark.parametrize("junk", [[[1], "a"], {"a": None}, "<b>", -1.5, True])
def test_any_value_in_any_setting_can_be_shown_and_stepped_from(qtbot, app, junk):
    kinds = ("input", "conv", "select", "note", "huber_loss")
    nodes = {kind: (kind, dict.fromkeys(describe(NODE_TYPES[kind]), junk)) for kind in kinds}
    load(qtbot, app, graph_of(nodes, [], **dict.fromkeys(describe(Training), junk)))
    for keys in (*([kind] for kind in kinds), kinds, []):
        for form in page(app, *keys).forms:
            for row in form.rows.values():
                QTest.keyClick(row.control, Qt.Key.Key_Up)
    assert page(app, "conv").problem.text()


def test_several_nodes_change_in_one_step(qtbot, app):
    load(qtbot, app, chain(NET, data=SPIRAL))
    units = editor(page(app, "a", "bend", "b"), "units")
    assert (units.line.text(), units.line.placeholderText()) == ("", "mixed")
    type_into(units.box, "2")
    assert [settings(app, key) for key in ("a", "bend", "b")] == [{"units": 2}, {}, {"units": 2}]
    assert app.document.undo_stack.count() == 1


def test_weights_are_typed_into_a_grid(qtbot, app):
    load(qtbot, app, chain({"a": affine(2), "loss": "softmax_loss"}, data=SPIRAL))
    click(editor(page(app, "a"), "weight").line.findChild(QToolButton))
    grid = app.findChild(WeightGrid)
    assert grid.table.horizontalHeaderItem(1).text() == "x2"
    QGuiApplication.clipboard().setText("1\t-2\n0,5\tnine\n")
    grid._paste()
    grid.accept()
    assert grid.isVisible() and "nine" in grid.message.text()
    grid.table.item(1, 1).setText("9")
    grid.accept()
    np.testing.assert_array_equal(settings(app, "a")["weight"], [[1, -2], [0.5, 9]])


def test_columns_are_ticked_and_inputs_reordered(qtbot, app):
    nodes = {"data": "input", "pick": ("select", {"columns": ["gone"]}), "wave": "sin", "join": "concat"}
    load(qtbot, app, graph_of(nodes, [["data.x", "pick"], ["data.x", "wave"], ["pick", "join"], ["wave", "join"]]))
    ticks = editor(page(app, "pick"), "columns").list
    assert [ticks.item(row).text() for row in range(ticks.count())] == ["gone (not found)", "x1", "x2"]
    for row in (2, 0):
        QTest.mouseClick(ticks.viewport(), LEFT, pos=ticks.visualItemRect(ticks.item(row)).topLeft() + QPoint(8, 8))
    assert settings(app, "pick") == {"columns": ["x2"]}
    click(page(app, "join").findChild(QToolButton, "down 1"))
    assert [wire.source[0] for wire in app.document.graph.wires_into("join")] == ["wave", "pick"]


def test_training_shows_the_prior_and_a_linear_model_s_equation(qtbot, app, tmp_path):
    data = {"source": str(write_houses(tmp_path / "h.csv")), "target": "price", "validation": 0, "ignore": ["place"]}
    load(qtbot, app, chain({"line": affine(), "loss": "squared_loss"}, data=data, optimizer="normal_equations"), True)
    shown = page(app)
    qtbot.waitUntil(lambda: "area" in shown.equation.text())
    area, price = np.loadtxt(tmp_path / "h.csv", delimiter=",", skiprows=1, usecols=(1, 3)).T
    assert shown.equation.text() == "price = {1:.4g} + {0:.4g}·area".format(*np.polyfit(area, price, 1))
    type_into(editor(shown, "l2").box, "0.01")
    assert f"= {1 / (2 * 120 * 0.01):.3g} × the noise variance" in page(app).form.remarks["l2"].text()


def test_the_input_shows_what_applies_to_its_source(qtbot, app):
    load(qtbot, app, chain(NET, data=SPIRAL | {"painted": [[0, 0, "1"]], "classes": 3, "validation": 0.2}))
    shown = page(app, "data")
    assert {"samples", "noise", "classes"} <= set(shown.form.rows) and "target" not in shown.form.rows
    pick(shown.source.box, "Penguins")
    settle(qtbot, app)
    assert settings(app, "data") == {"source": "penguins", "validation": 0.2}
    shown = page(app, "data")
    assert "samples" not in shown.form.rows and editor(shown, "target").box.currentText() == "species"
    assert f"{app.link.data.rows[0]} training" in shown.rows.text() and "one-hot" in shown.notes.text()

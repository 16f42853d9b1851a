"""The views as a user meets them: in a whole window, with a real trainer."""

import csv

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from engine.insight.results import Examples
from engine.paths import GRAPHS
from gui import theme
from gui.views.thumbnails import Thumbnails
from gui.views.tiles import signed_color
from gui.views.timeline import TimelineBar
from tests.support.cupy_double import HAS_CUPY
from tests.support.nets import affine, assert_same_bits, chain
from tests.support.panels import from_menu
from tests.support.windows import PATIENCE_MS, name_next_file, settle

LEFT = Qt.MouseButton.LeftButton


def small(**more):
    nodes = {"a": affine(3), "bend": "tanh", "b": affine(), "loss": "softmax_loss"}
    return chain(nodes, **{"epochs": 4, "data": {"samples": 100}} | more)


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS // 6)


@pytest.fixture
def train(qtbot, window):
    def train(graph=None):
        if graph:
            window.files.may_close = lambda: True
            window.files.adopt(graph)
        window.train_bar.pace.setValue(window.train_bar.pace.maximum())
        window.train_bar.control("train")
        settle(qtbot, window)
        return window.link.checkpoint.state

    return train


def press(panel, text):
    QTest.mouseClick(next(b for b in panel.findChildren(QPushButton) if b.text() == text), LEFT)


def click_at(figure, pixel):
    at = figure.mapFromScene(figure.box.mapToScene(pixel))
    QTest.mouseMove(figure.viewport(), at)
    QTest.mouseClick(figure.viewport(), LEFT, pos=at)


def test_a_finding_is_marked_on_its_node_and_its_fix_is_one_undo_step(window, until):
    window.files.adopt(chain({"a": affine(3), "b": affine(), "loss": "softmax_loss"}))
    panel, cards = window.docks.show("findings"), window.canvas.scene.cards
    until(lambda: panel.labels and cards["b"].status.messages)
    assert "act as one linear layer" in cards["b"].status.messages[0][1]
    press(panel, "Insert a ReLU")
    assert window.document.analysis.active == ["data", "a", "relu", "b", "loss"]
    assert cards["a"].rect.right() < cards["relu"].rect.left() < cards["relu"].rect.right() < cards["b"].rect.left()
    until(lambda: not panel.labels)
    window.document.undo_stack.undo()
    assert "relu" not in window.document.graph and window.document.undo_stack.isClean()
    until(lambda: panel.labels)


def test_the_fix_for_divergence_trains_again_and_keeps_the_failed_run(qtbot, window, train, until):
    line = {"a": affine(), "loss": "squared_loss"}
    assert train(chain(line, data={"source": "curve"}, optimizer="sgd", learning_rate=2, epochs=20)).progress.divergence
    panel = window.docks.show("findings")
    until(lambda: panel.labels)
    press(panel, "Start again at rate 0.2")
    settle(qtbot, window)
    runs = window.docks.show("runs")
    until(lambda: runs.answer)
    assert [(row.diverged, row.differed) for row in runs.answer] == [(True, "first run"), (False, "learning rate 0.2")]
    assert runs.answer[1].epochs == 20


def test_undoing_a_fix_that_started_again_brings_back_the_run_and_redoing_repeats_it(qtbot, window, train, until):
    nodes = {"a": affine(8, init="normal", init_scale=30), "bend": "tanh", "b": affine(), "loss": "softmax_loss"}
    sick, panel, stack = train(chain(nodes, epochs=2)), window.docks.show("findings"), window.document.undo_stack
    until(lambda: panel.labels)
    states = []
    for act in (lambda: press(panel, "Start again with smaller weights"), stack.undo, stack.redo):
        act()
        settle(qtbot, window)
        states.append(window.link.checkpoint.state.arrays)
    assert stack.count() == 1 and np.abs(states[0]["value/weight/a"]).max() < 2
    assert_same_bits(states[1], sick.arrays)
    assert_same_bits(states[2], states[0])


def test_pointing_at_a_thumbnail_shows_that_unit_large(window, until):
    window.files.adopt(small())
    canvas, card = window.canvas, window.findChild(Thumbnails).card
    until(lambda: canvas.scene.cards["bend"].thumbnail is not None)
    canvas.thumbnail_hovered.emit("bend", QPointF(0.9, 0.5))
    until(card.isVisible)
    assert card.shown.title.startswith("bend, unit 2")
    canvas.thumbnail_left.emit()
    assert not card.isVisible()
    window.commands["Thumbnails on nodes"].trigger()
    assert canvas.scene.cards["bend"].thumbnail is None


def test_the_debugger_writes_on_the_wires_only_while_it_is_on_screen(window, until):
    window.files.adopt(small())
    panel, scene = window.docks.show("debugger"), window.canvas.scene
    until(lambda: scene.current == "data")
    for _ in range(5):
        press(panel, "Next")
    until(lambda: panel.title.text() == "Backward: loss")
    assert all(scene.captions["b", "out"]) and not scene.captions["a", "out"][1]
    press(panel, "Check gradients")
    until(lambda: "agree with finite differences" in panel.text.toPlainText())
    window.docks.show("errors")
    until(lambda: (scene.captions, scene.current) == ({}, None))
    assert not panel.watching and not window.link.status.trained


def test_every_view_draws_and_exports(window, train, until, tmp_path):
    conv = {"conv": "conv", "bend": "relu", "b": affine(), "loss": "softmax_loss"}
    line = {"a": affine(), "loss": "squared_loss"}
    drawn = set()
    for graph in (
        small(),
        chain(conv, data={"source": "digits"}, epochs=1),
        chain(line, data={"source": "curve"}, epochs=2),
    ):
        train(graph)
        for panel in map(window.docks.show, ("inside", "results")):
            for view in [panel.chooser.itemText(place) for place in range(panel.chooser.count())]:
                panel.stage.answer = None
                panel.stage.show_excuse(None)
                panel.choose(view)
                until(lambda stage=panel.stage: stage.answer is not None or stage.excuse.text())
                if panel.stage.answer is not None and view not in drawn:
                    drawn.add(view)
                    panel.grab()
                    for plot in [panel.figure, *panel.figure.children()]:
                        if hasattr(plot, "save"):
                            plot.save(tmp_path / "view.csv")
                            assert len((tmp_path / "view.csv").read_text().splitlines()) > 1
                        if hasattr(plot, "read_out"):
                            assert isinstance(plot.read_out(0.5, 0.5), str)
    assert len(drawn) == 16


def test_a_cell_of_the_confusion_matrix_opens_its_rows(qtbot, window, train, until):
    train(small())
    panel = window.docks.show("results")
    until(lambda: panel.stage.answer)
    qtbot.wait(50)  # For the new figure's layout.
    count = panel.stage.answer.counts[1, 0]
    click_at(panel.figure, panel.figure.cell(1, 0).center())
    until(lambda: isinstance(panel.stage.answer, Examples))
    assert panel.figure.cells.rowCount() == count > 0 and set(panel.stage.answer.columns["actual"]) == {"1"}


def exported(table, path):
    table.contextMenuEvent(QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    name_next_file(path)
    from_menu("Export as CSV")
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_worst_mistakes_and_the_runs_export_numbers_that_a_spreadsheet_reads(window, train, until, tmp_path):
    state, panel = train(small()), window.docks.show("results")
    panel.choose("worst")
    until(lambda: isinstance(panel.stage.answer, Examples))
    rows = exported(panel.figure, tmp_path / "mistakes.csv")
    a, b = ((state.arrays[f"value/weight/{key}"], state.arrays[f"value/bias/{key}"]) for key in "ab")
    x = (np.array([(row["x1"], row["x2"]) for row in rows], float) - state.encoder.x_center) / state.encoder.x_scale
    powers = np.exp(np.tanh(x @ a[0].T + a[1]) @ b[0].T + b[1])
    chances = [float(row["probability of the guess"]) for row in rows]
    assert rows and chances == pytest.approx(powers.max(axis=1) / powers.sum(axis=1), abs=1e-5)
    runs = window.docks.show("runs")
    until(lambda: runs.answer)
    (row,) = exported(runs.table, tmp_path / "runs.csv")
    assert (float(row["epochs"]), float(row["validation error"])) == (4, state.progress.history.points[-1][5])


def test_a_lone_score_has_the_colours_of_the_classes_that_it_stands_for(qapp):
    assert [signed_color(-1), signed_color(1)] == [theme.class_color(0), theme.class_color(1)]


def test_a_circuit_is_told_to_add_a_loss_only_when_it_is_asked_to_train(qtbot, window, until):
    window.files.open_copy(GRAPHS / "circuit.gradwire")
    settle(qtbot, window)
    assert "F8" in window.link.status.waiting
    window.train_bar.control("train")
    until(lambda: "Add a loss" in window.link.status.waiting)


def test_a_weight_can_be_typed_on_its_line_and_undone(qtbot, window, train, until):
    before = train(small()).arrays["value/weight/b"]
    panel = window.docks.show("inside")
    panel.choose("unit by unit")
    until(lambda: hasattr(panel.figure, "editor"))
    qtbot.wait(50)  # For the new figure's layout.
    click_at(panel.figure, next(line for picked, _, line in panel.figure.lines() if picked == (2, 1, 2)).center())
    assert panel.figure.editor.isVisible()
    QTest.keyClicks(panel.figure.editor, "-1.5")
    QTest.keyClick(panel.figure.editor, Qt.Key.Key_Return)
    settle(qtbot, window)
    assert window.link.checkpoint.state.arrays["value/weight/b"][1, 2] == -1.5 and window.files.modified
    window.document.undo_stack.undo()
    settle(qtbot, window)
    np.testing.assert_array_equal(window.link.checkpoint.state.arrays["value/weight/b"], before)


def test_scrubbing_back_forks_and_an_earlier_run_comes_back_with_its_graph(qtbot, window, train, until):
    original, errors = train(small()), window.docks.show("errors")
    bar = errors.findChild(TimelineBar)
    until(lambda: bar.timeline and bar.timeline.steps[-1] == 12)
    for share in (0.9, 0.7, 1 / 3):
        bar.slider.setValue(round(share * bar.slider.maximum()))
    window.commands["Back in time"].trigger()
    until(lambda: window.link.status.step == 3 and errors.answer.table[-1, 0] == 1 and errors.plots[0].earlier)
    assert_same_bits(train().arrays, original.arrays)
    window.commands["Reset with new weights"].trigger()
    window.document.set_settings("a", {"units": 5})
    train()
    runs = window.docks.show("runs")
    until(lambda: runs.answer and len(runs.answer) == 3)
    assert runs.answer[2].differed == "a: units 5, seed 1"
    runs.table.selectRow(2)
    press(runs, "Restore")
    until(lambda: window.document.graph["a"].settings["units"] == 3)
    settle(qtbot, window)
    assert_same_bits(window.link.checkpoint.state.arrays, original.arrays)


def test_the_boundary_is_exported_as_an_animation(window, train, until, tmp_path):
    train(small())
    name_next_file(tmp_path / "run.gif")
    window.commands["Boundary as an animated GIF…"].trigger()
    until((tmp_path / "run.gif").exists)
    with Image.open(tmp_path / "run.gif") as animation:
        first = np.array(animation.convert("RGB"))
        animation.seek(animation.n_frames - 1)
        assert animation.n_frames > 8 and np.mean(first != np.array(animation.convert("RGB"))) > 0.2


def test_a_finished_run_with_only_test_rows_held_out_shows_those(window, train):
    results = window.docks.show("results")
    train(small(data={"samples": 100, "validation": 0, "test": 0.2}))
    assert results.query().split == "test"


@pytest.mark.parametrize(("classes", "last"), [(3, 3), (25, 24)])
def test_precision_has_a_row_only_where_its_numbers_fit(qtbot, window, train, until, tmp_path, classes, last):
    (tmp_path / "rows.csv").write_text("a,y\n" + "".join(f"{i},c{i % classes:02}\n" for i in range(200)))
    train(small(data={"source": str(tmp_path / "rows.csv"), "target": "y"}, epochs=1))
    panel = window.docks.show("results")
    until(lambda: panel.stage.answer)
    qtbot.wait(50)  # For the new figure's layout.
    assert panel.figure.cell_at(99, 99) == (last, last)


@pytest.mark.skipif(HAS_CUPY, reason="CuPy is installed")
def test_a_missing_gpu_is_explained_once_and_the_run_stays_where_it_is(qtbot, window, train, until):
    before, box = train(small()), window.train_bar.device
    box.setCurrentText("CUDA")
    box.activated.emit(box.currentIndex())
    until(window.banner.isVisible)
    settle(qtbot, window)
    assert "pip install" in window.banner.label.text() and box.currentText() == "Auto: CPU"
    status = window.link.status
    assert (status.waiting, status.problems, status.device) == (None, (), "cpu")
    assert_same_bits(window.link.checkpoint.state.arrays, before.arrays)
    assert train().progress.epoch == 8

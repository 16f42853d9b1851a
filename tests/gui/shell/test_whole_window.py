"""The window with its real trainer, driven by mouse and key events."""

import json
import shutil

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from engine.paths import GRAPHS
from engine.training.model_file import read_model
from gui.shell.recovery import Recovery
from tests.support.nets import assert_same_bits
from tests.support.windows import PATIENCE_MS, answer_next, name_next_file, settle

LEFT, CTRL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier


def drag(widget, start, end):
    QTest.mousePress(widget, LEFT, pos=start)
    for share in (0.3, 0.7, 1):
        QTest.mouseMove(widget, start + (end - start) * share)
    QTest.mouseRelease(widget, LEFT, pos=end)


def place(window, title, spot):
    tree = window.docks.widget("palette").tree
    (item,) = tree.findItems(title, Qt.MatchFlag.MatchRecursive)
    tree.scrollToItem(item)
    end = tree.viewport().mapFromGlobal(window.canvas.mapToGlobal(spot))
    drag(tree.viewport(), tree.visualItemRect(item).center(), end)
    return window.document.graph.nodes()[-1].key


def wire(canvas, source, target):
    sockets = canvas.scene.cards[source].outputs[0], canvas.scene.cards[target].inputs[0]
    drag(canvas, *(canvas.camera.to_view(socket.point).toPoint() for socket in sockets))


def boundary(qtbot, window):
    """Once the picture of the present weights has arrived."""
    settle(qtbot, window)
    plot = window.docks.widget("boundary").plot
    qtbot.waitUntil(lambda: plot.response is not None)
    return plot.response.values


def step(qtbot, window, epochs=1):
    for _ in range(epochs):
        QTest.mouseClick(window.train_bar.step, LEFT)
        settle(qtbot, window)


@pytest.fixture
def saved(qtbot, window, tmp_path):
    """A window on a file, trained for two epochs and saved."""
    path = tmp_path / "net.gradwire"
    shutil.copy(GRAPHS / "spiral.gradwire", path)
    assert window.files.open(path)
    step(qtbot, window, 2)
    assert window.files.modified and window.files.save() and not window.files.modified
    return window


def test_from_an_empty_canvas_to_a_trained_spiral_and_back_after_quitting(qtbot, new_window, tmp_path):
    window = new_window()
    titles = ["Input", "Affine", "Tanh", "Affine", "Tanh", "Affine", "Softmax loss"]
    spots = [QPoint(100 + 190 * (i % 4), 50 + 230 * (i // 4)) for i in range(len(titles))]
    keys = [place(window, title, spot) for title, spot in zip(titles, spots, strict=True)]
    for source, target in zip(keys, keys[1:], strict=False):  # noqa: RUF007
        wire(window.canvas, source, target)
    untrained = boundary(qtbot, window)
    assert window.status.parameters.text() == f"{3 * 16 + 17 * 16 + 17 * 2} parameters"

    pace = window.train_bar.pace
    drag(pace, pace.rect().center() + QPoint(4, 0), QPoint(pace.width() + 20, pace.height() // 2))
    QTest.mouseClick(window.train_bar.train, LEFT)
    qtbot.waitUntil(lambda: window.link.status.outcome is not None, timeout=PATIENCE_MS)
    learned = boundary(qtbot, window)
    state = window.link.checkpoint.state
    assert state.progress.history.points[-1][-1] <= 0.05
    assert np.abs(learned - untrained).max() > 0.5

    positions = {node.id: node.position for node in window.document.graph.nodes()}
    asked = answer_next("Save")
    name_next_file(tmp_path / "mine")
    trainer = window.link.process.pid
    QTest.keyClick(window.canvas, Qt.Key.Key_Q, CTRL)
    assert asked and not window.isVisible() and not psutil.pid_exists(trainer)

    again = new_window()
    assert again.files.recent() == [tmp_path / "mine.gradwire"]
    name_next_file(tmp_path / "mine.gradwire")
    QTest.keyClick(again.canvas, Qt.Key.Key_O, CTRL)
    np.testing.assert_array_equal(boundary(qtbot, again), learned)
    assert {node.id: node.position for node in again.document.graph.nodes()} == positions
    assert_same_bits(again.link.checkpoint.state.arrays, state.arrays)
    assert not again.files.modified and "mine" in again.windowTitle()


def test_a_broken_file_gives_a_sentence_and_leaves_the_document(qtbot, saved, tmp_path):
    graph, state = saved.document.graph, saved.link.checkpoint.state
    for name, content in (("a.gradwire", b'{"format": "gradwire",'), ("b.safetensors", b"\0" * 40)):
        (tmp_path / name).write_bytes(content)
        assert not saved.files.open(tmp_path / name)
        assert saved.banner.isVisible() and name in saved.banner.label.text()
    assert saved.document.graph is graph and saved.link.checkpoint.state is state


def test_a_short_retry_does_not_destroy_the_saved_model(qtbot, saved, tmp_path):
    step(qtbot, saved)
    QTest.keyClick(saved.canvas, Qt.Key.Key_S, CTRL)
    assert not list(tmp_path.glob("*backup*"))
    QTest.mouseClick(saved.train_bar.reset, LEFT)
    step(qtbot, saved)
    QTest.keyClick(saved.canvas, Qt.Key.Key_S, CTRL)
    assert read_model(tmp_path / "net.backup-1.safetensors").state.progress.epoch == 3
    assert read_model(tmp_path / "net.safetensors").state.progress.epoch == 1
    assert "net.backup-1.safetensors" in saved.banner.label.text()


def test_a_file_changed_by_someone_else_is_not_replaced_without_asking(saved):
    theirs = saved.files.path.read_text().replace('"units": 16', '"units": 7')
    saved.files.path.write_text(theirs)
    asked = answer_next("Cancel")
    assert not saved.files.save()
    assert "changed on disk" in asked[0] and saved.files.path.read_text() == theirs


def test_an_unknown_node_opens_marked_and_saves_back_whole(qtbot, window, tmp_path):
    written = json.loads((GRAPHS / "spiral.gradwire").read_text())
    stranger = {"id": "gate", "type": "lstm", "settings": {"cells": [1, 2]}, "position": [0, 400], "colour": "red"}
    written["nodes"].append(stranger)
    written["wires"].append(["gate.state", "bend"])
    path = tmp_path / "future.gradwire"
    path.write_text(json.dumps(written))
    window.files.open(path)
    settle(qtbot, window)
    assert "lstm" in window.document.problems("gate")[0].message and "lstm" in window.link.status.waiting
    window.files.save()
    back = json.loads(path.read_text())
    assert back["nodes"][-1] == stranger and back["wires"] == written["wires"]


def test_the_window_outlives_its_trainer(qtbot, saved):
    before, first = saved.link.checkpoint.state.arrays, saved.link.process
    psutil.Process(first.pid).kill()
    qtbot.waitUntil(lambda: saved.link.process is not first)
    settle(qtbot, saved)
    assert_same_bits(saved.link.checkpoint.state.arrays, before)
    step(qtbot, saved)
    assert saved.link.status.epoch == 3


def test_a_killed_windows_work_is_offered_but_a_living_ones_is_not(qtbot, saved, new_window, tmp_path):
    root = tmp_path / "recovery"
    first = Recovery(saved.bench, root)
    saved.document.rename("first", "renamed")
    step(qtbot, saved)
    first.autosave()
    qtbot.waitUntil(lambda: bool(list(root.glob("*/work.safetensors"))))
    other = new_window()
    second = Recovery(other.bench, root)
    assert not second.offer()

    (folder,) = root.iterdir()
    shutil.copytree(folder, root / "killed", ignore=shutil.ignore_patterns("lock"))
    first.close()
    answer_next("Recover")
    assert second.offer()
    settle(qtbot, other)
    assert other.document.graph.named("renamed") and other.link.status.epoch == 3
    assert other.files.modified and other.files.path == saved.files.path
    second.close()
    assert not list(root.iterdir())

"""Mishaps and rash moves in the whole window."""

import shutil
import sys

import psutil
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from engine.live.messages import Control
from engine.live.process import TrainerProcess
from engine.paths import GRAPHS
from engine.training.model_file import read_model
from gui import watchdog
from gui.shell import files, keeper
from gui.shell.recovery import Recovery
from tests.support.commands import result
from tests.support.nets import assert_same_bits
from tests.support.windows import PATIENCE_MS, answer_next, settle


def step(qtbot, window, epochs=1):
    for _ in range(epochs):
        window.link.send(Control("epoch"))
        settle(qtbot, window)


def epoch_in(path):
    return read_model(path).state.progress.epoch


@pytest.fixture
def saved(qtbot, window, tmp_path):
    """On net.gradwire, trained for two epochs and saved."""
    window.files.open_copy(GRAPHS / "spiral.gradwire")
    step(qtbot, window, 2)
    assert window.files.save_to(tmp_path / "net.gradwire")
    return window


def test_each_way_of_undoing_the_training_leaves_a_backup(qtbot, saved, tmp_path):
    def shrink():
        saved.document.set_settings(["first"], {"units": 2})

    def other_data():
        saved.document.set_settings(["data"], {"split_seed": 5})

    def other_data_found_on_opening():
        path = tmp_path / "net.gradwire"
        path.write_text(path.read_text().replace('"split_seed": 5', '"split_seed": 6'))
        saved.files.open(path)

    def reset_and_restart():
        saved.link.send(Control("reset"))
        step(qtbot, saved)
        saved.link.restart()

    for number, move in enumerate([shrink, other_data, other_data_found_on_opening, reset_and_restart], 1):
        before = (tmp_path / "net.safetensors").read_bytes()
        move()
        step(qtbot, saved, 2 + number)  # Past the saved model, so that it looks like training on.
        assert saved.files.save()
        backup = tmp_path / f"net.backup-{number}.safetensors"
        assert backup.read_bytes() == before and backup.name in saved.banner.label.text()


def test_a_stuck_trainer_is_restarted_and_the_same_run_trains_on(qtbot, saved, tmp_path, monkeypatch):
    first, run, said = saved.link.process, saved.link.status.run, []
    saved.link.mishap.connect(said.append)
    saved.link.send(Control("train"))
    qtbot.waitUntil(lambda: saved.link.status.epoch > 3, timeout=PATIENCE_MS)
    psutil.Process(first.pid).suspend()
    with monkeypatch.context() as impatient:
        impatient.setattr(watchdog, "CHECK_SECONDS", 0.02)
        qtbot.waitUntil(lambda: saved.link.process is not first, timeout=PATIENCE_MS)
    assert "was stuck" in said[0] and not psutil.pid_exists(first.pid)
    qtbot.waitUntil(lambda: saved.link.status.epoch > 5 and saved.link.status.training, timeout=PATIENCE_MS)
    assert saved.link.status.run == run
    assert saved.files.save() and epoch_in(tmp_path / "net.safetensors") >= 5 and not list(tmp_path.glob("*backup*"))

    saved.link.send(Control("epoch"))
    settle(qtbot, saved)
    saved.link.restart()
    assert saved.files.modified
    psutil.Process(saved.link.process.pid).kill()
    monkeypatch.setattr(watchdog, "CRASH_LOOP_SECONDS", float("inf"))
    qtbot.waitUntil(lambda: len(said) == 2)
    assert "keeps stopping" in said[1] and saved.files.modified
    assert saved.files.save() and not saved.files.modified


def test_a_sleeping_trainer_is_stuck_only_if_it_owes_something_and_a_working_one_never(qtbot, saved):
    process = saved.link.process
    qtbot.waitUntil(lambda: process.at_a_standstill(awaited=True))
    assert not process.at_a_standstill(awaited=False)
    process = TrainerProcess()
    try:
        qtbot.waitUntil(lambda: psutil.Process(process.pid).cpu_times().user > 0)
        assert not process.at_a_standstill(awaited=True)
    finally:
        process.stop()


def test_long_unsaved_training_is_set_aside_before_an_edit_or_a_reset(qtbot, saved, tmp_path, monkeypatch):
    monkeypatch.setattr("engine.training.set_aside.user_state_path", lambda *_, **__: tmp_path)
    recovery = Recovery(saved.bench, tmp_path / "recovery")
    step(qtbot, saved)
    saved.link.send(Control("reset"))
    monkeypatch.setattr(keeper, "WORTH_SECONDS", 0)
    for move in (lambda: saved.document.set_settings(["first"], {"units": 2}), saved.train_bar.reset.click):
        step(qtbot, saved)
        arrays = saved.link.checkpoint.state.arrays
        move()
        qtbot.waitUntil(lambda: any(tmp_path.glob("set-aside/*.safetensors")))
        (path,) = tmp_path.glob("set-aside/*.safetensors")
        kept = read_model(path).state.arrays
        assert_same_bits(kept, {name: arrays[name] for name in kept})
        path.rename(path.with_suffix(".seen"))
    qtbot.waitUntil(lambda: path.name in saved.banner.label.text())
    recovery.close()


def test_a_model_trained_from_elsewhere_is_not_replaced_unasked_even_after_recovery(qtbot, saved, tmp_path):
    root, model = tmp_path / "recovery", tmp_path / "net.safetensors"
    first = Recovery(saved.bench, root)
    saved.document.rename("first", "renamed")
    first.autosave()
    qtbot.waitUntil(lambda: bool(list(root.glob("*/work.safetensors"))))
    shutil.copytree(next(root.iterdir()), root / "killed", ignore=shutil.ignore_patterns("lock", ".*"))
    first.close()
    result("train", model, "--epochs", 9)
    saved.files.may_close, second = lambda: True, Recovery(saved.bench, root)
    answer_next("Recover")
    assert second.offer()
    asked = answer_next("Replace it")
    assert saved.files.save() and "net.safetensors has been changed" in asked[0]
    assert (epoch_in(model), epoch_in(tmp_path / "net.backup-1.safetensors")) == (2, 9)
    second.close()


def test_a_fault_while_saving_on_the_way_out_keeps_the_window_open(window, tmp_path, monkeypatch):
    faults = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: faults.append(kind))
    monkeypatch.setattr(files, "save_project", lambda *_, **__: 1 / 0)
    window.files.path = tmp_path / "net.gradwire"
    window.document.set_training({"seed": 3})
    answer_next("Save")
    assert not window.close() and window.isVisible()
    assert faults == [ZeroDivisionError] and window.files.modified


def test_work_put_off_until_later_can_be_recovered_from_the_menu(qtbot, window, tmp_path):
    root = tmp_path / "recovery"
    window.files.open_copy(GRAPHS / "spiral.gradwire")
    window.document.rename("first", "renamed")
    recovery = Recovery(window.bench, root)
    (recover,) = recovery.action_records()
    recovery.autosave()
    qtbot.waitUntil(lambda: any(root.glob("*/about.json")))
    recover.run()
    assert "No window has left" in window.status.line.text()
    shutil.copytree(next(root.iterdir()), root / "killed", ignore=shutil.ignore_patterns("lock", ".*"))
    window.document.undo_stack.undo()
    for answer in ("Later", "Recover"):
        assert not window.document.graph.named("renamed")
        window.files.may_close = lambda: True
        answer_next(answer)
        recover.run()
    assert window.document.graph.named("renamed")
    recovery.close()


def test_an_edit_that_arrives_during_a_save_is_still_unsaved(window, tmp_path):
    window.document.set_training({"seed": 3})
    QTimer.singleShot(0, lambda: window.document.set_training({"seed": 4}))
    assert window.files.save_to(tmp_path / "net.gradwire")
    QApplication.processEvents()
    assert '"seed": 3' in (tmp_path / "net.gradwire").read_text() and window.files.modified


def test_a_save_removes_the_older_autosave_without_waiting_for_the_next(qtbot, window, tmp_path, monkeypatch):
    monkeypatch.setattr("gui.shell.recovery.AUTOSAVE_MS", 10**7)
    root = tmp_path / "recovery"
    recovery = Recovery(window.bench, root)
    window.document.set_training({"seed": 3})
    recovery.autosave()
    qtbot.waitUntil(lambda: any(root.glob("*/about.json")))
    assert window.files.save_to(tmp_path / "net.gradwire")
    qtbot.waitUntil(lambda: not any(root.iterdir()))
    recovery.close()

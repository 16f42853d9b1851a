"""A save that fails, is killed or meets someone else's file loses nothing."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from engine.cli import train
from engine.errors import UserError
from engine.graph.file import read_graph
from engine.training.model_file import read_model
from engine.training.project import open_project, save_project
from tests.support.commands import gradwire, result
from tests.support.nets import assert_same_bits

resource = pytest.importorskip("resource")
GRAPH, MODEL, BACKUP = Path("digits.gradwire"), Path("digits.safetensors"), Path("digits.backup-1.safetensors")
EAGER = """
import signal, sys
from engine.cli import commands, train
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests themselves may be running under nohup.
train.SAVE_SECONDS = 0.01
sys.exit(commands.main(sys.argv[1:]))
"""
pytestmark = pytest.mark.usefixtures("folder")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def save_again(path=GRAPH):
    opened = open_project(GRAPH)
    return save_project(opened.graph, opened.model.state, path)


@pytest.mark.parametrize("room", [0, 1000, 5000], ids=["none", "part of the graph", "part of the model"])
def test_a_full_disk_leaves_the_folder_as_it_was(room):
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(UserError, match=r"Cannot write .*too large"):
            save_again()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents() == before


class Killed(BaseException):
    pass


def save_cut_short(moves):
    """With another learning rate, and killed after this many files have been moved into place."""
    opened, left, move = open_project(GRAPH), iter(range(moves)), Path.replace
    opened.graph.training = {**opened.graph.training, "learning_rate": 0.123}

    def replace(source, target):
        if next(left, None) is None:
            raise Killed
        return move(source, target)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", replace)
        save_project(opened.graph, opened.model.state, GRAPH)


@pytest.mark.parametrize("moves", [0, 1])
def test_a_save_cut_short_opens_as_the_old_pair_or_as_the_new(moves):
    before = contents()
    save_cut_short(moves)
    assert GRAPH.read_bytes() == before[GRAPH] and BACKUP.read_bytes() == before[MODEL]
    opened = open_project(GRAPH)
    assert opened.model and not opened.mismatch
    for graph in opened.graph, read_graph(GRAPH):
        assert (graph.training["learning_rate"] == 0.123) == bool(moves)


@pytest.mark.parametrize("cut_short", [True, False], ids=["edited after a kill", "put back after a whole save"])
def test_a_graph_that_someone_has_written_since_is_not_taken_for_an_unfinished_save(cut_short):
    old = GRAPH.read_bytes()
    save_cut_short(1) if cut_short else save_again()
    GRAPH.write_bytes(theirs := old + b"\n" * cut_short)
    assert "not saved together" in open_project(GRAPH).mismatch and GRAPH.read_bytes() == theirs


def test_what_a_killed_save_left_is_cleared_away_but_not_a_save_under_way():
    old, new = Path(".gradwire-1.part"), Path(".gradwire-2.part")
    old.mkdir()
    new.mkdir()
    os.utime(old, (0, 0))
    save_again()
    assert not old.exists() and new.exists()


@pytest.mark.parametrize("locked", [Path(), MODEL], ids=["folder", "file"])
def test_a_read_only_place_is_refused_before_training(locked):
    before = contents()
    locked.chmod(0o555)
    if os.access(locked, os.W_OK):
        pytest.skip("root may write anywhere")
    outcome = gradwire("train", GRAPH, "--epochs", 10**9)
    locked.chmod(0o755)
    assert outcome.status == 1 and "Cannot write" in outcome.err and contents() == before


@pytest.mark.parametrize("name", ["theirs.gradwire", "theirs.safetensors"])
def test_a_file_that_is_not_ours_is_never_replaced(name):
    Path(name).write_text("minutes of a meeting")
    before = contents()
    with pytest.raises(UserError, match="will not be replaced"):
        save_again(Path("theirs.gradwire"))
    assert contents() == before


@pytest.mark.parametrize("out", ["parcels.csv", "parcels_new.csv", "digits.safetensors", "digits.gradwire"])
def test_predictions_replace_neither_data_nor_a_project(out):
    before = contents()
    assert gradwire("predict", "parcels.safetensors", "parcels_new.csv", "--out", out).status == 1
    assert contents() == before


@pytest.mark.parametrize(
    "change", ["conv.filters=1", "conv.init=zeros", "data.split_seed=1", "training.learning_rate=30"]
)
def test_a_model_is_kept_when_training_on_throws_away_what_it_knew(change):
    before = MODEL.read_bytes()
    outcome = gradwire("train", MODEL, "--epochs", 4, "--set", change)
    assert BACKUP.read_bytes() == before and BACKUP.name in outcome.err


def test_a_model_is_not_kept_when_a_gentler_rate_improves_it():
    result("train", MODEL, "--epochs", 4, "--set", "training.learning_rate=0.01")
    assert not BACKUP.exists()


def test_saving_as_it_goes_changes_no_bit_and_makes_one_backup(monkeypatch):
    result("train", GRAPH, "--epochs", 5, "--out", "plain.safetensors")
    steps, write = [], train.Destination.write
    monkeypatch.setattr(train, "SAVE_SECONDS", 0)
    monkeypatch.setattr(train.Destination, "write", lambda to, m: (write(to, m), steps.append(m.state.progress.step)))
    result("train", GRAPH, "--epochs", 5)
    assert len(set(steps)) > 1 and list(Path().glob("*backup*")) == [BACKUP]
    assert_same_bits(*(read_model(path).state.arrays for path in (MODEL, Path("plain.safetensors"))))


def test_a_model_whose_place_is_taken_during_training_is_set_aside(monkeypatch, tmp_path):
    real = train.train_to_the_end
    monkeypatch.setattr(train, "train_to_the_end", lambda *given: (MODEL.write_text("theirs"), real(*given))[1])
    outcome = gradwire("train", GRAPH, "--epochs", 3)
    (kept,) = (tmp_path / "state" / "set-aside").iterdir()
    assert outcome.status == 1 and str(kept) in outcome.err
    assert read_model(kept).state.progress.epoch == 3 and MODEL.read_text() == "theirs"


def test_asking_train_to_stop_in_any_way_writes_the_model_so_far():
    """The first of its saves along the way shows that it is training."""
    environment, runs = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}, {}
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        out = Path(f"{number.name}.safetensors")
        command = [sys.executable, "-c", EAGER, "train", GRAPH, "--epochs", "1000000000", "--out", out]
        runs[number] = out, subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
    try:
        for number, (out, process) in runs.items():
            while not out.exists() and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(number)
            said = process.communicate(timeout=60)[1]
            assert process.returncode == 1
            assert f"Interrupted in epoch {read_model(out).state.progress.epoch + 1:,}" in said
    finally:
        for _, process in runs.values():
            process.kill()

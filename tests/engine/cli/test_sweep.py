import csv
import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

import main
from engine.training.model_file import read_model
from tests.support.commands import gradwire, result, saved
from tests.support.sweeps import classifier, cubic, gone, polynomial, workers_of, write_table


@pytest.fixture
def poly(tmp_path):
    x, y = cubic()
    return saved(polynomial({"source": write_table(tmp_path / "curve.csv", x=x, y=y), "target": "y"}), "p.gradwire")


def test_the_winner_is_retrained_on_all_rows_and_the_table_is_written(poly):
    answer = result("sweep", poly, "--vary", "poly.degree=1,3,0", "--out", "best.safetensors", "--csv", "table.csv")
    assert answer["best"] == {"poly.degree": 3} and answer["folds"] == 5
    assert [trial["status"] for trial in answer["trials"]] == ["done", "done", "failed"]
    assert answer["trials"][2]["validation"] is None and answer["trials"][1]["validation"]["loss_std"] > 0
    (x, y), lines = cubic(), list(csv.DictReader(gradwire("predict", "best.safetensors", "curve.csv").out.splitlines()))
    np.testing.assert_allclose([float(line["prediction"]) for line in lines], np.polyval(np.polyfit(x, y, 3), x), 1e-6)
    assert not any("new run" in note for note in result("train", "best.safetensors")["notes"])
    rows = list(csv.DictReader(Path("table.csv").read_text().splitlines()))
    assert [row["poly.degree"] or row["model"] for row in rows] == ["1", "3", "0", "constant", "linear"]
    assert rows[1]["best"] == "yes"
    assert float(rows[1]["validation_mse"]) == pytest.approx(answer["trials"][1]["validation"]["mse"])


def test_files_are_compared_and_early_stopping_sets_the_winners_epochs():
    data = {"source": "moons", "samples": 100, "test": 0.2}
    saved(classifier(data, epochs=0), "idle.gradwire")
    saved(classifier(data, epochs=300, patience=3, learning_rate=0.1), "keen.gradwire")
    answer = result("sweep", "idle.gradwire", "keen.gradwire", "--folds", 2, "--out", "m.safetensors")
    assert answer["best"] == {"file": "keen.gradwire"}
    assert (answer["final"]["train"]["rows"], answer["final"]["test"]["rows"]) == (80, 20)
    assert 0 < read_model(Path("m.safetensors")).state.progress.epoch == answer["trials"][1]["best_epoch"] < 300


def test_when_every_candidate_diverges_the_command_fails_and_writes_no_model():
    saved(classifier(loss="squared_loss", optimizer="sgd", learning_rate=1e6), "g.gradwire")
    outcome = gradwire("sweep", "g.gradwire", "--folds", "holdout", "--jobs", 1, "--out", "m.safetensors")
    assert outcome.status == 1 and "diverged" in outcome.err and "linear model" in outcome.out
    assert not Path("m.safetensors").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--vary", "degree=1,2"], 2, "NODE.SETTING"),
        (["--folds", "1"], 2, "from 2"),
        (["--vary", "poly.degre=1,2"], 1, "Did you mean"),
        (["--csv", "curve.csv"], 1, "also an input"),
        (["--out", "model.pt"], 1, ".safetensors"),
    ],
)
def test_mistakes_are_named_before_any_work(poly, arguments, status, cause):
    outcome = gradwire("sweep", poly, *arguments)
    assert outcome.status == status and cause in outcome.err


@pytest.mark.skipif(os.name != "posix", reason="signals a process group, as a terminal does")
def test_ctrl_c_ends_the_sweep_with_its_table_and_no_traceback():
    saved(classifier(epochs=10**9), "g.gradwire")
    command = [sys.executable, main.__file__, "sweep", "g.gradwire", "--jobs", "2"]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True, start_new_session=True) as process:
        try:
            while len(workers := workers_of(process.pid)) < 2:
                assert process.poll() is None
            os.killpg(process.pid, signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 1 and "cancelled" in out
    assert err.strip() == "The sweep was cancelled, and the finished rows are kept."
    assert all(map(gone, workers))

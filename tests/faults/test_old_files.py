"""Files that an earlier Gradwire saved."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine.backends.devices import open_device
from engine.data.encoding.encode import encode_file
from engine.graph.file import read_graph
from engine.sweep.record import record_of
from engine.training.model_file import read_model
from engine.training.project import open_project
from tests.support.commands import result

each_project = pytest.mark.parametrize("name", ["parcels", "digits", "fruit", "shades"])


@pytest.fixture
def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


@each_project
def test_a_version_1_project_opens_as_a_pair_and_predicts_the_same(name, expected):
    opened = open_project(Path(f"{name}.gradwire"))
    assert opened.model and not opened.mismatch
    Path("parcels.csv").unlink()
    result("predict", f"{name}.gradwire", expected["new"], "--out", "out.npy")
    np.testing.assert_allclose(np.load("out.npy"), expected["outputs"], atol=2e-5)


@each_project
@pytest.mark.parametrize("suffix", [".safetensors", ".gradwire"])
def test_a_version_1_model_resumes_and_its_graph_repeats_the_same_run(name, expected, suffix):
    report = result("train", name + suffix, "--epochs", expected["epochs"])
    assert report["steps"] == expected["steps"]
    assert report["validation"]["loss"] == pytest.approx(expected["validation_loss"], rel=1e-3)
    last = read_model(Path(f"{name}.safetensors")).state.progress.history.points[-1]
    assert last[2] == pytest.approx(expected["last_training_loss"], rel=1e-3)
    # Only a model that is the same run, trained on, replaces its file with no backup.
    assert Path(f"{name}.backup-1.safetensors").exists() == (suffix == ".gradwire")


def test_a_version_1_graph_keeps_its_sweep(folder):
    record = record_of(graph := read_graph(folder / "swept.gradwire"))
    assert record.is_about(graph)
    assert [row.validation["loss"] for row in record.table.candidates] == pytest.approx([0.212049, 0.149057], abs=1e-6)


def test_a_version_1_model_that_was_fine_tuned_keeps_its_imported_weights(folder):
    """It is the digits' model, exported, imported and trained on."""
    model = read_model(folder / "tuned.safetensors")
    imported = replace(model, state=model.state.start).network(open_device("numpy", np.dtype(np.float32)))
    outputs = json.loads((folder / "expected.json").read_text())["digits"]["outputs"]
    x = encode_file(imported.encoder, folder / "digits_new.npy", labelled=False).x
    np.testing.assert_allclose(imported.predict(x), outputs, atol=2e-5)

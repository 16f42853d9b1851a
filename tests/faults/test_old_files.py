"""Files that an earlier Gradwire saved."""

import json
from pathlib import Path

import numpy as np
import pytest

from engine.training.model_file import read_model
from engine.training.project import open_project
from tests.support.commands import result

pytestmark = pytest.mark.parametrize("name", ["parcels", "digits"])


@pytest.fixture
def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


def test_a_version_1_project_opens_as_a_pair_and_predicts_the_same(name, expected):
    opened = open_project(Path(f"{name}.gradwire"))
    assert opened.model and not opened.mismatch
    Path("parcels.csv").unlink()
    result("predict", f"{name}.gradwire", expected["new"], "--out", "out.npy")
    np.testing.assert_allclose(np.load("out.npy"), expected["outputs"], atol=2e-5)


@pytest.mark.parametrize("suffix", [".safetensors", ".gradwire"])
def test_a_version_1_model_resumes_and_its_graph_repeats_the_same_run(name, expected, suffix):
    report = result("train", name + suffix, "--epochs", expected["epochs"])
    assert report["steps"] == expected["steps"]
    assert report["validation"]["loss"] == pytest.approx(expected["validation_loss"], rel=1e-3)
    last = read_model(Path(f"{name}.safetensors")).state.progress.history.points[-1]
    assert last[2] == pytest.approx(expected["last_training_loss"], rel=1e-3)
    # Only a model that is the same run, trained on, replaces its file with no backup.
    assert Path(f"{name}.backup-1.safetensors").exists() == (suffix == ".gradwire")

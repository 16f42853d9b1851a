import csv
import io
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from engine.training.pacing import Slices
from tests.support.commands import gradwire, result, saved
from tests.support.nets import affine, assert_same_bits, chain


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def prices():
    """price = 1000 + 30·area − 5·age exactly."""
    area, age = np.random.default_rng(0).uniform(10, 90, (2, 60)).round(1)
    lines = [f"{a},{b},{1000 + 30 * a - 5 * b:.1f}" for a, b in zip(area, age, strict=True)]
    Path("prices.csv").write_text("\n".join(["area,age,price", *lines]))
    graph = chain({"line": affine(), "loss": "squared_loss"}, optimizer="normal_equations")
    return saved(graph, "prices.gradwire")


def test_the_first_graph_learns_the_spiral_and_writes_its_sibling(spiral):
    trained = result("train", spiral, "--epochs", 150)
    assert trained["validation"]["accuracy"] >= 0.95
    assert (trained["epochs"], trained["steps"], trained["test"]) == (150, 150 * 11, None)
    assert load_file("spiral.safetensors")["first.weight"].shape == (16, 2)


def test_predictions_are_what_the_saved_weights_give(spiral):
    result("train", spiral, "--epochs", 5)
    Path("new.csv").write_text("x2,x1\n1,2\n-3,0.5\n")
    w, x = load_file("spiral.safetensors"), np.array([[2, 1], [0.5, -3]])
    for layer in ("first", "second"):
        x = np.tanh(x @ w[f"{layer}.weight"].T + w[f"{layer}.bias"])
    scores = x @ w["scores.weight"].T + w["scores.bias"]
    rows = rows_of(gradwire("predict", spiral, "new.csv").out)
    assert [int(row["prediction"]) for row in rows] == scores.argmax(axis=1).tolist()
    chances = [float(row["probability_1"]) for row in rows]
    np.testing.assert_allclose(chances, 1 / (1 + np.exp(scores[:, 0] - scores[:, 1])), rtol=1e-4)
    result("predict", spiral, "new.csv", "--out", "scores.npy")
    np.testing.assert_allclose(np.load("scores.npy"), scores, atol=1e-5)


def test_values_come_back_in_the_users_units(prices):
    trained = result("train", prices, "--data", "prices.csv")
    assert trained["equations"] == ["price = 1000 + 30·area − 5·age"]
    assert any("price" in note for note in trained["notes"])
    Path("new.csv").write_text("age,area,price\n20,50,2410\n40,20,1380\n")
    predicted = [float(row["prediction"]) for row in rows_of(gradwire("predict", prices, "new.csv").out)]
    assert predicted == pytest.approx([2400, 1400])
    assert result("evaluate", prices, "new.csv")["mse"] == pytest.approx((10**2 + 20**2) / 2)


def test_values_far_from_zero_keep_their_digits():
    Path("times.csv").write_text("a,t\n" + "".join(f"{a},{1_700_000_000 + a}\n" for a in range(40)))
    data = {"source": str(Path("times.csv").absolute()), "features": ["a"]}
    graph = chain({"line": affine(), "loss": "squared_loss"}, data=data, optimizer="sgd", learning_rate=0.5, epochs=60)
    result("train", times := saved(graph, "times.gradwire"))
    result("predict", times, "times.csv", "--out", "times.npy")
    printed = [float(row["prediction"]) for row in rows_of(gradwire("predict", times, "times.csv").out)]
    for values in (printed, np.load("times.npy").ravel()):
        np.testing.assert_allclose(values, 1_700_000_000 + np.arange(40), rtol=0, atol=0.01)


def test_predict_names_an_empty_row_that_gets_no_line(prices):
    result("train", prices, "--data", "prices.csv")
    Path("new.csv").write_text("age,area\n20,50\n,\n40,20\n\n")
    assert result("predict", prices, "new.csv")["notes"] == ["Skipped 1 empty row, such as row 3."]


def test_stopping_and_resuming_equals_not_stopping(spiral):
    common = ("--set", "training.schedule=cosine", "--set", "training.epochs=6")
    result("train", spiral, *common, "--out", "whole.safetensors")
    result("train", spiral, *common, "--epochs", 2, "--out", "parts.safetensors")
    assert result("train", "parts.safetensors")["epochs"] == 6
    assert_same_bits(load_file("whole.safetensors"), load_file("parts.safetensors"))
    assert not list(Path().glob("*backup*"))


def test_ctrl_c_writes_the_model_so_far(spiral, monkeypatch):
    advance = Slices.advance
    monkeypatch.setattr(Slices, "advance", lambda *given: (advance(*given), signal.raise_signal(signal.SIGINT)))
    outcome = gradwire("train", spiral, "--json")
    assert (outcome.status, outcome.json["steps"]) == (1, 1) and "Interrupted" in outcome.err
    assert result("trace", "spiral.safetensors")["loss"] != result("trace", spiral)["loss"]


def test_another_runs_model_is_kept_as_a_backup(spiral):
    result("train", spiral, "--epochs", 3)
    first = Path("spiral.safetensors").read_bytes()
    assert "spiral.backup-1.safetensors" in gradwire("train", spiral, "--epochs", 1).err
    assert Path("spiral.backup-1.safetensors").read_bytes() == first


def test_no_command_replaces_a_file_that_is_not_its_own(spiral):
    save_file({"w": np.ones(3)}, "theirs.safetensors")
    Path("rows.csv").write_text("x1,x2\n1,2\n")
    result("train", spiral, "--epochs", 1)
    before = {name: Path(name).read_bytes() for name in os.listdir()}  # noqa: PTH208
    assert gradwire("train", spiral, "--out", "theirs.safetensors").status == 1
    assert gradwire("train", spiral, "--out", "rows.csv").status == 1
    assert gradwire("predict", spiral, "rows.csv", "--out", "rows.csv").status == 1
    assert before == {path.name: path.read_bytes() for path in Path().iterdir()}


def test_a_model_of_another_network_is_not_taken_for_the_graphs(spiral):
    result("train", spiral, "--epochs", 1, "--set", "first.units=3")
    Path("rows.csv").write_text("x1,x2\n1,2\n")
    assert "another network" in gradwire("predict", spiral, "rows.csv").err
    assert result("predict", "spiral.safetensors", "rows.csv")["rows"] == 1


def test_another_split_starts_a_new_run(spiral):
    result("train", spiral, "--epochs", 4)
    again = result("train", "spiral.safetensors", "--epochs", 2, "--set", "data.split_seed=1")
    assert again["epochs"] == 2 and any("new run" in note for note in again["notes"])


def test_a_diverged_run_fails_but_reports_and_keeps_finite_weights(prices):
    settings = ("--set", "training.optimizer=sgd", "--set", "training.learning_rate=50")
    outcome = gradwire("train", prices, "--data", "prices.csv", "--json", *settings)
    assert outcome.status == 1 and outcome.json["findings"][0]["code"] == "diverged"
    assert np.isfinite(load_file("prices.safetensors")["line.weight"]).all()


def test_a_class_named_like_a_formula_stays_text():
    Path("odd.csv").write_text("x,kind\n" + "".join(f"{i},{'=A1' if i < 10 else '@b'}\n" for i in range(20)))
    graph = saved(chain({"scores": affine(), "loss": "softmax_loss"}, learning_rate=0.3), "odd.gradwire")
    result("train", graph, "--data", "odd.csv")
    rows = rows_of(gradwire("predict", graph, "odd.csv").out)
    assert (rows[0]["prediction"], rows[-1]["prediction"]) == ("'=A1", "'@b")


def test_vowels_from_two_formants(real_data):
    nodes = {"hidden": affine(16), "bend": "tanh", "scores": affine(), "loss": "softmax_loss"}
    data = {"source": str(real_data / "tables/vowels.csv"), "target": "vowel", "features": ["f1", "f2"]}
    graph = saved(chain(nodes, data=data, epochs=100), "vowels.gradwire")
    scores = [result("train", graph, "--set", f"data.split_seed={seed}")["validation"]["accuracy"] for seed in range(5)]
    assert np.mean(scores) >= 0.75


def test_lenet_reads_digits_after_one_epoch(real_data):
    nodes = {
        "conv1": ("conv", {"filters": 6, "size": 5, "padding": 2}), "relu1": "relu", "pool1": "pool",
        "conv2": ("conv", {"filters": 16, "size": 5}), "relu2": "relu", "pool2": "pool",
        "first": affine(120), "relu3": "relu", "second": affine(84), "relu4": "relu",
        "scores": affine(), "loss": "softmax_loss",
    }  # fmt: skip
    graph = chain(nodes, learning_rate=0.002, schedule="cosine", batch_size=64, epochs=1)
    trained = result("train", saved(graph, "lenet.gradwire"), "--data", real_data / "mnist")
    assert trained["test"]["rows"] == 10_000 and trained["test"]["accuracy"] >= 0.97

"""`export` and `import` from the command line, and fine-tuning what was imported."""

import numpy as np
import pytest

from engine.graph.structure import Structure
from engine.live.workshop import Workshop
from engine.sweep.request import with_settings
from engine.training.model_file import read_model
from engine.training.setup import load_data, resumable
from tests.support.commands import gradwire, result, saved
from tests.support.exports import assert_near, network_of, onnx_runtime, predicted
from tests.support.nets import affine, assert_same_bits, chain, start, weights_of


@pytest.fixture
def houses(tmp_path, monkeypatch):
    """A model trained on a table with a category and large numbers, and its export."""
    monkeypatch.chdir(tmp_path)
    lines = [f"{900 + 37 * i},{'abc'[i % 3]},{1e5 + 4e3 * i + 3e4 * (i % 3)}" for i in range(60)]
    (tmp_path / "houses.csv").write_text("\n".join(["area,side,price", *lines]))
    nodes = {"hidden": affine(4), "bend": "relu", "last": affine(), "loss": "squared_loss"}
    saved(chain(nodes, data={"source": "houses.csv", "target": "price"}, epochs=30), "net.gradwire")
    result("train", "net.gradwire")
    assert result("export", "net.gradwire", "--to", "onnx", "--out", "net.onnx")["files"] == ["net.onnx"]


def test_export_then_import_predicts_the_same_from_a_table(houses, tmp_path):
    result("import", "net.onnx", "--out", "again.safetensors")
    first, again = (gradwire("predict", f"{name}.safetensors", "houses.csv") for name in ("net", "again"))
    assert first.out == again.out and len(first.out.splitlines()) == 61
    assert all(node.position for node in read_model(tmp_path / "again.safetensors").graph.nodes())


def test_our_own_export_fine_tunes_under_the_scaling_that_it_learned(houses, tmp_path):
    """The new rows have another mean and lack a category, so scaling fitted afresh would wreck the net."""
    lines = (tmp_path / "houses.csv").read_text().splitlines()
    (tmp_path / "large.csv").write_text("\n".join([lines[0], *(line for line in lines[40:] if ",a," not in line)]))
    result("import", "net.onnx", "--out", "again.safetensors")
    assert "Choose data" in gradwire("train", "again.safetensors").err
    tuned = result("train", "again.safetensors", "--data", "large.csv", "--set", "data.validation=0", "--epochs", 0)
    assert tuned["train"]["mse"] == pytest.approx(result("evaluate", "net.safetensors", "large.csv")["mse"], rel=1e-4)
    assert result("train", "again.safetensors", "--epochs", 50)["train"]["mse"] < tuned["train"]["mse"]


@pytest.fixture
def stranger(houses, tmp_path):
    """The same net, as another program would have written it."""
    import onnx

    model = onnx.load("net.onnx")
    del model.metadata_props[:]
    onnx.save(model, "net.onnx")
    result("export", "net.gradwire", "--to", "data", "--out", "rows.npz")
    result("import", "net.onnx", "--out", "theirs.safetensors", "--loss", "squared_loss")
    return read_model(tmp_path / "theirs.safetensors")


def with_data(model, state, **data):
    graph = model.graph.copy()
    graph.put(graph["data"].with_settings(**data))
    dataset = load_data(Structure(graph), state)
    return start(graph, dataset, state=resumable(state, dataset))


def test_a_strangers_net_gets_unscaled_data_and_keeps_its_weights_until_it_trains(stranger):
    x = np.load("rows.npz")["x"]
    wanted = onnx_runtime("net.onnx", x)
    assert_near(network_of(stranger).predict(x), wanted)
    run = with_data(stranger, stranger.state, source="rows.npz", validation=0)
    assert_near(predicted(run.network, run.dataset.x), wanted)
    run = with_data(stranger, run.state(), source="rows.npz", validation=0.5)
    assert_near(predicted(run.network, run.dataset.x), wanted)
    run.advance(1)
    assert run.state().fingerprint == run.dataset.fingerprint
    assert with_data(stranger, stranger.state, source="rows.npz", scale="standardize").dataset.x.max() < 5


def test_reset_and_other_data_go_back_to_the_imported_weights_also_after_a_save(stranger, tmp_path):
    x = np.load("rows.npz")["x"]
    wanted = onnx_runtime("net.onnx", x)
    result("train", "theirs.safetensors", "--data", "rows.npz", "--set", "training.learning_rate=0.5", "--epochs", 3)
    tuned = read_model(tmp_path / "theirs.safetensors")
    learned, shop = network_of(tuned).predict(x), Workshop(lambda *_: None, lambda _: None, lambda: None)
    assert not np.allclose(learned, wanted, rtol=1e-2)
    shop.open(tuned.graph, tuned.state)
    shop.edit(with_settings(tuned.graph, "data", split_seed=1))
    assert_near(predicted(shop.run.network, x), wanted)
    shop.edit(tuned.graph)
    assert_near(shop.run.network.predict(x), learned)
    for _ in range(2):
        shop.reset()
        assert_near(predicted(shop.run.network, x), wanted)
        shop.run.advance(2)
    shop.reset(redraw=True)
    assert_same_bits(weights_of(shop.run), weights_of(start(tuned.graph)))
    result("train", "theirs.safetensors", "--set", "data.split_seed=2", "--epochs", 0)
    assert_near(network_of(read_model(tmp_path / "theirs.safetensors")).predict(x), wanted)


def test_a_layer_given_another_way_to_start_stays_so_after_reset(stranger):
    shop, graph = Workshop(lambda *_: None, lambda _: None, lambda: None), stranger.graph
    shop.open(graph := with_settings(graph, "data", source="rows.npz"), stranger.state)
    first, last = (node.id for node in graph.nodes() if node.type == "affine")
    shop.edit(with_settings(graph, last, init="zeros"))
    shop.run.advance(2)
    shop.reset()
    weights = weights_of(shop.run)
    assert not weights[last, "weight"].any()
    np.testing.assert_array_equal(weights[first, "weight"], stranger.state.arrays[f"value/weight/{first}"])


def test_a_sweep_starts_from_the_imported_weights_under_their_scaling(houses):
    result("import", "net.onnx", "--out", "again.safetensors")
    options = "--set", "data.source=houses.csv", "--vary", "training.epochs=0", "--folds", 3, "--jobs", 1
    swept = result("sweep", "again.safetensors", *options, "--out", "best.safetensors")
    wanted = result("evaluate", "net.safetensors", "houses.csv")["mse"]
    for scores in swept["trials"][0]["validation"], swept["final"]["train"]:
        assert scores["mse"] == pytest.approx(wanted, rel=1e-4)


def test_data_of_another_width_is_refused_for_an_imported_net(stranger):
    refusal = gradwire("train", "theirs.safetensors", "--data", "curve")
    assert refusal.status == 1 and "takes rows of 4 values, but this data's are 1" in refusal.err


def test_the_zoos_mnist_net_fine_tunes(real_data, tmp_path):
    out = tmp_path / "digits.safetensors"
    result(
        "import", real_data / "onnx" / "models" / "zoo_mnist_8" / "model.onnx", "--out", out, "--loss", "softmax_loss"
    )
    before = result("train", out, "--data", "mnist_5k", "--epochs", 0)
    after = result("train", out, "--epochs", 1)
    assert before["validation"]["accuracy"] > 0.97 and after["validation"]["accuracy"] > 0.97
    assert after["train"]["loss"] < before["train"]["loss"]


@pytest.mark.parametrize("out", ["houses.csv", "net.safetensors", "net.gradwire", ".", "missing/net.py"])
def test_an_export_never_replaces_the_users_data_or_model(houses, tmp_path, out):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert gradwire("export", "net.gradwire", "--to", "numpy", "--out", out).status == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_import_keeps_the_model_that_was_there(houses, tmp_path):
    before = (tmp_path / "net.safetensors").read_bytes()
    assert "kept as" in gradwire("import", "net.onnx").err
    assert (tmp_path / "net.backup-1.safetensors").read_bytes() == before

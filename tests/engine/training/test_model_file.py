import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from engine.backends.devices import open_device
from engine.errors import UserError
from engine.graph.file import format_graph
from engine.training.model_file import Model, read_model, write_model
from engine.training.project import open_project, save_project
from tests.support.nets import affine, assert_same_bits, chain, dataset_of, start, trained, weights_of

NODES = {"first": affine(5), "bend": "relu", "scores": affine(), "loss": "softmax_loss"}


@pytest.fixture(scope="module")
def run():
    return trained(chain(NODES, epochs=2))


@pytest.fixture
def saved(run, tmp_path):
    write_model(Model(run.analysis.graph, run.state()), tmp_path / "net.safetensors")
    return tmp_path / "net.safetensors"


def test_weights_are_under_their_nodes_names_in_pytorchs_layout(tmp_path):
    graph = chain({"conv": ("conv", {"filters": 4, "size": [2, 3]}), **NODES}, epochs=1)
    graph.put(replace(graph["conv"], id='my "édge" / finder'))
    run = trained(graph, dataset_of(np.random.default_rng(0).random((4, 3, 5, 5)), [0, 1, 0, 1], classes=2))
    write_model(Model(graph, run.state()), tmp_path / "net.safetensors")
    tensors = load_file(tmp_path / "net.safetensors")
    assert tensors['my "édge" / finder.weight'].shape == (4, 3, 2, 3)
    assert (tensors["first.weight"] == weights_of(run)["first", "weight"]).all()
    assert_same_bits(read_model(tmp_path / "net.safetensors").state.arrays, run.state().arrays)


@pytest.mark.parametrize("nodes", [NODES, {"near": "nearest_neighbors"}])
def test_a_model_predicts_without_its_data(tmp_path, nodes):
    table = tmp_path / "table.csv"
    table.write_text("a,b,kind\n" + "".join(f"{i},{i * i % 7},{'xy'[i % 2]}\n" for i in range(30)))
    run = trained(chain(nodes, data={"source": str(table), "target": "kind"}, epochs=2))
    write_model(Model(run.analysis.graph, run.state()), tmp_path / "net.safetensors")
    table.unlink()
    model = read_model(tmp_path / "net.safetensors")
    network = model.network(open_device("numpy", np.dtype("float32")))
    assert (network.predict(run.dataset.x) == run.network.predict(run.dataset.x)).all()
    assert model.state.encoder == run.dataset.encoder


def test_saved_weights_go_on_unless_their_start_is_changed_afterwards(run, saved):
    model = read_model(saved)
    assert_same_bits(weights_of(start(model.graph, state=model.state)), weights_of(run))
    zeroed = start(chain(NODES | {"first": affine(5, init="zeros")}), state=model.state)
    assert not weights_of(zeroed)["first", "weight"].any()


def rewrite(path, change):
    with safe_open(path, "np") as file:
        metadata = file.metadata()
    tensors = {name: tensor.copy() for name, tensor in load_file(path).items()}
    change(metadata, tensors)
    save_file(tensors, path, metadata)


def in_progress(**changes):
    def change(metadata, _):
        record = json.loads(metadata["run"])
        record["progress"] |= changes
        metadata["run"] = json.dumps(record)

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda metadata, _: metadata.pop("format"), "not a Gradwire model"),
        (lambda metadata, _: metadata.update(version="2"), "newer Gradwire"),
        (lambda metadata, _: metadata.update(graph="{"), "not valid JSON"),
        (lambda metadata, _: metadata.update(run="[]"), "damaged"),
        (in_progress(step=-1), "damaged"),
        (in_progress(epoch="many"), "progress.epoch"),
        (lambda _, tensors: tensors.pop(".history"), "damaged"),
        (lambda _, tensors: tensors.update({"ghost.weight": np.zeros(2)}), "ghost.weight"),
        (lambda _, tensors: tensors.update({"first.bias": np.zeros(5, int)}), "neither float32 nor float64"),
        (lambda _, tensors: tensors.update({"first.bias": np.zeros(4)}), "no trained bias"),
        (lambda _, tensors: tensors.pop("scores.weight"), "no trained weight"),
    ],
)
def test_a_faulty_model_is_refused_in_a_sentence(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(UserError, match=message):
        read_model(saved).network(open_device("numpy", np.dtype("float32")))


@pytest.mark.parametrize("kept", [0, 5, 200, -4])
def test_a_model_that_is_cut_short_is_refused(saved, kept):
    saved.write_bytes(saved.read_bytes()[:kept])
    with pytest.raises(UserError, match=r"net\.safetensors: it is damaged or cut short"):
        read_model(saved)


def test_another_runs_model_is_kept_as_a_backup_and_ones_own_is_not(run, saved):
    earlier, model = saved.read_bytes(), Model(run.analysis.graph, run.state())
    second = write_model(model, saved)
    assert second.backup.read_bytes() == earlier
    assert write_model(model, saved, supersedes=[second.stamp]).backup is None


def test_a_strangers_file_is_never_replaced(run, tmp_path):
    save_file({"theirs": np.ones(3)}, tmp_path / "net.safetensors")
    with pytest.raises(UserError, match="will not be replaced"):
        save_project(run.analysis.graph, run.state(), tmp_path / "net.gradwire")
    assert [path.name for path in tmp_path.iterdir()] == ["net.safetensors"]
    assert list(load_file(tmp_path / "net.safetensors")) == ["theirs"]


def test_a_graph_takes_up_its_sibling_and_says_when_they_do_not_belong_together(run, tmp_path):
    path, graph = tmp_path / "net.gradwire", run.analysis.graph
    save_project(graph, run.state(), path)
    opened = open_project(path)
    assert opened.mismatch is None
    assert_same_bits(opened.model.state.arrays, run.state().arrays)
    path.write_bytes(format_graph(graph, tmp_path))
    assert "not saved together" in open_project(path).mismatch
    path.write_bytes(format_graph(chain(NODES | {"bend": "tanh"}), tmp_path))
    assert "another network" in open_project(path).mismatch


def test_saving_an_untrained_graph_keeps_the_old_weights_as_a_backup(run, saved):
    earlier = saved.read_bytes()
    assert save_project(run.analysis.graph, None, saved.with_suffix(".gradwire")).backup.read_bytes() == earlier
    assert open_project(saved.with_suffix(".gradwire")).model is None

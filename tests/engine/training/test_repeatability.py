"""A run's bits depend on its seed, and not on how it was paced, watched, stopped or saved."""

from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest

from engine.training import run as run_module
from engine.training.model_file import Model, read_model, write_model
from tests.support.nets import BACKENDS, affine, assert_same_bits, chain, one_pass, start, trained, weights_of

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
NODES = {
    "first": affine(12),
    "norm": "batch_norm",
    "bend": "relu",
    "drop": ("dropout", {"rate": 0.2}),
    "scores": affine(),
    "loss": "softmax_loss",
}
TRAININGS = {
    "adam and cosine": {"schedule": "cosine", "epochs": 5},
    "momentum and step in float64": {"optimizer": "momentum", "schedule": "step", "epochs": 5, "precision": "float64"},
    "early stopping": {"optimizer": "rmsprop", "learning_rate": 0.2, "patience": 3, "epochs": 40},
}
trainings = pytest.mark.parametrize("training", TRAININGS.values(), ids=TRAININGS)


def noisy(**training):
    """33 training rows, so that the fifth batch of each epoch has one."""
    return chain(NODES, data={"samples": 66, "validation": 0.5}, batch_size=8, **training)


def assert_same_run(first, second):
    a, b = first.state(), second.state()
    assert_same_bits(a.arrays, b.arrays)
    np.testing.assert_array_equal(a.progress.history.table(), b.progress.history.table())
    assert replace(a.progress, history=None) == replace(b.progress, history=None)


def reopened(run, path, backend):
    path.unlink(missing_ok=True)
    write_model(Model(run.analysis.graph, run.state()), path)
    model = read_model(path)
    return start(model.graph, None, backend, model.state)


def test_the_same_seed_gives_the_same_bits_and_another_does_not(backend):
    first, again, other = (trained(noisy(epochs=3, seed=seed), backend=backend) for seed in (1, 1, 2))
    assert_same_run(first, again)
    assert (weights_of(first)["first", "weight"] != weights_of(other)["first", "weight"]).all()


def test_names_and_the_order_of_the_file_do_not_change_the_bits(backend):
    graph = noisy(epochs=2)
    for node in graph.nodes():
        graph.put(replace(node, id=f"my {node.id}", order=100 - node.order))
    assert_same_run(trained(graph, backend=backend), trained(noisy(epochs=2), backend=backend))


@trainings
@pytest.mark.parametrize("long_epochs", [False, True])
def test_slicing_and_looking_inside_change_nothing(backend, training, long_epochs, monkeypatch):
    if long_epochs:
        monkeypatch.setattr(run_module, "LONG_EPOCH", 0)
        monkeypatch.setattr(run_module, "POINTS_PER_LONG_EPOCH", 3)
    sliced, slices = start(noisy(**training), backend=backend), cycle([1, 3, 2, 11])
    while not sliced.finished:
        sliced.advance(next(slices))
        one_pass(sliced), sliced.network.predict(sliced.dataset.x), sliced.state()
    assert_same_run(sliced, trained(noisy(**training), backend=backend))


@trainings
def test_saving_and_resuming_mid_epoch_equals_not_stopping(backend, training, tmp_path):
    run = start(noisy(**training), backend=backend)
    while not run.finished:
        run.advance(7)
        run = reopened(run, tmp_path / "run.safetensors", backend)
    assert run.stopped_early == ("patience" in training)
    assert_same_run(run, trained(noisy(**training), backend=backend))


@trainings
def test_stopping_at_an_epoch_and_going_on_equals_not_stopping(backend, training, tmp_path):
    run = start(noisy(**training), backend=backend)
    run.stop_at(3)
    run.advance()
    assert run.finished and run.progress.epoch == 3
    run = reopened(run, tmp_path / "run.safetensors", backend)
    run.advance()
    assert_same_run(run, trained(noisy(**training), backend=backend))


def test_a_run_goes_on_from_another_backend(backend):
    graph = noisy(epochs=4, precision="float64", optimizer="momentum")
    first = start(graph)
    first.advance(7)
    second = start(graph, None, backend, first.state())
    first.advance(), second.advance()
    for slot, weight in weights_of(first).items():
        np.testing.assert_allclose(weights_of(second)[slot], weight, atol=1e-9)

import tracemalloc

import numpy as np
import pytest

from engine.errors import NodeError, UserError
from engine.training import history, store
from engine.training.measures import measure
from tests.support.nets import BACKENDS, affine, assert_same_bits, chain, dataset_of, start, trained, weights_of

backends = pytest.mark.parametrize("backend", BACKENDS)
CLASSIFIER = {"first": affine(16), "bend": "tanh", "scores": affine(), "loss": "softmax_loss"}
LINE = {"line": affine(init="zeros"), "loss": "squared_loss"}


@backends
@pytest.mark.parametrize(("batch_size", "steps"), [(1, 10), (3, 4), (9, 2), (10, 1), (1000, 1), ("all", 1)])
def test_an_epoch_meets_each_training_row_once(backend, batch_size, steps):
    """Each row has a weight of its own, which a step on the summed loss moves from 0 to half of its target."""
    nodes = {"line": affine(init="zeros", use_bias=False), "loss": ("squared_loss", {"reduction": "sum"})}
    graph = chain(nodes, optimizer="sgd", learning_rate=0.5, epochs=1, batch_size=batch_size)
    run = trained(graph, dataset_of(np.eye(12), np.full(12, 2), validation=2), backend)
    assert run.progress.step == steps
    assert weights_of(run)["line", "weight"].tolist() == [[1] * 10 + [0] * 2]


@backends
def test_a_constant_column_and_a_class_missing_from_each_split_do_no_harm(backend):
    x = np.column_stack([np.repeat([-1, 0, 1, 0], 10), np.full(40, 5)])
    data = dataset_of(x, np.repeat([0, 1, 2, 1], 10), classes=4, validation=10)
    data.y[-1] = 3
    nodes = {"norm": "batch_norm", **CLASSIFIER, "loss": ("softmax_loss", {"class_weight": "balanced"})}
    run = trained(chain(nodes, epochs=150), data, backend)
    scores = measure(run.network, run.data, data.validation)
    assert (scores["accuracy"], scores["balanced_accuracy"]) == (0.9, 0.5)
    assert np.isfinite(scores["loss"])


@backends
def test_early_stopping_goes_back_to_the_best_weights(backend):
    settings = {"data": {"samples": 40, "noise": 1.0}, "learning_rate": 0.05, "batch_size": 4}
    run = trained(chain(CLASSIFIER, patience=6, **settings), backend=backend)
    losses = run.progress.history.table()[1:, history.COLUMNS.index("validation_loss")]
    best = int(losses.argmin()) + 1
    assert run.stopped_early and (run.progress.best_epoch, run.progress.epoch) == (best, best + 6)
    assert_same_bits(weights_of(run), weights_of(trained(chain(CLASSIFIER, epochs=best, **settings), backend=backend)))


def test_a_finished_run_can_train_more():
    run = trained(chain(CLASSIFIER, epochs=2))
    run.train_more()
    run.advance()
    assert_same_bits(weights_of(run), weights_of(trained(chain(CLASSIFIER, epochs=4))))


@backends
@pytest.mark.parametrize("steps", [1, 7, 10**6])
@pytest.mark.parametrize("in_memory", [0, 2**20])
def test_a_diverged_run_stands_at_its_last_finite_step(backend, steps, in_memory, monkeypatch):
    """The miss is −1, then 8, −64…, so its square first passes float32's 2¹²⁸ in step 23."""
    monkeypatch.setattr(store, "LARGEST_IN_MEMORY", in_memory)
    nodes = LINE | {"line": affine(init="zeros", use_bias=False)}
    run = start(chain(nodes, optimizer="sgd", learning_rate=9, batch_size=1), dataset_of([[1]] * 5, [1] * 5), backend)
    while not run.finished:
        run.advance(steps)
    divergence = run.progress.divergence
    assert (divergence.step, divergence.key, divergence.phase, run.progress.step) == (23, "loss", "forward", 22)
    assert weights_of(run)["line", "weight"].item() == pytest.approx(1 - 8.0**22, rel=1e-5)


@backends
def test_a_nan_is_traced_to_its_node_through_a_relu(backend):
    run = trained(chain({"log": "log", "bend": "relu", **LINE}), dataset_of([[1], [-1]], [0, 1]), backend)
    assert (run.progress.divergence.step, run.progress.divergence.key) == (1, "log")
    assert np.isfinite(weights_of(run)["line", "weight"]).all()


@backends
def test_a_target_in_huge_units_is_not_taken_for_divergence(backend, tmp_path):
    x = np.linspace(0, 1, 50)
    np.savetxt(tmp_path / "t.csv", np.column_stack([x, 2e30 * x]), delimiter=",", header="radius,mass", comments="")
    run = start(chain(LINE, data={"source": str(tmp_path / "t.csv"), "target": "mass"}, batch_size=4), backend=backend)
    for _ in range(3):
        run.advance(5)
        run.state()
    assert run.progress.divergence is None
    error = run.network.score(run.data, run.dataset.validation)[1]
    assert error == pytest.approx(measure(run.network, run.data, run.dataset.validation)["mse"] ** 0.5, rel=1e-4)


@backends
@pytest.mark.parametrize(
    ("nodes", "culprit", "message"),
    [
        ({"wide": affine(10**9), **LINE}, "wide", "TB for its weights"),
        (
            {"big": ("upsample", {"factor": 20_000}), "pool": ("pool", {"global": True}), **LINE},
            "big",
            "TB for a batch",
        ),
    ],
)
def test_a_graph_that_cannot_fit_is_refused_before_allocation(backend, nodes, culprit, message):
    data = dataset_of(np.zeros((4, 1, 32, 32)), np.zeros(4))
    start(chain(LINE), data, backend)
    tracemalloc.start()
    with pytest.raises(NodeError, match=message) as refusal:
        start(chain(nodes), data, backend)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refusal.value.id == culprit and peak < 20e6


@backends
def test_eight_bit_images_stay_eight_bit_until_batched(backend, tmp_path):
    images = np.random.default_rng(0).integers(256, size=(20, 1, 6, 6), dtype=np.uint8)
    np.savez(tmp_path / "images.npz", x=images, y=np.arange(20) % 2)
    run = start(chain(CLASSIFIER, data={"source": str(tmp_path / "images.npz")}), backend=backend)
    assert run.data.x.dtype == np.uint8
    np.testing.assert_allclose(run.network.compute((("data", "x"),), run.data)[0], images / 255, rtol=1e-6)


def test_a_net_with_no_loss_predicts_and_says_why_it_cannot_train():
    run = start(chain({"line": affine(3)}), dataset_of(np.ones((4, 2))))
    assert run.network.predict(np.ones((2, 2))).shape == (2, 3)
    with pytest.raises(UserError, match="Add a loss"):
        run.advance()


def test_history_stays_bounded_and_keeps_its_ends(monkeypatch):
    monkeypatch.setattr(history, "MOST_POINTS", 16)
    curves = history.History()
    for epoch in range(1000):
        curves.add((epoch, epoch, 1, 1, 1, 1))
        assert (curves.points[0][0], curves.points[-1][0]) == (0, epoch) and len(curves.points) <= 16
    gaps = np.diff(curves.table()[:, 0])
    assert gaps.min() > 0 and gaps.max() <= 1000 / 6

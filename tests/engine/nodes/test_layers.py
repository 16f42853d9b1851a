import math

import numpy as np
import pytest

from engine.backends import windows
from engine.errors import UserError
from tests.support.nets import BACKENDS, affine, chain, dataset_of, graph_of, one_pass, start, trained, weights_of

backends = pytest.mark.parametrize("backend", BACKENDS)


@pytest.mark.parametrize(
    ("settings", "after", "spread"),
    [
        ({}, {"bend": "relu"}, math.sqrt(2 / 300)),
        ({}, {"norm": "batch_norm", "bend": "gelu"}, math.sqrt(2 / 300)),
        ({}, {"bend": "tanh", "later": "relu"}, math.sqrt(2 / 500)),
        ({}, {"next": affine(2), "bend": "relu"}, math.sqrt(2 / 500)),
        ({"init": "he"}, {}, math.sqrt(2 / 300)),
        ({"init": "normal", "init_scale": 0.5}, {}, 0.5),
        ({"init": "uniform", "init_scale": 0.3}, {}, 0.3 / math.sqrt(3)),
        ({"init": "zeros"}, {}, 0),
    ],
)
def test_starting_weights_suit_the_next_activation(settings, after, spread):
    weights = weights_of(start(chain({"layer": affine(200, **settings), **after}), dataset_of(np.zeros((2, 300)))))
    assert weights["layer", "weight"].shape == (200, 300)
    assert weights["layer", "weight"].std() == pytest.approx(spread, rel=0.02)
    assert abs(weights["layer", "weight"].mean()) <= 0.02 * spread
    assert not weights["layer", "bias"].any()


@backends
def test_typed_in_weights_compute_xor(backend):
    layers = {"hidden": affine(2, weight=[[1, 1], [1, 1]], bias=[0, -1]), "bend": "relu"}
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    run = start(chain({**layers, "last": affine(1, weight=[1, -2])}), dataset_of(x), backend)
    assert run.network.predict(x).ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("weight", "message"),
    [([[1, 2], [3, 4], [5, 6]], "2×3 numbers, not 3×2"), ([[1], [2, 3]], "equal length"), (["a"], "must be a number")],
)
def test_typed_in_weights_that_do_not_fit_are_refused(weight, message):
    with pytest.raises(UserError, match=message):
        start(chain({"layer": affine(2, weight=weight)}), dataset_of(np.zeros((1, 3))))


@backends
def test_a_scalar_circuit_gives_the_gradients_worked_by_hand(backend):
    """f = (a + b)·c at a = −2, b = 5, c = −4."""
    nodes = {name: ("parameter", {"value": value}) for name, value in zip("abc", (-2, 5, -4), strict=True)}
    wires = [("a", "q"), ("b", "q"), ("q", "f"), ("c", "f")]
    graph = graph_of({"data": "input", **nodes, "q": "add", "f": "multiply"}, wires)
    seen = one_pass(start(graph, dataset_of([[0]]), backend))
    assert seen.objective == -12
    assert [seen.weight_gradients[name, "weight"].item() for name in "abc"] == [-4, -4, 3]


@backends
def test_frozen_layers_stay_while_those_before_them_learn(backend):
    nodes = {
        "first": affine(4),
        "frozen": affine(4, frozen=True, bias=1),
        "norm": ("batch_norm", {"frozen": True}),
        "scores": affine(),
        "loss": "softmax_loss",
    }
    run = start(chain(nodes, epochs=2, l2=0.1), backend=backend)
    before = weights_of(run)
    run.advance()
    moved = {key for (key, name), after in weights_of(run).items() if (after != before[key, name]).any()}
    assert moved == {"first", "scores"}


@backends
@pytest.mark.parametrize("shape", [(3,), (3, 1, 1), (3, 2, 2)])
def test_batch_norm_follows_pytorch_through_a_last_batch_of_one_row(backend, shape):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    x, y = rng.normal(3, 2, (9, *shape)), rng.normal(size=(9, math.prod(shape)))
    training = {"optimizer": "sgd", "batch_size": 4, "epochs": 3, "shuffle": False, "precision": "float64"}
    run = trained(chain({"norm": "batch_norm", "loss": "squared_loss"}, **training), dataset_of(x, y), backend)

    norm = (torch.nn.BatchNorm1d if len(shape) == 1 else torch.nn.BatchNorm2d)(3).double()
    optimizer = torch.optim.SGD(norm.parameters(), 0.01)
    for rows, targets in list(zip(torch.tensor(x).split(4), torch.tensor(y).split(4), strict=True)) * 3:
        optimizer.zero_grad()
        norm.train(rows[:, 0].numel() > 1)
        ((norm(rows).flatten(1) - targets).square().sum() / 2 / len(rows)).backward()
        optimizer.step()
    for (_, name), ours in weights_of(run).items():
        np.testing.assert_allclose(ours, norm.state_dict()[name], rtol=1e-9)
    np.testing.assert_allclose(run.network.predict(x), norm.eval()(torch.tensor(x)).detach(), rtol=1e-9)


@backends
@pytest.mark.parametrize(("rescale", "kept", "predicted"), [("training", 4 / 3, 1), ("prediction", 1, 0.75)])
def test_both_forms_of_dropout_predict_their_training_mean(backend, rescale, kept, predicted):
    x = np.ones((200, 100))
    run = start(chain({"drop": ("dropout", {"rate": 0.25, "rescale": rescale})}), dataset_of(x), backend)
    first, again, second = (one_pass(run, step) for step in (0, 0, 1))
    values = first.values["drop", "out"]
    assert np.unique(values).tolist() == pytest.approx([0, kept])
    assert (values == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert (first.gradients["data", "x"] == values).all()
    assert (again.values["drop", "out"] == values).all()
    assert ((second.values["drop", "out"] == 0) & (values == 0)).mean() == pytest.approx(0.25**2, abs=0.01)
    assert (run.network.predict(x) == predicted).all()


@backends
def test_a_linear_autoencoder_finds_the_principal_plane(backend):
    x = np.random.default_rng(0).normal(size=(64, 5)) * [3, 2, 0.3, 0.2, 0.1]
    nodes = {"code": affine(2), "back": affine(), "loss": "squared_loss"}
    graph = chain(nodes, target="data.x", epochs=600, batch_size="all", learning_rate=0.05, schedule="cosine")
    run = trained(graph, dataset_of(x), backend)
    left_out = np.linalg.eigvalsh(np.cov(x.T, bias=True))[:3].sum()
    assert run.network.score(run.data, run.dataset.train)[0] == pytest.approx(left_out / 2, rel=0.01)


@backends
def test_an_image_autoencoder_fits_its_last_filters_to_the_image(backend):
    x = np.random.default_rng(0).random((8, 3, 2, 2)).repeat(2, 2).repeat(2, 3)
    nodes = {"down": ("pool", {"mode": "average"}), "up": "upsample", "back": ("conv", {"filters": "auto", "size": 1})}
    graph = chain({**nodes, "loss": "squared_loss"}, target="data.x", epochs=300, learning_rate=0.05)
    np.testing.assert_allclose(trained(graph, dataset_of(x), backend).network.predict(x), x, atol=0.01)


def test_the_reference_convolution_gives_the_same_a_few_rows_at_a_time(monkeypatch):
    graph = chain({"conv": ("conv", {"groups": 2, "padding": 1}), "bend": "tanh"}, precision="float64")
    run = start(graph, dataset_of(np.random.default_rng(0).normal(size=(5, 2, 4, 4))))
    whole = one_pass(run)
    monkeypatch.setattr(windows, "MOST_PATCH_VALUES", 2 * 2 * 9 * 16)
    parts = one_pass(run)
    np.testing.assert_allclose(parts.gradients["data", "x"], whole.gradients["data", "x"], rtol=1e-12)
    np.testing.assert_allclose(parts.weight_gradients["conv", "weight"], whole.weight_gradients["conv", "weight"])

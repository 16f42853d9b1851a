import math

import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp, softmax

from engine.errors import UserError
from tests.support.nets import BACKENDS, affine, chain, dataset_of, graph_of, one_pass, start

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
EXTREME = np.array([[1e4, -1e4, 0], [-1e4, 1e4, 1e4], [-1e4, -1e4, -1e4], [1e4, 1e4, 1e4], [40, -3, 0.5]])
LABELS = np.array([1, 0, 2, 1, 1])
ONE_HOT = np.eye(3)[LABELS]


def loss_and_gradient(backend, nodes, scores, y, classes=0):
    seen = one_pass(start(chain(nodes), dataset_of(scores, y, classes=classes), backend))
    return seen.objective, seen.gradients["data", "x"]


@pytest.mark.parametrize("squash", [{}, {"squash": "softmax"}])
def test_the_softmax_loss_is_exact_for_huge_scores(backend, squash):
    loss, gradient = loss_and_gradient(backend, {**squash, "loss": "softmax_loss"}, EXTREME, LABELS, 3)
    assert loss == pytest.approx(np.mean(logsumexp(EXTREME, 1) - EXTREME[range(5), LABELS]), rel=1e-6)
    np.testing.assert_allclose(gradient, (softmax(EXTREME, 1) - ONE_HOT) / 5, atol=1e-6)


@pytest.mark.parametrize("squash", [{}, {"squash": "sigmoid"}])
def test_the_logistic_loss_is_exact_for_huge_scores(backend, squash):
    loss, gradient = loss_and_gradient(backend, {**squash, "loss": "logistic_loss"}, EXTREME, LABELS, 3)
    assert loss == pytest.approx(-log_expit((2 * ONE_HOT - 1) * EXTREME).sum() / 5, rel=1e-6)
    np.testing.assert_allclose(gradient, (expit(EXTREME) - ONE_HOT) / 5, atol=1e-6)


def test_sigmoids_before_the_softmax_loss_are_divided_by_their_sum(backend):
    loss, gradient = loss_and_gradient(backend, {"squash": "sigmoid", "loss": "softmax_loss"}, EXTREME, LABELS, 3)
    logs = log_expit(EXTREME)
    assert loss == pytest.approx(np.mean(logsumexp(logs, 1) - logs[range(5), LABELS]), rel=1e-6)
    np.testing.assert_allclose(gradient, (softmax(logs, 1) - ONE_HOT) * expit(-EXTREME) / 5, atol=1e-6)


def test_a_softmax_before_the_logistic_loss_is_exact_for_huge_scores(backend):
    loss, gradient = loss_and_gradient(backend, {"squash": "softmax", "loss": "logistic_loss"}, EXTREME, LABELS, 3)
    # Each class's term is ln Σ eˢ over all classes, less ln Σ eˢ over those that agree with its label.
    agreeing = np.eye(3)[:, None] == ONE_HOT.T[:, :, None]
    kept = np.where(agreeing, EXTREME, -np.inf)
    assert loss == pytest.approx((logsumexp(EXTREME, 1) - logsumexp(kept, 2)).sum() / 5, rel=1e-6)
    np.testing.assert_allclose(gradient, (softmax(EXTREME, 1) - softmax(kept, 2)).sum(0) / 5, atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "wanted"),
    [
        ("squared_loss", (0.25 + 9 + 1e8) / 2 / 2),
        ("absolute_loss", (0.5 + 3 + 1e4) / 2),
        ("huber_loss", (0.125 + 2.5 + 9999.5) / 2),
        (("huber_loss", {"delta": 4}), (0.125 + 4.5 + 4 * 9998) / 2),
        (("absolute_loss", {"reduction": "sum", "factor": 3}), 3 * (0.5 + 3 + 1e4)),
    ],
)
def test_a_loss_sums_over_outputs_and_averages_over_rows(backend, loss, wanted):
    found, _ = loss_and_gradient(backend, {"loss": loss}, [[1.5, -2], [1, -9999]], np.ones((2, 2)))
    assert found == pytest.approx(wanted, rel=1e-6)


def test_the_hinge_loss_sums_over_the_wrong_classes(backend):
    loss, gradient = loss_and_gradient(backend, {"loss": "hinge_loss"}, [[2, 3, 1.5, -1e4]], [0], 4)
    assert loss == 2 + 0.5
    assert gradient.tolist() == [[-2, 1, 1, 0]]


@pytest.mark.parametrize(
    ("loss", "wanted"), [("hinge_loss", (3 + 0.75) / 2), ("logistic_loss", -(log_expit(-2) + log_expit(0.25)) / 2)]
)
def test_with_one_output_the_second_class_is_the_positive_one(backend, loss, wanted):
    assert loss_and_gradient(backend, {"loss": loss}, [[2], [0.25]], [0, 1], 2)[0] == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize(("loss", "outputs"), [("softmax_loss", 2), ("logistic_loss", 1)])
@pytest.mark.parametrize("written", ["balanced", [0.5, 3], {"b": 4}])
def test_class_weights_scale_each_row_as_in_scikit_learn(backend, loss, outputs, written):
    from sklearn.metrics import log_loss
    from sklearn.utils.class_weight import compute_sample_weight

    scores, y = np.random.default_rng(0).normal(size=(8, outputs)), np.array([0, 0, 1, 0, 0, 0, 1, 0])
    theirs = written if written == "balanced" else {0: 1, 1: 4} if "b" in written else dict(enumerate(written))
    chances = softmax(scores, 1) if outputs == 2 else expit(scores)
    wanted = log_loss(y, chances, sample_weight=compute_sample_weight(theirs, y), normalize=False) / 8
    found, _ = loss_and_gradient(backend, {"loss": (loss, {"class_weight": written})}, scores, y, 2)
    assert found == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(("written", "message"), [([1, 2], "2 weights for 3 classes"), ({"z": 1}, "no class")])
def test_class_weights_that_do_not_fit_are_refused(backend, written, message):
    with pytest.raises(UserError, match=message):
        loss_and_gradient(backend, {"loss": ("softmax_loss", {"class_weight": written})}, EXTREME, LABELS, 3)


def test_penalties_count_in_the_objective_but_not_in_the_reported_loss(backend):
    nodes = {
        "data": "input",
        "own": affine(1, weight=-2, bias=5, l2=1),
        "shared": affine(1, weight=3, bias=7),
        "first": ("squared_loss", {"factor": 0.5}),
        "second": "absolute_loss",
    }
    wires = [("data", "own"), ("own", "shared"), ("shared", "first"), ("own", "second")]
    wires += [("data.y", "first.target"), ("data.y", "second.target")]
    run = start(graph_of(nodes, wires, l1=0.1, l2=0.01), dataset_of([[1]], [0]), backend)
    losses = 0.5 * 16**2 / 2 + 3
    assert run.network.score(run.data, run.dataset.train)[0] == losses
    assert math.isclose(one_pass(run).objective, losses + 0.1 * (2 + 3) + 1 * 4 + 0.01 * 9, rel_tol=1e-6)

"""A sweep's numbers, against scikit-learn and formulas."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from engine.data.prepare import prepare
from engine.graph.structure import Structure
from engine.sweep.study import plan_study
from engine.sweep.table import score_text
from tests.support.nets import affine, chain, graph_of
from tests.support.sweeps import classifier, cubic, polynomial, request_of, swept, write_table


@pytest.fixture
def curve(tmp_path):
    x, y = cubic()
    return {"source": write_table(tmp_path / "curve.csv", x=x, y=y), "target": "y"}


def arrays_and_folds(graph):
    structure, division = Structure(graph), plan_study(request_of(graph)).entries[0].division
    data = prepare(structure.data.model_copy(update={"scale": "none"}), structure.target_use, dtype=np.float64)
    return data.x, data.y, [division.sides(fold, stops_early=False)[::2] for fold in range(5)]


def test_leave_one_out_over_the_degree_matches_scikit_learn(curve):
    (x, y), table, errors = cubic(), swept(polynomial(curve), "poly.degree=1..8", folds="loo"), []
    for degree, row in enumerate(table.candidates, 1):
        model = make_pipeline(StandardScaler(), PolynomialFeatures(degree), LinearRegression())
        theirs = cross_validate(
            model, x[:, None], y, cv=LeaveOneOut(), scoring="neg_mean_squared_error", return_train_score=True
        )
        errors.append(-theirs["test_score"].mean())
        assert row.validation["mse"] == pytest.approx(errors[-1], rel=1e-8)
        assert row.validation["mse_std"] == pytest.approx(theirs["test_score"].std(), rel=1e-8)
        assert row.train["mse"] == pytest.approx(-theirs["train_score"].mean(), rel=1e-8)
        # One unit for all folds, though each standardised the target in its own way.
        assert row.validation["loss"] == pytest.approx(errors[-1] / 2 / y.var(), rel=1e-8)
    assert table.best.candidate.settings == {"poly.degree": np.argmin(errors) + 1}
    constant, linear = table.baselines
    assert constant.validation["mse"] == pytest.approx(y.var() * (len(y) / (len(y) - 1)) ** 2)
    assert linear.validation["mse"] == pytest.approx(errors[0])


def test_scaling_the_target_or_not_gives_the_same_loss_for_the_same_fit(curve):
    scaled, raw = swept(polynomial(curve), "data.scale=auto,none").candidates
    assert raw.validation["loss"] == pytest.approx(scaled.validation["loss"])


def test_a_summed_loss_is_compared_by_the_row(curve):
    mean, total = (swept(polynomial(curve, ("squared_loss", {"reduction": r}))).best for r in ("mean", "sum"))
    assert total.validation["loss"] == pytest.approx(mean.validation["loss"])


@pytest.mark.parametrize(
    ("loss", "variation"),
    [("softmax_loss", "loss.factor=1,0.01"), ("hinge_loss", "loss.margin=1,0"), ("huber_loss", "loss.delta=1,0.001")],
)
def test_a_gentler_loss_does_not_win_by_being_gentler(loss, variation):
    strict, gentle = swept(classifier(loss=loss, epochs=0), variation, folds=2).candidates
    assert gentle.validation["loss"] == pytest.approx(strict.validation["loss"])


@pytest.mark.parametrize("loss", ["softmax_loss", "logistic_loss"])
def test_the_baselines_for_classes_are_the_prior_and_logistic_regression(loss):
    data = {"source": "iris"} if loss == "softmax_loss" else {"source": "moons", "samples": 101, "scale": "auto"}
    graph = classifier(data, loss)
    (x, y, folds), (constant, linear) = arrays_and_folds(graph), swept(graph).baselines
    model = make_pipeline(StandardScaler(with_std=loss == "softmax_loss"), LogisticRegression())
    theirs = cross_validate(model, x, y, cv=folds, scoring="neg_log_loss")["test_score"]
    assert linear.validation["loss"] == pytest.approx(-theirs.mean(), rel=0.02)
    priors = [log_loss(y[held], [np.bincount(y[train]) / len(train)] * len(held)) for train, held in folds]
    assert constant.validation["loss"] == pytest.approx(np.mean(priors), rel=1e-5)


def test_neighbours_with_no_loss_are_compared_by_their_error_rate():
    data = {"source": "moons", "samples": 90, "noise": 0.4}
    graph = chain({"near": "nearest_neighbors", "answer": "output"}, data=data)
    (x, y, folds), table = arrays_and_folds(graph), swept(graph, "near.k=1,7,500")
    for k, row in zip((1, 7), table.candidates, strict=False):
        theirs = cross_validate(KNeighborsClassifier(k), x, y, cv=folds)["test_score"]
        assert row.validation["loss"] == pytest.approx(1 - theirs.mean())
        assert row.validation["loss_se"] == pytest.approx(theirs.std(ddof=1) / 5**0.5)
    assert "only 72 training rows" in table.candidates[2].message


def test_graphs_with_different_losses_are_compared_by_their_error_rate():
    table = swept({"soft": classifier(), "hinge": classifier(loss="hinge_loss")}, folds=2)
    assert [row.candidate.settings for row in table.candidates] == [{"file": "soft"}, {"file": "hinge"}]
    assert all(row.validation["loss"] == pytest.approx(1 - row.validation["accuracy"]) for row in table.rows)
    assert "share of wrong answers" in table.caveats[0]


def test_an_autoencoder_is_scored_in_one_unit_and_has_no_baselines(tmp_path):
    x, y = cubic()
    data = {"source": write_table(tmp_path / "pairs.csv", x=x, y=y)}
    graph = chain({"out": affine(2, init="zeros"), "loss": "squared_loss"}, data=data, target="data.x", epochs=0)
    table = swept(graph, folds="loo")
    # It answers with the fold's mean, which misses the row left out by n / (n − 1) of its distance from the mean.
    assert table.best.validation["loss"] == pytest.approx((24 / 23) ** 2, rel=1e-5)
    assert not table.baselines


def test_several_losses_add_up_and_leave_the_baselines_without_one():
    nodes = {"data": ("input", {"source": "moons", "samples": 60}), "scores": affine(init="zeros")}
    nodes |= {"loss": "softmax_loss", "extra": ("squared_loss", {"factor": 3})}
    wires = [("data.x", "scores"), ("scores", "loss"), ("scores", "extra")]
    table = swept(graph_of(nodes, [*wires, ("data.y", "loss.target"), ("data.y", "extra.target")], epochs=0), folds=2)
    assert table.best.validation["loss"] == pytest.approx(np.log(2) + 3 * 0.5)
    assert all(row.status == "done" and np.isnan(row.validation["loss"]) for row in table.baselines)


def test_restarts_are_the_mean_over_consecutive_seeds():
    together = swept(classifier(seed=4), folds="holdout", repeats=3).best.validation
    apart = [row.validation["loss"] for row in swept(classifier(), "training.seed=4..6", folds="holdout").candidates]
    assert (together["loss"], together["loss_std"]) == pytest.approx((np.mean(apart), np.std(apart)))
    assert np.std(apart) > 0


def test_a_candidate_that_diverges_or_is_invalid_is_a_marked_row():
    graph = classifier(loss="squared_loss", optimizer="sgd")
    table = swept(graph, "training.learning_rate=1e6,-1,0.1", folds=3)
    assert [row.status for row in table.candidates] == ["diverged", "failed", "done"]
    assert "in fold 1" in table.rows[0].message and "learning_rate" in table.rows[1].message
    assert table.best is table.rows[2] and table.done == table.trials


def test_a_large_error_is_written_in_full():
    assert [score_text("mse", value) for value in (14631.7, 0.017093)] == ["14,632", "0.01709"]

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

from engine.training.answers import in_user_units
from engine.training.measures import confusion, measure
from tests.support.nets import BACKENDS, affine, chain, dataset_of, start, trained

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(1300, 3))


def test_class_measures_match_scikit_learn(backend):
    y = (X + RNG.normal(size=X.shape) + [1, 0, -1]).argmax(axis=1)
    run = start(chain({"loss": "softmax_loss"}), dataset_of(X, y, classes=3, validation=1100), backend)
    truth, guess, rows = y[200:], X[200:].argmax(axis=1), run.dataset.validation
    found = measure(run.network, run.data, rows)
    assert list(found.pop("recall").values()) == pytest.approx(metrics.recall_score(truth, guess, average=None))
    assert found.pop("baseline") == {"accuracy": DummyClassifier().fit(X[:200], y[:200]).score(X[200:], truth)}
    assert found == pytest.approx(
        {
            "rows": 1100,
            "loss": metrics.log_loss(truth, softmax(X[200:], 1)),
            "accuracy": metrics.accuracy_score(truth, guess),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
        },
        rel=1e-5,
    )
    assert (confusion(run.network, run.data, rows) == metrics.confusion_matrix(truth, guess)).all()
    assert run.network.score(run.data, rows)[1] == pytest.approx(1 - found["accuracy"])


def test_value_measures_are_in_the_users_units_and_match_scikit_learn(backend, tmp_path):
    y = (X[:, :2] + RNG.normal(size=(1300, 2))) * [1000, 3] + [5e4, -7]
    np.savetxt(tmp_path / "t.csv", np.hstack([X, y]), delimiter=",", header="a,b,c,price,age", comments="")
    data = {"source": str(tmp_path / "t.csv"), "target": ["price", "age"]}
    run = trained(chain({"line": affine(), "loss": "squared_loss"}, data=data, epochs=5), backend=backend)
    rows, train = run.dataset.validation, run.dataset.train

    def scores(guess):
        judges = {"mse": metrics.mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
        return pytest.approx({name: judge(y[rows], guess) for name, judge in judges.items()}, rel=1e-4)

    found = measure(run.network, run.data, rows, run.state().baseline)
    assert found["baseline"] == scores(DummyRegressor().fit(X[train], y[train]).predict(X[rows]))
    guess = in_user_units(run.network, run.network.predict(run.dataset.x[rows]))
    assert {name: found[name] for name in ("mse", "mae", "r2")} == scores(guess)
    assert found["r2"] > 0.3
    assert run.network.score(run.data, rows)[1] == pytest.approx(found["mse"] ** 0.5, rel=1e-4)


def test_several_labels_are_scored_one_by_one(backend):
    y = X + RNG.normal(size=X.shape) > 0
    run = start(chain({"loss": "logistic_loss"}), dataset_of(X, y), backend)
    found = measure(run.network, run.data, run.dataset.train)
    assert found["accuracy"] == pytest.approx(1 - metrics.hamming_loss(y, X > 0))
    assert measure(run.network, run.data, run.dataset.validation) is None

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from engine.insight import results
from tests.support.insight import ask
from tests.support.nets import affine, chain, dataset_of, trained, weights_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
CLASSES = (X + RNG.normal(size=X.shape)).argmax(axis=1)


def linear(y, loss, **settings):
    """A run, and its scores for the 50 validation rows."""
    run = trained(chain({"a": affine(), "loss": loss}, epochs=20), dataset_of(X, y, validation=50, **settings))
    weights = weights_of(run)
    return run, X[70:] @ weights["a", "weight"].T + weights["a", "bias"]


@pytest.fixture(scope="module")
def classifier():
    return linear(CLASSES, "softmax_loss", classes=3)


def test_confusion_precision_and_recall_are_scikit_learns(classifier):
    run, scores = classifier
    pair, chart = (CLASSES[70:], scores.argmax(axis=1)), ask(run, results.ConfusionQuery())
    np.testing.assert_array_equal(chart.counts, metrics.confusion_matrix(*pair))
    np.testing.assert_allclose(
        [chart.precision, chart.recall], metrics.precision_recall_fscore_support(*pair, zero_division=np.nan)[:2]
    )
    errors = ask(run, results.OutputErrorsQuery()).series["wrong (%)"]
    np.testing.assert_allclose(errors, 100 * (1 - metrics.recall_score(*pair, average=None)))


def test_the_worst_mistakes_come_first_with_their_top_two_guesses(classifier):
    run, scores = classifier
    chances, truth = softmax(scores, axis=1), CLASSES[70:]
    wrong = sorted(np.flatnonzero(scores.argmax(axis=1) != truth), key=lambda row: chances[row, truth[row]])
    columns = ask(run, results.ExamplesQuery()).columns
    assert columns["row"] == [str(71 + row) for row in wrong]
    top = [f"{'abc'[each]} ({chances[wrong[0], each]:.0%})" for each in np.argsort(-chances[wrong[0]])[:2]]
    assert [columns["guess"][0], columns["second guess"][0]] == top
    assert float(columns["x2"][0].replace("−", "-")) == pytest.approx(X[70 + wrong[0], 1], rel=1e-4)


def test_a_cell_opens_its_own_rows(classifier):
    run, scores = classifier
    rows = 71 + np.flatnonzero((CLASSES[70:] == 1) & (scores.argmax(axis=1) == 2))
    assert len(rows) and sorted(map(int, ask(run, results.ExamplesQuery(cell=(1, 2))).columns["row"])) == list(rows)


def test_one_label_of_several_has_its_own_confusion():
    labels = X + RNG.normal(size=X.shape) > 0
    run, scores = linear(labels, "logistic_loss")
    expected = metrics.confusion_matrix(labels[70:, 2], scores[:, 2] > 0)
    np.testing.assert_array_equal(ask(run, results.ConfusionQuery(output=2)).counts, expected)


def test_residuals_and_the_error_of_each_value():
    y = X[:, :2] + RNG.normal(size=(120, 2))
    run, guess = linear(y, "squared_loss")
    residuals = ask(run, results.FitQuery(output=1, residuals=True))
    np.testing.assert_allclose(residuals.places, np.c_[guess[:, 1], y[70:, 1] - guess[:, 1]], atol=1e-5)
    assert f"R² {metrics.r2_score(y[70:, 1], guess[:, 1]):.3g}" in residuals.caption
    expected = metrics.root_mean_squared_error(y[70:], guess, multioutput="raw_values")
    np.testing.assert_allclose(ask(run, results.OutputErrorsQuery()).series["RMS error"], expected, 1e-5)


def test_predicted_against_actual_is_in_the_users_units(tmp_path):
    (tmp_path / "homes.csv").write_text("\n".join(["area,price", *(f"{a},{1000 * a + 500}" for a in range(50, 90))]))
    data = {"source": str(tmp_path / "homes.csv"), "target": "price", "validation": 0}
    chart = ask(
        trained(chain({"a": affine(), "loss": "squared_loss"}, data=data, optimizer="normal_equations")),
        results.FitQuery(),
    )
    assert chart.titles == ("actual price", "predicted price") and "40 training rows" in chart.caption
    np.testing.assert_allclose(chart.places.T, [1000 * np.arange(50, 90) + 500] * 2)

"""The models that have one right answer, against scikit-learn and published coefficients."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import PolynomialFeatures

from engine.errors import UserError
from engine.training.answers import decisions, probabilities
from engine.training.equation import coefficients, equations
from tests.support.nets import BACKENDS, affine, chain, dataset_of, start, trained, weights_of

backends = pytest.mark.parametrize("backend", BACKENDS)
LINEAR = {"line": affine(), "loss": "squared_loss"}
DESCENT = {"optimizer": "momentum", "learning_rate": 0.3, "batch_size": "all", "epochs": 400, "precision": "float64"}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X @ [[1.5, 0], [-2, 1], [0.02, 3]] + [4, -1] + RNG.normal(size=(60, 2))
LABELS = (X + RNG.normal(size=(60, 3))).argmax(axis=1)


def assert_fit(run, theirs, tolerance):
    weights = weights_of(run)
    np.testing.assert_allclose(weights["line", "weight"], theirs.coef_, atol=tolerance)
    np.testing.assert_allclose(weights.get(("line", "bias"), 0), theirs.intercept_, atol=tolerance)


@backends
@pytest.mark.parametrize("training", [{"optimizer": "normal_equations"}, DESCENT], ids=["solved", "descended"])
@pytest.mark.parametrize("l2", [0, 0.1])
@pytest.mark.parametrize("bias", [True, False])
def test_linear_and_ridge_regression(backend, training, l2, bias):
    run = trained(chain(LINEAR | {"line": affine(use_bias=bias)}, l2=l2, **training), dataset_of(X, Y), backend)
    theirs = Ridge(2 * 60 * l2, fit_intercept=bias) if l2 else LinearRegression(fit_intercept=bias)
    assert_fit(run, theirs.fit(X, Y), 1e-7)


def test_ridge_under_a_summed_and_weighted_loss():
    nodes = LINEAR | {"loss": ("squared_loss", {"reduction": "sum", "factor": 4})}
    assert_fit(trained(chain(nodes, l2=6, optimizer="normal_equations"), dataset_of(X, Y)), Ridge(3).fit(X, Y), 1e-9)


@backends
def test_l1_and_l2_together_are_the_elastic_net(backend):
    run = trained(chain(LINEAR, l1=0.3, l2=0.1, schedule="cosine", **DESCENT), dataset_of(X, Y), backend)
    assert_fit(run, ElasticNet(0.5, l1_ratio=0.6, tol=1e-10).fit(X, Y), 2e-3)


def test_the_normal_equations_bear_a_constant_and_a_repeated_column():
    x = np.column_stack([X, np.full(60, 0.1), X[:, 0]])
    run = trained(chain(LINEAR, optimizer="normal_equations"), dataset_of(x, Y))
    np.testing.assert_allclose(run.network.predict(x), LinearRegression().fit(X, Y).predict(X), atol=1e-9)
    assert abs(weights_of(run)["line", "weight"]).max() < 4


def test_a_polynomial_of_high_degree_passes_through_its_points():
    x = np.linspace(-1, 1, 13)[:, None]
    graph = chain({"powers": ("polynomial", {"degree": 12}), **LINEAR}, optimizer="normal_equations")
    np.testing.assert_allclose(trained(graph, dataset_of(x, Y[:13])).network.predict(x), Y[:13], atol=1e-8)


@pytest.mark.parametrize(
    ("nodes", "training", "message"),
    [
        ({"hidden": affine(2), **LINEAR}, {}, "only solve a linear model"),
        (LINEAR | {"loss": "huber_loss"}, {}, "a squared loss"),
        (LINEAR, {"l1": 0.1}, "L1"),
    ],
)
def test_the_normal_equations_say_what_they_cannot_solve(nodes, training, message):
    with pytest.raises(UserError, match=message):
        trained(chain(nodes, optimizer="normal_equations", **training), dataset_of(X, Y))


@backends
@pytest.mark.parametrize(("loss", "classes"), [("logistic_loss", 2), ("softmax_loss", 3)])
def test_logistic_regression(backend, loss, classes):
    y = LABELS % classes
    run = trained(chain(LINEAR | {"loss": loss}, l2=0.02, **DESCENT), dataset_of(X, y, classes=classes), backend)
    theirs = LogisticRegression(C=1 / (2 * 60 * 0.02), tol=1e-10).fit(X, y)
    assert_fit(run, theirs, 1e-5)
    found = probabilities(run.network.readout, run.network.predict(X))
    np.testing.assert_allclose(found, theirs.predict_proba(X), atol=1e-5)


@backends
@pytest.mark.parametrize("k", [1, 4])
def test_nearest_neighbors_remember_only_the_training_rows(backend, k):
    graph = chain({"near": ("nearest_neighbors", {"k": k})})
    network = trained(graph, dataset_of(X, LABELS, classes=3, validation=20), backend).network
    theirs, votes = KNeighborsClassifier(k).fit(X[:40], LABELS[:40]), network.predict(X)
    np.testing.assert_allclose(probabilities(network.readout, votes), theirs.predict_proba(X), atol=1e-6)
    assert (decisions(network.readout, votes) == theirs.predict(X)).all()

    network = trained(graph, dataset_of(X, Y, validation=20), backend).network
    np.testing.assert_allclose(network.predict(X), KNeighborsRegressor(k).fit(X[:40], Y[:40]).predict(X), atol=1e-5)


def test_nearest_neighbors_take_in_a_painted_point():
    nodes = {"near": ("nearest_neighbors", {"k": 1}), "loss": "softmax_loss"}
    before = trained(chain(nodes))
    point = np.array([[30.0, 30.0]])
    other = 1 - before.network.predict(point).argmax()
    after = start(chain(nodes, data={"painted": [[30.0, 30.0, str(other)]]}), state=before.state())
    assert after.network.predict(point).argmax() == other


def test_the_equation_undoes_the_scaling_of_columns_and_target(tmp_path):
    x = X[:, :2] * [100, 0.01] + [1000, 0.05]
    np.savetxt(tmp_path / "t.csv", np.column_stack([x, Y[:, 0] * 1e4]), delimiter=",", header="a,b,price", comments="")
    data = {"source": str(tmp_path / "t.csv"), "target": "price", "validation": 0}
    nodes = {"powers": ("polynomial", {"interactions": True}), **LINEAR}
    network = trained(chain(nodes, data=data, optimizer="normal_equations")).network
    terms = PolynomialFeatures(2).fit_transform(x)
    sizes = np.linalg.norm(terms, axis=0)
    wanted = np.linalg.lstsq(terms / sizes, Y[:, 0] * 1e4)[0] / sizes
    np.testing.assert_allclose(list(coefficients(network)[0].values()), wanted, rtol=1e-6)
    assert equations(network)[0].startswith("price = ") and "·a·b " in equations(network)[0]


def test_the_equation_prints_rounding_error_as_zero():
    xor = dataset_of([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert equations(trained(chain(LINEAR, optimizer="normal_equations"), xor).network)[0].endswith("0.5 + 0·x1 + 0·x2")


def test_the_equation_writes_thousands_in_full():
    line = dataset_of([[0], [1], [2]], [126_300, 111_000, 95_700])
    assert equations(trained(chain(LINEAR, optimizer="normal_equations"), line).network)[0].endswith(
        " = 126,300 − 15,300·x1"
    )


def test_a_net_with_a_hidden_layer_has_no_equation():
    assert equations(start(chain({"hidden": affine(2), "bend": "relu", **LINEAR}), dataset_of(X, Y)).network) == []


@pytest.mark.parametrize("training", [{"optimizer": "normal_equations"}, DESCENT], ids=["solved", "descended"])
@pytest.mark.parametrize(
    ("file", "features", "target", "wanted", "tolerance"),
    [
        ("portland_housing.txt", ["column_1"], "column_3", [71_270, 134.5], 5e-4),
        ("portland_housing.txt", ["column_1", "column_2"], "column_3", [89_600, 139.2, -8738], 5e-4),
        ("pittsburgh_summer.csv", ["high_temp_f"], "peak_demand_gw", [-1.48904146, 0.04597415], 1e-6),
    ],
)
def test_published_coefficients(real_data, training, file, features, target, wanted, tolerance):
    data = {"source": str(real_data / "tables" / file), "features": features, "target": target, "validation": 0}
    network = trained(chain(LINEAR, data=data, **training)).network
    assert list(coefficients(network)[0].values()) == pytest.approx(wanted, rel=tolerance)
    if target == "peak_demand_gw":
        assert equations(network) == ["peak_demand_gw = −1.489 + 0.04597·high_temp_f"]

import numpy as np
import pytest

from engine.data.choosing.facts import Facts, facts_of
from engine.graph.analysis import Analysis
from engine.graph.suggest import suggest
from engine.ir.schema import Schema
from engine.training.measures import measure
from tests.support.nets import trained


def validation_score(data, linear=False):
    run = trained(suggest(data, facts_of(data), linear=linear), backend="cpu")
    measures = measure(run.network, run.data, run.dataset.validation)
    return measures.get("accuracy", measures.get("r2"))


@pytest.mark.parametrize("shape", [(1,), (500,), (1, 1, 9), (1, 3, 3), (3, 32, 32), (3, 5, 300), (3, 224, 224)])
@pytest.mark.parametrize("rows", [8, 1000, 10**6])
def test_the_suggestion_fits_any_shape_and_stays_small(shape, rows):
    graph = suggest({"source": "x"}, Facts(rows, shape, "classes", 3))
    analysis = Analysis(graph, Schema(shape, (3,), classes=("a", "b", "c"), rows=rows))
    assert not analysis.problems and analysis.total_parameters < 500_000
    assert analysis.training.patience and (analysis.data.test > 0) == (rows > 8)


@pytest.mark.parametrize(
    ("data", "loss"),
    [
        ({"target": "flag"}, "logistic_loss"),
        ({"target": "grade"}, "softmax_loss"),
        ({"target": "grade", "task": "values"}, "squared_loss"),
        ({"target": "size"}, "squared_loss"),
        ({"target": ["flag", "other"]}, "logistic_loss"),
        ({"target": ["flag", "size"]}, "squared_loss"),
    ],
)
def test_the_loss_suits_the_target(tmp_path, data, loss):
    rows = [f"{n % 2},{n % 4},{n * 0.37:.2f},{n // 3 % 2}" for n in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["flag,grade,size,other", *rows]))
    data = data | {"source": str(tmp_path / "t.csv")}
    assert suggest(data, facts_of(data)).named("loss").type == loss


def test_new_layers_inherit_no_weights():
    facts = Facts(500, (2,), "values")
    first = suggest({"source": "surface"}, facts)
    second = suggest({"source": "surface"}, facts, replacing=first)
    assert [node.id for node in second.nodes()] == [node.id for node in first.nodes()]
    assert [node.key for node in second.nodes() if node.key in first] == ["data"]


@pytest.mark.parametrize("source", ["spiral", "curve", "penguins", "digits"])
def test_it_learns_the_built_in_sets(source):
    assert validation_score({"source": source}) > 0.95


@pytest.mark.parametrize(
    ("source", "target", "linear", "floor"),
    [
        ("tables/spambase.data", "58", True, 0.91),
        ("tables/titanic_train.csv", "Survived", False, 0.77),
        ("tables/california_housing.csv", "median_house_value", False, 0.72),
        ("faces", "name_2", False, 0.9),
    ],
)
def test_it_learns_real_data(real_data, source, target, linear, floor):
    data = {"source": str(real_data / source), "target": target}
    assert np.mean([validation_score(data | {"split_seed": seed}, linear) for seed in range(5)]) >= floor

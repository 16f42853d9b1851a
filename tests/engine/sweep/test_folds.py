"""No row helps to train, scale, stop or choose a model that it scores."""

import numpy as np
import pytest

from engine.data.erased import point_at
from engine.data.prepare import plan
from engine.errors import UserError
from engine.graph.structure import Structure
from engine.sweep.conduct import Sweep
from engine.sweep.study import plan_study
from engine.sweep.trial import start_trial
from engine.training.predictions import csv_text
from engine.training.setup import load_data
from tests.support.sweeps import Inline, classifier, polynomial, request_of, swept, write_table

ROWS = 120


@pytest.fixture
def columns():
    random = np.random.default_rng(0)
    a, b = random.normal(50, 9, (2, ROWS))
    return {"a": a, "b": b, "person": [f"p{row // 4}" for row in range(ROWS)], "y": np.arange(ROWS) // 4 % 3 == 0}


def data_of(path, columns, **settings):
    return {"source": write_table(path, **columns), "target": "y", "features": ["a", "b"], **settings}


def plan_of(graph):
    structure = Structure(graph)
    return plan(structure.data, structure.target_use)


def runs_of(graph, **options):
    """The run of each fold."""
    study, runs = plan_study(request_of(graph, **options)), []
    for fold in range(study.folds):
        runs.append(run := start_trial(study, (0, fold)))
        run.advance()
    return runs


def test_folds_are_stratified_keep_groups_together_and_cover_all_but_the_test_set(tmp_path, columns):
    graph = classifier(data_of(tmp_path / "t.csv", columns, group="person", test=0.2), patience=2)
    sets, test = [run.dataset for run in runs_of(graph, folds=4)], plan_of(graph).test
    assert len(test) == 24
    assert sorted(np.concatenate([test, *(data.test for data in sets)])) == list(range(ROWS))
    for data in sets:
        people = [set(rows // 4) for rows in (data.train, data.validation, data.test, test)]
        assert all(people) and sum(map(len, people)) == len(set.union(*people)) == 30
        assert columns["y"][data.test].mean() == pytest.approx(1 / 3)


def test_scaling_is_fitted_on_each_folds_training_rows(tmp_path, columns):
    for run in runs_of(classifier(data_of(tmp_path / "t.csv", columns))):
        seen = columns["a"][run.dataset.train]
        assert run.dataset.encoder.x_center[0] == pytest.approx(seen.mean())
        assert run.dataset.encoder.x_scale[0] == pytest.approx(seen.std())


def test_the_rows_that_score_a_fold_do_not_move_its_weights_even_with_early_stopping(tmp_path, columns):
    def first_run(name):
        return runs_of(classifier(data_of(tmp_path / name, columns), patience=2, epochs=200), folds="holdout")[0]

    before = first_run("before.csv")
    columns["a"][before.dataset.test] *= -7
    after = first_run("after.csv")
    assert before.stopped_early
    np.testing.assert_array_equal(before.store.values, after.store.values)


def test_the_test_set_plays_no_part(tmp_path, columns):
    def table(name):
        graph = classifier(data_of(tmp_path / name, columns, test=0.25))
        return plan_of(graph).test, csv_text(swept(graph, "hidden.units=2,3", folds=2).columns())

    test, before = table("before.csv")
    columns["b"][test] += 1e4
    assert table("after.csv")[1] == before


def test_leave_one_out_leaves_out_a_group_and_skips_erased_rows(tmp_path, columns):
    grouped = classifier(data_of(tmp_path / "t.csv", columns, group="person"))
    assert plan_study(request_of(grouped, folds="loo")).folds == 30
    curve = {"source": "curve", "samples": 12}
    points = [point_at(load_data(Structure(polynomial(curve))).plotted, row) for row in (0, 5)]
    erased = polynomial({**curve, "erased": points, "painted": [[0.0, 0.0]]})
    best = swept(erased, folds="loo").best
    assert (best.train["rows"], best.validation["rows"]) == (10, 1)


def test_hold_out_uses_the_graphs_own_validation_rows_or_else_draws_some():
    graph = classifier({"source": "moons", "samples": 100, "validation": 0.4})
    np.testing.assert_array_equal(runs_of(graph, folds="holdout")[0].dataset.test, plan_of(graph).validation)
    none_kept = classifier({"source": "moons", "samples": 100, "validation": 0.0})
    assert len(runs_of(none_kept, folds="holdout")[0].dataset.test) == 30


def test_graph_files_share_the_first_ones_folds():
    data = {"source": "moons", "samples": 80, "test": 0.2}
    graphs = {"a": classifier(data), "b": classifier(data | {"split_seed": 9, "test": 0.5})}
    first, second = swept(graphs, folds=3).candidates
    assert first.validation == second.validation
    with pytest.raises(UserError, match='b has another "source"'):
        swept(graphs | {"b": classifier({"source": "xor"})})


def test_graphs_that_read_the_target_differently_are_refused(tmp_path, columns):
    data = data_of(tmp_path / "t.csv", columns | {"y": np.arange(ROWS) % 3})
    with pytest.raises(UserError, match="does not read the target"):
        swept({"classes": classifier(data), "values": classifier(data, "squared_loss")})


def test_generated_data_of_different_sizes_gives_a_learning_curve():
    table = swept(polynomial({"source": "curve"}), "data.samples=20,40", folds=2)
    assert [row.train["rows"] for row in table.rows] == [10, 20]
    assert "do not share their folds" in table.caveats[0]


@pytest.mark.parametrize(
    ("variations", "options", "cause"),
    [
        (["data.split_seed=1,2"], {}, "same for all"),
        (["hiden.units=1"], {}, 'Did you mean "hidden"'),
        (["hidden.unit=1"], {}, 'Did you mean "units"'),
        (["hidden.units=0,-1"], {}, "whole number"),
        (["hidden.units=1", "hidden.units=2"], {}, "varied twice"),
        (["hidden.units=1..100", "training.seed=1..100"], {}, "10,000 candidates"),
        ([], {"folds": 81}, "80 rows cannot be divided"),
        ([], {"repeats": 10**9}, "at most 200,000"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused_before_any_trial(variations, options, cause):
    with pytest.raises(UserError, match=cause):
        Sweep(request_of(classifier(), *variations, **options))


def test_cancelling_keeps_the_finished_rows():
    sweep = Sweep(request_of(classifier(), "hidden.units=2,3,4", folds=2))
    table = sweep.run(lambda: sweep.table.best is not None, workers=Inline(sweep.study))
    assert [row.status for row in table.candidates] == ["done", "cancelled", "cancelled"]
    assert table.best.validation == swept(classifier(), "hidden.units=2", folds=2).best.validation


def test_a_frozen_layer_is_said_to_stay_untrained():
    study = plan_study(request_of(classifier(), "hidden.frozen=true,false"))
    assert 'untrained weights: "hidden"' in study.caveats[0]

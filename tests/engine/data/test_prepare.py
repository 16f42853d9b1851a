import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from engine.data.builtin import BUILTIN
from engine.data.encoding.encoder import Encoder
from engine.data.erased import point_at
from engine.data.prepare import plan, prepare, refit
from engine.data.read import read
from engine.errors import UserError
from engine.ir.schema import Schema, TargetUse
from engine.nodes.source import DataSettings
from engine.paths import ROOT

CLASSES, SCALABLE = TargetUse(classes=True), TargetUse(scalable=True)
AGE = np.random.default_rng(0).normal(40, 10, 200).round(5)


@pytest.fixture
def people(write):
    rows = [
        [
            row + 1,
            f"Person {row} of many",
            AGE[row],
            row % 2,
            "abc"[row % 3],
            f"p{row // 5}",
            3 * AGE[row],
            int(row < 40),
        ]
        for row in range(200)
    ]
    return write([["id", "name", "age", "smokes", "ward", "patient", "cost", "ill"], *rows])


@pytest.mark.parametrize("name", [name for name, builtin in BUILTIN.items() if builtin.kind != "download"])
def test_built_in_sets_load_and_their_encoders_survive_json(name, load):
    dataset = load(name)
    assert set(BUILTIN[name].settings) <= set(DataSettings.model_fields)
    assert bool(dataset.schema.classes) == (name not in ("curve", "surface"))
    assert sorted([*dataset.train, *dataset.validation]) == list(range(len(dataset.x)))
    assert Encoder.from_json(json.loads(json.dumps(dataset.encoder.to_json()))) == dataset.encoder


@pytest.mark.parametrize(
    ("name", "classes"), [("spiral", 2), ("spiral", 5), ("blobs", 10), ("moons", 2), ("circle", 2)]
)
def test_generated_classes_are_even_and_apart(name, classes, load):
    dataset = load(name, classes=classes, samples=1000, noise=0.0)
    distances = np.linalg.norm(dataset.x[:, None] - dataset.x, axis=2) + 99 * np.eye(1000)
    assert np.bincount(dataset.y).tolist() == [1000 // classes] * classes
    assert np.mean(dataset.y[distances.argmin(axis=1)] == dataset.y) > 0.99


def test_generated_data_needs_no_heavy_library():
    code = (
        "import sys; from engine.data.prepare import *; from engine.data.prepare import DataSettings, TargetUse;"
        "import engine.data.encoding.encode; prepare(DataSettings(), TargetUse());"
        "print([name for name in ('polars', 'scipy', 'sklearn', 'PIL') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"


def test_scaling_is_fitted_on_training_rows_only(people, load):
    dataset = load(people, SCALABLE, target="cost", features=["age", "smokes"])
    seen = AGE[dataset.train]
    standard = (AGE - seen.mean()) / seen.std()
    np.testing.assert_allclose(dataset.x, np.stack([standard, np.arange(200) % 2], axis=1))
    np.testing.assert_allclose(dataset.y[:, 0], standard)
    np.testing.assert_allclose(dataset.y[:, 0] * dataset.encoder.y_scale + dataset.encoder.y_center, 3 * AGE)
    np.testing.assert_allclose(load(people, target="cost").y[:, 0], 3 * AGE)


def test_large_values_are_scaled_before_they_are_narrowed(write):
    path = write([["t", "y"], *[[1_700_000_000_000 + row, row] for row in range(20)]])
    dataset = prepare(DataSettings(source=str(path), validation=0.0), TargetUse())
    np.testing.assert_allclose(dataset.x[:, 0], (np.arange(20) - 9.5) / np.arange(20).std(), rtol=1e-6)


def test_a_category_outside_the_training_rows_gets_no_feature(write, load):
    rows = [[row * 1.5, "late" if row > 16 else "ab"[row % 2], row] for row in range(20)]
    dataset = load(write([["x", "kind", "y"], *rows]), split="ordered")
    assert dataset.validation.tolist() == list(range(14, 20))
    assert dataset.schema.features == ("x", "kind=a", "kind=b")
    assert not dataset.x[17:, 1:].any()


def test_identifiers_and_free_text_are_left_out_and_reported(people, load):
    dataset = load(people, CLASSES, group="patient")
    assert tuple(dict.fromkeys(dataset.schema.columns)) == ("age", "smokes", "ward", "cost")
    notes = " ".join(dataset.notes)
    assert '"id" is left out because it is an identifier' in notes
    assert '"name" is left out because it is free text' in notes
    assert 'the last column, "ill", is predicted' in notes


def test_types_and_roles_can_be_overridden(people, load):
    types = {"id": "number", "smokes": "category", "patient": "text"}
    dataset = load(people, types=types, ignore=["ward", "cost"])
    assert dataset.schema.features == ("id", "age", "smokes=0", "smokes=1")


def test_the_loss_decides_what_a_numeric_target_is(write, load):
    path = write([["x", "y"], *[[row * 0.7, [10, 2, 9][row % 3]] for row in range(30)]])
    assert load(path, CLASSES).schema.classes == ("2", "9", "10")
    assert load(path, task="classes").y[:3].tolist() == [2, 0, 1]
    assert load(path).y[:3, 0].tolist() == [10, 2, 9]
    assert load(path, TargetUse(needed=False)).y is None


def test_several_labels_stay_zero_or_one(write, load):
    path = write([["x", "a", "b"], *[[row * 0.7, row % 2, ["no", "yes"][row % 3 > 0]] for row in range(12)]])
    dataset = load(path, TargetUse(classes=True, scalable=True), target=["a", "b"])
    assert dataset.y[:3].tolist() == [[0, 0], [1, 1], [0, 1]]


def test_rows_without_a_target_are_left_out(write, load):
    dataset = load(write("x,y\n1,5\n2,\n3,7\n"), scale="none")
    assert dataset.x.tolist() == [[1], [3]]
    assert 'Left out 1 row with no "y".' in dataset.notes
    assert "too few to split" in dataset.notes[-1]
    assert dataset.train.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "cots"}, 'no column "cots", which "target" names. Did you mean "cost"'),
        ({"target": "cost"}, "200 different values in 200 rows, too many to be classes"),
        ({"target": "ward", "task": "values"}, 'holds text such as "a"'),
        ({"target": "ill", "features": ["ill"]}, "cannot also be a feature"),
        ({"target": ["ill", "cost"]}, 'each is 0 or 1, and "cost" is not'),
        ({"validation": 0.6, "test": 0.5}, "no rows to train on"),
        ({"group": "smokes", "test": 0.2}, 'too few groups in "smokes"'),
        ({"types": {"ward": "number"}}, '"ward" in table.csv should hold numbers, but row 2 has "a"'),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message, people, load):
    with pytest.raises(UserError, match=message):
        load(people, CLASSES, **settings)


def test_splits_are_stratified_and_follow_their_seed(people, load):
    dataset = load(people, CLASSES, test=0.2)
    counts = [np.bincount(dataset.y[rows]).tolist() for rows in (dataset.train, dataset.validation, dataset.test)]
    assert counts == [[80, 20], [48, 12], [32, 8]]
    assert load(people, CLASSES, test=0.2, validation=0.1).test.tolist() == dataset.test.tolist()
    assert load(people, CLASSES, test=0.2, split_seed=1).test.tolist() != dataset.test.tolist()


@pytest.mark.parametrize("split", ["random", "ordered"])
def test_groups_and_copies_stay_on_one_side(split, write, load):
    # Each odd patient's last row is repeated by the next patient.
    rows = [[AGE[row - (row % 8 == 0 < row)], f"p{row // 4}", row % 2] for row in range(200)]
    dataset = load(write([["x", "patient", "y"], *rows]), CLASSES, group="patient", test=0.2, split=split)
    sides = [dataset.train, dataset.validation, dataset.test]
    for column in 0, 1:
        values = [{rows[row][column] for row in side} for side in sides]
        assert all(values)
        assert sum(map(len, values)) == len(set.union(*values))


def test_repeats_are_split_where_they_are_the_nature_of_the_data(write, load):
    rows = [[row % 2, row // 2 % 2, (row % 2) ^ (row // 2 % 2)] for row in range(100)]
    dataset = load(write([["a", "b", "y"], *rows]), CLASSES)
    assert (
        len(np.unique(dataset.x[dataset.train], axis=0)) == len(np.unique(dataset.x[dataset.validation], axis=0)) == 4
    )


def test_a_test_source_is_matched_by_name_and_never_trained_on(write, load):
    train = write([["a", "kind", "y"], *[[row * 1.5, "uv"[row % 2], row] for row in range(20)]])
    test = write("y,kind,a\n7,v,100\n2,u,3\n", "test.csv")
    dataset = load(train, test_source=str(test), scale="none")
    assert dataset.x[dataset.test].tolist() == [[100, 0, 1], [3, 1, 0]]
    assert 2 not in [*dataset.train, *dataset.validation]
    with pytest.raises(UserError, match=r'test\.csv, has no column "y"'):
        load(train, test_source=str(write("a,kind\n1,u\n", "test.csv")))


def test_the_fingerprint_follows_data_columns_and_split_only(people, load):
    base = {"target": "cost", "features": ["age", "smokes"]}
    fingerprint = load(people, **base).fingerprint
    retouched = load(people, SCALABLE, **base, painted=[[1.0, 0.0, 2.0]], erased=[[AGE[3], 1.0, 3 * AGE[3]]])
    assert retouched.fingerprint == fingerprint and "Left out 1 erased point." in retouched.notes
    assert prepare(DataSettings(source=str(people), **base), TargetUse()).fingerprint == fingerprint
    others = [load(people, **base | change) for change in ({"split_seed": 1}, {"features": ["age"]}, {"target": "ill"})]
    people.write_text(people.read_text().replace(f",{AGE[5]},", ",1.25,"))
    assert len({fingerprint, load(people, **base).fingerprint, *(other.fingerprint for other in others)}) == 5


def test_painted_points_join_the_training_rows_under_the_frozen_scaling(load):
    before = load("moons", scale="standardize")
    erased = point_at(before.plotted, before.train[0])
    after = load("moons", encoder=before.encoder, scale="standardize", painted=[[1.0, 2.0, "1"]], erased=[erased])
    assert after.train.tolist() == [*before.train[1:], 500]
    assert after.validation.tolist() == before.validation.tolist()
    np.testing.assert_allclose(after.x[500] * before.encoder.x_scale + before.encoder.x_center, [1, 2])
    assert after.y[500] == 1
    more = load("moons", encoder=before.encoder, scale="standardize", painted=[[1.0, 2.0, "1"]]).schema
    assert (more.rows, more.class_counts) == (351, (175, 176))


def test_erased_points_stay_the_same_points_when_the_file_is_sorted_and_grows(write, load):
    lines = [f"{row / 4},{'' if row == 5 else row % 7},{'ab'[row % 2]}" for row in range(40)]
    erased = [[0.5, 2.0, "a"], [1.25, "", "b"], [0.75, 3.0, "a"], [1.0, 2.0]]
    for place, rows in enumerate([lines, ["0.5,2,b", *lines[::-1]]]):
        dataset = load(write("\n".join(["u,v,y", *rows]), f"{place}.csv"), erased=erased)
        gone = set(range(len(rows))) - {*dataset.train, *dataset.validation}
        assert {rows[row] for row in gone} == {"0.5,2,a", "1.25,,b"}
        assert sorted(point_at(dataset.plotted, row) for row in gone) == erased[:2]
        assert {"Left out 2 erased points.", "Did not find 2 erased points in the data."} <= set(dataset.notes)


def test_a_painted_class_that_is_new_needs_a_new_encoder(load):
    assert load("moons", painted=[[1.0, 2.0, "2"]]).schema.classes == ("0", "1", "2")
    with pytest.raises(UserError, match='class "2", which this model does not have'):
        load("moons", encoder=load("moons").encoder, painted=[[1.0, 2.0, "2"]])
    with pytest.raises(UserError, match="made for other data"):
        load("iris", painted=[[1.0, 2.0, "0"]])


@pytest.mark.parametrize(
    ("source", "message"), [("blobs", 'a new class, "2"'), ("iris", "features"), ("digits", "1×8×8")]
)
def test_data_that_no_longer_fits_an_encoder_is_refused(source, message, load):
    with pytest.raises(UserError, match=f"no longer fits this model.*{message}"):
        load(source, encoder=load("moons").encoder)


def test_folds_cover_all_but_the_test_rows_and_are_fitted_apart_from_the_disk(people):
    settings = DataSettings(source=str(people), features=["age"], group="patient", test=0.2)
    source = pickle.loads(pickle.dumps(read(settings)))
    people.unlink()
    rows = plan(settings, CLASSES, source=source)
    folds = rows.folds(4)
    assert sorted(np.concatenate([rows.test, *(held for _, held in folds)])) == list(range(200))
    assert len(rows.folds("loo")) == 32
    for train, held in folds:
        assert not set(train // 5) & set(held // 5)
        assert np.sum(held < 40) in (5, 10)
        fold = refit(settings, CLASSES, train, held, source=source)
        np.testing.assert_allclose(fold.encoder.x_center, [AGE[train].mean()])


@pytest.mark.parametrize(
    "damage",
    [
        lambda written: written.pop("schema"),
        lambda written: written["inputs"].pop(),
        lambda written: written["inputs"][0].update(scale=0),
        lambda written: written["inputs"][0].update(center=float("nan")),
        lambda written: written["schema"].update(x_shape=[-4]),
        lambda written: written["schema"]["classes"].pop(),
    ],
)
def test_a_damaged_encoder_is_refused(damage, load):
    written = load("iris").encoder.to_json()
    damage(written)
    with pytest.raises(UserError, match="preprocessing is damaged"):
        Encoder.from_json(written)


@pytest.mark.parametrize("schema", [Schema((3,), (1,)), Schema((1, 4, 4), (2,), classes=("a", "b")), Schema((2,))])
def test_a_plain_encoder_changes_nothing(schema):
    encoder = Encoder.from_json(Encoder.plain(schema).to_json())
    assert encoder.schema == schema
    assert not encoder.x_center.any()
    assert (encoder.x_scale == 1).all()

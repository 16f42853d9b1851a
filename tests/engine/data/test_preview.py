import pickle

import numpy as np
import pytest

from engine.data.preview import preview
from engine.nodes.source import DataSettings

HEIGHTS = np.random.default_rng(0).normal(170, 9, 60).round(2)


@pytest.fixture
def visits(write):
    rows = [[row + 1, row // 6, row % 2, HEIGHTS[row], ["", "a", "b"][row % 3], "1,234"] for row in range(60)]
    lines = [["id", "patient", "outcome", "height", "ward", "dose"], *rows]
    return str(write("".join("\t".join(map(str, line)) + "\n" for line in lines)))


def test_a_table_is_described_before_a_target_is_chosen(visits):
    shown = pickle.loads(pickle.dumps(preview(DataSettings(source=visits))))
    identifier, _, outcome, height, ward, _ = shown.columns
    assert (shown.rows, shown.target, shown.group) == (60, ("outcome",), "patient")
    assert (identifier.type, identifier.role, identifier.cells[:2]) == ("identifier", "unused", ("1", "2"))
    assert (outcome.role, outcome.task, outcome.counts) == ("target", "classes", (30, 30))
    assert (height.task, list(height.counts)) == ("values", np.histogram(HEIGHTS, 20)[0].tolist())
    assert (ward.type, ward.missing, ward.labels, ward.counts) == ("category", 20, ("a", "b"), (20, 20))


def test_a_doubtful_column_is_shown_with_its_problem(write):
    shown = preview(DataSettings(source=str(write("a;y\n1,234;1\n2,345;2\n"))))
    assert "can be read in two ways" in shown.columns[0].problem
    assert shown.columns[0].needs == "decimal"


def test_settings_for_other_data_do_not_stop_the_preview(visits):
    shown = preview(DataSettings(source=visits, target="price"))
    assert shown.target == ("outcome",)
    assert 'no column "price"' in shown.notes[-1]


def test_a_long_column_of_unique_ids_is_not_taken_for_groups(visits, monkeypatch):
    monkeypatch.setattr("engine.data.choosing.guesses.SAMPLE", 10)
    assert preview(DataSettings(source=visits)).group == "patient"


@pytest.mark.parametrize(
    ("name", "header", "target"),
    [
        ("table.csv", "survived,class,fare,alone", "survived"),
        ("table.csv", "date_no,high_temp_f,peak_demand_gw,is_weekday", "peak_demand_gw"),
        ("table.csv", "LotArea,SalePrice,YrSold,pos_y", "SalePrice"),
        ("table.csv", "amount,is_fraud,price_paid,hour", "is_fraud"),
        ("vowels.csv", "sex,vowel,f1,f2", "vowel"),
        ("table.csv", "a,b,c,constant", "c"),
    ],
)
def test_the_target_is_guessed_from_the_names(name, header, target, write):
    rows = [[row % 2, row % 3, HEIGHTS[row], 7 if "constant" in header else row % 5] for row in range(60)]
    path = str(write([[header], *rows], name))
    shown = preview(DataSettings(source=path))
    assert (shown.target, shown.guessed) == ((target,), True)
    assert not preview(DataSettings(source=path, target=target)).guessed


def test_classes_before_a_long_row_of_measurements_are_the_target(write):
    path = write([["MB"[row % 2], *np.roll(HEIGHTS, row)[:12]] for row in range(60)])
    assert preview(DataSettings(source=str(path))).target == ("column_1",)


@pytest.mark.parametrize(
    ("name", "first", "task"),
    [("label", 0, "classes"), ("class", 1, "classes"), ("label", 18, "values"), ("rings", 1, "values")],
)
def test_many_numbered_classes_are_told_by_their_name(name, first, task, write):
    path = write([["a", name], *([row / 4, first + row % 26] for row in range(260))])
    assert preview(DataSettings(source=str(path))).columns[-1].task == task


def test_an_arrays_y_is_classes_if_it_is_evenly_filled(tmp_path):
    random = np.random.default_rng(0)
    for task, y in ("classes", random.integers(0, 20, 5000)), ("values", random.poisson(6, 5000).clip(0, 14)):
        np.savez(path := tmp_path / f"{task}.npz", x=random.random((5000, 3)), y=y)
        assert preview(DataSettings(source=str(path))).columns[-1].task == task

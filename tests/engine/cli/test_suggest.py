from pathlib import Path

import numpy as np
import pytest

from engine.graph.file import read_graph
from tests.support.commands import gradwire, result


@pytest.fixture
def visits():
    """The outcome is whether the two measurements have the same sign, which no straight line can tell."""
    values = np.random.default_rng(0).normal(size=(600, 2)).round(4)
    lines = [f"{row // 5};{int(a * b > 0)};{a};{b}" for row, (a, b) in enumerate(values)]
    Path("visits.csv").write_text("\n".join(["patient;outcome;a;b", *lines]))
    return "visits.csv"


def test_the_suggested_graph_learns_the_likeliest_target(visits):
    found = result("suggest", visits)
    assert (found["graph"], found["target"], found["group"]) == ("visits.gradwire", ["outcome"], "patient")
    assert '"outcome" looks like the column to predict' in found["notes"][0]
    assert result("train", "visits.gradwire")["test"]["accuracy"] > 0.9


def test_options_and_settings_overrule_the_guesses(visits):
    settings = "--set", "data.group=null", "--set", "data.test=0.25", "--set", "training.seed=3"
    found = result("suggest", visits, "--target", "a", "--linear", "--out", "line.gradwire", *settings)
    graph = read_graph(Path("line.gradwire"))
    assert (found["task"], found["group"], found["parameters"]) == ("values", None, 4)
    assert (graph["data"].settings["test"], graph.training["seed"]) == (0.25, 3)


def test_a_built_in_set_needs_no_target():
    assert result("suggest", "digits")["shape"] == [1, 8, 8]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "already there"),
        (["--out", "visits.csv"], "must end in"),
        (["--out", "a.gradwire", "--target", "z"], '"z"'),
    ],
)
def test_a_refusal_writes_nothing(visits, arguments, message):
    Path("visits.gradwire").write_text("my own work")
    outcome = gradwire("suggest", visits, *arguments)
    assert outcome.status == 1 and message in outcome.err
    assert Path("visits.gradwire").read_text() == "my own work" and not Path("a.gradwire").exists()


def test_a_column_may_be_named_for_a_year(tmp_path):
    (path := tmp_path / "years.csv").write_text(
        "2021,2022,2023\n" + "".join(f"{n},{n % 7}.5,{n % 3}\n" for n in range(40))
    )
    result("suggest", path, "--set", "data.target=2022", "--out", tmp_path / "net.gradwire")
    assert '"target": "2022"' in (tmp_path / "net.gradwire").read_text()


def test_an_ordered_split_gets_no_group(visits):
    assert result("suggest", visits, "--set", "data.split=ordered")["group"] is None

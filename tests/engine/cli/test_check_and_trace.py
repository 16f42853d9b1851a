import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from engine.paths import ROOT
from tests.support.commands import gradwire, result, saved
from tests.support.nets import affine, chain


def test_check_counts_parameters_and_gives_shapes(spiral):
    checked = result("check", spiral, "--set", "first.units=5")
    assert checked["parameters"] == (2 + 1) * 5 + (5 + 1) * 16 + (16 + 1) * 2
    assert checked["nodes"]["first"] == {"shape": [5], "parameters": 15}
    assert checked["problems"] == []


@pytest.mark.parametrize(
    ("assignment", "node", "words"),
    [
        ("first.units=0", "first", "whole number from 1"),
        ("first.unit=3", "first", 'Did you mean "units"'),
        ("scores.units=3", "loss", "2 classes"),
        ("data.source=gone.csv", "data", "gone.csv"),
        ("training.optimizer=adamw", None, "adamw"),
    ],
)
def test_a_problem_names_its_node_and_fails_the_command(spiral, assignment, node, words):
    outcome = gradwire("check", spiral, "--json", "--set", assignment)
    (problem,) = outcome.json["problems"]
    assert (outcome.status, problem["node"]) == (1, node)
    assert words in problem["message"] and words in outcome.err


def test_a_loose_node_is_reported_but_is_no_problem():
    graph = chain({"scores": affine(), "loss": "softmax_loss"})
    graph.put(graph.new_node("relu"))
    checked = result("check", saved(graph, "loose.gradwire"))
    assert checked["problems"] == [] and [entry["node"] for entry in checked["loose"]] == ["relu"]


@pytest.mark.parametrize("content", [b"", b"{", b"[1]", b"\xff\xfe\x00", b'{"format": "gradwire", "version": 9}'])
@pytest.mark.parametrize("name", ["bad.gradwire", "bad.safetensors"])
def test_a_broken_file_gives_one_sentence(content, name):
    Path(name).write_bytes(content)
    outcome = gradwire("check", name)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert name in outcome.err


@pytest.mark.parametrize(
    "arguments", [["trian", "x"], ["train"], ["train", "x", "--epochs", "-1"], ["check", "x", "--set", "a"]]
)
def test_wrong_usage_exits_with_2(arguments):
    assert gradwire(*arguments).status == 2


def test_check_loads_neither_qt_nor_the_compiler(spiral):
    code = "import sys, main; main.main(); sys.exit(bool({'PySide6', 'llvmlite', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code, "check", spiral], cwd=ROOT, capture_output=True).returncode == 0


def test_trace_matches_a_step_worked_by_hand():
    Path("rows.csv").write_text("a,b,y\n1,2,1\n3,-1,2\n")
    data = {"source": str(Path("rows.csv").absolute()), "validation": 0, "scale": "none"}
    graph = chain({"line": affine(1, weight=[2, 1], bias=[1]), "loss": "squared_loss"}, data=data, l2=0.5)
    traced = result("trace", saved(graph, "line.gradwire"), "--check")
    line = traced["nodes"]["line"]
    # Predictions 5 and 6 both miss by 4.
    assert traced["loss"] == pytest.approx(0.5 * 16 + 0.5 * (4 + 1))
    np.testing.assert_allclose(line["value"], [[5], [6]])
    np.testing.assert_allclose(line["gradient"], [[2], [2]])
    np.testing.assert_allclose(line["parameters"]["weight"]["gradient"], [[2 * (1 + 3) + 2, 2 * (2 - 1) + 1]])
    np.testing.assert_allclose(traced["nodes"]["data"]["gradient"], [[4, 2], [4, 2]])
    assert traced["check"]["passed"] and traced["check"]["checked"] == 3


def test_a_perfect_fit_still_has_its_gradients_checked():
    Path("rows.csv").write_text("a,b,y\n1,2,5\n3,-1,6\n")
    data = {"source": str(Path("rows.csv").absolute()), "validation": 0, "scale": "none"}
    graph = chain({"line": affine(1, weight=[2, 1], bias=[1]), "loss": "squared_loss"}, data=data)
    check = result("trace", saved(graph, "line.gradwire"), "--check")["check"]
    assert check["passed"] and check["checked"] == 3


def test_with_no_loss_trace_differentiates_the_sum_of_the_outputs():
    traced = result("trace", saved(chain({"wave": "sin"}), "sine.gradwire"))
    data = traced["nodes"]["data"]
    np.testing.assert_allclose(data["gradient"], np.cos(data["value"]), atol=1e-5)
    assert traced["loss"] == pytest.approx(np.sin(data["value"]).sum(), abs=1e-4)

import re

import numpy as np
import pytest

from engine.insight.debugger.steps import GradientCheckQuery, StepQuery
from engine.insight.debugger.text import written
from engine.insight.debugger.trace import evaluate
from engine.ir.formula import FORMULAS
from tests.support.insight import ask
from tests.support.nets import affine, chain, dataset_of, graph_of, start, weights_of
from tests.support.random_nets import random_net


def walk(run, row=0, element=0):
    first = ask(run, StepQuery(row))
    return {place: ask(run, StepQuery(row, step, element)) for step, place in enumerate(first.steps)}


def result(line):
    return float(line.rpartition(" = ")[2].replace("−", "-").replace(",", ""))


def calculate(text):
    """Work out the numbers in a line, as a student would."""
    for old, new in (
        ("−", "-"),
        ("×", "*"),
        ("≤", "<="),
        (", else", " else"),
        (" is ", " == "),
        ("²", "**2"),
        ("√", "sqrt"),
    ):
        text = text.replace(old, new)
    names = {name: getattr(np, name) for name in ("exp", "tanh", "sin", "cos", "sqrt", "floor")} | {"ln": np.log}
    return eval(re.sub(r"\|([^|]*)\|", r"abs(\1)", text), names)


def test_the_lectures_circuit_shows_its_values_and_gradients():
    nodes = {
        "data": "input",
        **{f"w{i}": ("parameter", {"value": value}) for i, value in enumerate((2, -3, -3))},
        **{f"x{i}": ("select", {"columns": [f"x{i + 1}"]}) for i in (0, 1)},
        "p0": "multiply",
        "p1": "multiply",
        "sum": "add",
        "minus": ("scale", {"factor": -1}),
        "exp": "exp",
        "plus": ("scale", {"offset": 1}),
        "out": "reciprocal",
    }
    wires = [(a, b) for i in (0, 1) for a, b in (("data.x", f"x{i}"), (f"w{i}", f"p{i}"), (f"x{i}", f"p{i}"))]
    wires += [("p0", "sum"), ("p1", "sum"), ("w2", "sum"), ("sum", "minus"), ("minus", "exp"), ("exp", "plus")]
    stops = walk(start(graph_of(nodes, [*wires, ("plus", "out")]), dataset_of([[-1, -2]])))
    assert stops["forward", "out"].values["out", "out"] == "0.731"
    assert ("out", "out") not in stops["forward", "exp"].values
    assert ("w0", "out") not in stops["backward", "exp"].gradients
    last = list(stops.values())[-1]
    assert [last.gradients[f"w{i}", "out"] for i in range(3)] == ["−0.197", "−0.393", "0.197"]
    assert stops["backward", "out"].lines[0] == "∂y/∂x = (−y) × y = (−0.7311) × 0.7311 = −0.5344"


def test_error_terms_and_the_update_are_backpropagation_by_hand():
    w1, w2, x, target = np.array([[0.2, -0.4], [0.7, 0.1]]), np.array([[0.6, -0.3]]), np.array([1.0, 0.5]), 1
    nodes = {"a": affine(2, weight=w1.tolist()), "h": "sigmoid", "b": affine(1, weight=w2.tolist()), "o": "sigmoid"}
    graph = chain({**nodes, "loss": "squared_loss"}, optimizer="sgd", learning_rate=0.5, batch_size=1)
    stops = walk(start(graph, dataset_of([x], [target])), element=1)
    hidden = 1 / (1 + np.exp(-w1 @ x))
    out = 1 / (1 + np.exp(-w2 @ hidden))
    delta = (out - target) * out * (1 - out)
    epsilon = delta @ w2 * hidden * (1 - hidden)
    assert result(stops["backward", "b"].lines[0]) == pytest.approx(delta[0], rel=1e-3)
    assert result(stops["backward", "a"].lines[0]) == pytest.approx(epsilon[1], rel=1e-3)
    after = list(map(result, stops["update", "a"].table["after"]))
    assert after == pytest.approx([*(w1 - 0.5 * np.outer(epsilon, x)).ravel(), *(-0.5 * epsilon)], rel=1e-3)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "nesterov", "rmsprop", "adam"])
def test_the_update_shown_is_the_step_that_training_then_takes(optimizer):
    nodes = {"a": affine(3), "drop": "dropout", "bend": "tanh", "b": affine(), "loss": "softmax_loss"}
    training = {"optimizer": optimizer, "batch_size": 1, "shuffle": False, "schedule": "cosine", "epochs": 1}
    run = start(chain(nodes, data={"samples": 12}, l2=0.1, learning_rate=0.3, **training), backend="cpu")
    run.advance(4)
    shown = list(map(result, walk(run, row=4)["update", "a"].table["after"]))
    run.advance(1)
    weights = weights_of(run)
    assert shown == pytest.approx([*weights["a", "weight"].ravel(), *weights["a", "bias"]], rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("name", sorted(name for name, f in FORMULAS.items() if "erf" not in [s.op for s in f.steps]))
def test_a_formulas_text_comes_to_its_value(name):
    formula = FORMULAS[name]
    given = dict(zip(formula.parameters, [0.75, -0.5, 0.25, 1.5, 0.125, 2, 0.5, 3, -1, 4, 0.2, 0.3], strict=False))
    with np.errstate(all="ignore"):
        by_hand = calculate(written(formula, given)[1])
    assert by_hand == pytest.approx(evaluate(formula, given)[0], rel=2e-3, nan_ok=True)


@pytest.mark.parametrize("seed", range(12))
def test_every_step_of_a_random_graph_explains_itself(seed):
    net = random_net(seed)
    stops = walk(start(net.graph(), net.dataset()), element=seed)
    assert all(stop.lines and len(set(map(len, stop.table.values()))) == 1 for stop in stops.values())


@pytest.mark.parametrize(
    "node",
    [("conv", {"filters": 2, "size": 2, "stride": 2, "padding": 1, "groups": 2}), ("conv", {"size": 2, "dilation": 2})],
)
def test_a_convolutions_window_holds_the_numbers_of_its_output(node):
    x = np.random.default_rng(0).normal(size=(1, 2, 6, 6))
    run = start(chain({"conv": node}), dataset_of(x))
    weights = weights_of(run)["conv", "weight"]
    for element in (5, 10, 21):
        stop = ask(run, StepQuery(0, 1, element))
        unit, window = stop.windows.chosen[0], np.ix_(stop.windows.down, stop.windows.across)
        channels = [unit] if node[1].get("groups") else [0, 1]
        expected = sum((x[0, channel][window] * weights[unit, place]).sum() for place, channel in enumerate(channels))
        assert result(stop.lines[0]) == pytest.approx(expected, rel=1e-3)
        if "…" not in stop.lines[0]:
            assert calculate(stop.lines[0].split(" = ")[2]) == pytest.approx(expected, abs=2e-3)


def test_the_button_checks_gradients_against_finite_differences():
    passed, words = ask(
        start(chain({"a": affine(3), "bend": "tanh", "b": affine(), "loss": "softmax_loss"})), GradientCheckQuery()
    )
    assert passed and words.startswith("17 gradients agree")

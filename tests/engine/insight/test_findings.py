from dataclasses import replace

import numpy as np
import pytest

from engine.graph.analysis import Analysis
from engine.insight.findings import graph_findings, run_findings
from tests.support.nets import affine, chain, graph_of, start, trained


def mlp(*widths, bend="relu", loss="softmax_loss", first=None, **more):
    nodes = {}
    for place, width in enumerate(widths):
        nodes[f"layer{place}"] = affine(width, **(first if first and not place else {}))
        nodes[f"bend{place}"] = bend
    return chain({**nodes, "scores": affine(), "loss": loss}, **more)


def table(folder, **columns):
    path = folder / "table.csv"
    rows = [",".join(columns), *(",".join(map(str, row)) for row in zip(*columns.values(), strict=True))]
    path.write_text("\n".join(rows))
    return {"source": str(path), "target": "y"}


def noise(rows, count, seed=0):
    return dict(
        zip((f"c{i}" for i in range(count)), np.random.default_rng(seed).normal(size=(count, rows)), strict=True)
    )


def unscaled(folder):
    x = noise(200, 2)
    data = table(folder, area=2000 + 500 * x["c0"], rooms=x["c1"], y=x["c0"] + x["c1"]) | {"scale": "none"}
    return mlp(loss="squared_loss", data=data, epochs=2)


def lopsided(folder):
    x = noise(400, 2)
    return mlp(data=table(folder, **x, y=np.where(x["c0"] + x["c1"] > 2, "rare", "common")), epochs=5)


def leaking(folder, make):
    x = noise(300, 3)
    level = x["c0"] + x["c1"] + x["c2"]
    y, leak, loss = make(level)
    return mlp(loss=loss, data=table(folder, **x, leak=leak, y=y), epochs=2)


def memorising(folder):
    x = noise(160, 20)
    return mlp(64, data=table(folder, **x, y=np.where(noise(160, 1, 1)["c0"] > 0, "a", "b")), epochs=60)


def bending_too_much():
    nodes = {"powers": ("polynomial", {"degree": 12}), "line": affine(), "loss": "squared_loss"}
    return chain(nodes, data={"source": "curve", "samples": 20, "noise": 0.3}, optimizer="normal_equations")


SICK = {
    "linear_stack": ("scores", lambda _: chain({"a": affine(8), "scores": affine(), "loss": "softmax_loss"}, epochs=1)),
    "single_softmax": ("p", lambda _: chain({"a": affine(1), "p": "softmax", "loss": "squared_loss"}, epochs=1)),
    "unscaled_inputs": ("data", unscaled),
    "diverged": (None, lambda _: mlp(loss="squared_loss", data={"source": "curve"}, optimizer="sgd", learning_rate=1)),
    "dead_units": ("bend0", lambda _: mlp(8, first={"bias": -50}, epochs=3)),
    "saturated": ("bend0", lambda _: mlp(8, bend="tanh", first={"init": "normal", "init_scale": 30}, epochs=1)),
    "saturated by a bias": ("bend0", lambda _: mlp(8, bend="tanh", first={"bias": 9}, epochs=1)),
    "vanishing_gradient": ("layer0", lambda _: mlp(*[8] * 8, bend="sigmoid", optimizer="sgd", epochs=5)),
    "overfitting": ("loss", memorising),
    "imbalanced": ("data", lopsided),
    "target_leak by a category": (
        "data",
        lambda f: leaking(f, lambda v: (v > 0, np.where(v > 0, "u", "d"), "softmax_loss")),
    ),
    "target_leak by a threshold": ("data", lambda f: leaking(f, lambda v: (v > 0, v, "softmax_loss"))),
    "target_leak by units": ("data", lambda f: leaking(f, lambda v: (v, 1.8 * v + 32, "squared_loss"))),
}


@pytest.mark.parametrize("case", SICK)
def test_each_finding_fires_on_its_node_and_its_fix_cures_it(case, tmp_path):
    code, (key, build) = case.split()[0], SICK[case]
    graph = build(tmp_path)
    (finding,) = run_findings(trained(graph, backend="cpu"))
    assert (finding.code, finding.key) == (code, key or finding.key)
    before = graph.nodes(), graph.wires(), dict(graph.training)
    fixed = finding.fix.applied(graph)
    assert (graph.nodes(), graph.wires(), graph.training) == before
    if case != "overfitting":  # Random labels have no cure.
        assert code not in [finding.code for finding in run_findings(trained(fixed, backend="cpu"))]


def test_a_bypassed_activation_is_brought_back_and_gets_no_twin():
    whole, graph = mlp(4, bend="tanh"), mlp(4, bend="tanh")
    graph.put(replace(graph["bend0"], bypassed=True))
    (finding,) = run_findings(start(graph))
    assert finding.code == "linear_stack" and finding.fix.applied(graph).nodes() == whole.nodes()


def test_stopping_early_is_the_fix_for_a_validation_loss_that_turned_up(tmp_path):
    graph = memorising(tmp_path)
    first = trained(graph, backend="cpu")
    second = trained(run_findings(first)[0].fix.applied(graph), backend="cpu")
    losses = [run.network.score(run.data, run.dataset.validation)[0] for run in (first, second)]
    assert second.stopped_early and losses[1] < losses[0] / 2


def test_an_overfitted_polynomial_is_offered_lower_degrees_until_it_stops():
    graph, degrees, losses = bending_too_much(), [], []
    while findings := run_findings(run := trained(graph)):
        assert [finding.code for finding in findings] == ["overfitting"] and len(degrees) < 2
        losses.append(run.progress.history.points[-1][4])
        graph = findings[0].fix.applied(graph)
        degrees.append(graph["powers"].settings["degree"])
    assert degrees == [4, 2] and losses[0] > losses[1] > run.progress.history.points[-1][4]


def test_a_target_wired_into_the_network_is_a_leak():
    nodes = {"data": "input", "both": "concat", "scores": affine(), "loss": "softmax_loss"}
    wires = [("data.x", "both"), ("data.y", "both"), ("both", "scores"), ("scores", "loss"), ("data.y", "loss.target")]
    assert [(f.code, f.key) for f in graph_findings(Analysis(graph_of(nodes, wires), None), None)] == [
        ("target_leak", "both")
    ]


def test_a_softmax_loss_on_one_unit_is_named_although_the_graph_cannot_run():
    graph = chain({"a": affine(1), "loss": "softmax_loss"})
    (finding,) = graph_findings(Analysis(graph, None), None)
    assert finding.code == "single_softmax"
    assert run_findings(start(finding.fix.applied(graph))) == []


CONV = {"conv": "conv", "bend": "relu", "pool": "pool", "scores": affine(), "loss": "softmax_loss"}
HEALTHY = {
    "spiral tanh": lambda seed: mlp(16, 16, bend="tanh", epochs=400, seed=seed),
    "spiral relu": lambda seed: mlp(16, 16, 16, epochs=400, seed=seed),
    "circle sigmoid": lambda seed: mlp(8, bend="sigmoid", loss="logistic_loss", data={"source": "circle"}, seed=seed),
    "xor": lambda seed: mlp(8, data={"source": "xor"}, optimizer="sgd", learning_rate=0.1, seed=seed),
    "blobs": lambda seed: mlp(data={"source": "blobs"}, seed=seed),
    "curve": lambda seed: mlp(16, 16, loss="squared_loss", data={"source": "curve"}, seed=seed),
    "surface": lambda seed: mlp(16, 16, bend="tanh", loss="squared_loss", data={"source": "surface"}, seed=seed),
    "iris": lambda seed: mlp(16, data={"source": "iris", "split_seed": seed}, epochs=100, seed=seed),
    "penguins": lambda seed: mlp(16, data={"source": "penguins", "split_seed": seed}, epochs=100, seed=seed),
    "digits": lambda seed: chain(CONV, data={"source": "digits"}, epochs=12, seed=seed),
    "neighbours": lambda seed: chain({"vote": "nearest_neighbors"}, data={"source": "moons", "split_seed": seed}),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_graph_has_no_finding_at_any_time(name, seed):
    run, steps = start(HEALTHY[name](seed), backend="cpu"), 20
    assert run_findings(run) == []
    while not run.finished:
        run.advance(steps := 3 * steps)
        assert run_findings(run) == []

from dataclasses import replace

import numpy as np
import pytest

from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.graph.rules import wire_refusal
from engine.graph.structure import Structure
from engine.ir.schema import Schema, TargetUse
from tests.support.nets import affine, chain, dataset_of, graph_of, start, trained

DIGITS = Schema((1, 28, 28), (10,), classes=tuple("0123456789"), rows=100)
TWO = Schema((3,), (2,), ("age", "port=C", "port=S"), ("age", "port", "port"), ("no", "yes"), rows=4)
NET = {"scores": affine(), "loss": "softmax_loss"}


def with_more(graph, nodes, wires):
    for id, kind in nodes.items():
        graph.put(graph.new_node(kind, name=id))
    for source, target in wires:
        graph.connect(graph.new_wire(tuple(source.split(".")), tuple(target.split("."))))
    return graph


def test_lenet_has_its_published_shapes_and_size():
    convs = {"c1": ("conv", {"filters": 6, "size": 5, "padding": 2}), "p1": "pool"}
    convs |= {"c2": ("conv", {"filters": 16, "size": 5}), "p2": "pool"}
    analysis = Analysis(chain({**convs, "f1": affine(120), "f2": affine(84), **NET}), DIGITS)
    assert [analysis.shape(key) for key in convs] == [(6, 28, 28), (6, 14, 14), (16, 10, 10), (16, 5, 5)]
    assert (analysis.total_parameters, analysis.problems) == (61_706, [])


@pytest.mark.parametrize(("loss", "units"), [("logistic_loss", 1), ("softmax_loss", 2), ("squared_loss", 2)])
def test_auto_units_fit_the_loss(loss, units):
    assert Analysis(chain({"scores": affine(), "squash": "sigmoid", "loss": loss}), TWO).shape("scores") == (units,)


def test_select_takes_every_feature_of_a_column():
    analysis = Analysis(chain({"some": ("select", {"columns": ["port", 0]})}), TWO)
    assert analysis.signals["some", "out"].names == ("port=C", "port=S", "age")


@pytest.mark.parametrize(
    ("nodes", "schema", "culprit", "message"),
    [
        ({"node": "conv", **NET}, TWO, "node", "needs an image"),
        ({"node": ("conv", {"size": 29}), **NET}, DIGITS, "node", "does not fit on a 28×28 image"),
        ({"node": ("conv", {"groups": 2}), **NET}, DIGITS, "node", "groups must divide"),
        ({"node": ("pool", {"padding": 2}), **NET}, DIGITS, "node", "smaller than the window"),
        ({"node": ("reshape", {"shape": [5, -1]}), **NET}, DIGITS, "node", "784 values do not make"),
        ({"node": ("select", {"columns": ["aeg"]}), **NET}, TWO, "node", 'Did you mean "age"'),
        ({"node": "nearest_neighbors"}, TWO, "node", "only 4 training rows"),
        ({"node": "rellu", **NET}, TWO, "node", 'Did you mean "relu"'),
        ({"node": ("dropout", {"rat": 0.1}), **NET}, TWO, "node", 'Did you mean "rate"'),
        ({"node": ("dropout", {"rate": 1}), **NET}, TWO, "node", "from 0 to below 1, not 1"),
        (NET | {"scores": affine(3)}, DIGITS, "loss", "prediction is 3, but the target has 10 classes"),
        (NET | {"scores": affine(1)}, TWO, "loss", "prediction is 1, but the target has 2 classes"),
    ],
)
def test_a_problem_shows_on_the_node_at_fault_alone(nodes, schema, culprit, message):
    (problem,) = Analysis(chain(nodes), schema).problems
    assert problem.key == culprit and problem.blocking and message in problem.message


@pytest.mark.parametrize("kind", ["add", "multiply"])
def test_shapes_that_differ_are_never_broadcast(kind):
    wires = [("data.x", "one"), ("one", "join"), ("data.x", "join")]
    (problem,) = Analysis(graph_of({"data": "input", "one": affine(1), "join": kind}, wires), TWO).problems
    assert problem.key == "join" and "1 and 3" in problem.message


def test_concat_keeps_the_order_of_the_file_through_a_copy():
    nodes = {"data": "input", "a": "square", "b": ("scale", {"factor": -1}), "join": "concat"}
    graph = graph_of(nodes, [("data", "a"), ("data", "b"), ("b", "join"), ("a", "join"), ("b", "join")])
    assert start(graph.copy(), dataset_of([[3]])).network.predict(np.array([[3.0]])).tolist() == [[-3, 9, -3]]


def test_loose_nodes_do_not_stop_the_wired_part():
    loose = {"alone": "affine", "misfit": "conv", "second": "squared_loss"}
    graph = with_more(chain(NET, epochs=1), loose, [("data.x", "misfit.x"), ("scores.out", "second.prediction")])
    run = trained(graph)
    assert {problem.key for problem in run.analysis.problems} == loose.keys()
    assert run.progress.epoch == 1 and run.analysis.total_parameters == 6


def test_a_missing_wire_to_the_only_loss_blocks():
    graph = chain(NET)
    graph.disconnect(graph.wires_into("loss")[-1])
    assert [(p.key, p.message) for p in Structure(graph).blockers] == [("loss", "Nothing is wired to its target.")]


def test_a_bypassed_node_hands_on_its_input():
    graph = chain({"hidden": affine(7), **NET})
    graph.put(replace(graph["hidden"], bypassed=True))
    assert Analysis(graph, TWO).total_parameters == 3 * 2 + 2


def test_cycles_and_wrong_ports_are_refused_with_their_reason():
    graph = chain({"a": "add", "b": "relu", **NET})
    assert "cycle" in wire_refusal(graph, ("b", "out"), ("a", "x"))
    assert "right answer" in wire_refusal(graph, ("data", "y"), ("loss", "prediction"))
    assert wire_refusal(graph, ("data", "x"), ("a", "x")) is None
    assert "a → b → a" in Structure(with_more(graph, {}, [("b.out", "a.x")])).blockers[0].message


def test_an_output_node_says_what_is_predicted():
    graph = with_more(chain(NET), {"chances": "softmax", "end": "output"}, [("scores.out", "chances.x")])
    assert readout(Analysis(graph, TWO)).prediction == ("scores", "out")
    reading = readout(Analysis(with_more(graph, {}, [("chances.out", "end.x")]), TWO))
    assert (reading.prediction, reading.task, reading.link) == (("chances", "out"), "classes", "none")


@pytest.mark.parametrize(
    ("nodes", "target", "use"),
    [
        ({"line": affine(), "loss": "huber_loss"}, "data.y", TargetUse(scalable=True)),
        ({"line": affine(), "bend": "sigmoid", "loss": "squared_loss"}, "data.y", TargetUse()),
        ({"line": affine(), "bend": "sigmoid", "loss": "hinge_loss"}, "data.y", TargetUse(classes=True)),
        ({"line": affine(), "loss": "squared_loss"}, "data.x", TargetUse(needed=False)),
    ],
)
def test_the_loss_decides_how_the_target_is_read(nodes, target, use):
    assert Structure(chain(nodes, target=target)).target_use == use

"""Each node on its own against finite differences, so that a new node type cannot go unchecked."""

import numpy as np
import pytest

from engine.nodes.catalog import NODE_TYPES
from engine.training.gradient_check import check_gradients
from tests.support.differences import check_slopes
from tests.support.nets import BACKENDS, affine, chain, dataset_of, graph_of, one_pass, start

NO_GRADIENT = {"input", "note", "augment", "nearest_neighbors"}
ON_IMAGES = {"conv", "pool", "upsample", "flatten"}
VARIANTS = [
    *((kind, {}) for kind in NODE_TYPES if kind not in NO_GRADIENT),
    ("pool", {"mode": "average", "size": 3, "stride": 2, "padding": 1, "ceil": True}),
    ("pool", {"mode": "l2", "size": [2, 3], "stride": 1}),
    ("conv", {"filters": 4, "size": 2, "stride": 2, "padding": "same", "dilation": 2, "groups": 2}),
    ("dropout", {"rescale": "prediction"}),
    ("polynomial", {"degree": 4, "interactions": True}),
    ("select", {"columns": ["x3", "x1", "x3"]}),
]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("kind", "settings"), VARIANTS)
def test_a_node_matches_finite_differences(backend, kind, settings):
    rng, definition = np.random.default_rng(1), NODE_TYPES[kind]
    x = rng.uniform(0.2, 2, (4, 2, 5, 6) if kind in ON_IMAGES else (4, 3))
    x *= 1 if kind == "log" else rng.choice([-1, 1], x.shape)
    nodes = {"data": "input", "node": (kind, settings)}
    wires = [("data.y" if port.kind == "target" else "data.x", f"node.{port.name}") for port in definition.inputs]
    wires *= 3 if any(port.many for port in definition.inputs) else 1
    if definition.outputs:
        nodes |= {"scores": affine(), "loss": "squared_loss"}
        wires += [("node", "scores"), ("scores", "loss"), ("data.y", "loss.target")]
    run = start(graph_of(nodes, wires, precision="float64"), dataset_of(x, [0, 2, 1, 2], classes=3), backend)
    checked = check_slopes(run)
    assert all(checked.values())
    assert {slot for slot, weight in run.analysis.arrays.items() if weight.trains} <= checked.keys()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ({"size": 2}, [[0, 1, 1, 0], [0, 0, 0, 0]]),
        ({"size": 2, "stride": 1}, [[0, 2, 1, 0], [0, 0, 0, 0]]),
        ({"size": 2, "padding": 1}, [[1, 1, 0, 1], [1, 1, 0, 1]]),
        ({"global": True}, [[0, 1, 0, 0], [0, 0, 0, 0]]),
    ],
)
def test_a_tied_maximum_sends_its_gradient_to_the_first(backend, settings, wanted):
    image = [[[[-2, -1, -1, -1], [-1, -1, -1, -1]]]]
    seen = one_pass(start(chain({"pool": ("pool", settings)}), dataset_of(image), backend))
    assert seen.gradients["data", "x"][0, 0].tolist() == wanted


def test_the_users_gradient_check_passes_a_right_net_and_fails_a_wrong_derivative(monkeypatch):
    graph = chain({"first": affine(4), "bend": "tanh", "scores": affine(), "loss": "softmax_loss"}, batch_size=8)
    run = start(graph)
    right = check_gradients(run.network, run.data, run.dataset.train[:8])
    assert right.passed and right.checked == 8 + 4 + 8 + 2
    monkeypatch.setattr(NODE_TYPES["tanh"], "derivative", NODE_TYPES["sigmoid"].derivative)
    assert not check_gradients(run.network, run.data, run.dataset.train[:8]).passed

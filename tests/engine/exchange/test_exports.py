"""Every export against the engine: random graphs, the graphs that ship, and the nodes that neither has."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given

from engine.data.builtin import BUILTIN
from engine.errors import NodeError, UserError
from engine.exchange.onnx_in.model import import_onnx
from engine.graph.analysis import Analysis
from engine.graph.file import read_graph
from engine.graph.structure import Structure
from engine.nodes.base import NodeType
from engine.nodes.catalog import NODE_TYPES
from engine.training.setup import load_data
from tests.support.exports import (
    assert_near,
    check_onnx,
    check_script,
    exported,
    network_of,
    onnx_runtime,
    predicted,
    script_of,
    user_rows,
)
from tests.support.nets import affine, chain, dataset_of, graph_of, one_pass, start, trained
from tests.support.random_nets import nets, seeded

FORMS = ("onnx", "pytorch", "numpy")
forms = pytest.mark.parametrize("form", FORMS)
GRAPHS = sorted((Path(__file__).parents[3] / "graphs").rglob("*.gradwire"))
RNG = np.random.default_rng(0)
TABLE = dataset_of(RNG.normal(size=(12, 3)), np.arange(12) % 3, classes=3)
IMAGES = dataset_of(RNG.normal(size=(6, 2, 7, 8)), np.arange(6) % 2, classes=2)


def check(run, form, folder, rows=None):
    rows = run.dataset.train[:16] if rows is None else rows
    check_onnx(run, rows, folder) if form == "onnx" else check_script(run, rows, form, folder)


@forms
def test_random_graphs(form, tmp_path):
    @seeded(60)
    @given(nets())
    def one(net):
        # In float64, so that a difference is the export's and not rounding's. One step moves the running statistics.
        graph = net.graph(precision="float64", batch_size=len(net.x), learning_rate=0.001)
        run = start(graph, net.dataset())
        run.advance(1)
        assume(np.abs(run.network.predict(net.x)).max() < 1e3)
        check(run, form, tmp_path, run.dataset.train)

    one()


@pytest.fixture(scope="module", params=GRAPHS, ids=lambda path: path.stem)
def shipped(request):
    """After a step, in float64 so that rounding flips no ReLU.

    The largest nets keep their wiring but lose width, and digits stand in for images that do not ship.
    """
    graph = read_graph(request.param)
    graph.training = {**graph.training, "precision": "float64", "batch_size": 3}
    source = graph.input().checked.source
    if BUILTIN[source].kind == "download" if source in BUILTIN else not Path(source).exists():
        graph.put(graph.input().with_settings(source="mnist_5k", target=None, group=None))
    data = load_data(Structure(graph))
    analysis = Analysis(graph, data.schema)
    if sum(map(analysis.multiply_adds, analysis.active)) > 2e7:
        for node in graph.nodes():
            for name in ("filters", "units"):
                if isinstance(width := node.settings.get(name), int):
                    graph.put(node.with_settings(**{name: 2 * -(-width // 256)}))
    if data.encoder.pixels and not any(weight.role == "memory" for weight in analysis.arrays.values()):
        data = replace(data, train=data.train[:2], validation=data.train[:0])
    run = start(graph, data, "cpu")
    if not run.obstacle:
        run.advance(1)
    return run


@forms
def test_every_graph_that_ships(shipped, form, tmp_path):
    check(shipped, form, tmp_path)


AUGMENT = {"flip": True, "shift": 1, "crop": [5, 4], "rotate": 20, "zoom": 0.1, "elastic": 1}
CASES = {
    "augment": ({"augment": ("augment", AUGMENT), "scores": affine(), "loss": "logistic_loss"}, IMAGES),
    "only a shift": ({"augment": ("augment", {"shift": 2}), "scores": affine(), "loss": "hinge_loss"}, IMAGES),
    "neighbours": ({"near": ("nearest_neighbors", {"k": 3})}, TABLE),
    "neighbours and a loss": ({"near": ("nearest_neighbors", {"k": 3}), "loss": "softmax_loss"}, TABLE),
    "neighbouring images": ({"near": ("nearest_neighbors", {"k": 2}), "loss": "logistic_loss"}, IMAGES),
    "wide padding": ({"pool": ("pool", {"mode": "average", "size": 3, "padding": 2}), "last": affine(2)}, IMAGES),
    "scores as an image": (
        {"conv": ("conv", {"filters": 2}), "pool": ("pool", {"global": True}), "loss": "softmax_loss"},
        IMAGES,
    ),
    "an output node": ({"scores": affine(), "chances": "sigmoid", "end": "output"}, TABLE),
}


@forms
@pytest.mark.parametrize("case", CASES)
def test_nodes_that_the_random_graphs_lack(case, form, tmp_path):
    nodes, data = CASES[case]
    check(start(chain(nodes), data), form, tmp_path)


@pytest.fixture
def table(tmp_path):
    lines = [
        f"{1.7e9 + 60 * i},{['north', 'south', 'east'][i % 3]},{'' if i == 4 else i * i % 11},{2e5 + 1e3 * (i % 7)}"
        for i in range(40)
    ]
    (tmp_path / "houses.csv").write_text("\n".join(["moment,side,rooms,price", *lines]))
    return {"source": str(tmp_path / "houses.csv"), "target": "price", "types": {"moment": "number"}}


@forms
@pytest.mark.parametrize("features", [["side", "rooms"], ["moment", "rooms"]])
@pytest.mark.parametrize("target", ["data.y", "data.x"])
def test_scaling_is_inside_the_export(table, features, target, form, tmp_path):
    nodes = {"hidden": affine(4), "bend": "tanh", "last": affine(), "loss": "squared_loss"}
    run = trained(chain(nodes, data=table | {"features": features}, target=target, epochs=2))
    assert np.any(run.network.units[1] != 1)
    check(run, form, tmp_path)


def test_onnx_has_a_free_batch_and_says_how_to_use_it(table, tmp_path):
    import onnx

    data = table | {"features": ["rooms", "price"], "target": "side"}
    run = start(chain({"scores": affine(), "loss": "softmax_loss"}, data=data))
    model = onnx.load(path := exported(run, "onnx", tmp_path))
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert (metadata["features"], metadata["classes"]) == (["rooms", "price"], ["east", "north", "south"])
    assert metadata["link"] == "softmax" and str(tmp_path) not in str(model)
    assert [onnx_runtime(path, np.zeros((rows, 2))).shape for rows in (1, 9)] == [(1, 3), (9, 3)]

    run = start(chain({"line": affine(), "loss": "squared_loss"}, data=table | {"features": ["side", "rooms"]}))
    metadata = {
        entry.key: json.loads(entry.value) for entry in onnx.load(exported(run, "onnx", tmp_path)).metadata_props
    }
    assert metadata["features"] == ["side=east", "side=north", "side=south", "rooms"]
    assert metadata["categories"] == {"side": ["east", "north", "south"]}


def test_an_export_comes_back_with_its_names_and_its_loss(tmp_path):
    nodes = {
        "edges": "conv",
        "bend": "gelu",
        "drop": "dropout",
        "flat": "flatten",
        "scores": affine(),
        "loss": "hinge_loss",
    }
    graph = import_onnx(exported(start(chain(nodes), IMAGES), "onnx", tmp_path)).model.graph
    kinds = {id: node if isinstance(node, str) else node[0] for id, node in nodes.items()}
    assert {node.id: node.type for node in graph.nodes()} == {"data": "input", "output": "output", **kinds}


def test_an_export_whose_metadata_is_lost_still_imports(table, tmp_path):
    import onnx

    run = trained(
        chain({"line": affine(), "loss": "squared_loss"}, data=table | {"features": ["rooms", "side"]}, epochs=2)
    )
    model = onnx.load(path := exported(run, "onnx", tmp_path))
    del model.metadata_props[:]
    onnx.save(model, path)
    rows = run.dataset.train
    found = network_of(import_onnx(path).model).predict(user_rows(run, rows)[0])
    assert_near(found, predicted(run.network, run.dataset.x[rows]))


@pytest.mark.parametrize("form", ["onnx", "pytorch"])
def test_a_node_that_a_target_cannot_express_is_named(form, tmp_path, monkeypatch):
    class Novel(NodeType):
        kind, title = "novel", "Novel"

        def lower(self, op, site, x):
            return x.view(x.shape), None

    monkeypatch.setitem(NODE_TYPES, "novel", Novel)
    with pytest.raises(NodeError, match='"mine": This novel node cannot be exported'):
        exported(start(chain({"mine": "novel"}), TABLE), form, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_graph_that_reads_its_target_is_refused(tmp_path):
    graph = graph_of({"data": "input", "cheat": affine(2)}, [("data.y", "cheat")])
    with pytest.raises(UserError, match="reads the target"):
        exported(start(graph, TABLE), "numpy", tmp_path)


def test_pytorchs_augment_makes_the_same_kinds_of_change(tmp_path):
    torch = pytest.importorskip("torch")

    ramps = np.tile(np.indices((15, 17)) - 7.0, (2000, 1, 1, 1))
    run = start(chain({"augment": ("augment", AUGMENT)}), dataset_of(ramps))
    torch.manual_seed(0)
    theirs = script_of(run, "pytorch", tmp_path).load_model().train()(torch.tensor(ramps).float()).numpy()
    ours = one_pass(run).values["augment", "out"]
    for measure in (lambda images: images, lambda images: np.diff(images, axis=2), np.diff):
        np.testing.assert_allclose(measure(theirs).std(0), measure(ours).std(0), rtol=0.2, atol=0.02)
    np.testing.assert_allclose(theirs.mean(0), ours.mean(0), atol=0.4)

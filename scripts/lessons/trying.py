"""Opening a lesson, changing it as its note suggests, and running it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.backends.devices import open_device
from engine.cli.options import change
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.graph.file import SUFFIX, read_graph
from engine.graph.structure import Structure
from engine.insight.probe import weights_of
from engine.paths import GRAPHS
from engine.sweep.conduct import Sweep
from engine.sweep.request import Axis, Request
from engine.sweep.table import Table
from engine.training.measures import Measures, measure
from engine.training.run import Run
from engine.training.setup import load_data
from engine.training.state import RunState


@dataclass(frozen=True)
class Claim:
    says: str
    result: str
    holds: bool | np.bool


class NoData(Exception):
    """The lesson's data is not on this computer. The message says how to supply it."""


def lesson(name: str, **changes: Mapping[str, Any]) -> Graph:
    return edited(read_graph(GRAPHS / f"{name}{SUFFIX}"), **changes)


def edited(graph: Graph, **changes: Mapping[str, Any]) -> Graph:
    """Each keyword is a node's id, or "training", with its new settings."""
    graph = graph.copy()
    for owner, settings in changes.items():
        change(graph, owner, dict(settings))
    return graph


def with_node(graph: Graph, id: str, **fields: Any) -> Graph:
    """With another `type` for a node, or with it `bypassed`."""
    graph = graph.copy()
    graph.put(replace(graph[id], **fields))
    return graph


def inserted(graph: Graph, before: str, type: str, **settings: Any) -> Graph:
    """With a new node on the wire into `before`."""
    graph = graph.copy()
    wire, node = graph.wires_into(before)[0], graph.new_node(type, settings)
    graph.put(node)
    graph.disconnect(wire)
    graph.connect(graph.new_wire(wire.source, (node.key, "x")))
    graph.connect(graph.new_wire((node.key, "out"), wire.target))
    return graph


def start(graph: Graph, state: RunState | None = None) -> Run:
    dataset = load_data(Structure(graph), state)
    analysis = Analysis(graph, dataset.schema)
    return Run(analysis, dataset, open_device("cpu", analysis.training.dtype), state)


def trained(graph: Graph) -> Run:
    run = start(graph)
    run.advance()
    return run


def seeded(graph: Graph, count: int = 5) -> list[Graph]:
    return [edited(graph, training={"seed": seed}) for seed in range(count)]


def carried(run: Run, **changes: Mapping[str, Any]) -> Run:
    """The run as it stands, after an edit."""
    return start(edited(run.analysis.graph, **changes), run.state())


def trained_on(run: Run, graph: Graph) -> Run:
    """A finished run, after an edit and another press of Space."""
    run = start(graph, run.state())
    run.train_more()
    run.advance()
    return run


def accuracy(graph: Graph) -> float:
    return score(trained(graph))["accuracy"]


def score(run: Run, split: str = "validation") -> Measures:
    measures = measure(run.network, run.data, getattr(run.dataset, split))
    assert measures is not None
    return measures


def values(run: Run, id: str, x: np.ndarray | None = None) -> np.ndarray:
    """A node's output for these encoded rows, or for all of the data."""
    return run.network.compute(((id, "out"),), run.data if x is None else run.network.rows(x))[0]


def weights(run: Run, id: str, array: str = "weight") -> np.ndarray:
    return weights_of(run.network, (id, array)).astype(np.float64)


def cross_validated(graph: Graph, owner: str, setting: str, choices: Sequence[Any]) -> Table:
    """Five folds, as `gradwire sweep` does them."""
    return Sweep(Request({"lesson": graph}, (Axis(owner, setting, tuple(choices)),), jobs=1)).run()


def listed(numbers: Any, form: str = ".3g") -> str:
    return ", ".join(format(number + 0, form) for number in np.ravel(numbers)).replace("-", "−")

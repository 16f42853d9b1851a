"""What the user asks to compare, and the candidate graphs that this stands for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

from engine.errors import UserError
from engine.graph.document import Graph, changed
from engine.nodes.settings import SettingInfo, describe, suggestion
from engine.nodes.training import Training
from engine.sweep.values import parse_values, value_text
from engine.training.state import RunState

Folds = int | Literal["loo", "holdout"]
Role = Literal["candidate", "constant", "linear"]
FILE = "file"
"""Stands among a candidate's settings when several graphs are compared."""
SWEEP_ENTRY = "sweep"
"""Where a graph file keeps its latest sweep."""
MOST_CANDIDATES = 1000
SPLIT_SETTINGS = ("validation", "test", "split", "split_seed", "group", "test_source", "painted", "erased")
ROW_SETTINGS = ("source", "target", "task", "sheet", "header", "skip_rows", *SPLIT_SETTINGS)
"""The input's settings that say which rows are scored, and against what."""


@dataclass(frozen=True)
class Axis:
    owner: str
    """A node's id, or "training"."""
    setting: str
    values: tuple[Any, ...]

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.setting}"


@dataclass(frozen=True)
class Request:
    graphs: Mapping[str, Graph]
    """By name. The first one's data, split and losses are those that all are judged by."""
    axes: tuple[Axis, ...] = ()
    folds: Folds = 5
    repeats: int = 1
    jobs: int | None = None
    scheduler: str | None = None
    device: str = "cpu"
    start: RunState | None = None
    """The weights that the first graph was imported with. Its candidates begin from them."""

    @property
    def first(self) -> Graph:
        return next(iter(self.graphs.values()))

    @property
    def grid(self) -> dict[str, tuple[Any, ...]]:
        """The values of everything that varies. The last varies fastest."""
        files = {FILE: tuple(self.graphs)} if len(self.graphs) > 1 else {}
        return files | {axis.name: axis.values for axis in self.axes}

    def start_of(self, candidate: "Candidate") -> RunState | None:
        first = next(iter(self.graphs))
        return self.start if candidate.role == "candidate" and candidate.settings.get(FILE, first) == first else None

    @property
    def size(self) -> int:
        return math.prod(map(len, self.grid.values()))


@dataclass(frozen=True)
class Candidate:
    settings: dict[str, Any]
    graph: Graph
    role: Role = "candidate"

    @property
    def title(self) -> str:
        if self.role != "candidate":
            return {"constant": "constant guess", "linear": "linear model"}[self.role]
        words = (value if name == FILE else f"{name} = {value_text(value)}" for name, value in self.settings.items())
        return ", ".join(words) or "this graph"


def settings_of(graph: Graph, owner: str) -> dict[str, SettingInfo]:
    node = graph.named(owner)
    if node is None and owner == "training":
        return describe(Training)
    if node is None:
        raise UserError(f'There is no node "{owner}".{suggestion(owner, tuple(n.id for n in graph.nodes()))}')
    return describe(node.definition) if node.definition else {}


def refusal(graph: Graph, owner: str, setting: str) -> str | None:
    """Why a setting cannot be varied."""
    known, node = settings_of(graph, owner), graph.named(owner)
    if setting not in known:
        return f'"{owner}" has no setting "{setting}".{suggestion(setting, known)}'
    if node and node.type == "input" and setting in ROW_SETTINGS:
        return f'"{owner}.{setting}" decides what the candidates are scored on, so it must be the same for all of them.'
    return None


def axis_of(graph: Graph, owner: str, setting: str, text: str) -> Axis:
    if reason := refusal(graph, owner, setting):
        raise UserError(reason)
    return Axis(owner, setting, parse_values(text, settings_of(graph, owner)[setting]))


def with_settings(graph: Graph, owner: str, **changes: Any) -> Graph:
    graph = graph.copy()
    if node := graph.named(owner):
        graph.put(node.with_settings(**changes))
    else:
        graph.training = changed(graph.training, changes)
    return graph


def check(request: Request) -> None:
    names = [axis.name for axis in request.axes]
    for axis in request.axes:
        if names.count(axis.name) > 1:
            raise UserError(f'"{axis.name}" is varied twice: list all its values in one place.')
        for name, graph in request.graphs.items():
            try:
                if reason := refusal(graph, axis.owner, axis.setting):
                    raise UserError(reason)
            except UserError as error:
                raise UserError(f"In {name}: {error}" if len(request.graphs) > 1 else str(error)) from None
    for name, graph in request.graphs.items():
        _on_rows_of(request.first, graph, name)
    if request.size > MOST_CANDIDATES:
        raise UserError(f"That makes {request.size:,} candidates, and a sweep takes at most {MOST_CANDIDATES:,}.")


def candidates_of(request: Request) -> list[Candidate]:
    check(request)
    graphs = {name: _on_rows_of(request.first, graph, name) for name, graph in request.graphs.items()}
    grid, found = request.grid, []
    for values in product(*grid.values()):
        settings = dict(zip(grid, values, strict=True))
        graph = graphs[settings.get(FILE, next(iter(graphs)))]
        for axis in request.axes:
            graph = with_settings(graph, axis.owner, **{axis.setting: settings[axis.name]})
        found.append(Candidate(settings, graph))
    return found


def _on_rows_of(first: Graph, graph: Graph, name: str) -> Graph:
    """The graph, split as the first one is."""
    ours, theirs = first.input(), graph.input()
    if graph is first or ours is None or theirs is None:
        return graph
    known = settings_of(first, ours.id)
    for setting in ("source", "target", "sheet", "samples", "noise", "classes"):
        if ours.settings.get(setting, known[setting].default) != theirs.settings.get(setting, known[setting].default):
            raise UserError(f'{name} has another "{setting}" than the first graph, so the two cannot share folds.')
    return with_settings(graph, theirs.id, **{setting: ours.settings.get(setting) for setting in SPLIT_SETTINGS})

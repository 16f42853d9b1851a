"""The options that commands share, and opening the files that they name."""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.backends.base import Device
from engine.backends.devices import DEVICES, open_device
from engine.data.dataset import Dataset
from engine.data.encoding.match import Undecided
from engine.data.read import READING, TABLES
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import Graph, changed
from engine.graph.file import absolute, read_graph, with_paths
from engine.graph.structure import Structure
from engine.nodes.settings import suggestion
from engine.training.model_file import Model, read_model
from engine.training.placing import Placer
from engine.training.project import is_model, open_project, sibling
from engine.training.run import Run
from engine.training.setup import Report
from engine.training.state import RunState


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from {least}')
        return int(text)

    return parse


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a graph (.gradwire) or a model (.safetensors)")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model, or a graph with its model beside it")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=DEVICES, default="auto", help="where to compute (default: auto)")


def device_for(options: argparse.Namespace, structure: Structure, report: Report) -> Device:
    return open_device(options.device, structure.training.dtype, status=lambda text: report(text, None))


def start_run(
    options: argparse.Namespace, analysis: Analysis, dataset: Dataset, state: RunState | None, report: Report
) -> Run:
    return Placer(lambda text: report(text, None)).start(options.device, analysis, dataset, state)


def value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def setting_value(name: str, text: str) -> Any:
    """Sheets, columns and folders are often named for a year or a number."""
    is_name = name in ("source", "test_source", "sheet", "target", "group")
    return text if is_name and isinstance(value_of(text), int | float) else value_of(text)


def change(graph: Graph, owner: str, changes: dict[str, Any]) -> None:
    """Change the settings of the node called `owner`, or of "training". Paths are from the working directory."""
    node = graph.named(owner)
    if node is None and owner == "training":
        graph.training = changed(graph.training, changes)
    elif node is None:
        raise UserError(f'There is no node "{owner}".{suggestion(owner, tuple(n.id for n in graph.nodes()))}')
    else:
        changes = with_paths(changes, lambda path: absolute(path, Path.cwd())) if node.type == "input" else changes
        graph.put(node.with_settings(**changes))


def with_assignments(graph: Graph, options: argparse.Namespace) -> Graph:
    graph = graph.copy()
    for owner, name, text in options.set:
        change(graph, owner, {name: setting_value(name, text)})
    return graph


def open_either(options: argparse.Namespace) -> tuple[Graph, Model | None]:
    """The graph in `options.file` with `--set` applied and, if it is a model file, that model as saved."""
    if options.file.suffix.lower() in TABLES:
        raise UserError(f"{options.file.name} is data, but a graph or a model goes here; train takes data in --data.")
    model = read_model(options.file) if is_model(options.file) else None
    return with_assignments(model.graph if model else read_graph(options.file), options), model


def open_trained(options: argparse.Namespace) -> Model:
    """The model in or beside `options.model`, with `--set` applied."""
    model = _saved_model(options)
    return replace(model, graph=with_assignments(model.graph, options))


def open_for_data(options: argparse.Namespace) -> tuple[Model, dict[str, Any]]:
    """The model, and the `--set`s that say how to read `options.data`. Its graph keeps those of its training data."""
    model, reading = _saved_model(options), {}
    graph, source = model.graph.copy(), model.graph.input()
    for owner, name, text in options.set:
        if source and owner == source.id and name in READING:
            reading[name] = setting_value(name, text)
        else:
            change(graph, owner, {name: setting_value(name, text)})
    return replace(model, graph=graph), {name: value for name, value in reading.items() if value is not None}


@contextmanager
def advising(model: Model) -> Iterator[None]:
    """Tells which `--set` would settle a doubt about the data."""
    try:
        yield
    except Undecided as doubt:
        source = model.graph.input()
        ways = [f"--set {source.id if source else 'data'}.{doubt.setting}={choice}" for choice in doubt.choices]
        raise UserError(f"{doubt.question}: add {' or '.join(ways)}.") from None


def _saved_model(options: argparse.Namespace) -> Model:
    opened, path = open_project(options.model), options.model
    if opened.model is None:
        raise UserError(
            opened.mismatch or f"{path.name} has no trained model beside it: run gradwire train on it first."
        )
    if opened.mismatch:
        raise UserError(f"{opened.mismatch} Name {sibling(path).name} to use it as it is, or train the graph again.")
    return opened.model

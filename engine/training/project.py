"""A graph file and the model file beside it, opened and saved as a pair."""

import contextlib
import os
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from engine.errors import UserError
from engine.files import flush, identity, keep_copy, replacing, write_bytes
from engine.graph import file as graph_file
from engine.graph.document import Graph
from engine.graph.meaning import network_meaning
from engine.training import model_file
from engine.training.model_file import Model, Saved, read_model, stamp_at, write_model
from engine.training.state import RunState

SAVE_ID = "save_id"


@dataclass(frozen=True)
class Opened:
    graph: Graph
    model: Model | None = None
    mismatch: str | None = None
    """Why the model beside the graph may not be this graph's. If it could not be read, `model` is None."""


def is_model(path: Path) -> bool:
    return path.suffix.lower() == model_file.SUFFIX


def sibling(path: Path) -> Path:
    return path.with_suffix(model_file.SUFFIX)


def open_project(path: Path) -> Opened:
    """Either kind of file."""
    if is_model(path):
        model = read_model(path)
        return Opened(model.graph, model)
    graph, beside = graph_file.read_graph(path), sibling(path)
    if not os.path.exists(beside):  # noqa: PTH110 (`Path.exists` raises on a name that is too long)
        return Opened(graph)
    try:
        model = read_model(beside)
    except UserError as error:
        return Opened(graph, None, str(error))
    if model.follows and model.follows == identity(path):
        return _finish_save(model, path)
    if network_meaning(graph) != network_meaning(model.graph):
        return Opened(graph, model, f"{beside.name} was trained as another network than {path.name} now holds.")
    if graph.extra.get(SAVE_ID) != model.graph.extra.get(SAVE_ID):
        return Opened(graph, model, f"{beside.name} was not saved together with {path.name}.")
    return Opened(graph, model)


def _finish_save(model: Model, path: Path) -> Opened:
    """A save was killed between its two files, and the old graph is untouched since. The model holds the new one."""
    with contextlib.suppress(UserError):  # In a read-only folder it opens all the same.
        write_bytes(path, _graph_text(model.graph, path))
    return Opened(model.graph, model)


def _graph_text(graph: Graph, path: Path) -> bytes:
    return graph_file.format_graph(graph, path.absolute().parent, explicit=True)


def save_project(graph: Graph, state: RunState | None, path: Path, *, supersedes: Collection[str] = ()) -> Saved:
    """Both files are written in full before either replaces an older one, and the model goes first.

    Without a state, an older model beside the graph becomes a backup, so that the pair still agrees.
    """
    graph, beside, saved = graph.copy(), sibling(path), Saved("", None)
    graph.extra = {name: value for name, value in graph.extra.items() if name != SAVE_ID}
    if state:
        graph.extra = {**graph.extra, SAVE_ID: uuid.uuid4().hex}
    with replacing(path) as scratch:
        _refuse_foreign(path)
        scratch.write_bytes(_graph_text(graph, path))
        flush(scratch)  # A full disk must show before the model is replaced.
        if state:
            saved = write_model(Model(graph, state, follows=identity(path)), beside, supersedes=supersedes)
        elif _holds_model(beside):
            saved = Saved("", keep_copy(beside))
            beside.unlink()
    return saved


def _refuse_foreign(path: Path) -> None:
    """A graph that has been spoiled by hand is still ours to replace."""
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            text = file.read(graph_file.MOST_BYTES).replace(b"\0", b"")  # As UTF-16 too.
        if b'"gradwire"' not in text:
            raise UserError(f"{path} is not a Gradwire graph and will not be replaced: choose another name.")


def _holds_model(path: Path) -> bool:
    try:
        return stamp_at(path) is not None
    except UserError:
        return False

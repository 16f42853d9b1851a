"""The model file: a graph and its run's whole state, in safetensors."""

import json
import uuid
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from engine.backends.base import Device
from engine.data.encoding.encoder import Encoder
from engine.errors import UserError
from engine.files import MODEL_SUFFIX, keep_copy, replacing, require_file
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.graph.file import check_version, format_graph, parse_graph
from engine.graph.meaning import network_meaning
from engine.machine import require_room
from engine.nodes.base import NodeType
from engine.program.lowering import array_name, slot_of
from engine.program.steps import TOTALS
from engine.training.history import COLUMNS
from engine.training.holdings import is_shelved
from engine.training.network import Network
from engine.training.state import Progress, RunState
from engine.training.weights import origin

SUFFIX = MODEL_SUFFIX
FORMAT = "gradwire-model"
VERSION = 1
SETBACK = 0.1
"""A run has gone wrong if its training loss has risen by this share of the loss that it began with."""
_HISTORY = ".history"
"""No node's id is empty, so a name that starts with a dot is the run's own."""
_IMPORTED = "imported"


@dataclass(frozen=True)
class Model:
    graph: Graph
    state: RunState
    stamp: str = ""
    """Names the one write that made the file that this was read from."""
    follows: str = ""
    """The `identity` of the graph file that was to be replaced straight after that write."""

    def analysis(self) -> Analysis:
        return Analysis(self.graph, self.state.encoder.schema)

    def network(self, device: Device) -> Network:
        return Network.load(self.analysis(), self.state.encoder, device, self.state.arrays)


@dataclass(frozen=True)
class Saved:
    stamp: str
    backup: Path | None
    """Where the model that was there before now is."""


class _Record(BaseModel):
    """The part of a `RunState` that is not arrays."""

    model_config = ConfigDict(defer_build=True)

    encoder: dict[str, Any]
    fingerprint: str
    progress: Progress
    baseline: tuple[float, ...]
    imported_encoder: dict[str, Any] | None = None


def write_model(model: Model, path: Path, *, supersedes: Collection[str] = (), backups: bool = True) -> Saved:
    """A model already at `path` is kept as a backup, unless its stamp is in `supersedes` and nothing of it is lost."""
    graph, state, stamp = model.graph, model.state, uuid.uuid4().hex
    imported = state.imported if state.fingerprint else None  # Until it has trained, the net is its own start.
    tensors = {_HISTORY: state.progress.history.table()}
    for name, array in (state.arrays | (_imported_arrays(imported, state) if imported else {})).items():
        if name in TOTALS:
            tensors[f".{name}"] = array
            continue
        (key, weight), memory = slot_of(name)
        if key in graph and not is_shelved(name):
            tensors[".".join(filter(None, [graph[key].id, weight, memory]))] = array
    progress = replace(state.progress, history=replace(state.progress.history, points=[]))
    record = _Record(
        encoder=state.encoder.to_json(),
        fingerprint=state.fingerprint,
        progress=progress,
        baseline=state.baseline,
        imported_encoder=imported.encoder.to_json() if imported else None,
    )
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "stamp": stamp,
        "follows": model.follows,
        "graph": format_graph(graph, path.absolute().parent, explicit=True).decode(),
        "run": json.dumps(record.model_dump()),
    }
    earlier = stamp_at(path)
    keep = backups and earlier is not None and not (earlier in supersedes and _carries_on(model, path))
    with replacing(path) as scratch:
        try:
            # safetensors would scramble an array that is not in C order.
            save_file({name: np.require(a, requirements="C") for name, a in tensors.items()}, scratch, metadata)
        except (SafetensorError, UnicodeError) as error:
            cause = str(error).rpartition("I/O error: ")[2].partition(" (os error")[0]
            raise UserError(f"Cannot write {path}: {cause}.") from None
        backup = keep_copy(path) if keep else None
    return Saved(stamp, backup)


def _imported_arrays(imported: RunState, state: RunState) -> dict[str, np.ndarray]:
    """Less those of layers that have since been given another way to start."""
    kept = (name for name, origin in imported.origins.items() if origin == state.origins.get(name))
    return {array_name(slot_of(name)[0], _IMPORTED): imported.arrays[name] for name in kept if name in imported.arrays}


def _carries_on(model: Model, path: Path) -> bool:
    """Whether this is the network at `path`, trained on from there on the same data, and no worse for it."""
    try:
        earlier = _read(path, weights=False)
    except UserError:
        return False
    old, new = earlier.state.progress, model.state.progress
    loss = COLUMNS.index("train_loss")
    if old.history.points and new.history.points:
        first, then, now = old.history.points[0][loss], old.history.points[-1][loss], new.history.points[-1][loss]
        if now - then > SETBACK * max(first, then):
            return False
    same_data = earlier.state.fingerprint == model.state.fingerprint
    same_network = network_meaning(earlier.graph) == network_meaning(model.graph)
    return same_data and same_network and new.step >= old.step and new.divergence is None


def stamp_at(path: Path) -> str | None:
    """The stamp of the model that a save to `path` would replace. Refuses a file that is not one of ours."""
    try:
        if not path.exists():
            return None
        require_file(path)
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None
    except SafetensorError:
        metadata = {}
    if metadata.get("format") != FORMAT:
        raise UserError(f"{path} is not a Gradwire model and will not be replaced: move it, or choose another name.")
    return metadata.get("stamp", "unknown")


def read_model(path: Path) -> Model:
    return _read(path, weights=True)


def _read(path: Path, *, weights: bool) -> Model:
    try:
        require_file(path)
        require_room(2 * path.stat().st_size * weights, "it")  # It is mapped, and then its arrays are copied out.
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise UserError("it is a safetensors file, but not a Gradwire model.")
            version = metadata.get("version", "")
            check_version(int(version) if version.isdecimal() and len(version) < 9 else None, VERSION)
            names = file.keys() if weights else {_HISTORY} & {*file.keys()}
            if any(file.get_slice(name).get_dtype() not in ("F32", "F64") for name in names):
                raise UserError("it holds an array that is neither float32 nor float64.")
            return _model(metadata, {name: file.get_tensor(name) for name in names}, path.absolute().parent)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None
    except SafetensorError as error:
        raise UserError(f"Cannot open {path.name}: it is damaged or cut short ({error}).") from None
    except UserError as error:
        raise UserError(f"Cannot open {path.name}: {error}") from None


def _model(metadata: dict[str, str], tensors: dict[str, np.ndarray], folder: Path) -> Model:
    graph = parse_graph(metadata.get("graph", ""), folder)
    try:
        record = _Record.model_validate_json(metadata.get("run", ""))
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "run"
        raise UserError(f'its record of the run is damaged at "{place}".') from None
    progress, history = record.progress, tensors.pop(_HISTORY, np.zeros(0))
    counts = progress.step, progress.epoch, progress.cursor, progress.counted, progress.length, progress.history.seen
    sound = all(0 <= count < 2**62 for count in counts) and 0 <= progress.optimizer_start <= progress.step
    if not sound or progress.history.stride < 1 or history.shape[1:] != (len(COLUMNS),):
        raise UserError("its record of the run is damaged.")
    if not (np.abs(history[:, :2]) < 2**62).all():
        raise UserError("the epochs and steps of its history are damaged.")
    progress.history.points = list(map(tuple, history.tolist()))
    arrays, imported, origins = {}, {}, {}
    for name, array in tensors.items():
        id, weight, memory = [*name.split(".", 2), "", ""][:3]
        node = graph.named(id)
        if name[1:] in TOTALS:
            if name[1:] == TOTALS[-1] and (array < 0).any():
                raise UserError("its record of the run is damaged.")
            arrays[name[1:]] = array
        elif node and weight.isidentifier() and memory == _IMPORTED:
            imported[array_name((node.key, weight))] = array
        elif node and weight.isidentifier() and (not memory or memory.isidentifier()):
            arrays[array_name((node.key, weight), memory)] = array
            if isinstance(node.checked, NodeType) and not memory:
                origins[array_name((node.key, weight))] = origin(node.checked, weight)
        else:
            raise UserError(f'its array "{name}" belongs to no node of its graph.')
    state = RunState(arrays, Encoder.from_json(record.encoder), record.fingerprint, progress, origins, record.baseline)
    if record.imported_encoder is not None:
        encoder = Encoder.from_json(record.imported_encoder)
        state = replace(state, imported=RunState(imported, encoder, "", Progress(trained=True), origins))
    return Model(graph, state, metadata.get("stamp", ""), metadata.get("follows", ""))

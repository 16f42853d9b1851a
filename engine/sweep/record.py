"""A sweep as a graph file keeps it, in its top-level `sweep` entry."""

import hashlib
import json
import math
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.file import from_json, to_json, with_paths
from engine.graph.meaning import network_meaning, settings_in_force
from engine.nodes.training import Training
from engine.sweep.request import SWEEP_ENTRY, Axis, Candidate, Request, Role, candidates_of
from engine.sweep.table import Row, Status, Table

UNFINISHED = "The sweep was still running when it was saved."


@dataclass
class Record:
    request: Request
    table: Table
    applied: dict[str, int] = field(default_factory=dict)
    """For the `digest` of each graph that was applied from the table, the place of its row."""

    def is_about(self, graph: Graph) -> bool:
        return digest(graph) in (digest(self.request.first), *self.applied)


class _Row(BaseModel, defer_build=True):
    role: Role
    status: Status
    message: str
    train: dict[str, float | None]
    validation: dict[str, float | None]
    parameters: int | None = Field(ge=0, lt=2**63)
    best_epoch: int | None


class _Entry(BaseModel, defer_build=True):
    graphs: dict[str, Any] = Field(min_length=1)
    """Their paths are relative to the data's folder, which the graph that holds the entry knows."""
    axes: list[Axis]
    folds: int
    repeats: int
    caveats: tuple[str, ...]
    ending: str | None
    rows: list[_Row]
    applied: dict[str, int]


def digest(graph: Graph) -> str:
    """Of all that bears on training. It outlasts saving, and moving the files."""
    data = graph.input()
    settings = data and with_paths(settings_in_force(data), lambda path: Path(path).name)
    meaning = network_meaning(graph), {**Training().written(), **graph.training}, settings
    return hashlib.blake2b(json.dumps(meaning, sort_keys=True).encode(), digest_size=8).hexdigest()


def _data_folder(graph: Graph) -> Path:
    return next((path.parent for path in graph.data_paths()), Path())


def to_entry(record: Record) -> dict[str, Any]:
    request, table, folder = record.request, record.table, _data_folder(record.request.first)

    def finite(scores: dict[str, float]) -> dict[str, float | None]:
        return {name: value if math.isfinite(value) else None for name, value in scores.items()}

    return {
        "graphs": {name: to_json(graph, folder) for name, graph in request.graphs.items()},
        "axes": [vars(axis) | {"values": list(axis.values)} for axis in request.axes],
        **{name: getattr(table, name) for name in ("folds", "repeats", "caveats", "ending")},
        "rows": [
            {"role": row.candidate.role, "train": finite(row.train), "validation": finite(row.validation)}
            | {name: getattr(row, name) for name in ("status", "message", "parameters", "best_epoch")}
            for row in table.rows
        ],
        "applied": dict(record.applied),
    }


def record_of(graph: Graph) -> Record | None:
    """Raises `UserError` for an entry that has been spoiled by hand."""
    if SWEEP_ENTRY not in graph.extra:
        return None
    try:
        return _record(_Entry.model_validate(graph.extra[SWEEP_ENTRY]), _data_folder(graph))
    except (ValidationError, UserError):
        raise UserError(
            f'The sweep that was saved with this graph cannot be shown: its "{SWEEP_ENTRY}" is damaged.'
        ) from None


def _record(entry: _Entry, folder: Path) -> Record:
    request = Request({name: from_json(graph, folder) for name, graph in entry.graphs.items()}, tuple(entry.axes))
    candidates = candidates_of(request)
    count = len(candidates)
    candidates += [Candidate({}, Graph(), row.role) for row in entry.rows[count:] if row.role != "candidate"]
    if not count or len(candidates) != len(entry.rows) or not set(entry.applied.values()) <= set(range(count)):
        raise UserError("Its rows are not those of its settings.")
    rows = list(map(_row, candidates, entry.rows))
    table = Table(rows, request.grid, entry.folds, entry.repeats, entry.caveats, trials=0, ending=entry.ending)
    if any(row.status == "waiting" for row in rows):
        table.stop(UNFINISHED)
    return Record(request, table, entry.applied)


def _row(candidate: Candidate, row: _Row) -> Row:
    train, validation = (
        {name: math.nan if value is None else value for name, value in scores.items()}
        for scores in (row.train, row.validation)
    )
    if row.status == "done" and not {"loss", "loss_se"} <= train.keys() & validation.keys():
        raise UserError("A row has no loss.")
    if any(value < 0 for name, value in (*train.items(), *validation.items()) if name.endswith("_se")):
        raise UserError("A standard error is negative.")
    if any(isinstance(value, int) and abs(value) > sys.float_info.max for value in candidate.settings.values()):
        raise UserError("A value is too large.")
    return Row(candidate, row.status, row.message, train, validation, row.parameters, row.best_epoch)

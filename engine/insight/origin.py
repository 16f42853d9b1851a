"""Finding the data that a model learned from, and which of some other rows are among it.

A model holds nothing of its rows but one fingerprint of them all, so they can be recognised only as a whole.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.data.column import Column
from engine.data.dataset import Dataset
from engine.data.prepare import prepare
from engine.data.progress import Progress
from engine.data.read import read
from engine.data.source import Source
from engine.errors import UserError
from engine.graph.structure import Structure
from engine.nodes.source import DataSettings
from engine.training.state import RunState


@dataclass(frozen=True)
class Origin:
    dataset: Dataset
    source: Source | None
    """None if the file has gone or changed since the data set was loaded."""
    note: str = ""
    """Where it was found, if not as the graph names it."""


def find_origin(
    structure: Structure, state: RunState, progress: Progress, scored: Path | None, loaded: Dataset | None = None
) -> Origin | None:
    """It may be the graph's data or the scored file, either of them with rows added at the end."""
    settings = structure.data
    if settings is None or not state.fingerprint:
        return None
    for source, note in _candidates(settings, state.encoder.source_rows, scored, progress):
        with suppress(UserError):
            dataset = (None if note else loaded) or prepare(
                settings,
                structure.target_use,
                dtype=structure.training.dtype,
                encoder=state.encoder,
                progress=progress,
                source=source,
            )
            if dataset.fingerprint == state.fingerprint:
                return Origin(dataset, source, note)
    return Origin(loaded, None) if loaded and loaded.fingerprint == state.fingerprint else None


def _candidates(
    settings: DataSettings, rows: int, scored: Path | None, progress: Progress
) -> Iterator[tuple[Source, str]]:
    for name in dict.fromkeys(filter(None, [settings.source, scored and str(scored)])):
        try:
            source = read(settings.model_copy(update={"source": name}), progress)
        except UserError:
            continue
        if len(source) == rows or not rows:
            yield source, f"{source.name} is the training data, by its fingerprint." * (name != settings.source)
        elif len(source) > rows and source.images is None:
            note = f"The first {rows:,} rows of {source.name} are the training data, by their fingerprint."
            yield _head(source, rows), note


def _head(table: Source, rows: int) -> Source:
    def cut(column: Column) -> Column:
        column = column.take(np.arange(rows))
        if column.kind != "category":
            return column
        kept = np.unique(column.stored[column.stored >= 0])
        codes = np.where(column.stored < 0, -1, kept.searchsorted(column.stored)).astype(np.int32)
        labels = tuple(column.labels[code] for code in kept)
        return Column(column.name, "category", column.numbers, codes, labels, written=column.written)

    sides = None if table.sides is None else table.sides[:rows]
    return replace(table, columns=tuple(map(cut, table.columns)), sides=sides)

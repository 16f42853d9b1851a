"""Parquet files, read a few columns at a time."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from engine.data.cells import Cells, Conventions, Grid, blank_rows
from engine.data.column import SECONDS_A_DAY
from engine.data.known import Known
from engine.data.layout import Layout
from engine.data.limits import TEXT_BYTES, check_table, check_width
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.tables import assemble
from engine.data.threads import THREADS, each
from engine.data.words import names, quote
from engine.errors import UserError
from engine.nodes.source import DataSettings

_STEP_VALUES, _MOST_STEPS = 12_000_000, 64
"""Each step reads the file's index again."""


def read_parquet(path: Path, settings: DataSettings, known: Known, progress: Progress) -> Source:
    try:
        scan = pl.scan_parquet(path, glob=False)
        types = {name: kind for name, kind in scan.collect_schema().items() if not name.startswith("__index_level_")}
        check_width(len(types), path.name)
        wanted = [name for name, kind in types.items() if not kind.is_nested() and kind != pl.Binary]
        rows = scan.select(pl.len()).collect().item()
        at_once = max(len(wanted) // _MOST_STEPS + 1, _STEP_VALUES // max(rows, 1))
        # Polars holds the columns of the steps under way, and ends the process if it cannot have the room.
        held = sum(types[name] == pl.String for name in wanted) + min(THREADS * at_once, len(wanted))
        check_table(rows, len(wanted), TEXT_BYTES * held, path.name)

        def read(chosen: Sequence[str]) -> Grid:
            frame = scan.select(pl.selectors.by_name(chosen)).collect(engine="in-memory")
            return Grid([_cells(column) for column in frame], blank_rows(frame))

        steps = [wanted[start : start + at_once] for start in range(0, len(wanted), at_once)]
        parts = each(read, steps, rows, f"Reading {path.name}", progress)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise UserError(f"{path.name} is not a Parquet file, or is damaged.") from None
    grid = Grid([cells for part in parts for cells in part.columns], np.all([part.blank for part in parts], axis=0))
    del parts
    left_out = [name for name in types if types[name].is_nested() or types[name] == pl.Binary]
    layout = Layout(
        wanted, 0, tuple(f"{quote(name)} is left out because it holds lists or bytes." for name in left_out)
    )
    source = assemble(path.name, grid, layout, Conventions(settings.decimal, settings.date_order), known, progress)
    declared = [c.name for c in source.columns if types[wanted[source.places[c.name]]] in (pl.Categorical, pl.Enum)]
    if numeric := [name for name in declared if source.by_name[name].kind == "number"]:
        note = f'Categories of digits are read as numbers unless their type is set to "category": {names(numeric)}.'
        return replace(source, notes=(*source.notes, note))
    return source


def _cells(column: pl.Series) -> Cells:
    if column.dtype in (pl.Date, pl.Datetime):
        return Cells.of_numbers(_floats(column.dt.epoch("ms") / (1000 * SECONDS_A_DAY)), "date")
    if column.dtype == pl.Duration:
        return Cells.of_numbers(_floats(column.dt.total_milliseconds() / 1000))
    long_integers = column.dtype.is_integer() and (column.cast(pl.Float64).abs() > 2**53).any()
    if column.dtype.is_numeric() and not long_integers:
        return Cells.of_numbers(_floats(column))
    return Cells(column.cast(pl.String))


def _floats(column: pl.Series) -> np.ndarray:
    """In NumPy's own memory, which comes in huge pages, so that Polars can use its own again for the next column."""
    return np.concatenate([chunk.to_numpy() for chunk in column.cast(pl.Float64).get_chunks()] or [np.empty(0)])

"""Parquet files, read a few columns at a time."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from engine.data.column import SECONDS_A_DAY, Kind
from engine.data.encoding.known import Known
from engine.data.limits import TEXT_BYTES, check_table, check_width
from engine.data.passes import by_columns, storage, storage_between
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.tables.assemble import assemble
from engine.data.tables.cells import Cells, Conventions, Grid, blank_rows
from engine.data.tables.layout import Layout
from engine.data.threads import THREADS, each
from engine.data.words import names, quote
from engine.errors import UserError
from engine.nodes.source import DataSettings

_STEP_VALUES, _MOST_STEPS = 12_000_000, 64
"""Each step reads the file's index again."""
_NARROW = (pl.Boolean, pl.UInt8, pl.Int8, pl.UInt16, pl.Int16, pl.Float32)
_LONGEST = 2**53 - 1
_INDEX = ("__index_level_", "__null_dask_index__")
_PERIODS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "s": lambda seconds: pl.from_epoch(seconds),
    "min": lambda minutes: pl.from_epoch(minutes * 60),
    "h": lambda hours: pl.from_epoch(hours * 3600),
    "D": lambda days: days.cast(pl.Date),
    "M": lambda months: pl.date(1970 + months // 12, months % 12 + 1, 1),
    "Y": lambda years: 1970 + years,
}
"""Pandas counts periods from 1970. Those of other lengths stay counts."""


class _Numbers(NamedTuple):
    chunks: list[np.ndarray]
    dtype: np.dtype
    """The narrowest that holds them."""
    kind: Kind


def read_parquet(
    path: Path, settings: DataSettings, known: Known, progress: Progress, pieces: Sequence[Path] = ()
) -> Source:
    """A file, or a folder of `pieces`."""
    try:
        scan = pl.scan_parquet(list(pieces) or path, glob=False, hive_partitioning=bool(pieces))
        if pieces:  # Polars takes `name=value` for a column anywhere in a path.
            outer = {part.partition("=")[0] for part in path.parts if "=" in part}
            inner = {part.partition("=")[0] for part in pieces[0].relative_to(path).parts}
            scan = scan.drop(outer - inner - set(pl.read_parquet_schema(pieces[0])), strict=False)
        scan, notes = _plain(scan)
        types = scan.collect_schema()
        check_width(len(types), path.name)
        wanted = [name for name, kind in types.items() if not kind.is_nested() and kind != pl.Binary]
        rows = scan.select(pl.len()).collect().item()
        at_once = max(len(wanted) // _MOST_STEPS + 1, _STEP_VALUES // max(rows, 1))
        # Polars holds the columns of the steps under way, and ends the process if it cannot have the room.
        held = sum(types[name] == pl.String for name in wanted) + min(THREADS * at_once, len(wanted))
        check_table(rows, len(wanted), TEXT_BYTES * held, path.name)

        def read(chosen: Sequence[str]) -> Grid:
            frame = scan.select(pl.selectors.by_name(chosen)).collect(engine="in-memory")
            return Grid(_cells(frame), blank_rows(frame))

        steps = [wanted[start : start + at_once] for start in range(0, len(wanted), at_once)]
        parts = each(read, steps, rows, f"Reading {path.name}", progress)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        fault = "has damaged files, or their columns differ" if pieces else "is not a Parquet file, or is damaged"
        raise UserError(f"{path.name} {fault}.") from None
    blank = reduce(np.logical_and, [part.blank for part in parts] or [np.ones(0, bool)])
    grid = Grid([cells for part in parts for cells in part.columns], blank)
    del parts
    left_out = [name for name in types if types[name].is_nested() or types[name] == pl.Binary]
    notes += [f"{quote(name)} is left out because it holds lists or bytes." for name in left_out]
    layout = Layout(["" if name.startswith(_INDEX) else name for name in wanted], 0, tuple(notes))
    source = assemble(path.name, grid, layout, Conventions(settings.decimal, settings.date_order), known, progress)
    declared = [c.name for c in source.columns if types[wanted[source.places[c.name]]] in (pl.Categorical, pl.Enum)]
    if numeric := [name for name in declared if source.by_name[name].kind == "number"]:
        note = f'Categories of digits are read as numbers unless their type is set to "category": {names(numeric)}.'
        return replace(source, notes=(*source.notes, note))
    return source


def _plain(scan: pl.LazyFrame) -> tuple[pl.LazyFrame, list[str]]:
    """The table as pandas would write it to CSV, but with only the dates of an unnamed index, and notes."""
    types, values = scan.collect_schema(), []
    for name, kind in types.items():
        if isinstance(kind, pl.BaseExtension):
            stored = pl.selectors.by_name(name).ext.storage()
            period = kind.ext_name() == "pandas.period" and re.search(
                r'"freq": ?"([A-Za-z]+)', kind.ext_metadata() or ""
            )
            values.append(_PERIODS.get(period[1] if period else "", lambda x: x)(stored).alias(name))
    types = (scan := scan.with_columns(values)).collect_schema()
    index = [name for name in types if name.startswith(_INDEX)]
    dates = [name for name in index if types[name] in (pl.Date, pl.Datetime)]
    notes = ["The table's index is left out."] * (len(dates) < len(index))
    return scan.select(pl.selectors.by_name([*dates, *(name for name in types if name not in index)])), notes


def _cells(frame: pl.DataFrame) -> list[Cells]:
    """Numbers go into NumPy's own memory, which comes in huge pages, so that Polars can use its own again."""
    found = list(map(_numbers, frame))
    widths = Counter(numbers.dtype for numbers in found if numbers)
    room = {dtype: iter(by_columns(len(frame), width, dtype).T) for dtype, width in widths.items()}

    def cells(column: pl.Series, numbers: _Numbers | None) -> Cells:
        if numbers is None:
            return Cells(column.cast(pl.String), coded=column if column.dtype in (pl.Categorical, pl.Enum) else None)
        values = np.concatenate(numbers.chunks, out=next(room[numbers.dtype]), casting="unsafe")
        finite = values.dtype.kind != "f" or bool(np.isfinite(values).all())  # Now, while they are in the cache.
        return replace(Cells.of_numbers(values, numbers.kind), finite=finite)

    return list(map(cells, frame, found))


def _numbers(column: pl.Series) -> _Numbers | None:
    """None for what has to be read as text, such as whole numbers too long for a float."""
    kind: Kind = "category" if column.dtype == pl.Boolean else "number"
    if column.dtype in (pl.Date, pl.Datetime):
        column, kind = column.dt.epoch("ms") / (1000 * SECONDS_A_DAY), "date"
    elif column.dtype == pl.Duration:
        column = column.dt.total_milliseconds() / 1000
    elif not column.dtype.is_numeric() and kind == "number":
        return None
    is_whole = column.dtype.is_integer()
    if column.has_nulls() or column.dtype in (pl.Decimal, pl.Int128, pl.UInt128):
        column = column.cast(pl.Float32 if column.dtype in _NARROW else pl.Float64).fill_null(np.nan)
    chunks = [chunk.to_numpy() for chunk in column.get_chunks() if len(chunk)] or [np.empty(0)]
    dtype = storage(chunks[0].dtype)
    if is_whole and dtype.itemsize > 1:
        ends = [end.reduce(chunk, initial=0).item() for chunk in chunks for end in (np.fmin, np.fmax)]
        if max(map(abs, ends)) > _LONGEST:
            return None
        dtype = dtype if chunks[0].dtype.kind == "f" else storage_between(min(ends), max(ends))
    return _Numbers(chunks, dtype, kind)

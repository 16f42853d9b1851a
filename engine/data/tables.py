"""Tables from a grid of cells, and the formats that have their own types: workbooks and Parquet."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
import polars as pl

from engine.data.cells import Conventions, type_columns
from engine.data.layout import SAMPLE_ROWS, Layout, Row, column_names, data_rows, find_layout
from engine.data.progress import Progress
from engine.data.source import MAX_COLUMNS, SECONDS_A_DAY, Column, Source, check_size
from engine.data.words import count, names, number_text, quote
from engine.errors import UserError
from engine.nodes.settings import suggestion
from engine.nodes.source import DataSettings

_CHUNK_CELLS = 200_000
_MAX_WORKBOOK_BYTES = 200 << 20


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def gather(rows: Iterable[Row], width: int, name: str, progress: Progress) -> list[pl.Series]:
    """Rows of at most `width` cells, as columns of text."""
    check_width(width, name)
    columns = [pl.Series([], dtype=pl.String) for _ in range(width)]
    rows = iter(rows)
    while chunk := list(islice(rows, max(1000, _CHUNK_CELLS // max(width, 1)))):
        progress(f"Reading {name}", None)
        check_size((len(columns[0]) + len(chunk)) * width, name)
        for column, cells in zip(columns, zip_longest([None] * width, *chunk), strict=False):
            column.append(pl.Series(cells[1:], dtype=pl.String))
    return columns


def assemble(
    name: str, series: Sequence[pl.Series], layout: Layout, conventions: Conventions, progress: Progress
) -> Source:
    """Columns of cells, which start at the layout's first row of data, as a typed table."""
    notes = list(layout.notes)
    lines = np.arange(len(series[0]) if series else 0) + layout.start + 1
    keep = data_rows(series, layout.header, lines, notes) if series else np.zeros(0, bool)
    if not keep.any():
        raise UserError(f"{name} has no rows of data.")
    if not keep.all():
        series, lines = [cells.filter(keep) for cells in series], lines[keep]
    header = [*(layout.header or ()), *[""] * len(series)]
    used = [place for place, cells in enumerate(series) if header[place].strip() or _has_content(cells)]
    if layout.header is None:
        # An empty column inside a table with no header still holds a place.
        used = list(range(used[0], used[-1] + 1))
        notes.append(f"{name} has no header, so its columns are named column_1 to column_{len(used)}.")
    titles = column_names([header[place] for place in used], len(used), notes)
    named = [series[place].alias(title) for place, title in zip(used, titles, strict=True)]
    columns = type_columns(named, conventions, progress)
    order = conventions.choice(["day_first", "month_first"])
    return Source(
        name,
        tuple(columns),
        lines=lines,
        has_header=layout.header is not None,
        date_order="day_first" if order == "day_first" else "month_first" if order else "auto",
        notes=(*notes, *conventions.notes),
    )


def _has_content(cells: pl.Series) -> bool:
    present = cells.drop_nulls()
    return len(present) > 0 and (cells.dtype != pl.String or bool((present.str.strip_chars() != "").any()))


def read_workbook(path: Path, settings: DataSettings, progress: Progress) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    if path.stat().st_size > _MAX_WORKBOOK_BYTES:
        raise UserError(f"{path.name} is over the limit of 200 MB for a workbook: save the sheet as CSV.")
    progress(f"Reading {path.name}", None)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            titles = tuple(sheet.name for sheet in listed)
            if settings.sheet and settings.sheet not in titles:
                hint = suggestion(settings.sheet, titles) or f" It has {names(titles)}."
                raise UserError(f"{path.name} has no sheet {quote(settings.sheet)}.{hint}")
            visible = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
            sheets = [
                book.get_sheet_by_name(title, load_merged_cells=False)
                for title in ([settings.sheet] if settings.sheet else visible)
            ]
            sheets = [sheet for sheet in sheets if sheet.height]
            if not sheets:
                raise UserError(f"{path.name} has no rows of data.")
            sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
            check_size(sheet.height * sheet.width, f"Sheet {quote(sheet.name)}", ": clear any stray cells", each=48)
            cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except PasswordError:
        raise UserError(f"{path.name} is protected by a password: save a copy without one.") from None
    except CalamineError:
        raise UserError(f"{path.name} is not a workbook, or is damaged.") from None
    rows = ([_cell_text(cell) for cell in row] for row in cells)
    head = list(islice(rows, SAMPLE_ROWS + (settings.skip_rows or 0)))
    layout = find_layout(head, settings.header, settings.skip_rows)
    series = gather(chain(head[layout.start :], rows), len(head[0]), path.name, progress)
    source = assemble(path.name, series, layout, Conventions(settings.decimal, settings.date_order), progress)
    notes = source.notes
    if len(sheets) > 1:
        notes = (f"Read {quote(sheet.name)}, the largest of {count(len(sheets), 'sheet')}.", *notes)
    return replace(source, sheets=titles, sheet=sheet.name, notes=notes)


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = number_text(cell)
    # A fourth decimal shows that the point in a true number does not separate thousands.
    return text + "0" if text[-4:-3] == "." and text[-3:].isdecimal() else text


def read_parquet(path: Path, settings: DataSettings, progress: Progress) -> Source:
    progress(f"Reading {path.name}", None)
    try:
        scan = pl.scan_parquet(path, glob=False)
        check_width(width := len(scan.collect_schema()), path.name)
        check_size(scan.select(pl.len()).collect().item() * width, path.name)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise UserError(f"{path.name} is not a Parquet file, or is damaged.") from None
    notes, series, dates = [], list[pl.Series](), set()
    for cells in frame:
        if cells.name.startswith("__index_level_"):
            continue
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            notes.append(f"{quote(cells.name)} is left out because it holds lists or bytes.")
        elif cells.dtype in (pl.Date, pl.Datetime):
            dates.add(len(series))
            series.append(cells.dt.epoch("ms") / (1000 * SECONDS_A_DAY))
        elif cells.dtype == pl.Duration:
            series.append(cells.dt.total_milliseconds() / 1000)
        else:
            long_integers = cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() > 2**53).any()
            series.append(cells if cells.dtype.is_numeric() and not long_integers else cells.cast(pl.String))
    layout = Layout([cells.name for cells in series], 0, tuple(notes))
    source = assemble(path.name, series, layout, Conventions(settings.decimal, settings.date_order), progress)
    columns: list[Column] = [
        replace(column, kind="date") if place in dates else column for place, column in enumerate(source.columns)
    ]
    return replace(source, columns=tuple(columns))

"""Excel and OpenDocument workbooks."""

import datetime
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.data.encoding.known import Known
from engine.data.limits import check_width
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.tables.assemble import assemble
from engine.data.tables.cells import Cells, Conventions, Grid
from engine.data.tables.gather import Gatherer
from engine.data.tables.layout import SAMPLE_ROWS, find_layout
from engine.data.tables.numerals import only_slips
from engine.data.threads import watched
from engine.data.words import count, names, number_text, quote
from engine.errors import UserError
from engine.machine import require_room
from engine.nodes.settings import suggestion
from engine.nodes.source import DataSettings

_CHUNK_CELLS = 100_000
_MAX_BYTES = 200 << 20
_MEMORY_FOR_XML = 3
"""A cell takes about 30 bytes of XML, and 90 in calamine, which ends the process if it cannot have them."""
_NUMBERS = {float, int}


def read_workbook(path: Path, settings: DataSettings, known: Known, progress: Progress) -> Source:
    _check_size(path)
    step = f"Reading {path.name}"
    titles, sheets = watched(partial(_open, path, settings.sheet, True), step, progress)
    if not sheets:
        raise UserError(f"{path.name} has no rows of data.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_width(sheet.width, path.name)
    rows = _rows(sheet)
    head = list(islice(rows, SAMPLE_ROWS + (settings.skip_rows or 0)))
    layout = find_layout([list(map(_text, row)) for row in head], settings.header, settings.skip_rows, known)
    total = (sheet.end or (0, 0))[0] + 1 - layout.start
    grid = _grid(chain(head[layout.start :], rows), total, sheet.width, path.name, known, progress)
    source = assemble(path.name, grid, layout, Conventions(settings.decimal, settings.date_order), known, progress)
    notes = source.notes
    if len(sheets) > 1:
        notes = (f"Read {quote(sheet.name)}, the largest of {count(len(sheets), 'sheet')}.", *notes)
    blank = [
        c.name for c in source.columns if path.suffix.lower() == ".ods" and 1.5 * c.present <= len(c) and c.present
    ]
    if blank:
        notes += (f"If the gaps in {names(blank, 3)} are merged cells, save the sheet as .xlsx to have them filled.",)
    return replace(source, sheets=titles, sheet=sheet.name, notes=notes)


def filled_sheets(path: Path, progress: Progress) -> tuple[str, ...]:
    """The visible sheets that hold anything, the largest first."""
    _check_size(path)
    _, sheets = watched(partial(_open, path, None, False), f"Reading {path.name}", progress)
    return tuple(sheet.name for sheet in sorted(sheets, key=lambda sheet: -sheet.height * sheet.width))


def _check_size(path: Path) -> None:
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(
            f"{path.name} is over the limit of {_MAX_BYTES >> 20} MB for a workbook: save the sheet as CSV."
        )
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        largest = max((entry.file_size for entry in archive.infolist()), default=0)
        require_room(_MEMORY_FOR_XML * largest, path.name, ": save the sheet as CSV")


def _open(path: Path, wanted: str | None, merges: bool) -> tuple[tuple[str, ...], list[CalamineSheet]]:
    """The titles of all the sheets, and the wanted sheet or else the visible ones, if they hold anything."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            titles = tuple(sheet.name for sheet in listed)
            if wanted and wanted not in titles:
                hint = suggestion(wanted, titles) or f" It has {names(titles)}."
                raise UserError(f"{path.name} has no sheet {quote(wanted)}.{hint}")
            chosen = [wanted] if wanted else [s.name for s in listed if s.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(title, load_merged_cells=merges) for title in chosen]
    except MergedCellsNotSupported:  # In OpenDocument.
        return _open(path, wanted, False)
    except PasswordError:
        raise UserError(f"{path.name} is protected by a password: save a copy without one.") from None
    except CalamineError:
        raise UserError(f"{path.name} is not a workbook, or is damaged.") from None
    return titles, [sheet for sheet in sheets if sheet.height]


def _rows(sheet: CalamineSheet) -> Iterator[Sequence[object]]:
    """A cell that is merged down a column stands in each of its rows."""
    starting, running = defaultdict[int, list[tuple[int, int]]](list), list[tuple[int, int, Any]]()
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right and 0 <= (place := left - (sheet.start or (0, 0))[1]) < sheet.width:
                starting[top].append((place, bottom))
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows):
        if running or number in starting:
            running = [merge for merge in running if merge[1] >= number]
            running += [(place, bottom, row[place]) for place, bottom in starting.get(number, ())]
            for place, _, value in running:
                row[place] = value
        yield row


def _grid(
    rows: Iterable[Sequence[object]], total: int, width: int, name: str, known: Known, progress: Progress
) -> Grid:
    table, rows = Gatherer(width, range(width), name, ": clear any stray cells"), iter(rows)
    while chunk := list(islice(rows, max(200, _CHUNK_CELLS // width))):
        columns = [_cells(values) for values in zip(*chunk, strict=True)]
        blank = np.ones(len(chunk), bool)
        for cells in columns:
            blank &= np.isnan(cells.parsed)
            blank[cells.rows] = False
        share = (table.rows + len(chunk)) / total
        table.add(Grid(columns, blank), share)
        progress(f"Reading {name}", share)
    grid = table.grid()
    numeric = [only_slips(cells) and known.words.isdisjoint(cells.text.unique()) for cells in grid.columns]
    return replace(grid, columns=[c if plain else _as_text(c) for c, plain in zip(grid.columns, numeric, strict=True)])


def _cells(values: Sequence[object]) -> Cells:
    if _NUMBERS.issuperset(map(type, values)):
        return Cells.of_numbers(np.array(values, np.float64))
    numbers = np.array([value if type(value) in _NUMBERS else np.nan for value in values], np.float64)
    written = {row: text for row in np.flatnonzero(np.isnan(numbers)).tolist() if (text := _text(values[row]).strip())}
    return Cells(pl.Series(list(written.values()), dtype=pl.String), numbers, np.array(list(written), np.int64))


def _as_text(cells: Cells) -> Cells:
    text = np.full(len(cells), "", object)
    rows = np.flatnonzero(~np.isnan(cells.parsed))
    text[rows], text[cells.rows] = list(map(_text, cells.parsed[rows].tolist())), cells.text.to_list()
    return Cells(pl.Series(text.tolist(), dtype=pl.String))


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if not isinstance(cell, float):
        return str(cell)
    text = number_text(cell)
    # A fourth decimal shows that the point in a true number does not separate thousands.
    return text + "0" if text[-4:-3] == "." and text[-3:].isdecimal() else text

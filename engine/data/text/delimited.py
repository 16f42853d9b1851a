"""Text tables: CSV and its kin."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from engine.data.choosing import spelling
from engine.data.encoding.known import Known
from engine.data.limits import check_width
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.tables.assemble import assemble
from engine.data.tables.cells import Cells, Conventions, Grid, blank_rows
from engine.data.tables.gather import Gatherer
from engine.data.tables.layout import SAMPLE_ROWS
from engine.data.text.blocks import by_csv
from engine.data.text.dialect import SEPARATORS, Dialect, find_separator, lines_of, rows_of, text_layout
from engine.data.text.large_text import read_large
from engine.data.text.text_file import TextFile
from engine.data.words import count
from engine.errors import UserError
from engine.nodes.source import DataSettings


def read_delimited(path: Path, settings: DataSettings, known: Known, progress: Progress) -> Source:
    name, skipped = path.name, settings.skip_rows or 0
    progress(f"Reading {name}", None)
    file = TextFile(path, settings.encoding)
    separator = SEPARATORS.get(settings.separator) or find_separator(file.head, skipped)
    sample = list(islice(rows_of(lines_of(file.head), separator), SAMPLE_ROWS + skipped))
    check_width(max(map(len, sample), default=0), name)
    if not (sample or file.whole):
        raise UserError(f"{name} is not a table: its first line holds a cell that is far too long.")
    layout, width = text_layout(sample, separator, settings, known)
    dialect = Dialect(name, separator, layout.start, width)
    conventions = Conventions(settings.decimal, settings.date_order, comma_separated=separator == ",")
    if large := bool(width) and not file.whole:
        header = [*(layout.header or ()), *[""] * width][:width]
        codes = spelling.likely(name, header, sample[layout.start :], settings, known)
        grid = read_large(file, dialect, sample, conventions, codes, progress)
    else:
        grid = _read_small(file.head, dialect)
    notes = list(layout.notes)
    if len(grid.short):
        example = layout.start + grid.short[0] + 1
        notes.append(f"The last cells are missing from {count(len(grid.short), 'row')}, such as row {example}.")
    if not file.encoding.startswith(("ascii", "utf")) and not settings.encoding:
        notes.append(f'{name} is read as {file.encoding}: set "encoding" if its letters look wrong.')
    source = assemble(name, grid, replace(layout, notes=tuple(notes)), conventions, known, progress)
    return replace(source, abridged=large)


def _read_small(content: bytes, dialect: Dialect) -> Grid:
    table = Gatherer(dialect.width, (), dialect.name)
    for block in by_csv(islice(dialect.rows(lines_of(content), 0), dialect.start, None), dialect, 0):
        table.add(Grid([Cells(text) for text in block.frame], blank_rows(block.frame), block.short), 1.0)
    return table.grid()

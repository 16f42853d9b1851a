"""From a grid of cells to a table of named, typed columns."""

import re
import unicodedata
from itertools import compress

import numpy as np
import polars as pl

from engine.data.choosing.roles import all_differ
from engine.data.column import Column
from engine.data.encoding.known import Known
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.tables.cells import NO_NUMBER, Conventions, Grid
from engine.data.tables.kinds import type_columns
from engine.data.tables.layout import Layout, Row, filled, holds_values, is_value
from engine.data.tables.margins import side_notes
from engine.data.tables.totals import find_totals
from engine.data.words import count, quote, some
from engine.errors import UserError

_TOTAL = re.compile(r"(?i)((grand |sub)?totals?|sum|summe|gesamt|totale?|average|mean):?")
_MOST_LEVELS = 4


def assemble(
    name: str, grid: Grid, layout: Layout, conventions: Conventions, known: Known, progress: Progress
) -> Source:
    """The grid starts at the layout's first row of data."""
    notes, cells = list(layout.notes), grid.columns
    rows = np.flatnonzero(_data_rows(grid, layout, known, notes) if cells else ())
    if not len(rows):
        raise UserError(f"{name} has no rows of data.")
    if len(rows) < len(grid.blank):
        for place, column in enumerate(cells):  # In place, so that only one column at a time is held twice.
            cells[place] = column.take(rows)
    header = [*(layout.header or ()), *[""] * len(cells)]
    used = [place for place, column in enumerate(cells) if header[place].strip() or not column.is_empty()]
    if layout.header is None:
        # An empty column inside a table with no header still holds a place.
        used = list(range(used[0], used[-1] + 1)) if used else list(range(len(cells)))
        notes.append(f"{name} has no header, so its columns are named column_1 to column_{len(used)}.")
    elif (beside := side_notes(header, cells, known)) and len(beside) < len(used):
        used = sorted(set(used) - set(beside))
        example = header[beside[0]] or cells[beside[0]][cells[beside[0]].filled_rows()[0]]
        notes.append(f"Skipped {count(len(beside), 'column')} of notes beside the table, such as {quote(example)}.")
    titles = _column_names([header[place] for place in used], len(used), notes)
    named = {title: cells[place] for place, title in zip(used, titles, strict=True)}
    lines, type_notes = np.add(rows, layout.start + 1, out=rows), list[str]()
    columns = type_columns(named, conventions, type_notes, progress)
    if len(totals := find_totals(columns, progress)):
        places = f"row{'s' * (len(totals) > 1)} {some(list(map(str, lines[totals])), 8)}"
        notes.append(f"Skipped {count(len(totals), 'total')} of other rows: {places}.")
        # Their labels and gaps have had a say in the columns' types.
        kept, type_notes = np.delete(np.arange(len(lines)), totals), []
        lines, named = lines[kept], {title: column.take(kept) for title, column in named.items()}
        columns = type_columns(named, conventions, type_notes, progress)
    order, mark = conventions.choice(["day_first", "month_first"]), conventions.choice(["point", "comma"])
    return Source(
        name,
        tuple(columns),
        lines=lines,
        places=dict(zip(titles, used, strict=True)),
        index=_index([header[place].strip() for place in used], columns),
        has_header=layout.header is not None,
        date_order="day_first" if order == "day_first" else "month_first" if order else "auto",
        decimal="point" if mark == "point" else "comma" if mark else "auto",
        notes=(*notes, *type_notes),
    )


def _index(header: Row, columns: list[Column]) -> tuple[str, ...]:
    """Pandas leaves its levels unnamed, and calls them `Unnamed: 0` or `level_0` once they have become columns."""
    unnamed = [name in ("", f"Unnamed: {at}", f"level_{at}") for at, name in enumerate(header)]
    if all(unnamed):
        return ()
    if 2 <= (levels := unnamed.index(False)) <= min(_MOST_LEVELS, len(header) - 2):
        return tuple(column.name for column in columns[:levels])
    # Behind a named level, a blank may as well stand above a feature.
    inner = compress(columns[1:_MOST_LEVELS], unnamed[1:])
    return tuple(column.name for column in inner if column.kind == "number" and all_differ(column))


def _column_names(header: Row | None, width: int, notes: list[str]) -> list[str]:
    """A different name for each column, without padding."""
    written = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header or ()][:width]
    written += [""] * (width - len(written))
    taken, found, renamed = set(written), dict[str, None](), []
    for place, name in enumerate(written):
        unique = stem = name or f"column_{place + 1}"
        copy = 1
        while unique in found or (unique != name and unique in taken):
            copy += 1
            unique = f"{stem}_{copy}"
        if name and unique != name:
            renamed.append(quote(unique))
        found[unique] = None
    if renamed:
        notes.append(f"Repeated column names became {some(renamed)}.")
    return list(found)


def _last_true(flags: np.ndarray, most: int) -> np.ndarray:
    start = max(len(flags) - most, 0)
    return np.arange(start, len(flags)) if flags[start:].all() else np.flatnonzero(flags)[-most:]


def _data_rows(grid: Grid, layout: Layout, known: Known, notes: list[str]) -> np.ndarray:
    """Which rows are data: not empty rows, the header again, remarks, or totals and footnotes at the end."""
    columns, header, first_line = grid.columns, layout.header, layout.start + 1
    keep = ~grid.blank
    if keep.any() and (inside := np.flatnonzero(grid.blank[keep.argmax() : len(keep) - keep[::-1].argmax()])).size:
        example = first_line + keep.argmax() + inside[0]
        notes.append(f"Skipped {count(len(inside), 'empty row')}, such as row {example}.")

    def row(place: int) -> list[str]:
        return [cells[place] for cells in columns]

    # Neither the header nor a remark can stand beside a number.
    numbers = next((cells.numbers for cells in columns[1:9] if cells.numbers is not None), np.nan)
    if len(columns) > 1 and np.isnan(numbers).any():
        odd = columns[0].matching(rf"^\s*(# |```|{pl.escape_regex(header[0]) if header else '# '}\s*$)")[:2000]
        again = [at for at in odd if header and row(at)[:9] == header[:9]]
        remarks = [at for at in odd if columns[0][at].startswith(("# ", "```")) and filled(row(at)) == 1]
        for places, what in (again, "the header is repeated"), (remarks, "there is only a remark"):
            if places := [place for place in places if keep[place]]:
                keep[places] = False
                notes.append(f"Skipped {count(len(places), 'row')} where {what}, such as row {first_line + places[0]}.")
    last = _last_true(keep, 12)
    tail = [row(place) for place in last]
    typed = [at for at in range(len(columns)) if holds_values(tail, at)]
    for at in range(len(last) - 1, 1, -1):
        label = next(filter(None, tail[at]), "")
        column = tail[at].index(label)
        is_total = _TOTAL.fullmatch(label) and len(columns[column].matching(rf"^\s*{label}\s*$")) == 1
        is_note = len(columns) > 2 and filled(tail[at]) == 1 and column == 0 and not is_value(label)
        is_note = is_note and (0 in typed or " " in label) and label not in NO_NUMBER
        if label in known.words or not (is_total or is_note):
            break
        keep[last[at]] = False
        notes.append(f"Skipped row {first_line + last[at]}, below the table: {quote(label)}.")
    return keep

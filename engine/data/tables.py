"""From a grid of cells to a table of named, typed columns."""

import numpy as np

from engine.data.cells import Conventions, Grid
from engine.data.kinds import type_columns
from engine.data.layout import Layout, column_names, data_rows
from engine.data.progress import Progress
from engine.data.source import Source
from engine.errors import UserError


def assemble(name: str, grid: Grid, layout: Layout, conventions: Conventions, progress: Progress) -> Source:
    """The grid starts at the layout's first row of data."""
    notes, cells = list(layout.notes), grid.columns
    rows = np.flatnonzero(data_rows(grid, layout, notes) if cells else ())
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
    titles = column_names([header[place] for place in used], len(used), notes)
    named = {title: cells[place] for place, title in zip(used, titles, strict=True)}
    columns = type_columns(named, conventions, notes, progress)
    order = conventions.choice(["day_first", "month_first"])
    return Source(
        name,
        tuple(columns),
        lines=rows + layout.start + 1,
        has_header=layout.header is not None,
        date_order="day_first" if order == "day_first" else "month_first" if order else "auto",
        notes=tuple(notes),
    )

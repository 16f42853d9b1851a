"""How a large text table writes its numbers, as its first rows show it."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from engine.data.column import LOSES_DIGITS, Column
from engine.data.progress import silent
from engine.data.tables.cells import MISSING, Cells, Conventions
from engine.data.tables.kinds import type_columns
from engine.data.tables.numerals import EITHER_MARK, MARKS, only_slips, plainly


@dataclass(frozen=True)
class Style:
    numeric: frozenset[int] = frozenset()
    """The places of the columns whose numbers Polars can parse."""
    mark: str = "point"
    gap: str = ""
    """The usual word for a missing number."""


def find_style(first: pl.DataFrame, conventions: Conventions) -> Style:
    """Notes in `conventions` what these rows prove."""
    if not len(first):
        return Style()
    cells = pl.concat(first.get_columns(), rechunk=True).fill_null("")
    clear = _clear_columns(cells, first.width, conventions)
    others = {str(place): Cells(first[:, int(place)]) for place in np.flatnonzero(~np.any(list(clear.values()), 0))}
    typed = type_columns(others, conventions, [], silent) if others else []
    mark = conventions.choice(list(MARKS)) or "point"
    numeric = [int(column.name) for column in typed if _is_plain(column, others[column.name].text, mark)]
    gaps = cells.filter(cells.is_in(MISSING[1:])).mode().sort()
    plain = frozenset(numeric + np.flatnonzero(clear[mark]).tolist())
    return Style(plain, mark, gaps[0] if len(gaps) else "")


def _clear_columns(cells: pl.Series, width: int, conventions: Conventions) -> dict[str, np.ndarray]:
    """For each mark, which columns hold only gaps and undoubted numbers. All at once, as there may be thousands."""

    def matching(pattern: str) -> np.ndarray:
        return cells.str.contains(pattern).to_numpy().reshape(width, -1)

    gaps, clear = cells.is_in(MISSING).to_numpy().reshape(width, -1), {}
    doubtful, lossy = matching(EITHER_MARK), matching(LOSES_DIGITS)
    for mark, sign in MARKS.items():
        numbers, marked = matching(rf"^-?[0-9]+([{sign}][0-9]+)?([eE][+-]?[0-9]+)?$"), matching(f"[{sign}]")
        plain = (numbers | gaps).all(1) & numbers.any(1) & ~lossy.any(1)
        if (proving := plain & (marked & ~doubtful).any(1)).any():
            conventions.proved.add(mark)
        clear[mark] = proving | (plain & ~marked.any(1))
    return clear


def _is_plain(column: Column, text: pl.Series, mark: str) -> bool:
    """Whether the plain reading of the text gives the careful one."""
    if column.kind != "number" or column.doubt or text.str.contains(LOSES_DIGITS).any():
        return False
    cells = plainly(text, mark)
    return only_slips(cells) and np.array_equal(cells.parsed, column.stored, equal_nan=True)

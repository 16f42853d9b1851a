"""A table's cells as a reader leaves them, before their columns have types."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from engine.data.column import Kind

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
NO_NUMBER = (*MISSING, "-", "--", "–", "—", ".", "..", "na", "n.a.", "None", "none", "NAN", "NaT")
"""Among numbers these are gaps too, but "None" and "-" can be real categories."""
_NO_TEXT = pl.Series(dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Numbers that leave no doubt are parsed as they are read, which spares keeping their text."""

    text: pl.Series
    """Every cell or, beside `numbers`, only the cells that hold something else."""
    numbers: np.ndarray | None = None
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """Beside `numbers`: where the text stands, in rising order."""
    kind: Kind = "number"
    """What the numbers are. As categories, they are 0 for false and 1 for true."""
    finite: bool = False
    """The numbers have been seen to hold no gap and no infinity."""
    coded: pl.Series | None = None
    """The text as Polars' categories, where the file holds it so."""

    @classmethod
    def of_numbers(cls, numbers: np.ndarray, kind: Kind = "number") -> "Cells":
        return cls(_NO_TEXT, numbers, kind=kind)

    @property
    def parsed(self) -> np.ndarray:
        assert self.numbers is not None
        return self.numbers

    def __len__(self) -> int:
        return len(self.text if self.numbers is None else self.numbers)

    def __getitem__(self, row: int) -> str:
        if self.numbers is None:
            return (self.text[int(row)] or "").strip()
        if (at := int(self.rows.searchsorted(row))) < len(self.rows) and self.rows[at] == row:
            return self.text[at].strip()
        return "" if np.isnan(self.numbers[row]) else str(float(self.numbers[row]))

    def matching(self, pattern: str) -> list[int]:
        """The rows whose text matches."""
        places = self.text.str.contains(pattern).arg_true().to_numpy()
        return (places if self.numbers is None else self.rows[places]).tolist()

    def is_empty(self) -> bool:
        return (self.numbers is None or np.isnan(self.numbers).all()) and not self.text.str.contains(r"\S").any()

    def filled_rows(self) -> np.ndarray:
        worded = np.array(self.matching(r"\S"), np.int64)
        return worded if self.numbers is None else np.union1d(worded, np.flatnonzero(~np.isnan(self.numbers)))

    def take(self, rows: np.ndarray) -> "Cells":
        """`rows` rise."""
        chosen = slice(int(rows[0]), int(rows[-1]) + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows
        if self.numbers is None:
            return Cells(self.text[chosen])
        places = rows.searchsorted(self.rows)
        kept = rows[places.clip(max=len(rows) - 1)] == self.rows
        return replace(self, text=self.text.filter(kept), numbers=self.numbers[chosen], rows=places[kept])


@dataclass(frozen=True, eq=False)
class Grid:
    columns: list[Cells]
    blank: np.ndarray
    """Whether each row has nothing written in it, not even a word for a gap."""
    short: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """The rows that lack their last cells."""


def blank_rows(frame: pl.DataFrame) -> np.ndarray:
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in frame):
        return np.zeros(len(frame), bool)
    blank = pl.repeat(True, len(frame), eager=True)
    for cells in sorted(frame, key=lambda cells: cells.dtype == pl.String):
        blank &= cells.str.strip_chars().fill_null("") == "" if cells.dtype == pl.String else cells.is_null()
        if not blank.any():
            break
    return blank.to_numpy()


def text_frame(rows: Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    """The first `width` cells of each row, under the names "0", "1"…"""
    padded = [row if len(row) >= width else [*row, *[None] * (width - len(row))] for row in rows]
    columns = zip(*padded, strict=False) if rows else [()] * width
    return pl.DataFrame(
        [pl.Series(str(at), cells, pl.String) for at, cells in zip(range(width), columns, strict=False)]
    )


@dataclass
class Conventions:
    """What the settings say about a table's numbers and dates, and what its values have proved so far."""

    decimal: str = "auto"
    date_order: str = "auto"
    comma_separated: bool = False
    proved: set[str] = field(default_factory=set)

    def choice(self, options: Sequence[str]) -> str | None:
        """The one of `options` that a setting or the table's other columns call for."""
        proved = [option for option in options if option in self.proved]
        chosen = [option for option in options if option in (self.decimal, self.date_order)] or proved
        return chosen[0] if len(chosen) == 1 else None

"""A column with its type: numbers, dates or categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from engine.backends.base import paged
from engine.data.passes import numbered, storage, tally
from engine.data.units import same_unit
from engine.data.words import number_text, quote
from engine.errors import UserError

if TYPE_CHECKING:
    import polars as pl

Kind = Literal["number", "category", "date"]
SECONDS_A_DAY = 86_400
_LAST_DAY = 1e9
LOSES_DIGITS = r"^(0\d+|\d{16,})$"
NA = "NA"
"""A gap, unless the user says otherwise: it is also North America and Namibia."""


@dataclass(frozen=True, eq=False)
class Doubt:
    """Values such as 1,234 or 01/02/2024, which nothing in their file settles."""

    message: str
    readings: dict[str, np.ndarray]
    """The column under each value of the setting that would settle it."""
    example: str = ""
    """A doubtful cell, as it is written."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    numbers: np.ndarray | None = None
    """float64 or an array's own narrower type, with NaN for a gap or a stray word. Dates are days since 1970."""
    codes: np.ndarray | None = None
    """int32 places in `labels`, or −1. A column of numbers keeps only the text that its numbers cannot give back."""
    labels: tuple[str, ...] = ()
    doubt: Doubt | None = None
    missing: int | None = None
    """How many gaps it has, if they have been counted."""
    unit: str = ""
    """The unit or currency that its numbers were written with."""
    written: "pl.Series | None" = None
    """The cells, where they were read as text and may say more as categories: 007, 1.10, NA."""

    @classmethod
    def of_numbers(cls, name: str, values: np.ndarray, kind: Kind = "number", finite: bool = False) -> "Column":
        """With `finite`, all the values are known to be."""
        numbers = np.ascontiguousarray(values, values.dtype if values.dtype == np.float64 else storage(values.dtype))
        finite = finite or numbers.dtype.kind != "f"
        missing = 0 if finite else len(numbers) - int(np.count_nonzero(np.isfinite(numbers)))
        if not missing or not (infinite := np.isinf(numbers)).any():
            return cls(name, kind, numbers, missing=missing)
        return cls(name, kind, np.where(infinite, np.nan, numbers), infinite.astype(np.int32) - 1, ("inf",))

    @classmethod
    def of_labels(cls, name: str, values: Sequence[str] | np.ndarray) -> "Column":
        """Categories, with "" for a gap. Whole numbers sort by value, and other text by its characters."""
        labels = sorted(set(values) - {""})
        if all(label.isdecimal() and len(label) < 19 for label in labels):
            labels.sort(key=int)
        place = {label: code for code, label in enumerate(labels)} | {"": -1}
        codes = np.fromiter((place[value] for value in values), np.int32, len(values))
        return cls(name, "category", None, codes, tuple(map(str, labels)))

    def __len__(self) -> int:
        return len(self.packed)

    @property
    def packed(self) -> np.ndarray:
        """The form that the column's kind uses, as it is held. Numbers may be too narrow to reckon with."""
        values = self.codes if self.kind == "category" else self.numbers
        assert values is not None
        return values

    @property
    def stored(self) -> np.ndarray:
        """Codes for categories, and otherwise float64."""
        return self.packed if self.kind == "category" else self.packed.astype(np.float64, copy=False)

    @property
    def gaps(self) -> np.ndarray:
        if self.missing == 0:
            return np.zeros(len(self), bool)
        return self.stored < 0 if self.kind == "category" else np.isnan(self.packed)

    @property
    def present(self) -> int:
        """How many rows have a value."""
        return len(self) - (int(np.count_nonzero(self.gaps)) if self.missing is None else self.missing)

    @property
    def distinct(self) -> int:
        return len(self.labels) if self.kind == "category" else len(np.unique(self.packed[~self.gaps]))

    def commonest(self, most: int) -> tuple[tuple[str, ...], np.ndarray]:
        """Labels and their counts. They keep their own order if all are given."""
        counts = np.bincount(self.stored + 1, minlength=len(self.labels) + 1)[1:]
        order = np.arange(len(counts)) if len(counts) <= most else np.argsort(-counts, kind="stable")[:most]
        return tuple(self.labels[code] for code in order), counts[order]

    def some_labels(self, most: int) -> Sequence[str]:
        return self.labels[:most]

    @property
    def strays(self) -> np.ndarray:
        """The rows of a column of numbers or dates that hold something else."""
        if self.kind == "category" or self.codes is None:
            return np.empty(0, np.int64)
        return np.flatnonzero((self.codes >= 0) & self.gaps)

    def text(self, row: int) -> str:
        """One cell as it was written, or "" for a gap."""
        if self.codes is not None and self.codes[row] >= 0:
            return self.labels[self.codes[row]]
        if self.kind == "category" or np.isnan(value := float(self.packed[row])):
            return ""
        return self.value_text(value)

    def texts(self) -> list[str]:
        if self.kind == "category":
            return np.array([*self.labels, ""], object)[self.stored].tolist()
        texts = [self.text(row) for row in range(len(self))]
        if self.written is not None:
            cells = self.written.str.strip_chars()
            for row in cells.str.contains(rf"{LOSES_DIGITS}|^\d+(\.\d*[1-9]0+|[eE]\d+)$").arg_true():
                texts[row] = cells[row]
        return texts

    def value_text(self, value: float) -> str:
        if self.kind != "date" or abs(value) > _LAST_DAY:
            # A float32 0.1 is 0.10000000149 as a float64.
            narrow = self.numbers is not None and self.numbers.dtype == np.float32 and value % 1
            return number_text(float(str(np.float32(value)) if narrow else value))
        moment = np.datetime64(round(value * SECONDS_A_DAY), "s")
        return str(moment).replace("T", " ").removesuffix(" 00:00:00")

    def short_text(self, value: float) -> str:
        return self.value_text(value) if self.kind == "date" else f"{value:.6g}"

    def range_text(self, low: float, high: float) -> str:
        return f"{self.short_text(low)} to {self.short_text(high)}"

    def take(self, rows: np.ndarray) -> "Column":
        return replace(
            self,
            numbers=None if self.numbers is None else self.numbers[rows],
            codes=None if self.codes is None else self.codes[rows],
            missing=0 if self.missing == 0 else None,
            written=None if self.written is None else self.written.gather(rows),
        )

    def as_category(self, keep_strays: bool = True) -> "Column":
        """Numbers become categories sorted by value, so that 1, 1.0 and 1,0 are one. Codes keep their spelling."""
        if self.kind == "category":
            return self
        if self.kind == "number" and self.written is not None:
            from engine.data.codes import spelt

            codes, labels = spelt(self.written, self.stored)
        else:
            values, codes = _ranks(self.packed)
            labels = [self.value_text(value) for value in values.tolist()]
        if keep_strays and len(strays := self.strays):
            words = Column.of_labels(self.name, [self.text(row) for row in strays])
            codes[strays] = len(labels) + words.stored
            labels += words.labels
        missing = 0 if self.missing == 0 and self.written is None else None
        return Column(self.name, "category", self.numbers, codes, tuple(labels), missing=missing, written=self.written)

    @property
    def na_rows(self) -> np.ndarray:
        """The gaps that are written NA."""
        if self.written is None:
            return np.empty(0, np.int64)
        return (self.written.str.strip_chars() == NA).arg_true().to_numpy()

    def with_na(self) -> "Column":
        """As categories, of which NA is one."""
        column = self.as_category()
        if not len(rows := self.na_rows):
            return column
        at = sum(label < NA for label in column.labels)
        codes = column.stored + (column.stored >= at)
        codes[rows] = at
        return Column(self.name, "category", None, codes, (*column.labels[:at], NA, *column.labels[at:]))

    def require_unit(self, unit: str) -> None:
        """Refuses numbers in another unit than the training data's. Bare numbers pass."""
        if unit and self.unit and not same_unit(unit, self.unit):
            raise UserError(f"{quote(self.name)} is in {quote(self.unit)}, but in {quote(unit)} in the training data.")

    def as_kind(self, kind: Kind) -> "Column":
        """The column as another type. What does not read as that type becomes a stray."""
        if kind == "category":
            return self.as_category()
        column = self
        if self.kind == "category" and kind == "number" and self.numbers is not None:
            column = replace(self, kind=kind)
        elif kind != self.kind:
            from engine.data.tables.kinds import reread

            column = reread(self, kind)
        return column

    def settled(self) -> "Column":
        if self.doubt and self.kind != "category":
            raise UserError(self.doubt.message)
        return self


def _ranks(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different numbers in rising order, and each row's place among them, or −1 for NaN."""
    if numbers.dtype.kind in "iu" and numbers.itemsize <= 2 and len(numbers):
        places = np.subtract(numbers, low := int(numbers.min()), out=paged(len(numbers), np.int32), dtype=np.int32)
        occurs = tally(places, int(numbers.max()) - low + 1) > 0
        codes = places if occurs.all() else (np.cumsum(occurs, dtype=np.int32) - 1).take(places)
        return np.flatnonzero(occurs) + float(low), codes
    places, firsts = numbered(numbers := numbers.astype(np.float64, copy=False))
    values, ranks = np.unique(numbers[firsts], return_inverse=True)
    return values[~np.isnan(values)], np.where(np.isnan(values)[ranks], -1, ranks).astype(np.int32).take(places)

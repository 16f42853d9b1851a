"""Giving a type to a column of text: numbers as people write them, dates, or categories."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from engine.data.dates import DATE_LIKE, read_dates
from engine.data.progress import Progress, silent
from engine.data.source import Column, Doubt, Kind
from engine.data.words import names, quote

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
NO_NUMBER = (*MISSING, "-", "--", "–", "—", ".", "..", "na", "n.a.", "None", "none", "NAN", "NaT")
"""Among numbers these are gaps too, but "None" and "-" can be real categories."""
NUMBER_LIKE = r"[(+\-−]?[$€£¥₹]? ?-?(\d{1,3}([\s'’]\d{3})+|\d+|[.,]\d+)([.,]\d+)*\.?([eE][+-]?\d+)? ?[%$€£¥₹]?[)-]?"
_EITHER_MARK = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_LOSES_DIGITS = r"^(0\d+|\d{16,})$"
_SAMPLE = 1000
_PATTERNS = {
    mark: rf"^[+-]?(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})?([{point}]\d*)?([eE][+-]?\d+)?$"
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}


@dataclass
class Conventions:
    """What the settings say about a table's numbers and dates, and what its values have proved so far."""

    decimal: str = "auto"
    date_order: str = "auto"
    comma_separated: bool = False
    proved: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def choice(self, options: Sequence[str]) -> str | None:
        """The one of `options` that a setting or the table's other columns call for."""
        proved = [option for option in options if option in self.proved]
        chosen = [option for option in options if option in (self.decimal, self.date_order)] or proved
        return chosen[0] if len(chosen) == 1 else None


def type_columns(series: Sequence[pl.Series], conventions: Conventions, progress: Progress = silent) -> list[Column]:
    columns = []
    for place, cells in enumerate(series):
        progress("Reading the columns", place / len(series))
        columns.append(_typed(cells, conventions))
    return [_settle(column, conventions) for column in columns]


def _settle(column: Column, conventions: Conventions) -> Column:
    if column.doubt and (choice := conventions.choice(list(column.doubt.readings))):
        return replace(column, numbers=column.doubt.readings[choice], doubt=None)
    return column


def reread(column: Column, kind: Kind) -> Column:
    """A column as numbers or dates, whatever it looked like."""
    if column.kind == "date":
        return replace(column, kind=kind)
    categories = column.as_category()
    cells = pl.Series(column.name, [*categories.labels, None], pl.String).gather(
        np.where(categories.gaps, len(categories.labels), categories.stored)
    )
    return _parsed(cells, kind, Conventions())


def _typed(cells: pl.Series, conventions: Conventions) -> Column:
    if cells.dtype != pl.String:
        return Column.of_numbers(cells.name, cells.cast(pl.Float64).to_numpy())
    plain = plain_numbers(cells, conventions)
    if plain is None and cells.head(_SAMPLE).str.contains(r"^-?\d+,\d+$").any():
        plain = None if cells.str.contains(".", literal=True).any() else plain_numbers(cells, conventions, "comma")
    if plain is not None:
        return Column.of_numbers(cells.name, plain.to_numpy())
    cells = cells.str.strip_chars().str.strip_chars("\0")
    present = cells.filter(~cells.is_in(NO_NUMBER))
    sample = present.gather_every(len(present) // _SAMPLE + 1).str.normalize("NFKC")
    kinds: tuple[tuple[Kind, str], ...] = (("number", NUMBER_LIKE), ("date", DATE_LIKE))
    for kind, pattern in kinds:
        if sample.str.contains(f"^({pattern})$").sum() >= 0.1 * len(sample):
            column = _parsed(cells, kind, conventions)
            if _holds(column) and (len(present) or cells.filter(~cells.is_in(MISSING)).n_unique() < 2):
                return column
    return _categories(cells, conventions)


def plain_numbers(cells: pl.Series, conventions: Conventions, mark: str = "point") -> pl.Series | None:
    """The column, if it holds only gaps and numbers as programs write them, with no room for doubt."""
    if mark == "comma":
        cells = cells.str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    unread = cells.filter(numbers.is_null()).drop_nulls()
    if len(unread) and not unread.is_in(MISSING).all():
        return None
    head = cells.head(_SAMPLE)
    if head.str.contains(_LOSES_DIGITS).any():
        return None
    pointed = head.filter(head.str.contains(".", literal=True))
    if not len(pointed):
        pointed = cells.filter(cells.str.contains(".", literal=True))
    if len(pointed) and pointed.str.contains(_EITHER_MARK).all():
        return None
    if len(pointed):
        conventions.proved.add(mark)
    return numbers


def _holds(column: Column) -> bool:
    """Whether the cells that are not of the column's type are slips, rather than signs of categories."""
    strays, values = column.strays, column.stored[~column.gaps]
    if not len(strays):
        return True
    assert column.codes is not None
    share = len(strays) / (len(strays) + len(values))
    if (len(strays) == 1 and len(values) >= 2) or share <= 0.05:
        return True
    if len(np.unique(values)) <= 10 and not np.any(values % 1):
        return False
    return share <= 0.2 or len(np.unique(column.codes[strays])) <= 3


def _parsed(cells: pl.Series, kind: Kind, conventions: Conventions) -> Column:
    text = cells.str.normalize("NFKC") if cells.str.contains(r"[^\x00-\x7f]").any() else cells
    if kind == "date":
        readings, setting = read_dates(text), '"date_order" to "day_first" or "month_first"'
    else:
        readings, setting = _read_numbers(text), '"decimal" to "point" or "comma"'
    (first, ours), (second, theirs) = readings.items()
    only = {first: np.count_nonzero(np.isnan(theirs) > np.isnan(ours))}
    only[second] = np.count_nonzero(np.isnan(ours) > np.isnan(theirs))
    proved = [option for option, rows in only.items() if rows]
    conventions.proved.update(proved)
    # A cell that only one convention can read needs no choice.
    readings = {first: np.where(np.isnan(ours), theirs, ours), second: np.where(np.isnan(theirs), ours, theirs)}
    differ = np.flatnonzero(np.abs(ours - theirs) > 0)
    chosen, doubt = proved[0] if len(proved) == 1 else first, None
    if len(differ) and len(proved) != 1 and not (kind == "number" and _is_machine_made(text, conventions)):
        example = f"{quote(cells[int(differ[0])])} in {quote(cells.name)}"
        doubt = Doubt(f"The {kind} {example} can be read in two ways: set {setting}.", readings)
    numbers = readings[chosen]
    keep = pl.Series(np.isnan(numbers)) & ~cells.is_in(NO_NUMBER) | cells.str.contains(_LOSES_DIGITS)
    if not keep.any():
        return Column(cells.name, kind, numbers, doubt=doubt)
    codes, labels = _coded(pl.select(pl.when(keep).then(cells)).to_series())
    return Column(cells.name, kind, numbers, codes, labels, doubt)


def _is_machine_made(text: pl.Series, conventions: Conventions) -> bool:
    """In a comma-separated file 1.234 is a decimal, unless it stands among the likes of 852 and 1.200."""
    if not conventions.comma_separated or conventions.decimal == "comma" or text.str.contains(",").any():
        return False
    return not (text.str.contains(r"^-?\d{2,3}$").any() and text.str.contains(r"\.\d\d0$").any())


def _read_numbers(text: pl.Series) -> dict[str, np.ndarray]:
    """The numbers under each decimal mark, NaN where a cell does not follow it."""
    divisor: np.ndarray | float = 1.0
    if text.str.contains(r"[−(%$€£¥₹]|\d-$").any():
        divisor = np.where(text.str.ends_with("%").fill_null(False).to_numpy(), 100.0, 1.0)
        text = (
            text.str.replace("−", "-").str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2").str.replace_all(r" ?[%$€£¥₹] ?", "")
        )
    readings = {}
    for mark, group in ("point", ","), ("comma", "."):
        digits = text.str.replace_all(f"[{group} '’]", "").str.replace(",", ".", literal=True)
        valid = text.str.contains(_PATTERNS[mark]).fill_null(False).to_numpy()
        numbers = digits.cast(pl.Float64, strict=False).to_numpy()
        readings[mark] = np.where(valid & np.isfinite(numbers), numbers / divisor, np.nan)
    return readings


def _coded(cells: pl.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    labels = cells.drop_nulls().unique().sort()
    codes = cells.cast(pl.Enum(labels)).to_physical().cast(pl.Int32).fill_null(-1)
    return codes.to_numpy(), tuple(labels.to_list())


def _categories(cells: pl.Series, conventions: Conventions) -> Column:
    present = pl.select(pl.when(~cells.is_in(MISSING)).then(cells)).to_series()
    if present.str.contains(r"[^\x20-\x7e]|  ").any():
        present = present.str.normalize("NFC").str.replace_all(r"\s+", " ")
    codes, labels = _coded(present)
    if len(labels) <= 1000 and (respelt := _respellings(labels, np.bincount(codes + 1)[1:])):
        if not _is_yes_no(labels):
            changes = names([f"{old} as {new}" for old, new in respelt.items()], 3).replace('"', "")
            conventions.notes.append(f"Other spellings in {quote(cells.name)} are merged: {changes}.")
        codes, labels = _coded(present.replace(respelt))
    numbers = None
    if _is_yes_no(labels):
        numbers = np.array([*(label.lower() in ("true", "yes") for label in labels), np.nan])[codes]
    return Column(cells.name, "category", numbers, codes, labels)


def _is_yes_no(labels: Sequence[str]) -> bool:
    return {label.lower() for label in labels} <= {"true", "false", "yes", "no"}


def _respellings(labels: Sequence[str], counts: np.ndarray) -> dict[str, str]:
    """Maps "Male" and "male." to the commoner "male". Short codes such as i and I, or Aa and aa, stay apart."""
    commonest: dict[str, str] = {"true": "true", "false": "false"}
    changes = {}
    for code in np.argsort(-counts, kind="stable"):
        label = labels[code]
        word = unicodedata.normalize("NFKC", label).removesuffix(".")
        is_word = len(word) > 2 and word in (word.lower(), word.upper(), word.title(), word.capitalize())
        if (is_word or word.lower() == "no") and commonest.setdefault(word.casefold(), label) != label:
            changes[label] = commonest[word.casefold()]
    return changes

"""Columns of words: categories, and identifiers or free text."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from engine.data.column import Column
from engine.data.tables.cells import MISSING
from engine.data.words import names, quote

MOST_RESPELT = 1000
"""Among more labels than this, other spellings are not looked for."""


def coded(text: pl.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    labels = text.drop_nulls().unique().sort()
    return places_in(labels, text), tuple(labels.to_list())


def places_in(labels: pl.Series, text: pl.Series) -> np.ndarray:
    """−1 for a cell that is not among the labels."""
    return text.cast(pl.Enum(labels), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def categories(text: pl.Series, places: np.ndarray | slice, notes: list[str]) -> Column:
    """The column whose cells are `text[places]`."""
    present = _tidy(_without_gaps(text))
    codes, labels = coded(present)
    if len(labels) <= MOST_RESPELT and (respelt := _respellings(labels, codes, places)):
        if not _is_yes_no(labels):
            changes = names([f"{old} as {new}" for old, new in respelt.items()], 3).replace('"', "")
            notes.append(f"Other spellings in {quote(text.name)} are merged: {changes}.")
        codes, labels = coded(present.replace(respelt))
    codes, numbers = codes[places], None
    if _is_yes_no(labels):
        numbers = np.array([*(label.lower() in ("true", "yes") for label in labels), np.nan])[codes]
    return Column(text.name, "category", numbers, codes, labels)


def _without_gaps(text: pl.Series) -> pl.Series:
    gaps = text.is_in(MISSING)
    return pl.select(pl.when(~gaps).then(text)).to_series() if gaps.any() else text


def _tidy(text: pl.Series) -> pl.Series:
    untidy = text.str.contains(r"[^\x20-\x7e]|  ").any()
    return text.str.normalize("NFC").str.replace_all(r"\s+", " ") if untidy else text


def _is_yes_no(labels: Sequence[str]) -> bool:
    return all(label.lower() in ("true", "false", "yes", "no") for label in labels)


def _respellings(labels: Sequence[str], codes: np.ndarray, places: np.ndarray | slice) -> dict[str, str]:
    """Maps "Male" and "male." to the commoner "male". Short codes such as i and I, or Aa and aa, stay apart."""
    words = {}
    for code, label in enumerate(labels):
        word = unicodedata.normalize("NFKC", label).removesuffix(".")
        is_word = len(word) > 2 and word in (word.lower(), word.upper(), word.title(), word.capitalize())
        if is_word or word.lower() == "no":
            words[code] = word.casefold()
    order = list(words)
    if len(set(words.values())) < len(words):
        counts = np.bincount(codes[places] + 1, minlength=len(labels) + 1)[1:]
        order.sort(key=lambda code: -counts[code])
    commonest = {"true": "true", "false": "false"}
    usual = {labels[code]: commonest.setdefault(words[code], labels[code]) for code in order}
    return {old: new for old, new in usual.items() if old != new}


class Varied(Column):
    """Words that mostly differ. Such a column is seldom learnt from, so its labels are sorted out only on demand."""

    _cells: pl.Series
    _distinct: int

    def __init__(self, text: pl.Series) -> None:
        cells = _without_gaps(text)
        hashes = np.sort(cells.drop_nulls().hash().to_numpy())  # Far quicker than `n_unique`.
        distinct = 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))
        vars(self).update(name=text.name, kind="category", _cells=cells, _distinct=distinct)

    @cached_property
    def _coded(self) -> tuple[np.ndarray, tuple[str, ...]]:
        return coded(_tidy(self._cells))

    @property
    def codes(self) -> np.ndarray:
        return self._coded[0]

    @property
    def labels(self) -> tuple[str, ...]:
        return self._coded[1]

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def gaps(self) -> np.ndarray:
        return self._cells.is_null().to_numpy()

    @property
    def present(self) -> int:
        return self._cells.count()

    @property
    def distinct(self) -> int:
        return self._distinct

    def some_labels(self, most: int) -> Sequence[str]:
        return self._cells.drop_nulls().head(most).to_list()

    def text(self, row: int) -> str:
        return unicodedata.normalize("NFC", " ".join((self._cells[int(row)] or "").split()))

    def texts(self) -> list[str]:
        return _tidy(self._cells).fill_null("").to_list()

    def take(self, rows: np.ndarray) -> Column:
        return Column(self.name, "category", None, self.codes[rows], self.labels)

    def commonest(self, most: int) -> tuple[tuple[str, ...], np.ndarray]:
        if self.distinct == self.present:
            return tuple(self.some_labels(most)), np.ones(most, np.int64)
        counts = self._cells.drop_nulls().alias("label").value_counts()
        top = counts.sort("count", "label", descending=[True, False]).head(most)
        return tuple(top["label"]), top["count"].to_numpy()

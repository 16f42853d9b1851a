"""Where new rows are unlike those that a model was trained on."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from engine.data.column import Column
from engine.data.encoding.encoder import Coding, Pixels
from engine.data.encoding.transform import category_codes
from engine.data.words import count, quote

_FAR = 0.5
"""A value is far outside the training range when it overshoots by this share of the range's width."""
_MOST_IN_A_ROW = 5
MOST_CAUSES = 5
"""So many are told beside a score."""


def commonest_causes(causes: Sequence[tuple[str, int]], most: int, noun: str = "row") -> list[str]:
    return [f"In {count(rows, noun)}, {cause}." for cause, rows in causes[:most]]


class RowWarnings:
    def __init__(self, by_row: bool = True) -> None:
        """Without `by_row`, they are only counted."""
        self._most = _MOST_IN_A_ROW * by_row
        self._by_row: dict[int, list[str]] = {}
        self.causes = Counter[str]()
        """How many rows have each kind of warning, whatever their values."""

    def texts(self, rows: int) -> list[str]:
        texts = [""] * rows
        for row, found in self._by_row.items():
            texts[row] = "; ".join(found)
        return texts

    def _add(self, rows: Collection[int], cause: str, worded: Callable[[int], str] | None = None) -> None:
        if len(rows):
            self.causes[cause] += len(rows)
        for row in map(int, rows if self._most else ()):
            if len(found := self._by_row.setdefault(row, [])) < self._most:
                found.append(worded(row) if worded else cause)

    def check_column(self, coding: Coding, column: Column) -> None:
        name = quote(coding.name)

        def add(rows: np.ndarray, what: str) -> None:
            self._add(
                np.flatnonzero(rows), f"{name} is {what}", lambda at: f"{name} is {quote(column.text(at))}, {what}"
            )

        if coding.kind == "category":
            codes = category_codes(coding, column)
            if not coding.blanks:
                self._add(np.flatnonzero(codes == -1), f"{name} is missing")
            add(codes == -2, "a rare or unseen category" if coding.rare else "a category unseen in training")
            return
        stray = np.zeros(len(column), bool)
        stray[column.strays] = True
        self._add(np.flatnonzero(column.gaps & ~stray), f"{name} is missing and was filled")
        add(stray, f"not a {coding.kind}, and was filled")
        if coding.low is not None and coding.high is not None:
            margin = _FAR * (coding.high - coding.low)
            far = (column.stored < coding.low - margin) | (column.stored > coding.high + margin)
            add(far, f"far outside the training range of {column.range_text(coding.low, coding.high)}")

    def check_images(self, pixels: Pixels, read: np.ndarray, x: np.ndarray, whites: Mapping[int, float]) -> None:
        """`read` has the values of the files, and `whites` the rows whose range is a guess."""
        cause = "the file does not say which value is white"
        self._add(whites, cause, lambda row: f"{cause}, so {whites[row]:,g} was taken")
        if read.dtype.kind == "f" and x.dtype.kind != "f":
            self._add(np.flatnonzero(read.min(axis=(1, 2, 3)) < 0), "negative pixels were taken as black")
        if (usual := pixels.background) is not None:
            border = x[:, :, [0, -1]].mean(axis=(1, 2, 3)) / pixels.white
            ours, theirs = ("dark", "light") if usual < 0.5 else ("light", "dark")
            self._add(
                np.flatnonzero(abs(border - usual) > 0.6), f"the background is {theirs}, but was {ours} in training"
            )

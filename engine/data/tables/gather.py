"""Joining the stretches of rows that a reader delivers into whole columns."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from engine.data.limits import TEXT_BYTES, check_table
from engine.data.tables.cells import Cells, Grid


class Gatherer:
    def __init__(self, width: int, numeric: Collection[int], name: str, advice: str = "") -> None:
        self.rows, self._name, self._advice = 0, name, advice
        self._numbers = {place: np.empty(0) for place in numeric}
        self._room = 0
        self._text: list[list[pl.Series]] = [[pl.Series(dtype=pl.String)] for _ in range(width)]
        self._text_rows = {place: [np.empty(0, np.int64)] for place in numeric}
        self._blank, self._short = [np.empty(0, bool)], [np.empty(0, np.int64)]

    def add(self, part: Grid, share: float) -> None:
        """`share` of the table has then been read."""
        start, self.rows = self.rows, self.rows + len(part.blank)
        if self.rows > self._room:
            expected = self.rows / share
            text = sum(TEXT_BYTES * len(cells.text) + cells.text.estimated_size() for cells in part.columns)
            check_table(expected, len(part.columns), text / len(part.blank), self._name, self._advice)
            self._room = self.rows if share == 1 else int(1.05 * expected)
            for place, old in self._numbers.items():
                self._numbers[place] = np.empty(self._room)
                self._numbers[place][:start] = old[:start]
        for place, cells in enumerate(part.columns):
            if cells.numbers is not None:
                self._numbers[place][start : self.rows] = cells.numbers
            if len(cells.text):
                self._text[place].append(cells.text)
            if len(cells.rows):
                self._text_rows[place].append(cells.rows + start)
        self._blank.append(part.blank)
        self._short.append(part.short[~part.blank[part.short]] + start)

    def grid(self) -> Grid:
        columns = [self._column(place, texts) for place, texts in enumerate(self._text)]
        return Grid(columns, np.concatenate(self._blank), np.concatenate(self._short))

    def _column(self, place: int, texts: Sequence[pl.Series]) -> Cells:
        if place not in self._numbers:
            return Cells(pl.concat(texts))
        return Cells(pl.concat(texts), self._numbers[place][: self.rows], np.concatenate(self._text_rows[place]))

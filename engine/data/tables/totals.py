"""Rows that hold the sums of other rows: totals and subtotals, whatever their labels.

A sum can match by chance, so each match is weighed in digits: 3 digits is a chance of one in a thousand.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from engine.data.column import Column
from engine.data.progress import Progress

_SURE = 6
"""The digits that a table's totals need together."""
_GUESS = 1.5
"""The digits that it costs to choose where a group starts, or to pass over a row."""
_FEWEST_ROWS = 5
_MOST_COLUMNS = 8
_MOST_BETWEEN = 3
"""So many other rows may follow a total, such as a grand total and a mean."""
_NEAR = 256
_CHEAP = 5000
"""Sums of more rows are tried only for a row that dwarfs its neighbours, which spares a pass over a long table."""
_DWARFS, _STALE = 20, 0.1
"""A total 20 times any other cell may be a tenth off, as it is when rows were edited after the sum."""


def find_totals(columns: Sequence[Column], progress: Progress) -> np.ndarray:
    """The rows that sum those above them, or else those below them."""
    numbers = [column.packed for column in columns if column.kind == "number"]
    rows = range(len(columns[0]))
    if numbers and len(rows) > _FEWEST_ROWS:
        for step in 1, -1:
            sums = _Sums([values[::step] for values in numbers], progress)
            for found, digits in sums.readings():
                totals = np.array(sorted(rows[::step][place] for place in found), np.int64)
                if len(rows) - len(totals) >= _FEWEST_ROWS and digits + _gap_digits(columns, totals) >= _SURE:
                    return totals
    return np.empty(0, np.int64)


def _gap_digits(columns: Sequence[Column], totals: np.ndarray) -> float:
    """Columns that only the totals leave empty speak for them, up to two."""
    marked = sum(len(c) - c.present == len(totals) and c.gaps[totals].all() for c in columns)
    return float(min(marked, 2) * np.log10(len(columns[0])))


class _Sums:
    def __init__(self, columns: Sequence[np.ndarray], progress: Progress) -> None:
        self._columns = sorted(columns, key=lambda values: not abs(float(values[-1])) > 0)[:_MOST_COLUMNS]
        self._rows, self._progress = len(columns[0]), progress
        sample = self._block(max(self._rows - _NEAR, 0), self._rows).T
        self._places, self._grains = np.array([_rounding(values) for values in sample]).T
        self._mute = np.array([_is_series(values) for values in sample]) | _echoes(sample)
        """Columns in which a match proves nothing."""

    def readings(self) -> list[tuple[list[int], float]]:
        """Each set of rows that could be the totals, with its digits."""
        ends, span = range(self._rows - 1, self._rows - 1 - _MOST_BETWEEN, -1), cache(self._span)
        whole = [([end], self._grand_digits(end)) for end in ends]
        if any(digits >= _SURE for _, digits in whole):
            return [reading for reading in whole if reading[1] >= _SURE]
        return [reading for reading in [*(self._chain(end, span) for end in ends), *whole] if reading[1] > 1]

    def _block(self, start: int, end: int) -> np.ndarray:
        block = np.stack([values[start:end] for values in self._columns], axis=1, dtype=np.float64)
        return np.where(np.abs(block) < 1e100, block, 0)

    def _reaches_far(self, end: int, above: np.ndarray) -> bool:
        total = np.abs(self._block(end, end + 1)[0])
        return end <= _CHEAP or _most(total > 1.5 * np.abs(above).max(0), total)

    def _grand_digits(self, end: int) -> float:
        """For a row as the sum of all above it."""
        if not self._reaches_far(end, self._block(max(end - _NEAR, 0), end)):
            return 0.0
        return self._digits(self._block(0, end), self._block(end, end + 1)[0], _STALE)

    def _chain(self, end: int, span: Callable[[int], tuple[int, float] | None]) -> tuple[list[int], float]:
        """Subtotals from `end` upwards. They count only if their groups follow each other to the top of the table."""
        found, others, digits, between = [], list(range(end + 1, self._rows)), 0.0, 0
        while end >= 0:
            if group := span(end):
                found.append(end)
                end, digits, between = group[0] - 1, digits + group[1] - _GUESS, 0
                self._progress("Looking for totals", 1 - (end + 1) / self._rows)
            else:
                others.append(end)
                end, digits, between = end - 1, digits - _GUESS, between + 1
            if digits < -_SURE or between > _MOST_BETWEEN or not found:
                return [], 0.0
        found.reverse()
        subtotals = np.stack([self._block(row, row + 1)[0] for row in found])
        higher = [
            row
            for row in others
            if self._last_rows(subtotals[: np.searchsorted(found, row)], self._block(row, row + 1)[0])
        ]
        return found + higher, digits

    def _span(self, end: int) -> tuple[int, float] | None:
        """The first of the rows that a row sums, and the digits."""
        reach, total = _NEAR, self._block(end, end + 1)[0]
        while True:
            above = self._block(start := max(end - reach, 0), end)
            if group := self._last_rows(above, total):
                return end - group[0], group[1]
            if not start or not self._reaches_far(end, above):
                return None
            reach *= 8

    def _last_rows(self, above: np.ndarray, total: np.ndarray) -> tuple[int, float] | None:
        """How many of the last rows add up to `total`, and the digits."""
        errors = np.abs(above[::-1].cumsum(0) - total)
        matches = (errors <= self._tolerance(total, np.arange(1, len(above) + 1)[:, None])) & (total != 0)
        if not len(above) or not _most(matches[(votes := matches.sum(1)).argmax()], total):
            return None
        misfit = np.where(matches, errors / (np.abs(total) + self._grains), 0).sum(1) - votes
        # Of equally good groups the longest, which takes in any rows of zeros at its top.
        rows = len(above) - int(misfit[::-1].argmin())
        digits = self._digits(above[-rows:], total)
        # A group of one row, or of small numbers, proves nothing by itself, so all its sums have to be right.
        return (rows, digits) if digits > _GUESS or votes.max() == np.count_nonzero(total) else None

    def _tolerance(self, total: np.ndarray, terms: np.ndarray | int) -> np.ndarray:
        """Rounding n terms to a place p errs by p·√(n/12), and the total may be rounded to a whole number."""
        return self._places * np.sqrt(terms) + 0.5 * (total % 1 == 0) + 1e-6 * np.abs(total)

    def _digits(self, terms: np.ndarray, total: np.ndarray, slack: float = 0.0) -> float:
        """In each column, the chance of coming so near the sum, times that of being so much larger than the terms."""
        size, largest, errors = np.abs(total), np.abs(terms).max(0), np.abs(terms.sum(0) - total)
        matches = errors <= self._tolerance(total, len(terms)) + slack * size * (size > _DWARFS * largest)
        if not _most(matches, total):
            return 0.0
        telling = matches & (total != 0) & (np.count_nonzero(terms, axis=0) > 1) & ~self._mute
        near, large = np.minimum([np.maximum(2 * errors, self._grains), largest], size)[:, telling] / size[telling]
        return float(-np.log10(near * large).sum())


def _most(holds: np.ndarray, total: np.ndarray) -> bool:
    """For half of a row's numbers, not counting zeros. The others may be means, or a year."""
    return 2 * int(np.count_nonzero(holds & (total != 0))) >= max(int(np.count_nonzero(total)), 1)


def _rounding(values: np.ndarray) -> tuple[float, float]:
    """The last decimal place in use, and the step that all values are multiples of, such as 0.01 and 0.25."""
    scaled = values * 10.0 ** np.arange(7)[:, None]
    whole = np.rint(scaled)
    fits = np.flatnonzero(((np.abs(scaled - whole) <= 1e-12 * np.abs(scaled)) & (np.abs(scaled) < 1e15)).all(1))
    if not len(fits):
        return 0.0, 1e-6 * float(np.abs(values).mean())
    place = 10.0 ** -float(fits[0])
    return place, place * max(int(np.gcd.reduce(whole[fits[0]].astype(np.int64))), 1)


def _echoes(columns: np.ndarray) -> np.ndarray:
    """Which columns rank the rows as an earlier one does, such as a price with tax. They share its coincidences."""
    ranks = columns.argsort(kind="stable").argsort()
    return np.tril(np.atleast_2d(np.corrcoef(ranks)), -1).max(1) > 0.95


def _is_series(values: np.ndarray) -> bool:
    """Powers of two and Fibonacci's numbers are sums of their forerunners by nature."""
    sizes = np.unique(np.abs(values[values != 0]))
    return len(sizes) >= 4 and bool((sizes[1:] >= 1.5 * sizes[:-1]).all())

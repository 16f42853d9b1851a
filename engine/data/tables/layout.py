"""Finding the table in a grid of cells: what stands above it, and its header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.data.encoding.known import Known
from engine.data.tables.cells import MISSING, NO_NUMBER
from engine.data.tables.dates import DATE_LIKE
from engine.data.tables.numerals import NUMBER_LIKE
from engine.data.words import count, quote

Row = Sequence[str]
SAMPLE_ROWS = 200
_VALUE = re.compile(f"{NUMBER_LIKE}|{DATE_LIKE}|[+-]?(?i:inf|infinity)")
_PLAIN = re.compile(r"-?[0-9]{1,15}([.,][0-9]+)?")
_MOST_COMPARED = 12
_UNIT = re.compile(r"[\[({].*[\])}]|.{0,5}")


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int
    """The first row of data."""
    notes: tuple[str, ...]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return len(cell) < 60 and _VALUE.fullmatch(cell) is not None


def find_layout(grid: Sequence[Row], header: str, skip_rows: int | None, known: Known) -> Layout:
    rows = {
        place: [cell.strip() for cell in row]
        for place, row in enumerate(grid)
        if place >= (skip_rows or 0) and any(cell.strip() for cell in row)
    }
    if not rows:
        return Layout(None, len(grid), ())
    places = list(rows)
    body = [rows[place] for place in places[len(places) // 2 :] if not is_remark(rows[place])] or [rows[places[-1]]]
    typed = [column for column in range(max(map(len, body))) if holds_values(body, column)]
    usual = float(np.median([filled(row) for row in body]))
    # A title or a line of export details is much narrower than the table.
    wide = [place for place in places if _is_wide(rows[place], usual) and not is_remark(rows[place])] or places
    if skip_rows is not None:
        wide = places
    first_data = next((place for place in wide if _words(rows[place], typed) == 0), wide[-1] + 1)
    above = [place for place in wide if place < first_data and _is_wordy(rows[place], typed)]
    clean = [rows[place] for place in wide if place >= first_data and not _words(rows[place], typed)]
    above = above[:1] + [place for place in above[1:] if not _is_like(rows[place], clean, typed)]
    top = None
    if header != "no" and known.is_header(rows[wide[0]]):
        top = wide[0]
    elif header != "no" and above and skip_rows is None:
        top = _best_header(above, rows)
    elif header == "yes" or (header == "auto" and (above or _names_columns([rows[p] for p in wide], typed, known))):
        top = wide[0]
    if top is None:
        # Sparse rows of data are narrow too, but hold no words among the numbers.
        sparse = [p for p in places if p < wide[0] and len(rows[p]) == len(rows[wide[0]]) and _is_data(rows[p], typed)]
        start = min([wide[0], *sparse])
        return Layout(None, start, _skipped([p for p in places if p < start], rows, "above the table"))
    notes = _skipped([place for place in places if place < top], rows, "above the header")
    later = [place for place in places if place > top]
    if len(later) > 1 and _is_units(rows[later[0]], typed) and not _is_like(rows[later[0]], clean, typed):
        return Layout(rows[top], later[0] + 1, notes + _skipped(later[:1], rows, "of units"))
    return Layout(rows[top], top + 1, notes)


def is_remark(row: Row) -> bool:
    """A comment, Excel's `sep=` line, or a code fence."""
    return bool(row) and row[0].startswith(("# ", "##", "//", "% ", "sep=", "```")) and not row[0].startswith("# of ")


def filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_wide(row: Row, usual: float) -> bool:
    """Pandas leaves a header blank above each level of its index."""
    return filled(row) > usual / 2 or (len(row) == usual and filled(row) >= 2 and all(row[-filled(row) :]))


def holds_values(body: Sequence[Row], column: int) -> bool:
    cells = [row[column] for row in body[-30:] if column < len(row) and row[column] not in NO_NUMBER]
    return 2 * sum(map(is_value, cells)) > len(cells)


def _words(row: Row, typed: Sequence[int]) -> int:
    """How many cells hold words where the column holds numbers or dates."""
    return sum(row[at] not in NO_NUMBER and not is_value(row[at]) for at in typed if at < len(row))


def _is_wordy(row: Row, typed: Sequence[int]) -> bool:
    """Most of its cells above numbers are words, not counting blanks above an index."""
    start = next(at for at, cell in enumerate(row) if cell) if filled(row) >= 2 else 0
    return 2 * _words(row, typed) > sum(at >= start for at in typed)


def _is_like(row: Row, clean: Sequence[Row], typed: Sequence[int]) -> bool:
    """Whether it has a category that `clean` rows have too, so that its words among the numbers are strays."""
    worded = [at for at, cell in enumerate(row) if at not in typed and cell not in NO_NUMBER]
    return any(other[at : at + 1] == row[at : at + 1] for at in worded for other in clean)


def _is_data(row: Row, typed: Sequence[int]) -> bool:
    return not _words(row, typed) and any(is_value(row[at]) for at in typed if at < len(row))


def _best_header(places: Sequence[int], rows: dict[int, list[str]]) -> int:
    """The row with the most different names. Of equals, the lowest, unless that one looks like units."""

    def merit(place: int) -> tuple[int, bool, int]:
        row = rows[place]
        unnamed = len(row) - filled(row) if all(row[-filled(row) :]) else 0
        return len(set(row) - {""}) + unnamed, not (place - 1 in places and all(map(_UNIT.fullmatch, row))), place

    return max(places, key=merit)


def _names_columns(rows: Sequence[Row], typed: Sequence[int], known: Known) -> bool:
    """Whether a first row is a header although its words do not give it away."""
    first, rest = rows[0], rows[1:]
    if known.is_data(first):
        return False
    if _counts_up(first, typed) and rest and not _counts_up(rest[0], typed):
        return True
    if _names_by_numbers(first, rest, typed):
        return True
    verdicts, recurring = [], 0
    for at, cell in enumerate(first):
        below = Counter(row[at] for row in rest if at < len(row))
        if at not in typed and cell not in MISSING:
            recurring += cell in below
            verdicts.append(cell not in below and len(below) * 5 <= len(rest) and min(below.values(), default=0) > 1)
    if recurring and sum(verdicts) <= recurring:  # A column "poisonous" may hold edible and poisonous.
        return False
    named = [cell for cell in first if cell]
    return len(set(named)) == len(named) and (any(verdicts) if typed else True)


def _counts_up(row: Row, typed: Sequence[int]) -> bool:
    """Headers such as 0, 1, 2 or 2019, 2020, 2021."""
    numbers = [int(row[at]) for at in typed if at < len(row) and row[at].isdecimal() and len(row[at]) < 9]
    if len(numbers) < max(3, len(typed) - 1) or not (numbers[0] == 0 or numbers[0] > 1800 or len(numbers) > 5):
        return False
    return all(after == before + 1 for before, after in pairwise(numbers))


def _names_by_numbers(first: Row, rest: Sequence[Row], typed: Sequence[int]) -> bool:
    """Wavelengths or years, as in 400, 410, 420, class. They are in order, and it takes two more signs."""
    places = [at for at in typed if not np.isnan(_number(first, at))][:_MOST_COMPARED]
    names = np.array([_number(first, at) for at in places])
    if not (places and rest and _in_order(names)):
        return False
    below = np.array([[_number(row, at) for at in places] for row in rest])
    is_scale = _is_scale(names) and not any(map(_is_scale, below))
    stands_out = all(_stands_out(name, cells[~np.isnan(cells)]) for name, cells in zip(names, below.T, strict=True))
    has_word = _words(first, typed) > 0 and not any(_words(row, typed) for row in rest)
    return is_scale + stands_out + has_word >= 2


def _number(row: Row, at: int) -> float:
    return float(row[at].replace(",", ".")) if at < len(row) and _PLAIN.fullmatch(row[at]) else np.nan


def _in_order(numbers: np.ndarray) -> bool:
    return bool((np.diff(numbers) > 0).all() or (np.diff(numbers) < 0).all())


def _is_scale(numbers: np.ndarray) -> bool:
    """In even steps, or in order for longer than chance would have it."""
    steps = np.diff(numbers)
    return len(steps) >= 2 and _in_order(numbers) and (len(steps) >= 7 or np.allclose(steps, steps[0]))


def _stands_out(name: float, cells: np.ndarray) -> bool:
    if len(cells) < 10:
        return bool((abs(name) > 10 * np.abs(cells)).all())
    return not cells.min() <= name <= cells.max() or (name.is_integer() and np.mean(cells % 1 > 0) > 0.8)


def _is_units(row: Row, typed: Sequence[int]) -> bool:
    cells = [row[at] for at in typed if at < len(row) and row[at] not in MISSING]
    return len(cells) >= 2 and not any(map(is_value, cells))


def _skipped(places: Sequence[int], rows: dict[int, list[str]], where: str) -> tuple[str, ...]:
    if not places:
        return ()
    return (f"Skipped {count(len(places), 'row')} {where}: {quote(' '.join(rows[places[0]]))}.",)

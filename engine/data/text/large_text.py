"""A large text table, block by block. Polars reads the regular blocks, and Python's `csv` the others."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress

import numpy as np
import polars as pl

from engine.data.progress import Progress
from engine.data.tables.cells import Cells, Conventions, Grid, blank_rows, text_frame
from engine.data.tables.gather import Gatherer
from engine.data.tables.layout import Row
from engine.data.tables.numerals import MARKS, only_slips, plainly
from engine.data.text.blocks import Block, by_csv, by_polars
from engine.data.text.dialect import Dialect, lines_of
from engine.data.text.style import Style, find_style
from engine.data.text.text_file import TextFile
from engine.data.threads import ahead, each

BLOCK_BYTES = 8 << 20
_CACHED = 50_000
_WIDE = 200
"""For so many more columns a block is that much larger again, or each column's share would be too small to pay."""


def read_large(
    file: TextFile,
    dialect: Dialect,
    sample: Sequence[Row],
    conventions: Conventions,
    codes: set[int],
    progress: Progress,
) -> Grid:
    """Columns that begin with plain numbers are parsed at once, and read again as text if that proves wrong.

    Those at the places of `codes` keep their text in any case.
    """
    style = find_style(text_frame(sample[dialect.start :], dialect.width), conventions)
    style = replace(style, numeric=style.numeric - codes)
    sure = conventions.choice(list(MARKS)) == style.mark
    first = _Pass(file, dialect, sample, style, counts_points=not sure and conventions.comma_separated)
    grid = first.read(progress)
    wrong = {place for place in style.numeric if not only_slips(grid.columns[place])}
    if wrong or not sure:

        def doubtful(places: Collection[int], hastily: bool) -> set[int]:
            columns, step = [grid.columns[place].parsed for place in places], "Reading the columns"
            verdicts = each(partial(_may_be_thousands, hastily=hastily), columns, len(grid.blank), step, progress)
            return set(compress(places, verdicts))

        suspects = doubtful(style.numeric, hastily=True)
        if wrong or not _all_have_points(grid, suspects, first.points):
            suspects = doubtful(suspects, hastily=False)
            if wrong or not _all_have_points(grid, suspects, first.points):
                wrong |= suspects
    if not wrong:
        return grid
    grid.columns.clear()
    return _Pass(file, dialect, sample, replace(style, numeric=style.numeric - wrong)).read(progress)


def _may_be_thousands(numbers: np.ndarray, hastily: bool) -> bool:
    """Whether every fraction could have been written like 1.234, so that only the text can tell what it is.

    `hastily`, the first stretch that holds fractions speaks for the rest.
    """
    found = False
    for start in range(0, len(numbers), _CACHED):
        part = np.abs(numbers[start : start + _CACHED])
        fractions = part > np.floor(part)
        if (fractions & ((part < 1) | (part > 1000) | (part != part.round(3)))).any():
            return False
        found |= bool(fractions.any())
        if found and hastily:
            break
    return found


def _all_have_points(grid: Grid, places: set[int], points: int) -> bool:
    """Whether a file's `points` are one for each number in these columns: a program's three decimals, then."""
    in_text = sum(cells.text.str.count_matches(".", literal=True).sum() for cells in grid.columns if points)
    return points - in_text == sum(np.count_nonzero(~np.isnan(grid.columns[place].parsed)) for place in places)


@dataclass(frozen=True)
class _Stretch:
    content: bytes
    share: float
    """Of the file, up to its end."""
    grid: Grid | None = None
    """None if it is left to `csv`."""
    lines: int = 0
    """More than its rows, if a cell holds a line break."""


class _Pass:
    def __init__(
        self, file: TextFile, dialect: Dialect, sample: Sequence[Row], style: Style, counts_points: bool = False
    ) -> None:
        self._counts_points, self.points = counts_points, 0
        self._file, self._dialect, self._style = file, dialect, style
        self._above = dialect.start + sum(cell.count("\n") for row in sample[: dialect.start] for cell in row)
        """The lines above the data."""
        self._spare = all(len(row) == dialect.width + 1 for row in sample[dialect.start :])
        """Each row ends in a separator, though the header does not."""
        self._wordy = frozenset[int]()
        """Columns of numbers that held words in the latest block, and would likely fail to parse in the next."""
        self._share, self._lines = 0.0, self._above
        """How far the file has been read."""

    def read(self, progress: Progress) -> Grid:
        table = Gatherer(self._dialect.width, self._style.numeric, self._file.name)
        stretches = ahead(self._try_polars, self._stretches())
        for stretch in stretches:
            if stretch.grid:
                self._share, self._lines = stretch.share, self._lines + stretch.lines
                grids: Iterable[Grid] = [stretch.grid]
            else:
                grids = map(self._parsed, by_csv(self._rows(chain([stretch], stretches)), self._dialect, table.rows))
            for grid in grids:
                table.add(grid, self._share)
                progress(f"Reading {self._file.name}", self._share)
        return table.grid()

    def _stretches(self) -> Iterator[_Stretch]:
        above = self._above
        for content, share in self._file.blocks(BLOCK_BYTES * min(1 + self._dialect.width // _WIDE, 8)):
            if above:
                *skipped, content = content.split(b"\n", above)
                above -= len(skipped)
            if self._counts_points:
                self.points += int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(".")))
            if content:
                yield _Stretch(content, share)

    def _try_polars(self, stretch: _Stretch) -> _Stretch:
        style = replace(self._style, numeric=self._style.numeric - self._wordy)
        block = by_polars(stretch.content, self._dialect.separator, self._dialect.width + self._spare, style)
        if block is None or (self._spare and (len(block.short) or not blank_rows(block.frame[:, -1:]).all())):
            return stretch
        return replace(stretch, grid=self._parsed(block), lines=block.lines)

    def _rows(self, stretches: Iterable[_Stretch]) -> Iterator[list[str]]:
        """By `csv`, until a row ends where a stretch does. A stretch whose quotes do not pair may end inside a cell."""
        between_rows = True

        def lines() -> Iterator[str]:
            nonlocal between_rows
            for stretch in stretches:
                self._share = stretch.share
                for line in lines_of(stretch.content):
                    between_rows = False
                    yield line
                self._lines += stretch.content.count(b"\n")
                if between_rows:
                    return

        try:
            for row in self._dialect.rows(lines(), self._lines):
                between_rows = True
                yield row
        except UnicodeError:
            raise self._file.mixed_encodings() from None

    def _parsed(self, block: Block) -> Grid:
        columns, wordy = [], set()
        numbers = iter(block.frame.select(pl.col(pl.Float64)).to_numpy().T)
        for place, cells in enumerate(block.frame.get_columns()[: self._dialect.width]):
            if cells.dtype != pl.String:
                columns.append(Cells.of_numbers(next(numbers)))
            elif place in self._style.numeric:
                columns.append(parsed := plainly(cells, self._style.mark))
                words = len(parsed.text) > 1 and (~parsed.text.is_in(("", self._style.gap))).sum() > 1
                if words or (cells[0] or "").endswith(" "):
                    wordy.add(place)
            else:
                columns.append(Cells(cells))
        self._wordy = frozenset(wordy)
        return Grid(columns, blank_rows(block.frame), block.short)

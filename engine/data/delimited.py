"""Text tables. Python's `csv` reads small ones, and those blocks of a large one that are too irregular for Polars."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from engine.data import dialect
from engine.data.blocks import Block, OpenQuoteError, Style, read_block
from engine.data.cells import MISSING, Cells, Conventions, Grid, blank_rows, text_frame
from engine.data.gather import Gatherer
from engine.data.kinds import type_columns
from engine.data.layout import SAMPLE_ROWS, Row
from engine.data.numerals import LOSES_DIGITS, MARKS, only_slips, plainly
from engine.data.progress import Progress, silent
from engine.data.source import Source, check_width
from engine.data.tables import assemble
from engine.data.text_file import TextFile
from engine.data.threads import ahead
from engine.data.words import count
from engine.errors import UserError
from engine.nodes.source import DataSettings

BLOCK_BYTES = 8 << 20
_BLOCK_BYTES_A_COLUMN = 16 << 10
_CSV_CELLS = 200_000
_NO_TEXT = pl.Series(dtype=pl.String)


def read_delimited(path: Path, settings: DataSettings, progress: Progress) -> Source:
    file, name, skipped = TextFile(path, settings.encoding), path.name, settings.skip_rows or 0
    separator = dialect.SEPARATORS.get(settings.separator) or dialect.find_separator(file.head, skipped)
    sample = list(islice(dialect.rows_of(dialect.lines_of(file.head), separator), SAMPLE_ROWS + skipped))
    check_width(max(map(len, sample), default=0), name)
    if not (sample or file.whole):
        raise UserError(f"{name} is not a table: its first line holds a cell that is far too long.")
    layout, width = dialect.text_layout(sample, separator, settings)
    conventions = Conventions(settings.decimal, settings.date_order, comma_separated=separator == ",")
    reader = _Reader(file, separator, layout.start, width, progress)
    grid = reader.read_small() if file.whole or not width else reader.read_large(sample, conventions)
    notes = list(layout.notes)
    if short := reader.short:
        notes.append(f"The last cells are missing from {count(len(short), 'row')}, such as row {short[0]}.")
    if not file.encoding.startswith(("ascii", "utf")) and not settings.encoding:
        notes.append(f'{name} is read as {file.encoding}: set "encoding" if its letters look wrong.')
    return assemble(name, grid, replace(layout, notes=tuple(notes)), conventions, progress)


@dataclass
class _Reader:
    file: TextFile
    separator: str
    start: int
    """The rows above the data."""
    width: int
    progress: Progress
    short: list[int] = field(default_factory=list)
    """The numbers of the rows that lack their last cells."""
    style: Style = field(default_factory=Style)
    _wordy: frozenset[int] = frozenset()
    """Columns of numbers that held words in the latest block, and would likely fail to parse in the next."""

    def read_small(self) -> Grid:
        table = Gatherer(self.width, (), self.file.name)
        rows = dialect.rows_of(dialect.lines_of(self.file.head), self.separator, self.file.name)
        for block in self._by_csv(islice(rows, self.start, None), table.rows):
            self._add(table, self._parsed(block), block.short, 1.0)
        return table.grid()

    def read_large(self, sample: Sequence[Row], conventions: Conventions) -> Grid:
        """Columns that begin with plain numbers are parsed at once, and read again as text if that proves wrong."""
        self.style = style = _style(text_frame(sample[self.start :], self.width), conventions)
        grid = self._read_blocks(sample)
        # If the first rows proved no decimal mark, a later 1.234 may be a thousand, which only its text can tell.
        sure = conventions.choice(list(MARKS)) == style.mark
        wrong = {place for place in style.numeric if not _holds_up(grid.columns[place], sure)}
        if not wrong:
            return grid
        del grid
        self.style = replace(style, numeric=style.numeric - wrong)
        return self._read_blocks(sample)

    def _read_blocks(self, sample: Sequence[Row]) -> Grid:
        name, self.short = self.file.name, []
        above = self.start + sum(cell.count("\n") for row in sample[: self.start] for cell in row)
        # Rows that all end in a separator have an empty cell more than the header.
        spare = all(len(row) == self.width + 1 for row in sample[self.start :])

        def by_polars(
            item: tuple[bytes, float],
        ) -> tuple[bytes, float, tuple[Grid, np.ndarray] | OpenQuoteError | None]:
            try:
                style = replace(self.style, numeric=self.style.numeric - self._wordy)
                block = read_block(item[0], self.separator, self.width + spare, style)
            except OpenQuoteError as error:
                return *item, error
            if block is None or (spare and (len(block.short) or not blank_rows(block.frame[:, -1:]).all())):
                return *item, None
            return *item, (self._parsed(block), block.short)

        table, self._share = Gatherer(self.width, self.style.numeric, name), 0.0
        size = min(max(BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * self.width * (self.width > 500)), 8 * BLOCK_BYTES)
        results = ahead(by_polars, _without_lines(self.file.blocks(size), above))
        for content, share, result in results:
            if isinstance(result, tuple):
                self._add(table, *result, share)
                continue
            # After an open quote no block is known to begin with a row, so `csv` reads on to the end.
            blocks = chain([(content, share)], (later[:2] for later in (results if result else ())))
            rows = dialect.rows_of(self._lines(blocks), self.separator, name, above + table.rows)
            for block in self._by_csv(rows, table.rows):
                self._add(table, self._parsed(block), block.short, self._share)
        return table.grid()

    def _lines(self, blocks: Iterable[tuple[bytes, float]]) -> Iterator[str]:
        for content, self._share in blocks:
            try:
                yield from dialect.lines_of(content)
            except UnicodeError:
                raise self.file.mixed_encodings() from None

    def _by_csv(self, rows: Iterable[list[str]], done: int) -> Iterator[Block]:
        checked = dialect.checked(rows, self.start + done, self.width, self.separator, self.file.name)
        while chunk := list(islice(checked, max(1000, _CSV_CELLS // max(self.width, 1)))):
            short = [place for place, row in enumerate(chunk) if 1 < len(row) < self.width]
            yield Block(text_frame(chunk, self.width), np.array(short, np.int64))

    def _parsed(self, block: Block) -> Grid:
        columns, wordy = [], set()
        for place, cells in enumerate(block.frame.get_columns()[: self.width]):
            if cells.dtype != pl.String:
                columns.append(Cells(_NO_TEXT, cells.to_numpy()))
            elif place in self.style.numeric:
                columns.append(plainly(cells, self.style.mark))
                words = columns[-1].text
                if (~words.is_in(("", self.style.gap))).sum() > 1 or cells.head(3).str.ends_with(" ").any():
                    wordy.add(place)
            else:
                columns.append(Cells(cells))
        self._wordy = frozenset(wordy)
        return Grid(columns, blank_rows(block.frame))

    def _add(self, table: Gatherer, part: Grid, short: np.ndarray, share: float) -> None:
        self.short += (short + self.start + table.rows + 1).tolist()
        table.add(part, share)
        self.progress(f"Reading {self.file.name}", share)


def _style(first: pl.DataFrame, conventions: Conventions) -> Style:
    """As the first rows show it. A column counts if the plain reading of its numbers is the careful one."""
    columns = type_columns({cells.name: Cells(cells) for cells in first}, conventions, [], silent)
    mark, numeric, words = conventions.choice(list(MARKS)) or "point", set(), Counter[str]()
    for place, (column, text) in enumerate(zip(columns, first, strict=True)):
        if column.kind == "number" and not column.doubt and not text.str.contains(LOSES_DIGITS).any():
            cells = plainly(text, mark)
            assert cells.numbers is not None
            if only_slips(cells) and np.array_equal(cells.numbers, column.stored, equal_nan=True):
                numeric.add(place)
                words.update(cells.text)
    gap = next((word for word, _ in words.most_common() if word and word in MISSING), "")
    return Style(frozenset(numeric), mark, gap)


def _holds_up(cells: Cells, sure_of_mark: bool) -> bool:
    assert cells.numbers is not None
    return only_slips(cells) and (sure_of_mark or not np.any(cells.numbers > np.floor(cells.numbers)))


def _without_lines(blocks: Iterable[tuple[bytes, float]], lines: int) -> Iterator[tuple[bytes, float]]:
    for content, share in blocks:
        if lines:
            *skipped, content = content.split(b"\n", lines)
            lines -= len(skipped)
        if content:
            yield content, share

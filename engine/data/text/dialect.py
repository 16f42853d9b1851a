"""Rows of delimited text, by Python's `csv`, which forgives most: their separator, their layout and their faults."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from engine.data.encoding.known import Known
from engine.data.tables.cells import NO_NUMBER
from engine.data.tables.layout import Layout, Row, find_layout, is_remark, is_value
from engine.data.words import count
from engine.errors import UserError
from engine.nodes.source import DataSettings

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


def lines_of(content: bytes) -> Iterator[str]:
    """As they are asked for: `StringIO` would first copy all the text, at four bytes a letter."""
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def rows_of(lines: Iterable[str], separator: str, name: str | None = None, above: int = 0) -> Iterator[list[str]]:
    """They end at a quote that is left open, unless there is a file's `name` to refuse it by."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 0
    try:
        for row in reader:
            if name and reader.line_num > line + 1 and any(holds_rows(cell, separator) for cell in row):
                raise csv.Error
            line = reader.line_num
            yield row
    except csv.Error:
        if name:
            raise UserError(f"Line {above + line + 1} of {name} opens a quote that it does not close.") from None


def holds_rows(cell: str, separator: str) -> bool:
    """A quote that is never closed swallows the rows below it into one cell."""
    lines = cell.rstrip("\n").split("\n")[1:]
    counts = Counter(line.count(separator) for line in lines)
    return separator != " " and bool(lines) and 0 not in counts and not re.search(r"\w, \w+ \w+ \w", cell)


def find_separator(head: bytes, skip_rows: int) -> str:
    """The separator that gives rows of equal length, and cells that look most like numbers and dates."""
    scores = {}
    for separator in SEPARATORS.values():
        rows = [row for row in islice(rows_of(lines_of(head), separator), skip_rows, skip_rows + 100) if any(row)]
        rows = [row for row in rows if not is_remark(row)]
        width = _usual_width(rows)
        regular = [row for row in rows if len(row) == width]
        if width < 2 or (separator == "," and _is_one_column(rows)):
            continue
        cells = [cell.strip() for row in regular[-20:] for cell in row[:100]]
        values = sum(is_value(cell) or cell in NO_NUMBER for cell in cells) / len(cells)
        scores[separator] = (sum(len(row) > 1 for row in rows) + len(regular)) / len(rows) / 2, values
    spaced = scores.pop(" ", (0.0, 0.0))
    best = max(scores, key=lambda separator: sum(scores[separator]), default=None)
    # Spaces stand inside cells too, so they separate only where nothing else explains the rows.
    if best is None:
        return " " if spaced[0] > 0.8 or spaced[1] > 0.5 else "\t"
    return " " if spaced[1] >= 0.75 and spaced[1] > scores[best][1] + 0.3 else best


def _is_one_column(rows: Sequence[Row]) -> bool:
    """One name above numbers with decimal commas."""
    return len(rows[0]) == 1 and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in rows[1:])


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows[len(rows) // 3 :] if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def text_layout(sample: list[list[str]], separator: str, settings: DataSettings, known: Known) -> tuple[Layout, int]:
    """And the number of columns."""
    width = _usual_width(sample)
    # NumPy writes the header as the last comment above the data.
    last = next((place for place, row in enumerate(sample) if not (row and row[0].startswith("#"))), 0) - 1
    if last >= 0:
        row = sample[last]
        bare = row[1:] if row[0] == "#" and separator == " " else [row[0].removeprefix("# "), *row[1:]]
        if len(bare) == width > 1 and not any(":" in cell for cell in bare):
            sample[last] = bare
    elif separator == " ":
        sample = [[" ".join(row)] if row and row[0] == "#" else row for row in sample]
    if separator == " ":
        # A title's words are not cells.
        sample = [row if width - 1 <= len(row) <= width else [" ".join(row)] for row in sample]
    layout = find_layout(sample, settings.header, settings.skip_rows, known)
    if layout.header is None:
        above = sample[layout.start - 1] if 0 < layout.start <= len(sample) else []
        is_names = len(above) > 1 and all(above) and not is_remark(above) and not any(map(is_value, above))
        # Names above rows that are far wider mean unquoted decimal commas, which the rows' check then reports.
        return layout, len(above) if is_names and settings.header == "auto" and settings.skip_rows is None else width
    if len(layout.header) == width - 1 and separator in " \t" and all(row[-1] for row in sample[layout.start :] if row):
        # R writes no name above its row names.
        return replace(layout, header=["row", *layout.header]), width
    return layout, len(layout.header)


@dataclass(frozen=True)
class Dialect:
    name: str
    separator: str
    start: int
    """The rows above the data."""
    width: int

    def rows(self, lines: Iterable[str], above: int) -> Iterator[list[str]]:
        """Refuses a quote that is left open. So many lines stand `above` these."""
        return rows_of(lines, self.separator, self.name, above)

    def checked(self, rows: Iterable[list[str]], done: int) -> Iterator[Row]:
        """Refuses a row whose cells cannot be matched to the columns. `done` rows of data stand above these."""
        for number, row in enumerate(rows, self.start + done + 1):
            yield row if len(row) == self.width else self._irregular(row, number)

    def _irregular(self, row: Row, number: int) -> Row:
        if not any(cell.strip() for cell in row):
            return row
        if is_remark(row) or row[0] == "#":
            return ["# " + " ".join(row)]
        if any(cell.strip() for cell in row[self.width :]) or (self.separator == " " and len(row) < self.width):
            advice = ": put quotes round any value that holds a comma" * (self.separator == ",")
            cells, columns = count(len(row), "cell"), count(self.width, "column")
            raise UserError(f"Row {number} of {self.name} has {cells}, but the table has {columns}{advice}.")
        return row

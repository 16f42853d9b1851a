"""Text tables. Python's `csv` reads them, because it forgives most; Polars takes over for large regular files."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from engine.data.cells import NO_NUMBER, Conventions
from engine.data.large_text import read_large
from engine.data.layout import SAMPLE_ROWS, Layout, Row, find_layout, is_remark, is_value
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.tables import assemble, check_width, gather
from engine.data.words import count
from engine.errors import UserError
from engine.machine import require_room
from engine.nodes.source import DataSettings

SMALL_BYTES = 2 << 20
MAX_BYTES = 4 << 30
_COPIES = 6
"""Bytes of memory for each of a file that is read whole: itself, its text, and four in `StringIO`."""
_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_UNICODE = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def read_delimited(path: Path, settings: DataSettings, progress: Progress) -> Source:
    name = path.name
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_BYTES >> 30} GB for a text file.")
    head = _bytes(path, SMALL_BYTES)
    whole = len(head) < SMALL_BYTES
    if not whole:
        # At a multiple of four bytes, a byte below the digits ends a character in any encoding.
        head = head[: next((end for end in range(len(head), 0, -4) if head[end - 1] < ord("0")), None)]
    text, encoding = _decode(head, settings.encoding, name)
    text = text if whole else text[: text.rfind("\n") + 1] or text
    separator = _SEPARATORS.get(settings.separator) or _separator(text, settings.skip_rows or 0)
    sample = list(islice(_rows(text, separator, name, strict=False), SAMPLE_ROWS + (settings.skip_rows or 0)))
    check_width(max(map(len, sample), default=0), name)
    if not (sample or whole):
        raise UserError(f"{name} is not a table: its first line holds a cell that is far too long.")
    layout, width = _layout(sample, separator, settings)
    conventions = Conventions(settings.decimal, settings.date_order, comma_separated=separator == ",")

    series = None
    if width and not whole and encoding in ("ascii", "utf_8") and _is_regular(text, separator, sample[: layout.start]):
        first = gather((row[:width] for row in sample[layout.start :]), width, name, progress)
        rows = path.stat().st_size / len(head) * text.count("\n")
        series = read_large(path, separator, layout.start, first, rows, conventions, progress)
    notes = list(layout.notes)
    if series is None:
        if not whole:
            text, encoding = _decode(_bytes(path, MAX_BYTES), settings.encoding, name)
        body = islice(_rows(text, separator, name), layout.start, None)
        series = gather(_checked(body, layout.start, width, separator, name, notes), width, name, progress)
    if not encoding.startswith(("ascii", "utf")) and not settings.encoding:
        notes.append(f'{name} is read as {encoding}: set "encoding" if its letters look wrong.')
    return assemble(name, series, replace(layout, notes=tuple(notes)), conventions, progress)


def _is_regular(text: str, separator: str, above: Sequence[Row]) -> bool:
    """Polars knows no padding before a quote, and no runs of spaces."""
    padding = ("  ", "\t", "\n ", " \n", " \r") if separator == " " else (f'{separator} "',)
    return not any(mark in text for mark in padding) and not any("\n" in cell for row in above for cell in row)


def _bytes(path: Path, limit: int) -> bytes:
    if path.suffix.lower() != ".gz":
        require_room(_COPIES * (size := min(limit, path.stat().st_size)), path.name)
        with path.open("rb") as file:
            return file.read(size)
    parts = []
    try:
        with gzip.open(path) as packed:
            for part in islice(iter(lambda: packed.read(SMALL_BYTES), b""), limit // SMALL_BYTES):
                parts.append(part)
                require_room((_COPIES - 1) * SMALL_BYTES * len(parts), path.name)
        content = b"".join(parts)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path.name} is not a gzip file, or is cut short.") from None
    if len(content) >= MAX_BYTES:
        raise UserError(f"{path.name} unpacks to more than the limit of {MAX_BYTES >> 30} GB.")
    return content


def _decode(content: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    # Tables hold too few words to tell one code page from another, so only one is offered.
    match = from_bytes(content, cp_isolation=[*_UNICODE, encoding or "cp1252"], threshold=1e9).best()
    if match is None or re.search(r"[\x01-\x08]", str(match)[:4096]):
        raise UserError(f'{name} is not a table in Unicode or {encoding or "cp1252"}: if it is text, set "encoding".')
    return str(match), match.encoding


def _rows(text: str, separator: str, name: str, strict: bool = True) -> Iterator[list[str]]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 0
    try:
        for row in reader:
            # A quote that is never closed swallows the rows below it into one cell.
            if strict and reader.line_num > line + 1 and any(_holds_rows(cell, separator) for cell in row):
                raise csv.Error
            line = reader.line_num
            yield row
    except csv.Error:
        if strict:
            raise UserError(f"Line {line + 1} of {name} opens a quote that it does not close.") from None


def _holds_rows(cell: str, separator: str) -> bool:
    lines = cell.rstrip("\n").split("\n")[1:]
    counts = Counter(line.count(separator) for line in lines)
    return separator != " " and bool(lines) and 0 not in counts and not re.search(r"\w, \w+ \w+ \w", cell)


def _separator(text: str, skip_rows: int) -> str:
    """The separator that gives rows of equal length, and cells that look most like numbers and dates."""
    scores = {}
    for separator in _SEPARATORS.values():
        rows = [row for row in islice(_rows(text, separator, "", False), skip_rows, skip_rows + 100) if any(row)]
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


def _layout(sample: list[list[str]], separator: str, settings: DataSettings) -> tuple[Layout, int]:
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
    layout = find_layout(sample, settings.header, settings.skip_rows)
    if layout.header is None:
        above = sample[layout.start - 1] if 0 < layout.start <= len(sample) else []
        is_names = len(above) > 1 and all(above) and not is_remark(above) and not any(map(is_value, above))
        # Names above rows that are far wider mean unquoted decimal commas, which the rows' check then reports.
        return layout, len(above) if is_names and settings.header == "auto" and settings.skip_rows is None else width
    if len(layout.header) == width - 1 and separator in " \t" and all(row[-1] for row in sample[layout.start :] if row):
        # R writes no name above its row names.
        return replace(layout, header=["row", *layout.header]), width
    return layout, len(layout.header)


def _checked(
    rows: Iterator[list[str]], start: int, width: int, separator: str, name: str, notes: list[str]
) -> Iterator[Row]:
    """Refuses a row whose cells cannot be matched to the columns."""
    short = []
    for line, row in enumerate(rows, start + 1):
        if len(row) != width and any(cell.strip() for cell in row):
            if is_remark(row) or row[0] == "#":
                row = ["# " + " ".join(row)]
            elif any(cell.strip() for cell in row[width:]) or (separator == " " and len(row) < width):
                advice = ": put quotes round any value that holds a comma" * (separator == "," and len(row) > width)
                cells, columns = count(len(row), "cell"), count(width, "column")
                raise UserError(f"Row {line} of {name} has {cells}, but the table has {columns}{advice}.")
            elif 1 < len(row) < width:
                short.append(line)
        yield row[:width]
    if short:
        notes.append(f"The last cells are missing from {count(len(short), 'row')}, such as row {short[0]}.")

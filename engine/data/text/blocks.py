"""A block of delimited text as a frame: by Polars once it is seen to be regular, or else by Python's `csv`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import polars as pl

from engine.data.tables.cells import blank_rows, text_frame
from engine.data.text.dialect import Dialect, holds_rows
from engine.data.text.style import Style

_QUOTE, _SPACE, _BREAK, _RETURN = b'" \n\r'
_CSV_CELLS = 200_000
_HIDDEN_POINT = "\x01"


@dataclass(frozen=True)
class Block:
    frame: pl.DataFrame
    short: np.ndarray
    """The rows that lack their last cells."""
    lines: int = 0


def by_csv(rows: Iterable[list[str]], dialect: Dialect, done: int) -> Iterator[Block]:
    """`done` rows of data stand above these."""
    checked, width = dialect.checked(rows, done), dialect.width
    while chunk := list(islice(checked, max(1000, _CSV_CELLS // max(width, 1)))):
        yield Block(text_frame(chunk, width), np.flatnonzero([1 < len(row) < width for row in chunk]))


def by_polars(content: bytes, separator: str, width: int, style: Style) -> Block | None:
    """Columns of numbers are floats if they all parse, and otherwise text. None if `csv` has to take over."""
    if separator == " ":
        content = _single_spaced(content)
    if (paired := _paired_quotes(content, separator)) is None:
        return None
    content, quotes = paired
    if (frame := _frame(content, separator, width, len(quotes) > 0, style)) is None:
        return None
    codes = np.frombuffer(content, np.uint8)
    lines = int(np.count_nonzero(codes == _BREAK)) if len(quotes) else len(frame)
    if lines != len(frame):
        texts = [cells.filter(cells.str.contains("\n")) for cells in frame if cells.dtype == pl.String]
        if any(holds_rows(cell, separator) for cells in texts for cell in cells):
            return None
    short = _short_rows(codes, quotes, frame, separator)
    return None if short is None else Block(frame, short, lines)


def _single_spaced(content: bytes) -> bytes:
    """Polars knows no runs of spaces, and none at the ends of a line."""
    codes = np.frombuffer(content.replace(b"\t", b" ").replace(b"\r", b" "), np.uint8)
    before_cell = np.append(codes[1:] > _SPACE, False)
    codes = codes[(codes != _SPACE) | before_cell]
    content = codes.tobytes().removeprefix(b" ")
    return content.replace(b"\n ", b"\n")


def _paired_quotes(content: bytes, separator: str) -> tuple[bytes, np.ndarray] | None:
    """The content without the padding that Polars would keep before a quote, and its quotes' places, if they pair."""
    if b'"' not in content:
        return content, np.empty(0, np.int64)
    codes = np.frombuffer(content, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    # Before the first byte stands the last, which is a line break.
    before = codes[quotes[::2] - 1]
    if len(quotes) % 2 == 0 and ((before == ord(separator)) | (before == _BREAK)).all():
        return content, quotes
    starts = quotes.copy()
    while (padded := (before := codes[starts - 1]) == _SPACE).any() and separator != " ":
        starts -= padded
    opens = (before == ord(separator)) | (before == _BREAK)
    if not opens.any():
        return content, quotes[:0]  # They are inches, as in 5" nail.
    if len(quotes) % 2 or not (opens[::2] | (codes[quotes[::2] - 1] == _QUOTE)).all():
        return None
    if not (padded := np.flatnonzero(starts[::2] < quotes[::2]) * 2).size:
        return content, quotes
    edges = np.zeros(len(codes), np.int8)
    edges[starts[padded]], edges[quotes[padded]] = 1, -1
    codes = codes[np.cumsum(edges, dtype=np.int8) == 0]
    return codes.tobytes(), np.flatnonzero(codes == _QUOTE)


def _frame(content: bytes, separator: str, width: int, quoted: bool, style: Style) -> pl.DataFrame | None:
    # With decimal commas Polars would still take 1.234 for a fraction, so it is shown no points.
    hide = style.mark == "comma" and b"." in content
    if hide and _HIDDEN_POINT.encode() in content:
        style, hide = Style(), False
    try:
        frame = pl.read_csv(
            content.replace(b".", _HIDDEN_POINT.encode()) if hide else content,
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            schema={str(place): pl.Float64 if place in style.numeric else pl.String for place in range(width)},
            null_values={str(place): style.gap for place in style.numeric} if style.gap else None,
            decimal_comma=style.mark == "comma",
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return _frame(content, separator, width, quoted, Style()) if style.numeric else None
    if style.gap and blank_rows(frame).any() and style.gap.encode() in content:
        # A row of words for gaps is not an empty row.
        return _frame(content, separator, width, quoted, replace(style, gap=""))
    return frame.with_columns(pl.col(pl.String).str.replace_all(_HIDDEN_POINT, ".", literal=True)) if hide else frame


def _short_rows(codes: np.ndarray, quotes: np.ndarray, frame: pl.DataFrame, separator: str) -> np.ndarray | None:
    """Polars fills them up without a word. None if one may be a remark, or if spaces leave open which cell it lacks."""
    none = np.empty(0, np.int64)
    if not frame[:, -1].has_nulls():
        return none
    is_separator = codes == ord(separator)
    if not len(quotes) and np.count_nonzero(is_separator) == len(frame) * (frame.width - 1):
        return none
    marks = np.flatnonzero(is_separator), np.flatnonzero(codes == _BREAK)
    separators, ends = [places[quotes.searchsorted(places) % 2 == 0] if len(quotes) else places for places in marks]
    cells, starts = np.diff(separators.searchsorted(ends), prepend=0) + 1, np.append(0, ends[:-1] + 1)
    lacking = (cells < frame.width) & ~np.isin(codes[starts], (_BREAK, _RETURN))
    if lacking.any() and (separator == " " or np.isin(codes[starts[lacking]], list(b'#/%`"')).any()):
        return None
    return np.flatnonzero(lacking & (cells > 1))

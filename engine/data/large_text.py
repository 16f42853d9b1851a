"""The fast way through a large, regular text table: Polars parses the plain numbers, and leaves the rest as text."""

import mmap
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from engine.data.cells import MISSING, Conventions, plain_numbers
from engine.data.progress import Progress
from engine.data.source import check_size

_BATCH_CELLS = 2_000_000


def read_large(
    path: Path,
    separator: str,
    start: int,
    first_rows: Sequence[pl.Series],
    expected_rows: float,
    conventions: Conventions,
    progress: Progress,
) -> list[pl.Series] | None:
    """The columns from line `start` on, or None if the file is too irregular for Polars."""
    width = len(first_rows)
    check_size(int(0.9 * expected_rows * width), path.name)
    # With decimal commas Polars still takes 1.234 for a fraction, so it gets them only if there is no point at all.
    mark = "comma" if separator != "," and path.suffix.lower() != ".gz" and _has_no_point(path, start) else "point"
    numeric = set()
    for place, cells in enumerate(first_rows):
        numbers = plain_numbers(cells, conventions, mark)
        if numbers is not None and numbers.null_count() < len(numbers):
            numeric.add(place)

    def read(numeric: set[int]) -> list[pl.Series]:
        gaps = {place: first_rows[place].filter(first_rows[place].is_in(MISSING[1:])) for place in numeric}
        scan = pl.scan_csv(
            path,
            has_header=False,
            separator=separator,
            skip_lines=start,
            schema={str(place): pl.Float64 if place in numeric else pl.String for place in range(width)},
            null_values={str(place): cells[0] for place, cells in gaps.items() if len(cells)} or None,
            decimal_comma=mark == "comma",
            glob=False,
        )
        batches, rows = [], 0
        for batch in scan.collect_batches(chunk_size=max(1000, _BATCH_CELLS // width)):
            batches.append(batch)
            rows += len(batch)
            check_size(rows * width, path.name)
            progress(f"Reading {path.name}", min(1.0, rows / expected_rows))
        return pl.concat(batches).get_columns() if batches else []

    # A stray word costs another pass with its column as text, and a second one a pass with every column as text.
    for attempt in range(3):
        try:
            columns = read(numeric)
        except pl.exceptions.PolarsError as error:
            if not numeric:
                return None
            culprit = re.search(r"at column '(\d+)'", str(error))
            numeric = numeric - {int(culprit[1])} if culprit and attempt == 0 else set()
            continue
        if not columns or (separator == " " and any(cells.has_nulls() for cells in columns)):
            return None
        # If the first rows proved no decimal mark, a later 1.234 may be a thousand, which only its text can tell.
        if conventions.proved == {mark} or not any((columns[at] != columns[at].floor()).any() for at in numeric):
            return columns
        numeric = set()
    return None


def _has_no_point(path: Path, start: int) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        for _ in range(start):
            content.readline()
        return content.find(b".") < 0

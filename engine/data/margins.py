"""Notes and small calculations that stand beside a table."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from engine.data.cells import Cells

_SPARSE = 0.25


def side_notes(header: Sequence[str], columns: Sequence[Cells]) -> list[int]:
    """The places of nearly empty columns with no name, and of blocks beyond an empty column that end near the top."""
    few = _SPARSE * len(columns[0])
    unnamed = {at: cells.filled_rows() for at, cells in enumerate(columns) if not header[at].strip()}
    found = {at for at, rows in unnamed.items() if 0 < len(rows) <= few}
    parts = groupby(range(len(columns)), lambda at: at in unnamed and not len(unnamed[at]))
    for block in [list(places) for is_empty, places in parts if not is_empty][1:]:
        rows = np.concatenate([columns[at].filled_rows() for at in block])
        if len(rows) and rows.max() < few:
            found.update(block)
    return sorted(found)

"""Notes and small calculations that stand beside a table."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from engine.data.choosing.roles import loose
from engine.data.encoding.known import Known
from engine.data.tables.cells import Cells

_SPARSE = 0.25
_LONG = 10
"""Named columns with so many rows are data, such as the labels of a table that is labelled only in part."""


def side_notes(header: Sequence[str], columns: Sequence[Cells], known: Known) -> list[int]:
    """The places of nearly empty columns with no name, and of blocks beyond an empty column that end near the top."""
    few = _SPARSE * len(columns[0])
    unnamed = {at: cells.filled_rows() for at, cells in enumerate(columns) if not header[at].strip()}
    found = {at for at, rows in unnamed.items() if 0 < len(rows) <= few}
    parts = groupby(range(len(columns)), lambda at: at in unnamed and not len(unnamed[at]))
    for block in [list(places) for is_empty, places in parts if not is_empty][1:]:
        rows = np.concatenate([columns[at].filled_rows() for at in block])
        is_data = len(np.unique(rows)) >= _LONG and not any(at in unnamed for at in block)
        if len(rows) and rows.max() + 1 <= few and not is_data:
            found.update(block)
    return sorted(at for at in found if loose(header[at]) not in known.names)

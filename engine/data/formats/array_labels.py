"""An array of labels that are no plain numbers: words, or one-hot rows."""

import numpy as np

from engine.data.column import Column
from engine.data.passes import by_columns, numbered, row_hashes, tally, turn
from engine.data.progress import Progress
from engine.data.threads import each

_STRETCH = 250_000


def of_words(y: np.ndarray) -> Column:
    """From `[rows, 1]`. In a long array only the first of each label becomes a Python string."""
    places = firsts = np.arange(len(y))
    if len(y) > y.itemsize > 0:
        letters = np.ascontiguousarray(y).view(np.uint8 if y.dtype.kind == "S" else np.int32)
        turn(letters, table := by_columns(len(y), letters.shape[1], letters.dtype), 0)
        places, firsts = numbered(row_hashes(list(table.T), len(y)))
    text = y[firsts, 0] if y.dtype.kind == "U" else np.char.decode(y[firsts, 0], "utf-8", "replace")
    return Column.of_labels("y", text.tolist()).take(places)


def hot_places(y: np.ndarray, progress: Progress) -> np.ndarray | None:
    """Where each row has its 1. None unless the rest are 0 and each column has some."""
    width, step = y.shape[1], _STRETCH // y.shape[1] + 1

    def find(start: int) -> np.ndarray:
        part = y[start : start + step]
        ones = np.flatnonzero(part == 1)
        if len(ones) == len(part) == np.count_nonzero(part != 0):
            places = ones - np.arange(0, part.size, width)
            return places[(places >= 0) & (places < width)]
        return ones[:0]

    places = np.concatenate(each(find, range(0, len(y), step), len(y), "Reading the labels", progress))
    return places if len(places) == len(y) and tally(places, width).all() else None

"""Applying fitted preprocessing to columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from engine.data.codes import by_likeness
from engine.data.column import Column
from engine.data.encoder import Coding
from engine.data.limits import check_size
from engine.data.progress import Progress, silent
from engine.data.threads import each

_BLOCK_VALUES = 6_000_000
_LIMIT = np.finfo(np.float32).max


def category_codes(coding: Coding, column: Column) -> np.ndarray:
    """Each row's place among the coding's categories: −1 for a gap and −2 for one that it does not know."""
    return _code_table(coding, column)[column.stored]


def _code_table(coding: Coding, column: Column) -> np.ndarray:
    exact = {category: code for code, category in enumerate(coding.categories)}
    if unknown := [label for label in column.labels if label not in exact]:
        ours = by_likeness(coding.categories)
        for key, labels in by_likeness(unknown).items():
            exact |= dict.fromkeys(labels, exact[ours[key][0]] if len(ours.get(key, ())) == 1 else -2)
    return np.array([*(exact[label] for label in column.labels), -1], np.int32)


def matrix(
    codings: Sequence[Coding], columns: Sequence[Column], dtype: DTypeLike, progress: Progress = silent
) -> np.ndarray:
    """`[rows, features]`. Scaling is done in float64, in blocks that stay in the processor's cache."""
    rows, width = len(columns[0]), sum(len(coding.features) for coding in codings)
    advice = ": leave out columns with many categories"
    check_size(rows * width, "The encoded table", advice, each=np.dtype(dtype).itemsize)
    stored = [column.stored for column in columns]
    tables = [_code_table(*pair) if pair[0].kind == "category" else None for pair in zip(codings, columns, strict=True)]
    out = np.empty((rows, width), dtype)
    step = int(np.clip(_BLOCK_VALUES // max(width, 1), 1000, 20_000))

    def fill(start: int) -> None:
        block, at = np.empty((width, min(step, rows - start)), dtype), 0
        centred = np.empty(block.shape[1])
        with np.errstate(over="ignore"):
            for coding, values, table in zip(codings, stored, tables, strict=True):
                part = values[start : start + step]
                if table is not None:
                    total = len(coding.categories)
                    np.equal(table[part], np.arange(total, dtype=np.int32)[:, None], out=block[at : at + total])
                    at += total
                else:
                    np.divide(np.subtract(part, coding.center, out=centred), coding.scale, out=block[at])
                    at += 1
        if width and not -_LIMIT <= block.min() <= block.max() <= _LIMIT:
            np.copyto(block.clip(-_LIMIT, _LIMIT, out=block), fills, "same_kind", where=np.isnan(block))
        out[start : start + step] = block.T

    fills = np.array([(c.fill - c.center) / c.scale for c in codings for _ in c.features])[:, None]
    each(fill, range(0, rows, step), rows, "Encoding", progress)
    return out

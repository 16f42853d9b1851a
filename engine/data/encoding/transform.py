"""Applying fitted preprocessing to columns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from engine.backends.passes import Feature
from engine.data.codes import matches
from engine.data.column import Column
from engine.data.encoding.encoder import Coding
from engine.data.limits import check_size
from engine.data.passes import encode
from engine.data.progress import Progress, silent


def category_codes(coding: Coding, column: Column) -> np.ndarray:
    """Each row's place among the coding's categories: −1 for a gap and −2 for one that it does not know."""
    if column.labels == coding.categories:
        return column.packed
    return _code_table(coding, column)[column.stored]


def _code_table(coding: Coding, column: Column) -> np.ndarray:
    exact = {category: code for code, category in enumerate(coding.categories)}
    if unknown := [label for label in column.labels if label not in exact]:
        respelt = matches(coding.categories, unknown)
        exact |= {label: exact[respelt[label]] if label in respelt else -2 for label in unknown}
    return np.array([*(exact[label] for label in column.labels), -1], np.int32)


def matrix(
    codings: Sequence[Coding], columns: Sequence[Column], dtype: DTypeLike, progress: Progress = silent
) -> np.ndarray:
    """`[rows, features]`."""
    rows, width = len(columns[0]), sum(len(coding.features) for coding in codings)
    advice = ": leave out columns with many categories"
    check_size(rows * width, "The encoded table", advice, each=np.dtype(dtype).itemsize)
    features = [feature for pair in zip(codings, columns, strict=True) for feature in _features(*pair)]
    return encode(features, rows, dtype, progress)


def _features(coding: Coding, column: Column) -> list[Feature]:
    if coding.kind != "category":
        return [Feature(column.packed, coding.center, coding.scale, coding.fill)]
    codes = category_codes(coding, column)
    return [Feature(codes, code=code) for code in range(len(coding.categories))]

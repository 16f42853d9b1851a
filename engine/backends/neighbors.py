"""The `Neighbors` instruction, which every backend runs on the host.

Of equally distant examples the earlier wins, as in the exported scripts and ONNX. Tables of categories are full of
such ties, and a library's search settles them by the order in which its threads or its tree meet them.
"""

import hashlib
import math
from collections import deque
from functools import cached_property
from typing import Any

import numpy as np

MOST_TREE_FEATURES = 8
LEAST_TREE_EXAMPLES = 10_000
BLOCK_NUMBERS = 1 << 22
TILE_NUMBERS = 1 << 20
"""So many scores are made at a time, and stay in the cache until their minima are taken."""
MOST_REMEMBERED = 1 << 23
"""Neighbours found, which an index keeps because the same rows are scored and drawn several times over."""

_indexes: deque["_Index"] = deque(maxlen=2)
"""Matched by content, because rows arrive a few at a time and the examples may change in place."""


def mean_of_nearest(x: np.ndarray, examples: np.ndarray, answers: np.ndarray, k: int) -> np.ndarray:
    """NaN for a row whose distances are not finite."""
    x, examples = x.reshape(len(x), -1), examples.reshape(len(examples), -1)
    index = next((index for index in tuple(_indexes) if index.suits(examples, k)), None)
    if index is None:
        _indexes.appendleft(index := _Index(examples, k))
    means = np.full((len(x), *answers.shape[1:]), np.nan, answers.dtype)
    usable = np.isfinite(x).all(axis=1) & index.finite
    if usable.any():
        means[usable] = answers[index.nearest(x[usable])].mean(axis=1)
    return means


class _Index:
    def __init__(self, examples: np.ndarray, k: int) -> None:
        self._given, self._k = examples.copy(), k
        self.finite = np.isfinite(examples).all()
        self._places = _first_copies(self._given, k)
        self._examples = self._given if len(self._places) == len(examples) else self._given[self._places]
        self._found: dict[bytes, np.ndarray] = {}
        self._room = MOST_REMEMBERED

    def suits(self, examples: np.ndarray, k: int) -> bool:
        given = self._given
        alike = (k, examples.shape, examples.dtype) == (self._k, given.shape, given.dtype)
        return alike and np.array_equal(examples[:9], given[:9]) and np.array_equal(examples, given)

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """For each row, the places of its k nearest examples."""
        if (found := self._found.get(name := hashlib.sha256(x.tobytes()).digest())) is None:
            count, features = self._examples.shape
            suits_tree = features <= MOST_TREE_FEATURES and count >= LEAST_TREE_EXAMPLES
            found = self._places[self._by_tree(x) if suits_tree else self._by_product(x)]
            if found.size <= self._room:
                self._found[name], self._room = found, self._room - found.size
        return found

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._examples)

    def _by_tree(self, x: np.ndarray) -> np.ndarray:
        k = self._k
        distances, places = self._tree.query(x, k + 1)
        tied = distances[:, k] <= distances[:, k - 1] * (1 + 16 * np.finfo(x.dtype).eps)
        if tied.any():
            places[tied, :k] = self._by_product(x[tied])
        return places[:, :k]

    @cached_property
    def _factor(self) -> tuple[np.ndarray, np.ndarray, Any]:
        """Each example e as (e, ‖e‖²), in bundles, and the centre and factor that were applied to it.

        Centred, so that the products lose few digits, and shrunk, so that they cannot overflow.
        """
        examples, (count, features) = self._examples, self._examples.shape
        centre = examples[:: 1 + count // 1000].mean(axis=0, dtype=np.float64).astype(examples.dtype)
        shrink = 1 / max(1, examples.max(), -examples.min())
        # A row pays for ranking the bundles, and for a second look at the members of k of them.
        size = max(1, min(count // (8 * self._k), math.isqrt(8 * count // (self._k * (features + 8)))))
        right = np.zeros((count + -count % size, features + 1), examples.dtype)
        moved = np.subtract(examples, centre, out=right[:count, :-1])
        moved *= shrink
        right[:count, -1], right[count:, -1] = np.einsum("ij,ij->i", moved, moved), np.finfo(examples.dtype).max
        return right.reshape(-1, size, features + 1), centre, shrink

    def _by_product(self, x: np.ndarray) -> np.ndarray:
        """‖e‖² − 2x·e, one matrix product, orders the examples but for rounding. True distances settle close ones."""
        (bundles, centre, shrink), k = self._factor, self._k
        # A row beyond the examples is shrunk further, along with its 1, which keeps its scores in the same order.
        own = np.minimum(shrink, 1 / np.maximum(1, np.abs(x).max(axis=1, keepdims=True)))
        left = np.hstack([(x - centre) * own * -2, own / shrink])
        step, nearest = max(1, BLOCK_NUMBERS // len(bundles)), []
        for start in range(0, len(x), step):
            rows, places = _candidates(left[start : start + step], bundles, k)
            real = places < len(self._examples)
            nearest.append(_closest(x[start : start + step], self._examples, rows[real], places[real], k))
        return np.concatenate(nearest)


def _first_copies(examples: np.ndarray, k: int) -> np.ndarray:
    """The places that can be among a row's k nearest: of equal examples, only the first k."""
    with np.errstate(all="ignore"):  # Sorting by one mix of the features brings equal examples together.
        mixed = examples @ np.sin(np.arange(1, examples.shape[1] + 1), dtype=examples.dtype)
    order = np.argsort(mixed, kind="stable")
    suspects = np.flatnonzero(mixed[order[1:]] == mixed[order[:-1]]) + 1
    first = np.arange(len(order))
    first[suspects[(examples[order[suspects]] == examples[order[suspects - 1]]).all(axis=1)]] = 0
    return np.sort(order[np.arange(len(order)) - np.maximum.accumulate(first) < k])


def _candidates(left: np.ndarray, bundles: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and examples that may be neighbours. The k-th least of the bundles' minima bounds the k-th least score."""
    (count, size, width), number = bundles.shape, np.finfo(left.dtype)
    minima, step = np.empty((len(left), count), left.dtype), max(1, TILE_NUMBERS // (size * len(left)))
    for start in range(0, count, step):
        scores = bundles[start : start + step].reshape(-1, width) @ left.T
        minima[:, start : start + step] = scores.reshape(-1, size, len(left)).min(axis=1).T
    bound, lengths = np.partition(minima, k - 1, axis=1)[:, k - 1], (left[:, :-1] ** 2).sum(axis=1)
    bound += (np.sqrt(width) + 4) * (4 * number.eps * (lengths + np.abs(bound)) + number.tiny)
    rows, close = np.divmod(np.flatnonzero(minima <= bound[:, None]), count)
    parts = _parts(len(rows), size * width)
    scores = np.concatenate([np.einsum("ijk,ik->ij", bundles[close[part]], left[rows[part]]) for part in parts])
    pairs, members = np.nonzero(scores <= bound[rows, None])
    return rows[pairs], close[pairs] * size + members


def _parts(count: int, numbers_each: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), 1 + count * numbers_each // TILE_NUMBERS)


def _closest(x: np.ndarray, examples: np.ndarray, rows: np.ndarray, places: np.ndarray, k: int) -> np.ndarray:
    """For each row of `x`, the k closest of the places paired with it. `rows` ascends."""
    parts = _parts(len(rows), x.shape[1])
    with np.errstate(over="ignore"):
        distances = np.concatenate([((examples[places[part]] - x[rows[part]]) ** 2).sum(axis=1) for part in parts])
    firsts = np.searchsorted(rows, np.arange(len(x)))
    return places[np.lexsort((places, distances, rows))[firsts[:, None] + np.arange(k)]]

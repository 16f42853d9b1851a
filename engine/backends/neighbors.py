"""The `Neighbors` instruction, which every backend runs on the host.

Of equally distant examples the earlier wins, as in the exported scripts and ONNX. Tables of categories are full of
such ties, and a library's search settles them by the order in which its threads or its tree meet them.
"""

from functools import lru_cache
from typing import Any

import numpy as np

MOST_TREE_FEATURES = 8
LEAST_TREE_EXAMPLES = 10_000
BLOCK_NUMBERS = 1 << 22
MOST_IN_BUNDLE = 32


def mean_of_nearest(x: np.ndarray, examples: np.ndarray, answers: np.ndarray, k: int) -> np.ndarray:
    """NaN for a row whose distances are not finite."""
    x, examples = x.reshape(len(x), -1), examples.reshape(len(examples), -1)
    means = np.full((len(x), *answers.shape[1:]), np.nan, answers.dtype)
    usable = np.isfinite(x).all(axis=1) & np.isfinite(examples).all()
    if usable.any():
        suits_tree = examples.shape[1] <= MOST_TREE_FEATURES and len(examples) >= LEAST_TREE_EXAMPLES
        means[usable] = answers[(_by_tree if suits_tree else _by_product)(x[usable], examples, k)].mean(axis=1)
    return means


@lru_cache(maxsize=2)
def _tree(content: bytes, dtype: np.dtype, features: int) -> Any:
    """Kept by content, because rows arrive a few at a time and the examples may change in place."""
    from scipy.spatial import KDTree

    return KDTree(np.frombuffer(content, dtype).reshape(-1, features))


def _by_tree(x: np.ndarray, examples: np.ndarray, k: int) -> np.ndarray:
    distances, places = _tree(examples.tobytes(), examples.dtype, examples.shape[1]).query(x, k + 1)
    tied = distances[:, k] <= distances[:, k - 1] * (1 + 16 * np.finfo(x.dtype).eps)
    if tied.any():
        places[tied, :k] = _by_product(x[tied], examples, k)
    return places[:, :k]


def _by_product(x: np.ndarray, examples: np.ndarray, k: int) -> np.ndarray:
    """‖e‖² − 2x·e, one matrix product, orders the examples but for rounding. True distances settle close ones."""
    count, features = examples.shape
    bundle = min(MOST_IN_BUNDLE, max(1, count // (8 * k)))
    # Centred, so that the products lose few digits, and shrunk, so that they cannot overflow.
    centre = examples[:: 1 + count // 1000].mean(axis=0, dtype=np.float64).astype(x.dtype)
    shrink = 1 / max(1, examples.max(), -examples.min(), np.abs(x).max())
    right = np.zeros((count + -count % bundle, features + 1), x.dtype)
    moved = np.subtract(examples, centre, out=right[:count, :-1])
    moved *= shrink
    right[:count, -1], right[count:, -1] = np.einsum("ij,ij->i", moved, moved), np.finfo(x.dtype).max
    left = np.column_stack([(x - centre) * shrink * -2, np.ones(len(x), x.dtype)])
    step, nearest = max(64, BLOCK_NUMBERS // count), []
    for start in range(0, len(x), step):
        block = left[start : start + step]
        rows, places = _candidates((block @ right.T).reshape(len(block), bundle, -1), block[:, :-1] / 2, k)
        nearest.append(_closest(x[start : start + step], examples, rows, places, k))
    return np.concatenate(nearest)


def _candidates(scores: np.ndarray, x: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and examples that may be neighbours. The k-th least of the bundles' minima bounds the k-th least score."""
    minima, lengths, number = scores.min(axis=1), (x**2).sum(axis=1), np.finfo(x.dtype)
    bound = np.partition(minima, k - 1, axis=1)[:, k - 1]
    bound += (np.sqrt(x.shape[1]) + 4) * (number.eps * (16 * lengths + 4 * np.abs(bound)) + number.tiny)
    rows, bundles = np.nonzero(minima <= bound[:, None])
    pairs, members = np.nonzero(scores[rows, :, bundles] <= bound[rows, None])
    return rows[pairs], members * minima.shape[1] + bundles[pairs]


def _closest(x: np.ndarray, examples: np.ndarray, rows: np.ndarray, places: np.ndarray, k: int) -> np.ndarray:
    """For each row of `x`, the k closest of the places paired with it. `rows` ascends."""
    parts = np.array_split(np.arange(len(rows)), 1 + len(rows) * x.shape[1] // BLOCK_NUMBERS)
    with np.errstate(over="ignore"):
        distances = np.concatenate([((examples[places[part]] - x[rows[part]]) ** 2).sum(axis=1) for part in parts])
    firsts = np.searchsorted(rows, np.arange(len(x)))
    return places[np.lexsort((places, distances, rows))[firsts[:, None] + np.arange(k)]]

"""Dividing rows among training, validation and test, with each unit of related rows on one side."""

from collections.abc import Sequence

import numpy as np

from engine.backends.base import paged
from engine.data.column import Column
from engine.data.passes import numbered, tally
from engine.data.source import TEST, TRAIN, VALIDATION
from engine.data.splits.ties import followers

_KEY_BITS = 32
_MOST_SHUFFLED = 100_000
"""Saved splits depend on it."""
_BUNDLE_ROWS, _MOST_BUNDLES = 8, 1024
"""The fewest rows that a bundle holds on average, and the most bundles in a stratum."""
_ZONES, _OPEN = np.array([TEST, VALIDATION, TRAIN], np.int8), -128


def strata_of(target: Sequence[Column], rows: int) -> np.ndarray:
    """What a split keeps in proportion: the classes, or up to ten bands of a single value."""
    if len(target) != 1:
        return np.zeros(rows, np.int32)
    values = target[0].stored
    if target[0].kind == "category":
        return values
    bands = int(np.clip(rows // 20, 1, 10))
    edges = np.quantile(values[:: max(1, rows // 10_000)], np.arange(1, bands) / bands)
    return sum(((values > edge).view(np.uint8) for edge in edges), np.zeros(rows, np.uint8))  # Quicker than a search.


def _keys(rows: int, later: np.ndarray, seed: int | None) -> np.ndarray:
    """For each row but the `later` ones of a unit, a number, spread evenly over 32 bits.

    The lowest are held out: with no seed, the last units.
    """
    units = rows - len(later)
    if seed is not None and units > _MOST_SHUFFLED:  # A shuffle would take longer than all the rest.
        return np.random.PCG64(seed).random_raw(rows // 2 + 1).view(np.uint32)[:rows]
    places = np.arange(units)[::-1] if seed is None else np.random.default_rng(seed).permutation(units).argsort()
    keys, leads = np.empty(rows, np.uint32), np.ones(rows, bool)
    leads[later] = False
    keys[leads] = places * ((1 << _KEY_BITS) // units)
    return keys


def _keyed(strata: np.ndarray, units: np.ndarray | None, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the stratum and key of its unit."""
    stratum = np.zeros(len(strata), np.uint16) if seed is None else strata.astype(np.uint16)
    keys = _keys(len(strata), later := np.empty(0, np.intp) if units is None else followers(units), seed)
    if units is not None:
        first = units.take(later)
        # Units that hold several classes form a stratum of their own.
        stratum[first[stratum.take(later) != stratum.take(first)]] = stratum.max() + 1
        stratum[later], keys[later] = stratum.take(first), keys.take(first)
    return stratum, keys


def _sorted(stratum: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The order by stratum and then by key. NumPy sorts 16 bits at a time in linear time."""
    return np.lexsort([part.astype(np.uint16) for part in (keys, keys >> 16, stratum)])


def _cut(sizes: np.ndarray, stratum: np.ndarray, keys: np.ndarray, test: float, validation: float) -> np.ndarray:
    """The side of each unit. They are put in an order of which any stretch holds the strata in proportion."""
    order, totals = _sorted(stratum, keys), np.bincount(stratum, sizes)
    lengths, kinds = sizes[order], stratum[order]
    position = (np.cumsum(lengths) - lengths / 2 - (np.cumsum(totals) - totals)[kinds]) / totals[kinds]
    # One unit of each class goes to the very end, which is training, so that every class can be learnt.
    position += np.append(kinds[1:] != kinds[:-1], True)
    order = order[np.argsort(position, kind="stable")]
    middles = np.cumsum(lengths := sizes[order]) - lengths / 2
    sides, start = np.full(len(order), TRAIN, np.int8), 0
    for side, share, reach in (TEST, test, test), (VALIDATION, validation, test + validation):
        if share:
            end = min(max(start + 1, int(middles.searchsorted(reach * totals.sum()))), len(order) - 1)
            sides[order[start:end]], start = side, end
    return sides


def _zones(counts: np.ndarray, cuts: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Given the bundles' rows as `[stratum, bundle]`: the cuts that each is past, and whether one may go through it."""
    ends, totals = counts.cumsum(1), counts.sum(1, keepdims=True)
    # At any place in the order, each stratum is within one bundle of its share.
    margin, starts = 2 * counts.max(1).sum() / totals.sum(), ends - counts
    past = np.sum([starts > (cut + margin) * totals for cut in cuts], 0)
    reached = np.sum([ends >= (cut - margin) * totals for cut in cuts], 0)
    return past.ravel(), (reached > past).ravel()


def draw(strata: np.ndarray, units: np.ndarray | None, test: float, validation: float, seed: int | None) -> np.ndarray:
    """The side of each row. With no seed the last rows are the test set, and those before them validate.

    To spare sorting a long table, its rows are bundled by stratum and by the first bits of their key. Only the bundles
    near a cut are opened. Each run of the others counts as one unit, which gives the same sides.
    """
    stratum, keys = _keyed(strata, units, seed)
    kinds = int(stratum.max()) + 1
    bits = min(max(len(keys) // (kinds * _BUNDLE_ROWS), 1), _MOST_BUNDLES).bit_length() - 1
    narrow = np.min_scalar_type(kinds << bits)
    bundle = np.right_shift(keys, _KEY_BITS - bits, out=paged(len(keys), narrow), casting="unsafe")
    bundle |= np.left_shift(stratum, bits, dtype=narrow, casting="unsafe")
    counts = tally(bundle, kinds << bits)
    zones, opened = _zones(counts.reshape(kinds, -1), (test, test + validation))
    sides = np.where(opened, _OPEN, _ZONES[zones]).take(bundle)
    rows, shut = np.flatnonzero(sides == _OPEN), np.flatnonzero(~opened & (counts > 0))
    unit, firsts = numbered(rows if units is None else units[rows])
    run, heads = numbered((shut >> bits) * len(_ZONES) + zones[shut])
    found = _cut(
        np.concatenate([np.bincount(unit), np.bincount(run, counts[shut])]),
        np.concatenate([stratum[rows[firsts]], shut[heads] >> bits]),
        np.concatenate([keys[rows[firsts]], shut[heads] % (1 << bits) << (_KEY_BITS - bits)]),
        test,
        validation,
    )
    sides[rows] = found[unit]
    return sides


def deal(strata: np.ndarray, units: np.ndarray | None, folds: int, seed: int | None) -> np.ndarray:
    """The fold of each row. With no seed, folds are consecutive stretches."""
    unit, firsts = numbered(np.arange(len(strata)) if units is None else units)
    places = np.arange(len(firsts))
    if seed is None:
        return (places * folds // len(places))[unit]
    (stratum, keys), fold = _keyed(strata, units, seed), np.empty_like(places)
    fold[_sorted(stratum[firsts], keys[firsts])] = places % folds
    return fold[unit]

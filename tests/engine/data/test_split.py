from collections import defaultdict

import numpy as np
import pytest

from engine.data.source import TEST, TRAIN, VALIDATION
from engine.data.splits import split, ties


def shuffled(units, seed):
    """From the generator's raw bits, the only part of it that NumPy promises never to change."""
    raw = np.random.PCG64(seed).random_raw(sum(map(len, units)) + 50).view(np.uint32).tolist()
    if len(units) > 100_000:
        return sorted(units, key=lambda unit: raw[unit[0]])
    draws, order = iter(raw), list(units)
    for place in range(len(units) - 1, 0, -1):
        other = next(cut for draw in draws if (cut := draw % 2 ** place.bit_length()) <= place)
        order[place], order[other] = order[other], order[place]
    return order


def piled(strata, numbering, seed):
    """The rows of each unit, in a pile for each stratum."""
    by_number, piles, strata = defaultdict(list), defaultdict(list), strata.tolist()
    for row, number in enumerate(numbering.tolist()):
        by_number[number].append(row)
    units = list(by_number.values())
    if seed is None:
        return [units[::-1]]
    for unit in shuffled(units, seed):
        piles[strata[unit[0]] if len({strata[row] for row in unit}) == 1 else np.inf].append(unit)
    return [piles[kind] for kind in sorted(piles)]


def drawn_one_by_one(strata, numbering, test, validation, seed):
    placed = []
    for pile in piled(strata, numbering, seed):
        total, before = sum(map(len, pile)), 0
        for unit in pile:
            placed.append(((before + len(unit) / 2) / total + (unit is pile[-1]), unit))
            before += len(unit)
    waiting, sides, held = (
        [unit for _, unit in sorted(placed, key=lambda pair: pair[0])][::-1],
        [TRAIN] * len(strata),
        0,
    )
    for side, share, reach in (TEST, test, test), (VALIDATION, validation, test + validation):
        start = held
        while share and len(waiting) > 1 and (held == start or held + len(waiting[-1]) / 2 < reach * len(strata)):
            for row in waiting.pop():
                sides[row], held = side, held + 1
    return sides


def table(random, rows):
    classes = int(10 ** random.uniform(0, 2.5))
    strata = random.choice(classes, rows, p=random.dirichlet(np.full(classes, 0.5))).astype(np.int32)
    return strata, (random.random(rows) ** random.uniform(1, 4) * rows * 10 ** random.uniform(-2, 2)).astype(int)


@pytest.mark.parametrize("trial", range(8))
def test_a_split_is_that_of_placing_every_unit_in_turn(trial):
    random = np.random.default_rng(trial)
    for seed in None, *range(12):
        strata, numbering = table(random, rows := int(10 ** random.uniform(0.5, 4.2)))
        shares = random.choice([0, 1e-6, 0.001, 0.15, 0.45], 2)
        for units, numbers in (None, np.arange(rows)), (ties.leaders(numbering), numbering):
            assert split.draw(strata, units, *shares, seed).tolist() == drawn_one_by_one(strata, numbers, *shares, seed)


@pytest.mark.parametrize("classes", [2, 1000])
def test_a_long_table_with_copies_is_split_by_the_same_rule(classes):
    rows = np.arange(120_000)
    strata, copies = np.random.default_rng(0).integers(0, classes, len(rows), np.int32), rows - (rows % 50 == 49)
    assert split.draw(strata, copies, 0.1, 0.2, 3).tolist() == drawn_one_by_one(strata, copies, 0.1, 0.2, 3)


def test_a_long_table_is_split_in_proportion_all_along_it():
    strata = (np.arange(400_000) % 10 == 0).astype(np.int32)
    held, other = (split.draw(strata, None, 0, 0.3, seed) == VALIDATION for seed in (0, 1))
    assert np.bincount(strata[held]).tolist() == [108_000, 12_000]
    np.testing.assert_allclose(held.reshape(10, -1).mean(1), 0.3, atol=0.01)
    assert (held & other).mean() == pytest.approx(0.09, abs=0.003)


@pytest.mark.parametrize("rows", [7, 300, 5000])
def test_folds_are_dealt_round_within_each_stratum(rows):
    strata, numbering = table(np.random.default_rng(rows), rows)
    expected = np.empty(rows, int)
    for place, unit in enumerate(unit for pile in piled(strata, numbering, 4) for unit in pile):
        expected[unit] = place % 5
    assert split.deal(strata, ties.leaders(numbering), 5, 4).tolist() == expected.tolist()

from collections import Counter

import numpy as np
from scipy import stats

from engine.ir import random

STREAM = random.stream(0, "node", "dropout")


def test_draws_are_uniform_and_below_one():
    draws = random.uniform(STREAM, 0, 100_000)
    assert draws.min() >= 0 and draws.max() < 1
    assert stats.kstest(draws, "uniform").pvalue > 0.01


def test_draws_are_unrelated_across_places_steps_seeds_nodes_and_purposes():
    streams = [random.stream(*name) for name in [(1, "node", "dropout"), (0, "other", "dropout"), (0, "node", "flip")]]
    draws = [
        *(random.uniform(stream, 0, 40_000) for stream in (STREAM, *streams)),
        *(random.uniform(STREAM, step, 40_000) for step in (1, 2, 2**31)),
        random.uniform(STREAM, 0, 40_000, start=1),
    ]
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.02


def test_a_draw_depends_only_on_its_index():
    assert (random.uniform(STREAM, 7, 10, start=90) == random.uniform(STREAM, 7, 100)[90:]).all()


def test_every_order_of_rows_is_equally_likely():
    counts = Counter(map(tuple, random.permutations(STREAM, range(12_000), 4).tolist()))
    assert len(counts) == 24 and all(sorted(order) == [0, 1, 2, 3] for order in counts)
    assert stats.chisquare(list(counts.values())).pvalue > 0.01

import numpy as np
import pytest

from engine.data.column import Column
from engine.data.progress import silent
from engine.data.tables.totals import find_totals

RANDOM = np.random.default_rng(0)
VALUES = np.column_stack([RANDOM.uniform(400, 3500, 60), RANDOM.integers(1, 7, 60), RANDOM.normal(0, 10, 60)]).round(2)
HEADER = ["town", "area", "rooms", "y"]
ROWS = [[["Bern", "Köln", "Graz"][row // 20], *values] for row, values in enumerate(VALUES.tolist())]
SUMS = VALUES.sum(0).round(2).tolist()


def found(*columns):
    return find_totals([Column.of_numbers("", np.array(values)) for values in columns], silent).tolist()


def grouped(values, size):
    """With a subtotal below each `size` rows, and the places of the subtotals."""
    groups = [values[start : start + size] for start in range(0, len(values), size)]
    table = np.vstack([part for group in groups for part in (group, group.sum(0))])
    return table, (np.cumsum([len(group) + 1 for group in groups]) - 1).tolist()


SUBTOTALS = [
    row
    for at in (0, 20, 40)
    for row in (*ROWS[at : at + 20], [f"{ROWS[at][0]} Ergebnis", *VALUES[at : at + 20].sum(0).round(2)])
]
TOTALS = {
    "no label": ([*ROWS, ["", *SUMS]], "row 62"),
    "any language": ([*ROWS, ["合計", *SUMS]], "row 62"),
    "one column only": ([*ROWS, ["", "", SUMS[1], ""]], "row 62"),
    "rounded": ([*ROWS, ["Итого", *map(round, SUMS)]], "row 62"),
    "beside a mean": ([*ROWS, ["Yhteensä", SUMS[0], VALUES[:, 1].mean(), SUMS[2]]], "row 62"),
    "out of date": ([*ROWS, ["Gesamtergebnis", SUMS[0] + 3000, SUMS[1] + 4, ""]], "row 62"),
    "on top": ([["World", *SUMS], *ROWS], "row 2"),
    "subtotals": (SUBTOTALS, "rows 22, 43 and 64"),
    "subtotals and a total": ([*SUBTOTALS, ["Alle", *SUMS]], "rows 22, 43, 64 and 65"),
}


@pytest.mark.parametrize("small_bytes", [600, 1 << 20])
@pytest.mark.parametrize("way", TOTALS)
def test_totals_are_skipped_and_named(way, small_bytes, write, raw, large_from):
    large_from(small_bytes)
    rows, places = TOTALS[way]
    dataset, clean = raw(write([HEADER, *rows])), raw(write([HEADER, *ROWS], "clean.csv"))
    assert (dataset.fingerprint, dataset.schema) == (clean.fingerprint, clean.schema)
    assert dataset.notes[0].endswith(f"of other rows: {places}.")


def test_terms_may_be_rounded_after_they_were_summed():
    exact = np.random.default_rng(1).uniform(0, 100, (500, 2))
    assert found(*np.vstack([exact, exact.sum(0)]).round(1).T) == [500]


@pytest.mark.parametrize(("rows", "size"), [(61, 3), (60, 2), (3000, 700), (40_000, 15_000), (40_000, 40_000)])
def test_groups_may_have_any_size(rows, size):
    table, places = grouped(np.random.default_rng(2).uniform(0, 100, (rows, 2)).round(2), size)
    assert found(*table.T) == places


def test_subtotals_of_subtotals():
    halves = [np.vstack([grouped(half, 10)[0], half.sum(0)]) for half in (VALUES[:30], VALUES[30:])]
    assert found(*np.vstack([*halves, SUMS]).T) == [10, 21, 32, 33, 44, 55, 66, 67, 68]


FIBONACCI = [round(((1 + 5**0.5) / 2) ** n / 5**0.5) for n in range(1, 31)]
DATA = {
    "zeros": [[0] * 30] * 3,
    "ones": [[1] * 30] * 3,
    "a tiny table": [[10.25, 20.5, 30.75], [101.5, 202.25, 303.75]],
    "one-hot": np.eye(8).tolist(),
    "powers of two": [2.0 ** np.arange(30), 3.7 * 2.0 ** np.arange(30)],
    "one, then powers of two": [[1, *2.0 ** np.arange(30)]],
    "halves": [0.5 ** np.arange(30)],
    "Fibonacci's numbers": [FIBONACCI],
    "running totals": [VALUES[:, 0], VALUES[:, 0].cumsum()],
    "each row twice": VALUES.repeat(2, axis=0).T,
    "a sum of the last few rows": np.vstack([VALUES, VALUES[-3:].sum(0)]).T,
    "a giant": np.vstack([VALUES, 100 * VALUES[0]]).T,
}


@pytest.mark.parametrize("way", DATA)
def test_data_is_not_taken_for_totals(way):
    assert found(*DATA[way]) == []


def test_columns_that_follow_from_another_add_no_certainty():
    random = np.random.default_rng(4)
    for _ in range(300):
        prices = random.poisson(1, 30) * 9.99
        assert found(prices, (prices * 1.19).round(2), (prices * 3).round()) == []


def test_random_tables_have_no_totals():
    random = np.random.default_rng(3)
    kinds = [
        lambda shape: random.integers(0, 2, shape),
        lambda shape: random.integers(-3, 10, shape),
        lambda shape: random.poisson(0.3, shape) * 9.99,
        lambda shape: random.normal(0, 1, shape).round(1),
        lambda shape: (random.pareto(1, shape) * 100).round(),
    ]
    for trial in range(500):
        assert found(*kinds[trial % 5]((random.integers(1, 5), random.integers(2, 40)))) == []

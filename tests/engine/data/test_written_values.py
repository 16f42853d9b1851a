"""Dates, times and amounts as other programs write them."""

import datetime

import numpy as np
import polars as pl
import pytest

from engine.data.encoding.encode import encode_file, encode_row

DAYS = [datetime.datetime(1941, 1, 13, 7, 5) + datetime.timedelta(days=901 * step) for step in range(40)]
SECONDS = [3600 + 660 * step for step in range(40)]


def table(cells, name="w"):
    return f"{name}\ty\n" + "".join(f"{cell}\t{row % 3}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("form", "hours"),
    [
        ("%d/%m/%y", 0),
        ("%d-%b-%y", 0),
        ("%d%b%Y", 0),
        ("%d%b%y:%H:%M:%S", 7 + 5 / 60),
        ("%A, %B %d, %Y", 0),
        ("%a, %d %b %Y %H:%M:%S GMT", 7 + 5 / 60),
        ("%B %dth, %Y", 0),
        ("%Y/%m/%d %I:%M:%S %p GMT+1", 6 + 5 / 60),
        ("%Y-%m-%dT%H:%M:%S-0530", 12 + 35 / 60),
        ("%Y-%m-%d %H:%M:%S+01", 6 + 5 / 60),
    ],
)
def test_a_date_is_read_in_each_form(form, hours, write, raw):
    dataset = raw(write(table(day.strftime(form) for day in DAYS)))
    expected = [(day.date() - datetime.date(1970, 1, 1)).days + hours / 24 for day in DAYS]
    np.testing.assert_allclose(dataset.x[:, 0], expected, atol=1e-6)
    note = '"w" has years of two digits, which are taken to come last and read as 1940 to 2039.'
    assert (note in dataset.notes) == ("%y" in form)


@pytest.mark.parametrize("form", ["%H:%M:%S", "%H:%M", "%I:%M %p", "0 days %H:%M:%S"])
def test_times_are_seconds(form, write, raw):
    cells = [(datetime.datetime(2000, 1, 1, 9) + datetime.timedelta(seconds=at)).strftime(form) for at in SECONDS]
    dataset = raw(write(table(cells)))
    assert dataset.x[:, 0].tolist() == [9 * 3600 + at for at in SECONDS]
    assert encode_row(dataset.encoder, {"w": cells[-1]}).x.tolist() == [[9 * 3600 + SECONDS[-1]]]


def test_a_few_times_are_categories_and_a_doubtful_one_is_named(write, raw):
    assert raw(write(table(["09:00", "13:30"] * 10))).schema.features == ("w=09:00", "w=13:30")
    notes = raw(write(table([f"1:{minute:02}:10" for minute in range(40)] + ["59:30"]))).notes
    assert any('"59:30" in row 42' in note for note in notes)


def test_an_accountants_dash_is_zero(write, raw):
    assert raw(write(table([" $1.50 ", " $-   ", " $1,200.00 "] * 5))).x[:3, 0].tolist() == [1.5, 0, 1200]


@pytest.mark.parametrize("bare", ["7.9", "0.079"])
def test_a_number_without_its_per_cent_sign_is_read_to_match_and_named(bare, write, raw):
    dataset = raw(write(table([*(f"{step / 4}%" for step in range(10, 40)), "0", bare])))
    assert dataset.x[-3:, 0].tolist() == pytest.approx([0.0975, 0, 0.079])
    assert any(f'without the others\' %, such as "{bare}"' in note for note in dataset.notes)


@pytest.mark.parametrize("name", ["", "Unnamed: 0", "index"])
@pytest.mark.parametrize("kept", [60, 40])
def test_a_row_index_is_left_out_in_any_order(name, kept, write, raw):
    index = np.random.default_rng(0).permutation(60)[:kept]
    dataset = raw(write([[name, "a", "y"], *([at, at * 7 % 11 / 2, at // 30] for at in index)]))
    assert dataset.schema.features == ("a",)


def test_whole_numbers_that_all_differ_are_no_index(write, raw):
    rows = [[at * 37 % 101, at % 5 / 2, at % 2] for at in range(40)]
    assert len(raw(write(rows)).schema.features) == len(raw(write([["paid", "a", "y"], *rows])).schema.features) == 2


@pytest.mark.parametrize("words", [("1", "0"), ("yes", "No"), ("t", "f"), ("Y", "N"), ("yes", "0")])
def test_true_and_false_may_be_written_another_way(words, write, raw):
    test = write(table(words), "test.csv")
    dataset = raw(write(table(["True", "False"] * 10)), test_source=str(test), features=["w"])
    assert dataset.schema.features == ("w=false", "w=true")
    assert dataset.x[-2:].tolist() == encode_file(dataset.encoder, test, labelled=False).x.tolist() == [[0, 1], [1, 0]]


def test_the_letters_for_the_sexes_are_not_true_and_false(write, raw):
    model = raw(write(table(["True", "False"] * 10))).encoder
    assert not encode_file(model, write(table("MF"), "new.csv"), labelled=False).x.any()


def test_a_test_set_in_other_units_is_told_of(write, raw):
    dataset = raw(write(table(np.arange(20) / 20)), test_source=str(write(table([15, 35.5]), "test.csv")))
    assert 'In 2 test rows, "w" is far outside the training range of 0 to 0.95.' in dataset.notes


def test_a_feature_with_one_value_is_named(write, raw):
    assert 'The training rows have only one value of "w".' in raw(write(table([0] * 20))).notes


def test_lap_times_and_negative_times_are_seconds(write, raw):
    laps = [50 + step * 0.75 for step in range(40)]
    cells = [f"{lap:.2f}" if lap < 60 else f"1:{lap - 60:05.2f}" for lap in laps]
    assert raw(write(table(cells))).x[:, 0].tolist() == laps
    assert raw(write(table(f"-1:{step:02}" for step in range(20)))).x[:2, 0].tolist() == [-3600, -3660]


def test_a_month_with_a_short_year_is_its_first_day(write, raw):
    days = [(day.date().replace(day=1) - datetime.date(1970, 1, 1)).days for day in DAYS]
    assert raw(write(table(day.strftime("%b-%y") for day in DAYS))).x[:, 0].tolist() == days


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"{datetime.date(2015, 1, 1) + datetime.timedelta(17 * n):%y/%m/%d}" for n in range(150)], "the year first"),
        ([f"{30 + n}:10" if n < 30 else f"1:{n - 30:02}:10" for n in range(60)], "minutes or hours"),
    ],
)
def test_a_doubtful_form_is_left_out_with_its_cause(cells, cause, write, raw):
    dataset = raw(write([["w", "a", "y"], *([cell, row % 7, row % 3] for row, cell in enumerate(cells))]))
    assert dataset.schema.features == ("a",) and any(cause in note for note in dataset.notes)


@pytest.mark.parametrize("amount", ["1.5", " 1,200.50 "])
@pytest.mark.parametrize("small_bytes", [2 << 20, 2500])
def test_a_bare_dash_is_a_gap_that_is_named(amount, small_bytes, write, raw, large_from):
    large_from(small_bytes)
    notes = raw(write(table([amount, "2.25", " -   ", "3"] * 120))).notes
    assert '"w" has a dash in 120 cells, taken as missing: if it stands for zero, write 0.' in notes


@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["01", "1", "02"])])
def test_parquets_categories_of_digits_are_named_and_can_be_kept(kind, tmp_path, raw):
    frame = pl.DataFrame({"c": pl.Series(["01", "1", "02"] * 5, dtype=kind), "y": range(15)})
    frame.write_parquet(path := tmp_path / "codes.parquet")
    assert any(note.endswith('set to "category": "c".') for note in raw(path).notes)
    assert raw(path, types={"c": "category"}).schema.features == ("c=1", "c=01", "c=02")


@pytest.mark.parametrize("style", ["python", "pandas"])
def test_the_sign_of_a_duration_belongs_to_its_days(style, write, raw):
    spans = [datetime.timedelta(seconds=seconds) for seconds in range(-200_000, 200_000, 9973)]
    cells = [f'"{span}"' for span in spans]
    if style == "pandas":
        cells = [f"{s.days} days {'+' * (s.days < 0)}{datetime.timedelta(seconds=s.seconds)}" for s in spans]
    path = write([["took", "y"], *zip(cells, range(len(cells)), strict=True)])
    assert raw(path).x[:, 0].tolist() == [span.total_seconds() for span in spans]


def test_a_row_of_json_under_a_surveys_header_is_no_header(write, raw):
    ids = [f'"{{""ImportId"":""QID{n}""}}"' for n in range(3)]
    found = raw(write([["Your age", "Your weight", "You paid"], ids, *([n, n % 7, n % 3] for n in range(30))]))
    assert (found.schema.features, len(found.x)) == (("Your age", "Your weight"), 30)


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("strays", [1, 3])
def test_first_rows_with_stray_words_are_neither_the_header_nor_units(strays, index, write, raw):
    rows = [["pending", "late"] if row < strays else [row / 7, row % 5] for row in range(200)]
    rows = [[*[n] * index, *row, "xz"[n % 2], ("no", "yes")[n % 3 > 0]] for n, row in enumerate(rows)]
    found = raw(write([[*[""] * index, "a", "b", "c", "label"], *rows]))
    assert (len(found.x), set(found.schema.columns), found.schema.targets) == (200, {"a", "b", "c"}, ("label",))

import numpy as np
import pytest

from engine.data.encoding.encode import encode_file, encode_row
from engine.data.encoding.encoder import Encoder
from engine.errors import UserError
from engine.ir.schema import Schema


@pytest.fixture
def encoder(write, load):
    """Ages of mean 30 and deviation 10, wards 7 and B, and dates written day first."""
    rows = [
        [f"{row:03}", [20, 40][row % 2], "7B"[row // 2 % 2], f"{row + 1}/01/1970", "ny"[row % 2]] for row in range(20)
    ]
    path = write([["id", "age", "ward", "day", "ill"], *rows], "train.csv")
    return load(path, validation=0.0).encoder


def test_columns_are_matched_by_name_in_any_order(encoder, write):
    encoded = encode_file(encoder, write("Ward;extra;DAY;age;id\n7;x;02/01/1970;45;007\n"), labelled=False)
    np.testing.assert_allclose(encoded.x, [[1.5, 1, 0, (1 - 9.5) / np.arange(20).std()]], rtol=1e-6)
    assert (encoded.id_name, encoded.ids, encoded.warnings, encoded.y) == ("id", ["007"], [""], None)


@pytest.mark.parametrize("line", ["1,45,B,1970-01-03,y", "1,45,B,1970-01-03", "45,B,1970-01-03"])
def test_a_file_with_no_header_is_matched_by_position(line, encoder, write):
    assert encode_file(encoder, write(f"{line}\n"), labelled=False).x[0, :3].tolist() == [1.5, 0, 1]


def test_a_missing_column_is_named(encoder, write):
    with pytest.raises(UserError, match='lacks a column that the model needs: "ward"'):
        encode_file(encoder, write("age,day\n1,1970-01-01\n"), labelled=False)
    with pytest.raises(UserError, match='needs: "ill"'):
        encode_file(encoder, write("age,ward,day\n1,B,1970-01-01\n"), labelled=True)


def test_each_doubtful_row_gets_a_warning(encoder, write):
    rows = [[age, ward, "1970-01-05"] for age, ward in [(30, "B"), ("", "B"), (900, "B"), (30, "Z"), ("old", "B")]]
    encoded = encode_file(encoder, write([["age", "ward", "day"], *rows]), labelled=False)
    assert encoded.warnings == [
        "",
        '"age" is missing and was filled',
        '"age" is "900", far outside the training range of 20 to 40',
        '"ward" is "Z", a category unseen in training',
        '"age" is "old", not a number, and was filled',
    ]
    assert encoded.x[:, :3].tolist() == [[0, 0, 1], [0, 0, 1], [87, 0, 1], [0, 0, 0], [0, 0, 1]]


def test_rows_that_cannot_be_scored_are_left_out_and_counted(encoder, write):
    rows = [[20, "B", "1970-01-05", label] for label in ("y", "maybe", "", "n")]
    encoded = encode_file(encoder, write([["age", "ward", "day", "ill"], *rows]), labelled=True)
    assert (encoded.y.tolist(), len(encoded.x), len(encoded.warnings), encoded.unknown) == ([1, 0], 2, 2, 1)
    assert 'Left out 1 row of a class unseen in training: "maybe".' in encoded.notes


def test_the_training_range_settles_a_thousands_separator(write, load):
    encoder = load(write("area,y\n900,1\n2500,2\n", "train.csv"), scale="none").encoder
    for content in "area;id\n1.200;1\n", 'area\n"1,200"\n':
        assert encode_file(encoder, write(content), labelled=False).x.tolist() == [[1200]]
    assert encode_file(encoder, write("area\n1200,5\n950,25\n"), labelled=False).x.tolist() == [[1200.5], [950.25]]


def test_a_typed_row_is_encoded_like_a_file(encoder, write):
    typed = encode_row(encoder, {"age": " 32,5 ", "ward": "b", "day": "02/01/1970"})
    saved = encode_file(encoder, write("age,ward,day\n32.5,B,1970-01-02\n"), labelled=False)
    np.testing.assert_array_equal(typed.x, saved.x)
    assert '"ward" is missing' in encode_row(encoder, {"age": "30"}).warnings[0]
    with pytest.raises(UserError, match='"age" should be a number, not "thirty"'):
        encode_row(encoder, {"age": "thirty"})


def test_a_typed_decimal_is_a_decimal():
    assert encode_row(Encoder.plain(Schema((1,))), {"x": "1.125"}).x.tolist() == [[1.125]]


def test_arrays_are_matched_by_position(tmp_path, load):
    dataset = load("iris")
    values = dataset.x * dataset.encoder.x_scale + dataset.encoder.x_center
    np.save(tmp_path / "x.npy", values)
    np.savez(tmp_path / "xy.npz", x=values, y=dataset.y)
    np.testing.assert_allclose(encode_file(dataset.encoder, tmp_path / "x.npy", labelled=False).x, dataset.x, atol=1e-6)
    np.testing.assert_array_equal(encode_file(dataset.encoder, tmp_path / "xy.npz", labelled=True).y, dataset.y)
    np.save(tmp_path / "x.npy", values[:, :3])
    with pytest.raises(UserError, match=r"has 3 columns.*the model reads 4"):
        encode_file(dataset.encoder, tmp_path / "x.npy", labelled=False)


def test_a_gap_in_a_category_that_training_also_had_gaps_in_gets_no_warning(write, load):
    rows = [[row, ["a", "b", ""][row % 3], "ny"[row % 2]] for row in range(12)]
    encoder = load(write([["age", "remark", "ill"], *rows]), validation=0.0).encoder
    assert encode_row(encoder, {"age": "3", "remark": ""}).warnings == [""]


GERMAN = "area;rate;day;y\n900,5;0,25;13.01.1970;1\n2.500,5;2.000,5;14.01.1970;2\n"
AMERICAN = "area,rate,day,y\n900.5,0.25,1/13/1970,1\n2500.5,2000.5,1/14/1970,2\n"


@pytest.mark.parametrize(
    ("training", "typed", "expected"),
    [
        (GERMAN, ("1.234", "1.234"), [1234, 1234]),
        (GERMAN, ("1.234,5", "1,234"), [1234.5, 1.234]),
        (GERMAN, ("1234.5", "0.125"), [1234.5, 0.125]),
        (AMERICAN, ("1,234", "1,234"), [1234, 1234]),
        (AMERICAN, ("1234.5", "1.234"), [1234.5, 1.234]),
    ],
)
def test_a_typed_number_follows_the_training_file(training, typed, expected, write, raw):
    encoder = Encoder.from_json(raw(write(training)).encoder.to_json())
    row = dict(zip(("area", "rate"), typed, strict=True))
    assert encode_row(encoder, row, np.float64).x[0, :2].tolist() == expected


def test_a_typed_number_that_nothing_settles_is_refused(write, raw):
    with pytest.raises(UserError, match=r'"1\.234" in "x" can be read in two ways: write it like 1234'):
        encode_row(raw(write("x;y\n0;1\n5000;2\n")).encoder, {"x": "1.234"})


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (AMERICAN, "area;rate;day\n950;1;01.02.1970\n"),
        (AMERICAN, "area;rate;day\n950;1,5;01/02/1970\n"),
        (GERMAN, "area,rate,day\n950,1.5,01/02/1970\n"),
    ],
)
def test_the_training_order_of_dates_does_not_settle_a_file_of_other_customs(training, new, write, raw):
    encoder, path = raw(write(training, "train.csv")).encoder, write(new)
    with pytest.raises(UserError, match='can be read in two ways: set "date_order"'):
        encode_file(encoder, path, labelled=False)
    for order, days in ("day_first", 31), ("month_first", 1):
        assert encode_file(encoder, path, labelled=False, reading={"date_order": order}).x[0, 2] == days


def test_a_date_that_the_training_order_settles_is_noted(write, raw):
    encoder = raw(write(AMERICAN, "train.csv")).encoder
    encoded = encode_file(encoder, write("area,rate,day\n950,1.5,1/2/1970\n"), labelled=False)
    assert encoded.x[0, 2] == 1
    assert encoded.notes == ('Dates such as "1/2/1970" are read month first, as in training.',)


def test_warnings_are_counted_by_column_whatever_the_values(encoder, write):
    rows = [[age, ward, "1970-01-05"] for age, ward in [(30, "X"), (30, "Y"), ("", "Z; Q")]]
    assert encode_file(encoder, write([["age", "ward", "day"], *rows]), labelled=False).causes == (
        ('"ward" is a category unseen in training', 3),
        ('"age" is missing and was filled', 1),
    )


def test_numbers_in_another_unit_are_refused(write, raw):
    encoder = raw(write([["mass", "y"], *([f"{row} kg", row] for row in range(20))], "train.csv")).encoder
    assert encode_row(encoder, {"mass": "7 kg"}).x.tolist() == encode_row(encoder, {"mass": "7"}).x.tolist() == [[7]]
    with pytest.raises(UserError, match='is in "lb", but in "kg"'):
        encode_file(encoder, write("mass,id\n5 lb,1\n6 lb,2\n"), labelled=False)


def test_na_stays_the_category_that_it_was_in_training(write, raw):
    path = write("region,y\nEU,1\nNA,2\n")
    encoder = raw(path, types={"region": "category"}).encoder
    assert encode_file(encoder, path, labelled=False).x.tolist() == [[1, 0], [0, 1]]
    assert encode_row(encoder, {"region": "NA"}).x.tolist() == [[0, 1]]

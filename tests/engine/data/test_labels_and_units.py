import numpy as np
import pytest
from PIL import Image

from engine.errors import UserError
from engine.ir.schema import TargetUse

CLASSES = TargetUse(classes=True)


def column(cells, name="y", separator=";"):
    return f"x{separator}{name}\n" + "".join(f"{row % 7}{separator}{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize("small_bytes", [600, 1 << 20])
@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["010", "007"], ("007", "010")),
        (["80331", "01067"], ("01067", "80331")),
        (["1.10", "1.2", "1.1"], ("1.1", "1.10", "1.2")),
        (["1,10", "1,2", "1,1"], ("1.1", "1.10", "1.2")),
        (["1", "1.0", "1,0", "1.00", "2"], ("1", "2")),
        (["0.0", "-0.0", "1.0"], ("0", "1")),
        (["12345678901234567", "12345678901234568"], ("12345678901234567", "12345678901234568")),
        (["10 stars", "1 star", "2 stars"], ("1 star", "2 stars", "10 stars")),
    ],
)
def test_classes_come_back_as_they_are_written(cells, classes, small_bytes, write, raw, large_from):
    large_from(small_bytes)
    assert raw(write(column(cells * 100)), use=CLASSES).schema.classes == classes


def test_codes_that_are_equal_as_numbers_stay_apart_with_a_note(write, raw):
    path = write(column(["1.1", "1.10", "", "2.0"] * 5, "version"))
    dataset = raw(path, target="x", types={"version": "category"})
    assert dataset.schema.features == ("version=1.1", "version=1.10", "version=2.0")
    assert dataset.x[:4].tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1]]
    assert '"version" has codes that are equal as numbers, and stay apart: "1.1" and "1.10".' in dataset.notes


def test_classes_are_the_same_in_a_workbook(tmp_path, write, raw):
    book = pytest.importorskip("openpyxl").Workbook()
    for cells, texts in ([2, 1], ["2,0", "1,0"]), ([1.5, 0.25], ["1,5", "0,25"]), (["010", "007"], ["010", "007"]):
        sheet = book.create_sheet()
        for row in [["x", "y"], *([at % 7, cell] for at, cell in enumerate(cells * 10))]:
            sheet.append(row)
        book.save(path := tmp_path / f"{sheet.title}.xlsx")
        saved, typed = raw(path, use=CLASSES, sheet=sheet.title), raw(write(column(texts * 10)), use=CLASSES)
        assert (saved.fingerprint, saved.schema) == (typed.fingerprint, typed.schema)


@pytest.mark.parametrize(("ours", "theirs"), [(["007", "010"], ["7", "10"]), (["cat", "dog"], ["Cat", "Dog"])])
def test_a_test_set_may_spell_the_classes_another_way(ours, theirs, write, raw):
    test = write(f"x;y\n8;{theirs[1]}\n9;{theirs[0]}\n", "test.csv")
    dataset = raw(write(column(ours * 10)), use=CLASSES, test_source=str(test))
    assert dataset.schema.classes == tuple(ours) and dataset.y[dataset.test].tolist() == [1, 0]


def test_na_is_a_gap_with_a_hint_until_the_type_is_set(write, raw):
    path = write(column(["EU", "NA", "SA", ""] * 5))
    assert raw(path).schema.classes == ("EU", "SA")
    assert any("NA in 5 rows, taken as missing: to train on it as a code, set the" in n for n in raw(path).notes)
    dataset = raw(path, types={"y": "category"}, test_source=str(write("x;y\n9;NA\n", "test.csv")))
    assert dataset.schema.classes == ("EU", "NA", "SA") and dataset.y.tolist() == [0, 1, 2] * 5 + [1]
    assert not any("NA" in note for note in dataset.notes)


def test_a_test_set_may_hold_nothing_but_na(write, raw):
    test = write("x;y\n8;NA\n9;NA\n", "test.csv")
    dataset = raw(write(column(["EU", "NA"] * 5)), types={"y": "category"}, test_source=str(test))
    assert dataset.y[dataset.test].tolist() == [1, 1]


def test_na_among_numbers_stays_a_gap(write, raw):
    assert raw(write(column(["1", "NA", "2"] * 5)), types={"y": "category"}).schema.classes == ("1", "2")


AMOUNTS = [-1250.5 + 310.25 * row for row in range(40)]


@pytest.mark.parametrize(
    ("unit", "spell"),
    [
        ("CHF", lambda value: f"CHF {value:,}".replace(",", "'")),
        ("USD", lambda value: f"USD{value}"),
        ("EUR", lambda value: f"{value:,.2f} EUR"),
        ("R$", lambda value: f"{'-' * (value < 0)}R$ {abs(value)}".replace(".", ",")),
        ("kr", lambda value: f"kr. {value}"),
        ("zł", lambda value: f"{value:,}\u00a0zł".replace(",", "\u00a0").replace(".", ",")),
        ("kg", lambda value: f"{value}kg"),
        ("°C", lambda value: f"{value} °C"),
        ("km/h", lambda value: f"{value} km/h"),
        ("m2", lambda value: f"{value} m²"),
    ],
)
def test_numbers_with_one_unit_are_numbers(unit, spell, write, raw):
    dataset = raw(write(column(map(spell, AMOUNTS))))
    assert dataset.y[:, 0].tolist() == AMOUNTS
    assert f'"y" is read as numbers, without the unit "{unit}".' in dataset.notes


@pytest.mark.parametrize("form", ["C{}", "ID {}", "Room {}", "SKU {}", "{}A", "{}th", "#{}", "v1.{}", "{} Main St"])
def test_names_with_a_number_are_no_amounts(form, write, raw):
    dataset = raw(write(column([form.format(4 + row % 12) for row in range(60)], "a")), target="x")
    assert len(dataset.schema.features) == 12


def test_any_prefix_goes_if_the_type_is_set(write, raw):
    dataset = raw(write(column([f"XOF {value}" for value in AMOUNTS])), types={"y": "number"})
    assert dataset.y[:, 0].tolist() == AMOUNTS and any('unit "XOF"' in note for note in dataset.notes)


@pytest.mark.parametrize("forms", [("{} kg", "{} g"), ("{} m", "{} ms"), ("${}", "€{}"), ("EUR {}", "USD {}")])
def test_mixed_units_are_never_one(forms, write, raw):
    evenly = [f"{row % 3};{forms[row % 2].format(value)}" for row, value in enumerate(AMOUNTS)]
    dataset = raw(write(column(evenly, "b;a")), target="x")
    assert dataset.schema.features == ("b",) and "because it mixes" in dataset.notes[0]
    once = raw(write(column([forms[row == 9].format(value) for row, value in enumerate(AMOUNTS)], "a")), target="x")
    assert once.x[9, 0] == pytest.approx(np.delete(AMOUNTS, 9).mean())
    assert any(f'"{forms[1].format(AMOUNTS[9])}" in row 11' in note for note in once.notes)


def test_a_test_set_in_another_unit_is_refused(write, raw):
    with pytest.raises(UserError, match='"y" is in "lb", but in "kg"'):
        raw(write(column(["1 kg", "2 kg"])), test_source=str(write(column(["3 lb", "4 lb"]), "test.csv")))


def test_a_name_part_that_numbers_the_files_is_no_class(tmp_path, raw):
    for number in range(24):
        Image.new("L", (4, 4), number).save(tmp_path / f"{'ab'[number % 2]}_{number}.png")
    assert raw(tmp_path, target="name_1").schema.classes == ("a", "b")
    with pytest.raises(UserError, match="24 different values in 24 rows"):
        raw(tmp_path, target="name_2")


def test_a_name_may_recur_among_the_words_of_its_column(write, raw):
    rows = [[["red", "blue"][n % 2], ["flat", "round", "tall"][n % 3], ["play", "stay"][n // 20]] for n in range(40)]
    assert raw(write([["colour", "shape", "play"], *rows])).schema.targets == ("play",)
    assert len(raw(write(rows, "bare.csv")).x) == 40


def test_a_few_fractions_among_more_words_are_categories(write, raw):
    dataset = raw(write([["model", "y"], *([["1.5", "3.2", "GT", "XR", "LX"][n % 5], n] for n in range(40))]))
    assert dataset.encoder.inputs[0].categories == ("1.5", "3.2", "GT", "LX", "XR")


def test_labels_beyond_a_spacer_are_no_notes_though_few_rows_have_them(write, raw):
    rows = [[n % 7, n % 3, "", n * 5 % 11 if n < 12 else ""] for n in range(100)]
    assert len(raw(write([["a", "b", "", "sales"], *rows]), target="sales").y) == 12

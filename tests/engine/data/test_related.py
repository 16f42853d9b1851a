import zipfile

import numpy as np
import pytest
from PIL import Image

from engine.data.preview import preview
from engine.nodes.source import DataSettings

GROUPS, SIZE = 60, 3


def replicates(key, *, alike=True, target=True, seed=0):
    """`key` names a group's number. Its rows share their measurements, their target, or neither."""
    random, rows = np.random.default_rng(seed), [["what", "a", "b", "c", "d", "y"]]
    for group in range(GROUPS):
        shared = random.normal(size=5)
        for _ in range(SIZE):
            cells = np.where([alike] * 4 + [target], shared, random.normal(size=5)) + random.normal(size=5) / 50
            rows.append([key(group), *cells.round(4)])
    return rows


def word(number):
    return "Trade " + "".join(chr(ord("a") + int(digit)) for digit in str(number))


def group_of(path, **settings):
    return preview(DataSettings(source=str(path), **settings)).group


def sides_of(dataset):
    return [set(rows // SIZE) for rows in (dataset.train, dataset.validation)]


@pytest.mark.parametrize(
    ("key", "alike", "target", "expected"),
    [
        ("S{}".format, True, True, "what"),
        ("S{}".format, False, True, "what"),
        (int, True, True, "what"),
        (int, False, True, "what"),
        (word, True, True, "what"),
        (word, False, True, None),
        ("S{}".format, True, False, None),
        ("S{}".format, False, False, None),
        (lambda group: f"S{group % 6}", True, True, None),
    ],
)
def test_rows_look_related_by_their_values_whatever_the_name(key, alike, target, expected, write):
    assert group_of(write(replicates(key, alike=alike, target=target))) == expected


def test_a_feature_that_predicts_the_target_well_is_no_group(write):
    random = np.random.default_rng(0)
    rows = [[age, *random.normal(size=3).round(3), round(2 * age + random.normal(), 2)] for age in [*range(18, 80)] * 8]
    assert group_of(write([["age", "a", "b", "c", "y"], *rows])) is None


@pytest.mark.parametrize(("name", "expected"), [("case{0}_slice{1}", "name_1"), ("scan_{2}", None)])
def test_a_part_of_the_file_names_tells_related_images(name, expected, tmp_path):
    for row in range(GROUPS * SIZE):
        (folder := tmp_path / "ab"[row // SIZE % 2]).mkdir(exist_ok=True)
        stem = name.format(row // SIZE, row % SIZE, row // 6 * 3 + row % SIZE)
        Image.new("L", (4, 4), row).save(folder / f"{stem}.png")
    assert group_of(tmp_path) == expected


def test_cells_merged_down_a_column_stand_in_each_row(tmp_path, write, load):
    book, rows = pytest.importorskip("openpyxl").Workbook(), replicates("S{}".format)
    sheet = book.active
    sheet["C2"] = "Results of the trial"
    sheet.merge_cells("C2:H2")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.cell(number + 4, place + 3, cell)
    for group in range(GROUPS):
        sheet.merge_cells(f"C{5 + SIZE * group}:C{4 + SIZE * (group + 1)}")
    book.save(path := tmp_path / "merged.xlsx")
    assert load(path).fingerprint == load(write(rows)).fingerprint


def test_a_group_named_only_in_its_first_row_stays_together(write, load):
    rows = replicates("S{}".format)
    once = [
        [cell if place or at % SIZE == 1 or not at else "" for place, cell in enumerate(row)]
        for at, row in enumerate(rows)
    ]
    dataset = load(write(once), group="what")
    assert set.isdisjoint(*sides_of(dataset))
    assert '"what" is blank in 120 rows, which the split keeps with the row above.' in dataset.notes
    rows[5][0] = ""
    assert (
        '"what" is blank in 1 row, which the split takes as related to no other.'
        in load(write(rows), group="what").notes
    )


def test_sides_may_be_folders_inside_each_class(tmp_path, load):
    for row in range(40):
        (folder := tmp_path / "ab"[row % 2] / ("test" if row < 10 else "train")).mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), row).save(folder / f"{row}.png")
    dataset = load(tmp_path)
    assert dataset.schema.classes == ("a", "b")
    assert sorted(dataset.x[dataset.test, 0, 0, 0]) == list(range(10))


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        ("subject", word, False),
        ("subject", int, True),
        ("Patient #", int, True),
        ("speaker", word, True),
        ("", int, False),
    ],
)
def test_a_name_suggests_a_group_unless_it_may_mean_a_kind(name, key, expected, write):
    rows = replicates(lambda group: key(group % 12), alike=False, target=False)
    rows[0][0] = name
    if not name:  # Two tables joined, each with its own index.
        rows[1:] = [[at % 90, *row[1:]] for at, row in enumerate(rows[1:])]
    assert (group_of(write(rows)) is not None) == expected


def test_chance_copies_do_not_chain_the_groups_together(write, load):
    random = np.random.default_rng(0)
    rows = [[f"P{row // SIZE}", row % SIZE, random.integers(60), row / 8] for row in range(300)]
    dataset = load(write([["who", "day", "dose", "y"], *rows]), group="who", validation=0.2)
    assert len(dataset.validation) == 60 and set.isdisjoint(*sides_of(dataset))


@pytest.mark.parametrize("outlier", [0, 1e12])
def test_training_rows_with_a_rounded_copy_in_the_test_set_are_left_out(outlier, write, raw):
    values = np.random.default_rng(0).normal(size=(200, 4))
    values[-1] += outlier
    test = write([list("abcy"), *values[:30].round(5)], "test.csv")
    dataset = raw(write([list("abcy"), *values]), test_source=str(test))
    assert dataset.train.tolist() == list(range(30, 200))
    assert "Left out 30 training rows with a rounded copy in the test set." in dataset.notes


def test_a_test_set_without_the_group_is_told_of(write, load):
    rows = replicates("S{}".format)
    test = write([row[1:] for row in replicates("S{}".format, seed=1)], "test.csv")
    notes = " ".join(load(write(rows), group="what", test_source=str(test)).notes)
    assert 'test.csv has no column "what"' in notes and "(60 groups)" in notes


def test_merged_cells_in_opendocument_are_named_as_a_cause_of_gaps(tmp_path, load):
    def cell(value, rows=1):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        kind = f'table:number-rows-spanned="{rows}" office:value-type="string"'
        return f"<table:table-cell {kind}><text:p>{value}</text:p></table:table-cell>"

    rows = ["".join(map(cell, ["shop", "a", "y"]))]
    for row in range(30):
        shop = "<table:covered-table-cell/>" if row % 3 else cell("abc"[row // 3 % 3], 3)
        rows.append(shop + cell(row * 7 % 11) + cell(row % 5))
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "shops.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{sheet}</table:table></office:body>')
    dataset = load(path, scale="none")
    assert dataset.x[:, -1].tolist() == [row * 7 % 11 for row in range(30)]
    assert any('the gaps in "shop" are merged cells' in note for note in dataset.notes)


def test_codes_too_long_and_close_for_a_float_are_a_group(write):
    assert group_of(write(replicates(lambda group: 1234567890123456000 + group))) == "what"


def test_an_ordered_split_is_offered_no_group_and_tells_when_one_overrules_it(write, load):
    path = write([["customer", "day", "y"], *([f"C{row % 10}", row * 0.1, row * 0.7] for row in range(100))])
    assert (group_of(path), group_of(path, split="ordered")) == ("customer", None)
    assert not any("ordered" in note for note in load(path, split="ordered").notes)
    # Of the last 30 rows, those of 7 customers in 10 train.
    assert any("has 21 of the last rows" in note for note in load(path, split="ordered", group="customer").notes)


@pytest.mark.parametrize("levels", [("", ""), ("Unnamed: 0", "Unnamed: 1"), ("level_0", "level_1")])
@pytest.mark.parametrize("key", [int, "kind {}".format])
def test_every_level_of_a_pandas_index_is_left_out(levels, key, write, load):
    rows = ([key(row // 50), row % 50, row * 7 % 97, row // 50] for row in range(100))
    assert load(write([[*levels, "a", "y"], *rows])).schema.features == ("a",)


@pytest.mark.parametrize(("names", "step"), [(("column_1", "column_2"), 1), (("", ""), 0.3)])
def test_measurements_and_named_columns_are_no_index(names, step, write, load):
    rows = ([row % 4 * step, row % 5 * step, row * 7 % 11, row // 50] for row in range(100))
    assert len(load(write([[*names, "a", "y"], *rows])).schema.features) == 3


def test_an_unnamed_level_after_a_named_one_is_left_out(write, load):
    rows = ([("north", "south")[row % 2], 3 * row, row * 7 % 11, row // 50] for row in range(100))
    assert set(load(write([["site", "", "a", "y"], *rows])).schema.columns) == {"site", "a"}


@pytest.mark.parametrize(
    ("name", "first", "used"),
    [("card", 4 * 10**15, False), ("account_no", 10**8, False), ("revenue", 10**8, True), ("at", 17 * 10**14, True)],
)
def test_serial_numbers_are_left_out_but_amounts_and_times_are_not(name, first, used, write, load):
    path = write([[name, "a", "y"], *([first + 7 * row, row % 11, row // 50] for row in range(100))])
    assert (name in load(path).schema.features) == used


def test_columns_that_are_really_named_by_number_stay_features(write, load):
    rows = ([row % 3, 17 * row % 101, 29 * row % 103, row // 50] for row in range(100))
    assert len(load(write([["column_1", "column_2", "column_3", "y"], *rows])).schema.features) == 3

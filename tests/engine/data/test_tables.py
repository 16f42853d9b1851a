import datetime
import gzip

import numpy as np
import polars as pl
import pytest

from engine.data.read import forget
from engine.data.text import text_file
from engine.errors import UserError

HEADER = ["day", "weight", "town", "price"]
ROWS = [
    [
        datetime.date(2024, 1 + row % 12, 1 + row),
        0.25 * row,
        ["Zürich", "Orléans", "São Paulo"][row % 3],
        990 + 7.5 * row,
    ]
    for row in range(24)
]
DAYS = [(row[0] - datetime.date(1970, 1, 1)).days for row in ROWS]
X = [
    [day, row[1], *(row[2] == t for t in ("Orléans", "São Paulo", "Zürich"))]
    for day, row in zip(DAYS, ROWS, strict=True)
]


def text(separator=",", end="\n", number=str, date=str, word=str, header=HEADER):
    lines = [[date(day), number(weight), word(town), number(price)] for day, weight, town, price in ROWS]
    return "".join(separator.join(line) + end for line in [header] * bool(header) + lines)


def german(value):
    return f"{value:,.2f}".translate({ord(","): ".", ord("."): ","})


def assert_is_the_table(dataset):
    np.testing.assert_array_equal(dataset.x, X)
    np.testing.assert_array_equal(dataset.y[:, 0], [row[3] for row in ROWS])
    assert dataset.schema.features[2].endswith("=Orléans")


WAYS = {
    "clean": text(),
    "windows line ends": text(end="\r\n"),
    "old mac line ends": text(end="\r"),
    "tabs": text("\t"),
    "bars": text("|"),
    "padded": text(" , "),
    "space before quotes": text(", ", word=lambda town: f'"{town}"'),
    "runs of spaces": text("   ", word=lambda town: f'"{town}"'),
    "semicolons and decimal commas": text(";", number=german),
    "bare decimal commas": text(";", number=lambda value: str(value).replace(".", ",")),
    "quoted decimal commas": text(number=lambda value: f'"{german(value)}"'),
    "thousands commas": text(number=lambda value: f'"{value:,.2f}"'),
    "thousands spaces": text(";", number=lambda value: german(value).replace(".", "\u00a0")),
    "currency": text("\t", number=lambda value: f"${value:,.2f}"),
    "day first": text(date=lambda day: f"{day:%d.%m.%Y}"),
    "month first": text(date=lambda day: f"{day.month}/{day.day}/{day:%y}"),
    "month names": text(date=lambda day: f'"{day:%B} {day.day}, 2024"'),
    "zoned times": text(date=lambda day: f"{day}T02:00:00+02:00"),
    "title": "Prices in 2024\n\n" + text(),
    "title with a comma": "Prices, 2024\n" + text(),
    "title above spaces": "Prices of things\n" + text(" ", word=lambda town: f'"{town}"'),
    "comments": "# Source: a shop\n# Rows: 24\n" + text(),
    "commented header": "# " + text(),
    "sep line": "sep=;\n" + text(";"),
    "units": text().replace("\n", "\n,kg,,EUR\n", 1),
    "no header": text(header=None),
    "title and no header": "Prices\n" + text(header=None),
    "empty rows and columns": text(end=",\n,,,,\n\n"),
    "totals and a footnote": text() + "Total,69,,25830\n\nSource: a shop\n",
    "header repeated": text().replace("2024-01-13", ",".join(HEADER) + "\n2024-01-13"),
    "other spellings": text().replace("Zürich", "ZÜRICH", 1).replace("Orléans", "Orle\u0301ans", 1),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_reads_the_same_however_it_is_saved(way, write, raw):
    assert_is_the_table(raw(write(WAYS[way])))


@pytest.mark.parametrize("way", WAYS)
def test_a_large_file_reads_the_same_as_a_small_one(way, write, raw, large_from):
    large_from(600)
    assert_is_the_table(raw(write(WAYS[way])))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("small_bytes", [text_file.HEAD_BYTES, 600])
def test_encodings(encoding, small_bytes, write, raw, large_from):
    large_from(small_bytes)
    assert_is_the_table(raw(write(text(), encoding=encoding)))


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("café", "cp1252"),
        ("Größe", "cp1252"),
        ("in €", "cp1252"),
        ("é", "utf-8"),
        ("東京", "utf-8"),
    ],
)
def test_one_foreign_word_survives(word, encoding, write, raw):
    path = write([[word, "y"], *[[row, row % 2] for row in range(30)]], encoding=encoding)
    assert raw(path).schema.features == (word,)


@pytest.mark.parametrize(("word", "encoding"), [("Łódź", "cp1250"), ("Москва", "cp1251"), ("東京", "cp932")])
def test_another_code_page_can_be_named(word, encoding, write, raw):
    content = f"{word},y\n1,2\n3,4\n"
    for saved_as in encoding, "utf-8":
        assert raw(write(content, f"{saved_as}.csv", saved_as), encoding=encoding).schema.features == (word,)


def test_gzip(tmp_path, raw):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(text().encode()))
    assert_is_the_table(raw(tmp_path / "table.csv.gz"))


def test_parquet(tmp_path, raw):
    pl.DataFrame(ROWS, schema=HEADER, orient="row").write_parquet(tmp_path / "table.parquet")
    assert_is_the_table(raw(tmp_path / "table.parquet"))


def test_a_workbook_gives_its_largest_sheet_unless_one_is_named(tmp_path, raw):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.title = "Small"
    for row in [["a", "b"], [1.234, 2], [5.678, 4]]:
        book.active.append(row)
    sheet = book.create_sheet("Data")
    for row in [["Prices"], [], HEADER, *ROWS]:
        sheet.append([None, *row])
    book.save(path := tmp_path / "table.xlsx")
    assert_is_the_table(raw(path))
    assert 'Read "Data", the largest of 2 sheets.' in raw(path).notes
    assert raw(path, sheet="Small").x.tolist() == [[1.234], [5.678]]
    with pytest.raises(UserError, match=r'no sheet "Dta"\. Did you mean "Data"'):
        raw(path, sheet="Dta")


@pytest.mark.parametrize("gap", ["", "NA", "?", "n/a", "NaN", "-", " "])
def test_gaps_are_filled_with_the_mean(gap, write, raw):
    dataset = raw(write([["a", "y"], [1, 0], [gap, 1], [5, 2]]))
    assert dataset.x.tolist() == [[1], [3], [5]]
    assert 'Filled 1 gap in "a" with the training mean, 3.' in dataset.notes


@pytest.mark.parametrize("small_bytes", [100, 1 << 20])
def test_a_stray_word_is_named_with_its_row(small_bytes, write, raw, large_from):
    large_from(small_bytes)
    rows = [["age", "y"], *[[row * 1.5, row] for row in range(400)]]
    rows[300][0] = "old"
    dataset = raw(write(rows))
    assert dataset.schema.features == ("age",)
    assert any('"old" in row 301' in note for note in dataset.notes)


def test_words_that_look_like_gaps_can_be_categories(write, raw):
    dataset = raw(write([["garage", "y"], *[["None", "+"], ["Large", "-"]] * 4]))
    assert dataset.schema.features == ("garage=Large", "garage=None")
    assert dataset.schema.classes == ("+", "-")


def test_short_codes_keep_their_case(write, raw):
    assert raw(write([["x", "vowel"], *enumerate("iIuUiIuU")])).schema.classes == ("I", "U", "i", "u")


def test_names_are_trimmed_and_made_different(write, raw):
    assert raw(write(" a ,a,,y\n5,2,3,4\n1,6,7,8\n")).schema.features == ("a", "a_2", "column_3")


@pytest.mark.parametrize(
    ("content", "features"),
    [
        ("0,1,2\n5,3,1\n7,2,9\n", ("0", "1")),
        ("a b y\nr1 1 2 3\nr2 4 5 6\nr1 1 2 3\n", ("row=r1", "row=r2", "a", "b")),
        ("sky,play\nsun,no\nrain,yes\nsun,yes\n", ("sky=rain", "sky=sun")),
        ("sun,no\nrain,yes\nsun,yes\n", ("column_1=rain", "column_1=sun")),
        ("x,y\nkg,m\n1,2\n3,4\n", ("x",)),
        ("weight,height\nkg,m\n1,2\n3,4\n", ("weight",)),
        ("Heights, 2024\nx,y\n1,2\n3,4\n", ("x",)),
        ("# x y\n1 2\n3 4\n", ("x",)),
        ("#,a,y\n5,1,2\n3,3,4\n", ("#", "a")),
        ('size,y\n5" nail,1\n5" nail,2\n', ('size=5" nail',)),
    ],
)
def test_headers_are_told_from_data(content, features, write, raw):
    assert raw(write(content)).schema.features == features


def test_the_header_and_separator_can_be_set(write, raw):
    path = write("made by 3 of us\n7;9\n1;2\n")
    assert raw(path, skip_rows=1, header="yes", separator="semicolon").schema.features == ("7",)
    assert raw(path, skip_rows=1, header="no").x.tolist() == [[7], [1]]


@pytest.mark.parametrize(
    ("content", "setting", "readings"),
    [
        ("a;y\n1,234;1\n2,500;2\n", "decimal", {"point": [1234, 2500], "comma": [1.234, 2.5]}),
        ("a;y\n1.234;1\n850;2\n", "decimal", {"point": [1.234, 850], "comma": [1234, 850]}),
        ("a,y\n01/02/1970,1\n02/01/1970,2\n", "date_order", {"day_first": [31, 1], "month_first": [1, 31]}),
    ],
)
def test_what_can_be_read_in_two_ways_needs_a_setting(content, setting, readings, write, raw):
    path = write(content)
    with pytest.raises(UserError, match=f'in "a" can be read in two ways: set "{setting}"'):
        raw(path)
    for choice, values in readings.items():
        assert raw(path, **{setting: choice}).x[:, 0].tolist() == values


@pytest.mark.parametrize("small_bytes", [100, 1 << 20])
def test_a_doubt_far_down_the_file_is_noticed(small_bytes, write, raw, large_from):
    large_from(small_bytes)
    with pytest.raises(UserError, match="two ways"):
        raw(write("a;y\n" + "850;1\n" * 1500 + "1.250;2\n"))


def test_another_column_settles_the_decimal_mark(write, raw):
    assert raw(write("a;y\n1.234;0,5\n2.500;1,5\n")).x[:, 0].tolist() == [1234, 2500]


def test_percentages_and_accountants_negatives(write, raw):
    assert raw(write("a,b,y\n50%,(2.5),1\n12.5%,3.5-,2\n")).x.tolist() == [[0.5, -2.5], [0.125, -3.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "has no rows of data"),
        ("\n\n", "has no rows of data"),
        ("a,b\n1,2\n1,5,2\n3,4\n5,6\n", "Row 3 of table.csv has 3 cells, but the table has 2 columns"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "Row 2 of table.csv has 4 cells"),
        ("a,b\n1,5,2\n3,5,4\n", "Row 2 of table.csv has 3 cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n1 2 3\n", "Row 3 of table.csv has 2 cells"),
        ('a,b\n1,2\n3,"x\n5,6\n7,8\n', "Line 3 of table.csv opens a quote"),
        ("\x7fELF\x02\x01\x01\0\0\0\x03\0>\0\x01", "not a table"),
        ("y\n1\n2\n", "no column to learn from"),
        ("a,y\n1e300,1\n2,2\n", "too large to use"),
        (",".join(["1"] * 20_001), "20,001 columns, and the limit is 20,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_table_is_refused_with_its_cause(content, message, write, raw):
    with pytest.raises(UserError, match=message):
        raw(write(content))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npz", "a.csv.gz", "a.png", "a.zip", "data_batch_1.bin"])
def test_a_file_that_is_not_what_its_name_says_is_refused_by_name(name, write, raw):
    with pytest.raises(UserError, match=name):
        raw(write("a,b\n1,2\n", name))


def test_a_file_is_read_again_only_when_it_changes(write, load):
    forget()
    path, steps = write(text()), []
    load(path)
    load(path, target="weight", split_seed=3, progress=lambda step, share: steps.append(step))
    assert not [step for step in steps if step.startswith("Reading")]
    write(text() + "2024-03-30,1,Zürich,5\n")
    assert len(load(path).x) == 25


def test_progress_cancels_by_raising_and_the_next_read_is_whole(write, raw):
    def cancel(step, share):
        raise KeyboardInterrupt

    path = write(text())
    with pytest.raises(KeyboardInterrupt):
        raw(path, progress=cancel)
    assert_is_the_table(raw(path))


MEASURED = np.random.default_rng(0).normal(5, 2, (30, 9)).round(2).tolist()


@pytest.mark.parametrize(
    ("first", "is_header"),
    [
        ([400, 410, 420, "class"], True),
        ([1990, 2005, 2020, "y"], True),
        ([1990, 2000, 2010], True),
        ([3998.5, 3996.6, 3994.7, 3992.9, 3990.8, 3989.1, 3987.2, 3985.4], True),
        ([4.5, 5.5, 6.5], False),
        ([4.1, 5.2, 6.7, "oops"], False),
        ([400, 470, 420], False),
        ([0, 0, 0], False),
    ],
)
def test_numbers_can_name_the_columns(first, is_header, write, raw):
    dataset = raw(write([first, *(row[: len(first)] for row in MEASURED)]), target="2")
    assert dataset.schema.features[0] == (str(first[0]) if is_header else "column_1")
    assert len(dataset.x) == 31 - is_header


@pytest.mark.parametrize(
    "beside",
    [
        {"G2": "mean", "H2": 1076.25, "G3": "most", "H3": 1162.5},
        {"F1": "Rate", "G1": 0.2, "F2": "VAT"},
        {"E20": "why?"},
    ],
)
def test_notes_beside_the_table_are_skipped(beside, tmp_path, raw):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    for place, value in beside.items():
        book.active[place] = value
    book.save(path := tmp_path / "table.xlsx")
    assert_is_the_table(dataset := raw(path))
    assert "of notes beside the table" in dataset.notes[0]


def test_a_named_column_is_kept_however_sparse(write, raw):
    rows = [[row % 3, row % 5 if row < 3 else "", "", row if row % 9 == 0 else ""] for row in range(40)]
    assert raw(write([["y", "a", "", "b"], *rows]), target="y").schema.features == ("a", "b")

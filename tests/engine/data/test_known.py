"""A few new rows say little about themselves, so what the model knows of them comes first."""

import numpy as np
import pytest
from openpyxl import Workbook

from engine.data.encoding.encode import encode_file

ROWS = range(40)


def table(header, cells):
    return [[*header, "y"], *([*cells(row), row * 7 % 11] for row in ROWS)]


def one_of(*words):
    return table(["kind", "size", "age"], lambda row: [words[row % len(words)], 50 + row * 13 % 17, row % 7])


TABLES = {
    "words for nothing": one_of("None", "-", "none at all", "Paved"),
    "words for totals": one_of("Good", "Poor", "Average", "Total"),
    "codes like numbers and dates": one_of("2E5", "1e3", "2020-01-05", "GT", "XR", "LX", "RS", "SE"),
    "numbers as names": table([400, 450, 500], lambda row: [560 + row * 7 % 23, 690 - row, 580 + row % 9]),
    "a spacer": table(["a", "b", "", "c"], lambda row: [row % 5, row * 3 % 7, "", row % 4]),
    "plural units": table(
        ["load", "reach"], lambda row: [f"{row} lb{'s' * (row != 1)}", f"{row % 13} inch{'es' * (row % 13 != 1)}"]
    ),
}


@pytest.fixture(params=["csv", "xlsx"])
def save(request, write, tmp_path):
    def workbook(rows):
        book = Workbook()
        for row in rows:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(path := tmp_path / "new.xlsx")
        return path

    return workbook if request.param == "xlsx" else lambda rows: write(rows, "new.csv")


@pytest.mark.parametrize("name", TABLES)
def test_a_few_rows_are_encoded_as_they_were_in_training(name, write, save, raw):
    header, *rows = TABLES[name]
    dataset = raw(write(TABLES[name]), header="yes")
    for start, end in (0, 1), (1, 2), (2, 3), (0, 3), (0, 4), (0, 40):
        new = save(
            [row[-2::-1] for row in (header, *rows[start:end])]
            if end == 2
            else [r[:-1] for r in (header, *rows[start:end])]
        )
        encoded = encode_file(dataset.encoder, new, labelled=False, dtype=np.float64)
        np.testing.assert_array_equal(encoded.x, dataset.x[start:end])
        assert not any(encoded.warnings)


def test_a_row_of_known_words_is_no_header(write, raw):
    dataset = raw(write([[["red", "blue"][row % 2], ["flat", "round", "tall"][row % 3], row] for row in ROWS]))
    encoded = encode_file(dataset.encoder, write("red,flat\nblue,round\n", "new.csv"), labelled=False)
    np.testing.assert_array_equal(encoded.x, dataset.x[:2])


def test_a_currency_may_be_a_sign_or_a_code(write, raw):
    encoder = raw(write(table(["price"], lambda row: [f"€{row}"]))).encoder
    assert encode_file(encoder, write("price\n12 EUR\n", "new.csv"), labelled=False).x.tolist() == [[12]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["€ zone", "Köln", "é", "Åre", "µg", "São", "œuf"])
def test_one_row_with_an_accent_is_read_in_its_encoding(word, encoding, write, raw):
    encoder = raw(write(table(["a"], lambda row: [[word, "~"][row % 2]]))).encoder
    for text in f"a\n{word}\n", f"a,b\n{word},6.3\n", f"a\n{word}\n{word}\n":
        assert encode_file(encoder, write(text, "new.csv", encoding), labelled=False).warnings[0] == ""

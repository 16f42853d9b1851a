import numpy as np
import pytest

from engine.data.encoding.encode import encode_file
from engine.data.preview import preview
from engine.data.text import delimited
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings

CLASSES = TargetUse(classes=True)
LATE = {"version": ("1.1", "1.10"), "bond": ("7", "007"), "card": ("90071992547409920", "90071992547409921")}


def table(early, late, head="a,code,b", rows=400):
    """The column in the middle shows its second spelling only far down."""
    cells = ["5", early] * (rows // 2) + [early, late] * 10
    lines = [f"{row / 8},{cell},{row * 37 % 101 / 4}" for row, cell in enumerate(cells)]
    return "\n".join([*[head] * bool(head), *lines, ""])


@pytest.fixture
def reads(monkeypatch, large_from):
    """Each reading of a large text table."""
    large_from(3000)
    found, read_large = [], delimited.read_large
    monkeypatch.setattr(delimited, "read_large", lambda file, *rest: found.append(file.name) or read_large(file, *rest))
    return found


@pytest.mark.parametrize("kind", LATE)
@pytest.mark.parametrize("looked_first", [False, True])
def test_a_late_spelling_stays_apart_in_any_role(kind, looked_first, write, raw, reads):
    def fresh(name):
        path = write(table(*LATE[kind]), name)
        if looked_first:
            preview(DataSettings(source=str(path)))
        return path

    labels = {"5", *LATE[kind]}
    assert set(raw(fresh("1.csv"), target="code", use=CLASSES).schema.classes) == labels
    assert set(raw(fresh("2.csv"), types={"code": "category"}).encoder.inputs[1].categories) == labels
    grouped = raw(fresh("3.csv"), group="code", test=0.3)
    assert 'The split keeps each "code" on one side (3 groups).' in grouped.notes


def test_a_column_named_as_an_identifier_needs_no_setting(write, raw, reads):
    dataset = raw(write(table("7", "007", "a,shop_id,b")))
    assert dataset.encoder.inputs[1].categories == ("5", "7", "007")
    assert len(reads) == 1


@pytest.mark.parametrize("head", ["a,code,b", "b,code,a", ""])
def test_a_test_set_and_new_data_keep_a_late_spelling(head, write, raw, reads):
    source = write(
        "a,code,b\n" + "".join(f"{row}.5,{['7', '007', 'X'][row % 3]},{-1 - row % 5}\n" for row in range(30))
    )
    other = write(table("7", "007", head), "other.csv")
    dataset = raw(source, target="a", test_source=str(other))
    expected = [[category == cell for category in dataset.encoder.inputs[0].categories] for cell in ("7", "007")]
    np.testing.assert_array_equal(dataset.x[-2:, :3], expected)
    np.testing.assert_array_equal(encode_file(dataset.encoder, other, labelled=False).x[-2:, :3], expected)


def test_an_identifier_is_repeated_as_written_however_late_its_zeros_come(write, raw, reads):
    model = raw(write("a,y\n" + "".join(f"{row}.5,{row % 2}\n" for row in range(30)))).encoder
    ids = [f"{number:04}" for number in range(2400, 900, -1)]
    new = write("id,a\n" + "".join(f"{name},1.5\n" for name in ids), "new.csv")
    assert encode_file(model, new, labelled=False).ids == ids


def test_a_file_is_read_again_only_for_codes_that_were_not_foreseen(write, raw, reads):
    path = write(table("1.1", "1.10", "a,code,b", rows=2400))
    preview(DataSettings(source=str(path)))
    raw(path)
    raw(path, target="a")
    assert len(reads) == 1
    raw(path, target="code")
    raw(path, target="code", use=CLASSES)
    raw(path, target="a", types={"code": "category"})
    assert len(reads) == 2
    raw(write(table("1.1", "1.10"), "named.csv"), target="2", use=CLASSES)
    preview(DataSettings(source=str(guessed := write(table("1.1", "1.10", "a,label,b"), "guessed.csv"))))
    raw(guessed, target="label", use=CLASSES)
    assert reads[2:] == ["named.csv", "guessed.csv"]

import datetime
import gzip
import threading

import numpy as np
import polars as pl
import pytest

from engine import machine
from engine.data.formats import workbook
from engine.data.preview import preview
from engine.data.text import large_text
from engine.errors import UserError
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings

ROWS = 400
HEAD = "a;b;note;y"
LINES = [f"{row * 1.25};{row % 7};{['tea', 'milk'][row % 2]};{row % 3}" for row in range(ROWS)]


def table(late="", lines=LINES, head=HEAD):
    """With something unusual far below the rows that show the layout."""
    return "\n".join([head, *lines[:300], *[late] * bool(late), *lines[300:], ""])


IRREGULAR = {
    "a gap": table("NA;;tea;1"),
    "a row of gaps": table("NA;NA;;NA", ["NA;1;tea;0", *LINES]),
    "an empty row": table(";;;"),
    "stray words": table("oops;inf;tea;1"),
    "padding": table(" 2.5 ; 3 ; tea ;1"),
    "padding before a quote": table('2.5;3;  "tea";1'),
    "two lines in a cell": table('2.5;3;"green\ntea";1'),
    "inches": table('2.5;3;5" cup;1'),
    "inches among quotes": table('2.5;3;5" cup;1\n2.5;4;"tea";1'),
    "thousands": table("1,250.5;3;tea;1"),
    "a percentage": table("5%;3;tea;1"),
    "the header again": table(HEAD),
    "a remark": table("# checked; twice"),
    "a short row": table("2.5;3"),
    "spare separators": table("2.5;3;tea;1;;"),
    "a separator after each row": table(lines=[line + ";" for line in LINES]),
    "numbers that turn to words": table(lines=[*LINES[:220], *(f"1.5;{'abcde'[n % 5]};tea;{n}" for n in range(200))]),
    "points among decimal commas": table("1.250;3;No. 5;1", [line.replace(".", ",") for line in LINES]),
    "aligned": table("2.5\tNA\t tea 1 ", ["  " + line.replace(";", "   ") for line in LINES], "a b note y"),
    "a total": table() + "Total;1197;;399\n",
}


@pytest.mark.parametrize("way", IRREGULAR)
def test_blocks_give_what_the_csv_module_gives(way, write, raw, large_from):
    path = write(IRREGULAR[way])
    whole = raw(path)
    large_from(3800)
    in_blocks = raw(path)
    np.testing.assert_array_equal(in_blocks.x, whole.x)
    assert (in_blocks.encoder, in_blocks.notes, in_blocks.fingerprint) == (
        whole.encoder,
        whole.notes,
        whole.fingerprint,
    )


def test_polars_takes_over_again_after_an_odd_quote_wherever_the_blocks_end(write, raw, large_from, monkeypatch):
    odd = ['2.5;3;5" cup;1', '2.5;4;"green\ntea";1', '2.5;4;"iced\ngreen\ntea";1']
    path = write(table(lines=[*LINES[:250], *odd * 3, *LINES * 3]))
    whole, slowly, rows_of = raw(path), [], large_text.Dialect.rows

    def counted(*arguments):
        for row in rows_of(*arguments):
            slowly.append(row)
            yield row

    monkeypatch.setattr(large_text.Dialect, "rows", counted)
    for size in range(300, 340):
        large_from(3800)
        monkeypatch.setattr(large_text, "BLOCK_BYTES", size)
        slowly.clear()
        assert raw(path).fingerprint == whole.fingerprint
        assert 0 < len(slowly) < 100


def test_a_fault_below_an_odd_quote_is_named_by_its_line(write, raw, large_from):
    large_from(3800)
    lines = [*LINES[:250], '2.5;3;5" cup;1', '2.5;4;"green\ntea";1', *LINES, '1;2;"tea;0', *LINES]
    with pytest.raises(UserError, match=r"Line 655 of table\.csv opens a quote"):
        raw(write(table(lines=lines)))


@pytest.mark.parametrize(
    ("late", "message"),
    [("1;2;tea;0;9", "Row 302 of table.csv has 5 cells"), ('1;2;"tea;0', "Line 302 of table.csv opens a quote")],
)
def test_a_fault_far_down_is_named_by_its_row(late, message, write, raw, large_from):
    large_from(3800)
    with pytest.raises(UserError, match=message):
        raw(write(table(late)))


@pytest.mark.parametrize("end", ["\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late_and_anywhere_in_a_block(encoding, end, write, raw, large_from, monkeypatch):
    large_from(3800)
    for size in range(400, 410):
        monkeypatch.setattr(large_text, "BLOCK_BYTES", size)
        dataset = raw(write(table("1;2;café;0").replace("\n", end), f"{size}.csv", encoding))
        assert "note=café" in dataset.schema.features and len(dataset.x) == ROWS + 1


def test_a_change_of_encoding_midway_is_refused(tmp_path, raw, large_from):
    large_from(3800)
    (path := tmp_path / "joined.csv").write_bytes(table(head="é;b;note;y").encode() + "1;2;café;0\n".encode("cp1252"))
    with pytest.raises(UserError, match="another encoding"):
        raw(path)


@pytest.fixture(scope="module")
def long_table():
    """Long enough for threads, and for repeated text to be parsed once."""
    random, rows = np.random.default_rng(0), 80_000
    start = datetime.datetime(2020, 1, 1)
    return pl.DataFrame(
        {
            "code": [f"C{number}" for number in random.permutation(rows)],
            "day": pl.Series(random.integers(18_000, 19_000, rows)).cast(pl.Date),
            "moment": [start + datetime.timedelta(seconds=int(n)) for n in random.integers(0, 10**7, rows)],
            "town": random.choice(["Lyon", "Lyon", "LYON", "Porto", "NA"], rows),
            "size": pl.Series(random.normal(size=rows).round(4)).scatter(70_000, None),
            "y": random.integers(0, 2, rows),
        }
    )


def save(frame, path):
    frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_csv(path, datetime_format="%F %T")
    return path


@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
def test_a_long_mixed_table_is_standardised_as_by_the_formula(name, long_table, tmp_path, load):
    dataset = load(save(long_table, tmp_path / name))
    assert dataset.schema.features == ("day", "moment", "town=Lyon", "town=Porto", "size")
    assert '"code" is left out because it is an identifier (80,000 different values in 80,000 rows).' in dataset.notes
    numbers = long_table.select(pl.col("day", "moment").dt.epoch("s"), "size").to_numpy()
    trained = numbers[dataset.train]
    expected = np.nan_to_num((numbers - np.nanmean(trained, axis=0)) / np.nanstd(trained, axis=0))
    np.testing.assert_allclose(dataset.x[:, [0, 1, 4]], expected, atol=1e-9)
    np.testing.assert_array_equal(dataset.x[:, 2], long_table["town"].is_in(["Lyon", "LYON"]))


def test_a_long_column_of_identifiers_can_still_be_shown_and_grouped_by(long_table, tmp_path, load):
    frame = long_table.with_columns(long_table["code"].clone().scatter([0, 1, 2], "first"))
    path = save(frame, tmp_path / "long.parquet")
    code = preview(DataSettings(source=str(path))).columns[0]
    assert (code.distinct, code.labels[0], code.counts[:2], code.cells[3]) == (79_998, "first", (3, 1), frame[3, 0])
    assert np.isin([0, 1, 2], load(path, group="code").train).sum() in (0, 3)


def cancel_midway(step, share):
    if share and step.startswith("Reading long"):
        assert share < 1
        raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
def test_a_read_is_cancelled_midway_and_the_next_is_whole(name, long_table, tmp_path, load, monkeypatch):
    monkeypatch.setattr("engine.data.formats.parquet._STEP_VALUES", 1)
    monkeypatch.setattr("engine.data.text.large_text.BLOCK_BYTES", 1 << 19)
    path = save(long_table, tmp_path / name)
    with pytest.raises(KeyboardInterrupt):
        load(path, progress=cancel_midway)
    assert len(load(path).x) == len(long_table)


def test_a_workbook_is_cancelled_while_calamine_still_reads(write, load, monkeypatch):
    begun, released = threading.Event(), threading.Event()

    def cancel(step, share):
        if begun.is_set():
            raise KeyboardInterrupt

    monkeypatch.setattr(workbook, "_open", lambda *_: begun.set() or released.wait())
    with pytest.raises(KeyboardInterrupt):
        load(write("slow", "long.xlsx"), progress=cancel)
    released.set()


@pytest.mark.parametrize("name", ["huge.csv", "huge.csv.gz"])
def test_a_table_that_will_not_fit_is_refused_at_its_first_block(name, tmp_path, load, large_from, monkeypatch):
    large_from(3800)
    monkeypatch.setattr(machine, "free_memory", lambda: 20_000_000)
    content, steps = table(lines=LINES * 2000).encode(), []
    (path := tmp_path / name).write_bytes(gzip.compress(content, 0) if name.endswith(".gz") else content)
    with pytest.raises(UserError, match="20 MB is free"):
        load(path, progress=lambda step, share: steps.append(share or 0))
    assert max(steps, default=0) < 0.2


@pytest.mark.parametrize("dtype", ["f8", ">f4", "i2"])
@pytest.mark.parametrize("order", "CF")
def test_a_large_array_is_turned_into_columns_whole(dtype, order, tmp_path, raw):
    x = np.asarray(np.random.default_rng(0).integers(0, 999, (120_001, 17)), dtype, order)
    np.savez(tmp_path / "both.npz", x=x, y=x[:, 0])
    np.savez_compressed(tmp_path / "packed.npz", x=x, y=x[:, 0])
    np.save(tmp_path / "bare.npy", x)
    np.testing.assert_array_equal(raw(tmp_path / "packed.npz").x, x)
    np.testing.assert_array_equal(raw(tmp_path / "both.npz").x, x)
    np.testing.assert_array_equal(raw(tmp_path / "bare.npy", use=TargetUse(needed=False)).x, x)


@pytest.mark.parametrize("shape", [(160_000, 13), (160_000, 2), (160_000, 1, 2, 2)])
@pytest.mark.parametrize("place", [1_000_000, -1000], ids=["x", "y"])
def test_an_array_with_a_spoilt_byte_is_refused(shape, place, tmp_path, raw):
    np.savez(path := tmp_path / "spoilt.npz", x=np.zeros(shape), y=np.arange(160_000))
    with path.open("r+b") as file:
        file.seek(place % path.stat().st_size)
        file.write(b"!")
    with pytest.raises(UserError, match="damaged"):
        raw(path)


def test_an_archive_with_a_password_is_refused(tmp_path, raw):
    np.savez(path := tmp_path / "locked.npz", x=np.zeros((20, 2)), y=np.arange(20))
    content = bytearray(path.read_bytes())
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(content)
    with pytest.raises(UserError, match="not a NumPy file"):
        raw(path)


def test_many_images_keep_their_order_when_their_channels_are_turned(tmp_path, load):
    x = np.random.default_rng(0).integers(0, 256, (3001, 30, 32, 3), np.uint8)
    np.savez(tmp_path / "many.npz", x=x, y=np.arange(len(x)) % 2)
    np.testing.assert_array_equal(load(tmp_path / "many.npz").x, x.transpose(0, 3, 1, 2))


def test_three_decimals_that_a_later_row_proves_to_be_decimals_stand_among_whole_numbers(
    write, raw, large_from, monkeypatch
):
    large_from(3000)
    monkeypatch.setattr(large_text, "_CACHED", 100)
    lines = [f"{1 + row / 8:.3f},No. {row % 2},{row % 3}" for row in range(ROWS)]
    assert raw(write(table("852,No. 1,0\n0.5,No. 1,0", lines, "a,b,y"))).x[299:302, 0].tolist() == [38.375, 852, 0.5]
    with pytest.raises(UserError, match="two ways"):
        raw(write(table("852,No. 1,0\n1.500,No. 1,0", lines, "a,b,y")))


def test_three_decimals_are_decimals_unless_they_stand_among_whole_numbers(write, raw, large_from):
    large_from(3000)
    lines = [f"{1 + row / 8:.3f},No. {row % 2},{row % 3}" for row in range(ROWS)]
    np.testing.assert_array_equal(raw(write(table("", lines, "a,b,y"))).x[:, 0], 1 + np.arange(ROWS) / 8)
    with pytest.raises(UserError, match="two ways"):
        raw(write(table("852,No. 1,0", lines, "a,b,y")))

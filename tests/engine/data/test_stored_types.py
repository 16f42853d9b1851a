"""A file's own types change how its columns are held, and nothing else."""

import numpy as np
import polars as pl
import pytest

from engine.data.preview import preview
from engine.errors import UserError
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings

WHOLE = [pl.Int8, pl.UInt8, pl.Int16, pl.UInt16, pl.Int32, pl.UInt32, pl.Int64, pl.UInt64, pl.Int128]


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours.x, theirs.x)
    np.testing.assert_array_equal(ours.y, theirs.y)
    assert (ours.encoder, ours.fingerprint, ours.notes) == (theirs.encoder, theirs.fingerprint, theirs.notes)


@pytest.fixture
def saved(tmp_path):
    def save(frame, folder):
        (tmp_path / folder).mkdir()
        frame.write_parquet(path := tmp_path / folder / "table.parquet", row_group_size=len(frame) // 3)
        return path

    return save


def with_gaps(column, random):
    return column.set(pl.Series(random.random(len(column)) < 0.1), None)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("kind", [*WHOLE, pl.Float16, pl.Float32, pl.Decimal(12, 0)], ids=str)
def test_parquets_numbers_are_those_of_float64(kind, classes, saved, load):
    random = np.random.default_rng(0)
    most = {pl.Int8: 127, pl.UInt8: 255, pl.Int16: 32767, pl.UInt16: 65535, pl.Float16: 2000}.get(kind, 2**31 - 1)
    wide = pl.Series(random.integers(0 if kind.is_unsigned_integer() else -most, most, 400, endpoint=True))
    few = pl.Series(random.choice([1, 5, 100], 400))
    columns = {"a": wide, "b": with_gaps(wide.reverse(), random), "c": few.reverse(), "d": with_gaps(few, random)}
    frame = pl.DataFrame({**columns, "y": few}).cast(kind)
    paths = saved(frame, "own"), saved(frame.cast(pl.Float64), "wide")
    assert_same(*(load(path, TargetUse(classes=classes), types={"c": "category"}) for path in paths))
    ours, theirs = (preview(DataSettings(source=str(path))) for path in paths)
    assert repr(ours.columns) == repr(theirs.columns)


@pytest.mark.parametrize("gaps", [False, True])
def test_whole_numbers_too_long_for_a_float_stay_apart(gaps, saved, load):
    codes = pl.Series([2**53, 2**53 + 1] * 20 + [None] * gaps)
    path = saved(pl.DataFrame({"code": codes, "y": range(len(codes))}), "own")
    assert load(path, types={"code": "category"}).encoder.inputs[0].categories == (str(2**53), str(2**53 + 1))


def test_a_total_is_found_in_narrow_columns(saved, raw):
    terms = np.random.default_rng(0).integers(-3000, 6000, (8, 4))
    frame = pl.DataFrame(np.vstack([terms, terms.sum(0)]), list("abcy")).cast(pl.Int16)
    np.testing.assert_array_equal(raw(saved(frame, "own")).x, terms[:, :3])


@pytest.mark.parametrize("rows", [60, 60_000])
def test_parquets_flags_and_categories_are_their_words(rows, saved, load):
    random = np.random.default_rng(0)
    flags, words = pl.Series(random.random(rows) < 0.4), ["red", "Red", "blue", "NA", "never"]
    colours = with_gaps(pl.Series(random.choice(words[:-1], rows)), random)
    frame = pl.DataFrame({"a": with_gaps(flags, random), "b": flags | True, "y": flags.reverse()}).with_columns(
        c=colours.cast(pl.Categorical), d=colours.reverse().cast(pl.Enum(words)), e=random.random(rows)
    )
    paths = saved(frame, "own"), saved(frame.with_columns(pl.exclude("e").cast(pl.String)), "words")
    for types in {}, {"a": "number"}:
        assert_same(*(load(path, target="y", types=types) for path in paths))


@pytest.mark.parametrize("rows", [6, 60_000])
@pytest.mark.parametrize("kind", ["U", ">U6", "S"])
def test_an_arrays_words_are_its_classes(kind, rows, tmp_path, raw):
    words = ["ab", "", "ba", "a", "größe", "ab "]
    picks = np.random.default_rng(0).permutation(rows) % len(words)
    y = np.array([word.encode() for word in words] if kind == "S" else words, kind)[picks]
    np.savez(path := tmp_path / "words.npz", x=np.arange(rows), y=y)
    found = raw(path)
    assert found.schema.classes == tuple(sorted(filter(None, words)))
    assert [found.schema.classes[code] for code in found.y] == [words[pick] for pick in picks if words[pick]]


@pytest.mark.parametrize("rows", [12, 210_000])
@pytest.mark.parametrize("last", [(0, 0, 1), (0, 0, 0), (1, 0, 1), (0, 0.5, 1), (0, np.nan, 1)])
def test_rows_are_one_hot_only_if_every_one_is(last, rows, tmp_path, load):
    y = np.eye(3)[picks := np.arange(rows) % 3]
    y[-1] = last
    np.savez(path := tmp_path / "hot.npz", x=np.arange(rows), y=y)
    found = load(path)
    assert found.y.tolist() == picks.tolist() if last == (0, 0, 1) else found.y.shape[1:] == (3,)


def test_two_ones_in_a_row_do_not_make_up_for_none_in_the_next(tmp_path, load):
    np.savez(path := tmp_path / "hot.npz", x=np.arange(12), y=np.tile([[1, 1], [0, 0]], (6, 1)))
    assert load(path).y.shape == (12, 2)


def test_a_parquet_file_with_no_rows_is_refused(tmp_path, load):
    pl.DataFrame(schema={"a": pl.Int64, "b": pl.Boolean, "y": pl.Float32}).write_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(UserError, match="no rows"):
        load(path)


def test_float32_labels_are_spelt_as_in_a_csv(saved, load):
    frame = pl.DataFrame({"x": range(30), "y": [0.1, 0.2, 1.3] * 10}, {"x": pl.Int64, "y": pl.Float32})
    assert load(saved(frame, "own"), task="classes").schema.classes == ("0.1", "0.2", "1.3")


@pytest.mark.parametrize(
    ("length", "expected"),
    [("M", [-31, 0, 31, 396]), ("D", None), ("h", [-1 / 24, 0, 1 / 24, 13 / 24]), ("Q-DEC", None)],
)
def test_pandas_periods_are_dates_or_counts(length, expected, saved, raw):
    kind = pl.Extension("pandas.period", pl.Int64, f'{{"freq": "{length}"}}')
    frame = pl.DataFrame([pl.Series("when", [-1, 0, 1, 13]).ext.to(kind), pl.Series("y", range(4))])
    assert raw(saved(frame, "own")).x[:, 0].tolist() == pytest.approx(expected or [-1, 0, 1, 13], rel=1e-12)


def test_an_index_of_dates_is_read_as_in_a_csv_and_any_other_is_left_out(saved, write, raw):
    days = pl.Series(range(10_000, 10_012)).cast(pl.Date)
    frame = pl.DataFrame({"a": np.arange(12) % 5, "y": np.arange(12) % 3})
    theirs = raw(write([["", "a", "y"], *((day, *row) for day, row in zip(days, frame.rows(), strict=True))]))
    assert_same(raw(saved(frame.with_columns(__index_level_0__=days), "dates")), theirs)
    assert raw(saved(frame.with_columns(__index_level_0__=pl.col("y")), "other")).schema.features == ("a",)


def test_a_folder_of_pieces_is_one_table_but_training_and_test_files_are_not(tmp_path, raw):
    frame = pl.DataFrame({"site": list("aabbbc") * 2, "x": range(12), "y": range(12)})
    frame.write_parquet(tmp_path / "by_site", partition_by="site")
    found = raw(tmp_path / "by_site", target="y")
    assert sorted(found.y[:, 0]) == list(range(12)) and found.encoder.inputs[0].categories == ("a", "b", "c")
    for folder, names in ("parts", [f"part.{n}" for n in range(12)]), ("sides", ["train", "test"]):
        (tmp_path / folder).mkdir()
        for place, name in enumerate(names):
            frame[place].write_parquet(tmp_path / folder / f"{name}.parquet")
    assert raw(tmp_path / "parts").y[:, 0].tolist() == list(range(12))
    with pytest.raises(UserError, match="choose one of its files"):
        raw(tmp_path / "sides")


def test_neither_dasks_index_nor_a_parent_folders_name_is_a_feature(tmp_path, raw):
    (folder := tmp_path / "run=3" / "table" / "site=a").mkdir(parents=True)
    frame = pl.DataFrame({"a": np.arange(12) % 5, "y": np.arange(12) % 3, "__null_dask_index__": range(12)})
    frame.write_parquet(folder / "part.0.parquet")
    assert set(raw(folder.parent, target="y").schema.columns) == {"a", "site"}

"""Loading large data, beside the bare readers: `python -m benchmarks.loading [CASE…] [--folder KEEP]`.

A bare reader is the library reading the same file into one array, of float32 for a table, told beforehand all that the
file needs: its separator, decimal mark, encoding, column types, categories and words for gaps. "Read" is Gradwire doing
that job untold. "Shown" adds the preview's summaries, and "ready to train" adds instead splitting, finding copies,
fitting and encoding.
"""

import argparse
import gzip
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from engine.data.prepare import prepare
from engine.data.preview import preview
from engine.data.read import forget, read
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings

REPEATS, ROWS, COLUMNS, SHEET_ROWS, IMAGES = 3, 1_000_000, 50, 100_000, 50_000
TOWNS = ["Genève", "Lyon", "Málaga", "Porto", "Zürich"]
SUMS = [f"x{place}" for place in range(5)]
PLACES = [f"town{place}" for place in range(5)]
FEATURES = pl.exclude("y")


def numbers(rows: int = ROWS) -> pl.DataFrame:
    random = np.random.default_rng(0)
    columns = {f"x{place}": random.normal(size=rows).round(4) for place in range(COLUMNS - 1)}
    return pl.DataFrame({**columns, "y": random.integers(0, 2, rows)})


def mixed(rows: int = ROWS) -> pl.DataFrame:
    """An identifier, a date and five columns of categories take the place of seven of the numbers."""
    random = np.random.default_rng(1)
    return numbers(rows)[:, 7:].select(
        pl.format("C{}", pl.Series(random.permutation(rows))).alias("id"),
        pl.Series("day", random.integers(15_000, 20_000, rows)).cast(pl.Date),
        *(pl.Series(name, TOWNS).gather(random.integers(0, len(TOWNS), rows)) for name in PLACES),
        pl.all(),
    )


def with_strays(path: Path) -> None:
    frame = numbers()
    for name, row in ("x7", ROWS * 9 // 10), ("x30", ROWS // 2):
        frame = frame.with_columns(frame[name].cast(pl.String).scatter(row, "unknown"))
    frame.write_csv(path)


def with_thousands(path: Path) -> None:
    frame = numbers()
    frame.with_columns(pl.Series(name, [f"{1e4 * value:,.2f}" for value in frame[name]]) for name in SUMS).write_csv(
        path
    )


def with_gaps(path: Path) -> None:
    random, frame = np.random.default_rng(2), numbers()
    holed = [cells.set(pl.Series(random.random(ROWS) < 0.02), None) for cells in frame[:, :-1]]
    frame.with_columns(holed).write_csv(path, null_value="NA")


def aligned(path: Path) -> None:
    frame = numbers().select(pl.all().cast(pl.String).str.pad_start(8))
    frame.rename(lambda name: name.rjust(8)).write_csv(path, separator=" ", quote_style="never")


def workbook(path: Path) -> None:
    from openpyxl import Workbook

    book, frame = Workbook(write_only=True), numbers(SHEET_ROWS)
    sheet = book.create_sheet()
    for row in (frame.columns, *frame.iter_rows()):
        sheet.append(row)
    book.save(path)


def with_copies(make: Callable[[], pl.DataFrame] = numbers) -> pl.DataFrame:
    """Every hundredth row repeats the one before."""
    rows = np.arange(ROWS)
    return make()[rows - (rows % 100 == 99)]


def arrays(
    save: Callable[..., None], path: Path, dtype: type = np.float64, make: Callable[[], pl.DataFrame] = numbers
) -> None:
    frame = make()
    save(path, x=frame[:, :-1].to_numpy(order="c").astype(dtype), y=frame["y"])


def small_numbers() -> pl.DataFrame:
    return numbers().with_columns(pl.exclude("y") * 20 + 128)


def labelled(labels: np.ndarray, path: Path) -> None:
    x = numbers()[:, :-1].to_numpy(order="c").astype(np.float32)
    np.savez(path, x=x, y=labels[np.random.default_rng(3).integers(0, len(labels), ROWS)])


def parquet(cells: pl.Expr, path: Path, **options: Any) -> None:
    numbers().with_columns(cells).write_parquet(path, **options)


def pixels(*shape: int) -> tuple[np.ndarray, np.ndarray]:
    """Images, half of whose pixels are black, and their labels."""
    random = np.random.default_rng(0)
    images, lit = random.integers(0, 256, (2, IMAGES, *shape), np.uint8)
    return images * (lit > 127), random.integers(0, 10, IMAGES, np.uint8)


def image_arrays(path: Path) -> None:
    images, labels = pixels(32, 32, 3)
    np.savez(path, x=images, y=labels)


def cifar(path: Path) -> None:
    path.mkdir()
    images, labels = pixels(3072)
    for place, batch in enumerate(np.split(np.column_stack([labels, images]), 5)):
        batch.tofile(path / f"data_batch_{place + 1}.bin")


def idx(path: Path) -> None:
    path.mkdir()
    for name, values in zip(("images-idx3", "labels-idx1"), pixels(28, 28), strict=True):
        head = np.array([0x800 + values.ndim, *values.shape], ">u4").tobytes()
        (path / f"train-{name}-ubyte.gz").write_bytes(gzip.compress(head + values.tobytes(), 6))


def pictures(path: Path, total: int = IMAGES) -> None:
    random = np.random.default_rng(0)
    for row in range(total):
        (path / str(row % 10)).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(random.integers(0, 256, (32, 32, 3), np.uint8))
        picture.save(path / str(row % 10) / f"{row}.png", compress_level=1)


def as_array(table: pl.LazyFrame) -> np.ndarray:
    if "id" in table.collect_schema():
        one_hot = [(pl.col(name) == town).alias(name + town) for name in PLACES for town in TOWNS]
        table = table.select(pl.col("day").to_physical(), *one_hot, pl.exclude("id", "day", *PLACES))
    return table.cast(pl.Float32).collect().to_numpy()


def read_parquet(path: Path) -> np.ndarray:
    return as_array(pl.scan_parquet(path))


def read_numbers(path: Path, **options: Any) -> np.ndarray:
    return as_array(pl.read_csv(path, schema_overrides=[pl.Float32] * COLUMNS, **options).lazy())


def read_thousands(path: Path) -> np.ndarray:
    table = pl.scan_csv(path, schema_overrides=[pl.String] * len(SUMS) + [pl.Float32] * (COLUMNS - len(SUMS)))
    return as_array(table.with_columns(pl.col(SUMS).str.replace_all(",", "", literal=True)))


def read_mixed(path: Path, **options: Any) -> np.ndarray:
    types = [pl.String, pl.Date, *[pl.String] * len(PLACES), *[pl.Float32] * (COLUMNS - 2 - len(PLACES))]
    return as_array(pl.read_csv(path, schema_overrides=types, **options).lazy())


def read_arrays(path: Path) -> np.ndarray:
    with np.load(path) as archive:
        return archive["x"].astype(np.float32, copy=False)


def read_sheet(path: Path) -> np.ndarray:
    from python_calamine import CalamineWorkbook

    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).iter_rows()
    return np.fromiter(islice(rows, 1, None), np.dtype((np.float32, COLUMNS)))


def read_image_arrays(path: Path) -> np.ndarray:
    with np.load(path) as archive:
        return np.ascontiguousarray(archive["x"].transpose(0, 3, 1, 2))


def read_cifar(path: Path) -> np.ndarray:
    return np.concatenate([np.fromfile(file, np.uint8).reshape(-1, 3073)[:, 1:] for file in path.glob("*.bin")])


def read_idx(path: Path) -> np.ndarray:
    return np.frombuffer(gzip.decompress((path / "train-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)


def read_pictures(path: Path) -> np.ndarray:
    return np.stack([np.asarray(Image.open(file)) for file in path.glob("*/*.png")])


@dataclass(frozen=True)
class Case:
    title: str
    write: Callable[[Path], object]
    bare: Callable[[Path], np.ndarray]


CASES = {
    "numbers.csv": Case("CSV of numbers", lambda path: numbers().write_csv(path), read_numbers),
    "commas.csv": Case(
        "Semicolons and decimal commas",
        lambda path: numbers().write_csv(path, separator=";", decimal_comma=True),
        partial(read_numbers, separator=";", decimal_comma=True),
    ),
    "fixed.csv": Case(
        "Three decimals everywhere, as in 1.234",
        lambda path: numbers().with_columns(pl.exclude("y").abs() + 1).write_csv(path, float_precision=3),
        read_numbers,
    ),
    "thousands.csv": Case("Five columns like 1,234.50", with_thousands, read_thousands),
    "gaps.csv": Case("2% of the cells `NA`", with_gaps, partial(read_numbers, null_values="NA")),
    "strays.csv": Case("Two stray words", with_strays, partial(read_numbers, null_values="unknown")),
    "mixed.csv": Case("Mixed: an identifier, a date, 5 categories", lambda path: mixed().write_csv(path), read_mixed),
    "quoted.csv": Case(
        "Mixed, with text in quotes", lambda path: mixed().write_csv(path, quote_style="non_numeric"), read_mixed
    ),
    "cp1252.csv": Case(
        "Mixed, in cp1252",
        lambda path: path.write_text(mixed().write_csv(), "cp1252"),
        partial(read_mixed, encoding="cp1252"),
    ),
    "utf16.tsv": Case(
        "Numbers, in UTF-16 with tabs",
        lambda path: path.write_text(numbers().write_csv(separator="\t"), "utf-16"),
        partial(read_numbers, separator="\t", encoding="utf-16"),
    ),
    # Polars cannot read runs of spaces.
    "aligned.txt": Case("Numbers aligned with spaces", aligned, partial(np.loadtxt, dtype=np.float32, skiprows=1)),
    "numbers.csv.gz": Case(
        "Gzipped CSV", lambda path: path.write_bytes(gzip.compress(numbers().write_csv().encode(), 1)), read_numbers
    ),
    "numbers.parquet": Case("Parquet of numbers", lambda path: numbers().write_parquet(path), read_parquet),
    "mixed.parquet": Case("Parquet, mixed", lambda path: mixed().write_parquet(path), read_parquet),
    "copies.parquet": Case("Parquet, 1% of rows copies", lambda path: with_copies().write_parquet(path), read_parquet),
    "snappy.parquet": Case("Parquet, Snappy", partial(parquet, FEATURES, compression="snappy"), read_parquet),
    "singles.parquet": Case("Parquet of float32", partial(parquet, FEATURES.cast(pl.Float32)), read_parquet),
    "plain.parquet": Case(
        "The same, uncompressed", partial(parquet, FEATURES.cast(pl.Float32), compression="uncompressed"), read_parquet
    ),
    "whole.parquet": Case("Parquet of small int64", partial(parquet, (FEATURES * 2).cast(pl.Int64)), read_parquet),
    "bytes.parquet": Case("Parquet of uint8", partial(parquet, (FEATURES * 20 + 128).cast(pl.UInt8)), read_parquet),
    "flags.parquet": Case("Parquet of booleans", partial(parquet, FEATURES > 0), read_parquet),
    "numbers.npz": Case("`.npz` of float64", partial(arrays, np.savez), read_arrays),
    "packed.npz": Case("The same, compressed", partial(arrays, np.savez_compressed), read_arrays),
    "singles.npz": Case("`.npz` of float32", partial(arrays, np.savez, dtype=np.float32), read_arrays),
    "copies.npz": Case(
        "The same, 1% of rows copies", partial(arrays, np.savez, dtype=np.float32, make=with_copies), read_arrays
    ),
    "words.npz": Case("Float32, with words for labels", partial(labelled, np.array(TOWNS)), read_arrays),
    "hot.npz": Case("Float32, with one-hot labels", partial(labelled, np.eye(10, dtype=np.float32)), read_arrays),
    "bytes.npz": Case("`.npz` of uint8", partial(arrays, np.savez, dtype=np.uint8, make=small_numbers), read_arrays),
    "byte_copies.npz": Case(
        "The same, 1% of rows copies",
        partial(arrays, np.savez, dtype=np.uint8, make=partial(with_copies, small_numbers)),
        read_arrays,
    ),
    "numbers.xlsx": Case("Workbook of 100,000 × 50", workbook, read_sheet),
    "pictures": Case("50,000 PNGs of 32×32", pictures, read_pictures),
    "images.npz": Case("The same as an `.npz`, channels last", image_arrays, read_image_arrays),
    "cifar": Case("The same as CIFAR batches", cifar, read_cifar),
    "idx": Case("50,000 of 28×28 as gzipped IDX", idx, read_idx),
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(case: Case, path: Path, repeats: int) -> str:
    settings, reports, times = DataSettings(source=str(path)), list[float](), []

    def load() -> None:
        reports[:] = [time.perf_counter()]
        prepare(settings, TargetUse(classes=True), progress=lambda step, share: reports.append(time.perf_counter()))
        reports.append(time.perf_counter())

    for _ in range(repeats):
        forget()
        bare, reading = seconds(partial(case.bare, path)), seconds(partial(read, settings))
        shown = reading + seconds(partial(preview, settings))
        forget()
        times.append((bare, reading, shown, seconds(load), np.diff(reports).max(), seconds(load)))
    bare, reading, shown, ready, silence, again = np.min(times, axis=0)
    cells = [
        f"{bare:.3f}",
        *(f"{ours / bare:.2f}" for ours in (reading, shown, ready)),
        f"{again:.2f}",
        f"{silence:.2f}",
    ]
    return f"| {' | '.join([case.title, *cells])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, help="keep the generated data here, for another run")
    parser.add_argument("--repeats", type=int, default=REPEATS)
    arguments = parser.parse_args()
    print("| Data | Bare reader, s | Read ÷ bare | Shown ÷ bare | Ready ÷ bare | Already read, s | Longest wait, s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.cases:
            if not (path := (arguments.folder or Path(scratch)) / name).exists():
                CASES[name].write(path)
            print(measure(CASES[name], path, arguments.repeats), flush=True)


if __name__ == "__main__":
    main()

"""Loading large data, beside the bare readers: `python -m benchmarks.loading [table] [images]`."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from engine.data.prepare import prepare
from engine.data.read import forget
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings

REPEATS = 3
Readers = dict[str, Callable[[], object]]


def table(folder: Path) -> tuple[Path, Readers]:
    """A CSV of a million rows and 50 columns."""
    path = folder / "table.csv"
    if not path.exists():
        random = np.random.default_rng(0)
        columns = {f"x{place}": random.normal(size=1_000_000).round(4) for place in range(49)}
        pl.DataFrame({**columns, "y": random.integers(0, 2, 1_000_000)}).write_csv(path)
    return path, {
        "Polars, to a frame": lambda: pl.read_csv(path),
        "Polars, to float32 rows": lambda: pl.read_csv(path).cast(pl.Float32).to_numpy(order="c"),
    }


def images(folder: Path) -> tuple[Path, Readers]:
    """50,000 colour PNGs of 32×32 in ten folders."""
    path = folder / "images"
    if not path.exists():
        random = np.random.default_rng(0)
        for row in range(50_000):
            (path / str(row % 10)).mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray(random.integers(0, 256, (32, 32, 3), np.uint8))
            picture.save(path / str(row % 10) / f"{row}.png", compress_level=1)
    return path, {"Pillow": lambda: np.stack([np.asarray(Image.open(file)) for file in path.glob("*/*.png")])}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(path: Path, bare: Readers) -> None:
    settings, reports = DataSettings(source=str(path)), list[float]()

    def load() -> None:
        reports[:] = [time.perf_counter()]
        prepare(settings, TargetUse(classes=True), progress=lambda step, share: reports.append(time.perf_counter()))

    times: dict[str, list[float]] = {name: [] for name in [*bare, "Gradwire", "Gradwire, already read"]}
    for _ in range(REPEATS):
        forget()
        for name, reader in bare.items():
            times[name].append(seconds(reader))
        times["Gradwire"].append(seconds(load))
        silence = np.diff(reports).max()
        times["Gradwire, already read"].append(seconds(load))
    for name, taken in times.items():
        ratio = f"Gradwire takes {min(times['Gradwire']) / min(taken):.2f}×" if name in bare else ""
        print(f"  {name:26}{min(taken):6.2f} s  {ratio}")
    print(f"  {'Longest wait to cancel':26}{silence:6.2f} s")


def main() -> None:
    cases = {"table": table, "images": images}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--folder", type=Path, help="keep the generated data here, for another run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.cases:
            print(cases[name].__doc__)
            measure(*cases[name](arguments.folder or Path(scratch)))


if __name__ == "__main__":
    main()

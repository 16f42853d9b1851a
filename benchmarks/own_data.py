"""The user's own data, through the window: `python -m benchmarks.own_data [CASE …]`.

Each figure is the seconds until the result is there and, in brackets, the longest wait of the window in milliseconds.
"""

import argparse
import gc
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from PySide6.QtCore import QPointF, QSettings

from benchmarks.driver import Driver, graph_file
from benchmarks.features import Timing, timed
from benchmarks.loading import mixed, pictures
from engine.insight.predict_queries import WriteReport
from engine.live.messages import Control
from gui.data.opening import open_data
from gui.data.painting import Brush
from gui.data.preview import PreviewDialog

TABLES = {"usual": (10_000, 50), "rows": (100_000, 50), "many-rows": (1_000_000, 50), "columns": (10_000, 500)}
IMAGES = {"images": 2000, "many-images": 20_000}
POINTS = {"points": 500, "more-points": 5000, "many-points": 50_000}


def write_table(path: Path, rows: int, columns: int) -> None:
    frame = mixed(rows)
    more = np.random.default_rng(3).normal(size=(columns - frame.width, rows)).round(4)
    frame.with_columns(pl.Series(f"z{place}", values) for place, values in enumerate(more)).write_csv(path)


def of_data(driver: Driver, path: Path) -> Iterator[Timing]:
    window, link, out = driver.window, driver.link, path.with_name("out")

    def dialog() -> Any:
        return driver.app.activeModalWidget() if isinstance(driver.app.activeModalWidget(), PreviewDialog) else None

    yield "preview", partial(open_data, window.bench, path), lambda: dialog() and dialog().network.isEnabled()
    yield "change", partial(dialog().task.edited.emit, "classes", False), lambda: dialog().network.isEnabled()
    run = link.status.run
    yield "suggest", dialog().network.click, lambda: link.status.run != run and link.status.trained
    timed(partial(link.send, Control("pause")), lambda: link.settled)
    yield "panel", partial(driver.panel, "predict"), lambda: True
    panel, done = driver.panel("predict"), list[object]()
    with patch("gui.predict.panel.ask_save_path", return_value=out.with_suffix(".csv")):
        yield "predict", partial(panel.predict_file, path), lambda: not panel.job.running
    yield "score", partial(panel.score_file, path), lambda: panel.scored
    yield "report", partial(link.ask, WriteReport(out.with_suffix(".html"), "net"), done.append), lambda: done
    driver.panel("boundary")


def of_points(driver: Driver, folder: Path, samples: int) -> Iterator[Timing]:
    driver.open(graph_file(folder, "spiral", samples=samples))
    plot, link = driver.panel("boundary").plot, driver.link
    brush: Any = driver.panel("boundary").findChild(Brush)
    timed(lambda: None, lambda: brush.usable)
    timed(partial(link.send, Control("train")), lambda: link.status.trained)
    yield "brush", brush.toggle.click, lambda: brush._erasable
    middle = QPointF(plot.viewport().rect().center())

    def stroke(erasing: bool) -> None:
        brush._begin(middle - QPointF(60, 0), erasing)
        brush._reach(middle + QPointF(60, 0))
        brush._end()

    for title, erasing in ("paint", False), ("erase", True):
        yield title, partial(stroke, erasing), partial(lambda rows: link.data.rows != rows, link.data.rows)
    timed(partial(link.send, Control("pause")), lambda: link.settled)


def main() -> None:
    known = [*TABLES, *IMAGES, *POINTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=known, metavar="CASE", help=", ".join(known))
    cases = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as scratch:
        QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, scratch)
        driver = Driver()
        gc.freeze()  # As at the app's start.
        driver.open(graph_file(Path(scratch), "spiral"))
        for name in cases:
            (folder := Path(scratch, name)).mkdir()
            path = folder / ("data.csv" if name in TABLES else "pictures")
            if name not in POINTS:
                write_table(path, *TABLES[name]) if name in TABLES else pictures(path, IMAGES[name])
            print(f"{name}:", end="")
            for title, act, done in (
                of_points(driver, folder, POINTS[name]) if name in POINTS else of_data(driver, path)
            ):
                seconds, wait = timed(act, done)
                print(f"  {title} {seconds:.2f} ({1000 * wait:.0f})", end="", flush=True)
            print()
        driver.window.close()


if __name__ == "__main__":
    main()

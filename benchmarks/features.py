"""Lessons, sweeps, exports, import, save and open, through the window: `python -m benchmarks.features [CASE …]`.

Each figure is the seconds until the result is there and, in brackets, the longest wait of the window in milliseconds.
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from unittest.mock import patch

from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.commands import Case, write_graph, write_table
from engine.live.messages import Control
from gui import theme
from gui.exchange import feature as exchange
from gui.lessons.catalog import lessons
from gui.lessons.course import Course
from gui.lessons.gallery import Gallery
from gui.shell.window import Window

USUAL = Case(layers=6, units=128)
NETS = {
    "usual": USUAL,
    "rows": replace(USUAL, rows=100_000),
    "nodes": replace(USUAL, layers=60, units=40),
    "weights": replace(USUAL, units=420),
    "many-nodes": replace(USUAL, rows=1000, layers=600, units=12),
    "many-weights": replace(USUAL, rows=1000, units=1320),
}
SWEEPS = {"sweep": (10, 1000), "sweep-rows": (10, 10_000), "candidates": (100, 1000), "many-candidates": (1000, 100)}
"""Candidates and rows."""
Timing = tuple[str, Callable[[], object], Callable[[], object]]
"""A name, what to do, and how to tell that it is done."""


def timed(act: Callable[[], object], done: Callable[[], object]) -> tuple[float, float]:
    loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    ticks, ends = [time.perf_counter()], list[float]()

    def tick() -> None:
        ticks.append(time.perf_counter())
        if ends and len(ends) < 2 and done():
            ends.append(ticks[-1])
        if len(ends) == 2 and ticks[-1] > ends[1] + 0.1:  # The result has yet to be painted.
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    QTimer.singleShot(0, lambda: (act(), ends.append(time.perf_counter())))
    loop.exec()
    timer.stop()
    return ends[1] - ticks[0], max(b - a for a, b in pairwise(ticks))


def open_net(window: Window, case: Case, folder: Path) -> None:
    write_table(case, folder / "data.csv")
    write_graph(case, folder / "net.gradwire")
    timed(partial(window.files.open, folder / "net.gradwire"), lambda: window.link.settled)


def of_lessons(window: Window) -> Iterator[Timing]:
    gallery: list[Gallery] = []
    yield "gallery", lambda: (gallery.append(Gallery(window)), gallery[0].show()), lambda: True
    gallery[0].close()
    for lesson in lessons():
        yield lesson.name, partial(Course(window.bench).open, lesson), lambda: window.link.settled


def of_net(window: Window, case: Case, folder: Path) -> Iterator[Timing]:
    link, files, bench = window.link, window.files, window.bench
    open_net(window, case, folder)
    timed(partial(link.send, Control("epoch")), lambda: link.settled)
    yield "save", files.save, lambda: True
    yield "open", partial(files.open, folder / "net.gradwire"), lambda: link.settled
    for form in exchange.FORMS:
        path = folder / exchange.file_name(bench, form)
        with patch.object(exchange, "ask_save_path", return_value=path):
            yield form, partial(exchange.export, bench, form), path.exists
    code: Any = window.docks.widget("code")
    code.text.clear()
    yield "code", partial(window.docks.show, "code"), lambda: code.text.blockCount() > 1
    window.docks.show("boundary")
    yield "import", partial(files.open, folder / "net.onnx"), lambda: files.path is None and link.settled


def of_sweep(window: Window, candidates: int, rows: int, folder: Path) -> Iterator[Timing]:
    open_net(window, Case(rows=rows, layers=1, units=16), folder)
    panel: Any = window.docks.widget("sweep")
    yield "set up", partial(panel.set_up, "training", "learning_rate"), lambda: True
    panel.dialog.editors[0].values.setText(f"0.001..0.1:{candidates}")
    yield "run", panel.dialog.start.click, lambda: not panel.runner.running
    assert panel.runner.table.best and not panel.runner.ending
    yield "save", window.files.save, lambda: True
    yield "open", partial(window.files.open, folder / "net.gradwire"), lambda: window.link.settled
    yield "show", partial(window.docks.show, "sweep"), lambda: True
    yield "apply", panel.apply.click, lambda: window.link.settled


def main() -> None:
    known = ["lessons", *NETS, *SWEEPS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=known, metavar="CASE", help=", ".join(known))
    cases = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as scratch, patch("gui.shell.files.Files.may_close", return_value=True):
        QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, scratch)
        theme.install(QApplication([]))
        window = Window()
        window.show()
        gc.freeze()  # As at the app's start.
        timed(partial(window.files.open_copy, lessons()[0].path), lambda: window.link.settled)
        for name in cases:
            (folder := Path(scratch, name)).mkdir()
            if name in NETS:
                timings = of_net(window, NETS[name], folder)
            else:
                timings = of_sweep(window, *SWEEPS[name], folder) if name in SWEEPS else of_lessons(window)
            print(f"{name}:", end="")
            for title, act, done in timings:
                seconds, wait = timed(act, done)
                print(f"  {title} {seconds:.2f} ({1000 * wait:.0f})", end="", flush=True)
            print()
        window.close()


if __name__ == "__main__":
    main()

"""How long each view, the debugger, going back and the animation take in the window, as the input grows tenfold.

python -m benchmarks.views [--only NET ...]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.driver import VIEWS, Driver, graph_file

TRAINING_SECONDS = 2
TENFOLD = 10**0.5
"""Layers this much wider have ten times the weights."""
CASES: dict[str, dict[str, Any]] = {
    "spiral": {"name": "spiral"},
    "rows": {"name": "spiral", "samples": 5000},
    "weights": {"name": "spiral", "wider": TENFOLD},
    "lenet": {"name": "lenet"},
    "wide-lenet": {"name": "lenet", "wider": TENFOLD},
}


def tasks(driver: Driver, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each ends when its result is drawn or written. One that gives False does not suit the net."""
    from gui.views.timeline import TimelineBar

    window, link = driver.window, driver.link

    def debug() -> None:
        panel = driver.panel("debugger")
        before = panel.answer
        panel.step(1)
        driver.wait(lambda: panel.answer is not before)
        panel.repaint()

    def check() -> None:
        button = driver.panel("debugger").check
        button.click()
        driver.wait(button.isEnabled)

    def go_back() -> None:
        panel = driver.panel("errors")
        before, slider = panel.answer, panel.findChild(TimelineBar).slider
        slider.setValue(slider.maximum() // 2)
        driver.wait(lambda: link.settled and panel.answer is not before)
        window.repaint()

    def animate() -> bool:
        path, command = folder / "boundary.gif", window.commands["Boundary as an animated GIF…"]
        if link.data.encoder is None or link.data.encoder.pixels:
            return False
        path.unlink(missing_ok=True)
        with mock.patch("gui.views.history.ask_save_path", return_value=path):
            command.trigger()
        driver.wait(path.exists)
        return True

    yield from ((view, partial(driver.show, view)) for view in VIEWS if view not in ("Boundary", "Findings"))
    driver.show("Debugger")
    yield "Debugger: next step", debug
    yield "Debugger: check gradients", check
    driver.show("Confusion")
    driver.panel("errors")
    yield "Animated GIF", animate
    driver.wait(seconds=0.3)
    yield "Going back half way", go_back


def milliseconds(driver: Driver, folder: Path, case: str) -> dict[str, str]:
    driver.open(graph_file(folder, **CASES[case]))
    driver.window.train_bar.control("train")
    driver.wait(seconds=TRAINING_SECONDS)
    driver.window.train_bar.control("pause")
    driver.wait(lambda: driver.link.settled)
    found = {}
    for name, task in tasks(driver, folder):
        driver.wait(seconds=0.1)
        start = time.perf_counter()
        found[name] = "–" if task() is False else f"{(time.perf_counter() - start) * 1000:,.0f}"
        driver.window.canvas.thumbnail_left.emit()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    cases = parser.parse_args().only
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_STATE_HOME"] = scratch
        driver = Driver()
        columns = [milliseconds(driver, Path(scratch), case) for case in cases]
        driver.window.close()
    print(f"| Milliseconds | {' | '.join(cases)} |\n|{'---|' * (1 + len(cases))}")
    for name in columns[0]:
        if set(cells := [column[name] for column in columns]) != {"–"}:
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

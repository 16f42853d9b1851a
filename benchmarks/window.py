"""How quick the window is. Needs a display; on a machine with none, run it under `xvfb-run`.

python -m benchmarks.window [--only PART ...] [--view NAME ...] [--rounds N] [--minutes M]
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.driver import NETS, VIEWS, Driver, graph_file

ROOT = Path(__file__).resolve().parent.parent
SECONDS, RATE_SECONDS = 3, 2
HEADING = (
    "| Net | View | 99th-percentile frame, ms | Idle | Ratio | Epochs a second | Of the command's rate |\n|"
    + "---|" * 7
)

# Each prints a line when a plot is first painted, and leaves.
_ON_FIRST_PAINT = """
import os, sys
def tell_when_painted():
    import pyqtgraph as pg
    paint = pg.GraphicsView.paintEvent
    def painted(self, event):
        paint(self, event)
        if READY(self):
            print(flush=True)
            os._exit(0)
    pg.GraphicsView.paintEvent = painted
"""
_BARE = """
from PySide6.QtWidgets import QApplication, QMainWindow
import pyqtgraph as pg
tell_when_painted()
app = QApplication([]); window = QMainWindow(); window.setCentralWidget(pg.PlotWidget())
window.resize(1366, 768); window.show(); app.exec()
"""
_OURS = """
import gui.start
Trainer = gui.start.TrainerProcess
def trainer_then_hook():
    trainer = Trainer()
    import gc; gc.disable()
    import engine.live.messages, PySide6.QtWidgets
    tell_when_painted()
    return trainer
gui.start.TrainerProcess = trainer_then_hook
if SHOWN:
    from PySide6.QtWidgets import QApplication
    def leave(app):
        app.processEvents(); print(flush=True); os._exit(0)
    QApplication.exec = leave
gui.start.start(None)
"""


def start_up(rounds: int) -> None:
    programs = {
        "bare window": "READY = lambda plot: True" + _ON_FIRST_PAINT + _BARE,
        "window shown": "SHOWN = True; READY = lambda plot: False" + _ON_FIRST_PAINT + _OURS,
        "first boundary": "SHOWN = False; READY = lambda plot: getattr(plot, 'response', 0)" + _ON_FIRST_PAINT + _OURS,
    }
    times: dict[str, list[float]] = {name: [] for name in programs}
    # As pip does when it installs, and as the libraries on both sides already are.
    for package in ("engine", "gui"):
        compileall.compile_dir(ROOT / package, quiet=1)
    for _ in range(rounds):
        for name, program in programs.items():
            start = time.perf_counter()
            with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT, stdout=subprocess.PIPE) as process:
                assert process.stdout and process.stdout.readline()
                times[name].append(time.perf_counter() - start)
            time.sleep(0.3)
    bare = statistics.median(times["bare window"])
    for name, seconds in times.items():
        print(f"start-up, {name}: {statistics.median(seconds):.2f} s, {statistics.median(seconds) / bare:.1f}× bare")


def command_rate(path: Path, epochs: int) -> float:
    out = path.with_name("out.safetensors")
    arguments = [sys.executable, "main.py", "train", str(path), "--epochs", str(epochs), "--out", str(out), "--json"]
    trained = json.loads(subprocess.run(arguments, cwd=ROOT, capture_output=True, check=True).stdout)
    out.unlink()
    return trained["epochs"] / trained["seconds"]


def frames(driver: Driver) -> float:
    """The 99th percentile, in ms, from when a frame was due until the whole window has been drawn again."""
    from PySide6.QtCore import Qt, QTimer

    times, due = [], time.perf_counter()
    timer = QTimer(singleShot=True, timerType=Qt.TimerType.PreciseTimer)

    def frame() -> None:
        nonlocal due
        driver.window.repaint()
        times.append(time.perf_counter() - due)
        due = time.perf_counter() + 0.01
        timer.start(10)

    timer.timeout.connect(frame)
    timer.start(0)
    driver.wait(seconds=SECONDS)
    timer.stop()
    return float(np.percentile(times[5:], 99) * 1000)


def rate(driver: Driver) -> float:
    """Epochs a second."""
    seen: list[tuple[float, float]] = []

    def note() -> None:
        seen.append((time.perf_counter(), driver.link.status.epoch))

    driver.link.status_changed.connect(note)
    driver.wait(seconds=RATE_SECONDS)
    driver.link.status_changed.disconnect(note)
    return (seen[-1][1] - seen[0][1]) / (seen[-1][0] - seen[0][0])


def edit_to_boundary(driver: Driver, units: int) -> float:
    plot = driver.panel("boundary").plot
    before, start = plot.response, time.perf_counter()
    driver.window.document.set_settings(["n1"], {"units": units})
    driver.wait(lambda: plot.response is not before)
    plot.repaint()
    return time.perf_counter() - start


def jax_compile_seconds(units: int) -> float:
    import jax

    def loss(layers: list[Any], x: Any, y: Any) -> Any:
        for weight, bias in layers[:-1]:
            x = jax.numpy.tanh(x @ weight + bias)
        return -(jax.nn.log_softmax(x @ layers[-1][0] + layers[-1][1]) * y).sum(axis=1).mean()

    def step(layers: list[Any], x: Any, y: Any) -> Any:
        return jax.tree.map(lambda weight, gradient: weight - 0.03 * gradient, layers, jax.grad(loss)(layers, x, y))

    layers = [(np.ones(shape, "f"), np.ones(shape[1], "f")) for shape in ((2, units), (units, 8), (8, 2))]
    start = time.perf_counter()
    jax.jit(step).lower(layers, np.ones((10, 2), "f"), np.ones((10, 2), "f")).compile()
    return time.perf_counter() - start


def training(driver: Driver, path: Path, view: str, rounds: int) -> None:
    """Prints a row of a table, unless the view does not suit the net."""
    driver.open(path)
    if not driver.show(view):
        return
    driver.wait(seconds=0.3)
    rows = []
    for _ in range(rounds):
        idle = frames(driver)
        driver.window.train_bar.control("train")
        driver.wait(seconds=0.3)
        ours, busy = rate(driver), frames(driver)
        driver.window.train_bar.control("pause")
        driver.wait(lambda: driver.link.settled)
        driver.wait(seconds=0.2)
        rows.append((idle, busy, ours, command_rate(path, max(1, round(ours * RATE_SECONDS)))))
    idle, busy, ours, command = np.median(rows, axis=0)
    share = ours / command
    print(
        f"| {path.stem} | {view} | {busy:.1f} | {idle:.1f} | {busy / idle:.2f} | {ours:,.0f} | {share:.0%} |",
        flush=True,
    )


def memory(driver: Driver, path: Path, minutes: int) -> None:
    import psutil

    driver.open(path)
    driver.window.train_bar.control("train")
    for minute in range(1, minutes + 1):
        driver.wait(seconds=60)
        sizes = [psutil.Process(pid).memory_info().rss / 1e6 for pid in (None, driver.link.process.pid)]
        print(f"minute {minute}: window {sizes[0]:.0f} MB, trainer {sizes[1]:.0f} MB, step {driver.link.status.step:,}")


def main() -> None:
    parts = ("start", *NETS, "edit")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--view", nargs="+", choices=VIEWS, default=VIEWS, metavar="NAME", help=", ".join(VIEWS))
    parser.add_argument("--minutes", type=int, help="instead, train flat out for this long and report memory")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_STATE_HOME"] = scratch
        graphs = {name: graph_file(Path(scratch), name) for name in NETS}
        if "start" in options.only and not options.minutes:
            start_up(options.rounds)
        driver = Driver()
        if options.minutes:
            memory(driver, graphs["spiral"], options.minutes)
        else:
            for name in (name for name in graphs if name in options.only):
                print(HEADING)
                for view in options.view:
                    training(driver, graphs[name], view, options.rounds)
            if "edit" in options.only:
                driver.open(graphs["spiral"])
                ours = statistics.median(edit_to_boundary(driver, units) for units in range(9, 24)) * 1000
                theirs = statistics.median(jax_compile_seconds(units) for units in range(9, 16)) * 1000
                print(f"edit to drawn boundary: {ours:.0f} ms, {ours / theirs:.2f} of JAX's {theirs:.0f} ms to compile")
        driver.window.close()


if __name__ == "__main__":
    main()

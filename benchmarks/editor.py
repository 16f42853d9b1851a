"""How the editor's frames and features grow with the graph. Needs a display, or QT_QPA_PLATFORM=offscreen.

python -m benchmarks.editor frames
python -m benchmarks.editor features [--shapes chain blocks fan heap] [--sizes 100 1000 10000]
"""

import argparse
import gc
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from PySide6.QtCore import QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.graph.blocks import Piece
from engine.graph.document import End, Graph, Group
from engine.graph.file import format_graph
from engine.ir.schema import Schema
from gui import theme
from gui.canvas.figure import save_figure
from gui.canvas.view import Canvas
from gui.document.document import Document
from gui.shell.recovery import Recovery
from gui.shell.window import Window
from gui.waiting import wait_until

FRAMES = 120
SCHEMA = Schema((2,), (2,), classes=("0", "1"))
NO_KEYS = Qt.KeyboardModifier.NoModifier


def chain(piece: Piece, x: End, size: int) -> End:
    """Residual stages, one after another."""
    while len(piece.graph) + 3 <= size:
        x = piece.add("add", piece.add("relu", piece.add("affine", x)), x)
    return x


def blocks(piece: Piece, x: End, size: int) -> End:
    """Groups of four branches and a concat."""
    groups = []
    while len(piece.graph) + 10 <= size:
        layers = [piece.add("affine", x) for _ in range(4)]
        bends = [piece.add("relu", layer) for layer in layers]
        joined = piece.add("concat", *bends)
        x = piece.add("dropout", joined)
        groups.append(Group(f"Block {len(groups)}", tuple(key for key, _ in (*layers, *bends, joined, x))))
    piece.graph.groups = tuple(groups)
    return x


def fan(piece: Piece, x: End, size: int) -> End:
    """One node feeds every branch, and one takes them all in."""
    return piece.add("add", *(piece.add("tanh", piece.add("affine", x)) for _ in range((size - 3) // 2)))


def heap(piece: Piece, x: End, size: int) -> End:
    """Loose nodes, each with a problem to show."""
    while len(piece.graph) < size:
        piece.add(("affine", "relu", "conv", "pool")[len(piece.graph) % 4])
    return x


SHAPES = {shape.__name__: shape for shape in (chain, blocks, fan, heap)}


def make(shape: str, size: int) -> Graph:
    """With no positions, between an input and a loss."""
    piece = Piece()
    piece.add("input")
    x = SHAPES[shape](piece, piece.add("affine", ("input", "x")), size - 2)
    piece.add("softmax_loss", piece.add("affine", x, units="auto"), name="loss")
    piece.graph.connect(piece.graph.new_wire(("input", "y"), ("loss", "target")))
    return piece.graph


def frame_ms(canvas: Canvas, start: QPoint, button: Qt.MouseButton) -> float:
    """The mean time from a mouse move to the painted frame, on a drag out and back."""
    window, times = canvas.windowHandle(), []
    QTest.mousePress(window, button, NO_KEYS, start)
    for step in range(1, FRAMES + 1):
        began = time.perf_counter()
        QTest.mouseMove(window, start + QPoint(4, 2) * min(step, FRAMES - step))
        QApplication.processEvents()
        times.append(time.perf_counter() - began)
    QTest.mouseRelease(window, button, NO_KEYS, start)
    return 1000 * statistics.fmean(times)


def frames(canvas: Canvas, size: int) -> dict[str, float]:
    canvas.document.load(make("chain", size))
    canvas.document.set_schema(SCHEMA)
    document, results = canvas.document, {}
    canvas.snaps = False
    middle = [node.key for node in document.graph.nodes() if node.type == "affine"][size // 6]
    for view in ("at 100%", "fitted to the view"):
        canvas.fit()
        card = canvas.scene.cards[middle]
        if view == "at 100%":
            canvas.zoom(1 / canvas.camera.zoom)
            canvas.pan(canvas.visible_area().center() - card.rect.center())
        start = canvas.camera.to_view(card.header.center()).toPoint()
        document.select([middle])
        QApplication.processEvents()
        results[f"Pan, {view}"] = frame_ms(canvas, start, Qt.MouseButton.MiddleButton)
        results[f"Drag a node, {view}"] = frame_ms(canvas, start, Qt.MouseButton.LeftButton)
        document.select(node.key for node in document.graph.nodes())
        QApplication.processEvents()
        results[f"Drag all, {view}"] = frame_ms(canvas, start, Qt.MouseButton.LeftButton)
    return results


def print_frames() -> None:
    canvas = Canvas(Document())
    canvas.resize(1000, 560)
    canvas.show()
    QTest.qWaitForWindowExposed(canvas)
    rounds = [(frames(canvas, 20), frames(canvas, 1000)) for _ in range(3)]
    small, large = ({name: min(pair[side][name] for pair in rounds) for name in rounds[0][0]} for side in (0, 1))
    print("| Milliseconds a frame | 20 nodes | 1,000 nodes | Ratio |\n|---|---|---|---|")
    for name, ms in small.items():
        print(f"| {name} | {ms:.2f} | {large[name]:.2f} | {large[name] / ms:.1f} |")


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """The seconds until the result is on the screen, and the longest that the window stood still meanwhile."""
    gc.collect()
    ticks, timer = [time.perf_counter()], QTimer(interval=5)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    work()
    for _ in range(3):
        QApplication.processEvents()
    ticks.append(time.perf_counter())
    return ticks[-1] - ticks[0], max(later - earlier for earlier, later in pairwise(ticks))


def features(window: Window, path: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """What to time. Whatever happens between two of these only sets the stage."""
    document, canvas, files = window.document, window.canvas, window.files

    def command(title: str) -> Callable[[], None]:
        window.commands.refresh()
        return window.commands[title].trigger

    def type_in(title: str, text: str) -> None:
        command(title)()
        QTest.keyClicks(canvas.prompts.popup.focusProxy(), text + "\r")

    def autosave() -> None:
        recovery.autosave()
        wait_until(lambda: any(root.glob("*/about.json")))

    def recover() -> None:
        with patch("gui.shell.recovery.choose", return_value="Recover"):
            assert recovery.offer()

    yield "Open and lay out", partial(files.open, path)
    yield "Save", command("Save")
    yield "Open", partial(files.open, path)
    yield "Show the shapes", partial(document.set_schema, SCHEMA)
    yield "Zoom", command("Zoom in")
    yield "Find by name", partial(type_in, "Find by name…", "affine_9")
    yield "Pan, with the minimap", command("Pan left")
    yield "Select one, with the inspector", partial(document.select, ["affine"])
    busiest = max(document.graph.nodes(), key=lambda node: len(document.graph.wires_into(node.key)))
    yield "Select the node with most inputs", partial(document.select, [busiest.key])
    document.select(["affine"])
    yield "Move one", command("Move down")
    yield "Change a setting", partial(document.set_settings, ["affine"], {"l2": 0.1})
    yield "Add a node", partial(type_in, "Search…", "tanh")
    command("Undo")()
    root = path.with_suffix(".recovery")
    recovery = Recovery(window.bench, root)
    yield "Autosave", autosave
    left = {file.name: file.read_bytes() for file in root.glob("*/*") if file.name != "lock"}
    (root / "killed").mkdir()
    for name, content in left.items():
        (root / "killed" / name).write_bytes(content)
    yield "Recover", recover
    recovery.close()
    document.set_schema(SCHEMA)
    yield "Select all", command("Select all")
    yield "Move all", command("Move down")
    yield "Lay out", command("Arrange")
    yield "Copy", command("Copy")
    for title in ("Bypass", "Delete and reconnect", "Wire in selected order"):
        steps = document.undo_stack.index()
        yield title, command(title)
        document.undo_stack.setIndex(steps)
        command("Select all")()
    document.select(node.key for node in document.graph.nodes() if node.type == "affine")
    yield "Replace every layer", partial(type_in, "Replace with…", "dropout")
    command("Undo")()
    command("Select all")()
    yield "Summary of all", partial(window.docks.show, "summary")
    window.docks.show("errors")
    yield "Group", command("Group")
    yield "Collapse", command("Collapse or expand")
    for _ in range(2):
        command("Undo")()
    yield "Delete", command("Delete")
    yield "Undo", command("Undo")
    yield "Redo", command("Redo")
    yield "Paste", command("Paste")
    yield "Duplicate", command("Duplicate")
    assert document.undo_stack.undoText() == "Duplicate"
    command("Undo")()
    for kind in ("svg", "png"):
        yield f"Export {kind.upper()}", partial(save_figure, path.with_suffix(f".{kind}"), document.graph, SCHEMA)
    files.new()


def print_features(shapes: list[str], sizes: list[int], folder: Path) -> None:
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    window = Window()
    window.files.may_close = lambda: True
    window.resize(1366, 768)
    window.show()
    QTest.qWaitForWindowActive(window)
    gc.freeze()  # As the app does once it has started.
    columns = {}
    for shape, size in [("chain", 30), *((shape, size) for shape in shapes for size in sizes)]:
        path = folder / f"{shape}{len(columns)}.gradwire"
        path.write_bytes(format_graph(make(shape, size), folder))
        columns[f"{shape}, {size:,}"] = {name: timed(work) for name, work in features(window, path)}
    window.close()
    warming = columns.pop("chain, 30")
    print(f"| Seconds (longest standstill) | {' | '.join(columns)} |\n|---|" + "---|" * len(columns))
    for name in warming:
        print(f"| {name} | " + " | ".join("{:.2f} ({:.2f})".format(*each[name]) for each in columns.values()) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("frames", "features"))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["chain"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    options = parser.parse_args()
    app = QApplication([])
    theme.install(app)
    if options.what == "frames":
        print_frames()
    else:
        with TemporaryDirectory() as folder:
            print_features(options.shapes, options.sizes, Path(folder))


if __name__ == "__main__":
    main()

"""How the editor's frames and bulk edits grow with the graph. Needs a display, or QT_QPA_PLATFORM=offscreen.

python -m benchmarks.editor [--sizes 100 1000 10000]
"""

import argparse
import gc
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.graph.blocks import Piece
from engine.graph.document import Graph
from engine.graph.file import format_graph, parse_graph
from engine.ir.schema import Schema
from gui import theme
from gui.canvas.view import Canvas
from gui.document import clipboard, placing
from gui.document.document import Document

FRAMES = 120
SCHEMA = Schema((2,), (2,), classes=("0", "1"))
NO_KEYS = Qt.KeyboardModifier.NoModifier


def network(size: int) -> bytes:
    """A file with no positions: an input, residual stages of affine, ReLU and add, and a loss."""
    piece = Piece()
    piece.add("input")
    x = piece.add("affine", ("input", "x"))
    while len(piece.graph) + 5 <= size:
        x = piece.add("add", piece.add("relu", piece.add("affine", x)), x)
    while len(piece.graph) + 2 < size:
        x = piece.add("tanh", x)
    piece.add("softmax_loss", piece.add("affine", x, units="auto"), name="loss")
    piece.graph.connect(piece.graph.new_wire(("input", "y"), ("loss", "target")))
    return format_graph(piece.graph, Path.cwd())


def seconds(work: Callable[[], object]) -> float:
    """Until the result is on the screen."""
    gc.collect()
    start = time.perf_counter()
    work()
    QApplication.processEvents()
    QApplication.processEvents()
    return time.perf_counter() - start


def open_file(canvas: Canvas, content: bytes) -> None:
    canvas.document.load(parse_graph(content, Path.cwd()))
    canvas.document.set_schema(SCHEMA)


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
    open_file(canvas, network(size))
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


def bulk(canvas: Canvas, size: int) -> dict[str, float]:
    document, content = canvas.document, network(size)
    document.load(Graph())
    results = {"Open": seconds(partial(open_file, canvas, content))}
    results["Move one node"] = seconds(partial(placing.move, document, ["affine"], 0, 16))
    results["Change a setting"] = seconds(partial(document.set_settings, ["affine"], {"l2": 0.1}))
    placing.move(document, [node.key for node in document.graph.nodes()], 0, 64)
    results["Lay out"] = seconds(partial(placing.arrange, document))
    QGuiApplication.clipboard().setText(format_graph(document.graph, Path.cwd()).decode())
    document.load(Graph())
    document.set_schema(SCHEMA)
    results["Paste"] = seconds(lambda: (clipboard.paste(document, QPointF()), canvas.reveal()))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    sizes = parser.parse_args().sizes
    app = QApplication([])
    theme.install(app)
    canvas = Canvas(Document())
    canvas.resize(1000, 560)
    canvas.show()
    QTest.qWaitForWindowExposed(canvas)
    rounds = [(frames(canvas, 20), frames(canvas, 1000)) for _ in range(3)]
    small, large = ({name: min(pair[side][name] for pair in rounds) for name in rounds[0][0]} for side in (0, 1))
    print("| Milliseconds a frame | 20 nodes | 1,000 nodes | Ratio |\n|---|---|---|---|")
    for name, ms in small.items():
        print(f"| {name} | {ms:.2f} | {large[name]:.2f} | {large[name] / ms:.1f} |")
    rows = [bulk(canvas, size) for size in sizes]
    print("\n| Seconds | " + " | ".join(f"{size:,} nodes" for size in sizes) + " |\n|---|" + "---|" * len(sizes))
    for name in rows[0]:
        print(f"| {name} | " + " | ".join(f"{row[name]:.3f}" for row in rows) + " |")


if __name__ == "__main__":
    main()

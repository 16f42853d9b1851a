"""Driving the canvas with real mouse and key events, sent through its window."""

from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QHBoxLayout, QMainWindow, QWidget

from engine.graph.file import format_graph
from engine.ir.schema import Schema
from gui.actions import Actions
from gui.canvas.view import Canvas
from gui.document.document import Document
from gui.panels.palette import Palette
from tests.support import nets

LEFT, RIGHT, MIDDLE = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton, Qt.MouseButton.MiddleButton
NONE, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
CONTROL, ALT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.AltModifier
POINTS = Schema((2,), (3,), ("x1", "x2"), ("x1", "x2"), ("a", "b", "c"))
DIGITS = Schema((1, 28, 28), (10,), classes=tuple("0123456789"))
CHAIN = ["data.x>first", "first>bend", "bend>scores", "scores>loss.prediction", "data.y>loss.target"]


def graph_of(nodes, wires=()):
    """`nodes` maps an id to a type, or to a type and settings. A wire is written "from>to"."""
    return nets.graph_of(nodes, [wire.split(">") for wire in wires])


def chain(**loose):
    nodes = {
        "data": "input",
        "first": ("affine", {"units": 8}),
        "bend": "tanh",
        "scores": ("affine", {"units": "auto"}),
        "loss": "softmax_loss",
    }
    return graph_of(nodes | loose, CHAIN)


def file_of(graph):
    return format_graph(graph, Path.cwd())


def wires_of(graph):
    """In file order, written as for `graph_of`."""

    def end(end, ports):
        return graph[end[0]].id + (f".{end[1]}" if len(ports) > 1 else "")

    return [
        f"{end(wire.source, graph[wire.source[0]].outputs)}>{end(wire.target, graph[wire.target[0]].inputs)}"
        for wire in graph.wires()
    ]


def editor_window(graph=None, schema=POINTS):
    """A window with only the canvas and the palette."""
    window = QMainWindow()
    document = Document(graph, window)
    document.set_schema(schema)
    canvas = Canvas(document)
    palette = Palette(document, canvas)
    window.setCentralWidget(QWidget())
    row = QHBoxLayout(window.centralWidget())
    row.addWidget(palette)
    row.addWidget(canvas, 1)
    actions = Actions(window, canvas.action_records())
    actions.fill(window.menuBar())
    canvas.state_changed.connect(actions.refresh)
    window.resize(1300, 640)
    window.show()
    window.activateWindow()
    assert QTest.qWaitForWindowActive(window)
    canvas.setFocus()
    QApplication.processEvents()
    editor = Editor(canvas, palette)
    editor.actions = actions
    return editor


class Editor:
    """Places are points in the scene, and nodes go by their ids."""

    def __init__(self, canvas, palette=None):
        self.canvas, self.palette, self.document, self.window = canvas, palette, canvas.document, canvas.window()
        self.messages = []
        canvas.message.connect(self.messages.append)

    @property
    def graph(self):
        return self.document.graph

    @property
    def wires(self):
        return set(wires_of(self.graph))

    @property
    def selected(self):
        return [self.graph[key].id for key in self.document.selection]

    @property
    def choices(self):
        return [choice.title for choice in self.canvas.prompts.popup.choices]

    def node(self, id):
        return self.graph.named(id)

    def card(self, id):
        return self.canvas.scene.cards[self.node(id).key]

    def title(self, id):
        return self.card(id).header.center()

    def output(self, id, index=0):
        return self.card(id).outputs[index].point

    def input(self, id, index=0):
        return self.card(id).inputs[index].point

    def along(self, wire, share=0.5):
        found = self.graph.wires()[wires_of(self.graph).index(wire)]
        return self.canvas.scene.links[found].path.pointAtPercent(share)

    def blank(self, across=0.5):
        """Near the foot of the view."""
        return self.canvas.camera.to_scene(QPointF(self.canvas.width() * across, self.canvas.height() - 60))

    def at(self, point):
        return self.canvas.mapTo(self.window, self.canvas.camera.to_view(point).toPoint())

    def press(self, point, button=LEFT, keys=NONE):
        QTest.mousePress(self.window.windowHandle(), button, keys, self.at(point))

    def move(self, point):
        QTest.mouseMove(self.window.windowHandle(), self.at(point))
        QApplication.processEvents()

    def release(self, point, button=LEFT, keys=NONE):
        QTest.mouseRelease(self.window.windowHandle(), button, keys, self.at(point))
        QApplication.processEvents()

    def click(self, point, button=LEFT, keys=NONE):
        self.press(point, button, keys)
        self.release(point, button, keys)

    def double_click(self, point):
        QTest.mouseDClick(self.window.windowHandle(), LEFT, NONE, self.at(point))
        QApplication.processEvents()

    def drag(self, start, end, button=LEFT, keys=NONE):
        self._drag(self.at(start), self.at(end), button, keys)

    def select(self, *ids):
        for index, id in enumerate(ids):
            self.click(self.title(id), keys=SHIFT if index else NONE)

    def palette_row(self, title):
        tree = self.palette.tree
        item = tree.findItems(title, Qt.MatchFlag.MatchExactly | Qt.MatchFlag.MatchRecursive)[-1]
        tree.scrollToItem(item)
        return tree.viewport().mapTo(self.window, tree.visualItemRect(item).center())

    def from_palette(self, title, point):
        self._drag(self.palette_row(title), self.at(point), LEFT, NONE)

    def choose(self, title):
        """Click a line of the open search."""
        rows = self.canvas.prompts.popup.list
        item = rows.item(self.choices.index(title))
        rows.scrollToItem(item)
        place = rows.viewport().mapTo(self.window, rows.visualItemRect(item).center())
        QTest.mouseClick(self.window.windowHandle(), LEFT, NONE, place)
        QApplication.processEvents()

    def keys(self, *names):
        for name in names:
            key = QKeySequence(name)[0]
            QTest.keyClick(self.window.windowHandle(), key.key(), key.keyboardModifiers())
            QApplication.processEvents()

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def search(self, text, key="Tab"):
        self.keys(key)
        self.type(text)
        self.keys("Return")

    @contextmanager
    def one_step(self):
        """What is done inside changes the file, and one undo and one redo take it back and forth exactly."""
        stack = self.document.undo_stack
        before, steps = file_of(self.graph), stack.index()
        yield
        after = file_of(self.graph)
        assert after != before and stack.index() == steps + 1
        selection = self.document.selection
        self.keys("Ctrl+Z")
        assert file_of(self.graph) == before
        self.keys("Ctrl+Shift+Z")
        assert file_of(self.graph) == after
        self.document.select(selection)

    @contextmanager
    def no_change(self):
        before, steps = file_of(self.graph), self.document.undo_stack.count()
        yield
        assert (file_of(self.graph), self.document.undo_stack.count()) == (before, steps)

    def overlaps(self):
        cards = list(self.canvas.scene.card_index)
        return [(a.name, b.name) for i, a in enumerate(cards) for b in cards[:i] if a.rect.intersects(b.rect)]

    def _drag(self, start, end, button, keys):
        handle = self.window.windowHandle()
        QTest.mousePress(handle, button, keys, start)
        for step in (1, 2, 3):
            QTest.mouseMove(handle, start + (end - start) * step / 3)
            QApplication.processEvents()
        QTest.mouseRelease(handle, button, keys, end)
        QApplication.processEvents()

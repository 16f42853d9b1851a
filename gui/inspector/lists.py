"""Lists in the inspector: columns to tick, and the wires into a node in their order."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QToolButton, QWidget

from engine.graph.document import Wire
from engine.ir.schema import shape_text
from gui import theme
from gui.document.document import Document
from gui.inspector.editors import Editor
from gui.widgets import Line, Text, beside, column, keyed

MOST_LISTED = 2000
_ROWS_SHOWN = 8
_MOST_ORDERED = 50


class _TickList(QListWidget):
    toggled = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(self._toggle)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return) and self.currentItem():
            self._toggle(self.currentItem())
        else:
            super().keyPressEvent(event)

    def _toggle(self, item: QListWidgetItem) -> None:
        self.toggled.emit(self.row(item))


class Ticks(Editor):
    """Some of a list of names or places. They are kept in the order in which they were ticked."""

    wide = True

    def __init__(self, options: Sequence[str | int], places: Sequence[str | int] = ()) -> None:
        """`places` gives the option at each place, for a value that is written as one."""
        self.list = keyed(_TickList())
        super().__init__(self.list)
        self._options, self._places = list(options), places
        self._chosen: list[Any] = []
        self._shown: list[Any] = []
        self.list.toggled.connect(self._toggle)

    def show_value(self, value: Any) -> None:
        written = value if isinstance(value, list) else [value] if isinstance(value, str) else []
        self._chosen = [self._places[v] if isinstance(v, int) and 0 <= v < len(self._places) else v for v in written]
        # A name that is not in the data stays in the list, so that it can be unticked.
        unknown = [name for name in self._chosen if name not in self._options]
        if self._shown != (shown := [*unknown, *self._options]):
            self._shown = shown
            self.list.clear()
            self.list.addItems([f"{name} (not found)" for name in unknown] + list(map(str, self._options)))
        for row, name in enumerate(shown):
            item = self.list.item(row)
            item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
            item.setCheckState(Qt.CheckState.Checked if name in self._chosen else Qt.CheckState.Unchecked)
        self.list.setFixedHeight(max(20, self.list.sizeHintForRow(0)) * min(_ROWS_SHOWN, len(shown) or 1) + 4)

    def _toggle(self, row: int) -> None:
        name = self._shown[row]
        others = [other for other in self._chosen if other != name]
        self.edited.emit(others if name in self._chosen else [*others, name], False)


class InputOrder(QWidget):
    """The wires into a node that takes many, with arrows that move each up or down."""

    def __init__(self, document: Document, key: str) -> None:
        super().__init__()
        layout = column(self, Text("Inputs, in order", "muted"))
        layout.setSpacing(0)
        wires = document.graph.wires_into(key)
        for place, title in enumerate(self.titles(document, key)):
            arrows = []
            for name, other in ("up", place - 1), ("down", place + 1):
                arrow = _arrow(name, partial(_swap, document, key, wires, place, other))
                arrow.setEnabled(0 <= other < len(wires))
                arrow.setObjectName(f"{name} {other}")
                arrows.append(arrow)
            layout.addWidget(beside(Line(f"{place + 1}.  {title}"), *arrows, grow=0))
        if len(wires) > _MOST_ORDERED:
            layout.addWidget(Line(f"and {len(wires) - _MOST_ORDERED:,} more", "muted"))

    @staticmethod
    def titles(document: Document, key: str) -> list[str]:
        titles = []
        for wire in document.graph.wires_into(key)[:_MOST_ORDERED]:
            node, signal = document.graph[wire.source[0]], document.analysis.signals.get(wire.source)
            port = f".{wire.source[1]}" * (len(node.outputs) > 1)
            titles.append(f"{node.id}{port}" + (f"  ({shape_text(signal.shape)})" if signal else ""))
        return titles


def _arrow(direction: str, run: Callable[[], None]) -> QToolButton:
    arrow = keyed(QToolButton())
    arrow.setIcon(theme.icon(f"arrow-{direction}"))
    arrow.setAccessibleName(f"Move {direction}")
    arrow.clicked.connect(lambda: run())
    return arrow


def _swap(document: Document, key: str, wires: list[Wire], one: int, other: int) -> None:
    order = list(wires)
    order[one], order[other] = order[other], order[one]
    document.reorder_inputs(key, order)

"""A table of the nodes, with the shape, parameters, multiply-adds and memory of each."""

import math
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelection, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from engine.graph.analysis import Analysis
from engine.ir.schema import shape_text
from engine.training.budget import bytes_text
from engine.training.predictions import as_text
from gui import theme
from gui.document.document import Document
from gui.widgets import having
from gui.workbench import Panel, Workbench

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Line = tuple[str, str, str, int, int, int, int]
COLUMNS = {
    "Node": "Nodes that do not run are grey, and left out of the total.",
    "Type": "",
    "Output": "The shape of one row.",
    "Parameters": "Weights and biases, frozen ones included.",
    "Multiply-adds": "For one row's forward pass.",
    "Weights": "Memory for the arrays that the node keeps. An optimiser holds up to three times as much again.",
    "Batch": "Memory for the node's output for one batch, before buffers are shared.",
}
_FIRST_NUMBER, _FIRST_SIZE = 3, 5
_TOP = QModelIndex()


def summary(analysis: Analysis) -> dict[str | None, Line]:
    """A line for each node, those that run first and in order, and under None their total. Sizes are in bytes."""
    training, rows = analysis.training, analysis.schema.rows if analysis.schema else 0
    batch = rows if training.batch_size == "all" else min(training.batch_size, rows or training.batch_size)
    lines: dict[str | None, Line] = {}
    for key in dict.fromkeys([*analysis.active, *(node.key for node in analysis.graph.nodes() if node.type != "note")]):
        node, shape = analysis.graph[key], analysis.shape(key)
        kept = sum(weight.size for weight in analysis.weights.get(key, {}).values())
        made = 0 if shape is None or node.bypassed else math.prod(shape) * batch
        names = (
            node.id,
            node.definition.title if node.definition else node.type,
            "" if shape is None else shape_text(shape),
        )
        size = training.dtype.itemsize
        lines[key] = (*names, analysis.parameters(key), analysis.multiply_adds(key), kept * size, made * size)
    totals = [sum(int(lines[key][place]) for key in analysis.active) for place in range(_FIRST_NUMBER, len(COLUMNS))]
    return {None: ("Total", "", "", totals[0], totals[1], totals[2], totals[3]), **lines} if lines else {}


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[str | None, Line]] = []
        self.running: set[str] = set()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.lines)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        title, tip = list(COLUMNS.items())[section]
        return {Role.DisplayRole: title, Role.ToolTipRole: tip, Role.TextAlignmentRole: _side(section)}.get(Role(role))

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        (key, line), place = self.lines[index.row()], index.column()
        if role == Role.DisplayRole:
            value = line[place]
            if isinstance(value, str) or not value:
                return value or "–" * (place >= _FIRST_NUMBER)
            return bytes_text(value) if place >= _FIRST_SIZE else f"{value:,}"
        if role == Role.ForegroundRole and key is not None and key not in self.running:
            return theme.theme().muted
        if role == Role.FontRole and key is None:
            return theme.font(13, bold=True)
        return _side(place) if role == Role.TextAlignmentRole else None


def _side(place: int) -> Qt.AlignmentFlag:
    flags = Qt.AlignmentFlag
    return flags.AlignVCenter | (flags.AlignRight if place >= _FIRST_NUMBER else flags.AlignLeft)


class Summary(QTableView):
    """Its selection is the canvas's. Copying gives the whole table, for a spreadsheet."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        having(self, showGrid=False, alternatingRowColors=True, wordWrap=False, tabKeyNavigation=False)
        self._document, self._source = document, _Model()
        self._watching = self._following = False
        self.setModel(self._source)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        document.analysis_changed.connect(self._refresh)
        document.selection_changed.connect(self._follow)
        self.selectionModel().selectionChanged.connect(self._lead)

    def set_watching(self, watching: bool) -> None:
        self._watching = watching
        self._refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            lines = [tuple(COLUMNS), *(line for _, line in self._source.lines)]
            QGuiApplication.clipboard().setText("\n".join("\t".join(as_text(str(c)) for c in line) for line in lines))
        else:
            super().keyPressEvent(event)

    def _refresh(self) -> None:
        if self._watching:
            analysis, model, scrolled = self._document.analysis, self._source, self.verticalScrollBar().value()
            model.beginResetModel()
            model.lines, model.running = list(summary(analysis).items()), set(analysis.active)
            model.endResetModel()
            self.verticalScrollBar().setValue(scrolled)
            self._follow()

    def _follow(self) -> None:
        if not self._watching or self._following:
            return
        chosen, selection, model = set(self._document.selection), QItemSelection(), self._source
        for row, (key, _) in enumerate(model.lines):
            if key in chosen:
                selection.select(model.index(row, 0), model.index(row, len(COLUMNS) - 1))
        self._following = True
        self.selectionModel().select(selection, self.selectionModel().SelectionFlag.ClearAndSelect)
        self._following = False

    def _lead(self) -> None:
        if not self._following:
            keys = [self._source.lines[index.row()][0] for index in self.selectionModel().selectedRows()]
            self._following = True
            self._document.select(key for key in keys if key is not None)
            self._following = False


def install(bench: Workbench) -> None:
    bench.docks.add(Panel("summary", "Summary", "bottom", partial(Summary, bench.document)))

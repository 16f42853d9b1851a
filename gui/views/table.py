"""A table of text that follows training."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QContextMenuEvent, QPixmap
from PySide6.QtWidgets import QTableView, QWidget

from engine.training.predictions import Columns
from gui.plots import export
from gui.widgets import having

Index = QModelIndex | QPersistentModelIndex
ROW_HEIGHT = 20


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.titles: list[str] = []
        self.columns: list[Sequence[str]] = []
        self.pictures: Sequence[QPixmap] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return min(map(len, self.columns), default=0)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        across = orientation == Qt.Orientation.Horizontal
        return self.titles[section] if across and role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DecorationRole and self.pictures and index.column() == 0:
            return self.pictures[index.row()]
        return self.columns[index.column()][index.row()] if role == Qt.ItemDataRole.DisplayRole else None


class Table(QTableView):
    """Rows of plain text that can be refilled often without losing their place."""

    def __init__(self, file_name: str = "table") -> None:
        super().__init__()
        self._file_name = file_name
        self.exact: Columns = []
        """What CSV export writes."""
        self.cells = _Cells(self)
        self.setModel(self.cells)
        having(self, showGrid=False, wordWrap=False, alternatingRowColors=True, focusPolicy=Qt.FocusPolicy.TabFocus)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(ROW_HEIGHT)
        having(self.horizontalHeader(), stretchLastSection=True, highlightSections=False, minimumSectionSize=24)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.horizontalHeader().setResizeContentsPrecision(12)
        self.horizontalHeader().setFixedHeight(ROW_HEIGHT + 2)

    def fill(self, columns: Mapping[str, Sequence[str]], pictures: Sequence[QPixmap] = ()) -> None:
        cells = self.cells
        reshaped = (list(columns), min(map(len, columns.values()))) != (cells.titles, cells.rowCount())
        if reshaped:
            cells.beginResetModel()
        cells.titles, cells.columns, cells.pictures = list(columns), list(columns.values()), pictures
        if reshaped:
            cells.endResetModel()
            self.resizeColumnsToContents()
        height = pictures[0].height() + 4 if pictures else max(ROW_HEIGHT, self.fontMetrics().height() + 3)
        self.verticalHeader().setDefaultSectionSize(height)
        for column in range(len(columns) - 1):
            self.setColumnWidth(column, max(self.columnWidth(column), self.sizeHintForColumn(column) + 6))
        self.viewport().update()

    def save(self, path: Path) -> None:
        export.save_table(path, self.exact)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.exact:
            export.menu(self, self._file_name, ["CSV"], self.save).popup(event.globalPos())

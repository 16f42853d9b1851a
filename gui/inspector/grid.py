"""Typing weights into a grid."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTableWidget, QTableWidgetItem, QWidget

from gui.inspector.values import number
from gui.widgets import Text, column

MOST_CELLS = 4096


class WeightGrid(QDialog):
    """The last axis runs across, and the others down."""

    def __init__(self, parent: QWidget, title: str, values: np.ndarray, inputs: tuple[str, ...] = ()) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._shape = values.shape
        self.numbers: Any = []
        """Once accepted, as nested lists."""
        flat = values.reshape(-1, values.shape[-1])
        self.table = QTableWidget(*flat.shape)
        self.table.horizontalHeader().setDefaultSectionSize(76)
        self.table.verticalHeader().setDefaultSectionSize(24)
        if len(inputs) == flat.shape[1] and values.ndim == 2:
            self.table.setHorizontalHeaderLabels(inputs)
        places = [", ".join(str(index + 1) for index in place) for place in np.ndindex(values.shape[:-1])]
        self.table.setVerticalHeaderLabels([f"unit {place}" if values.ndim == 2 else place for place in places])
        for (row, place), value in np.ndenumerate(flat):
            self._put(row, place, str(value).removesuffix(".0"))
        self.table.setCurrentCell(0, 0)
        self.message = Text(
            "The layer starts again from these numbers. A block from a spreadsheet can be pasted.", "muted"
        )
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column(self, self.table, self.message, buttons, margin=10)
        QShortcut(QKeySequence.StandardKey.Paste, self.table, self._paste)
        self.resize(min(820, max(340, 110 + 76 * flat.shape[1])), min(560, 140 + 24 * len(flat)))

    def accept(self) -> None:
        self.table.setFocus()
        values = np.empty((self.table.rowCount(), self.table.columnCount()))
        for row, place in np.ndindex(values.shape):
            item = self.table.item(row, place)
            text = item.text().strip() if item else ""
            value = number(text.replace("−", "-").replace(",", ".") or "0")
            if isinstance(value, str) or not math.isfinite(value):
                self.table.setCurrentCell(row, place)
                self.message.say(f'"{text[:40]}" is not a number.', "error")
                return
            values[row, place] = value
        self.numbers = values.reshape(self._shape).tolist()
        super().accept()

    def _put(self, row: int, place: int, text: str) -> None:
        item = QTableWidgetItem(text)
        item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
        self.table.setItem(row, place, item)

    def _paste(self) -> None:
        block = [
            line.split("\t") if "\t" in line else line.split()
            for line in QGuiApplication.clipboard().text().splitlines()
        ]
        top, left = self.table.currentRow(), self.table.currentColumn()
        if (
            top + len(block) > self.table.rowCount()
            or left + max(map(len, block), default=0) > self.table.columnCount()
        ):
            self.message.say("The pasted block does not fit here.", "error")
            return
        for row, cells in enumerate(block, top):
            for place, text in enumerate(cells, left):
                self._put(row, place, text)

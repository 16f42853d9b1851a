"""The list of keys and gestures, made from the window's own action records."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from gui.actions import MENUS, Action
from gui.widgets import having

GESTURES = (
    ("Add a node, or insert one in a wire", "Double click"),
    ("Wire, or offer what fits", "Drag from a port"),
    ("Rewire, or remove a wire", "Drag the wire's end"),
    ("Splice a node in", "Drop it on a wire"),
    ("Cut wires", "Ctrl+drag across them"),
    ("Select several", "Drag a box, or Shift+click"),
    ("Change a value", "Double-click it"),
    ("Rename", "Double-click the title"),
    ("Pan", "Middle, right or Alt+drag; two fingers"),
    ("Zoom", "Wheel or pinch"),
    ("Cancel a drag, or select nothing", "Esc"),
    ("Leave the canvas for the panels", "Shift+Tab"),
)


class KeysDialog(QDialog):
    def __init__(self, records: Iterable[Action], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys and gestures")
        self.resize(560, 600)
        self._sections: dict[str, list[tuple[str, str]]] = {"Canvas": list(GESTURES), **{name: [] for name in MENUS}}
        for record in sorted(records, key=lambda record: (record.menu, record.section)):
            if keys := [key.toString(QKeySequence.SequenceFormat.NativeText) for key in record.shortcuts()]:
                rows = self._sections.setdefault(record.menu.partition("/")[0], [])
                rows.append((record.title.replace("&", "").rstrip("…"), keys[0]))
        self.field = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.tree = having(
            QTreeWidget(columnCount=2), headerHidden=True, rootIsDecorated=False, alternatingRowColors=True
        )
        self.tree.setStyleSheet("QTreeView::item { padding: 2px; }")
        self.tree.setColumnWidth(0, 270)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in (self.field, self.tree, buttons):
            column.addWidget(widget)
        self.field.textChanged.connect(self._fill)
        self._fill("")

    def _fill(self, text: str) -> None:
        self.tree.clear()
        bold = self.font()
        bold.setBold(True)
        for name, rows in self._sections.items():
            if found := [row for row in rows if text.casefold().strip() in " ".join(row).casefold()]:
                heading = QTreeWidgetItem(self.tree, [name])
                heading.setData(0, Qt.ItemDataRole.FontRole, bold)
                heading.addChildren([QTreeWidgetItem(list(row)) for row in found])
        self.tree.expandAll()

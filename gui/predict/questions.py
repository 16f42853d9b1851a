"""Asking how to read a file that leaves it open."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLabel, QWidget

from engine.data.encoding.match import Undecided
from gui.shell.dialogs import choose

_TITLES = {
    "day_first": "Day first",
    "month_first": "Month first",
    "point": "1.234 is a decimal, 1,234 is whole",
    "comma": "1,234 is a decimal, 1.234 is whole",
}


def settle(parent: QWidget, doubt: Undecided, usual: str) -> str | None:
    """One of the doubt's choices, or None if the user gives up. `usual` is how the training data was read."""
    if doubt.setting == "sheet":
        return _pick_sheet(parent, doubt)
    choices = {_TITLES[choice]: choice for choice in sorted(doubt.choices, key=lambda choice: choice != usual)}
    hint = f"\nIn the training data: {_TITLES[usual].lower()}." if usual in doubt.choices else ""
    return choices.get(choose(parent, f"{doubt.question}.{hint}", *choices) or "")


def _pick_sheet(parent: QWidget, doubt: Undecided) -> str | None:
    dialog = QInputDialog(parent)
    dialog.setWindowTitle("Choose a sheet")
    dialog.setLabelText(f"{doubt.question}. Which should be read?")
    dialog.setOption(QInputDialog.InputDialogOption.UseListViewForComboBoxItems)
    dialog.setComboBoxItems(doubt.choices)
    dialog.setTextValue(doubt.choices[0])
    for label in dialog.findChildren(QLabel):
        label.setTextFormat(Qt.TextFormat.PlainText)
    sheet = dialog.textValue() if dialog.exec() else None
    dialog.deleteLater()
    return sheet

"""The two kinds of question that the window asks: which file, and which of a few ways to go on."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget


def ask_save_path(parent: QWidget, title: str, suggestion: Path, kind: str) -> Path | None:
    """The answer always ends in the suggestion's suffix, and the user has agreed to replace a file that is there."""
    dialog = QFileDialog(parent, title, str(suggestion), f"{kind} (*{suggestion.suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # No default suffix: Qt would add it after a native dialog had looked for a file to replace under the bare name.
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path is None or path.suffix.lower() == suggestion.suffix:
        return path
    path = path.with_name(path.name + suggestion.suffix)
    return path if not path.exists() or choose(parent, f"{path.name} already exists.", "Replace it") else None


def choose(parent: QWidget, text: str, *choices: str, cancel: str = "Cancel") -> str | None:
    """The first choice is the default. None for `cancel`, which Escape also gives."""
    box = QMessageBox(QMessageBox.Icon.Question, "Gradwire", text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.button(QMessageBox.StandardButton.Cancel).setText(cancel)
    roles = QMessageBox.ButtonRole
    buttons = [box.addButton(c, roles.ActionRole if place else roles.AcceptRole) for place, c in enumerate(choices)]
    box.setDefaultButton(buttons[0])
    box.exec()
    box.deleteLater()
    return next(
        (choice for choice, button in zip(choices, buttons, strict=True) if button is box.clickedButton()), None
    )

"""The small controls that the views share. None takes the keyboard from the canvas at a click."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QSpinBox, QVBoxLayout, QWidget

from gui import widgets
from gui.widgets import having


def button(text: str, tip: str, run: Callable[[], object]) -> QPushButton:
    return having(widgets.button(text, run), toolTip=tip, focusPolicy=Qt.FocusPolicy.TabFocus)


def combo(tip: str, items: Sequence[str] = ()) -> QComboBox:
    made = having(widgets.Combo(), toolTip=tip, focusPolicy=Qt.FocusPolicy.TabFocus, minimumContentsLength=8)
    made.addItems(items)
    return made


def offer(box: QComboBox, items: Sequence[str]) -> None:
    """Change the choices, keeping the chosen one if it stays."""
    if list(items) != [box.itemText(index) for index in range(box.count())]:
        chosen = box.currentText()
        box.clear()
        box.addItems(items)
        box.setCurrentIndex(max(0, box.findText(chosen)))


def row_picker() -> QSpinBox:
    return having(QSpinBox(), prefix="row ", minimum=1, toolTip="Which of the training rows", keyboardTracking=False)


def bar(*widgets: QWidget, stretching: Sequence[QWidget] = ()) -> QHBoxLayout:
    row = QHBoxLayout()
    row.setContentsMargins(8, 4, 8, 2)
    row.setSpacing(6)
    for widget in widgets:
        row.addWidget(widget, int(widget in stretching))
    return row


def column(*parts: QWidget | QHBoxLayout) -> QVBoxLayout:
    """With no gaps. The widgets share the height that the bars leave."""
    made = QVBoxLayout()
    made.setContentsMargins(0, 0, 0, 0)
    made.setSpacing(0)
    for part in parts:
        made.addWidget(part, 1) if isinstance(part, QWidget) else made.addLayout(part)
    return made

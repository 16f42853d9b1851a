"""Small widgets that panels and forms are made of, and helpers for putting them together."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QVBoxLayout,
    QWidget,
)

Made = TypeVar("Made", bound=QObject)
Control = TypeVar("Control", bound=QWidget)


def having(made: Made, **properties: object) -> Made:
    """Set Qt properties. PySide's constructors take them too, but its type stubs leave out inherited ones."""
    for name, value in properties.items():
        if not made.setProperty(name, value):
            raise AttributeError(f"{type(made).__name__} has no property {name}")
    return made


def set_tone(label: QLabel, tone: str) -> None:
    """The style sheet colours a label by its tone, but only when it is polished."""
    if tone != label.property("tone"):
        label.setProperty("tone", tone)
        label.style().polish(label)


class Text(QLabel):
    """Plain text that wraps, never widens its panel, and takes no room while it is empty."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.say(text, tone)

    def say(self, text: str, tone: str | None = None) -> None:
        self.setText(text)
        if not text or self.parent() is not None:
            self.setVisible(bool(text))
        if tone is not None:
            set_tone(self, tone)


class Line(QLabel):
    """One line of plain text, shortened to fit."""

    def __init__(self, text: str = "", tone: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("tone", tone)

    def minimumSizeHint(self) -> QSize:
        return QSize(16, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width() + 1)
        QPainter(self).drawText(self.rect(), self.alignment() | Qt.AlignmentFlag.AlignVCenter, text)


class Combo(QComboBox):
    """Lets the wheel scroll the panel, and is as narrow as its place."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(2)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMaxVisibleItems(24)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def minimumSizeHint(self) -> QSize:
        return QSize(60, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Ends in an ellipsis, where Qt would cut through a letter."""
        option, controls = QStyleOptionComboBox(), QStyle.ComplexControl.CC_ComboBox
        self.initStyleOption(option)
        if self.isEditable() or self.currentIndex() < 0:
            super().paintEvent(event)
            return
        room = self.style().subControlRect(controls, option, QStyle.SubControl.SC_ComboBoxEditField, self).width()
        room -= 0 if self.itemIcon(self.currentIndex()).isNull() else self.iconSize().width() + 4
        option.currentText = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
        painter = QStylePainter(self)
        painter.drawComplexControl(controls, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
        painter.end()

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(480, self.view().sizeHintForColumn(0) + 24))
        super().showPopup()


class _SpaceKeeper(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            event.setAccepted(event.key() == Qt.Key.Key_Space)
        return False


def keyed(control: Control) -> Control:
    """Space works a control that was tabbed to. A click takes no focus, so that Space still trains and pauses."""
    control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    control.installEventFilter(_SpaceKeeper(control))
    return control


def button(title: str, run: Callable[[], object], *, primary: bool = False) -> QPushButton:
    made = keyed(QPushButton(title, autoDefault=False))
    made.setProperty("primary", primary)
    made.clicked.connect(lambda: run())
    return made


def beside(*widgets: QWidget | None, grow: int | None = None) -> QWidget:
    """Widgets in a line. None is a gap that stretches, and `grow` is the place of a widget that does."""
    holder = QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for place, widget in enumerate(widgets):
        layout.addStretch() if widget is None else layout.addWidget(widget, int(place == grow))
    return holder


def column(holder: QWidget, *widgets: QWidget, margin: int = 0) -> QVBoxLayout:
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(5)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def as_tip(text: str) -> str:
    """A tool tip that shows the text as it is. Qt would read plain text that looks like markup as markup."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text[:2000])}</p>" if text else ""

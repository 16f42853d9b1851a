"""A widget for each kind of setting. Each shows a value, and announces what the user asks for in its place."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QLineEdit, QMenu, QPlainTextEdit, QSizePolicy, QWidget

from engine.errors import UserError
from engine.nodes.settings import SettingInfo
from gui import theme
from gui.inspector.values import MIXED, presets, stepped, text_of, value_of
from gui.widgets import Combo, column, keyed


class Editor(QWidget):
    edited = Signal(object, bool)
    """With the value, and whether it continues the edit before it."""
    refused = Signal(str)
    wide = False
    """It needs a whole line of the form."""

    def __init__(self, control: QWidget) -> None:
        super().__init__()
        column(self, control)
        self.setFocusProxy(control)
        control.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)

    def show_value(self, value: Any) -> None:
        raise NotImplementedError


class Toggle(Editor):
    def __init__(self) -> None:
        self.box = keyed(QCheckBox())
        super().__init__(self.box)
        self._value: Any = False
        self.box.clicked.connect(self._flip)

    def show_value(self, value: Any) -> None:
        self._value, states = value, Qt.CheckState
        self.box.setCheckState(
            {True: states.Checked, False: states.Unchecked}.get(_flag(value), states.PartiallyChecked)
        )

    def _flip(self) -> None:
        self.edited.emit(self._value is not True, False)


def _flag(value: Any) -> Any:
    return value if isinstance(value, bool) else None


class Choice(Editor):
    def __init__(self, options: Sequence[tuple[str, Any]]) -> None:
        """Pairs of a title and a value."""
        self.box = Combo()
        super().__init__(self.box)
        self.set_options(options)
        self.box.activated.connect(self._choose)

    def set_options(self, options: Sequence[tuple[str, Any]]) -> None:
        self._values = [value for _, value in options]
        self.box.clear()
        self.box.addItems([title for title, _ in options])

    def show_value(self, value: Any) -> None:
        written = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        self.box.setPlaceholderText("mixed" if value is MIXED else "choose…" if value is None else written)
        self.box.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def _choose(self, index: int) -> None:
        self.edited.emit(self._values[index], False)


class _Spinner(QAbstractSpinBox):
    step = Signal(bool)
    dropped = Signal()
    escaped = Signal()

    def __init__(self, steps: bool) -> None:
        super().__init__()
        self._steps = steps
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.lineEdit().setMaxLength(2**31 - 1)
        if not steps:
            self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        flags = QAbstractSpinBox.StepEnabledFlag
        return flags.StepUpEnabled | flags.StepDownEnabled if self._steps else flags.StepNone

    def stepBy(self, steps: int) -> None:
        self.step.emit(steps > 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def event(self, event: QEvent) -> bool:
        """Until something is typed, Space trains and Undo is the document's."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            keys = QKeySequence.StandardKey
            windows = event.key() == Qt.Key.Key_Space or event.matches(keys.Undo) or event.matches(keys.Redo)
            if windows and not self.lineEdit().isModified():
                event.ignore()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.lineEdit().isModified():
            self.escaped.emit()
        elif event.key() == Qt.Key.Key_Down and event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self.dropped.emit()
        else:
            super().keyPressEvent(event)

    def minimumSizeHint(self) -> QSize:
        return QSize(70, super().minimumSizeHint().height())


class Entry(Editor):
    """Takes typed text. For the mouse, it has arrows and a list of usual values."""

    def __init__(self, info: SettingInfo, empty: str = "none", more: tuple[str, Callable[[], None]] | None = None):
        """`empty` is what no value is called. `more` is an icon, and what it opens in place of the list."""
        self.info, self._empty = info, empty
        self.wide = "list" in info.kinds and not info.choices
        self.box = _Spinner(bool(presets(info)) and "list" not in info.kinds)
        super().__init__(self.box)
        self.line: QLineEdit = self.box.lineEdit()
        self._value: Any = None
        self._icon, opens = more or ("chevron-down", self._offer)
        self._more = None
        if more or info.choices or (presets(info) and "list" not in info.kinds):
            self._more = self.line.addAction(self._themed_icon(), QLineEdit.ActionPosition.TrailingPosition)
            self._more.triggered.connect(lambda: opens())
            self.box.dropped.connect(opens)
        self.box.editingFinished.connect(self._finish)
        self.box.step.connect(self._step)
        self.box.escaped.connect(self._restore)

    def show_value(self, value: Any) -> None:
        # What is being typed outlives news from the trainer.
        typing = self.line.isModified() and value == self._value
        self._value = value
        if not typing:
            self._restore()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and getattr(self, "_more", None):
            self._more.setIcon(self._themed_icon())  # type: ignore[union-attr]

    def _themed_icon(self) -> Any:
        return theme.icon(self._icon, theme.theme().muted)

    def _restore(self) -> None:
        self.line.setText(text_of(self.info, self._value))
        self.line.setPlaceholderText("mixed" if self._value is MIXED else self._empty)
        if self.wide or not self.line.hasFocus():
            self.line.setCursorPosition(0)

    def _finish(self) -> None:
        text = self.line.text()
        if text == text_of(self.info, self._value):
            return
        self._restore()
        try:
            self.edited.emit(value_of(self.info, text), False)
        except UserError as error:
            self.refused.emit(str(error))

    def _step(self, up: bool) -> None:
        self._finish()
        value = stepped(self.info, self._value, up)
        if value is not MIXED:
            self.edited.emit(value, True)

    def _offer(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        numbers = () if "list" in self.info.kinds else presets(self.info)
        for value in (*[None] * self.info.optional, *self.info.choices, *numbers):
            action = menu.addAction(text_of(self.info, value) or self._empty)
            action.triggered.connect(partial(self._pick, value))
            if value == self._value:
                menu.setActiveAction(action)
        menu.setMinimumWidth(self.width())
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _pick(self, value: Any, _checked: bool = False) -> None:
        self.edited.emit(value, False)


class Prose(Editor):
    """Text of several lines, which takes effect as it is typed."""

    wide = True

    def __init__(self) -> None:
        self.box = QPlainTextEdit(tabChangesFocus=True)
        super().__init__(self.box)
        self.box.setMinimumHeight(150)
        self.box.textChanged.connect(self._typed)

    def show_value(self, value: Any) -> None:
        text = "" if value is MIXED else str(value)
        if text != self.box.toPlainText():
            self.box.blockSignals(True)
            self.box.setPlainText(text)
            self.box.blockSignals(False)

    def _typed(self) -> None:
        self.edited.emit(self.box.toPlainText(), True)


def editor_for(info: SettingInfo, empty: str = "none") -> Editor:
    if info.kinds == ("boolean",):
        return Toggle()
    if not info.kinds:
        return Choice([(choice.replace("_", " "), choice) for choice in info.choices])
    return Prose() if info.kinds == ("text",) and info.default == "" else Entry(info, empty)

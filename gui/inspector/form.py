"""Rows of settings, generated from their declarations and laid out in as many columns as fit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLayout, QMenu, QWidget

from engine.errors import UserError
from engine.nodes.settings import SettingInfo, Settings, describe
from gui.inspector.editors import Editor, Prose, editor_for
from gui.inspector.values import MIXED, text_of
from gui.widgets import Line, Text, beside, button, set_tone

TWO_COLUMNS = 350
"""The least width, in pixels, for two settings on a line."""
_TITLES = {"l1": "L1 λ", "l2": "L2 λ", "k": "k", "test_source": "Test data"}


@dataclass(frozen=True)
class Subject:
    """Whose settings a form edits."""

    model: type[Settings]
    read: Callable[[], Sequence[Mapping[str, Any]]]
    """The settings as written, for each node."""
    write: Callable[[Mapping[str, Any], bool], None]
    """Takes changes, and whether they continue the edit before."""

    def value(self, info: SettingInfo) -> Any:
        first, *others = [settings.get(info.name, info.default) for settings in self.read()]
        return first if all(other == first for other in others) else MIXED

    def unknown(self) -> list[str]:
        known = describe(self.model)
        return list(dict.fromkeys(name for settings in self.read() for name in settings if name not in known))

    def fault(self, name: str, value: Any) -> str:
        try:
            self.model.parse({} if value is None or value is MIXED else {name: value})
        except UserError as error:
            return str(error)
        return ""


class Row(QWidget):
    def __init__(self, info: SettingInfo, editor: Editor) -> None:
        super().__init__()
        self.info, self.editor = info, editor
        self.label = Line(_TITLES.get(info.name, info.name.replace("_", " ").capitalize()))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(self.label)
        layout.addWidget(editor, 1)
        if isinstance(editor, Prose):
            self.label.hide()
        self.control = editor.focusProxy() or editor
        self.control.setAccessibleName(self.label.text())
        self.control.setAccessibleDescription(info.help)
        self.control.setObjectName(info.name)


class Form(QWidget):
    explained = Signal(str, str)
    """A sentence of help, or of refusal, and its tone. No text means that there is nothing more to say."""
    menu_opening = Signal(QMenu, str)

    def __init__(
        self,
        subject: Subject,
        names: Iterable[str],
        editors: Mapping[str, Editor] | None = None,
        *,
        strays: bool = False,
    ) -> None:
        """`editors` stand in for the usual ones. With `strays`, unknown settings are listed for removal."""
        super().__init__()
        self.subject = subject
        self.rows: dict[str, Row] = {}
        self.remarks: dict[str, Text] = {}
        self._cells: list[tuple[QWidget, bool]] = []
        self._columns = 0
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(12)
        self._grid.setVerticalSpacing(4)
        self._grid.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setMinimumWidth(1)
        for name in subject.unknown() if strays else ():
            remove = button("Remove", partial(subject.write, {name: None}, False))
            self._cells.append((beside(Line(f'Unknown setting "{name}"', "error"), remove, grow=0), True))
        for name in names:
            info = describe(subject.model)[name]
            self._add(Row(info, (editors or {}).get(name) or editor_for(info)))
        self._arrange(2)
        self.refresh()

    def remark(self, name: str, text: str) -> None:
        """A line under a setting."""
        if name not in self.remarks:
            self.remarks[name] = Text(tone="muted")
            place = next(place for place, (cell, _) in enumerate(self._cells) if cell is self.rows[name])
            self._cells.insert(place + 1, (self.remarks[name], True))
            self._arrange(self._columns)
        self.remarks[name].say(text)

    def refresh(self) -> None:
        for name, row in self.rows.items():
            value = self.subject.value(row.info)
            row.editor.show_value(value)
            set_tone(row.label, "error" if self.subject.fault(name, value) else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        if (columns := 1 + (self.width() >= TWO_COLUMNS)) != self._columns:
            self._arrange(columns)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind in (QEvent.Type.Enter, QEvent.Type.FocusIn, QEvent.Type.ContextMenu):
            row = next(row for row in self.rows.values() if watched in (row, row.control))
            if isinstance(event, QContextMenuEvent) and watched is row:
                self._menu(row).popup(event.globalPos())
                return True
            self.explained.emit(f"{row.label.text()}: {row.info.help}", "muted")
        return False

    def _add(self, row: Row) -> None:
        self.rows[row.info.name] = row
        self._cells.append((row, row.editor.wide))
        row.editor.edited.connect(partial(self._write, row.info.name))
        row.editor.refused.connect(self._refuse)
        row.installEventFilter(self)
        row.control.installEventFilter(self)

    def _arrange(self, columns: int) -> None:
        self._columns, line, place = columns, 0, 0
        rows: list[list[Row]] = [[], []]
        for cell, wide in self._cells:
            self._grid.removeWidget(cell)
            if place and (wide or place == columns):
                line, place = line + 1, 0
            self._grid.addWidget(cell, line, place, 1, columns if wide else 1)
            if isinstance(cell, Row):
                rows[place].append(cell)
            place += columns if wide else 1
        for index, group in enumerate(rows):
            width = min(110, max((row.label.sizeHint().width() + 2 for row in group), default=0))
            for row in group:
                row.label.setFixedWidth(width)
            self._grid.setColumnStretch(index, (width + 100) * (index < columns))

    def _write(self, name: str, value: Any, merge: bool = False) -> None:
        if fault := self.subject.fault(name, value):
            self._refuse(fault)
        else:
            self.explained.emit(f"{self.rows[name].label.text()}: {self.rows[name].info.help}", "")
            self.subject.write({name: value}, merge)
        self.refresh()

    def _refuse(self, reason: str) -> None:
        self.explained.emit(reason, "error")

    def _menu(self, row: Row) -> QMenu:
        info, menu = row.info, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        default = {"true": "on", "false": "off"}.get(text := text_of(info, info.default), text)
        reset = menu.addAction(f"Reset to default ({default or 'none'})")
        reset.setEnabled(repr(self.subject.value(info)) != repr(info.default))
        reset.triggered.connect(lambda: self._write(info.name, None))
        self.menu_opening.emit(menu, info.name)
        return menu

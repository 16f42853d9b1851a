"""One record for each thing that the user can do, and the menus and keys made from the records."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar, QWidget

from gui import theme

MENUS = ("File", "Edit", "Add", "View", "Train", "Help")
Key = str | QKeySequence.StandardKey


@dataclass(frozen=True, eq=False)
class Action:
    title: str
    menu: str
    """A path such as "Edit" or "File/Export"."""
    run: Callable[[], object]
    section: int = 0
    """A menu lists its sections in order, with lines between. A submenu stands where its first record would."""
    key: Key | tuple[Key, ...] = ()
    """The menu shows the first."""
    icon: str = ""
    enabled: Callable[[], bool] | None = None
    checked: Callable[[], bool] | None = None
    scope: QWidget | None = None
    """The key works only while this widget has the focus. None means the whole window."""

    def shortcuts(self) -> list[QKeySequence]:
        keys = self.key if isinstance(self.key, tuple) else (self.key,)
        found = [[QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key) for key in keys]
        # Qt takes a key that is listed twice for an ambiguous one, and runs nothing.
        return list({key.toString(): key for keys in found for key in keys if not key.isEmpty()}.values())


class Actions(QObject):
    """The QActions of a window. `add` records, `fill` the menu bar, and `refresh` when any state changes."""

    def __init__(self, window: QWidget, records: Iterable[Action] = ()) -> None:
        super().__init__(window)
        self._window = window
        self._made: dict[Action, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        """By path."""
        theme.events().changed.connect(self._set_icons)
        self.add(records)

    def __getitem__(self, title: str) -> QAction:
        """By the record's title, for a tool bar or a test."""
        return {record.title: action for record, action in self._made.items()}[title]

    @property
    def records(self) -> list[Action]:
        return list(self._made)

    def add(self, records: Iterable[Action]) -> None:
        for record in records:
            self._made[record] = action = QAction(record.title, self)
            action.setShortcuts(record.shortcuts())
            action.setCheckable(record.checked is not None)
            action.triggered.connect(partial(self._run, record))
            if record.scope is not None:
                action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            (record.scope or self._window).addAction(action)
        self._set_icons()
        self.refresh()

    def fill(self, bar: QMenuBar) -> None:
        """Build the menus anew from all the records."""
        bar.clear()
        for menu in self.menus.values():
            menu.deleteLater()
        self.menus = {}
        used = dict.fromkeys(record.menu.partition("/")[0] for record in self._made)
        for name in sorted(used, key=lambda name: MENUS.index(name) if name in MENUS else len(MENUS) - 1.5):
            self.menus[name] = QMenu(f"&{name}", bar)
            self.menus[name].aboutToShow.connect(self.refresh)
            bar.addMenu(self.menus[name])
        sections: dict[str, int] = {}
        for record in sorted(self._made, key=lambda record: record.section):
            self._menu(record.menu, record.section, sections).addAction(self._made[record])

    def refresh(self) -> None:
        for record, action in self._made.items():
            if record.enabled:
                action.setEnabled(record.enabled())
            if record.checked:
                action.setChecked(record.checked())

    def _menu(self, path: str, section: int, sections: dict[str, int]) -> QMenu:
        if path not in self.menus:
            above, _, name = path.rpartition("/")
            parent = self._menu(above, section, sections)
            self.menus[path] = QMenu(name, parent)
            parent.addMenu(self.menus[path])
        if sections.get(path, section) != section:
            self.menus[path].addSeparator()
        sections[path] = section
        return self.menus[path]

    def _run(self, record: Action, _checked: bool = False) -> None:
        record.run()
        self.refresh()

    def _set_icons(self) -> None:
        for record, action in self._made.items():
            if record.icon:
                action.setIcon(theme.icon(record.icon))

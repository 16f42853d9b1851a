"""The panels around the canvas: built when first seen, told when hidden, and remembered between starts."""

from functools import partial

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtWidgets import QDockWidget, QMainWindow, QStyle, QTabWidget, QWidget

from gui.actions import Action
from gui.widgets import having
from gui.workbench import Panel, Place

Area = Qt.DockWidgetArea
_AREAS: dict[Place, Qt.DockWidgetArea] = {
    "left": Area.LeftDockWidgetArea,
    "plots": Area.RightDockWidgetArea,
    "inspector": Area.RightDockWidgetArea,
    "bottom": Area.BottomDockWidgetArea,
}
PALETTE_WIDTH = 160


class Docks(QObject):
    built = Signal(str, QWidget)

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._panels: dict[str, tuple[Panel, QDockWidget]] = {}
        self._widgets: dict[str, QWidget] = {}
        self._on_screen: set[str] = set()
        self._movable = False
        self._forgotten: list[str] = []
        self._lent: dict[str, tuple[int, int]] = {}
        """For a panel that has been made taller: its height before and after."""
        window.setDockOptions(QMainWindow.DockOption.AllowTabbedDocks | QMainWindow.DockOption.AllowNestedDocks)
        window.setTabPosition(Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setCorner(Qt.Corner.BottomLeftCorner, Area.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, Area.RightDockWidgetArea)

    def add(self, panel: Panel, *, remembered: bool = True) -> None:
        """A panel that would have nothing to show at the next start is not `remembered`."""
        if not remembered:
            self._forgotten.append(panel.name)
        dock = having(QDockWidget(panel.title, self._window), objectName=panel.name)
        dock.setWidget(QWidget())
        dock.visibilityChanged.connect(partial(self._seen, panel.name))
        self._panels[panel.name] = panel, dock

    def widget(self, name: str) -> QWidget:
        """A panel's widget, built now if it has not been."""
        if name not in self._widgets:
            panel, dock = self._panels[name]
            dock.widget().deleteLater()
            self._widgets[name] = panel.build()
            dock.setWidget(self._widgets[name])
            self.built.emit(name, self._widgets[name])
        return self._widgets[name]

    def show(self, name: str) -> QWidget:
        dock = self._panels[name][1]
        dock.show()
        dock.raise_()
        return self.widget(name)

    def on_screen(self, name: str) -> bool:
        return name in self._on_screen

    def lend_height(self, name: str, height: int) -> None:
        """Make a panel under the canvas at least this tall, until it leaves the screen."""
        dock, height = self._panels[name][1], min(height, self._window.height() // 2)
        below = not dock.isFloating() and self._window.dockWidgetArea(dock) == _AREAS["bottom"]
        if below and name not in self._lent and self._bottom_height() < height:
            self._lent[name] = self._bottom_height(), height
            self._window.resizeDocks([dock], [height], Qt.Orientation.Vertical)
            self._lay_out_now()  # Or a panel that left at once would seem to have been resized by the user.

    def state(self) -> QByteArray:
        """For the next start."""
        for name in self._forgotten:
            self._panels[name][1].hide()
        self._lay_out_now()
        return self._window.saveState()

    def arrange(self, saved: QByteArray | None = None) -> None:
        """As saved, or as at the first start."""
        window, first = self._window, dict[Place, QDockWidget]()
        for place, area in _AREAS.items():
            for panel, dock in self._panels.values():
                if panel.place == place:
                    dock.setFloating(False)
                    window.addDockWidget(area, dock, Qt.Orientation.Vertical)
                    if first.setdefault(place, dock) is not dock:
                        window.tabifyDockWidget(first[place], dock)
                    dock.setVisible(panel.shown)
        width, height = window.width(), window.height() - 100
        side = round(min(width * 0.3, height * 0.62))
        widths = {"left": PALETTE_WIDTH, "plots": side}
        heights = {"plots": side - 20, "inspector": height - side, "bottom": round(height * 0.31)}
        for sizes, way in ((widths, Qt.Orientation.Horizontal), (heights, Qt.Orientation.Vertical)):
            present = [place for place in first if place in sizes]
            window.resizeDocks([first[place] for place in present], [sizes[place] for place in present], way)
        if saved:
            window.restoreState(saved)
        # The tabs that were in front belonged to the last document.
        self.raise_first_tabs()
        self._dress()

    def raise_first_tabs(self) -> None:
        for place in _AREAS:
            for dock in [dock for panel, dock in self._panels.values() if panel.place == place][:1]:
                dock.raise_()

    def action_records(self) -> list[Action]:
        panels = [
            Action(panel.title, "View/Panels", partial(self._toggle, name), 50, checked=partial(self._has_tab, name))
            for name, (panel, _) in self._panels.items()
        ]
        return [
            *panels,
            Action("Rearrange panels", "View", self._toggle_movable, 50, checked=lambda: self._movable),
            Action("Reset panels", "View", self.arrange, 50),
        ]

    def _lay_out_now(self) -> None:
        if layout := self._window.layout():
            layout.activate()

    def _has_tab(self, name: str) -> bool:
        return not self._panels[name][1].isHidden()

    def _toggle(self, name: str) -> None:
        self._panels[name][1].hide() if self._has_tab(name) else self.show(name)

    def _toggle_movable(self) -> None:
        self._movable = not self._movable
        self._dress()

    def _dress(self) -> None:
        """Title bars take room from the plots, so they are there only to drag by."""
        for _, dock in self._panels.values():
            old, wanted = dock.titleBarWidget(), self._movable or dock.isFloating()
            if wanted != (old is None):
                dock.setTitleBarWidget(None if wanted else QWidget())  # type: ignore[arg-type]
                if old:
                    old.deleteLater()

    def _seen(self, name: str, visible: bool) -> None:
        if visible != self.on_screen(name):
            self._on_screen ^= {name}
            if set_watching := getattr(self.widget(name), "set_watching", None):
                set_watching(visible)
            if not visible:
                self._take_back_height(name)

    def _take_back_height(self, name: str) -> None:
        """Unless the user has chosen another height since."""
        dock = self._panels[name][1]
        before, lent = self._lent.pop(name, (0, None))
        if lent == self._bottom_height():
            sharing = [dock, *self._window.tabifiedDockWidgets(dock)]
            self._window.resizeDocks(sharing, [before] * len(sharing), Qt.Orientation.Vertical)

    def _bottom_height(self) -> int:
        """With the tabs, as `resizeDocks` counts it."""
        window, middle = self._window, self._window.centralWidget()
        assert middle is not None
        separator = window.style().pixelMetric(QStyle.PixelMetric.PM_DockWidgetSeparatorExtent, None, window)
        return window.statusBar().y() - middle.y() - middle.height() - separator

"""The window's own entries in the File, View and Help menus."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QMenu, QMenuBar, QMessageBox

from engine import __version__
from engine.errors import UserError
from gui import theme
from gui.actions import Action, Actions
from gui.panels.keys import KeysDialog
from gui.shell.dialogs import ask_save_path
from gui.shell.files import Files
from gui.workbench import Workbench

RECENT_MENU = "File/Open recent"
_MODES: dict[theme.Mode, str] = {"system": "Follow the system", "light": "Light", "dark": "Dark"}


def action_records(bench: Workbench, commands: Actions) -> list[Action]:
    files = bench.files
    modes = [
        Action(title, "View/Theme", partial(_set_mode, mode), 60, checked=partial(_in_mode, mode))
        for mode, title in _MODES.items()
    ]
    pictures = [
        Action(
            f"Graph as {kind}…",
            "File/Export",
            partial(_export_picture, bench, kind),
            30,
            enabled=lambda: len(bench.document.graph) > 0,
        )
        for kind in ("SVG", "PNG")
    ]
    return [
        Action("New", "File", files.new, 0, "Ctrl+N", "file-outline"),
        Action("Open…", "File", files.browse, 0, "Ctrl+O", "folder-open-outline"),
        Action("Clear this list", RECENT_MENU, partial(QSettings().remove, "recent"), 0),
        Action("Save", "File", files.save, 10, "Ctrl+S", "content-save-outline"),
        Action("Save as…", "File", files.save_as, 10, "Ctrl+Shift+S"),
        Action("Quit", "File", bench.window.close, 100, "Ctrl+Q"),
        *pictures,
        *modes,
        Action("Keys", "Help", partial(_show_keys, bench, commands), 10, "F1", "keyboard-outline"),
        Action("About Gradwire", "Help", partial(_about, bench), 100),
    ]


def _export_picture(bench: Workbench, kind: str) -> None:
    from gui.canvas.figure import save_figure

    suggestion = bench.files.folder / f"{bench.files.title}.{kind.lower()}"
    if path := ask_save_path(bench.window, "Export the graph", suggestion, f"{kind} pictures"):
        try:
            save_figure(path, bench.document.graph, bench.document.schema)
            bench.say(f"Wrote {path.name}.")
        except UserError as error:
            bench.warn(str(error))


def list_recent(menu: QMenu, files: Files) -> None:
    """Put the recent files above the menu's last entry."""
    *old, last = menu.actions()
    for action in old:
        menu.removeAction(action)
        action.deleteLater()
    for path in files.recent():
        menu.insertAction(last, menu.addAction(_entry(path), partial(files.open, path)))
    menu.insertSeparator(last)


def _entry(path: Path) -> str:
    return f"{path.name}  ({path.parent})".replace("&", "&&")


def restore_mode() -> None:
    saved = QSettings().value("theme")
    if saved in ("light", "dark"):
        theme.set_mode(saved)


def _in_mode(mode: theme.Mode) -> bool:
    return theme.events().mode == mode


def _set_mode(mode: theme.Mode) -> None:
    QSettings().setValue("theme", mode)
    theme.set_mode(mode)


def _show_keys(bench: Workbench, commands: Actions) -> None:
    KeysDialog(commands.records, bench.window).show()


def _about(bench: Workbench) -> None:
    text = (
        f"<h3>Gradwire {__version__}</h3><p>Wire a neural network, train it and watch it learn.</p><p>MIT licence.</p>"
    )
    QMessageBox.about(bench.window, "About Gradwire", text)


class MenuBar(QMenuBar):
    def event(self, event: QEvent) -> bool:
        # An open menu passes Left and Right on to its bar, where the canvas's shortcuts would take them.
        if event.type() == QEvent.Type.ShortcutOverride and QApplication.activePopupWidget():
            event.accept()
            return True
        return super().event(event)

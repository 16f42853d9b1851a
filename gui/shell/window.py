"""The main window: puts the document, the trainer, the canvas and the features together."""

import importlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QVBoxLayout, QWidget

from engine.live.process import TrainerProcess
from gui.actions import Action, Actions
from gui.canvas.view import Canvas
from gui.document.document import Document
from gui.link import TrainerLink
from gui.panels.palette import Palette
from gui.shell import menus
from gui.shell.banner import Banner
from gui.shell.docks import Docks
from gui.shell.faults import log_fault
from gui.shell.features import FEATURES
from gui.shell.files import Files
from gui.shell.status_bar import StatusBar
from gui.shell.train_bar import TrainBar
from gui.workbench import Panel, Workbench

FIRST_SIZE = (1560, 920)


class Window(QMainWindow):
    def __init__(self, process: TrainerProcess | None = None) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.document = document = Document(parent=self)
        self.link = link = TrainerLink(process, self)
        self.canvas, self.banner = Canvas(document), Banner()
        self.status, self.docks, self.files = StatusBar(document, link), Docks(self), Files(self, document, link)
        self.commands = Actions(self)
        self._records: list[Action] | None = []
        self.bench = Workbench(
            self, document, link, self.canvas, self.docks, self.files,
            self._add_actions, self.status.say, self.banner.say, self.files.openers,
        )  # fmt: skip
        self.train_bar = TrainBar(self.bench)
        self._lay_out()
        self._connect()
        for feature in FEATURES:
            importlib.import_module(feature).install(self.bench)
        records, self._records = self._records, None
        own = self.canvas, self.train_bar, self.docks
        self._add_actions(
            [*menus.action_records(self.bench, self.commands), *(r for o in own for r in o.action_records()), *records]
        )
        settings = QSettings()
        if not self.restoreGeometry(settings.value("geometry", b"")):  # type: ignore[arg-type]
            room = self.screen().availableSize()
            self.resize(min(FIRST_SIZE[0], room.width()), min(FIRST_SIZE[1], room.height() - 24))
        self.docks.arrange(settings.value("panels"))

    def _lay_out(self) -> None:
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.banner)
        column.addWidget(self.canvas, 1)
        self.setCentralWidget(middle)
        self.setMenuBar(menus.MenuBar())
        self.addToolBar(self.train_bar)
        self.setStatusBar(self.status)
        self.docks.add(Panel("palette", "Nodes", "left", partial(Palette, self.document, self.canvas)))

    def _connect(self) -> None:
        document, link, files = self.document, self.link, self.files
        document.meaning_changed.connect(self._send_edit)
        document.loaded.connect(self._document_loaded)
        for signal in (document.selection_changed, self.canvas.state_changed, link.checkpointed):
            signal.connect(self.commands.refresh)
        link.data_changed.connect(self._take_schema)
        link.status_changed.connect(self._take_problems)
        link.notice.connect(self.status.say)
        link.fault.connect(self.show_fault)
        files.settling.connect(self._commit_typing)
        files.changed.connect(self._set_title)
        files.saved.connect(self.banner.hide)
        files.said.connect(self.status.say)
        files.warned.connect(self.banner.say)
        self.canvas.message.connect(self.status.say)

    def _add_actions(self, records: Iterable[Action]) -> None:
        """The menus are built once, after all the features have had their say."""
        if self._records is not None:
            self._records += records
            return
        self.commands.add(records)
        self.commands.fill(self.menuBar())
        recent = self.commands.menus[menus.RECENT_MENU]
        recent.aboutToShow.connect(partial(menus.list_recent, recent, self.files))

    def show_fault(self, details: str) -> None:
        log_fault(details)
        self.banner.say("Something went wrong inside Gradwire. Your graph is unharmed, and you can save it.", details)

    def _commit_typing(self) -> None:
        """A field hands over its text when it loses the focus."""
        self.canvas.prompts.commit()
        self.canvas.setFocus()

    def _send_edit(self) -> None:
        self.link.edit(self.document.graph)

    def _document_loaded(self) -> None:
        self.banner.hide()
        self.canvas.setFocus()

    def _take_schema(self) -> None:
        encoder = self.link.data.encoder
        self.document.set_schema(encoder.schema if encoder else None)

    def _take_problems(self) -> None:
        graph = self.document.graph
        self.document.set_run_problems(p for p in self.link.status.problems if p.key is None or p.key in graph)

    def _set_title(self) -> None:
        title = f"{self.files.title}{' •' * self.files.modified} – Gradwire".replace("[*]", "[*][*]")
        if title != self.windowTitle():
            self.setWindowTitle(title)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        _accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        # Later, because the program that the file came from waits for as long as a drop lasts, questions included.
        for path in _accept_files(event)[:1]:
            QTimer.singleShot(0, self, partial(self.files.open, path))

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.files.may_close())
        if event.isAccepted():
            settings = QSettings()
            settings.setValue("geometry", self.saveGeometry())
            settings.setValue("panels", self.docks.state())
            self.link.close()
            self.document.undo_stack.blockSignals(True)  # It would announce that it is empty as it is destroyed.


def _accept_files(event: QDropEvent) -> list[Path]:
    """As copies: after a move, a file manager would delete them."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(paths))
    return paths

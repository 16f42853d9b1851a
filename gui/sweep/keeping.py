"""Keeps the latest sweep in the document, so that it is saved and recovered with the graph."""

from PySide6.QtCore import QObject, QTimer

from engine.sweep.record import Record, record_of, to_entry
from engine.sweep.request import SWEEP_ENTRY
from gui.document.change import Change
from gui.workbench import Workbench

STORE_MS = 1000


class Keeping(QObject):
    def __init__(self, bench: Workbench, parent: QObject) -> None:
        super().__init__(parent)
        self._document = bench.document
        self.record: Record | None = None
        self._newer_than_save = False
        self._timer = QTimer(self, singleShot=True, interval=STORE_MS)
        self._timer.timeout.connect(self._store)
        bench.files.settling.connect(self._settle)
        bench.files.saved.connect(self._stay_unsaved)

    def load(self) -> None:
        """Take up the open graph's. Raises `UserError` if that is damaged."""
        self._timer.stop()
        self.record = None
        self.record = record_of(self._document.graph)

    def touch(self) -> None:
        """`record` has changed."""
        self._document.undo_stack.resetClean()
        if not self._timer.isActive():
            self._timer.start()

    def _store(self) -> None:
        self._timer.stop()
        graph, self._newer_than_save = self._document.graph, True
        graph.extra = {name: value for name, value in graph.extra.items() if name != SWEEP_ENTRY}
        if self.record:
            graph.extra = {**graph.extra, SWEEP_ENTRY: to_entry(self.record)}
        self._document.changed.emit(Change())

    def _settle(self) -> None:
        if self._timer.isActive():
            self._store()
        self._newer_than_save = False

    def _stay_unsaved(self) -> None:
        """Rows go on arriving while a save is being written."""
        if self._newer_than_save or self._timer.isActive():
            self._document.undo_stack.resetClean()

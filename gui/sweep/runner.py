"""The window's end of a sweep: starts its process, and keeps a copy of its table."""

import contextlib
import multiprocessing
import pickle
import threading
from queue import SimpleQueue
from typing import Any

from PySide6.QtCore import QObject, QSignalBlocker, QTimer, Signal

from engine.sweep.conduct import CANCELLED
from engine.sweep.request import Request
from engine.sweep.table import Table
from gui.sweep.process import Ended, Scored, Step, serve

POLL_MS = 80


class Runner(QObject):
    began = Signal()
    """`table` is a new one."""
    scored = Signal(list)
    """With the places of the rows that have changed."""
    changed = Signal()
    fault = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.table: Table | None = None
        """The latest sweep's. It stays until the next one has got under way."""
        self.step: Step | None = None
        """None unless a sweep is running."""
        self.ending: str | None = None
        self.pid: int | None = None
        self._lifeline: Any = None
        self._inbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def running(self) -> bool:
        return self.step is not None

    def start(self, request: Request) -> None:
        self.cancel()
        context = multiprocessing.get_context("spawn")
        (ours, theirs), (watched, self._lifeline) = context.Pipe(duplex=False), context.Pipe(duplex=False)
        process = context.Process(target=serve, args=(request, theirs, watched), name="gradwire-sweep", daemon=True)
        process.start()
        theirs.close()
        watched.close()
        self._inbox, self.pid = SimpleQueue(), process.pid
        threading.Thread(target=_listen, args=(ours, self._inbox, process), daemon=True).start()
        self.step, self.ending = Step("Starting", None), None
        self._timer.start()
        self.changed.emit()

    def cancel(self) -> None:
        self._poll()
        if self.running:
            self._end(CANCELLED)

    def forget(self) -> None:
        """Stop without a word, and have no table."""
        with QSignalBlocker(self):
            self.cancel()
        self.table = self.ending = None

    def _poll(self) -> None:
        places, ended = [], None
        while self.running and ended is None and not self._inbox.empty():
            content = self._inbox.get()
            match Ended("The sweep's process stopped unexpectedly.") if content is None else pickle.loads(content):
                case Table() as table:
                    self.table = table
                    self.began.emit()
                case Scored(place, row) if self.table:
                    self.table.rows[place] = row
                    places.append(place)
                case Step() as step:
                    self.step = step
                case Ended() as last:
                    ended = last
        if places:
            self.scored.emit(places)
        if ended:
            self._end(ended.reason)
            if ended.details:
                self.fault.emit(ended.details)
        elif self.running:
            self.changed.emit()

    def _end(self, reason: str | None) -> None:
        self._timer.stop()
        self._lifeline.close()
        self.step, self.ending = None, reason
        waiting = [place for place, row in enumerate(self.table.rows if self.table else ()) if row.status == "waiting"]
        if self.table and reason and waiting:
            self.table.stop(reason)
            self.scored.emit(waiting)
        self.changed.emit()


def _listen(connection: Any, inbox: SimpleQueue[bytes | None], process: Any) -> None:
    with connection, contextlib.suppress(EOFError, OSError):
        while True:
            inbox.put(connection.recv_bytes())
    inbox.put(None)
    process.join()

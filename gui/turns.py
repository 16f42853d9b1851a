"""Spreads drawing over time, so that no one frame has to wait for all of it."""

from collections.abc import Callable, Hashable

from PySide6.QtCore import QObject, QTimer

GAP_MS = 3


class Turns(QObject):
    """Does one job at a time, the longest waiting first, with a gap after each for painting and input."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: dict[Hashable, Callable[[], object]] = {}
        self._timer = QTimer(self, singleShot=True, interval=GAP_MS)
        self._timer.timeout.connect(self._do_next)

    def add(self, name: Hashable, job: Callable[[], object]) -> None:
        """It takes the place of any that is waiting under this name."""
        self._jobs[name] = job
        if not self._timer.isActive():
            self._timer.start()

    def drop(self, name: Hashable) -> None:
        self._jobs.pop(name, None)

    def clear(self) -> None:
        self._jobs.clear()

    def _do_next(self) -> None:
        try:
            if self._jobs:
                self._jobs.pop(next(iter(self._jobs)))()
        finally:
            if self._jobs:
                self._timer.start()

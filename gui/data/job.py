"""Slow work in the trainer, shown in place with its progress and a way to stop it."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from engine.insight.query import Query
from gui.link import TrainerLink
from gui.widgets import Line, beside, button, column, having

QUIET_MS = 250
"""Work that is over sooner shows nothing."""


class Job(QWidget):
    """Hidden while nothing runs. A new question takes the place of the one before."""

    cancelled = Signal()

    def __init__(self, link: TrainerLink) -> None:
        super().__init__()
        self._link = link
        self._ticket: int | None = None
        self.text, self.bar = Line(tone="muted"), having(QProgressBar(), textVisible=False, maximumHeight=8)
        self.bar.setFixedWidth(110)
        self.cancel = button("Cancel", self._cancel)
        column(self, beside(self.text, self.bar, self.cancel, grow=0))
        self._reveal = QTimer(self, singleShot=True, interval=QUIET_MS)
        self._reveal.timeout.connect(self.show)
        self.hide()

    @property
    def running(self) -> bool:
        return self._ticket is not None

    def start(self, text: str, query: Query, done: Callable[[Any], None], failed: Callable[[str], None]) -> None:
        self.stop()

        def ending(then: Callable[[Any], None]) -> Callable[[Any], None]:
            def end(answer: Any) -> None:
                self._ticket = None
                self.stop()
                then(answer)

            return end

        self._progress(text, None)
        self._ticket = self._link.ask(query, ending(done), ending(failed), self._progress)
        self._reveal.start()

    def stop(self) -> None:
        if self._ticket is not None:
            self._link.cancel(self._ticket)
        self._ticket = None
        self._reveal.stop()
        self.hide()

    def _cancel(self) -> None:
        self.stop()
        self.cancelled.emit()

    def _progress(self, text: str, share: float | None) -> None:
        self.text.setText(text)
        self.bar.setMaximum(0 if share is None else 1000)
        self.bar.setValue(round(1000 * (share or 0)))

"""The status bar: what is going on or in the way, the scores, and the parameter count."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLabel, QProgressBar, QSizePolicy, QStatusBar, QToolButton

from engine.live import messages as m
from gui.document.document import Document
from gui.link import TrainerLink
from gui.waiting import progress
from gui.widgets import Line, having, set_tone

MESSAGE_MS = 7000
BUSY_AFTER_MS = 400


class StatusBar(QStatusBar):
    def __init__(self, document: Document, link: TrainerLink) -> None:
        super().__init__(sizeGripEnabled=False)
        self._document, self._link = document, link
        self._message, self._work = "", m.Busy(None)
        self._trouble = False
        self._own_work = m.Busy(None)
        """The window's, which goes before the trainer's."""
        self.line, self.scores, self.parameters = Line(), QLabel(indent=8), QLabel(indent=8)
        self.line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setContentsMargins(6, 0, 0, 0)
        self.parameters.setProperty("tone", "muted")
        self.parameters.setContentsMargins(0, 0, 8, 0)
        self.bar = having(QProgressBar(), textVisible=False, maximumWidth=140, maximumHeight=10, visible=False)
        self.cancel = having(QToolButton(), text="Cancel", visible=False)
        self.cancel.setStyleSheet("padding: 0 6px")
        self.cancel.clicked.connect(self._cancel)
        self.addWidget(self.line, 1)
        for widget in (self.bar, self.cancel, self.scores, self.parameters):
            self.addPermanentWidget(widget)
        self._fade = QTimer(self, singleShot=True, interval=MESSAGE_MS)
        self._fade.timeout.connect(self._forget_message)
        self._patience = QTimer(self, singleShot=True, interval=BUSY_AFTER_MS)
        self._patience.timeout.connect(self._refresh)
        link.status_changed.connect(self._refresh)
        link.busy.connect(self._set_work)
        progress().shown.connect(self._show_own_work)
        document.analysis_changed.connect(self._count_parameters)

    def say(self, text: str) -> None:
        self._message = text
        self._fade.start()
        self._refresh()

    def _forget_message(self) -> None:
        self._message = ""
        self._refresh()

    def _set_work(self, work: m.Busy) -> None:
        if work.text and not self._work.text:
            self._patience.start()
        self._work = work
        self._refresh()

    def _show_own_work(self, text: str, share: float | None) -> None:
        self._own_work = m.Busy(text and f"{text}…", share)
        self._refresh()
        if text and (layout := self.layout()):
            layout.activate()
            self.repaint()

    def _cancel(self) -> None:
        self._link.send(m.Cancel(self._work.ticket))

    def _refresh(self) -> None:
        status, own = self._link.status, bool(self._own_work.text)
        work = self._own_work if own else self._work
        busy = own or (bool(work.text) and not self._patience.isActive())
        self.bar.setVisible(busy)
        self.cancel.setVisible(busy and not own)
        if busy:
            self.bar.setRange(0, 0 if work.share is None else 1000)
            self.bar.setValue(round(1000 * (work.share or 0)))
        waiting = status.waiting and (f"Training waits. {status.waiting}" if status.training else status.waiting)
        hint = "" if status.training or not status.revision else "Press Space to train."
        trouble = bool(status.diverged or (status.training and waiting))
        if trouble and not self._trouble:
            self._message = ""
        self._trouble = trouble
        set_tone(self.line, "error" if trouble and not (busy or self._message) else "muted")
        self.line.setText((work.text if busy else None) or self._message or waiting or status.outcome or hint)
        self.scores.setText(status.scores)

    def _count_parameters(self) -> None:
        count = self._document.analysis.total_parameters
        self.parameters.setText(f"{count:,} parameter{'s' * (count != 1)}")

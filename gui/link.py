"""The window's end of the trainer: sends the document and commands, and turns what comes back into signals."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from engine.graph.document import Graph
from engine.insight.query import Query
from engine.live import messages as m
from engine.live.process import TrainerProcess
from engine.training.state import RunState
from gui.turns import Turns
from gui.watchdog import Watchdog

POLL_MS = 8
IDLE_POLL_MS = 50
IDLE_AFTER_SECONDS = 3


@dataclass(frozen=True)
class _Request:
    done: Callable[[Any], None]
    failed: Callable[[str], None]
    progress: Callable[[str, float | None], None] | None


class TrainerLink(QObject):
    opened = Signal()
    """What has been shown so far is of another document."""
    status_changed = Signal()
    data_changed = Signal()
    checkpointed = Signal()
    busy = Signal(object)
    """With a `Busy`, for slow work that no request shows itself."""
    notice = Signal(str)
    device_chosen = Signal(object)
    """With a `DeviceChosen`."""
    mishap = Signal(str)
    """The trainer has died or stuck."""
    fault = Signal(str)

    def __init__(self, process: TrainerProcess | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.process = process or TrainerProcess()
        self.status, self.data = m.Status(), m.DataInfo(0)
        self.checkpoint = m.Checkpoint(0, 0, None)
        """A recent state of the run, so that the window can save without the trainer."""
        self.revision = 0
        self._opened_at = 0
        self._graph = Graph()
        self._standing: dict[object, m.Command] = {}
        """What a restarted trainer has to be told again."""
        self.turns = Turns(self)
        self._watchers: dict[str, tuple[type[Query], Callable[[m.Picture], None]]] = {}
        self._requests: dict[int, _Request] = {}
        self._tickets = count(1)
        self._active = time.monotonic()
        self._arrived = deque[m.Event]()
        self._working = False
        """The trainer has announced slow work, such as a download, in which it may well wait."""
        self._watchdog = Watchdog()
        self._keep_training = False
        self._first_run, self._runs_before, self._runs = 1, 0, 0
        """Each trainer counts its runs from 1. These keep the window's numbers going through a restart."""
        self._timer = QTimer(self, interval=POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.poll)
        self._timer.start()

    @property
    def settled(self) -> bool:
        """The trainer has caught up and is at rest, and `checkpoint` is its present state."""
        state = self.checkpoint.state
        current = self.checkpoint.run == self.status.run and (state.progress.step if state else 0) == self.status.step
        return (
            self.status.revision == self.revision and current and not (self.status.training and not self.status.waiting)
        )

    def send(self, command: m.Command) -> None:
        self.revision += isinstance(command, m.Open | m.Edit | m.Control)
        if isinstance(command, m.Control) and command.action in ("train", "epoch", "batch"):
            self._keep_training = command.action == "train"
        if isinstance(command, m.Pace | m.UseDevice):
            self._standing[type(command)] = command
        self.process.send(command)
        self._active = time.monotonic()
        if self._timer.interval() != POLL_MS:
            self._timer.setInterval(POLL_MS)

    def open(self, graph: Graph, state: RunState | None = None) -> None:
        self._open(graph, state, m.Status())
        self.opened.emit()

    def _open(self, graph: Graph, state: RunState | None, meanwhile: m.Status) -> None:
        self._graph = graph
        self.send(m.Open(graph, state))
        self._opened_at = self.revision
        self.checkpoint = m.Checkpoint(self.revision, meanwhile.run, state)
        self.status, self.data = meanwhile, m.DataInfo(0)
        self.status_changed.emit()

    def edit(self, graph: Graph) -> None:
        self._graph = graph
        self.send(m.Edit(graph))

    def watch(self, name: str, query: Query, show: Callable[[m.Picture], None]) -> None:
        self._watchers[name] = type(query), show
        self._standing[name] = m.Watch(name, query)
        self.send(self._standing[name])

    def unwatch(self, name: str) -> None:
        if self._watchers.pop(name, None):
            del self._standing[name]
            self.send(m.Watch(name, None))

    def ask(
        self,
        query: Query | None,
        done: Callable[[Any], None],
        failed: Callable[[str], None] | None = None,
        progress: Callable[[str, float | None], None] | None = None,
    ) -> int:
        """Gives a ticket for `cancel`. By default, failure and progress show in the status bar."""
        ticket = next(self._tickets)
        self._requests[ticket] = _Request(done, failed or self.notice.emit, progress)
        self.send(m.Ask(ticket, query))
        return ticket

    def cancel(self, ticket: int) -> None:
        """None of the request's functions is called after this."""
        if self._requests.pop(ticket, None):
            self.send(m.Cancel(ticket))

    def poll(self) -> None:
        events = self.process.receive() if self._timer.isActive() else []
        if events:
            self._active = time.monotonic()
        interval = POLL_MS if time.monotonic() - self._active < IDLE_AFTER_SECONDS else IDLE_POLL_MS
        if self._timer.interval() != interval:
            self._timer.setInterval(interval)
        # Queued, so that a handler that fails or polls again neither loses the rest nor puts them out of order.
        self._arrived += (event for event in events if not isinstance(event, m.Picture))
        while self._arrived:
            self._take(self._arrived.popleft())
        for name, picture in {event.name: event for event in events if isinstance(event, m.Picture)}.items():
            self.draw(name, partial(self._take, picture))
        status = self.status
        owed = status.revision != self.revision or bool(self._requests) or (status.training and not status.waiting)
        if self._timer.isActive() and self.process.ended:
            self._recover("stopped unexpectedly")
        elif self._timer.isActive() and self._watchdog.finds_stuck(self.process, awaited=owed and not self._working):
            self._recover("was stuck")

    def draw(self, name: Hashable, job: Callable[[], object]) -> None:
        """At once or, while it trains and pictures keep coming, in its turn."""
        if self.status.training:
            self.turns.add(name, job)
        else:
            self.turns.drop(name)
            job()

    def _number(self, run: int) -> int:
        run = self._first_run if run == 1 else self._runs_before + run
        self._runs = max(self._runs, run)
        return run

    def _take(self, event: m.Event) -> None:
        if getattr(event, "revision", self._opened_at) < self._opened_at:
            return
        self._watchdog.heard()
        match event:
            case m.Status():
                self.status = replace(event, run=self._number(event.run))
                self.status_changed.emit()
            case m.DataInfo():
                self.data = event
                self.data_changed.emit()
            case m.Checkpoint():
                self.checkpoint = replace(event, run=self._number(event.run))
                self.checkpointed.emit()
            case m.Picture(name=name, kind=kind) if name in self._watchers:
                wanted, show = self._watchers[name]
                if kind is wanted:
                    show(event)
            case m.Reply(ticket=ticket) if ticket in self._requests:
                request = self._requests.pop(ticket)
                request.done(event.answer) if event.error is None else request.failed(event.error)
            case m.Busy(text=text, share=share):
                owner, self._working = self._requests.get(event.ticket or 0), bool(text)
                owner.progress(text, share) if owner and owner.progress and text else self.busy.emit(event)
            case m.Notice(text=text):
                self.notice.emit(text)
            case m.DeviceChosen(name=name):
                self._standing[m.UseDevice] = m.UseDevice(name)
                self.device_chosen.emit(event)
            case m.Fault(traceback=text):
                self.fault.emit(text)

    def _recover(self, what: str) -> None:
        """Restart the trainer and train on, unless that has just been tried in vain."""
        state, training = self.checkpoint.state, self.status.training and self._keep_training
        place = self.checkpoint.run, state.progress.step if state else 0
        if not self._watchdog.note_mishap(place, training=training):
            self.restart()
            if training:
                self.send(m.Control("train"))
            self.mishap.emit(f"The trainer {what}, and was restarted from its latest checkpoint.")
            return
        self.close()
        reason = "The trainer keeps stopping, perhaps for lack of memory. Train ▸ Restart trainer tries again."
        self.status = replace(self._at_checkpoint(), waiting=reason)
        self.status_changed.emit()
        self.mishap.emit(f"{reason} You can still save.")

    def _at_checkpoint(self) -> m.Status:
        run, state = self.checkpoint.run, self.checkpoint.state
        epoch, step = (state.progress.epoch, state.progress.step) if state else (0, 0)
        return m.Status(run=run, trained=bool(run and state), epoch=epoch, step=step)

    def restart(self) -> None:
        self.close()
        self.process = TrainerProcess()
        self.revision = 0
        self._watchdog.heard()
        self._first_run, self._runs_before = self.checkpoint.run or self._runs + 1, self._runs
        self._timer.start()
        for command in list(self._standing.values()):
            self.send(command)
        self._open(self._graph, self.checkpoint.state, self._at_checkpoint())

    def close(self) -> None:
        self._timer.stop()
        self.process.stop()
        self._arrived.clear()
        self.turns.clear()
        self._working = False
        self.busy.emit(m.Busy(None))
        requests, self._requests = self._requests, {}
        for request in requests.values():
            request.failed("The trainer stopped before it could answer.")

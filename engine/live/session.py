"""The trainer's side of the conversation: obeys commands, trains at the chosen pace, and reports."""

import time
import traceback
from collections.abc import Callable

from engine.errors import UserError
from engine.insight.archive import Archive
from engine.insight.query import Context
from engine.insight.timeline import changes
from engine.live import messages as m
from engine.live.status import status_of
from engine.live.watches import PACED_TIME_SHARE, TIME_SHARE, Watches
from engine.live.workshop import Workshop
from engine.training.pacing import Slices
from engine.training.run import Run

SLICE_SECONDS = 0.015
STATUS_SECONDS = 1 / 15
CHECKPOINT_SECONDS = 2.0
CHECKPOINT_BYTES_PER_SECOND = 5e6
"""A large model is sent less often."""


class Session:
    def __init__(self, send: Callable[[m.Event], None]) -> None:
        self._send = send
        self.workshop = Workshop(self._report, lambda text: send(m.Notice(text)), self._send_data)
        self.cancelled: set[int | None] = set()
        """Filled from another thread."""
        self._watches, self._slices = Watches(), Slices(SLICE_SECONDS)
        self.archive = Archive()
        self._revision = 0
        self._training = False
        self._seconds = 0.0
        self._stop_at_step: int | None = None
        self._pace: float | None = None
        self._owed, self._owed_since = 0.0, 0.0
        self._ticket: int | None = None
        self._busy = False
        self._status_stale = self._checkpoint_stale = False
        self._next_status = self._next_checkpoint = self._next_report = 0.0

    def obey(self, commands: list[m.Command]) -> None:
        for command, following in zip(commands, [*commands[1:], None], strict=True):
            self._revision += isinstance(command, m.Open | m.Edit | m.Control)
            if not (isinstance(command, m.Edit) and isinstance(following, m.Edit | m.Open)):
                self._guarded(self._obey, command)

    def work(self) -> float | None:
        """Train a little and report. Gives the seconds until there is more to do, or None for nothing."""
        self._guarded(self._train)
        running, now = self._running(), time.perf_counter()
        if self._status_stale and (not running or now >= self._next_status):
            self._send(status_of(self.workshop, self._revision, self._training, self._seconds))
            self._status_stale, self._next_status = False, now + STATUS_SECONDS
        share = None if not running else TIME_SHARE if self._pace is None else PACED_TIME_SHARE
        for event in self._watches.answer(self._context(), self._revision, share):
            self._send(event)
        self._end_busy()
        if self._checkpoint_stale and (not running or now >= self._next_checkpoint):
            self._send_checkpoint()
        return None if not running else 0 if self._pace is None or self._owed >= 1 else SLICE_SECONDS / 2

    def _guarded(self, action: Callable[..., None], *arguments: m.Command) -> None:
        try:
            action(*arguments)
        except Exception as error:
            self._send(m.Notice(str(error)) if isinstance(error, UserError) else m.Fault(traceback.format_exc()))
            self._training, self._status_stale = False, True
        self._end_busy()

    def _obey(self, command: m.Command) -> None:
        workshop = self.workshop
        match command:
            case m.Open(graph=graph, state=state):
                self._training, workshop.run, self.archive, self._seconds = False, None, Archive(), 0
                self._rebuild(lambda: workshop.open(graph, state))
            case m.Edit(graph=graph):
                self._rebuild(lambda: workshop.edit(graph))
            case m.UseDevice(name=name):
                self._rebuild(lambda: self._use_device(name))
            case m.Rewind(run=number, step=step):
                self._training = False
                self._rebuild(lambda: self._rewind(number, step))
            case m.SetWeight():
                self._rebuild(lambda: self._set_weight(command))
            case m.Control(action="reset" | "redraw" as action):
                self._training = False
                self._rebuild(lambda: workshop.reset(redraw=action == "redraw"))
            case m.Control(action="reload"):
                self._rebuild(workshop.reload)
            case m.Control(action=action):
                if workshop.outdated and action != "pause":
                    self._rebuild(workshop.move_on)
                self._control(action)
            case m.Pace(epochs_per_second=pace):
                self._pace = pace
            case m.Watch(name=name, query=query):
                self._watches.set(name, query)
            case m.Ask():
                self._answer(command)

    def _rebuild(self, change: Callable[[], None]) -> None:
        self._status_stale = self._checkpoint_stale = True
        self._next_status, self._slices = 0, Slices(SLICE_SECONDS)
        self._watches.edited()
        self.cancelled.discard(None)
        if self.workshop.run:
            self.archive.keep(self.workshop.run)
        change()
        self.archive.follow(self.workshop.number)

    def _use_device(self, name: str) -> None:
        refusal = None
        try:
            self.workshop.use_device(name)
        except UserError as error:
            refusal = str(error)
        self._send(m.DeviceChosen(self.workshop.device_name, refusal))

    def _rewind(self, number: int, step: int) -> None:
        workshop, record = self.workshop, next((r for r in self.archive.records if r.number == number), None)
        if record is None or not record.restorable:
            raise UserError("That run's weights are no longer kept.")
        moment = record.moments[record.place_of(step)]
        # If only names and places differ, today's hold.
        workshop.restore(moment.graph if changes(moment.graph, workshop.graph) else workshop.graph, moment.state)
        if workshop.dataset and workshop.dataset.fingerprint == moment.state.fingerprint:
            self.archive.visit(record, moment, workshop.number)

    def _set_weight(self, command: m.SetWeight) -> None:
        self.workshop.set_weight(command.slot, command.place, command.value)
        self.archive.rename(self.workshop.number)

    def _control(self, action: str) -> None:
        run = self.workshop.run
        self._status_stale, self._next_status = True, 0
        self._training, self._stop_at_step = action == "train" or (action != "pause" and run is not None), None
        self._owed, self._owed_since = 1, time.perf_counter()
        if run and self._training:
            if run.finished:
                run.train_more()
            if action != "train":
                self._stop_at_step = run.progress.step + (1 if action == "batch" else run.steps_left_in_epoch)

    def _running(self) -> Run | None:
        run = self.workshop.run
        return run if self._training and run and not run.obstacle else None

    def _train(self) -> None:
        run, now = self._running(), time.perf_counter()
        waited, self._owed_since = now - self._owed_since, now
        if run is None:
            return
        if self._stop_at_step is not None:
            self._owed = self._stop_at_step - run.progress.step
        elif self._pace is None:
            self._owed = 1e12
        else:
            rate = self._pace * run.steps_per_epoch
            self._owed = min(self._owed + waited * rate, 1 + 0.2 * rate)
        if self._owed >= 1:
            if self.archive.begin(run):
                self._watches.edited()
            self._owed -= self._slices.advance(run, min(int(self._owed), max(1, self.archive.steps_to_next(run))))
            self._seconds += time.perf_counter() - now
            if run.finished or self.archive.steps_to_next(run) <= 0:
                self.archive.keep(run)
            self._status_stale = self._checkpoint_stale = True
            self._watches.trained()
        if run.finished or (self._stop_at_step is not None and run.progress.step >= self._stop_at_step):
            self._training, self._status_stale = False, True

    def _context(self) -> Context:
        workshop = self.workshop
        held = None if workshop.run else workshop.state()
        standing = workshop.graph, workshop.dataset, workshop.run
        return Context(*standing, self._report, workshop.why_not, held, self.archive)

    def _answer(self, ask: m.Ask) -> None:
        self._ticket, reply = ask.ticket, m.Reply(ask.ticket, error="That has failed.")
        self.cancelled.discard(None)
        try:
            if ask.query is None:
                self._send_checkpoint()
            wanted = ask.query and ask.ticket not in self.cancelled
            reply = m.Reply(ask.ticket, ask.query.answer(self._context()) if ask.query and wanted else None)
        except UserError as error:
            reply = m.Reply(ask.ticket, error=str(error))
        except MemoryError:
            reply = m.Reply(ask.ticket, error="There is not enough memory for that.")
        finally:
            self._ticket = None
            self.cancelled.discard(ask.ticket)
            self._send(reply)

    def _report(self, text: str, share: float | None) -> None:
        if None in self.cancelled or self._ticket in self.cancelled:
            self.cancelled.discard(None)
            loading = not (self._ticket or self.workshop.run)
            raise UserError("Loading was cancelled: Train ▸ Reload data starts it again." if loading else "Cancelled.")
        if share is None or time.perf_counter() >= self._next_report or not self._busy:
            self._busy, self._next_report = True, time.perf_counter() + STATUS_SECONDS
            self._send(m.Busy(text, share, self._ticket))

    def _end_busy(self) -> None:
        if self._busy:
            self._busy = False
            self._send(m.Busy(None))

    def _send_data(self) -> None:
        data = self.workshop.dataset
        if data is None:
            held = self.workshop.state()  # A model with no data still knows its shapes, and can predict.
            self._send(m.DataInfo(self._revision, held.encoder if held else None))
        else:
            rows = len(data.train), len(data.validation), len(data.test)
            self._send(m.DataInfo(self._revision, data.encoder, data.notes, rows))

    def _send_checkpoint(self) -> None:
        state = self.workshop.state(copy=False)  # `send` pickles it before training goes on.
        self._send(m.Checkpoint(self._revision, self.workshop.number, state))
        size = sum(array.nbytes for array in state.arrays.values()) if state else 0
        self._checkpoint_stale = False
        self._next_checkpoint = time.perf_counter() + CHECKPOINT_SECONDS + size / CHECKPOINT_BYTES_PER_SECOND

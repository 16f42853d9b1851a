"""The training loop."""

import math
import sys
from dataclasses import replace

import numpy as np

from engine.backends.base import Device, Executable
from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.ir.instructions import Program
from engine.program.steps import evaluation_step, training_step
from engine.training import fitting
from engine.training.budget import require_memory
from engine.training.epochs import EpochPlan
from engine.training.holdings import Holdings, memories
from engine.training.inspection import first_fault
from engine.training.network import Network, units_of
from engine.training.state import Divergence, Progress, RunState
from engine.training.store import Copy

CHECKPOINT_STEPS = 2000
LONG_EPOCH = 2e9
"""An epoch of more multiply-adds than this adds `POINTS_PER_LONG_EPOCH` points to the history, not one."""
POINTS_PER_LONG_EPOCH = 20


class Run:
    """A graph training on its data. How the steps are cut into calls of `advance` never changes the result.

    A run does not change its graph: for an edit, make another run from this one's `state`.
    """

    def __init__(self, analysis: Analysis, dataset: Dataset, device: Device, state: RunState | None = None) -> None:
        analysis.require_sound()
        self.analysis, self.dataset, self.device = analysis, dataset, device
        self.training = training = analysis.training
        self._rows = len(dataset.train)
        self.batch = self._rows if training.batch_size == "all" else min(training.batch_size, self._rows)
        self._learns = any(weight.trains for weight in analysis.arrays.values())
        self._remembers = any(weight.role == "memory" for weight in analysis.arrays.values())
        self.solves = training.optimizer == "normal_equations" or not self._learns
        """The run takes a single step, with no gradient."""
        self.obstacle = self._obstacle()
        """Why the graph can predict but not train."""
        self._programs: dict[bool, Program] = {}
        self._bound: dict[int, Executable] = {}
        self._require_memory()

        self._untuned, start = state is not None and not state.fingerprint, state and state.start
        state = state or RunState({}, dataset.encoder)
        self.progress = progress = state.progress.copy()
        if progress.cursor >= self._rows:
            progress.epoch, progress.cursor = progress.epoch + 1, 0
        self.store = Holdings(analysis, device, state, progress)
        self._imported = start and replace(start, origins=self.store.origins | start.origins)
        self.network = Network(analysis, dataset.encoder, device, self.store.arrays)
        self.data = self.network.rows(dataset.x, dataset.y)
        self.goal = max(training.epochs, progress.length)
        """The epoch to stop at."""
        self._solved = False
        self._plan = EpochPlan(training, dataset.train, self.batch)
        self._point_rows = self._rows
        if sum(map(analysis.multiply_adds, analysis.active)) * self._rows > LONG_EPOCH:
            self._point_rows = self.batch * -(-self._rows // (self.batch * POINTS_PER_LONG_EPOCH))
        if self._remembers:
            fitting.remember(self.network, self.store, self.data, dataset.train)
        if not (self.solves or self.obstacle):
            self._executable(self.batch)
            if not progress.history.points and self._point_rows == self._rows:
                self._record(*self.network.score(self.data, dataset.train), validate=True)
        self._checkpoint: tuple[Copy, Progress] | None = None

    def _obstacle(self) -> str | None:
        if self._learns and not self.analysis.losses:
            return "Add a loss, and wire it to the last layer, so that there is something to learn from."
        try:
            if self._learns and self.solves:
                fitting.linear_layer(self.analysis)
        except UserError as error:
            return str(error)
        return None

    def _require_memory(self) -> None:
        if self.solves or self.obstacle:
            require_memory(self.analysis, evaluation_step(self.analysis, readout(self.analysis)), 1, 1, self.device)
        else:
            copies = 1 + len(memories(self.analysis)) + bool(self.training.patience)
            require_memory(self.analysis, self._program(self.batch == 1), self.batch, copies, self.device)

    def _program(self, single_row: bool) -> Program:
        if single_row not in self._programs:
            reading = readout(self.analysis)
            scale = units_of(self.analysis, reading.target, self.dataset.encoder)[1] if reading.task == "values" else 1
            self._programs[single_row] = training_step(self.analysis, reading, scale, single_row=single_row)
        return self._programs[single_row]

    def _executable(self, rows: int) -> Executable:
        if rows not in self._bound:
            self._bound[rows] = self.device.bind(self._program(rows == 1), rows, self.store.arrays)
        return self._bound[rows]

    def prepare(self) -> None:
        """Compile now whatever the first epoch would stop for."""
        if not (self.solves or self.obstacle):
            self._executable(self._rows % self.batch or self.batch)
            self.network.prepare_to_score(len(self.dataset.validation))
            self.store.finite()

    @property
    def elapsed(self) -> float:
        """Epochs done, counting a part of one."""
        return self.progress.epoch + self.progress.cursor / self._rows

    @property
    def steps_per_epoch(self) -> int:
        return -(-self._rows // self.batch)

    @property
    def steps_left_in_epoch(self) -> int:
        return -((self.progress.cursor - self._rows) // self.batch)

    @property
    def stopped_early(self) -> bool:
        return self.training.patience is not None and self.progress.stale >= self.training.patience

    @property
    def finished(self) -> bool:
        if self.solves:
            return self._solved
        return self.progress.epoch >= self.goal or self.stopped_early or self.progress.divergence is not None

    def stop_at(self, epoch: int) -> None:
        """The schedule spans the graph's epochs, and stretches only if this lies beyond them."""
        self.goal = epoch
        if epoch > max(self.training.epochs, self.progress.length):
            self.progress.length, self._checkpoint = epoch, None
            self._plan.forget()

    def train_more(self) -> None:
        """Give a finished run another round of the graph's epochs, or of its patience."""
        progress = self.progress
        if self.stopped_early:
            self.store.best[...] = self.store.values
            progress.stale, progress.restored = 0, False
        progress.divergence, self._solved, self._checkpoint = None, False, None
        if progress.epoch >= self.goal:
            self.stop_at(progress.epoch + max(1, self.training.epochs))

    def advance(self, steps: int = sys.maxsize) -> None:
        """Take up to this many steps."""
        if self.obstacle:
            raise UserError(self.obstacle)
        if self.finished:
            return
        if self.solves:
            self._solve()
            return
        if self.progress.restored:
            self.store.swap_best()
            self.progress.restored, self._checkpoint = False, None
        end = self.progress.step + steps
        while self.progress.step < end and not self.finished:
            if self._checkpoint is None or self.progress.step >= self._checkpoint[1].step + CHECKPOINT_STEPS:
                if self._checkpoint and not self.store.finite():
                    self._rewind_to_divergence()
                    return
                self._checkpoint = Copy(self.store), self.progress.copy()
            if not self._stretch(end - self.progress.step):
                self._rewind_to_divergence()
        if self.finished and self.progress.divergence is None and not self.store.finite():
            self._rewind_to_divergence()
        if self.finished and self.training.patience and self.progress.best_loss < math.inf:
            self.store.swap_best()
            self.progress.restored = True

    def _stretch(self, steps: int) -> bool:
        """Take steps up to the history's next point, and say whether the loss stayed finite."""
        progress, batch = self.progress, self.batch
        order, knobs = self._plan.ahead(progress)
        steps = min(steps, max(1, -((progress.counted - self._point_rows) // batch)))
        rows = min(len(order), steps * batch)
        whole = rows // batch
        if whole:
            self._executable(batch).run(self.data, order[: whole * batch], progress.step, knobs)
        if rows % batch:
            self._executable(rows % batch).run(
                self.data, order[whole * batch : rows], progress.step + whole, knobs[whole:]
            )
        progress.trained = True
        progress.step += -(-rows // batch)
        progress.cursor += rows
        progress.counted += rows
        ended = progress.cursor == self._rows
        if not ended and progress.counted < self._point_rows:
            return math.isfinite(self.device.get(self.store.totals).max())
        loss, error = self.network.take_totals(self.store.totals, progress.counted, self._rows)
        progress.counted = 0
        if not math.isfinite(loss):
            return False
        if ended:
            progress.epoch, progress.cursor = progress.epoch + 1, 0
            if self._remembers:
                fitting.remember(self.network, self.store, self.data, self.dataset.train)
        validation_loss = self._record(loss, error, validate=ended)
        if ended and self.training.patience:
            self._keep_if_best(validation_loss if len(self.dataset.validation) else loss)
        return True

    def _record(self, loss: float, error: float, *, validate: bool) -> float:
        validation = self.network.score(self.data, self.dataset.validation) if validate else (math.nan, math.nan)
        self.progress.history.add((self.elapsed, self.progress.step, loss, error, *validation))
        return validation[0]

    def _keep_if_best(self, loss: float) -> None:
        progress = self.progress
        progress.stale += 1
        if loss < progress.best_loss:
            progress.best_loss, progress.best_epoch, progress.stale = loss, progress.epoch, 0
            self.store.best[...] = self.store.values

    def _solve(self) -> None:
        if self._learns:
            fitting.solve(self.network, self.store, self.data, self.dataset.train)
        scores = [self.network.score(self.data, rows) for rows in (self.dataset.train, self.dataset.validation)]
        progress, self._solved = self.progress, True
        progress.trained, progress.epoch, progress.step = True, progress.epoch + 1, progress.step + 1
        progress.cursor = 0
        progress.history.add((self.elapsed, progress.step, *scores[0], *scores[1]))

    def _rewind_to_divergence(self) -> None:
        """Replay from the checkpoint a step at a time to find the first bad one, then again to stand before it."""
        last = self.progress.step
        self._restore()
        while self.progress.step < last and self._stretch(1) and self.store.finite():
            pass
        bad = self.progress.step
        self._restore()
        while self.progress.step < bad - 1:
            self._stretch(bad - 1 - self.progress.step)
        rows = self._plan.ahead(self.progress)[0][: self.batch]
        self.progress.divergence = Divergence(bad, *first_fault(self.network, self.data, rows, bad - 1))

    def _restore(self) -> None:
        assert self._checkpoint is not None
        self._checkpoint[0].restore()
        self.progress = self._checkpoint[1].copy()
        self._plan.forget()

    def state(self, *, copy: bool = True) -> RunState:
        """Without `copy`, the arrays may be the run's own, and change if it goes on."""
        if self._checkpoint and self.progress.divergence is None and not self.store.finite():
            self._rewind_to_divergence()
        dataset = self.dataset
        state = RunState(
            self.store.snapshot(copy=copy),
            dataset.encoder,
            # Until its first step an imported net has met no rows, so it still suits any data and split.
            "" if self._untuned and not self.progress.step else dataset.fingerprint,
            self.progress.copy(),
            self.store.origins,
            imported=self._imported,
        )
        if dataset.y is None or dataset.schema.classes:
            return state
        return replace(state, baseline=tuple(dataset.y[dataset.train].mean(axis=0, dtype=np.float64).ravel().tolist()))

"""The order of rows and the optimiser's knobs, worked out for many epochs at once, since a small epoch is brief."""

import numpy as np

from engine.ir import random
from engine.nodes.training import Training
from engine.program.optimizers import OPTIMIZERS, learning_rates
from engine.training.state import Progress

BLOCK_ROWS = 1 << 15


class EpochPlan:
    def __init__(self, training: Training, rows: np.ndarray, batch: int) -> None:
        self._training, self._rows, self._batch = training, rows, batch
        self._stream = random.stream(training.seed, "", "shuffle")
        self.forget()

    def forget(self) -> None:
        self._epochs, self._first_step = range(0), 0

    def ahead(self, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        """The rest of this epoch's rows, and knobs from this step on."""
        if progress.epoch not in self._epochs:
            self._plan(progress)
        order = self._orders[progress.epoch - self._epochs.start, progress.cursor :]
        return order, self._knobs[progress.step - self._first_step :]

    def _plan(self, progress: Progress) -> None:
        training, count = self._training, len(self._rows)
        epochs = range(progress.epoch, progress.epoch + (1 if progress.cursor else max(1, BLOCK_ROWS // count)))
        self._epochs, self._first_step = epochs, progress.step
        if training.shuffle and self._batch < count:
            self._orders = self._rows[random.permutations(self._stream, epochs, count)]
        else:
            self._orders = np.tile(self._rows, (len(epochs), 1))
        elapsed = (np.array(epochs)[:, None] + np.arange(progress.cursor, count, self._batch) / count).ravel()
        rates = learning_rates(training, elapsed, max(1, training.epochs, progress.length))
        counts = np.arange(len(rates)) + (progress.step - progress.optimizer_start + 1)
        self._knobs = np.stack(OPTIMIZERS[training.optimizer].knob_columns(rates, counts), axis=1)

"""Notices when long training that was never saved is about to be lost to a reset, an edit or a change of data."""

import time

from PySide6.QtCore import QObject, Signal

from engine.graph.meaning import difference
from engine.training.model_file import Model
from gui.workbench import Workbench

WORTH_SECONDS = 300


class Keeper(QObject):
    endangered = Signal(object, bool)
    """With the `Model` as it was, and whether its run has ended rather than been edited."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.window)
        self._link, self._document = bench.link, bench.document
        self.seconds = 0.0
        """Of training that no file holds."""
        self._run = self._revision = 0
        self._model: Model | None = None
        self._training_since: float | None = None
        bench.link.status_changed.connect(self._follow_status)
        bench.link.checkpointed.connect(self._follow_checkpoint)
        bench.files.saved.connect(self._forget)
        bench.document.loaded.connect(self._begin)

    def _forget(self) -> None:
        self.seconds, self._model = 0, None

    def _begin(self) -> None:
        self._forget()
        self._run, self._training_since = 0, None

    def _give_up(self, *, ended: bool) -> None:
        if self._model:
            self.endangered.emit(self._model, ended)
        self._forget()

    def _follow_status(self) -> None:
        status, now = self._link.status, time.monotonic()
        if self._training_since is not None:
            self.seconds += now - self._training_since
        self._training_since = now if status.training and not status.waiting else None
        if self._run and status.run != self._run:
            self._give_up(ended=True)
        self._run = status.run

    def _follow_checkpoint(self) -> None:
        checkpoint, graph = self._link.checkpoint, self._document.graph
        # While a command is on its way, the document is not the graph that these weights belong to.
        if not checkpoint.state or checkpoint.revision != self._link.revision or checkpoint.run != self._run:
            return
        if self._model and checkpoint.revision != self._revision and difference(self._model.graph, graph):
            self._give_up(ended=False)
        if self.seconds >= WORTH_SECONDS:
            self._model, self._revision = Model(graph.copy(), checkpoint.state), checkpoint.revision

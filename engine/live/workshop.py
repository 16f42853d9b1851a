"""Keeps a run in step with a graph that is being edited, holding on to its weights while the graph is invalid."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from engine.data.dataset import Dataset
from engine.errors import NodeError, UserError
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.graph.meaning import difference
from engine.graph.structure import Problem, Structure
from engine.insight.archive import TYPED
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings
from engine.program.lowering import Slot, array_name
from engine.training.blowup import keep_unless_cured
from engine.training.placing import Placer
from engine.training.run import Run
from engine.training.setup import Report, load_data, resumable
from engine.training.state import RunState

MOST_SET_ASIDE = 4
MOST_QUIET_NODES = 500
GESTURE_SECONDS = 1.0
"""Edits that follow each other faster than this are taken for one gesture, such as a stroke of the brush."""
OUTDATED = "The data has changed since this model was trained. It still predicts; training starts a new run."


class Workshop:
    def __init__(self, report: Report, notify: Callable[[str], None], data_changed: Callable[[], None]) -> None:
        self._report, self._notify, self._data_changed = report, notify, data_changed
        self._numbers = count(1)
        self._placer = Placer(lambda text: report(text, None))
        self.device_name = "auto"
        self.graph = Graph()
        self.dataset: Dataset | None = None
        self.run: Run | None = None
        self.number = 0
        """Tells runs apart."""
        self.why_not = ""
        """Why there is no run."""
        self.problems: tuple[Problem, ...] = ()
        self._awaits_data = False
        """The model was opened from a file, and has not yet met the data that it trained on."""
        self._held: RunState | None = None
        """The state while there is no run."""
        self._held_graph = self.graph
        self._held_epoch, self._edited_at = 0.0, -math.inf
        self._set_aside: dict[str, tuple[int, RunState, Graph]] = {}
        """Runs on other data, by fingerprint, so that undoing a change of data loses nothing."""
        self._data_key: object = None
        self._use: TargetUse | None = None

    def open(self, graph: Graph, state: RunState | None) -> None:
        self.run, self._held, self._held_graph, self._data_key, self._use = None, state, graph, None, None
        self._set_aside.clear()
        self._awaits_data = bool(state and state.fingerprint and state.progress.trained)
        self.number, self._held_epoch = next(self._numbers), state.progress.epoch if state else 0
        if state:
            encoder = state.encoder
            scaled = bool(np.any(encoder.y_scale != 1))
            self._use = TargetUse(encoder.schema.y_shape is not None, bool(encoder.schema.classes), scaled)
        self.edit(graph)

    def state(self, *, copy: bool = True) -> RunState | None:
        """None while nothing has been learned."""
        if self.run is None:
            return self._held
        return self.run.state(copy=copy) if self.run.progress.trained else None

    @property
    def outdated(self) -> bool:
        """The data is there, but is not what the opened model trained on."""
        return self.why_not == OUTDATED

    def move_on(self) -> None:
        """Leave an outdated model for a new run."""
        self._awaits_data = False
        self.edit(self.graph)

    def reset(self, *, redraw: bool = False) -> None:
        if self._awaits_data and not self.outdated:
            raise UserError("The model is kept, since it could not be trained again without its data.")
        self._awaits_data = False
        self._held = None if redraw else (state := self.state(copy=False)) and state.start
        self.run, self._data_key, self.number = None, None, next(self._numbers)
        self._held_graph, self._held_epoch = self.graph, 0
        self.edit(self.graph)

    def restore(self, graph: Graph, state: RunState) -> None:
        """Take up another state of this document. The data is read again only if it was encoded otherwise."""
        if self.dataset is None or self.dataset.encoder != state.encoder:
            self._data_key = None
        self.run, self._held, self._held_graph = None, state if state.progress.trained else None, graph
        self.number, self._held_epoch = next(self._numbers), state.progress.epoch
        self.edit(graph)

    def set_weight(self, slot: Slot, place: int, value: float) -> None:
        run = self.run
        if run is None or slot not in run.analysis.arrays or place >= run.analysis.arrays[slot].size:
            raise UserError("That weight is no longer in the network.")
        if run.solves and run.analysis.arrays[slot].trains:
            raise UserError("The normal equations would fit that weight again at once: choose another optimiser.")
        state = run.state().edited(TYPED, run.elapsed)
        state.arrays[array_name(slot)].flat[place], state.progress.trained = value, True
        self.restore(self.graph, state)
        if self.run and run.progress.divergence:
            keep_unless_cured(self.run, run.progress.divergence)

    def use_device(self, name: str) -> None:
        """If that device is missing or cannot hold the run, this raises `UserError` and the run stays where it was."""
        if name != "auto":
            self._placer.device(name, Structure(self.graph).training.dtype)
        before, had_run, self.device_name = self.device_name, self.run is not None, name
        self.edit(self.graph)
        if had_run and self.run is None:
            reason, self.device_name = self.why_not, before
            self.edit(self.graph)
            raise UserError(reason)

    def reload(self) -> None:
        self._data_key = None
        self.edit(self.graph)

    def edit(self, graph: Graph) -> None:
        if self.run:
            self._held, self._held_graph, self._held_epoch = self.state(copy=False), self.graph, self.run.elapsed
        self.graph, self.run, self.problems, self.why_not = graph, None, (), ""
        try:
            self._load(Structure(graph))
            if self.dataset:
                self._start()
            else:
                self.why_not = OUTDATED
        except MemoryError:
            self._refuse(UserError("There is not enough memory: use a smaller batch, network or data set."))
        except UserError as error:
            self._refuse(error)

    def _refuse(self, error: UserError) -> None:
        self.why_not = str(error)
        problem = Problem(error.key, error.message) if isinstance(error, NodeError) else Problem(None, str(error))
        if problem not in Analysis(self.graph, self.dataset.schema if self.dataset else None).problems:
            self.problems = (problem,)

    def _load(self, structure: Structure) -> None:
        # While the loss is unplugged, the target keeps the meaning that it had.
        if structure.losses or self._use is None or not (self._held and self._use.needed):
            self._use = structure.target_use
        key = structure.data, self._use, structure.training.dtype
        if key == self._data_key:
            return
        self.dataset, self._data_key = None, None
        try:
            dataset = load_data(structure, self._held, self._report, self._use)
            self._awaits_data = self._awaits_data and not resumable(self._held, dataset)
            if not self._awaits_data:
                self.dataset, self._data_key = dataset, key
        except UserError:
            self._recall_run_on(structure.data)
            raise
        finally:
            self._data_changed()

    def _recall_run_on(self, data: DataSettings | None) -> None:
        """Going back to data that cannot be read brings back its run all the same, which can then predict."""
        for fingerprint, (_, _, graph) in reversed(self._set_aside.items()):
            if Structure(graph).data == data != Structure(self._held_graph).data:
                recalled = self._set_aside.pop(fingerprint)
                self._put_aside()
                self.number, self._held, self._held_graph = recalled
                self._held_epoch = self._held.progress.epoch
                return

    def _put_aside(self) -> None:
        if self._held and self._held.fingerprint:
            self._set_aside[self._held.fingerprint] = self.number, self._held, self._held_graph
        for fingerprint in list(self._set_aside)[:-MOST_SET_ASIDE]:
            del self._set_aside[fingerprint]

    def _start(self) -> None:
        assert self.dataset is not None
        if len(self.graph) > MOST_QUIET_NODES:
            self._report("Preparing the network", None)
        analysis = Analysis(self.graph, self.dataset.schema)
        analysis.require_sound()
        fitted = self._held is not None  # Perhaps to other data.
        state = self._state_for(self.dataset)
        fault = state.progress.divergence if state else None
        edit = state and difference(self._held_graph, self.graph)
        if state and edit:
            before, self._edited_at = self._edited_at, time.monotonic()
            state = state.edited(edit, self._held_epoch, continued=self._edited_at - before < GESTURE_SECONDS)
        if state and self._held_graph.training.get("epochs") != self.graph.training.get("epochs"):
            state = replace(state, progress=replace(state.progress, length=0))
        run = self._placer.start(self.device_name, analysis, self.dataset, state)
        run.network.report = self._report
        if fault and not run.progress.divergence:
            keep_unless_cured(run, fault)
        if (state or fitted) and run.solves and not run.obstacle:
            run.advance()
            if state and state.progress.step and not edit:
                run.progress = state.progress.copy()  # The same fit again is no new step.
        self.run, self._held = run, None

    def _state_for(self, dataset: Dataset) -> RunState | None:
        if self._held and not resumable(self._held, dataset):
            self._put_aside()
            self._held, self._held_graph, self.number = self._held.start, self.graph, next(self._numbers)
            if dataset.fingerprint not in self._set_aside:
                self._notify(
                    "The data or its split has changed, so this is a new run. Changing it back restores the old."
                )
        if not (self._held and self._held.fingerprint) and dataset.fingerprint in self._set_aside:
            self.number, self._held, self._held_graph = self._set_aside.pop(dataset.fingerprint)
            self._held_epoch, self._data_key = self._held.progress.epoch, None
            self._load(Structure(self.graph))  # Again, with that run's frozen preprocessing.
        return resumable(self._held, dataset)

"""Which arrays a run holds, and moving them between a `RunState` and the device."""

import math

import numpy as np

from engine.backends.base import Device
from engine.graph.analysis import Analysis
from engine.ir.schema import Shape
from engine.program.lowering import array_name, slot_of
from engine.program.optimizers import OPTIMIZERS
from engine.program.steps import TOTALS
from engine.training.state import Progress, RunState
from engine.training.store import Store
from engine.training.weights import fill_start, origin, overlay


def memories(analysis: Analysis) -> tuple[str, ...]:
    optimizer = OPTIMIZERS.get(analysis.training.optimizer)
    return optimizer.memories if optimizer else ()


class Holdings(Store):
    """In order: the totals, the weights, early stopping's copy of the weights, and the optimiser's memories."""

    def __init__(self, analysis: Analysis, device: Device, state: RunState, progress: Progress) -> None:
        """Takes from `state` whatever still fits, and notes in `progress` what had to start again."""
        slots = analysis.arrays
        values = {array_name(slot): weight.shape for slot, weight in slots.items()}
        best = {array_name(slot, "best"): w.shape for slot, w in slots.items() if analysis.training.patience}
        remembered = {array_name(s, m): w.shape for s, w in slots.items() if w.trains for m in memories(analysis)}
        super().__init__(device, {**dict.fromkeys(TOTALS, ()), **values, **best, **remembered})
        self.totals, self.values, self.best = (self.span(list(names)) for names in (TOTALS, values, best))
        self.origins = {**state.origins, **{array_name(slot): origin(analysis, slot) for slot in slots}}
        old = {name: array for name, array in state.arrays.items() if name not in TOTALS}
        self._spare = {n: array for n, array in old.items() if slot_of(n)[1] in ("", "wider") and n not in values}
        unchanged = all([self._carry_weight(analysis, state, name) for name in values])  # noqa: C419
        old_memories = {name for name in old if slot_of(name)[1] not in ("", "best", "wider")}
        if not (unchanged and old_memories == remembered.keys() and self._carry(state, remembered)):
            progress.optimizer_start = progress.step
        if not (unchanged and best and self._carry(state, best)):
            progress.best_loss, progress.stale, progress.restored = math.inf, 0, False
        if not self._carry(state, dict.fromkeys(TOTALS, ())):
            progress.counted = 0

    def _carry(self, state: RunState, shapes: dict[str, Shape]) -> bool:
        """Copy in these arrays, if the state has them all."""
        fits = all(name in state.arrays and state.arrays[name].shape == shape for name, shape in shapes.items())
        for name in shapes if fits else ():
            self.write(name, state.arrays[name])
        return fits

    def _carry_weight(self, analysis: Analysis, state: RunState, name: str) -> bool:
        """Says whether the weight came over whole."""
        slot, out = slot_of(name)[0], self.read(name)
        wider_name = array_name(slot, "wider")
        same_origin = state.origins.get(name, self.origins[name]) == self.origins[name]
        if not same_origin:
            self._spare.pop(wider_name, None)
        elif self._carry(state, {name: out.shape}):
            return True
        fill_start(out, analysis, slot)
        if same_origin and name in state.arrays:
            # A layer that shrinks leaves its full self behind, so that undoing the edit loses nothing.
            old, wider = state.arrays[name], self._spare.get(wider_name)
            if wider is not None:
                overlay(out, wider)
                if wider.size > old.size:
                    overlay(wider := wider.copy(), old)
                    old = wider
            overlay(out, old)
            overlay(out, state.arrays[name])
            self._spare[wider_name] = old
        self.write(name, out)
        return False

    def snapshot(self, *, copy: bool = True) -> dict[str, np.ndarray]:
        return self._spare | {name: self.read(name).copy() if copy else self.read(name) for name in self.arrays}

    def swap_best(self) -> None:
        self.values[...], self.best[...] = self.best.copy(), self.values.copy()

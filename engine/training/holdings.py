"""Which arrays a run holds, and moving them between a `RunState` and the device."""

import math

import numpy as np

from engine.backends.base import Device
from engine.graph.analysis import Analysis
from engine.ir.schema import Shape
from engine.nodes.layers import Affine
from engine.program.lowering import Slot, array_name, slot_of
from engine.program.optimizers import OPTIMIZERS
from engine.program.steps import TOTALS
from engine.training.state import Progress, RunState
from engine.training.store import Store
from engine.training.weights import fill_start, origin, overlay

MOST_SHELVED = 4


def is_shelved(name: str) -> bool:
    """An earlier form of a weight, which is kept in case an edit is undone, and is not saved."""
    return slot_of(name)[1].startswith(("wider", "from "))


def memories(analysis: Analysis) -> tuple[str, ...]:
    optimizer = OPTIMIZERS.get(analysis.training.optimizer)
    return optimizer.memories if optimizer else ()


def _regroups(analysis: Analysis, state: RunState, slot: Slot, units: int) -> bool:
    """Whether a last layer that had so many units goes from one score for two classes to a score for each, or back."""
    node = analysis.types[slot[0]]
    if not (isinstance(node, Affine) and node.units == "auto" and analysis.schema):
        return False
    sides = (units, len(state.encoder.schema.classes)), (analysis.arrays[slot].shape[0], len(analysis.schema.classes))
    fewer, more = sorted(sides)
    return fewer == (1, 2) and more[0] == more[1] > 1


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
        self.origins = {**state.origins, **{array_name(s): origin(analysis.types[s[0]], s[1]) for s in slots}}
        old = {name: array for name, array in state.arrays.items() if name not in TOTALS}
        self._spare = {n: array for n, array in old.items() if (is_shelved(n) or not slot_of(n)[1]) and n not in values}
        unchanged = all([self._carry_weight(analysis, state, name) for name in values])  # noqa: C419
        old_memories = {name for name in old if slot_of(name)[1] not in ("", "best") and not is_shelved(name)}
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
        slot, out, latest = slot_of(name)[0], self.read(name), state.arrays.get(name)
        wider_name = array_name(slot, "wider")
        was, now = state.origins.get(name, self.origins[name]), self.origins[name]
        if was != now:
            self._spare.pop(wider_name, None)
            latest = self._swap_origin(slot, latest, was, now)
        whole = was == now
        if latest is not None and _regroups(analysis, state, slot, len(latest) if latest.ndim else 0):
            latest, whole = self._regrouped(latest, wider_name), False
        if latest is not None and latest.shape == out.shape:
            self.write(name, latest)
            return whole
        fill_start(out, analysis, slot)
        if latest is not None:
            # A layer that shrinks leaves its full self behind, so that undoing the edit loses nothing.
            old, wider = latest, self._spare.get(wider_name)
            if wider is not None:
                overlay(out, wider)
                if wider.size > old.size:
                    overlay(wider := wider.copy(), old)
                    old = wider
            overlay(out, old)
            self._spare[wider_name] = old
        self.write(name, out)
        return False

    def _regrouped(self, weight: np.ndarray, wider_name: str) -> np.ndarray:
        """A single score speaks for the second class and against the first, so it is not the first of several."""

        def single(scores: np.ndarray) -> np.ndarray:
            return (scores[1:2] - scores[:1]) / 2

        if len(weight) > 1:
            self._spare[wider_name] = weight
            return single(weight)
        wider = self._spare.get(wider_name)
        undone = wider is not None and len(wider) > 1 and np.array_equal(single(wider), weight)
        return wider[:2] if undone and wider is not None else np.concatenate([-weight, weight])

    def _swap_origin(self, slot: Slot, weight: np.ndarray | None, was: str, now: str) -> np.ndarray | None:
        """Shelve a weight whose starting settings have changed, and take down any that had the new ones."""
        wanted = self._spare.pop(array_name(slot, f"from {now}"), None)
        if weight is not None:
            self._spare[array_name(slot, f"from {was}")] = weight
        # The first is kept too, so that dragging a setting through many values does not push the trained one out.
        for name in [name for name in self._spare if is_shelved(name) and slot_of(name)[0] == slot][1:-MOST_SHELVED]:
            del self._spare[name]
        return wanted

    def snapshot(self, *, copy: bool = True) -> dict[str, np.ndarray]:
        return self._spare | {name: self.read(name).copy() if copy else self.read(name) for name in self.arrays}

    def swap_best(self) -> None:
        self.values[...], self.best[...] = self.best.copy(), self.values.copy()

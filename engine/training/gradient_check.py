"""Compares the backward pass with central finite differences, in float64."""

from dataclasses import dataclass

import numpy as np

from engine.backends.array import ArrayDevice
from engine.backends.base import Rows
from engine.program.lowering import Lowering, Slot, array_name
from engine.training.inspection import bind_copy, inspect_pass
from engine.training.network import Network

STEP = 1e-5
TOLERANCE = 1e-5
MOST_PER_ARRAY = 24


@dataclass(frozen=True)
class GradientCheck:
    errors: dict[Slot, float]
    """For each weight array, its worst difference, relative to its largest gradient."""
    checked: int
    skipped: int
    """Weights that sit on a kink, where the two sides' slopes differ."""

    @property
    def worst(self) -> float:
        return float(np.max([0.0, *self.errors.values()]))

    @property
    def passed(self) -> bool:
        return self.worst <= TOLERANCE


def check_gradients(network: Network, data: Rows, rows: np.ndarray, step: int = 0) -> GradientCheck:
    """Checks evenly spaced weights of each array."""
    device, analysis = network.device, network.analysis
    arrays = {array_name(slot): device.get(network.state[array_name(slot)]) for slot in analysis.arrays}
    exact = Network.load(analysis, network.encoder, ArrayDevice(np.dtype(np.float64)), arrays)
    picked = device.put(rows)
    batch = exact.rows(device.get(data.x[picked]), None if data.y is None else device.get(data.y[picked]))
    order = np.arange(len(rows))
    seen = inspect_pass(exact, batch, order, step)
    lowering = Lowering(analysis, training=True, single_row=len(rows) == 1)
    objective = lowering.objective()
    executable, store = bind_copy(exact, lowering, [objective], len(rows))
    start = store.flat.copy()

    def moved(slot: Slot, place: int, distance: float) -> float:
        store.flat[...] = start
        store.arrays[array_name(slot)].flat[place] += distance
        executable.run(batch, order, step)
        return float(executable.read(objective))

    errors, checked, skipped = {}, 0, 0
    for slot, gradient in seen.weight_gradients.items():
        # Rounding in the objective sets a floor under what differences can resolve.
        size = max(float(np.abs(gradient).max()), 1e-4 * abs(seen.objective), 1e-12)
        misses = [0.0]
        for place in np.unique(np.linspace(0, gradient.size - 1, MOST_PER_ARRAY).astype(int)):
            up, down, half_up, half_down = (moved(slot, place, STEP * share) for share in (1, -1, 0.5, -0.5))
            slope, half_slope = (up - down) / (2 * STEP), (half_up - half_down) / STEP
            # On a smooth curve the gap between the one-sided slopes halves with the step. At a kink it does not.
            gap, half_gap = (
                (up + down - 2 * seen.objective) / STEP,
                (half_up + half_down - 2 * seen.objective) * 2 / STEP,
            )
            if max(abs(gap - 2 * half_gap), abs(slope - half_slope)) > TOLERANCE * size / 2:
                skipped += 1
            else:
                checked += 1
                misses.append(abs(slope - gradient.flat[place]) / size)
        errors[slot] = float(np.max(misses))
    return GradientCheck(errors, checked, skipped)

"""Compares the backward pass with central finite differences, in float64."""

from dataclasses import dataclass

import numpy as np

from engine.backends.array import ArrayDevice
from engine.backends.base import Rows
from engine.program.lowering import Lowering, Slot, array_name
from engine.training.inspection import bind_copy, inspect_pass
from engine.training.network import Network, Share

STEP = 1e-5
TOLERANCE = 1e-5
PER_ARRAY = 2, 24
WEIGHTS_IN_ALL = 480
"""Each weight costs two passes, so a deep network has fewer of each array checked."""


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


def check_gradients(
    network: Network, data: Rows, rows: np.ndarray, step: int = 0, report: Share | None = None
) -> GradientCheck:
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

    def moved(slot: Slot, place: int, distance: float) -> float:
        """By how much the objective changes."""
        weights = store.arrays[array_name(slot)].flat
        start = weights[place]
        weights[place] += distance
        executable.run(batch, order, step)
        weights[place] = start
        return float(executable.read(objective)) - seen.objective

    def differences(slot: Slot, place: int, distance: float) -> tuple[float, float]:
        """The central slope, and the gap between the two one-sided slopes."""
        up, down = moved(slot, place, distance), moved(slot, place, -distance)
        return (up - down) / (2 * distance), (up + down) / distance

    errors, checked, skipped = dict[Slot, float](), 0, 0
    each = int(np.clip(WEIGHTS_IN_ALL // max(1, len(seen.weight_gradients)), *PER_ARRAY))
    for slot, gradient in seen.weight_gradients.items():
        # Rounding in the objective sets a floor under what differences can resolve.
        floor = max(float(np.abs(gradient).max()), 1e-4 * abs(seen.objective), 1e-12)
        misses = [0.0]
        for place in np.unique(np.linspace(0, gradient.size - 1, each).astype(int)):
            if report:
                report((len(errors) + place / gradient.size) / len(seen.weight_gradients))
            slope, gap = differences(slot, place, STEP)
            size = max(floor, abs(gap))  # At a perfect fit, only the curvature gives a scale.
            miss = abs(slope - gradient.flat[place]) / size
            if miss > TOLERANCE / 10:
                # On a smooth curve the gap halves with the step. At a kink it does not.
                half_slope, half_gap = differences(slot, place, STEP / 2)
                if max(abs(gap - 2 * half_gap), abs(slope - half_slope)) > TOLERANCE * size / 2:
                    skipped += 1
                    continue
            checked += 1
            misses.append(miss)
        errors[slot] = float(np.max(misses))
    return GradientCheck(errors, checked, skipped)

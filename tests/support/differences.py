"""Central finite differences of a run's objective, in float64."""

import numpy as np

from engine.program.lowering import Lowering, array_name
from engine.training.inspection import bind_copy
from tests.support.nets import one_pass

STEP = 2e-6
TOLERANCE = 1e-6


def check_slopes(run, *, data=True):
    """Compare the slope along a random direction in each weight array, and in the data.

    Says, for each of those, whether it was checked: one that crosses a kink is not.
    """
    seen, rows, rng = one_pass(run), run.dataset.train, np.random.default_rng(0)
    lowering = Lowering(run.analysis, training=True, single_row=len(rows) == 1)
    objective = lowering.objective()
    executable, store = bind_copy(run.network, lowering, [objective], len(rows))
    batch, weights = run.network.rows(run.dataset.x.copy(), run.dataset.y), store.flat.copy()
    arrays = {slot: (store.arrays[array_name(slot)], gradient) for slot, gradient in seen.weight_gradients.items()}
    if data:
        arrays["data.x"] = batch.x, seen.gradients.get(("data", "x"), np.zeros(batch.x.shape))

    def moved(array, by):
        store.flat[...], batch.x[...] = weights, run.device.put(run.dataset.x)
        array += run.device.put(by)
        executable.run(batch, rows)
        return float(executable.read(objective))

    checked = {}
    for name, (array, gradient) in arrays.items():
        direction = rng.normal(size=array.shape)
        direction /= np.linalg.norm(direction)
        up, down, far_up, far_down = (moved(array, STEP * share * direction) for share in (1, -1, 2, -2))
        slope, far_slope = (up - down) / (2 * STEP), (far_up - far_down) / (4 * STEP)
        # Rounding in the objective sets a floor under what a difference can resolve.
        allowed = TOLERANCE * max(np.linalg.norm(gradient), 1e-2 * abs(seen.objective), 1e-3)
        # On a smooth curve the second difference grows fourfold with twice the step. At a kink it doubles.
        bend = abs(far_up + far_down - 4 * (up + down) + 6 * seen.objective) / STEP
        checked[name] = max(bend, abs(slope - far_slope)) < allowed
        if checked[name]:
            assert abs(slope - np.sum(gradient * direction)) <= allowed, name
    return checked

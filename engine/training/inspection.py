"""One pass forward and back with every value kept, on a copy of the weights, so that the run is untouched."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.backends.base import Executable, Rows
from engine.graph.document import End
from engine.ir.values import Value
from engine.program.lowering import Lowering, Slot, array_name
from engine.training.budget import require_memory
from engine.training.network import Network
from engine.training.store import Store


@dataclass(frozen=True)
class Pass:
    """Values are in forward order. Where no gradient arrives there is no entry."""

    objective: float
    values: dict[End, np.ndarray]
    gradients: dict[End, np.ndarray]
    weights: dict[Slot, np.ndarray]
    weight_gradients: dict[Slot, np.ndarray]


def bind_copy(network: Network, lowering: Lowering, keep: Iterable[Value], rows: int) -> tuple[Executable, Store]:
    program = lowering.program(keep)
    require_memory(network.analysis, program, rows, 1, network.device)
    store = Store(network.device, {value.name: value.shape for value in lowering.weights.values()})
    for name, array in store.arrays.items():
        array[...] = network.state[name]
    return network.device.bind(program, rows, store.arrays), store


def inspect_pass(network: Network, data: Rows, rows: np.ndarray, step: int = 0, *, training: bool = True) -> Pass:
    lowering = Lowering(network.analysis, training=training, single_row=len(rows) == 1)
    objective = lowering.objective()
    lowering.backward()
    groups = lowering.values, lowering.gradients, lowering.weight_gradients
    keep = [objective, *(value for group in groups for value in group.values())]
    executable, _ = bind_copy(network, lowering, keep, len(rows))
    executable.run(data, np.ascontiguousarray(rows), step)
    return Pass(
        float(executable.read(objective)),
        {end: executable.read(value) for end, value in lowering.values.items()},
        {end: executable.read(value) for end, value in lowering.gradients.items()},
        {slot: network.device.get(network.state[array_name(slot)]).copy() for slot in lowering.weights},
        {slot: executable.read(value) for slot, value in lowering.weight_gradients.items()},
    )


def first_fault(
    network: Network, data: Rows, rows: np.ndarray, step: int
) -> tuple[str | None, Literal["forward", "backward", "update"]]:
    """The node at which this step's numbers stop being finite."""
    seen = inspect_pass(network, data, rows, step)
    for (key, _), values in seen.values.items():
        if not np.isfinite(values).all():
            return key, "forward"
    sizes = {slot: float(np.abs(gradient).max()) for slot, gradient in seen.weight_gradients.items()}
    for slot, size in sizes.items():
        if not np.isfinite(size):
            return slot[0], "backward"
    return (max(sizes, key=sizes.__getitem__)[0] if sizes else None), "update"

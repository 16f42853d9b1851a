"""Looks at a run's values and gradients without disturbing it, and keeps the set-up for the next look."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from engine.backends.base import Rows
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.insight.plane import sample
from engine.ir.values import Value
from engine.program.lowering import Lowering, Slot, array_name
from engine.training.budget import require_memory
from engine.training.network import Network
from engine.training.run import Run
from engine.training.store import Store

SAMPLE_ROWS = 256
SAMPLE_MULTIPLY_ADDS = 3e8
SAMPLE_VALUES = 2e6

T = TypeVar("T")
_KEPT: WeakKeyDictionary[Run, dict[str, tuple[Hashable, Any]]] = WeakKeyDictionary()


def kept(run: Run, name: str, build: Callable[[], T], stamp: Hashable = None) -> T:
    """One value under each name, for as long as the run lives and the stamp stays. It must not hold the run."""
    shelf = _KEPT.setdefault(run, {})
    if name not in shelf or shelf[name][0] != stamp:
        shelf.pop(name, None)
        shelf[name] = stamp, build()
    return shelf[name][1]


def now(run: Run) -> Hashable:
    """A stamp that changes whenever the run's weights do."""
    return run.progress.step, run.progress.restored


def rows_within(analysis: Analysis, multiply_adds: float) -> int:
    """How many rows can go forward for this much work."""
    return max(1, int(multiply_adds / max(1, sum(map(analysis.multiply_adds, analysis.active)))))


def sample_size(analysis: Analysis) -> int:
    values = sum(signal.size for signal in analysis.signals.values())
    return max(2, min(SAMPLE_ROWS, rows_within(analysis, SAMPLE_MULTIPLY_ADDS), int(SAMPLE_VALUES / values)))


def output_of(analysis: Analysis, key: str | None) -> End:
    """The port that stands for a node: its first output or, for a loss or an output, what it reads."""
    if key is None or key not in analysis.graph:
        raise UserError("Select a node on the canvas to see inside it.")
    if key not in analysis.active:
        raise UserError(f'"{analysis.graph[key].id}" is not part of the running network.')
    outputs = analysis.graph[key].outputs
    return (key, outputs[0].name) if outputs else analysis.sources[key][0]


def weights_of(network: Network, slot: Slot) -> np.ndarray:
    """May be the run's own array: only read it."""
    return network.device.get(network.state[array_name(slot)])


@dataclass(frozen=True)
class Seen:
    """Where no gradient arrives there is no entry."""

    values: dict[End, np.ndarray]
    gradients: dict[End, np.ndarray]
    weight_gradients: dict[Slot, np.ndarray]
    workings: dict[Value, np.ndarray]


class Probe:
    """A pass forward and back in training mode. It shares the weights, which only an update would write."""

    def __init__(self, network: Network, rows: int, *, weights: bool = False, workings: bool = False) -> None:
        """`weights` adds the weights' gradients, and `workings` whatever the instructions compute for each row."""
        analysis, self._state = network.analysis, network.state
        self.lowering = lowering = Lowering(analysis, training=True, single_row=rows == 1)
        lowering.backward()
        self._weights = lowering.weight_gradients if weights else {}
        self._workings = [step.out for step in lowering.op.instructions if workings and step.out.batched]
        groups = lowering.values, lowering.gradients, self._weights
        program = lowering.program([*(value for group in groups for value in group.values()), *self._workings])
        require_memory(analysis, program, rows, 0, network.device)
        written = {array_name(slot): w.shape for slot, w in analysis.arrays.items() if w.role == "statistic"}
        self._copies = Store(network.device, written).arrays
        self._executable = network.device.bind(program, rows, {**network.state, **self._copies})

    def look(self, data: Rows, rows: np.ndarray, step: int) -> Seen:
        for name, copy in self._copies.items():
            copy[...] = self._state[name]
        self._executable.run(data, np.ascontiguousarray(rows), step)
        read = self._executable.read
        return Seen(
            {end: read(value) for end, value in self.lowering.values.items()},
            {end: read(value) for end, value in self.lowering.gradients.items()},
            {slot: read(value) for slot, value in self._weights.items()},
            {value: read(value) for value in self._workings},
        )


def sample_pass(run: Run, *, weights: bool = False) -> Seen:
    """A pass over evenly spread training rows, as many as are cheap."""
    rows = sample(run.dataset.train, sample_size(run.analysis))
    probe = kept(run, f"probe {weights}", lambda: Probe(run.network, len(rows), weights=weights))
    look = partial(probe.look, run.data, rows, run.progress.step)
    return look() if weights else kept(run, "pass", look, now(run))  # Weights' gradients are too large to keep.

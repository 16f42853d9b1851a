"""A graph with weights on a device: it predicts and scores, but does not learn."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property

import numpy as np

from engine.backends.base import Array, Device, Executable, Rows
from engine.data.encoding.encoder import Encoder
from engine.data.progress import Progress, silent
from engine.errors import NodeError, UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.graph.readout import readout
from engine.ir import memory
from engine.ir.instructions import Gather, Program
from engine.program.lowering import Lowering, array_name
from engine.program.steps import TOTALS, evaluation_step
from engine.training.budget import require_memory
from engine.training.store import Store

MOST_CHUNK_ROWS = 512
QUIET_SECONDS = 0.3
Share = Callable[[float], None]
"""Told what share of the work is done."""


class Network:
    def __init__(self, analysis: Analysis, encoder: Encoder, device: Device, state: Mapping[str, Array]) -> None:
        """`state` holds the weights on the device, by `array_name`. They are shared, not copied."""
        self.analysis, self.encoder, self.device = analysis, encoder, device
        self.readout = readout(analysis)
        self.report: Progress = silent
        """Told how a search for nearest neighbours is going, since its time grows with the square of the rows."""
        self._searches = any(weight.role == "memory" for weight in analysis.arrays.values())
        self._totals = Store(device, dict.fromkeys(TOTALS, ()))
        self.state = {**state, **self._totals.arrays}
        self._programs: dict[Hashable, tuple[Program, int]] = {}
        self._bound: dict[tuple[Program, int], Executable] = {}

    @classmethod
    def load(cls, analysis: Analysis, encoder: Encoder, device: Device, arrays: Mapping[str, np.ndarray]) -> "Network":
        analysis.require_sound()
        shapes = {array_name(slot): weight.shape for slot, weight in analysis.arrays.items()}
        for (key, name), weight in analysis.arrays.items():
            if np.shape(arrays.get(array_name((key, name)), 0)) != weight.shape:
                fault = f"The model has no trained {name} that fits this node: undo the change, or train again."
                raise NodeError(key, analysis.graph[key].id, fault)
        store = Store(device, shapes)
        for name in shapes:
            store.write(name, arrays[name])
        return cls(analysis, encoder, device, store.arrays)

    @cached_property
    def _lowering(self) -> Lowering:
        return Lowering(self.analysis, training=False)

    @property
    def units(self) -> tuple[np.ndarray | float, np.ndarray | float]:
        """The centre and scale that turn a predicted value into the user's units."""
        return units_of(self.analysis, self.readout.target, self.encoder) if self.readout.task == "values" else (0, 1)

    @cached_property
    def _largest_scale(self) -> float:
        return float(np.max(self.units[1]))

    def rows(self, x: np.ndarray, y: np.ndarray | None = None) -> Rows:
        """Encoded host data, put on the device."""

        def put(array: np.ndarray) -> Array:
            kept = array.dtype in (np.uint8, np.uint16) or (array is y and array.dtype == np.int32)
            return self.device.put(np.ascontiguousarray(array, None if kept else self.device.dtype))

        return Rows(put(x), None if y is None else put(y))

    def batches(self, ends: tuple[End, ...], data: Rows, order: np.ndarray) -> Iterator[list[np.ndarray]]:
        """The values at these ports, in prediction mode, for a few rows at a time."""
        values = [self._lowering.values[end] for end in ends]
        program, chunk = self._program(ends, lambda: self._lowering.program(values))
        if data.y is None and any(isinstance(i, Gather) and i.source == "y" for i in program.instructions):
            raise UserError("This graph reads the target to make its prediction, so it cannot predict new rows.")
        for part in self._parts(order, chunk):
            executable = self._executable(program, len(part))
            executable.run(data, part)
            yield [executable.read(value) for value in values]

    def _parts(self, order: np.ndarray, rows: int) -> Iterator[np.ndarray]:
        due = time.monotonic() + QUIET_SECONDS
        for start in range(0, len(order), rows):
            if self._searches and time.monotonic() >= due:
                self.report("Finding nearest neighbours", start / len(order))
            yield order[start : start + rows]

    def compute(
        self, ends: tuple[End, ...], data: Rows, order: np.ndarray | None = None, report: Share | None = None
    ) -> list[np.ndarray]:
        """`batches`, put together. Without an order, for all rows."""
        order = np.arange(len(data.x), dtype=np.int64) if order is None else order
        results = [np.empty((len(order), *self.analysis.signals[end].shape), self.device.dtype) for end in ends]
        start = 0
        for parts in self.batches(ends, data, order):
            for result, part in zip(results, parts, strict=True):
                result[start : start + len(part)] = part
            start += len(parts[0])
            if report:
                report(start / len(order))
        return results

    def predict(self, x: np.ndarray, report: Share | None = None) -> np.ndarray:
        """The prediction's raw values for encoded rows."""
        return self.compute((self.readout.prediction,), self.rows(x), report=report)[0]

    def _scoring(self) -> tuple[Program, int]:
        return self._program("score", lambda: evaluation_step(self.analysis, self.readout, self.units[1]))

    def prepare_to_score(self, rows: int) -> None:
        program, chunk = self._scoring()
        for size in {min(rows, chunk), rows % chunk} - {0}:
            self._executable(program, size)

    def score(self, data: Rows, order: np.ndarray) -> tuple[float, float]:
        """The loss and the error of `History`, in prediction mode."""
        program, chunk = self._scoring()
        whole = len(order) - len(order) % chunk
        if self._searches:
            self._totals.flat.fill(0)  # The last search may have been cancelled.
        for part in self._parts(order[:whole], chunk if self._searches else max(1, whole)):
            self._executable(program, chunk).run(data, part)
        if whole < len(order):
            self._executable(program, len(order) - whole).run(data, order[whole:])
        return self.take_totals(self._totals.flat, len(order), len(order))

    def take_totals(self, totals: Array, counted: int, rows: int) -> tuple[float, float]:
        """Read and clear totals over `counted` of a split's `rows`, and give its loss and error."""
        mean, total, error = self.device.get(totals)[:: memory.ALIGNMENT].tolist()
        totals.fill(0)
        if not counted:
            return np.nan, np.nan
        error = error / counted if self.readout.target else np.nan
        loss = (mean + total * rows) / counted if self.analysis.losses else np.nan
        return loss, error**0.5 * self._largest_scale if self.readout.task == "values" else error

    def _program(self, name: Hashable, build: Callable[[], Program]) -> tuple[Program, int]:
        """A program, and how many rows it takes at a time: a power of two that keeps its buffers small."""
        if name not in self._programs:
            program = build()
            per_row = max(1, memory.plan(program, memory.ALIGNMENT)[1] // memory.ALIGNMENT)
            fitting = self.device.chunk_numbers // per_row
            chunk = 1 << min(MOST_CHUNK_ROWS, max(16, fitting) if fitting else 1).bit_length() - 1
            require_memory(self.analysis, program, chunk, 0, self.device)
            self._programs[name] = program, chunk
        return self._programs[name]

    def _executable(self, program: Program, rows: int) -> Executable:
        if (program, rows) not in self._bound:
            self._bound[program, rows] = self.device.bind(program, rows, self.state)
        return self._bound[program, rows]


def units_of(analysis: Analysis, end: End | None, encoder: Encoder) -> tuple[np.ndarray | float, np.ndarray | float]:
    """The centre and scale of a port's values: the encoder's at the input, and otherwise 0 and 1."""
    if end == (analysis.input, "y"):
        return encoder.y_center, encoder.y_scale
    if end == (analysis.input, "x") and len(encoder.schema.x_shape) == 1:
        return encoder.x_center, encoder.x_scale
    return 0, 1

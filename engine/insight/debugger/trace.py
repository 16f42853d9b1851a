"""Everything that the engine computed for one row, and the update that would follow."""

from dataclasses import dataclass

import numpy as np

from engine.backends.array import Algebra
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.insight.probe import Probe, Seen, kept, now
from engine.ir.formula import Formula
from engine.ir.instructions import Instruction, Map
from engine.ir.values import Value
from engine.program.lowering import Slot, array_name
from engine.program.optimizers import OPTIMIZERS, learning_rates
from engine.training.run import Run
from engine.training.store import Store

_NUMBERS = Algebra(np.dtype(np.float64))


def evaluate(formula: Formula, arguments: dict[str, float]) -> list[float]:
    with np.errstate(all="ignore"):
        return list(map(float, formula.evaluate(_NUMBERS, *(np.float64(arguments[n]) for n in formula.parameters))))


@dataclass(frozen=True)
class Trace:
    analysis: Analysis
    seen: Seen
    instructions: list[Instruction]
    store: Store
    knobs: dict[str, float]

    def value(self, end: End) -> np.ndarray:
        return self.seen.values[end].reshape(()) if end[1] == "loss" else self.seen.values[end][0]

    def gradient(self, end: End) -> np.ndarray | None:
        return self.seen.gradients[end][0] if end in self.seen.gradients else None

    def port(self, key: str) -> End:
        outputs = self.analysis.graph[key].outputs
        return key, outputs[0].name if outputs else "loss" if key in self.analysis.losses else ""

    def inputs(self, key: str) -> list[np.ndarray]:
        return [self.value(end) for end in self.analysis.sources[key]]

    def weights(self, slot: Slot, memory: str = "") -> np.ndarray:
        return self.store.read(array_name(slot, memory))

    def operands(self, instruction: Map, place: int) -> dict[str, float] | None:
        """The numbers that go into one element of a formula's result, if they were all kept."""
        channel, pixel = divmod(place % instruction.out.size, instruction.out.grid[1])
        found = {}
        for name, operand in zip(instruction.formula.parameters, instruction.operands, strict=True):
            if (array := self.array(operand)) is None:
                return None
            grid = array.reshape(operand.grid)
            found[name] = float(grid[channel % grid.shape[0], pixel % grid.shape[1]])
        return found

    def array(self, value: Value) -> np.ndarray | None:
        if value.kind == "state":
            return self.store.read(value.name)
        return value.data if value.kind == "constant" else self.seen.workings.get(value.root)

    def update(self, slot: Slot, place: int) -> tuple[Formula, dict[str, float], list[float]]:
        """The optimiser's rule, what it is given for one weight, and its new weight and memories."""
        training = self.analysis.training
        optimizer = OPTIMIZERS[training.optimizer]
        given = {name: float(self.weights(slot, name).flat[place]) for name in optimizer.memories}
        given |= {"weight": float(self.weights(slot).flat[place]), "momentum": training.momentum, **self.knobs}
        given["gradient"] = float(self.seen.weight_gradients[slot].flat[place])
        return optimizer.rule, given, evaluate(optimizer.rule, given)


def trace_of(run: Run, row: int) -> Trace:
    """`row` is a row of the data set. It is taken as a batch by itself, at the run's next step."""

    def build() -> Trace:
        probe = kept(run, "debugger", lambda: Probe(run.network, 1, weights=True, workings=True))
        progress, training, knobs = run.progress, run.training, {}
        if optimizer := OPTIMIZERS.get(training.optimizer):
            rates = learning_rates(training, np.array([run.elapsed]), max(1, training.epochs, progress.length))
            columns = optimizer.knob_columns(rates, np.array([progress.step - progress.optimizer_start + 1]))
            knobs = {name: float(column[0]) for name, column in zip(optimizer.knobs, columns, strict=True)}
        seen = probe.look(run.data, np.array([row], np.int64), progress.step)
        return Trace(run.analysis, seen, probe.lowering.op.instructions, run.store, knobs)

    return kept(run, "trace", build, (now(run), row))

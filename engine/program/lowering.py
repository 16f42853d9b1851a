"""One pass forward through the graph and one pass back, written as instructions."""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.ir.arithmetic import copy, over, plus, times
from engine.ir.builder import ROWS, Operand, constant, state
from engine.ir.instructions import Program, pruned
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients
from engine.nodes.ends import Input
from engine.nodes.loss import Loss
from engine.program.optimizers import Optimizer, penalty, with_penalty

Slot = tuple[str, str]
"""A node's key, and the name of one of its arrays."""


def array_name(slot: Slot, memory: str = "") -> str:
    """What the run's state calls a node's array, or an optimiser's memory of it."""
    return "/".join([memory or "value", slot[1], slot[0]])


def slot_of(name: str) -> tuple[Slot, str]:
    """The reverse of `array_name`."""
    memory, array, key = name.split("/", 2)
    return (key, array), "" if memory == "value" else memory


def strengths(analysis: Analysis, slot: Slot) -> tuple[float, float]:
    """The λ of the L1 and L2 penalties on an array."""
    if not analysis.arrays[slot].penalized:
        return 0, 0
    node, training = analysis.types[slot[0]], analysis.training
    l1, l2 = (getattr(node, name) for name in ("l1", "l2"))
    return training.l1 if l1 is None else l1, training.l2 if l2 is None else l2


class Lowering:
    """Lowers the forward pass at once. `backward` and `update` add to it, and `program` cuts it to size.

    Every gradient is written, needed or not: `program` drops what nothing reads.
    """

    def __init__(self, analysis: Analysis, *, training: bool, single_row: bool = False) -> None:
        analysis.require_sound()
        self.analysis = analysis
        self.op = Emitter(training, analysis.training.seed, single_row)
        self.weights = {slot: state(array_name(slot), w.shape) for slot, w in analysis.arrays.items()}
        self.values: dict[End, Value] = {}
        """By output port. An output node's value is under the port "", and a loss's under "loss"."""
        self.totals: dict[str, Value] = {}
        """For each loss, its sum over the batch, before its factor."""
        self.gradients: dict[End, Value] = {}
        self.weight_gradients: dict[Slot, Value] = {}
        self._backwards: dict[str, tuple[Value, Callable[[Value], Gradients] | None]] = {}
        self._knobs: tuple[str, ...] = ()
        for key in analysis.active:
            self._forward(key)

    def _forward(self, key: str) -> None:
        analysis, op = self.analysis, self.op
        node, op.node = analysis.types[key], key
        if isinstance(node, Input):
            assert analysis.schema is not None
            self.values.update({(key, port): v for port, v in node.gather(op, analysis.schema).items()})
            return
        op.weights = {name: self.weights[key, name] for name in analysis.weights[key]}
        inputs = (self.values[end] for end in analysis.sources[key])
        value, _ = self._backwards[key] = node.lower(op, analysis.sites[key], *inputs)
        if isinstance(node, Loss):
            self.totals[key] = op.sum_to((), value)
            self.values[key, "loss"] = op.map(times, self.totals[key], self._share(node))
        else:
            self.values[key, node.outputs[0].name if node.outputs else ""] = value

    def _share(self, loss: Loss) -> Value:
        """How much each term of a loss counts."""
        return self.op.map(over, loss.factor, ROWS) if loss.reduction == "mean" else constant(loss.factor)

    def _sum(self, values: Iterable[Value]) -> Value:
        return reduce(partial(self.op.map, plus), values)

    def objective(self) -> Value:
        """What `backward` differentiates: the losses and penalties or, with no loss, the outputs' sum."""
        op = self.op
        op.phase = "measure"
        parts = [self.values[key, "loss"] for key in self.analysis.losses]
        parts = parts or [op.sum_to((), self._backwards[key][0]) for key in self.analysis.ends]
        for slot, weight in self.weights.items():
            if any(lambdas := strengths(self.analysis, slot)):
                parts.append(op.sum_to((), op.map(penalty, weight, *lambdas)))
        return self._sum(parts)

    def backward(self) -> None:
        analysis, op = self.analysis, self.op
        op.phase = "backward"
        seeds = set(analysis.losses or analysis.ends)
        shares: dict[Value, list[Value]] = {}
        for key in reversed(analysis.active):
            op.node, node = key, analysis.types[key]
            if isinstance(node, Input):
                continue
            value, backward = self._backwards[key]
            if key in seeds:
                seed = self._share(node) if isinstance(node, Loss) else op.map(copy, 1, shape=value.shape)
                shares.setdefault(value, []).append(seed)
            if value in shares:
                shares[value] = [self._sum(shares[value])]
                for source, gradient in backward(shares[value][0]) if backward else ():
                    shares.setdefault(source, []).append(gradient)
            for name in analysis.weights[key]:
                self._weight_gradient((key, name), shares)
        for value, gradient in op.shown:
            shares.setdefault(value, []).append(gradient)
        for end, value in self.values.items():
            if value in shares:
                op.node = end[0]
                self.gradients[end] = self._sum(shares[value])

    def _weight_gradient(self, slot: Slot, shares: dict[Value, list[Value]]) -> None:
        weight = self.weights[slot]
        gradient = self._sum(shares[weight]) if weight in shares else None
        if any(lambdas := strengths(self.analysis, slot)):
            gradient = self.op.map(with_penalty, gradient or 0, weight, *lambdas)
        if gradient:
            self.weight_gradients[slot] = gradient

    def update(self, optimizer: Optimizer) -> None:
        """Each node's update follows its own backward instructions, so that no gradient is held for long."""
        op, self._knobs = self.op, optimizer.knobs
        op.phase, before = "update", len(op.instructions)
        knobs = {name: Value((), kind="knob", name=name) for name in optimizer.knobs}
        for slot, gradient in self.weight_gradients.items():
            if self.analysis.arrays[slot].trains:
                op.node, weight = slot[0], self.weights[slot]
                memories = {name: state(array_name(slot, name), weight.shape) for name in optimizer.memories}
                offered: dict[str, Operand] = {"weight": weight, "gradient": gradient, **memories, **knobs}
                offered["momentum"] = self.analysis.training.momentum
                operands = (offered[name] for name in optimizer.rule.parameters)
                op.assign((weight, *memories.values()), optimizer.rule, *operands)
        earlier, updates = op.instructions[:before], op.instructions[before:]
        last_use = {v.root: place for place, step in enumerate(earlier) for v in (*step.reads, *step.writes)}
        ready = [max(last_use.get(value.root, 0) for value in step.reads) for step in updates]
        places = [*range(before), *ready]
        op.instructions = [step for _, step in sorted(zip(places, op.instructions, strict=True), key=lambda p: p[0])]

    def program(self, keep: Iterable[Value] = ()) -> Program:
        return pruned(Program(tuple(self.op.instructions), tuple(keep), self._knobs))

"""Writes instructions, working out the shape of each result."""

from typing import Any, Literal

import numpy as np

from engine.ir import instructions as ins
from engine.ir.formula import Formula
from engine.ir.schema import Shape
from engine.ir.values import Value, Window

Operand = Value | float
ROWS = Value((), kind="rows")


def constant(data: Any) -> Value:
    array = np.asarray(data, dtype=np.float64)
    return Value(array.shape, kind="constant", data=array)


def state(name: str, shape: Shape) -> Value:
    return Value(shape, kind="state", name=name)


def _values(operands: tuple[Operand, ...]) -> tuple[Value, ...]:
    return tuple(operand if isinstance(operand, Value) else constant(operand) for operand in operands)


def _broadcast(values: tuple[Value, ...]) -> Value:
    channels, places = (max(value.grid[axis] for value in values) for axis in (0, 1))
    assert all(value.grid[0] in (1, channels) and value.grid[1] in (1, places) for value in values)
    widest = max(values, key=lambda value: (value.grid[1], len(value.shape))).shape
    return Value((channels, *widest[1:]) if widest else (), any(value.batched for value in values))


class Builder:
    """Each method appends one instruction, tagged with the current `node` and `phase`, and returns its result."""

    def __init__(self) -> None:
        self.instructions: list[ins.Instruction] = []
        self.node = ""
        self.phase: ins.Phase = "forward"

    def _emit(self, kind: type[ins.Instruction], out: Value, *operands: Any) -> Value:
        self.instructions.append(kind(self.node, self.phase, out, *operands))
        return out

    def gather(self, source: Literal["x", "y"], shape: Shape, *, one_hot: bool = False) -> Value:
        return self._emit(ins.Gather, Value(shape, True), source, one_hot)

    def uniform(self, shape: Shape, stream: int) -> Value:
        return self._emit(ins.Random, Value(shape, True), stream)

    def map(self, formula: Formula, *operands: Operand, shape: Shape | None = None) -> Value:
        """With `shape`, the result is batched and broadcast to that shape."""
        values = _values(operands)
        assert len(values) == len(formula.parameters) and len(formula.results) == 1
        out = _broadcast(values) if shape is None else Value(shape, True)
        return self._emit(ins.Map, out, formula, values)

    def apply(self, formula: Formula, **offered: Operand) -> Value:
        """`map` over those of the offered operands that the formula names."""
        return self.map(formula, *(offered[name] for name in formula.parameters))

    def assign(self, targets: tuple[Value, ...], formula: Formula, *operands: Operand) -> None:
        """Overwrite state with the formula's results."""
        assert len(targets) == len(formula.results) and all(value.kind == "state" for value in targets)
        self._emit(ins.Map, targets[0], formula, _values(operands), targets[1:])

    def across_channels(self, mode: Literal["sum", "max", "argmax"], x: Value) -> Value:
        return self._emit(ins.Reduce, Value((1, *x.shape[1:]), x.batched), mode, x)

    def sum_to(self, shape: Shape, x: Value) -> Value:
        """Sum over rows, and over whichever of channels and places `shape` lacks."""
        return self._emit(ins.Reduce, Value(shape), "sum", x)

    def product(self, shape: Shape, x: Value, weight: Value, bias: Value | None, window: Window | None) -> Value:
        return self._emit(ins.Product, Value(shape, True), x, weight, bias, window)

    def product_back(self, shape: Shape, gradient: Value, weight: Value, window: Window | None) -> Value:
        return self._emit(ins.ProductBack, Value(shape, True), gradient, weight, window)

    def outer(self, shape: Shape, gradient: Value, x: Value, window: Window | None) -> Value:
        return self._emit(ins.Outer, Value(shape), gradient, x, window)

    def pool(self, shape: Shape, mode: Literal["max", "sum"], x: Value, window: Window) -> Value:
        return self._emit(ins.Pool, Value(shape, True), mode, x, window)

    def unpool(self, shape: Shape, gradient: Value, window: Window, x: Value | None = None) -> Value:
        return self._emit(ins.Unpool, Value(shape, True), gradient, window, x)

    def join(self, parts: tuple[Value, ...]) -> Value:
        shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
        return self._emit(ins.Join, Value(shape, True), parts)

    def take(self, x: Value, channels: range | list[int]) -> Value:
        return self._emit(ins.Take, Value((len(channels), *x.shape[1:]), True), x, channels)

    def scatter(self, shape: Shape, x: Value, channels: range | list[int]) -> Value:
        return self._emit(ins.Scatter, Value(shape, True), x, channels)

    def sample(self, x: Value, down: Value, across: Value) -> Value:
        return self._emit(ins.Sample, Value((x.shape[0], *down.shape[1:]), True), x, down, across)

    def neighbors(self, x: Value, examples: Value, answers: Value, k: int) -> Value:
        return self._emit(ins.Neighbors, Value(answers.shape[1:], True), x, examples, answers, k)

"""The instructions that a graph is lowered to, and that every backend runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from engine.ir.formula import Formula
from engine.ir.values import Value, Window

Phase = Literal["forward", "measure", "backward", "update"]


@dataclass(frozen=True, eq=False)
class Instruction:
    node: str
    """The key of the node that this belongs to."""
    phase: Phase
    out: Value

    @property
    def writes(self) -> tuple[Value, ...]:
        return (self.out,)

    @cached_property
    def reads(self) -> tuple[Value, ...]:
        operands = (getattr(self, name) for name in self.__match_args__ if name not in ("out", "more"))
        groups = (operand if isinstance(operand, tuple) else (operand,) for operand in operands)
        return tuple(value for group in groups for value in group if isinstance(value, Value))


@dataclass(frozen=True, eq=False)
class Gather(Instruction):
    """The batch's rows of the data, as floats. Class labels come out one-hot."""

    source: Literal["x", "y"]
    one_hot: bool = False


@dataclass(frozen=True, eq=False)
class Random(Instruction):
    """Uniform numbers in [0, 1): `engine.ir.random.uniform` of the stream, the step and the logical index."""

    stream: int


@dataclass(frozen=True, eq=False)
class Map(Instruction):
    """An element-wise formula. An operand's rows, channels and places each match `out` or are 1."""

    formula: Formula
    operands: tuple[Value, ...]
    more: tuple[Value, ...] = ()
    """The formula's further results, shaped like `out`."""

    @property
    def writes(self) -> tuple[Value, ...]:
        return (self.out, *self.more)


@dataclass(frozen=True, eq=False)
class Reduce(Instruction):
    """Reduce over whichever of rows, channels and places `out` lacks.

    `max` and `argmax` only reduce channels. `argmax` gives the first largest channel, as a float.
    """

    mode: Literal["sum", "max", "argmax"]
    x: Value


@dataclass(frozen=True, eq=False)
class Product(Instruction):
    """out = x · weightᵀ + bias: a matrix product or, with a window, a convolution."""

    x: Value
    weight: Value
    bias: Value | None
    window: Window | None


@dataclass(frozen=True, eq=False)
class ProductBack(Instruction):
    """out = gradient · weight: a `Product`'s gradient for its input."""

    gradient: Value
    weight: Value
    window: Window | None


@dataclass(frozen=True, eq=False)
class Outer(Instruction):
    """out = gradientᵀ · x, summed over rows: a `Product`'s gradient for its weight."""

    gradient: Value
    x: Value
    window: Window | None


@dataclass(frozen=True, eq=False)
class Pool(Instruction):
    """The largest value or the sum under each window, channel by channel."""

    mode: Literal["max", "sum"]
    x: Value
    window: Window


@dataclass(frozen=True, eq=False)
class Unpool(Instruction):
    """Add each element of `gradient` to every place under its window or, given `x`, to its first maximum."""

    gradient: Value
    window: Window
    x: Value | None = None


@dataclass(frozen=True, eq=False)
class Join(Instruction):
    """The parts' channels, one after the other."""

    parts: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Take(Instruction):
    """Channel `i` of `out` is channel `channels[i]` of `x`."""

    x: Value
    channels: range | list[int]


@dataclass(frozen=True, eq=False)
class Scatter(Instruction):
    """The reverse of `Take`: `out` starts at zero, and channel `i` of `x` is added to `channels[i]`."""

    x: Value
    channels: range | list[int]


@dataclass(frozen=True, eq=False)
class Sample(Instruction):
    """Read `x` between its pixels, bilinearly and as zero outside, at batched coordinates `[1, height, width]`."""

    x: Value
    down: Value
    across: Value


@dataclass(frozen=True, eq=False)
class Neighbors(Instruction):
    """The mean of `answers` over the `k` rows of `examples` nearest to each row of `x`. Runs on the host."""

    x: Value
    examples: Value
    answers: Value
    k: int


@dataclass(frozen=True, eq=False)
class Program:
    """One step: instructions in the order that they run, for any number of rows."""

    instructions: tuple[Instruction, ...]
    keep: tuple[Value, ...] = ()
    """The values that can be read after a step. Any other temporary may be fused away or overwritten."""
    knobs: tuple[str, ...] = ()
    """The columns of the knob table."""


def pruned(program: Program) -> Program:
    """Without the instructions that neither a kept value nor the state depends on."""
    needed = {value.root for value in program.keep}
    kept = []
    for instruction in reversed(program.instructions):
        if any(value.kind == "state" or value.root in needed for value in instruction.writes):
            needed.update(value.root for value in instruction.reads)
            kept.append(instruction)
    return Program(tuple(reversed(kept)), program.keep, program.knobs)

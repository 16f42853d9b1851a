"""Rewrites a program into the instructions that have kernels, for one number of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.backends.array import Algebra
from engine.backends.cuda import steps, tiles, winograd
from engine.backends.cuda.steps import CURSOR, Teams
from engine.backends.cuda.tiles import Card, Layer, over_up, pitch_of
from engine.backends.rewrites import gated_before_unpooling
from engine.ir import instructions as ins
from engine.ir.arithmetic import copy, plus
from engine.ir.builder import constant
from engine.ir.values import Value, Window

BLOCK = 256
WARP = 32
MOST_IN_TURN = 64
"""One thread adds up to this many partial results. More take a team."""
MOST_JOINED = 16
Steps = Iterator[ins.Instruction]


def _table(numbers: Sequence[int] | np.ndarray) -> Value:
    return Value((len(numbers),), kind="constant", data=np.asarray(numbers).astype(np.int32))


class Lowered:
    def __init__(self, program: ins.Program, rows: int, card: Card) -> None:
        self._rows, self._card = rows, card
        self._algebra = Algebra(card.dtype)
        self.known: dict[Value, np.ndarray] = {}
        """The values that are the same at every step, flat."""
        original = gated_before_unpooling(program).instructions
        self._unpooled = {(s.x, s.window) for s in original if isinstance(s, ins.Unpool)}
        self._chosen: dict[tuple[Value, Window], Value] = {}
        self._knobs = {name: Value(()) for name in program.knobs}
        self.steps: list[ins.Instruction] = [
            *(steps.Knob("", "update", knob, CURSOR, column) for column, knob in enumerate(self._knobs.values())),
            *(new for step in original for new in self._lower(step)),
            ins.Map("", "update", CURSOR, plus, (CURSOR, constant(1))),
        ]
        for value in (*program.keep, *(value for step in self.steps for value in step.reads)):
            self._know(value)

    def _know(self, value: Value) -> bool:
        if value.kind in ("constant", "rows") and value.root not in self.known:
            data = np.ravel(self._rows if value.root.data is None else value.root.data)
            self.known[value.root] = data if data.dtype == np.int32 else data.astype(self._card.dtype)
        return value.root in self.known

    def _lower(self, step: ins.Instruction) -> Steps:
        tag, out = (step.node, step.phase), step.out
        match step:
            case ins.Map(operands=operands):
                if not self._settle(step):
                    yield replace(
                        step, operands=tuple(self._knobs[v.name] if v.kind == "knob" else v for v in operands)
                    )
            case ins.Gather(source=source, one_hot=one_hot):
                yield steps.Batch(*tag, out, CURSOR, "xy".index(source), one_hot)
            case ins.Random(stream=stream):
                yield steps.Uniform(*tag, out, CURSOR, _table([stream & 0xFFFFFFFF, stream >> 32]))
            case ins.Reduce(mode="sum", x=x) if not out.batched:
                yield from self._sum(step, x, out)
            case ins.Product(x=x, weight=weight, bias=bias, window=window):
                plain = Value(out.shape, True) if bias else out
                yield from self._multiply(step, plain, weight, x, _layer("Forward", x, out, window))
                if bias:
                    yield ins.Map(*tag, out, plus, (plain, bias))
            case ins.ProductBack(gradient=gradient, weight=weight, window=window):
                yield from self._multiply(step, out, weight, gradient, _layer("Backward", out, gradient, window))
            case ins.Outer(gradient=gradient, x=x, window=window):
                yield from self._multiply(step, out, gradient, x, _layer("Outer", x, gradient, window))
            case ins.Pool(mode="max", x=x, window=window) if (x, window) in self._unpooled:
                yield step
                yield from self._choose(step, x, window, out)
            case ins.Unpool(gradient=gradient, window=window, x=by):
                yield from self._choose(step, by, window, gradient) if by else ()
                yield steps.Spread(*tag, out, gradient, window, by and self._chosen[by, window])
            case ins.Take(x=x, channels=channels):
                yield steps.Route(*tag, out, x, _table(range(len(channels) + 1)), _table(channels))
            case ins.Scatter(x=x, channels=channels):
                starts = np.cumsum([0, *np.bincount(channels, minlength=out.grid[0])])
                yield steps.Route(*tag, out, x, _table(starts), _table(np.argsort(channels, kind="stable")))
            case ins.Join(parts=parts) if len(parts) > MOST_JOINED:
                # A kernel takes only so many arguments.
                halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
                joined = tuple(Value((sum(part.size for part in half),), True) for half in halves)
                for value, half in zip(joined, halves, strict=True):
                    yield from self._lower(ins.Join(*tag, value, half))
                yield replace(step, parts=joined)
            case _:
                yield step

    def _settle(self, step: ins.Map) -> bool:
        """Works out now what depends on constants alone."""
        if step.out.kind != "temporary" or step.out.batched or step.more or not all(map(self._know, step.operands)):
            return False
        with np.errstate(all="ignore"):
            (result,) = step.formula.evaluate(
                self._algebra, *(self.known[v.root].reshape(v.grid) for v in step.operands)
            )
        self.known[step.out] = np.broadcast_to(result, step.out.grid).astype(self._card.dtype).ravel()
        return True

    def _choose(self, step: ins.Instruction, x: Value, window: Window, pooled: Value) -> Steps:
        if (x, window) not in self._chosen:
            self._chosen[x, window] = Value(pooled.shape, True)
            yield steps.Choose(step.node, step.phase, self._chosen[x, window], x, window)

    def _sum(self, step: ins.Instruction, x: Value, out: Value) -> Steps:
        tag, results = (step.node, step.phase), out.size
        loads = x.size // results * (pitch_of(self._rows) // 4 if x.batched else 1)
        interleaved = out.grid[0] < x.grid[0] and out.grid[1] > 1
        if not x.batched and loads == 1:
            yield ins.Map(*tag, out, copy, (x.view(out.shape),))
            return
        size = WARP if loads <= 4 * WARP else BLOCK
        wanted = min(loads // (4 * size), over_up(16 * self._card.processors, results))
        parts = 1 << max(1, wanted).bit_length() - 1
        partial = Value((results, parts)) if parts > 1 else out
        yield steps.Sum(*tag, partial, x, Teams(results, parts, size, interleaved))
        if parts > 1:
            yield from self._sum(step, partial, out.view((results,)))

    def _multiply(self, step: ins.Instruction, out: Value, left: Value, right: Value, layer: Layer) -> Steps:
        if winograd.pays(layer, pitch_of(self._rows), self._card):
            yield from winograd.lowered(step, out, left, right, layer, self._multiply)
            return
        tile, parts = tiles.choose(layer, pitch_of(self._rows), self._card)
        partial = Value((parts, out.size), out.batched) if parts > 1 else out
        yield steps.Multiply(step.node, step.phase, partial, left, right, layer, tile, parts)
        if parts > MOST_IN_TURN and not out.batched:
            yield from self._sum(step, partial, out.view((1, out.size)))
        elif parts > 1:
            yield ins.Reduce(step.node, step.phase, out.view((1, out.size)), "sum", partial)


def _layer(kind: tiles.Kind, image: Value, output: Value, window: Window | None) -> Layer:
    if window is None:
        return Layer(kind, (image.size, 1, 1), (output.size, 1, 1), Window((1, 1)))
    return Layer(kind, image.shape, output.shape, window)

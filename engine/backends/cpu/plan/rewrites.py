"""Changes to a program that give the same kept values with less work. They know formulas only by their steps."""

from collections import Counter
from dataclasses import dataclass, replace

from engine.ir import instructions as ins
from engine.ir.formula import Formula, Step
from engine.ir.values import Value

_RECTIFIER = (Step("number", ()), Step("less_equal", (0, 1)), Step("where", (2, 1, 0)))
"""f(x) = 0 where x ≤ 0, and otherwise x."""
_GATE = (Step("number", ()), Step("less_equal", (1, 2)), Step("where", (3, 2, 0)))
"""f(gradient, y) = 0 where y ≤ 0, and otherwise the gradient."""


@dataclass(frozen=True, eq=False)
class RectifiedProduct(ins.Product):
    rectifier: Formula


@dataclass(frozen=True, eq=False)
class SparseOuter(ins.Outer):
    """Its gradient has come through a rectifier."""


def rewritten(program: ins.Program) -> ins.Program:
    return replace(program, instructions=tuple(_late_outers(_fused(program))))


def _computes(step: ins.Map, steps: tuple[Step, ...]) -> bool:
    plain = all(value.shape == step.out.shape and value.batched for value in step.operands)
    return plain and step.formula.steps == steps and step.formula.results == (len(step.operands) + len(steps) - 1,)


def _fused(program: ins.Program) -> list[ins.Instruction]:
    readers = Counter(value.root for step in program.instructions for value in step.reads)
    readers.update(value.root for value in program.keep)
    maxima = {(s.x, s.window): s.out for s in program.instructions if isinstance(s, ins.Pool) and s.mode == "max"}
    makers = {step.out: step for step in program.instructions}
    changes: dict[ins.Instruction, list[ins.Instruction]] = {}
    for step in program.instructions:
        if not isinstance(step, ins.Map) or not step.operands or readers[step.operands[0].root] > 1:
            continue
        match maker := makers.get(step.operands[0]):
            case ins.Product(x=x, weight=weight, bias=bias, window=window) if _computes(step, _RECTIFIER):
                fused = RectifiedProduct(maker.node, maker.phase, step.out, x, weight, bias, window, step.formula)
                changes |= {maker: [fused], step: []}
            case ins.Unpool(x=Value() as y) if _computes(step, _GATE) and step.operands[1] is y:
                # Only a window's maximum gets a gradient, so gating by the maxima does the same on fewer numbers.
                if pooled := maxima.get((y, maker.window)):
                    gated = Value(pooled.shape, batched=True)
                    gate = replace(step, out=gated, operands=(maker.gradient, pooled))
                    changes |= {maker: [gate, replace(maker, out=step.out, gradient=gated)], step: []}
    return [new for step in program.instructions for new in changes.get(step, [step])]


def _late_outers(steps: list[ins.Instruction]) -> list[ins.Instruction]:
    """Put off a matrix's gradient until its first reader, so that the update can take it a band at a time."""
    waiting: dict[Value, ins.Instruction] = {}
    gated = {step.out for step in steps if isinstance(step, ins.Map) and _computes(step, _GATE)}
    result: list[ins.Instruction] = []
    for step in steps:
        result += [waiting.pop(value.root) for value in step.reads if value.root in waiting]
        if isinstance(step, ins.Outer) and step.window is None:
            kind = SparseOuter if step.gradient in gated else ins.Outer
            waiting[step.out] = kind(step.node, step.phase, step.out, step.gradient, step.x, None)
        else:
            result.append(step)
    return [*result, *waiting.values()]

"""Changes to a program that give the same kept values with less work. They know formulas only by their steps."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from engine.ir import instructions as ins
from engine.ir.formula import Step
from engine.ir.values import Value

RECTIFIER = (Step("number", ()), Step("less_equal", (0, 1)), Step("where", (2, 1, 0)))
"""f(x) = 0 where x ≤ 0, and otherwise x."""
GATE = (Step("number", ()), Step("less_equal", (1, 2)), Step("where", (3, 2, 0)))
"""f(gradient, y) = 0 where y ≤ 0, and otherwise the gradient."""
Changes = dict[ins.Instruction, list[ins.Instruction]]


def computes(step: ins.Map, steps: tuple[Step, ...]) -> bool:
    plain = all(value.shape == step.out.shape and value.batched for value in step.operands)
    return plain and step.formula.steps == steps and step.formula.results == (len(step.operands) + len(steps) - 1,)


def sole_readers(program: ins.Program, steps: tuple[Step, ...]) -> Iterator[tuple[ins.Instruction, ins.Map]]:
    """Each map of this formula whose first operand nothing else needs, after the instruction that makes that."""
    readers = Counter(value.root for step in program.instructions for value in step.reads)
    readers.update(value.root for value in program.keep)
    makers = {step.out: step for step in program.instructions}
    for step in program.instructions:
        if not (isinstance(step, ins.Map) and computes(step, steps)):
            continue
        if readers[step.operands[0].root] == 1 and (maker := makers.get(step.operands[0])):
            yield maker, step


def changed(program: ins.Program, changes: Mapping[ins.Instruction, list[ins.Instruction]]) -> ins.Program:
    return replace(program, instructions=tuple(new for s in program.instructions for new in changes.get(s, [s])))


def gated_before_unpooling(program: ins.Program) -> ins.Program:
    """Only a window's maximum gets a gradient, so gating by the maxima does the same on fewer numbers."""
    maxima = {(s.x, s.window): s.out for s in program.instructions if isinstance(s, ins.Pool) and s.mode == "max"}
    changes: Changes = {}
    for maker, step in sole_readers(program, GATE):
        if isinstance(maker, ins.Unpool) and maker.x is step.operands[1] and (maker.x, maker.window) in maxima:
            pooled = maxima[maker.x, maker.window]
            gated = Value(pooled.shape, batched=True)
            gate = replace(step, out=gated, operands=(maker.gradient, pooled))
            changes |= {maker: [gate, replace(maker, out=step.out, gradient=gated)], step: []}
    return changed(program, changes)

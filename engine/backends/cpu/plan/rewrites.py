"""The changes to a program that only the compiled backend gains by."""

from dataclasses import dataclass, replace

from engine.backends.rewrites import GATE, RECTIFIER, Changes, changed, computes, gated_before_unpooling, sole_readers
from engine.ir import instructions as ins
from engine.ir.formula import Formula
from engine.ir.values import Value


@dataclass(frozen=True, eq=False)
class RectifiedProduct(ins.Product):
    rectifier: Formula


@dataclass(frozen=True, eq=False)
class SparseOuter(ins.Outer):
    """Its gradient has come through a rectifier."""


def rewritten(program: ins.Program) -> ins.Program:
    return replace(program, instructions=tuple(_late_outers(_rectified(gated_before_unpooling(program)).instructions)))


def _rectified(program: ins.Program) -> ins.Program:
    changes: Changes = {}
    for maker, step in sole_readers(program, RECTIFIER):
        if isinstance(maker, ins.Product):
            operands = maker.x, maker.weight, maker.bias, maker.window
            changes |= {maker: [RectifiedProduct(maker.node, maker.phase, step.out, *operands, step.formula)], step: []}
    return changed(program, changes)


def _late_outers(steps: tuple[ins.Instruction, ...]) -> list[ins.Instruction]:
    """Put off a matrix's gradient until its first reader, so that the update can take it a band at a time."""
    waiting: dict[Value, ins.Instruction] = {}
    gated = {step.out for step in steps if isinstance(step, ins.Map) and computes(step, GATE)}
    result: list[ins.Instruction] = []
    for step in steps:
        result += [waiting.pop(value.root) for value in step.reads if value.root in waiting]
        if isinstance(step, ins.Outer) and step.window is None:
            kind = SparseOuter if step.gradient in gated else ins.Outer
            waiting[step.out] = kind(step.node, step.phase, step.out, step.gradient, step.x, None)
        else:
            result.append(step)
    return [*result, *waiting.values()]

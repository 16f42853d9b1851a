"""Chooses the calls for each instruction."""

import numpy as np

from engine.backends.array import Algebra
from engine.backends.cpu.plan import convolutions, matrices, simple
from engine.backends.cpu.plan.calls import Call
from engine.backends.cpu.plan.storage import Storage
from engine.ir import instructions as ins


def translate(storage: Storage, step: ins.Instruction) -> list[Call]:
    match step:
        case ins.Map():
            return [] if _settled(storage, step) else [simple.map_call(storage, step)]
        case ins.Product(window=window):
            return convolutions.forward(storage, step, window) if window else matrices.forward(storage, step)
        case ins.ProductBack(window=window):
            return convolutions.backward(storage, step, window) if window else matrices.backward(storage, step)
        case ins.Outer(window=window):
            return convolutions.outer(storage, step, window) if window else matrices.outer(storage, step)
        case ins.Reduce():
            return [simple.reduce_call(storage, step)]
        case ins.Gather():
            return [simple.gather_call(storage, step)]
        case ins.Random():
            return [simple.random_call(storage, step)]
        case ins.Pool():
            return [simple.pool_call(storage, step)]
        case ins.Unpool():
            return [simple.unpool_call(storage, step)]
        case ins.Join():
            return simple.join_calls(storage, step)
        case ins.Take() | ins.Scatter():
            return [simple.route_call(storage, step)]
        case ins.Sample():
            return [simple.sample_call(storage, step)]
    raise TypeError(f"unknown instruction {type(step).__name__}")


def _settled(storage: Storage, step: ins.Map) -> bool:
    """Works out now a single number that depends on constants alone."""
    if step.out.kind != "temporary" or step.out.batched or step.out.size > 1 or step.more:
        return False
    buffers = [storage[value].buffer for value in step.operands]
    if not all(buffer.constant for buffer in buffers):
        return False
    algebra = Algebra(storage.machine.dtype)
    with np.errstate(all="ignore"):
        storage.settle(step.out, *step.formula.evaluate(algebra, *(buffer.array for buffer in buffers)))
    return True

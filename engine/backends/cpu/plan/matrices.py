"""Calls for matrix products. Vectors run along the batch when it fills them, and otherwise along the inputs."""

from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.plan import simple, turning
from engine.backends.cpu.plan.calls import Call, Grid, ceiling, new_grid
from engine.backends.cpu.plan.multiplying import Factors, Finish, multiply, multiply_sparse, sum_products
from engine.backends.cpu.plan.patches import ONE_TAP
from engine.backends.cpu.plan.rewrites import RectifiedProduct, SparseOuter
from engine.backends.cpu.plan.storage import Storage
from engine.ir import instructions as ins
from engine.ir.arithmetic import copy

CACHED_NUMBERS = 128 * 1024
STREAMS = 32
"""A matrix that is too large for the cache, and is read across its rows, is taken this many rows at a time."""


def _whole(grid: Grid) -> list[Patch]:
    return [Patch(0, 0, grid.plane, ONE_TAP)]


def _spreading(storage: Storage, factors: int, length: int) -> float:
    """The cycles to multiply a run by each of so many numbers. A run of one vector waits for its loads."""
    return factors * max(ceiling(length, storage.machine.lanes), 1.3) / 2


def _dotting(storage: Storage, out: Grid, length: int) -> float:
    """Each result also has its lanes summed, and each column of them is looked up."""
    return out.size * (ceiling(length, storage.machine.lanes) * 0.55 + 3) + out.plane * 14


def _well_spaced(storage: Storage, x: Grid, outputs: int) -> tuple[Grid, list[Call]]:
    """Channels that are a large power of two apart evict each other, so a copy pays if each is read often."""
    if x.pitch % 256 or x.channels < 64 or outputs < 24:
        return x, []
    spaced = new_grid(x.channels, x.plane)
    return spaced, [simple.map_alike(copy, spaced, x, storage.machine.lanes)]


def finish_of(storage: Storage, step: ins.Product) -> Finish:
    return Finish(storage[step.bias] if step.bias else None, isinstance(step, RectifiedProduct))


def forward(storage: Storage, step: ins.Product) -> list[Call]:
    out, x, weight, lanes = storage[step.out], storage[step.x], storage[step.weight], storage.machine.lanes
    finish = finish_of(storage, step)
    turned_cycles = _dotting(storage, out, x.channels) + turning.cycles(x) + turning.CYCLES_A_CALL
    if turned_cycles < _spreading(storage, weight.size, x.plane):
        turned = turning.turned(x)
        calls = turning.turn(turned, x, lanes)
        calls += sum_products(storage, out, weight, turned, _whole(turned), Finish(finish.bias))
        if isinstance(step, RectifiedProduct):
            calls.append(simple.map_alike(step.rectifier, out, out, lanes))
        return calls
    x, calls = _well_spaced(storage, x, out.channels)
    return [*calls, multiply(storage, out, x, Factors(weight, weight.pitch, 1), _whole(out), finish)]


def backward(storage: Storage, step: ins.ProductBack) -> list[Call]:
    out, gradient, weight = storage[step.out], storage[step.gradient], storage[step.weight]
    depth = STREAMS if weight.size > CACHED_NUMBERS else 0
    turned_cycles = _spreading(storage, gradient.size, weight.plane) + turning.cycles(out)
    if 1.1 * turned_cycles < _spreading(storage, weight.size, out.plane):
        turned, factors = turning.turned(out), Factors(gradient, 1, gradient.pitch)
        call = multiply(storage, turned, weight, factors, _whole(turned), depth=depth, by_outputs=False)
        return [call, *turning.turn(out, turned, storage.machine.lanes)]
    gradient, calls = _well_spaced(storage, gradient, out.channels)
    return [*calls, multiply(storage, out, gradient, Factors(weight, 1, weight.pitch), _whole(out), depth=depth)]


def outer(storage: Storage, step: ins.Outer) -> list[Call]:
    out, gradient, x = storage[step.out], storage[step.gradient], storage[step.x]
    if _dotting(storage, out, x.plane) < _spreading(storage, gradient.size, out.plane) + turning.cycles(x):
        return sum_products(storage, out, gradient, x, _whole(x))
    turned, factors = turning.turned(x), Factors(gradient, gradient.pitch, 1)
    if isinstance(step, SparseOuter) and out.plane >= 6 * storage.machine.lanes and min(out.channels, x.plane) >= 32:
        call = multiply_sparse(storage, out, gradient, turned)
    else:
        call = multiply(storage, out, turned, factors, _whole(out), by_outputs=out.channels >= 12)
    return [*turning.turn(turned, x, storage.machine.lanes), call]

"""Calls for matrix products. Vectors run along the batch when it fills them, and otherwise along the inputs."""

from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.plan import simple
from engine.backends.cpu.plan.calls import Call, Grid, ceiling, new_grid
from engine.backends.cpu.plan.multiplying import Factors, multiply, sum_products
from engine.backends.cpu.plan.patches import ONE_TAP
from engine.backends.cpu.plan.rewrites import RectifiedProduct
from engine.backends.cpu.plan.storage import Storage
from engine.ir import instructions as ins
from engine.ir.arithmetic import copy

# Rough costs in cycles, beside half a cycle for each multiply-add of a vector.
SUMMING_LANES = 2.5
TURNING = 0.4
EXTRA_CALL = 150
CACHED_NUMBERS = 128 * 1024
STREAMS = 32
"""A matrix that is too large for the cache, and is read across its rows, is taken this many rows at a time."""


def _whole(grid: Grid) -> list[Patch]:
    return [Patch(0, 0, grid.plane, ONE_TAP)]


def _spreading(storage: Storage, factors: int, length: int) -> float:
    """The cost of multiplying each of so many numbers by a run."""
    return factors * (ceiling(length, storage.machine.lanes) + 0.3) / 2


def _dotting(storage: Storage, results: int, length: int) -> float:
    return results * (ceiling(length, storage.machine.lanes) * 0.55 + SUMMING_LANES)


def _turning(grid: Grid) -> float:
    return 0 if _is_line(grid) else grid.size * TURNING + EXTRA_CALL


def _is_line(grid: Grid) -> bool:
    return grid.plane == 1 or grid.channels == 1


def _turned(grid: Grid) -> Grid:
    """Room for the transpose. That of a single row or column is the same numbers."""
    if _is_line(grid):
        return Grid(grid.buffer, grid.plane, grid.channels, grid.channels, grid.offset)
    return new_grid(grid.plane, grid.channels)


def _turn(storage: Storage, out: Grid, x: Grid) -> list[Call]:
    return [] if out.buffer is x.buffer else [simple.transpose(out, x, storage.machine.lanes)]


def _well_spaced(storage: Storage, x: Grid, rows: int) -> tuple[Grid, list[Call]]:
    """Channels that are a large power of two apart evict each other, so a copy pays if each is read often."""
    if x.pitch % 256 or x.channels < 64 or rows < 24:
        return x, []
    spaced = new_grid(x.channels, x.plane)
    return spaced, [simple.map_alike(copy, spaced, x, storage.machine.lanes)]


def forward(storage: Storage, step: ins.Product) -> list[Call]:
    out, x, weight = storage[step.out], storage[step.x], storage[step.weight]
    bias, rectify = storage[step.bias] if step.bias else None, isinstance(step, RectifiedProduct)
    if _dotting(storage, out.size, x.channels) + _turning(x) + EXTRA_CALL < _spreading(storage, weight.size, x.plane):
        turned = _turned(x)
        calls = _turn(storage, turned, x) + sum_products(storage, out, weight, turned, _whole(turned), bias=bias)
        if isinstance(step, RectifiedProduct):
            calls.append(simple.map_alike(step.rectifier, out, out, storage.machine.lanes))
        return calls
    x, calls = _well_spaced(storage, x, out.channels)
    return [
        *calls,
        multiply(storage, out, x, Factors(weight, weight.pitch, 1), _whole(out), bias=bias, rectify=rectify),
    ]


def backward(storage: Storage, step: ins.ProductBack) -> list[Call]:
    out, gradient, weight = storage[step.out], storage[step.gradient], storage[step.weight]
    depth = STREAMS if weight.size > CACHED_NUMBERS else 0
    turned_cost = _spreading(storage, gradient.size, weight.plane) + _turning(out)
    if 1.1 * turned_cost < _spreading(storage, weight.size, out.plane):
        turned, factors = _turned(out), Factors(gradient, 1, gradient.pitch)
        call = multiply(storage, turned, weight, factors, _whole(turned), depth=depth, by_rows=False)
        return [call, *_turn(storage, out, turned)]
    gradient, calls = _well_spaced(storage, gradient, out.channels)
    return [*calls, multiply(storage, out, gradient, Factors(weight, 1, weight.pitch), _whole(out), depth=depth)]


def outer(storage: Storage, step: ins.Outer) -> list[Call]:
    out, gradient, x = storage[step.out], storage[step.gradient], storage[step.x]
    if _dotting(storage, out.size, x.plane) < _spreading(storage, gradient.size, out.plane) + _turning(x):
        return sum_products(storage, out, gradient, x, _whole(x))
    turned, factors = _turned(x), Factors(gradient, gradient.pitch, 1)
    call = multiply(storage, out, turned, factors, _whole(out), by_rows=out.channels >= 12)
    return [*_turn(storage, turned, x), call]

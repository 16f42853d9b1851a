"""Calls for convolutions: over the images where they lie or, if that would leave vectors too empty, over copies."""

from collections.abc import Sequence

from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.plan import patches, simple
from engine.backends.cpu.plan.calls import Call, Grid, new_grid
from engine.backends.cpu.plan.multiplying import Factors, multiply, sum_products
from engine.backends.cpu.plan.rewrites import RectifiedProduct
from engine.backends.cpu.plan.staging import Staging
from engine.backends.cpu.plan.storage import Storage
from engine.ir import instructions as ins
from engine.ir.values import Window


def _choose(storage: Storage, axes: patches.Axes, x: Grid, target: Grid, groups: int) -> list[Patch] | Staging:
    lanes, pairs = storage.machine.lanes, x.channels * target.channels // groups

    def cycles(work: Sequence[Patch]) -> float:
        # Each run costs a little more than its vectors, for every tap and once more to store it.
        sizes = [(patches.vectors_in(p, lanes) + 0.4 * p.lines * p.columns + 1, len(p.taps)) for p in work]
        return sum(size * (pairs * taps / 2 + target.channels) for size, taps in sizes)

    direct = [patches.joined(patch) for patch in patches.in_place(axes, storage.rows)]
    if storage.rows >= 4 * lanes:
        return direct
    staging = Staging(axes, storage.rows)
    copies = [(x, staging.copy_in), (target, staging.copy_out)]
    copying = sum(grid.channels * (3 * patches.vectors_in(p, lanes) + 20) for grid, work in copies for p in work)
    return staging if cycles(staging.work) + copying < cycles(direct) else direct


def _slide(
    storage: Storage,
    out: Grid,
    x: Grid,
    factors: Factors,
    axes: patches.Axes,
    groups: int,
    bias: Grid | None = None,
    rectify: bool = False,
) -> list[Call]:
    way, lanes = _choose(storage, axes, x, out, groups), storage.machine.lanes
    if not isinstance(way, Staging):
        return [multiply(storage, out, x, factors, way, groups=groups, bias=bias, rectify=rectify)]
    source, target = new_grid(x.channels, way.source_size), new_grid(out.channels, way.target_size)
    return [
        simple.pool(source, x, way.copy_in, lanes),
        multiply(storage, target, source, factors, way.work, groups=groups, bias=bias, rectify=rectify),
        simple.pool(out, target, way.copy_out, lanes),
    ]


def forward(storage: Storage, step: ins.Product, window: Window) -> list[Call]:
    weight, taps = storage[step.weight], window.size[0] * window.size[1]
    factors = Factors(weight, weight.plane, taps, weight.size // window.groups)
    axes, bias = patches.axes_of(window, step.x.shape, step.out.shape), storage[step.bias] if step.bias else None
    rectify = isinstance(step, RectifiedProduct)
    return _slide(storage, storage[step.out], storage[step.x], factors, axes, window.groups, bias, rectify)


def backward(storage: Storage, step: ins.ProductBack, window: Window) -> list[Call]:
    weight, taps = storage[step.weight], window.size[0] * window.size[1]
    factors = Factors(weight, taps, weight.plane, weight.size // window.groups)
    axes = patches.axes_of(window, step.out.shape, step.gradient.shape, back=True)
    return _slide(storage, storage[step.out], storage[step.gradient], factors, axes, window.groups)


def outer(storage: Storage, step: ins.Outer, window: Window) -> list[Call]:
    out, gradient, x, lanes = storage[step.out], storage[step.gradient], storage[step.x], storage.machine.lanes
    way = _choose(storage, patches.axes_of(window, step.x.shape, step.gradient.shape), x, gradient, window.groups)
    if not isinstance(way, Staging):
        return sum_products(storage, out, gradient, x, way, groups=window.groups)
    source, target = new_grid(x.channels, way.source_size), new_grid(gradient.channels, way.target_size)
    return [
        simple.pool(target, gradient, way.copy_target_in(), lanes),
        simple.pool(source, x, way.copy_in, lanes),
        *sum_products(storage, out, target, source, way.work, groups=window.groups),
    ]

"""Calls for convolutions.

A batch that fills its vectors is worked on where it lies. For any other, the cheapest way by a rough count of cycles is
taken: that one, a staged copy with longer runs, vectors along the filters, or for the weights a patch for each tap.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.plan import patches, simple, turning
from engine.backends.cpu.plan.calls import Call, Grid, ceiling, new_grid
from engine.backends.cpu.plan.matrices import finish_of
from engine.backends.cpu.plan.multiplying import (
    PLAIN,
    Factors,
    Finish,
    dotting_cycles,
    multiply,
    multiply_turned,
    sum_products,
    sum_turned,
)
from engine.backends.cpu.plan.staging import Staging
from engine.backends.cpu.plan.storage import Storage
from engine.ir import instructions as ins
from engine.ir.values import Window

COPYING = 7
"""Cycles for a vector, which a copy's reader then finds in an outer cache."""


class Way(NamedTuple):
    work: list[Patch]
    staging: Staging | None = None

    def copying(self, source: Grid, target: Grid, lanes: int) -> float:
        copies = [(source, self.staging.copy_in), (target, self.staging.copy_out)] if self.staging else []
        return sum(grid.channels * (COPYING * patches.vectors_in(p, lanes) + 20) for grid, work in copies for p in work)


@lru_cache(64)
def _ways(axes: patches.Axes, rows: int, lanes: int) -> list[Way]:
    """The first is the images where they lie."""
    ways = [Way([patches.joined(patch) for patch in patches.in_place(axes, rows)])]
    if rows % (2 * lanes) and rows < 8 * lanes:
        stagings = (Staging(axes, rows, plane_per_tap=a, skip_padding=b) for a in (False, True) for b in (False, True))
        ways += (Way(staging.work, staging) for staging in stagings)
    return ways


def _product_cycles(work: Sequence[Patch], channels: int, outputs: int, lanes: int) -> float:
    """A run of one vector waits for its loads. Each run is also stored, and each patch set up."""
    sizes = [(p.lines * p.columns * max(1.3, ceiling(p.run, lanes)), len(p.taps)) for p in work]
    return outputs * sum(size * (channels * taps / 2 + 1) + 4 for size, taps in sizes)


def _turned_cycles(work: Sequence[Patch], channels: int, outputs: int, lanes: int) -> float:
    """A run of fewer than three places waits for the weights."""
    sizes = [(p.lines * p.columns * max(3, p.run), len(p.taps)) for p in map(patches.longest_as_run, work)]
    return max(1.3, ceiling(outputs, lanes)) * sum(size * (channels * taps / 2 + 2) + 20 for size, taps in sizes)


def _slide(
    storage: Storage, out: Grid, x: Grid, factors: Factors, axes: patches.Axes, groups: int, finish: Finish
) -> list[Call]:
    lanes, weight = storage.machine.lanes, factors.grid
    ways, sizes = _ways(axes, storage.rows, lanes), (x.channels // groups, out.channels, lanes)
    cycles, way = min(
        ((_product_cycles(w.work, *sizes) + w.copying(x, out, lanes), w) for w in ways), key=lambda pair: pair[0]
    )
    turning_cycles = turning.cycles(out) + turning.cycles(weight)
    if groups == 1 and len(ways) > 1 and _turned_cycles(ways[0].work, *sizes) + turning_cycles < cycles:
        return _slide_turned(storage, out, x, factors, ways[0].work, finish)
    source, target, calls = x, out, []
    if way.staging:
        source = new_grid(x.channels, way.staging.source_size)
        target = new_grid(out.channels, way.staging.target_size) if way.staging.copy_out else out
        calls.append(simple.pool(source, x, way.staging.copy_in, lanes))
    calls.append(multiply(storage, target, source, factors, way.work, finish, groups=groups))
    if way.staging and way.staging.copy_out:
        calls.append(simple.pool(out, target, way.staging.copy_out, lanes))
    return calls


def _slide_turned(
    storage: Storage, out: Grid, x: Grid, factors: Factors, work: list[Patch], finish: Finish
) -> list[Call]:
    weight, lanes, taps = factors.grid, storage.machine.lanes, min(factors.by_output, factors.by_channel)
    if factors.by_output > taps:
        # [outputs][channels × taps] turns into [channels][taps][outputs].
        turned = turning.turned(weight)
        by_channel, by_tap = taps * turned.pitch, turned.pitch
    else:
        # [channels × outputs][taps] turns into [taps][channels][outputs].
        weight = Grid(weight.buffer, weight.size // taps, taps, taps)
        turned = turning.turned(weight)
        by_channel, by_tap = out.channels, turned.pitch
    result = turning.turned(out)
    call = multiply_turned(storage, result, x, turned, by_channel, by_tap, work, finish)
    return [*turning.turn(turned, weight, lanes), call, *turning.turn(out, result, lanes)]


def forward(storage: Storage, step: ins.Product, window: Window) -> list[Call]:
    weight, taps = storage[step.weight], window.size[0] * window.size[1]
    factors = Factors(weight, weight.plane, taps, weight.size // window.groups)
    axes = patches.axes_of(window, step.x.shape, step.out.shape)
    return _slide(storage, storage[step.out], storage[step.x], factors, axes, window.groups, finish_of(storage, step))


def backward(storage: Storage, step: ins.ProductBack, window: Window) -> list[Call]:
    weight, taps = storage[step.weight], window.size[0] * window.size[1]
    factors = Factors(weight, taps, weight.plane, weight.size // window.groups)
    axes = patches.axes_of(window, step.out.shape, step.gradient.shape, back=True)
    return _slide(storage, storage[step.out], storage[step.gradient], factors, axes, window.groups, PLAIN)


def outer(storage: Storage, step: ins.Outer, window: Window) -> list[Call]:
    out, gradient, x, lanes = storage[step.out], storage[step.gradient], storage[step.x], storage.machine.lanes
    axes, channels = patches.axes_of(window, step.x.shape, step.gradient.shape), x.channels // window.groups
    ways, is_wide = _ways(axes, storage.rows, lanes), channels >= 16
    if is_wide:
        ways = [*ways, Way(patches.by_tap(axes, storage.rows))]
    # Dots load more than products do, which shows when their vectors straddle cache lines.
    pairs = channels * gradient.channels * (1.25 if storage.rows % lanes else 1)
    costs = [pairs * sum(dotting_cycles(way.work, lanes)) + way.copying(x, gradient, lanes) for way in ways]
    if is_wide and window.groups == 1:
        by_tap, turning_cycles = ways[-1].work, turning.cycles(out) + turning.cycles(gradient)
        places = sum(p.lines * p.columns * (p.run + 0.5) + 4 for p in map(patches.longest_as_run, by_tap))
        if channels * places * max(1.3, ceiling(out.channels, lanes)) / 2 + turning_cycles < min(costs):
            turned, result = turning.turned(gradient), turning.turned(out)
            call = sum_turned(storage, result, turned, x, by_tap)
            return [*turning.turn(turned, gradient, lanes), call, *turning.turn(out, result, lanes)]
    work, staging = ways[costs.index(min(costs))]
    source, target, calls = x, gradient, []
    if staging and staging.copy_out:
        target = new_grid(gradient.channels, staging.target_size)
        calls.append(simple.pool(target, gradient, staging.copy_target_in(), lanes))
    if staging:
        source = new_grid(x.channels, staging.source_size)
        calls.append(simple.pool(source, x, staging.copy_in, lanes))
    return calls + sum_products(storage, out, target, source, work, groups=window.groups)

"""Calls for the work that is neither a matrix product nor a convolution."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from engine.backends.cpu.kernels import batches, pooling, sums
from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.kernels.runner import Header
from engine.backends.cpu.plan import patches
from engine.backends.cpu.plan.calls import Call, Grid, arguments, ceiling
from engine.backends.cpu.plan.storage import Storage
from engine.ir import instructions as ins
from engine.ir.arithmetic import copy
from engine.ir.formula import Formula

FEW_CHANNELS = 4
"""With fewer, large work is shared among threads by place instead."""
_SLOW_OPS = {"divide": 4, "sqrt": 5, "exp": 10, "tanh": 14, "log": 14, "log1p": 20, "erf": 24, "sin": 20, "cos": 20}


@cache
def _cycles(formula: Formula) -> float:
    """For one vector."""
    work = sum(_SLOW_OPS.get(step.op, 0.3) for step in formula.steps)
    return work + 2 * (len(formula.parameters) + len(formula.results))


def elementwise(
    formula: Formula, grids: Sequence[Grid], steps: Sequence[tuple[int, int]], rows: int, lanes: int
) -> Call:
    """`grids` are the operands and then the results. `steps` are each one's by place and by row: 0 to broadcast."""
    out = grids[-1]
    by_channel = [grid.pitch if grid.channels > 1 else 0 for grid in grids]
    by_place, by_row = zip(*steps, strict=True)
    lines, run, by_line, along = out.plane // rows, rows, list(by_place), list(by_row)
    if out.plane == 1:
        along = by_channel
    elif rows == 1:
        lines, run, along = 1, lines, by_line
    elif all(place == row * rows for place, row in steps):
        lines, run = 1, out.plane
    cost = out.channels * lines * (ceiling(run, lanes) * _cycles(formula) + 10)
    writes, items, granule, by_item = tuple(grids[len(formula.parameters) :]), out.channels, 1, by_channel
    own = tuple(grid for grid in grids if grid.channels == out.channels)
    if out.channels >= FEW_CHANNELS or out.size < 8192:
        is_joined = lines == 1 and all(step * run == pitch for step, pitch in zip(along, by_channel, strict=True))
        if is_joined:
            cost, granule = out.size / lanes * _cycles(formula) + 10, lanes if run < lanes else 1
    elif lines == 1:
        items, lines, run, by_item, by_line, is_joined, own, granule = run, items, 1, along, by_channel, True, (), lanes
    else:
        items, lines, by_item, by_line, is_joined, own = lines, items, by_line, by_channel, False, ()
    fields = [field for four in zip(grids, by_item, by_line, along, strict=True) for field in four]
    return Call(formula, [lines, run, int(is_joined), *fields], items, cost, writes, own, granule)


def map_alike(formula: Formula, out: Grid, x: Grid, lanes: int) -> Call:
    return elementwise(formula, (x, out), [(1, 0)] * 2, 1, lanes)


def map_call(storage: Storage, step: ins.Map) -> Call:
    values, rows = (*step.operands, *step.writes), storage.rows if step.out.batched else 1
    steps = [((rows if v.batched else 1) * (v.grid[1] > 1), int(v.batched)) for v in values]
    return elementwise(step.formula, [storage[value] for value in values], steps, rows, storage.machine.lanes)


def across(mode: str, out: Grid, x: Grid, lanes: int) -> Call:
    named = arguments(sums.across, out=out, x=x, pitch=x.pitch, channels=x.channels, mode=sums.MODES.index(mode))
    return Call(*named, x.plane, ceiling(x.plane, lanes) * x.channels * 3, (out,), granule=lanes)


def reduce_call(storage: Storage, step: ins.Reduce) -> Call:
    out, x, lanes = storage[step.out], storage[step.x], storage.machine.lanes
    if out.plane == x.plane:
        return across(step.mode, out, x, lanes) if out.channels == 1 else map_alike(copy, out, x, lanes)
    assert step.mode == "sum" and not step.out.batched
    if out.size == x.channels >= lanes // 2 and x.plane <= 8 * lanes and out.plane == 1:
        named = arguments(sums.sum_short_runs, out=out, x=x, pitch=x.pitch, run=x.plane)
        return Call(*named, out.channels, x.size / lanes + out.size * 2, (out,), (out, x))
    run, lines = x.plane // out.plane, x.channels // out.channels
    if out.size == 1 and x.pitch == x.plane:
        run, lines = x.size, 1
    named = arguments(
        sums.sum_runs,
        out=out,
        outputs=out.plane,
        x=x,
        by_item=x.pitch,
        by_output=run,
        lines=lines,
        by_line=x.pitch,
        run=run,
    )
    return Call(
        *named,
        out.channels,
        x.size / lanes * 2 + out.size * 8,
        (out,),
        (out, x) if lines == 1 and out.channels == x.channels else (),
    )


def pool(out: Grid, x: Grid, windows: Sequence[Patch], lanes: int, *, largest: bool = False) -> Call:
    named = arguments(
        pooling.pool,
        out=out,
        out_pitch=out.pitch,
        x=x,
        x_pitch=x.pitch,
        patches=patches.table(windows),
        patch_count=len(windows),
        largest=int(largest),
    )
    cost = 2 * (patches.tap_vectors(windows, lanes) + out.plane / lanes) + 20 * len(windows)
    return Call(*named, out.channels, out.channels * cost, (out,), (out, x))


def pool_call(storage: Storage, step: ins.Pool) -> Call:
    windows = _windows(storage, patches.axes_of(step.window, step.x.shape, step.out.shape))
    return pool(storage[step.out], storage[step.x], windows, storage.machine.lanes, largest=step.mode == "max")


def unpool_call(storage: Storage, step: ins.Unpool) -> Call:
    out, gradient, lanes = storage[step.out], storage[step.gradient], storage.machine.lanes
    window, image, output = step.window, step.out.shape[1:], step.gradient.shape[1:]
    sides = zip(image, output, window.size, window.stride, strict=True)
    tiled = all(side == count * size and (stride == size or count == 1) for side, count, size, stride in sides)
    tiled = tiled and (window.padding, window.dilation) == ((0, 0), (1, 1))
    if step.x is None and tiled and output == (1, 1):
        return elementwise(copy, (gradient, out), [(0, 1), (storage.rows, 1)], storage.rows, lanes)
    if step.x is None:
        return pool(out, gradient, _windows(storage, patches.axes_of(window, image, output, back=True)), lanes)
    x, windows = storage[step.x], _windows(storage, patches.axes_of(window, image, output))
    named = arguments(
        pooling.unpool,
        out=out,
        out_pitch=out.pitch,
        plane=out.plane,
        gradient=gradient,
        gradient_pitch=gradient.pitch,
        x=x,
        x_pitch=x.pitch,
        patches=patches.table(windows),
        patch_count=len(windows),
        tiled=int(tiled),
    )
    return Call(
        *named, out.channels, out.channels * patches.tap_vectors(windows, lanes) * 5, (out,), (out, gradient, x)
    )


def _windows(storage: Storage, axes: patches.Axes) -> list[Patch]:
    return [patches.joined(patch) for patch in patches.in_place(axes, storage.rows)]


def join_calls(storage: Storage, step: ins.Join) -> list[Call]:
    calls, first = [], 0
    for part in map(storage.__getitem__, step.parts):
        calls.append(map_alike(copy, storage[step.out].part(first, part.channels), part, storage.machine.lanes))
        first += part.channels
    return calls


def route_call(storage: Storage, step: ins.Take | ins.Scatter) -> Call:
    out, x, lanes = storage[step.out], storage[step.x], storage.machine.lanes
    if isinstance(step, ins.Take) and isinstance(step.channels, range) and step.channels.step == 1:
        return map_alike(copy, out, x.part(step.channels.start, out.channels), lanes)
    channels = np.array(step.channels, np.int64)
    if isinstance(step, ins.Take):
        bounds, sources = np.arange(out.channels + 1), channels
    else:
        sources = np.argsort(channels, kind="stable")
        bounds = np.searchsorted(channels[sources], np.arange(out.channels + 1))
    named = arguments(
        sums.route, out=out, out_pitch=out.pitch, x=x, x_pitch=x.pitch, plane=out.plane, bounds=bounds, sources=sources
    )
    return Call(*named, out.channels, (out.channels + len(sources)) * ceiling(out.plane, lanes) * 3, (out,), (out,))


def gather_call(storage: Storage, step: ins.Gather) -> Call:
    out, rows, size, lanes = storage[step.out], storage.rows, step.out.size, storage.machine.lanes
    named = arguments(
        batches.one_hot if step.one_hot else batches.gather,
        out=out,
        pitch=out.pitch if out.plane == rows else rows,
        source=Header.X if step.source == "x" else Header.Y,
        size=size,
        order=Header.ORDER,
        rows=rows,
    )
    cost = size * ceiling(rows, lanes) * 2 if step.one_hot else size * max(rows, min(lanes, 2 * rows))
    return Call(*named, size, cost, (out,), granule=lanes, band=256 * ceiling(256, rows))


def random_call(storage: Storage, step: ins.Random) -> Call:
    out, rows = storage[step.out], storage.rows if step.out.batched else 1
    named = arguments(
        batches.uniform,
        out=out,
        pitch=out.pitch,
        places=step.out.grid[1],
        size=step.out.size,
        rows=rows,
        stream=step.stream,
        step=Header.STEP,
        first_row=Header.FIRST_ROW,
    )
    return Call(*named, out.channels, out.size / storage.machine.lanes * 10, (out,), (out,))


def sample_call(storage: Storage, step: ins.Sample) -> Call:
    out, x, lanes = storage[step.out], storage[step.x], storage.machine.lanes
    named = arguments(
        batches.sample,
        out=out,
        out_pitch=out.pitch,
        x=x,
        x_pitch=x.pitch,
        down=storage[step.down],
        across=storage[step.across],
        channels=out.channels,
        height=step.x.shape[1],
        width=step.x.shape[2],
        rows=storage.rows,
    )
    return Call(*named, step.out.grid[1], out.size * 8, (out,), granule=lanes)

"""Calls to the product kernels: how their work is cut up for the caches and for threads."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from engine.backends.cpu.kernels import sparse
from engine.backends.cpu.kernels.dots import dots
from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.kernels.product import product, turned_outer, turned_product
from engine.backends.cpu.plan import patches, simple
from engine.backends.cpu.plan.calls import Call, Grid, arguments, ceiling, new_grid
from engine.backends.cpu.plan.storage import Storage

PASS_VECTORS = 2048
"""How many vectors a tile of a product reads in one pass."""
DOTS_VECTORS = 64
"""The length of a patch of dots: long enough to pay for summing lanes, short enough for the first cache."""
BAND_NUMBERS = 48 * 1024
"""How much of a matrix to work on at a time, so that it stays in the second cache."""
PATCHES = 32
"""Work is cut into about this many patches or more, for threads to share."""
MOST_SHARES = 16


class Factors(NamedTuple):
    """The side of a product that is read one number at a time, and its steps."""

    grid: Grid
    by_output: int
    by_channel: int
    by_group: int = 0


class Finish(NamedTuple):
    """What is done to a product before it is stored."""

    bias: Grid | None = None
    rectify: bool = False

    def arguments(self, storage: Storage) -> dict[str, Any]:
        return {"bias": self.bias or storage.zero, "bias_step": int(bool(self.bias)), "rectify": int(self.rectify)}


PLAIN = Finish()


def _reading(*grids: Grid) -> float:
    """The cycles that it takes to bring grids in from the outer caches, which is all the cost of a tiny batch."""
    return sum(grid.size for grid in grids) / 8


def _shares(costs: Iterable[float], count: int) -> np.ndarray:
    """Where to cut a list of patches into so many shares of about equal cost."""
    if count == 1:
        return np.array([0, len(list(costs))])
    ends = np.array(list(accumulate(costs, initial=0)))
    return np.searchsorted((ends[1:] + ends[:-1]) / 2, np.arange(count + 1) * (ends[-1] / count))


def _even_size(channels: int, most: int) -> int:
    return ceiling(channels, ceiling(channels, max(1, most)))


def multiply(
    storage: Storage,
    out: Grid,
    x: Grid,
    factors: Factors,
    work: Sequence[Patch],
    finish: Finish = PLAIN,
    *,
    groups: int = 1,
    depth: int = 0,
    by_outputs: bool | None = None,
) -> Call:
    lanes, heights = storage.machine.lanes, storage.machine.product_tile
    channels, width = x.channels // groups, min(max(heights), ceiling(out.plane, lanes))
    tile = width * lanes
    if by_outputs is None:
        by_outputs = out.plane <= tile or (out.channels >= 12 and (factors.grid.size > x.size or out.plane < 4 * tile))
    pieces = patches.cut(work, 16 * tile if by_outputs else min(16 * tile, out.plane // PATCHES), tile)
    items = 1 if by_outputs else len(pieces) if len(pieces) < 8 else ceiling(len(pieces), 8) * 8
    taps = max(1, *(len(patch.taps) for patch in work))
    named = arguments(
        product,
        out=out,
        out_pitch=out.pitch,
        x=x,
        x_pitch=x.pitch,
        weight=factors.grid,
        **factors._asdict(),
        **finish.arguments(storage),
        groups=groups,
        outputs=out.channels // groups,
        channels=channels,
        depth=_even_size(channels, depth or PASS_VECTORS // (taps * width)),
        patches=patches.table(pieces),
        shares=_shares((patches.vectors_in(p, lanes) * (len(p.taps) + 1 / channels) for p in pieces), items),
        items_are_outputs=int(by_outputs),
    )
    cost = out.channels * channels * patches.tap_vectors(work, lanes) / 2 + _reading(out, x, factors.grid)
    if not by_outputs:
        return Call(*named, items, cost, (out,), band=max(1, items * BAND_NUMBERS // out.size))
    # A band reads all of x again. While that is cheap, the band can be thin enough for the first cache.
    height = heights[width]
    least, numbers = (1, BAND_NUMBERS // 8) if x.size * 4 <= BAND_NUMBERS else (4, BAND_NUMBERS)
    band = height * max(least, numbers // (out.plane * height))
    return Call(*named, out.channels, cost, (out,), (out,), height if out.channels < 96 else 2, band)


def multiply_turned(
    storage: Storage,
    out: Grid,
    x: Grid,
    weight: Grid,
    by_channel: int,
    by_tap: int,
    work: Sequence[Patch],
    finish: Finish,
) -> Call:
    """`out` is [places][outputs], and `weight` has its outputs innermost."""
    lanes, heights, vectors = (
        storage.machine.lanes,
        storage.machine.product_tile,
        ceiling(out.plane, storage.machine.lanes),
    )
    by_outputs = weight.size > 4 * out.size and vectors >= 4
    swapped = [patch._replace(taps=tuple((tap * by_tap, offset) for offset, tap in patch.taps)) for patch in work]
    pieces = [patches.longest_as_run(p) for p in patches.cut(swapped, max(48, out.channels // PATCHES), 24)]
    items = 1 if by_outputs else ceiling(len(pieces), 8) * 8
    costs = [p.lines * p.columns * p.run * (len(p.taps) + 1 / x.channels) for p in pieces]
    taps = max(1, *(len(patch.taps) for patch in work))
    named = arguments(
        turned_product,
        out=out,
        out_pitch=out.pitch,
        x=x,
        x_pitch=x.pitch,
        weight=weight,
        by_channel=by_channel,
        **finish.arguments(storage),
        outputs=out.plane,
        channels=x.channels,
        depth=_even_size(x.channels, 2 * PASS_VECTORS // (taps * min(vectors, 2 * max(heights)))),
        patches=patches.table(pieces),
        shares=_shares(costs, items),
        items_are_outputs=int(by_outputs),
    )
    cost = sum(costs) * x.channels * vectors / 2 + _reading(out, x, weight)
    if by_outputs:
        return Call(*named, out.plane, cost, (out,), granule=2 * lanes)
    return Call(*named, items, cost, (out,), band=max(1, items * BAND_NUMBERS // out.size))


def sum_turned(storage: Storage, out: Grid, gradient: Grid, x: Grid, work: Sequence[Patch]) -> Call:
    """`work` has a patch for each tap. `gradient` is [places][outputs], and `out` is [channels × taps][outputs]."""
    lanes, pieces = storage.machine.lanes, []
    starts: dict[tuple[int, ...], patches.Taps] = {}
    for p in map(patches.longest_as_run, patches.cut(work, PASS_VECTORS // 4, 1)):
        shape = p.lines, p.source_line, p.target_line, p.columns, p.source_column, p.target_column
        if shape not in starts:
            starts[shape] = tuple(
                ((i * p.target_line + j * p.target_column) * gradient.pitch, i * p.source_line + j * p.source_column)
                for i in range(p.lines)
                for j in range(p.columns)
            )
        ((offset, tap),) = p.taps
        pieces.append(p._replace(source=p.source + offset, taps=starts[shape], filter_tap=tap))
    named = arguments(
        turned_outer,
        out=out,
        out_pitch=out.pitch,
        gradient=gradient,
        gradient_pitch=gradient.pitch,
        x=x,
        x_pitch=x.pitch,
        outputs=out.plane,
        filter_taps=out.channels // x.channels,
        patches=patches.table(pieces),
        patch_count=len(pieces),
    )
    cost = x.channels * patches.tap_vectors(work, 1) * ceiling(out.plane, lanes) / 2
    return Call(
        *named, x.channels, cost, (out,), granule=8, band=8 * max(2, x.channels * BAND_NUMBERS // (8 * out.size))
    )


def multiply_sparse(storage: Storage, out: Grid, gradient: Grid, x: Grid) -> Call:
    vectors = ceiling(out.plane, storage.machine.lanes)
    named = arguments(
        sparse.sparse_outer,
        out=out,
        columns=out.plane,
        gradient=gradient,
        gradient_pitch=gradient.pitch,
        x=x,
        x_pitch=x.pitch,
        rows=x.channels,
        width=_even_size(vectors, sparse.WIDEST),
    )
    cost = gradient.size * vectors / 3 + _reading(out, x)
    return Call(*named, out.channels, cost, (out,), (out,), band=max(32, BAND_NUMBERS // out.plane))


def dotting_cycles(work: Iterable[Patch], lanes: int) -> list[float]:
    """For each patch, on one pair of channels. Each run is a loop to start, and each patch has lanes to sum."""
    return [(patches.vectors_in(p, lanes) + 0.3 * p.lines * p.columns + 5) * len(p.taps) * 0.55 for p in work]


def sum_products(
    storage: Storage, out: Grid, left: Grid, x: Grid, work: Sequence[Patch], finish: Finish = PLAIN, *, groups: int = 1
) -> list[Call]:
    """A small result is summed in shares, which threads can take. Their number follows from shapes alone."""
    assert not finish.rectify
    lanes, channels = storage.machine.lanes, x.channels // groups
    pieces = patches.cut([patch for patch in work if patch.taps], DOTS_VECTORS * lanes, lanes)
    costs = dotting_cycles(pieces, lanes)
    cost = out.channels * channels * sum(costs) + _reading(left, x)
    most = min(MOST_SHARES, len(pieces) // 2, (left.size + x.size) // (4 * out.size), int(cost) // 20_000)
    shares = 1 << (most.bit_length() - 1) if most > 1 and not finish.bias else 1
    totals = out if shares == 1 else new_grid(shares, out.size, dense=True)
    named = arguments(
        dots,
        out=totals,
        out_pitch=out.pitch if shares == 1 else out.plane,
        by_channel=out.plane // channels,
        left=left,
        left_pitch=left.pitch,
        x=x,
        x_pitch=x.pitch,
        **finish.arguments(storage),
        groups=groups,
        rows=out.channels // groups,
        channels=channels,
        patches=patches.table(pieces),
        shares=_shares(costs, shares),
    )
    tallest = storage.machine.dots_tile[0]
    if shares == 1:
        band = tallest * max(2, BAND_NUMBERS // (min(left.plane, DOTS_VECTORS * lanes) * tallest))
        return [Call(*named, out.channels, cost, (out,), (out,), tallest, band)]
    granule = out.channels if shares >= 8 else tallest
    return [Call(*named, shares * out.channels, cost, (totals,), (), granule), simple.across("sum", out, totals, lanes)]

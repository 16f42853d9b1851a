"""Calls to the two product kernels: how their work is cut up for the caches and for threads."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from engine.backends.cpu.kernels.dots import dots
from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.kernels.product import product
from engine.backends.cpu.plan import patches, simple
from engine.backends.cpu.plan.calls import Call, Grid, arguments, ceiling, new_grid
from engine.backends.cpu.plan.storage import Storage

PASS_VECTORS = 2048
"""How many vectors of its input a tile of the product reads in one pass."""
DOTS_VECTORS = 64
"""The length of a patch of dots: long enough to pay for summing lanes, short enough for the first cache."""
BAND_NUMBERS = 48 * 1024
"""How much of a matrix to work on at a time, so that it stays in the second cache."""
MOST_SHARES = 16


class Factors(NamedTuple):
    """The side of a product that is read one number at a time, and its steps."""

    grid: Grid
    by_row: int
    by_channel: int
    by_group: int = 0


def multiply(
    storage: Storage,
    out: Grid,
    x: Grid,
    factors: Factors,
    work: Sequence[Patch],
    *,
    groups: int = 1,
    bias: Grid | None = None,
    rectify: bool = False,
    depth: int = 0,
    by_rows: bool | None = None,
) -> Call:
    lanes, heights = storage.machine.lanes, storage.machine.product_tile
    widest = max(heights)
    rows, channels, tile = out.channels // groups, x.channels // groups, widest * lanes
    if by_rows is None:
        by_rows = out.channels >= 12 and (factors.grid.size > x.size or out.plane < 4 * tile)
    pieces = patches.cut(work, 16 * tile if by_rows else min(16 * tile, out.plane // 16), tile)
    taps = max(1, *(len(patch.taps) for patch in work))
    depth = depth or max(1, PASS_VECTORS // (taps * min(widest, ceiling(out.plane, lanes))))
    named = arguments(
        product,
        out=out,
        out_pitch=out.pitch,
        x=x,
        x_pitch=x.pitch,
        weight=factors.grid,
        by_row=factors.by_row,
        by_channel=factors.by_channel,
        by_group=factors.by_group,
        bias=bias or storage.zero,
        bias_step=int(bias is not None),
        rectify=int(rectify),
        groups=groups,
        rows=rows,
        channels=channels,
        depth=ceiling(channels, ceiling(channels, depth)),
        patches=patches.table(pieces),
        patch_count=len(pieces),
        items_are_rows=int(by_rows),
    )
    cost = out.channels * (channels * patches.tap_vectors(work, lanes) / 2 + 2 * out.plane / lanes)
    if not by_rows:
        return Call(*named, len(pieces), cost, (out,))
    granule = heights[min(widest, ceiling(out.plane, lanes))]
    band = granule * max(4, BAND_NUMBERS // (out.plane * granule))
    return Call(*named, out.channels, cost, (out,), (out,), granule, band)


def sum_products(
    storage: Storage,
    out: Grid,
    left: Grid,
    x: Grid,
    work: Sequence[Patch],
    *,
    groups: int = 1,
    bias: Grid | None = None,
) -> list[Call]:
    """A small result is summed in shares, which threads can take. Their number follows from shapes alone."""
    lanes, channels = storage.machine.lanes, x.channels // groups
    pieces = patches.cut([patch for patch in work if patch.taps], DOTS_VECTORS * lanes, lanes)
    ends = list(accumulate(((patches.vectors_in(p, lanes) + 4) * len(p.taps) for p in pieces), initial=0))
    cost = out.channels * channels * ends[-1] * 0.6
    most = min(MOST_SHARES, len(pieces) // 2, (left.size + x.size) // (4 * out.size), int(cost) // 20_000)
    shares = 1 << (most.bit_length() - 1) if most > 1 and bias is None else 1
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
        bias=bias or storage.zero,
        bias_step=int(bias is not None),
        groups=groups,
        rows=out.channels // groups,
        channels=channels,
        patches=patches.table(pieces),
        shares=np.searchsorted(ends, np.arange(shares + 1) * ends[-1] // shares),
    )
    tallest = storage.machine.dots_tile[0]
    if shares == 1:
        band = tallest * max(2, BAND_NUMBERS // (min(left.plane, DOTS_VECTORS * lanes) * tallest))
        return [Call(*named, out.channels, cost, (out,), (out,), tallest, band)]
    granule = out.channels if shares >= 4 else tallest
    return [Call(*named, shares * out.channels, cost, (totals,), (), granule), simple.across("sum", out, totals, lanes)]

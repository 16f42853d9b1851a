"""The product that spreads one weight over a vector of places: layers forward, and their gradient for the input."""

import math

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.patch import PATCH_WORDS, read_patch, runs
from engine.backends.cpu.kernels.terms import Reals, Term, Words, multiply_add, smaller, where


@kernel
def product(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    x: Reals,
    x_pitch: Term,
    weight: Reals,
    by_row: Term,
    by_channel: Term,
    by_group: Term,
    bias: Reals,
    bias_step: Term,
    rectify: Term,
    groups: Term,
    rows: Term,
    channels: Term,
    depth: Term,
    patches: Words,
    patch_count: Term,
    items_are_rows: Term,
) -> None:
    """out[row, place] = bias[row] + Σ weight[row, channel, tap] · x[channel, place + tap], within each group.

    Items are rows or patches. `depth` channels are summed in one pass, so that their part of `x` stays in cache.
    """
    heights = code.machine.product_tile
    widest = max(heights)
    tiles = {
        width * 16 + height: _tile(code, height, width) for width in heights for height in range(1, heights[width] + 1)
    }
    by_rows = items_are_rows > 0
    row_range = where(by_rows, first, 0), where(by_rows, last, groups * rows)
    for number in code.range(where(by_rows, 0, first), where(by_rows, patch_count, last)):
        patch = read_patch(patches + number * PATCH_WORDS)
        for group, low, high in code.pieces(*row_range, rows):
            for channel in code.range(0, channels, depth):
                deep = smaller(depth, channels - channel)
                inputs = x + (group * channels + channel) * x_pitch
                weights = weight + (group * by_group + channel * by_channel)
                shared = (
                    deep,
                    patches + patch.taps,
                    patch.tap_count,
                    channel,
                    rectify * (channel + deep >= channels).to("i64"),
                )
                for source, target in runs(patch):
                    done = code.variable(0)
                    with code.loop(lambda: done.value < patch.run):  # noqa: B023
                        left = patch.run - done.value
                        vectors = (left + (code.lanes - 1)) // code.lanes
                        # Five vectors go faster as three and two than as four and one.
                        width = where(vectors.equals(widest + 1), widest // 2 + 1, smaller(vectors, widest))
                        tallest = where(width.equals(widest), heights[widest], heights[1])
                        row = code.variable(low)
                        with code.loop(lambda: row.value < high):  # noqa: B023
                            height = smaller(high - row.value, tallest)
                            top = group * rows + row.value
                            arguments = (
                                out + (top * out_pitch + target + done.value),
                                inputs + (source + done.value),
                                weights + row.value * by_row,
                                bias + top * bias_step,
                                high - row.value,
                                smaller(left - (width - 1) * code.lanes, code.lanes),
                            )
                            for shape in code.cases(width * 16 + height, list(tiles)):
                                row.value += code.invoke(tiles[shape], code.arguments[0], *arguments, *shared)
                        done.value += width * code.lanes


def _tile(parent: Code, height: int, width: int) -> Code:
    """Sums `height` rows by `width` vectors in registers, as often as `rows` allows. Returns how many rows it did."""
    code = parent.function(f"tile_{height}_{width}", 12)
    table, *addresses, rows, last_lanes, depth, taps, tap_count, resume, rectify = code.arguments
    out, x, weight, bias = (address.pointer(code.real) for address in addresses)
    out_pitch, x_pitch, by_row, by_channel, bias_step = (
        table.pointer("i64")[list(product.parameters).index(name)]
        for name in ("out_pitch", "x_pitch", "by_row", "by_channel", "bias_step")
    )
    cells = [(i, j) for i in range(height) for j in range(width)]
    masks = [None] * (width - 1) + [code.first_lanes(last_lanes)]
    floor = where(rectify > 0, code.vector(0), math.nan)
    for top in code.range(0, rows - (height - 1), height):
        targets = {(i, j): out + (top + i) * out_pitch + j * code.lanes for i, j in cells}
        sums = {(i, j): code.variable(bias[(top + i) * bias_step].spread()) for i, j in cells}
        with code.when(resume > 0):
            for i, j in cells:
                sums[i, j].value = targets[i, j].load(masks[j])
        for tap in code.range(0, tap_count):
            pair = taps.pointer("i64") + tap * 2
            inputs, weights = x + pair[0], weight + (top * by_row + pair[1])
            for channel in code.range(0, depth):
                # The last vector may reach past its run: every array has slack, and those lanes are never stored.
                vectors = [(inputs + channel * x_pitch + j * code.lanes).load() for j in range(width)]
                for i in range(height):
                    factor = (weights + channel * by_channel)[i * by_row].spread()
                    for j in range(width):
                        sums[i, j].value = multiply_add(factor, vectors[j], sums[i, j].value)
        for i, j in cells:
            targets[i, j].store(where(sums[i, j].value <= floor, 0, sums[i, j].value), masks[j])
    code.finish(rows // height * height)
    return code

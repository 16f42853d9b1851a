"""The product that sums along vectors: gradients for weights, and layers on a batch too small to fill a vector."""

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.patch import PATCH_WORDS, read_patch, runs
from engine.backends.cpu.kernels.terms import Reals, Term, Words, lane_totals, multiply_add, where
from engine.backends.cpu.kernels.tiles import even_step


@kernel
def dots(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    by_channel: Term,
    left: Reals,
    left_pitch: Term,
    x: Reals,
    x_pitch: Term,
    bias: Reals,
    bias_step: Term,
    groups: Term,
    rows: Term,
    channels: Term,
    patches: Words,
    shares: Words,
) -> None:
    """out[share, row, channel, tap] = bias[row] + Σ left[row, place] · x[channel, place + tap], within each group.

    Share `i` sums over the patches from `shares[i]` to `shares[i + 1]`. An item is one row of one share.
    """
    tallest, widest = code.machine.dots_tile
    tiles = {
        width * 16 + height: _tile(code, height, width)
        for width in range(1, widest + 1)
        for height in range(1, tallest + 1)
    }
    offsets = code.array("i64", 2 * widest)
    for share, begin, end in code.pieces(first, last, groups * rows):
        totals = out + share * groups * rows * out_pitch
        for start_row in code.range(begin, end):
            for offset, mask in code.vectors(channels * by_channel):
                (totals + start_row * out_pitch + offset).store(bias[start_row * bias_step].spread(), mask)
        for number in code.range(shares[share], shares[share + 1]):
            record = patches + number * PATCH_WORDS
            patch = read_patch(record)
            count = channels * patch.tap_count
            for group, low, high in code.pieces(begin, end, rows):
                channel, tap, done = (code.variable(0) for _ in range(3))
                with code.loop(lambda: done.value < count):  # noqa: B023
                    width = even_step(count - done.value, widest, widest - 2)
                    for column in code.range(0, width):
                        pair = patches + patch.taps + tap.value * 2
                        offsets[column * 2] = (group * channels + channel.value) * x_pitch + pair[0]
                        offsets[column * 2 + 1] = channel.value * by_channel + pair[1]
                        wraps = (tap.value + 1).equals(patch.tap_count)
                        channel.value += wraps.to("i64")
                        tap.value = where(wraps, 0, tap.value + 1)
                    row = code.variable(low)
                    with code.loop(lambda: row.value < high):  # noqa: B023
                        height, top = even_step(high - row.value, tallest, 2), group * rows + row.value
                        arguments = (totals + top * out_pitch, out_pitch, left + top * left_pitch, left_pitch)
                        for shape in code.cases(width * 16 + height, list(tiles)):
                            code.invoke(tiles[shape], *arguments, x, offsets, record)
                        row.value += height
                    done.value += width


def _tile(parent: Code, height: int, width: int) -> Code:
    code = parent.function(f"dots_{height}_{width}", 7)
    out_address, out_pitch, left_address, left_pitch, x_address, offsets_address, record = code.arguments
    out, left, x = (address.pointer(code.real) for address in (out_address, left_address, x_address))
    offsets, patch = offsets_address.pointer("i64"), read_patch(record.pointer("i64"))
    columns = [x + offsets[2 * j] for j in range(width)]
    sums = {(i, j): code.variable(code.vector(0)) for j in range(width) for i in range(height)}
    for source, target in runs(patch):
        for offset, mask in code.vectors(patch.run):
            factors = [(left + i * left_pitch + (target + offset)).load(mask) for i in range(height)]
            for j, column in enumerate(columns):
                vector = (column + (source + offset)).load(mask)
                for i, factor in enumerate(factors):
                    sums[i, j].value = multiply_add(factor, vector, sums[i, j].value)
    cells, places = list(sums), [offsets[2 * j + 1] for j in range(width)]
    for start in range(0, len(cells), code.lanes):
        some = cells[start : start + code.lanes]
        totals = lane_totals([sums[cell].value for cell in some])
        for lane, (i, j) in enumerate(some):
            (out + i * out_pitch)[places[j]] += totals[lane]
    return code

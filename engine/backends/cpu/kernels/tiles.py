"""The heart of the product kernels: a block of the result, summed in registers."""

import math
from typing import NamedTuple, cast

from engine.backends.cpu.kernels.code import Code
from engine.backends.cpu.kernels.terms import Pointer, Term, multiply_add, smaller, where


class Block(NamedTuple):
    """out[row, lane] = bias + Σ factors[row, channel, tap] · vectors[channel, tap, lane], for `depth` channels."""

    out: Pointer
    vectors: Pointer
    factors: Pointer
    bias: Pointer
    out_row: Term
    vector_channel: Term
    factor_row: Term
    factor_channel: Term
    bias_step: Term
    depth: Term
    taps: Pointer
    """Pairs of offsets: into the vectors, and into the factors."""
    tap_count: Term
    resume: Term
    """If positive, add to what `out` holds, and not to the bias."""
    rectify: Term


class Tiles:
    """A function for each shape of tile, and the loop that covers a block with them."""

    def __init__(self, code: Code, *, bias_by_lane: bool) -> None:
        self._code, self._bias_by_lane = code, bias_by_lane
        self._functions = {
            width * 16 + height: self._write(height, width)
            for width, tallest in code.machine.product_tile.items()
            for height in range(1, tallest + 1)
        }

    def cover(self, block: Block, rows: tuple[Term | int, Term], lanes: tuple[Term | int, Term]) -> None:
        code, heights = self._code, self._code.machine.product_tile
        widest, words = max(heights), code.array("i64", len(block))
        for place, field in enumerate(block):
            words[place] = field.integer() if isinstance(field, Pointer) else cast(Term, field)
        lane = code.variable(lanes[0])
        with code.loop(lambda: lane.value < lanes[1]):
            left = lanes[1] - lane.value
            width = even_step((left + (code.lanes - 1)) // code.lanes, widest, 1)
            last_lanes = smaller(left - (width - 1) * code.lanes, code.lanes)
            tallest, row = where(width.equals(widest), heights[widest], heights[1]), code.variable(rows[0])
            with code.loop(lambda: row.value < rows[1]):
                rest = rows[1] - row.value
                height = even_step(rest, tallest, 3)
                # All but the last two tiles go in one call.
                stop = row.value + where(rest > 2 * tallest, rest - 2 * tallest, 1)
                for shape in code.cases(width * 16 + height, list(self._functions)):
                    row.value = code.invoke(self._functions[shape], words, row.value, stop, lane.value, last_lanes)
            lane.value += width * code.lanes

    def _write(self, height: int, width: int) -> Code:
        """Does the tiles whose top row is before `stop`, and returns the next row."""
        code = self._code.function(f"tile_{height}_{width}", 5)
        address, first, stop, lane, last_lanes = code.arguments
        words = [address.pointer("i64")[place] for place in range(len(Block._fields))]
        out, vectors, factors, bias = (word.pointer(code.real) for word in words[:4])
        out_row, vector_channel, factor_row, factor_channel, bias_step, depth, taps, tap_count, resume, rectify = words[
            4:
        ]
        cells = [(i, j) for i in range(height) for j in range(width)]
        masks = [None] * (width - 1) + [code.first_lanes(last_lanes)]
        floor, after = where(rectify > 0, code.vector(0), math.nan), code.variable(first)
        for top in code.range(first, stop, height):
            targets = {(i, j): out + ((top + i) * out_row + lane) + j * code.lanes for i, j in cells}
            if self._bias_by_lane:
                starts = [(bias + (lane + j * code.lanes) * bias_step).load() for _, j in cells]
            else:
                starts = [bias[(top + i) * bias_step].spread() for i, _ in cells]
            sums = {cell: code.variable(start) for cell, start in zip(cells, starts, strict=True)}
            with code.when(resume > 0):
                for i, j in cells:
                    sums[i, j].value = targets[i, j].load(masks[j])
            for tap in code.range(0, tap_count):
                pair = taps.pointer("i64") + tap * 2
                tap_vectors, tap_factors = vectors + (lane + pair[0]), factors + (top * factor_row + pair[1])
                for channel in code.range(0, depth):
                    # The last vector may reach past its run: every array has slack, and those lanes are never stored.
                    loaded = [(tap_vectors + channel * vector_channel + j * code.lanes).load() for j in range(width)]
                    for i in range(height):
                        factor = (tap_factors + channel * factor_channel)[i * factor_row].spread()
                        for j in range(width):
                            sums[i, j].value = multiply_add(factor, loaded[j], sums[i, j].value)
            for i, j in cells:
                targets[i, j].store(where(sums[i, j].value <= floor, 0, sums[i, j].value), masks[j])
            after.value = top + height
        code.finish(after.value)
        return code


def even_step(left: Term, most: Term | int, thin: int) -> Term:
    """Up to `most`, unless that leaves `thin` or fewer: a thin tile loads more than it multiplies."""
    return where((left > most) & (left <= most + thin), (left + 1) >> 1, smaller(left, most))

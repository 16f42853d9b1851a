"""Reductions, and sums of chosen channels."""

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.pooling import keep_larger
from engine.backends.cpu.kernels.terms import Reals, Term, Words, lane_totals, smaller, where

MODES = ("sum", "max", "argmax")
STRETCH = 4096
"""Long sums are made of sums this long, which keeps rounding small."""


@kernel
def sum_runs(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    outputs: Term,
    x: Reals,
    by_item: Term,
    by_output: Term,
    lines: Term,
    by_line: Term,
    run: Term,
) -> None:
    """Each item has `outputs` sums, each over `lines` runs."""
    stride = 4 * code.lanes
    for item in code.range(first, last):
        for output in code.range(0, outputs):
            total = code.variable(code.vector(0))
            for line in code.range(0, lines):
                start, whole = x + (item * by_item + output * by_output + line * by_line), run & -stride
                for stretch in code.range(0, whole, STRETCH):
                    part = code.variable(code.vector(0))
                    for offset in code.range(stretch, smaller(stretch + STRETCH, whole), stride):
                        a, b, c, d = ((start + offset + lane).load() for lane in range(0, stride, code.lanes))
                        part.value += (a + b) + (c + d)
                    total.value += part.value
                for offset, mask in code.vectors(run - whole):
                    total.value += (start + whole + offset).load(mask)
            out[item * outputs + output] = total.value.total()


@kernel
def sum_short_runs(code: Code, first: Term, last: Term, out: Reals, x: Reals, pitch: Term, run: Term) -> None:
    """An item is one run. A vector's worth of them are summed together, since summing lanes is most of the work."""
    for item in code.range(first, last, code.lanes):
        starts = [x + smaller(item + lane, last - 1) * pitch for lane in range(code.lanes)]
        totals = [code.variable(code.vector(0)) for _ in starts]
        for offset, mask in code.vectors(run):
            for total, start in zip(totals, starts, strict=True):
                total.value += (start + offset).load(mask)
        (out + item).store(lane_totals([total.value for total in totals]), code.first_lanes(last - item))


@kernel
def across(code: Code, first: Term, last: Term, out: Reals, x: Reals, pitch: Term, channels: Term, mode: Term) -> None:
    """Reduces over channels by one of `MODES`. An item is one number of the result."""
    for chosen in code.cases(mode, range(len(MODES))):
        for offset, mask in code.vectors(last - first):
            start = x + (first + offset)
            result, place = code.variable(start.load(mask)), code.variable(code.vector(0))
            for channel in code.range(1, channels):
                vector, before = (start + channel * pitch).load(mask), result.value
                if MODES[chosen] == "sum":
                    result.value = before + vector
                else:
                    keep_larger(result, vector)
                    leads = ~(vector <= before) & before.equals(before)
                    place.value = where(leads, channel.to(code.real), place.value)
            (out + (first + offset)).store((place if MODES[chosen] == "argmax" else result).value, mask)


@kernel
def route(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    x: Reals,
    x_pitch: Term,
    plane: Term,
    bounds: Words,
    sources: Words,
) -> None:
    """Channel `c` of `out` is the sum of the channels of `x` listed in `sources[bounds[c] : bounds[c + 1]]`."""
    for channel in code.range(first, last):
        for offset, mask in code.vectors(plane):
            total = code.variable(code.vector(0))
            for place in code.range(bounds[channel], bounds[channel + 1]):
                total.value += (x + sources[place] * x_pitch + offset).load(mask)
            (out + channel * out_pitch + offset).store(total.value, mask)

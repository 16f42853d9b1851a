"""Passes over the columns of a table. Each reads a column in its own type and reckons in float64.

A column is two words: its address, and the place of its type in `TYPES`. An item is a row.
"""

from collections.abc import Iterator
from contextlib import nullcontext

from engine.backends.cpu.kernels.batches import transposed, turned
from engine.backends.cpu.kernels.code import Code, Kernel
from engine.backends.cpu.kernels.terms import (
    Pointer,
    Term,
    Words,
    joined,
    larger,
    multiply_add,
    smaller,
    type_name,
    where,
)
from engine.backends.passes import LIMIT, TYPES, mixed, scaled

_FEATURE_WORDS = 6
"""A column; the code that it is compared with, or −1; and its centre, scale and the result for a gap, as float64."""
_HASHED_ROWS = 2048
_AHEAD = 4096
"""Bytes. The processor is slow to follow a new stream by itself."""


def _numbers(code: Code, column: Pointer, start: Term, count: Term) -> Iterator[tuple[Term, Term | None, Term]]:
    """The offset, mask and values of each vector in `count` rows."""
    for place in code.cases(column[1], range(len(TYPES))):
        dtype = TYPES[place]
        element = {"f4": "float", "f8": "double"}.get(dtype.str[1:], f"i{8 * dtype.itemsize}")
        values = column[0].pointer(element) + start
        for offset, mask in code.vectors(count):
            (values + offset + _AHEAD // dtype.itemsize).prefetch()
            x = (values + offset).load(mask)
            if dtype.kind == "i" and dtype.itemsize < 4:
                x = code.term("i32", x.lanes, f"sext {x} to {type_name('i32', x.lanes)}")
            yield offset, mask, x.to("double")


def _turn_narrow(code: Code, table: Pointer, width: Term, out: Pointer, pitch: Term, rows: Term, squares: int) -> Term:
    """It takes several `squares` of narrow numbers to fill the registers. Returns how many rows it has done."""
    lanes = code.lanes
    done = where(width < lanes, 0, rows & -(squares * lanes))
    for strip in code.range(0, width, lanes):
        left = smaller(strip, width - lanes)
        for top in code.range(0, done, squares * lanes):
            lines = [(table + (top + row) * width + left).load() for row in range(squares * lanes)]
            for column, vector in enumerate(turned([joined(lines[row::lanes]) for row in range(lanes)])):
                (out + (left + column) * pitch + top).store(vector)
    return done


@Kernel
def turn_rows(
    code: Code, first: Term, last: Term, out: Term, pitch: Term, table: Term, width: Term, item_bytes: Term
) -> None:
    """From a table that is stored by rows to one stored by columns."""
    for size in code.cases(item_bytes, (1, 2, 4, 8)):
        source, target = table.pointer(f"i{8 * size}") + first * width, out.pointer(f"i{8 * size}") + first
        done = _turn_narrow(code, source, width, target, pitch, last - first, 4 // size) if size < 4 else 0
        for left in code.range(0, width, code.lanes):
            right, rest = smaller(left + code.lanes, width), source + done * width
            transposed(code, left, right, target + done, pitch, last - first - done, lambda row: rest + row * width)  # noqa: B023


@Kernel
def hash_rows(code: Code, first: Term, last: Term, out: Words, columns: Words, width: Term) -> None:
    for start in code.range(first, last, _HASHED_ROWS):
        for column in code.range(0, width):
            for offset, mask, x in _numbers(code, columns + column * 2, start, smaller(last - start, _HASHED_ROWS)):
                hashes = out + start + offset
                hashes.store(mixed(hashes.load(mask) ^ (x + 0.0).bits_as("i64")), mask)


@Kernel
def measure_column(code: Code, first: Term, last: Term, out: Term, column: Words, chosen: Term) -> None:
    """Over the rows that are no gaps and have a `chosen` byte that is not 0, or over all if its address is 0.

    `out[0]` holds one of their values, which is taken from all so that the sums keep their digits. It is followed by
    their count and the sums of the differences and of their squares, and then by each lane's lowest and highest value.
    """
    results = out.pointer("double")
    shift, zero = results[0].spread(), code.constant(0, "double", code.lanes)
    count, total, squares, low, high = map(code.variable, (zero.to("i32"), zero, zero, shift, shift))
    ones = code.array("i8", code.lanes)
    ones.store(code.constant(1, "i8", code.lanes))
    marks, pace = where(chosen.equals(0), ones.integer(), chosen + first).pointer("i8"), chosen.differs(0).to("i64")
    for offset, mask, x in _numbers(code, column, first, last - first):
        counts = (marks + offset * pace).load(mask).differs(0) & x.equals(x)
        counted = where(counts, x, shift)
        count.value += counts.to("i32")
        total.value += (difference := counted - shift)
        squares.value = multiply_add(difference, difference, squares.value)
        low.value, high.value = smaller(low.value, counted), larger(high.value, counted)
    for place, summed in enumerate((count, total, squares), 1):
        results[place] = summed.value.total().to("double")
    (results + 4).store(low.value)
    (results + 4 + code.lanes).store(high.value)


@Kernel
def count_bins(code: Code, first: Term, last: Term, out: Words, column: Words, scaling: Term, bins: Term) -> None:
    """A value's bin is (x − scaling[0]) · scaling[1]. Each lane has its own counts, and one more for the gaps."""
    start, gain = scaling.pointer("double")[0], scaling.pointer("double")[1]
    top, spare = (bins - 1).to("double"), bins.to("double")
    places = code.array("i32", code.lanes)
    for _, mask, x in _numbers(code, column, first, last - first):
        place = smaller(larger((x - start) * gain, 0), top)
        counts = x.equals(x) if mask is None else x.equals(x) & mask
        places.store(where(counts, place, spare).to("i32") * code.lanes + code.lane_numbers())
        for lane in range(code.lanes):
            out[places[lane]] += 1


@Kernel
def encode_rows(
    code: Code,
    first: Term,
    last: Term,
    out: Term,
    item_bytes: Term,
    features: Words,
    width: Term,
    scratch: Term,
    pitch: Term,
    rows: Term,
) -> None:
    """So many `rows` at a time are encoded into `scratch`, a feature every `pitch` numbers, and turned from there.

    It is read in whole squares, for which it has to have room.
    """
    for size in code.cases(item_bytes, (4, 8)):
        real = "float" if size == 4 else "double"
        block = scratch.pointer(real)
        for start in code.range(first, last, rows):
            count = smaller(last - start, rows)
            for place in code.range(0, width):
                feature, line = features + place * _FEATURE_WORDS, block + place * pitch
                wanted, (center, scale, gap) = feature[2], [feature[at].bits_as("double") for at in (3, 4, 5)]
                with code.when(wanted < 0):
                    for offset, mask, x in _numbers(code, feature, start, count):
                        y = scaled(x, center, scale, size).to(real)
                        y = where(y.equals(y), y, gap.to(real))
                        (line + offset).store(smaller(larger(y, -LIMIT), LIMIT), mask)
                with code.when(wanted >= 0):
                    codes = feature[0].pointer("i32") + start
                    for offset, mask in code.vectors(count):
                        (line + offset).store((codes + offset).load(mask).equals(wanted.to("i32")).to(real), mask)
            target = out.pointer(real) + start * width
            for top, short in code.vectors(count):
                for left, mask in code.vectors(width):
                    square = [(block + (left + place) * pitch + top).load() for place in range(code.lanes)]
                    for row, vector in enumerate(turned(square)):
                        with nullcontext() if short is None else code.when(top + row < count):
                            (target + (top + row) * width + left).store(vector, mask)

"""Kernels that make a batch: gathering rows, drawing random numbers and resampling images."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np

from engine.backends.cpu.kernels.code import Code, kernel
from engine.backends.cpu.kernels.runner import array_data
from engine.backends.cpu.kernels.terms import (
    Pointer,
    Reals,
    Term,
    Words,
    intrinsic,
    multiply_add,
    shuffle,
    smaller,
    where,
)
from engine.ir import random

FEW = 5
"""Fewer rows or columns are transposed a number at a time."""
INTEGER_TYPES = {np.dtype(np.uint8): 1, np.dtype(np.uint16): 2}
"""A source of data is two words: an array's `id`, and the number of its type here, or 0 for the machine's own."""


def transposed(
    code: Code, first: Term, last: Term, out: Pointer, pitch: Term, rows: Term, row: Callable[[Term], Pointer]
) -> None:
    """out[column, r] = row(r)[column], for the columns from `first` to `last`."""
    for shape in code.cases(where(last - first < FEW, 0, where(rows < FEW, 1, 2)), range(3)):
        if shape == 0:
            for column in code.range(first, last):
                for number in code.range(0, rows):
                    out[column * pitch + number] = row(number)[column].to(out.element)
        elif shape == 1:
            for number in code.range(0, rows):
                start = row(number)
                for column in code.range(first, last):
                    out[column * pitch + number] = start[column].to(out.element)
        else:
            _turn_squares(code, first, last, out, pitch, rows, row)


def turned(vectors: list[Term]) -> list[Term]:
    """Transposes the square, or each of the squares side by side, of which these are the rows."""
    side, lanes = len(vectors), vectors[0].lanes
    first = [lane // side * side + lane % side // 2 + lane % 2 * lanes for lane in range(lanes)]
    # Interleaving the first half with the second, log₂ times over, transposes.
    for _ in range(side.bit_length() - 1):
        pairs = zip(vectors, vectors[side // 2 :], strict=False)
        vectors = [shuffle(a, b, [pick + half for pick in first]) for a, b in pairs for half in (0, side // 2)]
    return vectors


def _turn_squares(
    code: Code, first: Term, last: Term, out: Pointer, pitch: Term, rows: Term, row: Callable[[Term], Pointer]
) -> None:
    lanes = code.lanes
    square = code.array(out.element, lanes * lanes)
    for top, row_mask in code.vectors(rows):
        for offset, mask in code.vectors(last - first):
            column = first + offset

            def read(lane: Term | int, top: Term = top, column: Term = column, mask: Term | None = mask) -> Term:
                # A batch's rows lie all over memory, in more streams than the processor follows by itself.
                (row(smaller(top + lane + lanes, rows - 1)) + column).prefetch()
                return (row(top + lane) + column).load(mask).to(out.element)

            if row_mask is None:
                vectors = [read(lane) for lane in range(lanes)]
            else:
                for lane in code.range(0, rows - top):
                    (square + lane * lanes).store(read(lane))
                vectors = [(square + place * lanes).load() for place in range(lanes)]
            for place, vector in enumerate(turned(vectors)):
                with nullcontext() if mask is None else code.when(column + place < last):
                    (out + (column + place) * pitch + top).store(vector, row_mask)


@kernel
def transpose(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    pitch: Term,
    x: Reals,
    x_pitch: Term,
    rows: Term,
    columns: Term,
    items_are_rows: Term,
) -> None:
    """An item is a row of `x`, or a column."""
    by_rows = items_are_rows > 0
    top, count = where(by_rows, first, 0), where(by_rows, last - first, rows)
    left, right = where(by_rows, 0, first), where(by_rows, columns, last)
    transposed(code, left, right, out + top, pitch, count, lambda row: x + (top + row) * x_pitch)


@kernel
def gather(
    code: Code, first: Term, last: Term, out: Reals, pitch: Term, source: Words, size: Term, order: Words, rows: Term
) -> None:
    """An item is one of a row's `size` numbers. `order` holds the address of the batch's row numbers."""
    picks = order[0].pointer("i64")
    for stored in code.cases(source[1], range(len(INTEGER_TYPES) + 1)):
        data = array_data(source[0], (code.real, "i8", "i16")[stored])
        transposed(code, first, last, out, pitch, rows, lambda row: data + picks[row] * size)  # noqa: B023


@kernel
def one_hot(
    code: Code, first: Term, last: Term, out: Reals, pitch: Term, source: Words, order: Words, rows: Term
) -> None:
    """An item is a class."""
    picks, labels = order[0].pointer("i64"), array_data(source[0], "i32")
    for offset, mask in code.vectors(rows):
        wanted = code.lane_numbers() >= 0 if mask is None else mask
        truths = (labels + (picks + offset).load(mask)).load(wanted)
        for label in code.range(first, last):
            (out + label * pitch + offset).store(truths.equals(label.to("i32")).to(code.real), mask)


class _Cursor:
    """For each lane of a vector that moves along [place][row], its place and its row."""

    def __init__(self, code: Code, first_place: Term, rows: Term) -> None:
        self._rows, lanes = rows.to("i32"), code.lane_numbers()
        places = ((lanes.to("float") + 0.5) / rows.to("float")).to("i32")
        self._places_on, self._rows_on = code.lanes // self._rows, code.lanes % self._rows
        self.place = code.variable(places + first_place.to("i32"))
        self.row = code.variable(lanes - places * self._rows)

    def advance(self) -> None:
        row = self.row.value + self._rows_on
        wraps = row >= self._rows
        self.row.value = where(wraps, row - self._rows, row)
        self.place.value += wraps.to("i32") + self._places_on


@kernel
def uniform(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    pitch: Term,
    places: Term,
    size: Term,
    rows: Term,
    stream: Term,
    step: Words,
    first_row: Words,
) -> None:
    """`engine.ir.random.uniform`. An item is a channel."""
    keys = [word.to("i32") for word in (stream, stream >> 32, step[0])]
    together = where(pitch.equals(places * rows), last - first, 1)
    for channel in code.range(first, last, together):
        cursor = _Cursor(code, channel * places, rows)
        for offset, mask in code.vectors(together * places * rows):
            index = (cursor.row.value + first_row[0].to("i32")) * size.to("i32") + cursor.place.value
            chance = (random.bits(keys[0], keys[1], keys[2], index) >> 8).to(code.real) * 2.0**-24
            (out + channel * pitch + offset).store(chance, mask)
            cursor.advance()


@kernel
def sample(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    x: Reals,
    x_pitch: Term,
    down: Reals,
    across: Reals,
    channels: Term,
    height: Term,
    width: Term,
    rows: Term,
) -> None:
    """Bilinear reading, as zero outside the image. An item is an output place."""
    cursor, count = _Cursor(code, first, rows), (last - first) * rows
    for offset in code.range(0, count, code.lanes):
        at, mask = first * rows + offset, code.first_lanes(smaller(count - offset, code.lanes))
        y, z = (down + at).load(mask), (across + at).load(mask)
        top, left = intrinsic("floor", y), intrinsic("floor", z)
        corners = []
        for i in (top, top + 1):
            for j in (left, left + 1):
                share = (1 - abs(y - i)) * (1 - abs(z - j))
                inside = (i >= 0) & (i < height.to(code.real)) & (j >= 0) & (j < width.to(code.real))
                place = where(inside, i, 0).to("i32") * width.to("i32") + where(inside, j, 0).to("i32")
                corners.append((place * rows.to("i32") + cursor.row.value, share, inside & mask & (share > 0)))
        for channel in code.range(0, channels):
            total = code.variable(code.vector(0))
            for index, share, wanted in corners:
                # Flips and whole shifts need one corner of the four, and gathering is slow.
                with code.when(wanted.any()):
                    total.value = multiply_add((x + channel * x_pitch + index).load(wanted), share, total.value)
            (out + channel * out_pitch + at).store(total.value, mask)
        cursor.advance()

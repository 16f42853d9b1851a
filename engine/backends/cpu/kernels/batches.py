"""Kernels that make a batch: gathering rows, drawing random numbers and resampling images."""

from collections.abc import Callable

from engine.backends.cpu.kernels.code import Code, kernel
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

STORED = ("real", "uint8", "uint16")
"""The types that data may be stored in. A source is two words: an address, and a place in this list."""


def _turn(
    code: Code, first: Term, last: Term, out: Pointer, pitch: Term, rows: Term, row: Callable[[Term], Pointer]
) -> None:
    """out[column, r] = row(r)[column] for the columns from `first` to `last`, a square of vectors at a time."""
    lanes = code.lanes
    square = code.array(code.real, lanes * lanes)
    halves = [[start + lane // 2 + lane % 2 * lanes for lane in range(lanes)] for start in (0, lanes // 2)]
    for offset, mask in code.vectors(last - first):
        column = first + offset
        for top, row_mask in code.vectors(rows):
            for lane in range(lanes) if row_mask is None else code.range(0, rows - top):
                (square + lane * lanes).store((row(top + lane) + column).load(mask).to(code.real))
            vectors = [(square + lane * lanes).load() for lane in range(lanes)]
            # Interleaving the first half with the second, log₂ times over, transposes.
            for _ in range(lanes.bit_length() - 1):
                pairs = zip(vectors, vectors[lanes // 2 :], strict=False)
                vectors = [shuffle(a, b, picks) for a, b in pairs for picks in halves]
            for lane, vector in enumerate(vectors):
                (square + lane * lanes).store(vector)
            for lane in range(lanes) if mask is None else code.range(0, last - column):
                (out + (column + lane) * pitch + top).store((square + lane * lanes).load(), row_mask)


@kernel
def transpose(
    code: Code, first: Term, last: Term, out: Reals, pitch: Term, x: Reals, x_pitch: Term, rows: Term
) -> None:
    """An item is a column of `x`."""
    _turn(code, first, last, out, pitch, rows, lambda row: x + row * x_pitch)


@kernel
def gather(
    code: Code, first: Term, last: Term, out: Reals, pitch: Term, source: Words, size: Term, order: Words, rows: Term
) -> None:
    """An item is one of a row's `size` numbers. `order` holds the address of the batch's row numbers."""
    picks = order[0].pointer("i64")
    for stored in code.cases(source[1], range(len(STORED))):
        data = source[0].pointer((code.real, "i8", "i16")[stored])
        for few in code.cases((last - first < 4) | (rows < 4), (0, 1)):
            if few:
                for row in code.range(0, rows):
                    start = data + picks[row] * size
                    for column in code.range(first, last):
                        out[column * pitch + row] = start[column].to(code.real)
            else:
                _turn(code, first, last, out, pitch, rows, lambda row: data + picks[row] * size)  # noqa: B023


@kernel
def one_hot(
    code: Code, first: Term, last: Term, out: Reals, pitch: Term, source: Words, order: Words, rows: Term
) -> None:
    """An item is a class."""
    picks, labels = order[0].pointer("i64"), source[0].pointer("i32")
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
) -> None:
    """`engine.ir.random.uniform`. An item is a channel."""
    keys = [word.to("i32") for word in (stream, stream >> 32, step[0])]
    together = where(pitch.equals(places * rows), last - first, 1)
    for channel in code.range(first, last, together):
        cursor = _Cursor(code, channel * places, rows)
        for offset, mask in code.vectors(together * places * rows):
            index = cursor.row.value * size.to("i32") + cursor.place.value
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

"""Works out which taps of a window each output place meets, as the patches that sliding kernels take."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from engine.backends.cpu.kernels.patch import PATCH_WORDS, Patch
from engine.backends.cpu.plan.calls import ceiling
from engine.ir.schema import Shape
from engine.ir.values import Window

Taps = tuple[tuple[int, int], ...]
"""Each tap's offset in the source, and its number in the filter."""
ONE_TAP: Taps = ((0, 0),)


class Span(NamedTuple):
    """Targets along one axis that meet the same taps."""

    source: int
    target: int
    length: int
    taps: Taps


class Axis(NamedTuple):
    spans: tuple[Span, ...]
    source_size: int
    target_size: int
    source_step: int
    target_step: int
    window_size: int


Axes = tuple[Axis, Axis]


def axes_of(window: Window, image: Shape, output: Shape, *, back: bool = False) -> Axes:
    """From image to output or, `back`, from output to image."""
    sides = zip(image[-2:], output[-2:], window.size, window.stride, window.padding, window.dilation, strict=True)
    down, across = (_axis(*side, back) for side in sides)
    return down, across


@lru_cache(256)
def _axis(image: int, output: int, size: int, stride: int, padding: int, dilation: int, back: bool) -> Axis:
    source_size, target_size, source_step, target_step = (
        (output, image, 1, stride) if back else (image, output, stride, 1)
    )
    shifts = [(tap * dilation - padding, tap) for tap in range(size)]
    spans = []
    for phase in range(min(target_step, target_size)):
        taps = [((phase - s) // stride, tap) for s, tap in shifts if (phase - s) % stride == 0] if back else shifts
        count = ceiling(target_size - phase, target_step)
        # The targets change their taps only where a tap enters or leaves the source.
        edges = {ceiling(edge - offset, source_step) for offset, _ in taps for edge in (0, source_size)}
        for start, stop in pairwise(sorted({0, count, *(edge for edge in edges if 0 < edge < count)})):
            met = tuple(tap for tap in taps if 0 <= start * source_step + tap[0] < source_size)
            spans.append(Span(start * source_step, phase + start * target_step, stop - start, met))
    return Axis(tuple(spans), source_size, target_size, source_step, target_step, size)


def crossed(down: Taps, across: Taps, line: int, column: int, filter_width: int) -> Taps:
    return tuple((y * line + x * column, i * filter_width + j) for y, i in down for x, j in across)


def in_place(axes: Axes, rows: int) -> list[Patch]:
    """Patches over the images as they are stored."""
    down, across = axes
    source_line, target_line = across.source_size * rows, across.target_size * rows
    return [
        Patch(
            a.source * source_line + b.source * rows,
            a.target * target_line + b.target * rows,
            rows,
            crossed(a.taps, b.taps, source_line, rows, across.window_size),
            *(a.length, down.source_step * source_line, down.target_step * target_line),
            *(b.length, across.source_step * rows, across.target_step * rows),
        )
        for a, b in product(down.spans, across.spans)
    ]


def by_tap(axes: Axes, rows: int) -> list[Patch]:
    """For each tap, the one rectangle of targets that meet it. These overlap, which a weight's gradient allows."""
    sides = []
    for axis in axes:
        spans: dict[tuple[int, int], Span] = {}
        for span in axis.spans:
            for tap in span.taps:
                earlier = spans.get(tap, Span(span.source, span.target, 0, (tap,)))
                spans[tap] = earlier._replace(length=earlier.length + span.length)
        sides.append(axis._replace(spans=tuple(spans.values())))
    return [joined(patch) for patch in in_place((sides[0], sides[1]), rows)]


def joined(patch: Patch) -> Patch:
    """With runs that follow each other made one."""
    if patch.source_column == patch.target_column == patch.run:
        patch = patch._replace(run=patch.run * patch.columns, columns=1)
    if patch.columns == 1 and patch.source_line == patch.target_line == patch.run:
        patch = patch._replace(run=patch.run * patch.lines, lines=1)
    return patch


def longest_as_run(patch: Patch) -> Patch:
    """The same places, with a run along whichever of its three directions is longest, unless it is long already."""
    lines = patch.lines, patch.source_line, patch.target_line
    columns = patch.columns, patch.source_column, patch.target_column
    if patch.run >= min(12, max(lines[0], columns[0])):
        return patch
    shorter, (run, *steps) = sorted([lines, columns])
    return Patch(patch.source, patch.target, run, patch.taps, *shorter, patch.run, 1, 1, *steps)


def _even(count: int, most: int, granule: int = 1) -> Iterator[tuple[int, int]]:
    """The start and length of nearly equal pieces."""
    size = ceiling(ceiling(count, ceiling(count, max(most, granule))), granule) * granule
    return ((start, min(size, count - start)) for start in range(0, count, size))


def cut(patches: Sequence[Patch], most: int, granule: int) -> list[Patch]:
    """Into pieces of at most about `most` numbers, in the order of their targets."""
    pieces = []
    for (
        source,
        target,
        run,
        taps,
        lines,
        source_line,
        target_line,
        columns,
        source_column,
        target_column,
        *_,
    ) in patches:
        for (line, tall), (column, wide), (start, length) in product(
            _even(lines, most // (run * columns)), _even(columns, most // run), _even(run, most, granule)
        ):
            pieces.append(
                Patch(
                    source + line * source_line + column * source_column + start,
                    target + line * target_line + column * target_column + start,
                    *(length, taps, tall, source_line, target_line, wide, source_column, target_column),
                )
            )
    return sorted(pieces, key=lambda piece: piece.target)


def vectors_in(patch: Patch, lanes: int) -> int:
    return patch.lines * patch.columns * ceiling(patch.run, lanes)


def tap_vectors(patches: Sequence[Patch], lanes: int) -> int:
    """How many vectors one channel's patches read."""
    return sum(vectors_in(patch, lanes) * len(patch.taps) for patch in patches)


def table(patches: Sequence[Patch]) -> np.ndarray:
    """The patches' records, and then their taps."""
    words: list[int] = []
    pairs: list[int] = []
    starts: dict[int, int] = {}
    for patch in patches:
        if id(patch.taps) not in starts:
            starts[id(patch.taps)] = len(patches) * PATCH_WORDS + len(pairs)
            pairs += [offset for tap in patch.taps for offset in tap]
        words += (*patch[:3], starts[id(patch.taps)], *patch[4:-1], len(patch.taps))
    return np.array(words + pairs, np.int64)

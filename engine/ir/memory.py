"""Plans one arena for a program's temporaries, reusing a buffer's space once nothing will read it."""

from bisect import insort
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from engine.ir.instructions import Program
from engine.ir.values import Value

Buffer = TypeVar("Buffer", bound=Hashable)
ALIGNMENT = 16
"""In elements: a cache line of float32."""


def aligned(count: int) -> int:
    return -(-count // ALIGNMENT) * ALIGNMENT


def allocate(
    uses: Sequence[Iterable[Buffer]], keep: Iterable[Buffer], size: Callable[[Buffer], int]
) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the arena's size, given the buffers that each instruction touches."""
    last = {buffer: place for place, used in enumerate(uses) for buffer in used}
    last.update(dict.fromkeys(keep, len(uses)))
    offsets: dict[Buffer, int] = {}
    gaps: list[tuple[int, int]] = []
    end = 0
    for place, used in enumerate(uses):
        distinct = dict.fromkeys(used)
        for buffer in distinct:
            if buffer not in offsets:
                offsets[buffer], end = _claim(gaps, aligned(size(buffer)), end)
        for buffer in distinct:
            if last[buffer] == place:
                _release(gaps, offsets[buffer], offsets[buffer] + aligned(size(buffer)))
    return offsets, end


def _claim(gaps: list[tuple[int, int]], count: int, end: int) -> tuple[int, int]:
    fitting = [gap for gap in gaps if gap[1] - gap[0] >= count]
    if fitting:
        start, stop = min(fitting, key=lambda gap: gap[1] - gap[0])
        gaps.remove((start, stop))
        if start + count < stop:
            insort(gaps, (start + count, stop))
        return start, end
    start = gaps.pop()[0] if gaps and gaps[-1][1] == end else end
    return start, start + count


def _release(gaps: list[tuple[int, int]], start: int, stop: int) -> None:
    for gap in [gap for gap in gaps if gap[1] == start or gap[0] == stop]:
        gaps.remove(gap)
        start, stop = min(start, gap[0]), max(stop, gap[1])
    insort(gaps, (start, stop))


def plan(program: Program, rows: int) -> tuple[dict[Value, int], int]:
    """`allocate` for a program's temporaries as they stand, in elements."""
    uses = [
        [value.root for value in (*instruction.reads, *instruction.writes) if value.kind == "temporary"]
        for instruction in program.instructions
    ]
    keep = [value.root for value in program.keep]
    return allocate(uses, keep, lambda value: value.size * (rows if value.batched else 1))

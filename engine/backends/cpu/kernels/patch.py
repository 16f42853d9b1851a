"""The table that tells the sliding kernels where to read and write.

With the rows of a batch innermost, a window's tap is one constant offset into a channel. A patch is a rectangle of
output places that all meet the same taps: padding is never stored or multiplied, it only shortens a list of taps.
A matrix product is the case of one tap.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from engine.backends.cpu.kernels.terms import Pointer, Term


class Patch(NamedTuple):
    """`lines` × `columns` runs, each of `run` adjacent numbers. Offsets and steps count numbers within a channel."""

    source: Any
    target: Any
    run: Any
    taps: Any
    """Pairs of offsets, into the source and into a filter. In a table: the word where the pairs start."""
    lines: Any = 1
    source_line: Any = 0
    target_line: Any = 0
    columns: Any = 1
    source_column: Any = 0
    target_column: Any = 0
    source_step: Any = 1
    target_step: Any = 1
    """Along a run. Only the turned products take other steps than 1."""
    filter_tap: Any = 0
    tap_count: Any = 0


PATCH_WORDS = len(Patch._fields)


def read_patch(record: Pointer) -> Patch:
    return Patch(*(record[field] for field in range(PATCH_WORDS)))


def runs(patch: Patch) -> Iterator[tuple[Term, Term]]:
    """Loop over where each run starts in the source and in the target."""
    code = patch.run.code
    for line in code.range(0, patch.lines):
        source, target = patch.source + line * patch.source_line, patch.target + line * patch.target_line
        for column in code.range(0, patch.columns):
            yield source + column * patch.source_column, target + column * patch.target_column

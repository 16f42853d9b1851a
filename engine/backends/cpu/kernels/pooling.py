"""Pooling and its gradient. An item is a channel."""

from collections.abc import Callable, Iterator

from engine.backends.cpu.kernels.code import Code, Variable, kernel
from engine.backends.cpu.kernels.patch import PATCH_WORDS, Patch, read_patch, runs
from engine.backends.cpu.kernels.terms import Pointer, Reals, Term, Words, where

Taps = Callable[[], Iterator[Term]]
Mask = Term | None


def _windows(code: Code, patches: Pointer, count: Term) -> Iterator[tuple[Term, Term, Mask, Taps]]:
    """Loop over each vector of windows: its source, target and mask, and a loop over its taps' offsets."""
    for number in code.range(0, count):
        patch = read_patch(patches + number * PATCH_WORDS)
        for unrolled in code.cases(patch.tap_count, (1, 4, 0)):
            taps = _taps(code, patches, patch, unrolled)
            for source, target in runs(patch):
                for offset, mask in code.vectors(patch.run):
                    yield source + offset, target + offset, mask, taps


def _taps(code: Code, patches: Pointer, patch: Patch, unrolled: int) -> Taps:
    pairs = patches + patch.taps
    known = [pairs[2 * tap] for tap in range(unrolled)]
    return lambda: iter(known) if unrolled else (pairs[2 * tap] for tap in code.range(0, patch.tap_count))


def keep_larger(best: Variable, vector: Term) -> None:
    """As NumPy's `maximum`, a NaN wins."""
    best.value = where((vector > best.value) | vector.differs(vector), vector, best.value)


def _largest(code: Code, x: Pointer, mask: Mask, taps: Taps) -> Term:
    best = code.variable(code.vector(float("-inf")))
    for tap in taps():
        keep_larger(best, (x + tap).load(mask))
    return best.value


@kernel
def pool(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    x: Reals,
    x_pitch: Term,
    patches: Words,
    patch_count: Term,
    largest: Term,
) -> None:
    """The sum or the largest under each window. A sum over one tap is a copy, and over none a fill with zeros."""
    for is_max in code.cases(largest, (0, 1)):
        for channel in code.range(first, last):
            for source, target, mask, taps in _windows(code, patches, patch_count):
                start, result = x + channel * x_pitch + source, code.variable(code.vector(0))
                if is_max:
                    result.value = _largest(code, start, mask, taps)
                else:
                    for tap in taps():
                        result.value += (start + tap).load(mask)
                (out + channel * out_pitch + target).store(result.value, mask)


@kernel
def unpool(
    code: Code,
    first: Term,
    last: Term,
    out: Reals,
    out_pitch: Term,
    plane: Term,
    gradient: Reals,
    gradient_pitch: Term,
    x: Reals,
    x_pitch: Term,
    patches: Words,
    patch_count: Term,
    tiled: Term,
) -> None:
    """Sends each gradient to its window's first maximum. `tiled` says that each place is under exactly one window."""
    for is_tiled in code.cases(tiled, (0, 1)):
        for channel in code.range(first, last):
            results = out + channel * out_pitch
            for offset, mask in () if is_tiled else code.vectors(plane):
                (results + offset).store(code.vector(0), mask)
            for source, target, mask, taps in _windows(code, patches, patch_count):
                start = x + channel * x_pitch + source
                best = _largest(code, start, mask, taps)
                unclaimed = code.variable((gradient + channel * gradient_pitch + target).load(mask))
                for tap in taps():
                    wins, place = (start + tap).load(mask).equals(best), results + source + tap
                    share = where(wins, unclaimed.value, 0)
                    place.store(share if is_tiled else share + place.load(mask), mask)
                    unclaimed.value = where(wins, 0, unclaimed.value)

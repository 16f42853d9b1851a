"""Which value is white in a picture. Only 8-bit files say: cameras put 12 bits in 16, and floats hold any range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

BYTES, WORDS, INTEGERS, FLOATS = "8-bit", "16-bit", "32-bit", "float"
"""The forms in which a file holds its pixels."""
WHITES = (1, 255, 1023, 4095, 16383, 65535)
_SLACK = 1.1
"""Filtering leaves floats a little above white."""
_SMALL = 16
"""Floats up to this are fractions or standardised values, rather than counts."""
_NEARLY = 0.97


@dataclass(frozen=True)
class Depth:
    """Pictures of this form and range are multiplied by `factor` to be stored."""

    form: str
    white: float
    factor: float = 1.0


@dataclass(frozen=True, eq=False)
class Ranges:
    """For each picture, its form and its largest magnitude before any resizing."""

    forms: np.ndarray
    peaks: np.ndarray


def usual_white(form: str, peak: float) -> float:
    """The white that a picture has if nothing else is known."""
    if form == BYTES:
        return 255.0
    if form == FLOATS and _SLACK < peak <= _SMALL:
        return peak
    return float(next((white for white in WHITES if peak <= white * (_SLACK if form == FLOATS else 1)), peak))


def _reach(white: float) -> float:
    """Beyond this, a picture is of another depth rather than brighter."""
    return max(2 * white, _SMALL)


def _whites(form: str, peaks: np.ndarray) -> list[float]:
    """Pictures of one form share a white, so that dark ones stay dark, unless some plainly end at a lower one."""
    top, whites = usual_white(form, float(peaks.max())), []
    for white in WHITES * (form != BYTES):
        within = peaks <= _reach(white)
        if white >= top or within.all():
            break
        if np.any(peaks[within] > white * _SLACK):
            continue
        piled = within.any() and np.mean(peaks[within] >= _NEARLY * white) >= 0.5
        if piled if white > 1 else form == FLOATS:
            whites.append(float(white))
            peaks = peaks[~within]
    return [*whites, top]


def _places(ranges: Ranges, depths: Sequence[Depth]) -> np.ndarray:
    """Each picture's place in `depths`, whose whites rise, or −1."""
    places = np.full(len(ranges.peaks), -1)
    for place, depth in reversed(list(enumerate(depths))):
        places[(ranges.forms == depth.form) & (ranges.peaks <= _reach(depth.white))] = place
    return places


def find_depths(ranges: Ranges, storage: np.dtype) -> tuple[tuple[Depth, ...], dict[Depth, int]]:
    """The depths that put training pictures on one scale, and how many pictures are of each. Black ones say nothing."""
    lit = Ranges(ranges.forms[ranges.peaks > 0], ranges.peaks[ranges.peaks > 0])
    forms = np.unique(lit.forms).tolist()
    found = [Depth(form, white) for form in forms for white in _whites(form, lit.peaks[lit.forms == form])]
    counts = np.bincount(_places(lit, found), minlength=len(found)).tolist()
    mixed = np.count_nonzero(counts) > 1
    white = 1.0 if mixed and storage.kind == "f" else max((depth.white for depth in found), default=1.0)
    depths = tuple(Depth(depth.form, depth.white, white / depth.white) for depth in found)
    return depths, {depth: total for depth, total in zip(depths, counts, strict=True) if total}


def assumed_depths(storage: str, white: float) -> tuple[Depth, ...]:
    """For a model that learned from arrays: pictures in the form of its arrays have their range too."""
    if storage == "float":
        return (Depth(FLOATS, 1.0, white),) * (white > _SMALL) + (Depth(FLOATS, white),)
    return (Depth(WORDS, white),) * (storage == "uint16")


def scaled(
    images: np.ndarray, ranges: Ranges, depths: Sequence[Depth], white: float, storage: DTypeLike
) -> tuple[np.ndarray, dict[int, float]]:
    """The pictures on the scale of `depths`, each without regard to the others, and the whites that are guesses.

    One that is of none of the depths has its own usual white brought to `white`.
    """
    places, storage = _places(ranges, depths), np.dtype(storage)
    factors, guesses = np.array([*(depth.factor for depth in depths), white / 255])[places], {}
    for row in np.flatnonzero((places < 0) & (ranges.forms != BYTES) & (ranges.peaks > 0)).tolist():
        own = usual_white(ranges.forms[row], float(ranges.peaks[row]))
        factors[row] = white / own
        if own != 65535 and (ranges.forms[row] == WORDS or own not in (1, 255)):
            guesses[row] = own
    if images.dtype == storage and (factors == 1).all():
        return images, guesses
    out = np.empty(images.shape, storage)
    step = 1_000_000 // images[0].size + 1
    for start in range(0, len(images), step):
        block = images[start : start + step] * factors[start : start + step, None, None, None]
        out[start : start + step] = block if storage.kind == "f" else np.rint(block).clip(0, 256**storage.itemsize - 1)
    return out, guesses

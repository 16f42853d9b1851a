"""Ranges and ticks for axes. The ranges move in rare jumps, as redrawing an axis is slow."""

import math

import numpy as np

from engine.insight.words import number

Span = tuple[float, float]
FULL_ENOUGH = 0.6


def round_up(value: float) -> float:
    unit = 10 ** np.floor(np.log10(value))
    return float(unit * next(step for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 11) if unit * step >= value))


def span(values: np.ndarray) -> Span:
    """Holds the finite values, with a margin."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    step = round_up((max(high - low, abs(high) / 100) or 1) / 12)
    return float(np.ceil(low / step - 1.2) * step), float(np.floor(high / step + 1.2) * step)


def steady(old: Span, new: Span) -> Span:
    """The old range, for as long as the new one lies within it and fills most of it."""
    return old if old[0] <= new[0] and new[1] <= old[1] and new[1] - new[0] >= FULL_ENOUGH * (old[1] - old[0]) else new


def log_ticks(low: float, high: float) -> list[tuple[float, str]]:
    """A few round numbers for an axis of base-10 logarithms."""
    digits = (1, 2, 5) if high - low < 1.5 else (1, 3) if high - low < 2.5 else (1,)
    powers = range(math.floor(low), min(math.ceil(high) + 1, 308), 1 + int(high - low) // 6)
    ticks = [(power + math.log10(digit), number(digit * 10.0**power)) for power in powers for digit in digits]
    return [tick for tick in ticks if low <= tick[0] <= high]

"""Ranges for axes that move in rare jumps, since redrawing an axis is slow and one that trembles is hard to read."""

import numpy as np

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

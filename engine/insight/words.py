"""Numbers, units and places in an array, as the views write them."""

import numpy as np

from engine.data.words import rounded_text
from engine.graph.analysis import Analysis
from engine.graph.document import End


def number(value: float, digits: int = 4) -> str:
    # Adding zero turns −0 into 0.
    return rounded_text(float(value) + 0.0, digits).replace("e-0", "e-").replace("-", "−")


def unit_names(analysis: Analysis, end: End, most: int) -> list[str]:
    """The user's names where a port has them, and otherwise numbers from 0, as weights are indexed."""
    signal, schema = analysis.signals[end], analysis.schema
    names = signal.names or signal.classes
    if not names and schema and analysis.losses and end == analysis.prediction:
        target = analysis.signals[analysis.sources[analysis.losses[0]][1]]
        names = target.classes[-signal.size :] or target.names
    return list(names[:most]) if len(names) == signal.size else [str(unit) for unit in range(min(most, signal.size))]


def index_text(shape: tuple[int, ...], place: int) -> str:
    """Such as "[2, 0]". Nothing for the only element."""
    return "" if np.prod(shape) == 1 else f"[{', '.join(map(str, np.unravel_index(place, shape)))}]"

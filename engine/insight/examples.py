"""Rows of the data and arrays of weights as people know them: pictures, cells and names."""

import numpy as np

from engine.data.dataset import Dataset
from engine.data.encoder import Coding
from engine.graph.analysis import Analysis


def number(value: float, digits: int = 4) -> str:
    value = float(value) + 0.0  # Turns −0 into 0.
    whole = 10**digits <= abs(value) < 1e9
    return f"{value:{',.0f' if whole else f'.{digits}g'}}".replace("e-0", "e-").replace("-", "−")


def to_pictures(images: np.ndarray) -> np.ndarray:
    """[n, channels, height, width] from 0 to 1, as bytes [n, height, width, 3]. Only three channels are colours."""
    if images.shape[1] != 3:
        images = images.mean(axis=1, keepdims=True).repeat(3, axis=1)
    return np.ascontiguousarray((np.nan_to_num(images).clip(0, 1) * 255).round().astype(np.uint8).transpose(0, 2, 3, 1))


def stretched(values: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return (values - values.min()) / (np.ptp(values) or 1)


def pictures(dataset: Dataset, rows: np.ndarray, most_side: int = 128) -> np.ndarray:
    skip = -(-max(dataset.x.shape[2:]) // most_side)
    x, pixels = dataset.x[rows][..., ::skip, ::skip].astype(np.float32), dataset.encoder.pixels
    return to_pictures(x / pixels.white if pixels and (pixels.storage != "float" or not len(x)) else stretched(x))


def cells(dataset: Dataset, rows: np.ndarray, most_columns: int = 40) -> dict[str, list[str]]:
    """A table's rows by column, in the user's units."""
    encoder, start, columns = dataset.encoder, 0, {}
    for coding in encoder.inputs[:most_columns]:
        block = dataset.x[rows, start : start + len(coding.features)].astype(np.float64)
        columns[coding.name] = [_cell(coding, encoded) for encoded in block]
        start += len(coding.features)
    return columns


def _cell(coding: Coding, encoded: np.ndarray) -> str:
    if coding.kind == "category":
        return coding.categories[encoded.argmax()] if encoded.any() else "other"
    value = encoded[0] * coding.scale + coding.center
    if coding.kind == "date":
        return str(np.datetime64(round(value), "D"))
    # Undoing the scaling in single precision leaves a trace where there was a zero.
    return number(0 if abs(value) < 1e-6 * abs(coding.center) else value, 5)


def unit_names(analysis: Analysis, end: tuple[str, str], most: int) -> list[str]:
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

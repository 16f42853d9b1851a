"""Rows of the data, and arrays of weights or values, as people know them: pictures and cells."""

import numpy as np

from engine.data.dataset import Dataset
from engine.data.encoding.encoder import Coding
from engine.data.read import read
from engine.errors import UserError
from engine.insight.words import number
from engine.nodes.source import DataSettings


def to_pictures(images: np.ndarray) -> np.ndarray:
    """[n, channels, height, width] from 0 to 1, as bytes [n, height, width, 3]. Only three channels are colours."""
    if images.shape[1] != 3:
        images = images.mean(axis=1, keepdims=True).repeat(3, axis=1)
    return np.ascontiguousarray((np.nan_to_num(images).clip(0, 1) * 255).round().astype(np.uint8).transpose(0, 2, 3, 1))


def signed(values: np.ndarray) -> np.ndarray:
    """Each unit divided by its own largest size."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    top = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True)
    return values / np.where(top > 0, top, 1)


def _stretched(values: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return (values - values.min()) / (np.ptp(values) or 1)


def pictures(dataset: Dataset, rows: np.ndarray, most_side: int = 128) -> np.ndarray:
    skip = -(-max(dataset.x.shape[2:]) // most_side)
    x, pixels = dataset.x[rows][..., ::skip, ::skip].astype(np.float32), dataset.encoder.pixels
    return to_pictures(x / pixels.white if pixels and (pixels.storage != "float" or not len(x)) else _stretched(x))


def file_names(dataset: Dataset, settings: DataSettings | None) -> list[str]:
    """Each image's path inside its folder. Empty for other data, and if the folder has changed since it was read."""
    assert settings is not None
    try:
        source = read(settings)
    except UserError:
        return []
    parts = [source, source.test] if source.test else [source]
    rows = []
    for part in parts if any(part.files for part in parts) else ():
        targets = [part.by_name[coding.name] for coding in dataset.encoder.outputs if coding.name in part.by_name]
        unlabelled = np.any([np.zeros(len(part), bool), *(column.gaps for column in targets)], axis=0)
        assert part.images is not None
        rows += [(part.files[row] if part.files else "", part.images[row]) for row in np.flatnonzero(~unlabelled)]
    same = len(rows) == len(dataset.x) and all(map(np.array_equal, (image for _, image in rows), dataset.x))
    return [name for name, _ in rows] if same else []


def cells(dataset: Dataset, rows: np.ndarray, most_columns: int = 40) -> dict[str, np.ndarray]:
    """A table's rows by column: numbers in the user's units, or text."""
    start, columns = 0, {}
    for coding in dataset.encoder.inputs[:most_columns]:
        columns[coding.name] = _decoded(coding, dataset.x[rows, start : start + len(coding.features)])
        start += len(coding.features)
    return columns


def _decoded(coding: Coding, block: np.ndarray) -> np.ndarray:
    if coding.kind == "category":
        return np.array([*coding.categories, "other"])[np.where(block.any(axis=1), block.argmax(axis=1), -1)]
    values = block[:, 0].astype(np.float64) * coding.scale + coding.center
    if coding.kind == "date":
        return values.round().astype(np.int64).astype("datetime64[D]").astype(str)
    # Undoing the scaling in single precision leaves a trace where there was a zero.
    return np.where(np.abs(values) < 1e-6 * abs(coding.center), 0, values).astype(block.dtype)


def texts(column: np.ndarray) -> list[str]:
    return [number(value, 5) for value in column] if column.dtype.kind == "f" else list(map(str, column))

"""Points that the user has painted into the data, or erased from it."""

from dataclasses import replace

import numpy as np

from engine.data.dataset import Dataset
from engine.data.passes import tally
from engine.data.words import count, quote
from engine.errors import UserError
from engine.nodes.source import DataSettings


def retouched(dataset: Dataset, settings: DataSettings, erased: np.ndarray) -> Dataset:
    return _recounted(_paint(_erase(dataset, settings, erased), settings))


def painted_classes(settings: DataSettings) -> list[str]:
    labels = [point[-1] for point in settings.painted or () if point]
    return [label if isinstance(label, str) else f"{label:.15g}" for label in labels]


def _recounted(dataset: Dataset) -> Dataset:
    """The schema's counts follow painted and erased points, though the fitted preprocessing does not."""
    schema = replace(dataset.schema, rows=len(dataset.train))
    if schema.classes and dataset.y is not None:
        counts = tally(dataset.y.take(dataset.train), len(schema.classes))
        schema = replace(schema, class_counts=tuple(counts.tolist()))
    return dataset if schema == dataset.schema else replace(dataset, encoder=replace(dataset.encoder, schema=schema))


def _erase(dataset: Dataset, settings: DataSettings, erased: np.ndarray) -> Dataset:
    if not len(erased):
        return dataset
    train, validation, test = [
        np.setdiff1d(side, erased).astype(np.int64) for side in (dataset.train, dataset.validation, dataset.test)
    ]
    if not len(train) and not settings.painted:
        raise UserError("Every training point has been erased.")
    gone = tuple(np.intersect1d(side, erased) for side in (dataset.train, dataset.validation))
    return replace(dataset, train=train, validation=validation, test=test, erased=gone)


def _paint(dataset: Dataset, settings: DataSettings) -> Dataset:
    if not settings.painted:
        return dataset
    encoder, schema = dataset.encoder, dataset.schema
    width = schema.x_shape[0]
    numbers = width + (0 if schema.classes else len(encoder.outputs))
    for point in settings.painted:
        wrong = len(point) != width + len(encoder.outputs) or any(isinstance(v, str) for v in point[:numbers])
        if wrong or encoder.pixels is not None:
            raise UserError("The painted points were made for other data: clear them, or go back to that data.")
    values = np.array([point[:numbers] for point in settings.painted], np.float64)
    if np.abs(values).max() > 1e30:
        raise UserError("A painted point lies too far out to use.")
    x = np.concatenate([dataset.x, (values[:, :width] - encoder.x_center) / encoder.x_scale], dtype=dataset.x.dtype)
    y = dataset.y
    if y is not None and schema.classes:
        labels = painted_classes(settings)
        if unknown := [label for label in labels if label not in schema.classes]:
            raise UserError(f"A painted point has the class {quote(unknown[0])}, which this model does not have.")
        y = np.concatenate([y, np.array([schema.classes.index(label) for label in labels], y.dtype)])
    elif y is not None:
        y = np.concatenate([y, (values[:, width:] - encoder.y_center) / encoder.y_scale], dtype=y.dtype)
    train = np.concatenate([dataset.train, np.arange(len(dataset.x), len(x))])
    notes = (*dataset.notes, f"The training rows include {count(len(values), 'painted point')}.")
    return replace(dataset, x=x, y=y, train=train, notes=notes, painted=len(values))

"""Fitting the preprocessing, on training rows only."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from engine.data.choosing.select import Selection
from engine.data.column import Column
from engine.data.encoding.encoder import Coding, Encoder, Pixels
from engine.data.images.depths import WHITES
from engine.data.painted import painted_classes
from engine.data.passes import measure, storage_between, tally
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.threads import each
from engine.data.words import count, names, quote
from engine.errors import UserError
from engine.ir.schema import Schema, TargetUse
from engine.nodes.source import DataSettings

MAX_CATEGORIES = 100
_WHITES = tuple(sorted((*WHITES, 16)))
"""Tables of small digits count their pixels up to 16."""
_BLOCK = 1024
_MAX_NOTES = 30


def fit(selection: Selection, train: np.ndarray, settings: DataSettings, use: TargetUse, progress: Progress) -> Encoder:
    source = selection.source
    standardize = settings.scale == "standardize" or (settings.scale == "auto" and source.form != "generated")
    trains = np.zeros(len(selection), bool)
    trains[train] = True

    def coding_of(column: Column) -> Coding:
        if column.kind == "category":
            return _categories(column, trains)
        return _numbers(column, trains, len(selection.features), standardize, keep_flags=settings.scale == "auto")

    inputs = each(coding_of, selection.features, len(train), "Measuring the columns", progress)
    features = [(feature, coding.name) for coding in inputs for feature in coding.features]
    schema = Schema(
        x_shape=(len(features),),
        features=tuple(feature for feature, _ in features),
        columns=tuple(column for _, column in features),
        targets=tuple(column.name for column in selection.target),
    )
    pixels = None
    if selection.images is not None:
        pixels, gain, offset = _pixels(selection.images, source, train, settings.scale, progress)
        pixels = replace(
            pixels,
            columns=source.pixel_columns,
            table_shape=source.pixel_shape,
            channels_last=settings.channels == "last",
            depths=source.depths,
        )
        schema = replace(schema, x_shape=selection.images.shape[1:], gain=gain, offset=offset)
    elif not features:
        raise UserError(f"The training rows of {source.name} have no values to learn from.")

    if selection.target and selection.target[0].kind == "category":
        labels = selection.target[0]
        classes = tuple(dict.fromkeys([*labels.labels, *painted_classes(settings)]))
        outputs = [Coding(labels.name, "category", categories=classes)]
        schema = replace(schema, y_shape=(len(classes),), classes=classes)
    else:
        scaled = standardize and use.scalable and not use.classes
        outputs = [
            _numbers(column, trains, len(selection.target), scaled, keep_flags=True) for column in selection.target
        ]
        schema = replace(schema, y_shape=(len(outputs),) if outputs else None)
    return Encoder(
        schema,
        tuple(inputs),
        tuple(outputs),
        pixels,
        layout=source.layout or tuple(source.by_name),
        named=source.has_header,
        identifier=selection.identifier,
        encoding=settings.encoding,
        date_order=source.date_order,
        decimal=source.decimal,
        source_rows=len(source),
    )


def _numbers(column: Column, trains: np.ndarray, width: int, standardize: bool, keep_flags: bool) -> Coding:
    if (found := measure(column.packed, trains, width)) is None:
        return Coding(column.name, column.kind)
    low, high, mean = found.low, found.high, found.mean
    if max(-low, high) > 1e38:
        raise UserError(f"{quote(column.name)} holds {max(low, high, key=abs):g}, which is too large to use.")
    coding = Coding(column.name, column.kind, fill=mean, low=low, high=high, unit=column.unit)
    if not standardize or (keep_flags and found.are_flags):
        return coding
    return replace(coding, center=mean, scale=found.spread or 1.0)


def _categories(column: Column, trains: np.ndarray) -> Coding:
    shifted = np.add(column.stored, 1, dtype=storage_between(0, len(column.labels)), casting="unsafe")
    counts = tally(np.multiply(shifted, trains, out=shifted), len(column.labels) + 1)[1:]
    seen = int(np.count_nonzero(counts))
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(seen, MAX_CATEGORIES)])
    categories, blanks = tuple(column.labels[code] for code in kept), bool(counts.sum() < np.count_nonzero(trains))
    commonest = column.labels[counts.argmax()] if seen else ""
    return Coding(
        column.name, "category", categories=categories, commonest=commonest, rare=seen > MAX_CATEGORIES, blanks=blanks
    )


def _pixels(
    images: np.ndarray, source: Source, train: np.ndarray, scale: str, progress: Progress
) -> tuple[Pixels, tuple[float, ...], tuple[float, ...]]:
    channels, maximum = images.shape[1], source.maximum
    blocks = [train[start : start + _BLOCK] for start in range(0, len(train), _BLOCK)]
    low, white = 0.0, float(maximum or 0)
    if maximum is None:
        # Cameras put 10 or 12 bits in a 16-bit file, and arrays declare no range at all.
        ranges = np.array([(part.min(), part.max()) for part in (images[rows] for rows in blocks)], np.float64)
        low, high = ranges[:, 0].min(), np.abs(ranges).max()
        whites = (1, 255) if images.dtype == np.uint8 and not source.pixel_columns else _WHITES
        whole = images.dtype.kind != "f" or (low >= 0 and 16 < high <= 255)
        white = float(next((w for w in whites if high <= w), high) if whole else max(high, 1))
    gain, offset = np.full(channels, 1 / white if scale != "none" else 1.0), np.zeros(channels)
    if scale == "auto" and low < 0 and white < 16:
        gain[:] = 1  # Small values on both sides of zero have been standardised already.
    if scale == "standardize":
        sums = np.zeros((2, channels))
        for place, rows in enumerate(blocks):
            progress("Measuring the images", place / len(blocks))
            part = images[rows].astype(np.float64)
            sums += part.sum((0, 2, 3)), np.einsum("nchw,nchw->c", part, part)
        mean, square = sums / (len(train) * images[0, 0].size)
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        gain = 1 / np.where(spread > 1e-6 * white, spread, 1)
        offset = -mean * gain
    sample = images[train[:: max(1, len(train) // 256)]]
    border = (sample[:, :, [0, -1]].mean() + sample[..., [0, -1]].mean()) / 2 / white
    storage: Literal["uint8", "uint16", "float"] = (
        "float" if images.dtype.kind == "f" else "uint8" if images.dtype == np.uint8 else "uint16"
    )
    return Pixels(storage, white, float(border)), tuple(gain.tolist()), tuple(offset.tolist())


def describe(encoder: Encoder, columns: Sequence[Column]) -> list[str]:
    """A sentence for each thing that the encoder does to these columns, beyond scaling them."""
    notes, filled = [], []
    for coding, column in zip(encoder.inputs, columns, strict=True):
        name = quote(coding.name)
        gaps = len(column) - column.present
        if coding.kind == "category":
            kept = count(len(coding.categories), "category", "categories")
            blank = f", with {count(gaps, 'gap')} as none of them" if gaps else ""
            notes.append(f"{name} is one-hot encoded as {'its commonest ' * coding.rare}{kept}{blank}.")
            continue
        if coding.kind == "date":
            notes.append(f"The dates in {name} are counted in days.")
        if gaps:
            mean = column.short_text(round(coding.fill) if coding.kind == "date" else coding.fill)
            filled.append(f"Filled {count(gaps, 'gap')} in {name} with the training mean, {mean}.")
    schema = encoder.schema
    absent = [name for name, rows in zip(schema.classes, schema.class_counts, strict=False) if not rows]
    absences = [f"No training row has the class {names(absent)}."] if absent else []
    if still := [coding.name for coding in encoder.inputs if coding.low is not None and coding.low == coding.high]:
        absences.append(f"The training rows have only one value of {names(still)}.")
    return _shortened(notes, "Categories and dates are encoded") + _shortened(filled, "Gaps are filled") + absences


def _shortened(notes: list[str], what: str) -> list[str]:
    if len(notes) <= _MAX_NOTES:
        return notes
    return [*notes[:_MAX_NOTES], f"{what} likewise in {count(len(notes) - _MAX_NOTES, 'more column')}."]

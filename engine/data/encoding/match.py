"""Matching new data to what a model was trained on."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from engine.data.choosing.roles import loose
from engine.data.column import Column
from engine.data.encoding.encoder import Coding, Encoder
from engine.data.images.depths import assumed_depths, scaled
from engine.data.images.pixel_tables import find_pixels, with_pixels
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.words import count, names, quote
from engine.errors import UserError
from engine.ir.schema import shape_text
from engine.nodes.source import DataSettings


class Undecided(UserError):
    """New data that only the user can say how to read, by giving `setting` one of the `choices`."""

    def __init__(self, question: str, setting: str, choices: Sequence[str]) -> None:
        super().__init__(question, setting, choices)
        self.question, self.setting, self.choices = question, setting, tuple(choices)

    def __str__(self) -> str:
        return f"{self.question}: set {quote(self.setting)} to {' or '.join(map(quote, self.choices))}."


def match_columns(encoder: Encoder, source: Source, wanted: Sequence[str]) -> list[Column]:
    """The source's column for each wanted name: by name, or by position where either side has no names."""
    found: dict[str, Column] = {}
    if source.has_header or source.files:
        alike = {loose(column.name): column for column in reversed(source.columns)}
        found = {n: source.by_name.get(n) or alike[loose(n)] for n in wanted if loose(n) in alike}
    if len(found) < len(wanted):
        targets = [coding.name for coding in encoder.outputs]
        if list(wanted) == targets and len(source.target) == len(wanted):
            found = {name: source.by_name[own] for name, own in zip(wanted, source.target, strict=True)}
        elif not (source.has_header and encoder.named) and not source.files:
            found = _by_position(encoder, source)
    if missing := [name for name in wanted if name not in found]:
        what = "a column" if len(missing) == 1 else count(len(missing), "column")
        raise UserError(f"{source.name} lacks {what} that the model needs: {names(missing)}.")
    categories = {coding.name: coding.categories for coding in encoder.inputs + encoder.outputs}
    return [_as_written(found[name], categories.get(name, ())) for name in wanted]


def _as_written(column: Column, categories: Sequence[str]) -> Column:
    """A cell that is written as a known category is that category, though it looks like a gap, a number or a date."""
    if column.written is None or not categories:
        return column
    guessed = column.as_category()
    place = {label: code for code, label in enumerate(dict.fromkeys([*categories, *guessed.labels]))}
    exact = column.written.str.strip_chars().replace_strict(categories, range(len(categories)), default=-1).to_numpy()
    others = np.array([*(place[label] for label in guessed.labels), -1])[guessed.stored]
    return Column(
        column.name, "category", guessed.numbers, np.where(exact < 0, others, exact).astype(np.int32), (*place,)
    )


def _by_position(encoder: Encoder, source: Source) -> dict[str, Column]:
    inputs = list(encoder.pixels.columns) if encoder.pixels else [coding.name for coding in encoder.inputs]
    targets = [coding.name for coding in encoder.outputs]
    if source.form == "array":
        layouts = [inputs + targets] if source.target else [inputs]
    else:
        unlabelled = [name for name in encoder.layout if name not in targets]
        layouts = [list(encoder.layout), unlabelled, inputs, inputs + targets]
    for layout in layouts:
        if len(layout) == len(source.columns):
            return dict(zip(layout, source.columns, strict=True))
    if source.form == "array" and len(source.columns) - len(source.target) == len(inputs):
        return dict(zip(inputs, source.columns, strict=False))
    total = len(source.columns) - len(source.target)
    raise UserError(
        f"{source.name} has {count(total, 'column')}, which cannot be matched by name, "
        f"and the model reads {len(inputs):,}: {names(inputs)}."
    )


def as_trained(encoder: Encoder, coding: Coding, column: Column, source: Source, notes: list[str]) -> Column:
    """The column in the coding's type. What its file leaves in doubt, the training data settles if it can."""
    column = column.as_kind(coding.kind)
    column.require_unit(coding.unit)
    if (doubt := column.doubt) is None or coding.kind == "category":
        return column
    setting = "date_order" if coding.kind == "date" else "decimal"
    chosen = getattr(source, setting)
    if chosen == "auto" and coding.kind == "number":
        chosen = mark_by_range(coding, doubt.readings)
    elif chosen == "auto" and (chosen := _order_by_training(encoder, source, doubt.example)) != "auto":
        notes.append(f"Dates such as {quote(doubt.example)} are read {chosen.replace('_', ' ')}, as in training.")
    if chosen == "auto":
        question = f"The {coding.kind} {quote(doubt.example)} in {quote(column.name)} can be read in two ways"
        raise Undecided(question, setting, list(doubt.readings))
    return replace(column, numbers=doubt.readings[chosen], doubt=None)


def mark_by_range(coding: Coding, readings: Mapping[str, np.ndarray]) -> str:
    """The two readings of 1,234 are a thousand times apart, so often just one is like the training rows."""
    if coding.low is None or coding.high is None:
        return "auto"
    low, high = max(coding.low, -coding.high, 0), max(-coding.low, coding.high)
    likely = [
        mark for mark, values in readings.items() if not np.any((abs(values) < low / 10) | (abs(values) > high * 10))
    ]
    return likely[0] if len(likely) == 1 else "auto"


def _order_by_training(encoder: Encoder, source: Source, example: str) -> str:
    """The training file's order of day and month, unless the new file shows that it follows other customs."""
    marks = {encoder.decimal, source.decimal} - {"auto"}
    # Those who put the month first write neither 01.02.2024 nor, unless the training file did, 1,5.
    foreign = bool(re.match(r"\s*\d+\.\d", example)) or (source.decimal == "comma" != encoder.decimal)
    return "auto" if len(marks) > 1 or (foreign and encoder.date_order == "month_first") else encoder.date_order


def match_pixels(encoder: Encoder, table: Source) -> Source:
    """A table as the images that the model reads, if it has a column for each pixel."""
    pixels = encoder.pixels
    if pixels is None or table.images is not None:
        return table
    shape = pixels.table_shape or encoder.schema.x_shape
    if len(table.columns) < math.prod(shape):
        return table
    same_layout = not (table.has_header or encoder.named) and len(table.columns) == len(encoder.layout)
    if pixels.columns and (same_layout or (table.has_header and pixels.columns[0] in table.by_name)):
        return with_pixels(table, match_columns(encoder, table, pixels.columns), shape, pixels.channels_last)
    return find_pixels(table, DataSettings(pixels=list(shape), channels="last" if pixels.channels_last else "first"))


def match_pictures(encoder: Encoder, source: Source) -> tuple[Source, dict[int, float]]:
    """Pictures in the model's range, each as it would be alone, and the whites that had to be guessed."""
    pixels = encoder.pixels
    if pixels is None or source.images is None or source.ranges is None:
        return source, {}
    depths = pixels.depths or assumed_depths(pixels.storage, pixels.white)
    storage = np.float32 if pixels.storage == "float" else pixels.storage
    images, guesses = scaled(source.images, source.ranges, depths, pixels.white, storage)
    return replace(source, images=images, maximum=pixels.white, ranges=None), guesses


def match_images(encoder: Encoder, source: Source, dtype: DTypeLike, progress: Progress) -> np.ndarray:
    """The source's images in the model's size, channels and range."""
    from engine.data.images.pictures import conform

    pixels, shape = encoder.pixels, encoder.schema.x_shape
    assert pixels is not None
    if source.images is None:
        raise UserError(f"The model reads images of {shape_text(shape)}, but {source.name} is a table.")
    images = conform(source.images, shape[0], (shape[1], shape[2]), progress)
    if images.shape[1] != shape[0]:
        raise UserError(f"The model reads {count(shape[0], 'channel')}, but {source.name} has {images.shape[1]}.")
    storage = np.dtype(dtype if pixels.storage == "float" else pixels.storage)
    factor = 1.0
    if source.maximum:
        factor = pixels.white / source.maximum
    elif images.dtype.kind == "f" and storage.kind != "f" and images.max() <= 1:
        factor = pixels.white
    elif images.dtype == np.uint8 and pixels.border is not None and pixels.white == 1:
        factor = 1 / 255 if images.max() > 1 else 1
    if factor == 1 and images.dtype == storage:
        return np.ascontiguousarray(images)
    values = images * np.float32(factor) if storage.itemsize < 8 else images * factor
    if storage.kind != "f":
        if values.min() < 0 or values.max() > 256**storage.itemsize - 1:
            reach = f"{images.min():g} to {images.max():g}"
            raise UserError(
                f"The pixels in {source.name} run from {reach}, but the model's from 0 to {pixels.white:g}."
            )
        values = np.rint(values)
    return np.ascontiguousarray(values, storage)

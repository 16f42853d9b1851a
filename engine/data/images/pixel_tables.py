"""Tables in which each row is an image, such as MNIST as CSV."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.data.choosing.roles import named_targets
from engine.data.column import Column
from engine.data.images.image_arrays import as_images
from engine.data.source import Source
from engine.data.words import count, quote
from engine.errors import UserError
from engine.ir.schema import Shape, shape_text
from engine.nodes.source import DataSettings

_PIXEL_NAME = re.compile(r"(?i)(pixel|pix|px)[ _.]?\d+([ _]\d+)?|\d+x\d+")
FEWEST_PIXELS = 64


def find_pixels(table: Source, settings: DataSettings) -> Source:
    """The table as images, if the settings ask for that or it plainly holds them."""
    if settings.pixels == "no" or table.images is not None:
        return table
    if settings.pixels == "auto" and (settings.features or table.form != "table" or len(table.columns) < FEWEST_PIXELS):
        return table
    targets = named_targets(table, settings)
    columns = [column for column in table.columns if _PIXEL_NAME.fullmatch(column.name)]
    named = len(columns) >= FEWEST_PIXELS
    if not named:
        other = {*targets, settings.group, *(settings.ignore or ())}
        columns = [column for column in table.columns if column.name not in other and column.kind == "number"]
    shape = _shape(len(columns), settings)
    if shape is None and not targets and not named and len(columns) > 1:
        columns = columns[1:] if _label_merit(columns[0]) > _label_merit(columns[-1]) else columns[:-1]
        shape = _shape(len(columns), settings)
    if shape is None and isinstance(settings.pixels, list):
        wanted = shape_text(tuple(settings.pixels))
        raise UserError(f"{table.name} has {count(len(columns), 'column')} of numbers, which is not {wanted} pixels.")
    if shape is None or (settings.pixels == "auto" and not named and not _look_like_images(columns, shape)):
        return table
    source = with_pixels(table, columns, shape, settings.channels == "last")
    note = f"Each row is read as a {shape_text(shape)} image."
    lone = (source.columns[0].name,) if len(source.columns) == 1 else ()
    return replace(source, notes=(*table.notes, note), target=table.target or lone)


def with_pixels(table: Source, columns: Sequence[Column], shape: Shape, channels_last: bool) -> Source:
    values = np.empty((len(columns), len(table)), np.float32)
    for place, column in enumerate(columns):
        numbers = column.as_kind("number").settled()
        if (gaps := numbers.gaps).any():
            where = f"{quote(column.name)} in {table.place(int(gaps.argmax()))}"
            raise UserError(f"The pixel {where} of {table.name} is not a number.")
        values[place] = numbers.packed
    whole = np.abs(values).max() < 2**16 and np.array_equal(values, values.astype(np.int32))
    rows = (values.astype(np.int32) if whole else values).T
    stored = (*shape[1:], shape[0]) if channels_last else shape
    images = as_images(rows.reshape(len(rows), *stored), "last" if channels_last else "first", table.name)
    used = tuple(column.name for column in columns)
    taken = set(used)
    others = tuple(column for column in table.columns if column.name not in taken)
    return replace(
        table, columns=others, images=images, pixel_columns=used, pixel_shape=shape, layout=tuple(table.by_name)
    )


def _shape(total: int, settings: DataSettings) -> Shape | None:
    if isinstance(settings.pixels, list):
        shape = (1, *settings.pixels)[-3:]
        return shape if math.prod(shape) == total else None
    for channels in 1, 3:
        side = math.isqrt(total // channels)
        if total >= FEWEST_PIXELS and channels * side * side == total:
            return channels, side, side
    return None


def _label_merit(column: Column) -> float:
    """High for a few values that occur about equally often, which a corner pixel's do not."""
    counts = np.unique(column.stored, return_counts=True)[1]
    return float(counts.min() / counts.max()) if 2 <= len(counts) <= 100 else 0.0


def _look_like_images(columns: Sequence[Column], shape: Shape) -> bool:
    """Whole numbers up to 255 that resemble the pixel below them more than one that lies elsewhere."""
    sample = np.stack([column.packed[:: len(column) // 500 + 1] for column in columns], axis=1, dtype=np.float64)
    if not (np.all((sample >= 0) & (sample <= 255) & (sample % 1 == 0)) and sample.max() > 10):
        return False
    centred = sample - sample.mean(axis=0)

    def likeness(step: int) -> float:
        return float((centred[:, step:] * centred[:, :-step]).sum() / max((centred**2).sum(), 1e-9))

    return min(likeness(1), likeness(shape[2])) > likeness(shape[2] // 2) + 0.1

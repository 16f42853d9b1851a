"""Encoding new data for a trained model: a file, a typed row, a picture or a drawing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from engine.data import roles
from engine.data.column import Column
from engine.data.encoder import Coding, Encoder
from engine.data.match import as_trained, match_columns, match_images, match_pixels
from engine.data.progress import Progress, silent
from engine.data.read import read_source
from engine.data.select import stray_note
from engine.data.source import Source
from engine.data.transform import category_codes, matrix
from engine.data.words import count, names, quote
from engine.errors import UserError
from engine.nodes.source import DataSettings

_FAR = 0.5
"""A value is far outside the training range when it overshoots by this share of the range's width."""
_MAX_WARNINGS = 5


@dataclass(frozen=True)
class Encoded:
    x: np.ndarray
    y: np.ndarray | None
    """As in `Dataset`. None unless labels were asked for."""
    ids: list[str] | None
    """Each row's identifier or file name, if the data has any."""
    id_name: str
    warnings: list[str]
    """One for each row, "" for none."""
    notes: tuple[str, ...] = ()
    unknown: int = 0
    """Labelled rows that were left out because the model has never seen their class."""


def encode_file(
    encoder: Encoder,
    path: Path | str,
    *,
    labelled: bool,
    dtype: DTypeLike = np.float32,
    progress: Progress | None = None,
    settings: DataSettings | None = None,
) -> Encoded:
    """Every row of a file or folder. `settings` can say how to read it, such as which sheet.

    With `labelled`, rows that have no target or a class unseen in training are left out and counted in the notes.
    """
    progress, settings = progress or silent, settings or DataSettings(encoding=encoder.encoding)
    if encoder.pixels is not None:
        channels = "last" if encoder.pixels.channels_last else settings.channels
        settings = settings.model_copy(update={"size": list(encoder.schema.x_shape[1:]), "channels": channels})
    source = match_pixels(encoder, read_source(str(path), settings, progress, keep=False))
    encoded = _encode(encoder, source, dtype, progress)
    return _label(encoder, source, encoded, dtype) if labelled else encoded


def encode_row(encoder: Encoder, row: Mapping[str, str], dtype: DTypeLike = np.float32) -> Encoded:
    """One row as typed, by column name. A blank or absent cell is a gap."""
    if encoder.pixels is not None:
        raise UserError("This model reads images, not rows of a table.")
    columns = tuple(_typed_cell(coding, str(row.get(coding.name, "")).strip()) for coding in encoder.inputs)
    return _encode(encoder, Source("The row", columns), dtype, silent)


def _typed_cell(coding: Coding, text: str) -> Column:
    column = Column.of_labels(coding.name, [text])
    if coding.kind == "number":
        with suppress(ValueError):
            column = Column.of_numbers(coding.name, np.array([float(text)]))
    column = column.as_kind(coding.kind)
    if len(column.strays):
        raise UserError(f"{quote(coding.name)} should be a {coding.kind}, not {quote(text)}.")
    return column


def encode_image(encoder: Encoder, array: np.ndarray, dtype: DTypeLike = np.float32) -> Encoded:
    """A picture of any size: `[height, width]`, or with 3 or 4 channels last. uint8, uint16, or floats up to 1."""
    from PIL import Image

    from engine.data import pictures

    if encoder.pixels is None:
        raise UserError("This model reads rows of a table, not images.")
    if array.dtype.kind in "fb":
        array = np.rint(np.clip(array, 0, 1) * 255).astype(np.uint8)
    _, height, width = encoder.schema.x_shape
    image = Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    images = pictures.stack([pictures.from_image(image, (height, width))])
    return _encode(encoder, Source("The image", (), images, float(np.iinfo(images.dtype).max)), dtype, silent)


def encode_drawing(encoder: Encoder, ink: np.ndarray, dtype: DTypeLike = np.float32) -> Encoded:
    """A drawing, `[height, width]` with 0 for bare paper, framed and coloured like the training images.

    MNIST's digits fill 20 of 28 pixels with their centre of mass in the middle, and its networks expect that.
    """
    ink = ink / max(float(ink.max()), 1e-9)
    rows, columns = np.nonzero(ink)
    if len(rows):
        ink = ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        fill = 1.0 if max(encoder.schema.x_shape) <= 12 else 20 / 28
        side = round(max(ink.shape) / fill)
        margins = []
        for axis, length in enumerate(ink.shape):
            centre = np.average(np.arange(length) + 0.5, weights=ink.sum(axis=1 - axis))
            before = int(np.clip(round(side / 2 - centre), 0, side - length))
            margins.append((before, side - length - before))
        ink = np.pad(ink, margins)
    light_paper = encoder.pixels is not None and (encoder.pixels.border or 0) > 0.5
    return encode_image(encoder, 1 - ink if light_paper else ink, dtype)


def _encode(encoder: Encoder, source: Source, dtype: DTypeLike, progress: Progress) -> Encoded:
    notes = list(source.notes)
    warnings: dict[int, list[str]] = {}
    if encoder.pixels is not None:
        x = match_images(encoder, source, dtype, progress)
        if (usual := encoder.pixels.border) is not None and abs(usual - 0.5) > 0.4:
            border = x[:, :, [0, -1]].mean(axis=(1, 2, 3)) / encoder.pixels.white
            ours, theirs = ("dark", "light") if usual < 0.5 else ("light", "dark")
            for row in np.flatnonzero(np.abs(border - usual) > 0.6).tolist():
                warnings[row] = [f"the background is {theirs}, but was {ours} in training"]
    elif source.images is not None:
        raise UserError(f"This model reads rows of a table, but {source.name} holds images.")
    else:
        codings = encoder.inputs
        if source.form == "array" and len(source.columns) - len(source.target) == len(encoder.x_center) > len(codings):
            # An array cannot hold categories, so one as wide as the model's input has them encoded already.
            spread = zip(encoder.schema.features, encoder.x_center, encoder.x_scale, strict=True)
            codings = tuple(Coding(name, "number", center, scale, center) for name, center, scale in spread)
        found = match_columns(replace(encoder, inputs=codings), source, [coding.name for coding in codings])
        columns = [as_trained(encoder, coding, column) for coding, column in zip(codings, found, strict=True)]
        for coding, column in zip(codings, columns, strict=True):
            notes += stray_note(source, column)
            _warn(coding, column, warnings)
        x = matrix(codings, columns, dtype, progress).reshape(-1, *encoder.schema.x_shape)
    texts = [""] * len(x)
    for row, found_in_row in warnings.items():
        texts[row] = "; ".join(found_in_row)
    return Encoded(x, None, *_identifiers(encoder, source), texts, tuple(notes))


def _warn(coding: Coding, column: Column, warnings: dict[int, list[str]]) -> None:
    name = quote(coding.name)

    def add(rows: np.ndarray, message: str, shown: bool) -> None:
        for row in np.flatnonzero(rows).tolist():
            found = warnings.setdefault(row, [])
            if len(found) < _MAX_WARNINGS:
                found.append(f"{name} is {quote(column.text(row))}, {message}" if shown else f"{name} {message}")

    if coding.kind == "category":
        codes = category_codes(coding, column)
        if not coding.blanks:
            add(codes == -1, "is missing", shown=False)
        add(codes == -2, "a rare or unseen category" if coding.rare else "a category unseen in training", shown=True)
        return
    stray = np.zeros(len(column), bool)
    stray[column.strays] = True
    add(column.gaps & ~stray, "is missing and was filled", shown=False)
    add(stray, f"not a {coding.kind}, and was filled", shown=True)
    if coding.low is not None and coding.high is not None:
        margin = _FAR * (coding.high - coding.low)
        far = (column.stored < coding.low - margin) | (column.stored > coding.high + margin)
        add(far, f"far outside the training range of {column.range_text(coding.low, coding.high)}", shown=True)


def _identifiers(encoder: Encoder, source: Source) -> tuple[list[str] | None, str]:
    if source.files:
        return list(source.files), "file"
    used = {roles.loose(coding.name) for coding in encoder.inputs + encoder.outputs}
    spare = [column for column in source.columns if roles.loose(column.name) not in used] * source.has_header
    known = [column for column in spare if roles.loose(column.name) == roles.loose(encoder.identifier or "")]
    column = next(iter(known), None) or next((c for c in spare if roles.guess(c, source)[0] == "identifier"), None)
    if column is None:
        return None, ""
    return column.texts(), column.name


def _label(encoder: Encoder, source: Source, encoded: Encoded, dtype: DTypeLike) -> Encoded:
    if not encoder.outputs:
        raise UserError("This model has no target, so there is nothing to score it against.")
    if source.form != "table" and not source.target and not source.files:
        raise UserError(f"{source.name} has no labels to score against.")
    targets = [coding.name for coding in encoder.outputs]
    found = match_columns(encoder, source, targets)
    notes, unknown = list(encoded.notes), np.zeros(len(source), bool)
    if encoder.schema.classes:
        labels = found[0].as_category()
        y = category_codes(encoder.outputs[0], labels)
        if (y < 0).all() and (source.form != "table" or source.images is not None) and labels.numbers is not None:
            # One side numbers the classes and the other names them.
            y = np.where(np.isin(labels.numbers, range(len(encoder.schema.classes))), labels.numbers, y).astype(
                np.int32
            )
        missing, unknown = y == -1, y == -2
        unseen = names(sorted({labels.text(row) for row in np.flatnonzero(unknown).tolist()}))
        if unknown.any():
            notes.append(f"Left out {count(int(unknown.sum()), 'row')} of a class unseen in training: {unseen}.")
    else:
        columns = [as_trained(encoder, coding, column) for coding, column in zip(encoder.outputs, found, strict=True)]
        notes += [note for column in columns for note in stray_note(source, column)]
        y = matrix(encoder.outputs, columns, dtype).reshape(-1, *(encoder.schema.y_shape or ()))
        missing = np.any([column.gaps for column in columns], axis=0)
    if missing.any():
        notes.append(f"Left out {count(int(missing.sum()), 'row')} with no {names(targets, 2)}.")
    kept = np.flatnonzero(~(missing | unknown))
    if not len(kept):
        known = f" that the model knows, such as {names(encoder.schema.classes, 3)}" if unknown.any() else ""
        raise UserError(f"No row of {source.name} has a value of {names(targets, 2)}{known}.")
    if len(kept) == len(y):
        return replace(encoded, y=y, notes=tuple(notes))
    ids, warnings = encoded.ids and _pick(encoded.ids, kept), _pick(encoded.warnings, kept)
    return Encoded(encoded.x[kept], y[kept], ids, encoded.id_name, warnings, tuple(notes), int(unknown.sum()))


def _pick(items: Sequence[str], rows: np.ndarray) -> list[str]:
    return [items[row] for row in rows.tolist()]

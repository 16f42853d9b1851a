"""Encoding new data for a trained model: a file, a typed row, a picture or a drawing."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from engine.data.choosing import roles, spelling
from engine.data.choosing.select import stray_note
from engine.data.column import Column
from engine.data.encoding.encoder import Coding, Encoder
from engine.data.encoding.known import Known
from engine.data.encoding.match import (
    Undecided,
    as_trained,
    mark_by_range,
    match_columns,
    match_images,
    match_pictures,
    match_pixels,
)
from engine.data.encoding.row_warnings import RowWarnings
from engine.data.encoding.transform import category_codes, matrix
from engine.data.images.ink import SCAN_SIDE, ink_in
from engine.data.progress import Progress, silent
from engine.data.read import WORKBOOKS, read_source
from engine.data.source import Source
from engine.data.words import count, names, quote
from engine.errors import UserError
from engine.nodes.source import DataSettings

Reading = Mapping[str, Any]
"""The input's settings that say how to read one new file, such as which sheet."""
_GROUPED = re.compile(r"[+-]?\d{1,3}\.\d{3}")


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
    causes: tuple[tuple[str, int], ...] = ()
    """Each kind of warning and how many of the file's rows have it, the commonest first."""
    groups: list[str] | None = None
    """Each row's group, "" for none, if one was asked for and the file has that column."""


def encode_file(
    encoder: Encoder,
    path: Path | str,
    *,
    labelled: bool,
    dtype: DTypeLike = np.float32,
    progress: Progress | None = None,
    reading: Reading | None = None,
    asking: bool = False,
    group: str | None = None,
) -> Encoded:
    """Every row of a file or folder.

    With `labelled`, rows that have no target or a class unseen in training are left out and counted in the notes.
    With `asking`, a sheet or an order of dates that would be assumed is `Undecided` instead.
    """
    progress, path = progress or silent, Path(path)
    settings = DataSettings.parse({"encoding": encoder.encoding, **(reading or {})})
    is_workbook = path.suffix.lower() in WORKBOOKS
    if settings.sheet and not is_workbook:
        raise UserError(f"{path.name} is not a workbook, so it has no sheet {quote(settings.sheet)}.")
    if asking:
        encoder = replace(encoder, date_order="auto")
        if is_workbook and not settings.sheet and path.is_file():
            _ask_for_sheet(path, progress)
    if encoder.pixels is not None:
        channels = "last" if encoder.pixels.channels_last and settings.channels == "auto" else settings.channels
        settings = settings.model_copy(update={"size": list(encoder.schema.x_shape[1:]), "channels": channels})
    source = _read(encoder, path, settings, labelled, group, progress)
    encoded = _encode(encoder, source, dtype, progress)
    if related := _group(encoder, source, group):
        encoded = replace(encoded, groups=related.as_category().texts())
    encoded = _label(encoder, source, encoded, dtype) if labelled else encoded
    return replace(encoded, notes=tuple(dict.fromkeys(encoded.notes)))


def _read(
    encoder: Encoder, path: Path, settings: DataSettings, labelled: bool, group: str | None, progress: Progress
) -> Source:
    known = Known.of(encoder, group)
    source = match_pixels(encoder, read_source(str(path), settings, progress, known))
    if not source.abridged:
        return source
    codings = [coding.name for coding in encoder.inputs + encoder.outputs * labelled if coding.kind == "category"]
    codes = [
        *match_columns(encoder, source, codings),
        *filter(None, [_identifier(encoder, source), _group(encoder, source, group)]),
    ]
    if not (places := spelling.lost(source, codes)):
        return source
    del source, codes
    return match_pixels(encoder, read_source(str(path), settings, progress, known, places))


def _group(encoder: Encoder, source: Source, name: str | None) -> Column | None:
    with suppress(UserError):
        return match_columns(encoder, source, [name])[0] if name else None
    return None


def _ask_for_sheet(path: Path, progress: Progress) -> None:
    from engine.data.formats.workbook import filled_sheets

    if len(sheets := filled_sheets(path, progress)) > 1:
        raise Undecided(f"{path.name} has {count(len(sheets), 'sheet')}", "sheet", sheets)


def encode_row(encoder: Encoder, row: Mapping[str, str], dtype: DTypeLike = np.float32) -> Encoded:
    """One row as typed, by column name. A blank or absent cell is a gap."""
    if encoder.pixels is not None:
        raise UserError("This model reads images, not rows of a table.")
    columns = tuple(_typed_cell(encoder, coding, str(row.get(coding.name, "")).strip()) for coding in encoder.inputs)
    try:
        return _encode(encoder, Source("The row", columns), dtype, silent)
    except Undecided as doubt:
        plainly = "2024-01-31" if doubt.setting == "date_order" else "1234 or 1.2340"
        raise UserError(f"{doubt.question}: write it like {plainly}.") from None


def _typed_cell(encoder: Encoder, coding: Coding, text: str) -> Column:
    """Read as it would be in a file that is written like the training file."""
    column = Column.of_labels(coding.name, [text])
    point_is_decimal = encoder.decimal == "point" or (encoder.decimal == "auto" and coding.low is None)
    if coding.kind == "number" and (point_is_decimal or not _GROUPED.fullmatch(text)):
        with suppress(ValueError):
            column = Column.of_numbers(coding.name, np.array([float(text)]))
    column = column.as_kind(coding.kind)
    if len(column.strays):
        raise UserError(f"{quote(coding.name)} should be a {coding.kind}, not {quote(text)}.")
    if (
        (doubt := column.doubt)
        and encoder.decimal in doubt.readings
        and mark_by_range(coding, doubt.readings) == "auto"
    ):
        return replace(column, numbers=doubt.readings[encoder.decimal], doubt=None)
    return column


def encode_image(encoder: Encoder, array: np.ndarray, dtype: DTypeLike = np.float32) -> Encoded:
    """A picture of any size: `[height, width]`, or with 3 or 4 channels last. uint8, uint16, or floats up to 1."""
    from PIL import Image

    from engine.data.images import pictures

    if encoder.pixels is None:
        raise UserError("This model reads rows of a table, not images.")
    if array.dtype.kind in "fb":
        array = np.rint(np.clip(array, 0, 1) * 255).astype(np.uint8)
    _, height, width = encoder.schema.x_shape
    image = Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    images, ranges = pictures.stack([pictures.from_image(image, (height, width))])
    return _encode(encoder, Source("The image", (), images, ranges=ranges), dtype, silent)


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


def encode_scan(encoder: Encoder, path: Path, dtype: DTypeLike = np.float32) -> Encoded:
    """A picture of a drawing, prepared as if it had been drawn."""

    def picture(size: list[int] | None) -> np.ndarray:
        images = read_source(str(path), DataSettings(size=size), silent, Known.of(encoder, None)).images
        assert images is not None
        return np.asarray(images[0])

    shape = picture(None).shape[1:]  # That is too small for a pen's line.
    return encode_drawing(encoder, ink_in(picture([SCAN_SIDE * side // max(shape) for side in shape])), dtype)


def _encode(encoder: Encoder, source: Source, dtype: DTypeLike, progress: Progress) -> Encoded:
    notes, warnings = list(source.notes), RowWarnings()
    if encoder.pixels is not None:
        matched, whites = match_pictures(encoder, source)
        x = match_images(encoder, matched, dtype, progress)
        assert source.images is not None
        warnings.check_images(encoder.pixels, source.images, x, whites)
    elif source.images is not None:
        raise UserError(f"This model reads rows of a table, but {source.name} holds images.")
    else:
        codings = encoder.inputs
        if source.form == "array" and len(source.columns) - len(source.target) == len(encoder.x_center) > len(codings):
            # An array cannot hold categories, so one as wide as the model's input has them encoded already.
            spread = zip(encoder.schema.features, encoder.x_center, encoder.x_scale, strict=True)
            codings = tuple(Coding(name, "number", center, scale, center) for name, center, scale in spread)
        found = match_columns(replace(encoder, inputs=codings), source, [coding.name for coding in codings])
        columns = [as_trained(encoder, *pair, source, notes) for pair in zip(codings, found, strict=True)]
        for coding, column in zip(codings, columns, strict=True):
            notes += stray_note(source, column)
            warnings.check_column(coding, column)
        x = matrix(codings, columns, dtype, progress).reshape(-1, *encoder.schema.x_shape)
    causes = tuple(warnings.causes.most_common())
    return Encoded(x, None, *_identifiers(encoder, source), warnings.texts(len(x)), tuple(notes), causes=causes)


def _identifiers(encoder: Encoder, source: Source) -> tuple[list[str] | None, str]:
    if source.files:
        return list(source.files), "file"
    column = _identifier(encoder, source)
    return (None, "") if column is None else (column.texts(), column.name)


def _identifier(encoder: Encoder, source: Source) -> Column | None:
    used = {roles.loose(coding.name) for coding in encoder.inputs + encoder.outputs}
    spare = [column for column in source.columns if roles.loose(column.name) not in used] * source.has_header
    known = [column for column in spare if roles.loose(column.name) == roles.loose(encoder.identifier or "")]
    return next(iter(known), None) or next((c for c in spare if roles.guess(c, source)[0] == "identifier"), None)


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
        columns = [as_trained(encoder, *pair, source, notes) for pair in zip(encoder.outputs, found, strict=True)]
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
    ids, groups = (texts and _pick(texts, kept) for texts in (encoded.ids, encoded.groups))
    warnings = _pick(encoded.warnings, kept)
    left = replace(encoded, x=encoded.x[kept], y=y[kept], ids=ids, warnings=warnings, groups=groups)
    return replace(left, notes=tuple(notes), unknown=int(unknown.sum()))


def _pick(items: Sequence[str], rows: np.ndarray) -> list[str]:
    return [items[row] for row in rows.tolist()]

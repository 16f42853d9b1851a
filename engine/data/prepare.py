"""From a graph's data settings to a data set that is ready to train on."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from engine.data.choosing.select import Selection, select
from engine.data.dataset import Dataset
from engine.data.encoding.encoder import Encoder
from engine.data.encoding.fit import describe, fit
from engine.data.encoding.row_warnings import MOST_CAUSES, RowWarnings, commonest_causes
from engine.data.encoding.transform import category_codes, matrix
from engine.data.painted import retouched
from engine.data.progress import Progress, silent
from engine.data.read import read
from engine.data.source import TEST, Source
from engine.data.splits.plan import Plan, make_plan
from engine.data.words import names, quote
from engine.errors import UserError
from engine.ir.schema import TargetUse, shape_text
from engine.nodes.source import DataSettings

_NO_ROWS = np.empty(0, np.int64)


def prepare(
    settings: DataSettings,
    use: TargetUse,
    *,
    dtype: DTypeLike = np.float32,
    encoder: Encoder | None = None,
    progress: Progress | None = None,
    source: Source | None = None,
) -> Dataset:
    """Read, split, fit and encode. With `encoder`, nothing is fitted. With `source`, nothing is read."""
    progress = progress or silent
    selection, rows = _planned(settings, use, source, progress)
    if encoder is None:
        encoder = fit(selection, rows.train, settings, use, progress)
    else:
        _check_fits(encoder, selection)
    return _build(selection, rows, (rows.train, rows.validation, rows.test), encoder, settings, dtype, progress)


def plan(settings: DataSettings, use: TargetUse, *, source: Source | None = None) -> Plan:
    """The split, each row's group, and folds, without encoding anything."""
    return _planned(settings, use, source, silent)[1]


def refit(
    settings: DataSettings,
    use: TargetUse,
    train_rows: np.ndarray,
    validation_rows: np.ndarray,
    test_rows: np.ndarray = _NO_ROWS,
    *,
    dtype: DTypeLike = np.float32,
    source: Source | None = None,
    progress: Progress | None = None,
    adapt: Callable[[Encoder], Encoder] = lambda fitted: fitted,
) -> Dataset:
    """The data split as given, with preprocessing fitted on `train_rows`. Painted points join those."""
    progress = progress or silent
    selection, rows = _planned(settings, use, source, progress)
    sides = [np.sort(np.asarray(side, np.int64)) for side in (train_rows, validation_rows, test_rows)]
    train, validation, test = [side[side < len(selection)] for side in sides]
    encoder = adapt(fit(selection, train, settings, use, progress))
    return _build(selection, rows, (train, validation, test), encoder, settings, dtype, progress)


def _planned(
    settings: DataSettings, use: TargetUse, source: Source | None, progress: Progress
) -> tuple[Selection, Plan]:
    source = read(settings, progress) if source is None else source
    progress("Choosing the columns", None)
    selection = select(source, settings, use)
    return selection, make_plan(selection, settings, progress)


def _check_fits(encoder: Encoder, selection: Selection) -> None:
    def fail(fault: str) -> UserError:
        return UserError(f"{selection.source.name} no longer fits this model: {fault}.")

    if selection.images is not None or encoder.pixels is not None:
        shape = (len(selection.features),) if selection.images is None else selection.images.shape[1:]
        if shape != encoder.schema.x_shape:
            raise fail(f"its rows are {shape_text(shape)}, not {shape_text(encoder.schema.x_shape)}")
    for what, codings, columns in (
        ("features", encoder.inputs, selection.features),
        ("target", encoder.outputs, selection.target),
    ):
        before, now = [coding.name for coding in codings], [column.name for column in columns]
        if before != now:
            raise fail(f"the model's {what} was {names(before) or 'none'}, and is now {names(now) or 'none'}")
        for coding, column in zip(codings, columns, strict=True):
            if coding.kind != column.kind:
                raise fail(f"{quote(coding.name)} was a {coding.kind}, and is now a {column.kind}")
    if encoder.schema.classes:
        unknown = np.flatnonzero(category_codes(encoder.outputs[0], selection.target[0]) < 0)
        if len(unknown):
            raise fail(f"it has a new class, {quote(selection.target[0].text(unknown[0]))}")


def _build(
    selection: Selection,
    rows: Plan,
    sides: tuple[np.ndarray, np.ndarray, np.ndarray],
    encoder: Encoder,
    settings: DataSettings,
    dtype: DTypeLike,
    progress: Progress,
) -> Dataset:
    if selection.images is None:
        x = matrix(encoder.inputs, selection.features, dtype, progress)
    else:
        x = selection.images.astype(dtype if selection.images.dtype.kind == "f" else selection.images.dtype, copy=False)
    y = None
    if encoder.schema.classes:
        y = category_codes(encoder.outputs[0], selection.target[0])
    elif encoder.outputs:
        y = matrix(encoder.outputs, selection.target, dtype)
    # A run keeps the scaling that it began with, so another choice of scaling has to be other data.
    fingerprint = rows.fingerprint(*sides) + f"+{settings.scale}" * (settings.scale != "auto")
    plotted = selection.features + selection.target if 0 < len(selection.features) <= 2 else ()
    dataset = retouched(Dataset(x, y, *sides, encoder, fingerprint, plotted=plotted), settings, rows.erased)
    notes = (*selection.notes, *describe(dataset.encoder, selection.features), *rows.notes, *dataset.notes)
    return replace(dataset, notes=(*notes, *_unlike_training(selection, encoder)))


def _unlike_training(selection: Selection, encoder: Encoder) -> list[str]:
    """A separate test set may write a column in another way, or in other units."""
    if selection.source.test is None or selection.sides is None:
        return []
    warnings, rows = RowWarnings(by_row=False), np.flatnonzero(selection.sides == TEST)
    for coding, column in zip(encoder.inputs, selection.features, strict=True):
        warnings.check_column(coding, column.take(rows))
    return commonest_causes(warnings.causes.most_common(), MOST_CAUSES, "test row")

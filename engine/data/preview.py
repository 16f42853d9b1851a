"""What a user needs to see of their data before choosing a target. The result is small, and pickles."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.data.choosing import guesses, roles
from engine.data.choosing.related import likely_group
from engine.data.choosing.select import stray_note
from engine.data.column import Column
from engine.data.passes import histogram, measure
from engine.data.progress import Progress, silent
from engine.data.read import read
from engine.data.source import Source
from engine.data.threads import each
from engine.errors import UserError
from engine.ir.schema import Shape
from engine.nodes.source import ColumnType, DataSettings

FIRST_ROWS, BINS, COMMONEST, THUMBNAILS = 50, 20, 20, 48


@dataclass(frozen=True)
class ColumnPreview:
    name: str
    type: ColumnType
    """After any override in the `types` setting."""
    role: Literal["feature", "target", "group", "unused"]
    reason: str
    """Why it is unused, or ""."""
    problem: str
    """Stray words, or values that can be read in two ways, or ""."""
    needs: str
    """The setting that would settle the problem, `decimal` or `date_order`, or ""."""
    missing: int
    distinct: int
    """For numbers in a long table, among a sample of its rows."""
    task: Literal["classes", "values"]
    """What it would most likely be as a target."""
    counts: tuple[int, ...]
    """A histogram: of the commonest `labels`, or between the `edges` for numbers and dates."""
    labels: tuple[str, ...]
    edges: tuple[float, ...]
    summary: str
    cells: tuple[str, ...]
    """The first rows. For image files, the rows of the thumbnails."""


@dataclass(frozen=True)
class Preview:
    name: str
    rows: int
    columns: tuple[ColumnPreview, ...]
    """For images these are the possible labels: `folder`, and `name_1`… for the parts of the file name."""
    target: tuple[str, ...]
    """The target that the settings name, or else a suggestion. Empty if nothing could serve."""
    guessed: bool
    """Neither the settings nor the data's format name the target."""
    group: str | None
    """A column by which rows look related, if the settings name none and do not ask for the last rows."""
    sheets: tuple[str, ...]
    sheet: str
    has_header: bool
    given_split: tuple[int, int, int] | None
    """Training, validation and test rows, where the data comes already split."""
    image_shape: Shape | None
    thumbnails: np.ndarray | None
    """uint8 `[n, height, width, 3]`, a few from each class."""
    thumbnail_labels: tuple[str, ...]
    notes: tuple[str, ...]


def preview(settings: DataSettings, progress: Progress = silent) -> Preview:
    """Settings that name a column which is not there are set aside with a note, so that they can be mended."""
    source = read(settings, progress)
    notes = list(source.notes)
    try:
        named = roles.named_targets(source, settings)
        target = named or guesses.likely_target(source, settings)
        assigned = roles.assign(source, settings, target)
    except UserError as error:
        notes.append(str(error))
        named = source.target
        target = named or guesses.likely_target(source, DataSettings())
        assigned = roles.assign(source, DataSettings(), target)
    label = source.by_name[target[0]] if target else None
    pictured = np.empty(0, np.int64) if source.images is None else _spread_over(label, len(source))
    shown = pictured if source.files else np.arange(min(FIRST_ROWS, len(source)))
    step = "Summarising the columns"
    columns = each(lambda role: _column(role, source, shown), assigned, len(source), step, progress)
    sides = None if source.sides is None else np.bincount(source.sides, minlength=3).tolist()
    return Preview(
        name=source.name,
        rows=len(source),
        columns=tuple(columns),
        target=target,
        guessed=not named,
        group=likely_group(source, settings, assigned),
        sheets=source.sheets,
        sheet=source.sheet,
        has_header=source.has_header,
        given_split=(sides[0], sides[1], sides[2]) if sides else None,
        image_shape=None if source.images is None else source.images.shape[1:],
        thumbnails=None if source.images is None else _thumbnails(source.images[pictured]),
        thumbnail_labels=tuple(label.text(row) if label else "" for row in pictured.tolist()),
        notes=tuple(notes),
    )


def _column(role: roles.Role, source: Source, shown: np.ndarray) -> ColumnPreview:
    column = role.column if role.type in ("identifier", "text") else role.column.as_kind(role.type)
    try:
        problem = " ".join(stray_note(source, column.settled()))
    except UserError as error:
        problem = str(error)
    labels, edges, summary = tuple[str, ...](), np.empty(0), ""
    if column.kind == "category":
        distinct, (labels, counts) = column.distinct, column.commonest(COMMONEST)
        summary = ", ".join(labels[:6]) + ", …" * (distinct > 6)
    else:
        values, counts = guesses.some_values(column), np.empty(0, np.int64)
        distinct = len(values)
        if found := measure(column.packed, width=len(source.columns)):
            start, end, bins = _bins(found.low, found.high, guesses.are_few(values, found.count))
            counts, edges = (
                histogram(column.packed, start, end, bins, len(source.columns)),
                np.linspace(start, end, bins + 1),
            )
            summary = column.range_text(found.low, found.high)
    return ColumnPreview(
        name=column.name,
        type=role.type,
        role=role.role,
        reason=role.reason and f"Left out because {role.reason}.",
        problem=problem,
        needs="" if column.doubt is None else {"number": "decimal", "date": "date_order"}.get(column.kind, ""),
        missing=len(column) - column.present,
        distinct=distinct,
        task=guesses.likely_task(column, source),
        counts=tuple(counts.tolist()),
        labels=labels,
        edges=tuple(edges.tolist()),
        summary=summary,
        cells=tuple(role.column.text(row) for row in shown),
    )


def _bins(low: float, high: float, are_codes: bool) -> tuple[float, float, int]:
    """A histogram's start, end and number of bins."""
    reach = max(high - low, abs(high) * 1e-9) or 1.0
    return (low - 0.5, high + 0.5, int(high - low) + 1) if are_codes and reach < BINS else (low, low + reach, BINS)


def _spread_over(label: Column | None, rows: int) -> np.ndarray:
    """Rows to show, taken from each class in turn."""
    shuffled = np.random.default_rng(0).permutation(rows)[:5000]
    if label is None:
        return shuffled[:THUMBNAILS]
    codes = label.take(shuffled).as_category().stored
    order = np.argsort(codes, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    return shuffled[order[np.argsort(turn, kind="stable")][:THUMBNAILS]]


def _thumbnails(images: np.ndarray) -> np.ndarray:
    step = max(images.shape[2:]) // 129 + 1
    shown = images[:, [0, 1, 2] if images.shape[1] >= 3 else [0, 0, 0], ::step, ::step].astype(np.float64)
    low = min(shown.min(), 0)
    scaled = (shown - low) * (255 / ((shown.max() - low) or 1))
    return np.ascontiguousarray(np.rint(scaled).transpose(0, 2, 3, 1), np.uint8)

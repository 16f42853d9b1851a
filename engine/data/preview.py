"""What a user needs to see of their data before choosing a target. The result is small, and pickles."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.data import roles
from engine.data.progress import Progress
from engine.data.read import read
from engine.data.select import stray_note
from engine.data.source import Column, Source
from engine.errors import UserError
from engine.ir.schema import Shape
from engine.nodes.source import ColumnType, DataSettings

FIRST_ROWS, BINS, COMMONEST, THUMBNAILS = 50, 20, 20, 48
_SAMPLE = 100_000
_TARGET_NAME = re.compile(
    r"(?i)y|target|label|class|outcome|result|response|survived|species|diagnosis|churn|quality|(.*[ _])?(price|value)"
)
_GROUP_NAME = re.compile(
    r"(?i)(patient|subject|speaker|person|participant|user|customer|writer|author|student|family|household|session"
    r"|device|animal|group)[ _]?(id|no|nr|number|name|code)?"
)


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
    group: str | None
    """A column by which rows look related, if the settings name none."""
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


def preview(settings: DataSettings, progress: Progress | None = None) -> Preview:
    """Settings that name a column which is not there are set aside with a note, so that they can be mended."""
    source = read(settings, progress)
    notes = list(source.notes)
    try:
        target = roles.named_targets(source, settings) or _suggest_target(source, settings)
        assigned = roles.assign(source, settings, target)
    except UserError as error:
        notes.append(str(error))
        target = source.target or _suggest_target(source, DataSettings())
        assigned = roles.assign(source, DataSettings(), target)
    label = source.by_name[target[0]] if target else None
    pictured = np.empty(0, np.int64) if source.images is None else _spread_over(label, len(source))
    shown = pictured if source.files else np.arange(min(FIRST_ROWS, len(source)))
    columns = []
    for place, role in enumerate(assigned):
        if progress:
            progress("Summarising the columns", place / len(assigned))
        columns.append(_column(role, source, shown))
    sides = None if source.sides is None else np.bincount(source.sides, minlength=3).tolist()
    return Preview(
        name=source.name,
        rows=len(source),
        columns=tuple(columns),
        target=target,
        group=None if settings.group else _suggest_group(source, columns, label),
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
    present = column.stored[~column.gaps]
    labels, edges, summary = tuple[str, ...](), np.empty(0), ""
    if column.kind == "category":
        counts = np.bincount(present, minlength=len(column.labels))
        distinct, is_classes = len(counts), True
        order = np.arange(distinct) if distinct <= COMMONEST else np.argsort(-counts, kind="stable")[:COMMONEST]
        labels, counts = tuple(column.labels[code] for code in order), counts[order]
        summary = ", ".join(labels[:6]) + ", …" * (distinct > 6)
    else:
        values = np.unique(present[:: len(present) // _SAMPLE + 1])
        distinct, counts = len(values), np.empty(0, np.int64)
        few = distinct <= 10 and 2 * distinct <= len(present) and not np.any(values % 1)
        is_classes = (few and column.kind == "number") or (source.labelled_classes and column.name in source.target)
        if distinct:
            low, high = float(present.min()), float(present.max())
            reach = max(high - low, abs(high) * 1e-9) or 1.0
            bins = (int(high - low) + 1, low - 0.5, high + 0.5) if few and reach < BINS else (BINS, low, low + reach)
            edges = np.linspace(bins[1], bins[2], bins[0] + 1)
            places = ((present - bins[1]) * (bins[0] / (bins[2] - bins[1]))).astype(np.int64)
            counts = np.bincount(places.clip(0, bins[0] - 1), minlength=bins[0])
            summary = " to ".join(column.value_text(e) if column.kind == "date" else f"{e:.6g}" for e in (low, high))
    return ColumnPreview(
        name=column.name,
        type=role.type,
        role=role.role,
        reason=role.reason and f"Left out because {role.reason}.",
        problem=problem,
        needs="" if column.doubt is None else {"number": "decimal", "date": "date_order"}.get(column.kind, ""),
        missing=len(column) - len(present),
        distinct=distinct,
        task="classes" if is_classes else "values",
        counts=tuple(counts.tolist()),
        labels=labels,
        edges=tuple(edges.tolist()),
        summary=summary,
        cells=tuple(role.column.text(row) for row in shown),
    )


def _suggest_target(source: Source, settings: DataSettings) -> tuple[str, ...]:
    if source.files:
        return tuple(c.name for c in source.columns if 2 <= len(c.labels) <= len(source) / 2)[:1]
    taken = {settings.group, *(settings.features or ()), *(settings.ignore or ())}
    usable = [c.name for c in source.columns if roles.guess(c, source)[0] in ("number", "category")]
    usable = [name for name in usable if name not in taken]
    stem = source.name.partition(".")[0].lower()
    likely = [name for name in usable if _TARGET_NAME.fullmatch(name) or name.lower() in (stem, stem.rstrip("s"))]
    return tuple((likely or usable)[-1:])


def _suggest_group(source: Source, columns: list[ColumnPreview], label: Column | None) -> str | None:
    """A column that names who or what the rows came from: many of them, each with several rows."""
    for column in columns:
        if column.role == "target" or not 4 <= column.distinct <= len(source) / 1.5:
            continue
        if source.files and column.name in ("folder", "subfolder"):
            # Folders that are just the classes again would leave whole classes out of training.
            if label is None or column.distinct > len(label.labels) or _mixes(source.by_name[column.name], label):
                return column.name
        elif _GROUP_NAME.fullmatch(column.name) or (column.type == "identifier" and not source.files):
            # In a long column of numbers, `distinct` was counted on a sample.
            distinct = len(np.unique(source.by_name[column.name].stored))
            if distinct <= len(source) / 1.5:
                return column.name
    return None


def _mixes(group: Column, label: Column) -> bool:
    return len(np.unique(np.stack([group.stored, label.stored]), axis=1).T) > len(group.labels)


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

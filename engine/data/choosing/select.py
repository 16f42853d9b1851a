"""From a source and the graph's settings to the rows and columns that a run uses."""

from dataclasses import dataclass, replace

import numpy as np

from engine.data.choosing import roles
from engine.data.choosing.joining import counterpart, joined, joined_images, joined_sides
from engine.data.codes import by_likeness
from engine.data.column import NA, Column, Kind
from engine.data.source import Source
from engine.data.units import unit_note
from engine.data.words import count, names, quote, some
from engine.errors import UserError
from engine.ir.schema import TargetUse
from engine.nodes.source import DataSettings

MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Selection:
    """The rows that have a target, with the columns in their final types."""

    source: Source
    features: tuple[Column, ...]
    images: np.ndarray | None
    image_hashes: np.ndarray | None
    target: tuple[Column, ...]
    """One column of categories for classes, or a column of numbers for each value."""
    group: Column | None
    sides: np.ndarray | None
    identifier: str | None
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.images if self.images is not None else self.features[0])


def select(source: Source, settings: DataSettings, use: TargetUse) -> Selection:
    notes = list(source.notes)
    targets = _targets(source, settings, use, notes)
    assigned = {role.column.name: role for role in roles.assign(source, settings, targets)}
    wanted = [roles.find(source, name, "features") for name in settings.features or ()] or list(assigned)
    features = [name for name in dict.fromkeys(wanted) if assigned[name].role == "feature"]
    for name, role in assigned.items():
        if role.role == "unused" and not role.chosen:
            notes.append(f"{quote(name)} is left out because {role.reason}.")
    if not features and source.images is None:
        raise UserError(f"{source.name} has no column to learn from{' beside its target' * bool(targets)}.")

    def typed(name: str) -> list[Column]:
        kind = assigned[name].type
        return _gather(source, assigned[name].column, "category" if kind in ("identifier", "text") else kind, notes)

    inputs = [joined(typed(name)) for name in features]
    target = _target([typed(name) for name in targets], source, settings, use)
    notes += [note for column in inputs + target for note in _code_note(column)]
    group = None
    if settings.group:
        column = assigned[roles.find(source, settings.group, "group")].column
        group = joined(
            [_carried_down(part, notes) for part in _gather(source, column, "category", notes, needed=False)]
        )
    images, hashes = joined_images(source)
    sides = joined_sides(source)

    if any(column.present < len(column) for column in target):
        missing = np.any([column.gaps for column in target], axis=0)
        if missing.all():
            raise UserError(f"No row of {source.name} has a value for {names(targets)}.")
        notes.append(f"Left out {count(int(missing.sum()), 'row')} with no {names(targets, 2)}.")
        kept = np.flatnonzero(~missing)
        inputs, target = [[column.take(kept) for column in columns] for columns in (inputs, target)]
        group = group and group.take(kept)
        images, hashes, sides = [None if part is None else part[kept] for part in (images, hashes, sides)]
    identifier = next((name for name, role in assigned.items() if role.type == "identifier"), None)
    return Selection(source, tuple(inputs), images, hashes, tuple(target), group, sides, identifier, tuple(notes))


def _targets(source: Source, settings: DataSettings, use: TargetUse, notes: list[str]) -> tuple[str, ...]:
    targets = roles.named_targets(source, settings)
    if targets or not use.needed:
        return targets
    if source.form == "array":
        raise UserError(f'{source.name} holds no array "y" to predict.')
    if source.files:
        raise UserError(
            f"The images in {source.name} have no labels: put each class in a folder, "
            'or set "target" to a part of the file name, such as "name_1".'
        )
    if not source.columns:
        raise UserError(f"{source.name} has images but no labels for them.")
    last = source.columns[-1].name
    notes.append(f"No target is named, so the last column, {quote(last)}, is predicted.")
    return (last,)


def stray_note(source: Source, column: Column) -> list[str]:
    """Names the cells of a column that are not of its type, and an NA that stands among codes such as EU."""
    strays = column.strays
    if not len(strays):
        return _na_note(column)
    if len(strays) == len(column):
        raise UserError(
            f"{quote(column.name)} in {source.name} should hold {column.kind}s, "
            f"but {source.place(0)} has {quote(column.text(0))}."
        )
    cells = [f"{quote(column.text(row))} in {source.place(row)}" for row in strays[:5]]
    return [
        f"{quote(column.name)} holds {column.kind}s, apart from {count(len(strays), 'cell')} "
        f"taken as missing: {some(cells + ['more'] * (len(strays) > 5), 6)}."
    ]


def _na_note(column: Column) -> list[str]:
    if column.written is None or column.numbers is not None or not len(rows := column.na_rows):
        return []
    if not all(1 < len(label) < 6 and label.isupper() for label in column.labels):
        return []
    return [
        f"{quote(column.name)} has NA in {count(len(rows), 'row')}, taken as missing: "
        'to train on it as a code, set the type to "category" by hand.'
    ]


def _code_note(column: Column) -> list[str]:
    if column.kind != "category" or column.numbers is None:
        return []
    alike = next((labels for labels in by_likeness(column.labels).values() if len(labels) > 1), None)
    return (
        [f"{quote(column.name)} has codes that are equal as numbers, and stay apart: {names(alike)}."] if alike else []
    )


def _gather(source: Source, column: Column, kind: Kind, notes: list[str], needed: bool = True) -> list[Column]:
    """A column of the source, and the same column of its test set if there is one."""
    name, first = column.name, column.as_kind(kind).settled()
    notes += stray_note(source, first)
    if first.unit != column.unit and first.unit:
        notes.append(unit_note(name, first.unit))
    if (test := source.test) is None:
        return [first]
    if (other := counterpart(source, test, name)) is None:
        if needed:
            raise UserError(f"The test set, {test.name}, has no column {quote(name)}.")
        notes.append(
            f"{test.name} has no column {quote(name)}, so rows related to training rows may flatter its score."
        )
        other = Column.of_labels(name, [""] * len(test))
    second = (other.with_na() if NA in first.labels else other).as_kind(kind).settled()
    second.require_unit(first.unit)
    notes += [f"In {test.name}, {note}" for note in stray_note(test, second)]
    return [first, second]


def _carried_down(group: Column, notes: list[str]) -> Column:
    """A group that is named only in its first row, as merged cells leave it, goes on through the blanks below."""
    if not (gaps := group.gaps).any() or gaps.all():
        return group
    told = f"{quote(group.name)} is blank in {count(int(gaps.sum()), 'row')}"
    if gaps[0] or 3 * gaps.sum() < len(group) or group.present > 1.5 * group.distinct:
        notes.append(f"{told}, which the split takes as related to no other.")
        return group
    notes.append(f"{told}, which the split keeps with the row above.")
    return replace(group, codes=group.stored[np.maximum.accumulate(np.arange(len(group)) * ~gaps)])


def _target(parts: list[list[Column]], source: Source, settings: DataSettings, use: TargetUse) -> list[Column]:
    if not (columns := list(map(joined, parts))):
        return []
    if len(columns) > 1:
        if settings.task == "classes" or use.classes:
            return [_flag(column, strict=settings.task != "values") for column in columns]
        return [_values(column) for column in columns]
    column = columns[0]
    is_label = column.kind == "category" or (source.labelled_classes and (column.name,) == source.target)
    if settings.task == "values" or not (settings.task == "classes" or is_label or use.classes):
        return [_values(column)]
    classes = joined([part.as_category(keep_strays=False) for part in parts[0]])
    distinct, present = len(classes.labels), classes.present
    if distinct == 1:
        advice = ": put each class in a folder, or name it in the files' names" * bool(source.files)
        raise UserError(f"{quote(column.name)} has only one class, {quote(classes.labels[0])}{advice}.")
    differ = distinct > 10 and distinct > 0.5 * present
    if not is_label and settings.task == "auto" and distinct > 20 and np.any(column.stored % 1 > 0):
        differ = True
    # A format's own labels are classes however few rows each has, but a part of a file name may just number the files.
    vouched = source.labelled_classes and not (source.files and distinct > 0.9 * present)
    if distinct > MAX_CLASSES or (differ and settings.task == "auto" and not vouched):
        advice = "choose another target" if column.kind == "category" else "use a squared loss to predict it"
        raise UserError(
            f"{quote(column.name)} has {distinct:,} different values in {count(present, 'row')}, "
            f"too many to be classes: {advice}."
        )
    return [classes]


def _values(column: Column) -> Column:
    if column.kind != "category":
        return column
    numbers = column.as_kind("number")
    if len(strays := numbers.strays):
        word = quote(column.text(strays[0]))
        raise UserError(f"{quote(column.name)} holds text such as {word}, so it cannot be predicted as a value.")
    return replace(numbers, codes=None)


def _flag(column: Column, strict: bool) -> Column:
    numbers = _values(column)
    if strict and not np.isin(numbers.stored[~numbers.gaps], (0, 1)).all():
        raise UserError(f"Several targets can be labels only if each is 0 or 1, and {quote(column.name)} is not.")
    return numbers

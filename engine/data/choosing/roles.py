"""Which columns are the target, the features and the group, and which are left out and why."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.data.column import Column
from engine.data.source import Source
from engine.data.words import count, names, quote
from engine.errors import UserError
from engine.nodes.settings import suggestion
from engine.nodes.source import ColumnType, DataSettings

FEW = 20
ROW_NUMBERS = "it numbers the rows"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid))$|[a-z](Id|ID)$|^(?i:id)[\W_]")
_UNNAMED = re.compile(r"unnamed.*|column_1|\.\.\.1", re.I)
_INDEX_NAME = re.compile(r"index|idx|level_0|rows?( ?names?)?", re.I)
_SERIAL_NAME = re.compile(r"(?i:(^|[\W_])(number|num|no|nr|code|ref)\.?)$|[a-z](Number|Num|No|Nr|Code)$")
_COUNTER_NAME = re.compile(rf"{_UNNAMED.pattern}|{_INDEX_NAME.pattern}|key|no\.?|nr\.?|#|.*id", re.I)


@dataclass(frozen=True)
class Role:
    column: Column
    type: ColumnType
    role: Literal["feature", "target", "group", "unused"]
    reason: str = ""
    """Why an unused column is left out, to follow "because"."""
    chosen: bool = False
    """The user asked for this role, so it needs no report."""


def find(source: Source, name: str, setting: str) -> str:
    """The column that a setting names: by its name, by its name in another case, or by its place from 1."""
    if name in source.by_name:
        return name
    alike = [known for known in source.by_name if loose(known) == loose(name)]
    if len(alike) == 1:
        return alike[0]
    if name.isdecimal() and len(name) < 7:
        if source.files and f"name_{name}" in source.by_name:
            return f"name_{name}"
        if not source.files and 1 <= int(name) <= len(source.columns):
            return source.columns[int(name) - 1].name
    hint = suggestion(name, source.by_name) or f" It has {names(list(source.by_name), 8) or 'no labels'}."
    raise UserError(f'{source.name} has no column {quote(name)}, which "{setting}" names.{hint}')


def loose(name: str) -> str:
    """A name without its case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", name.casefold())


def named_targets(source: Source, settings: DataSettings) -> tuple[str, ...]:
    """The target that the graph or the data's format names, which may be none."""
    written = [settings.target] if isinstance(settings.target, str) else settings.target or []
    return tuple(dict.fromkeys(find(source, name, "target") for name in written if name)) or source.target


def assign(source: Source, settings: DataSettings, targets: tuple[str, ...]) -> list[Role]:
    """A role for each column, in the file's order."""
    group = find(source, settings.group, "group") if settings.group else None
    features = {find(source, name, "features") for name in settings.features or ()}
    ignored = set(settings.ignore or ())
    overrides = settings.types or {}
    if both := [name for name in targets if name in features]:
        raise UserError(f"{quote(both[0])} is the target, so it cannot also be a feature.")
    if group in targets:
        raise UserError(f"{quote(group or '')} is the target, so it cannot also be the group.")
    for setting, written in ("ignore", ignored), ("types", overrides):
        for name in written:
            find(source, name, setting)
    ignored = {find(source, name, "ignore") for name in ignored}
    overrides = {find(source, name, "types"): kind for name, kind in overrides.items()}
    alone = len(source.columns) - len(targets) == 1 and source.images is None

    def role(column: Column) -> Role:
        name = column.name
        if overrides.get(name) == "category" and column.kind == "category":
            column = column.with_na()
        kind, reason = (overrides[name], "it is marked so") if name in overrides else guess(column, source)
        if (name in targets or name in features or alone) and kind in ("identifier", "text"):
            kind = column.kind if name not in overrides or not alone else kind
        if name in targets:
            return Role(column, kind, "target")
        if name == group and name not in features:
            return Role(column, kind, "group")
        if source.images is not None:
            return Role(column, kind, "unused", "only the images are learnt from", chosen=True)
        if name in ignored or (features and name not in features):
            return Role(column, kind, "unused", "it is not among the chosen features", chosen=True)
        if kind in ("identifier", "text"):
            return Role(column, kind, "unused", reason, chosen=name in overrides)
        return Role(column, kind, "feature")

    return [role(column) for column in source.columns]


def guess(column: Column, source: Source) -> tuple[ColumnType, str]:
    """A column's type, and for one that cannot be learnt from, why."""
    if source.form != "table" or column.kind == "date":
        return column.kind, ""
    if column.name in source.index and not (column.kind == "number" and np.any(column.packed[:1000] % 1 > 0)):
        return "identifier", ROW_NUMBERS
    if column.kind == "number":
        return _guess_number(column, source.has_header)
    present, distinct = column.present, column.distinct
    if not present:
        return "text", "it is empty"
    words = np.mean([len(label.split()) for label in column.some_labels(1000)])
    spread = f"{count(distinct, 'different value')} in {count(present, 'row')}"
    if (distinct > FEW and (distinct > 0.4 * present or words > 5)) or distinct == present >= FEW / 2:
        if words > 1.5 or distinct < 0.95 * present:
            return "text", f"it is free text ({spread})"
        return "identifier", f"it is an identifier ({spread})"
    if ID_NAME.search(column.name) and (distinct > FEW or distinct == present):
        return "identifier", f"it is an identifier ({spread})"
    return "category", ""


def _guess_number(column: Column, named: bool) -> tuple[ColumnType, str]:
    head = column.packed[:1000]
    if np.isnan(head).all() and column.gaps.all():
        return "text", "it is empty"
    if np.any(head % 1 > 0):
        return "number", ""
    if ID_NAME.search(column.name):
        if (distinct := column.distinct) > FEW or distinct == column.present:
            return "identifier", f"it is an identifier ({count(distinct, 'different value')})"
        return "category", ""
    if len(column) >= FEW / 2 and _COUNTER_NAME.fullmatch(column.name) and _numbers_rows(column, named):
        return "identifier", ROW_NUMBERS
    if _is_serial(column.name, float(head.min()), float(head.max())) and all_differ(column):
        return "identifier", f"it is an identifier ({count(len(column), 'different value')})"
    return "number", ""


def all_differ(column: Column) -> bool:
    """In enough rows for that to tell, and with none below 0."""
    head = column.packed[:1000]
    return FEW / 2 <= len(np.unique(head)) == len(head) and head.min() >= 0 and column.distinct == len(column)


def _is_serial(name: str, low: float, high: float) -> bool:
    """Account and card numbers are too long to be amounts, though times since 1970 can be as long."""
    is_time = any(0.9 * unit <= low and high <= 2.2 * unit for unit in (1e15, 1e18))
    return high < 10 * low and (low >= 1e7 if _SERIAL_NAME.search(name) else low >= 1e14 and not is_time)


def _numbers_rows(column: Column, named: bool) -> bool:
    """A table's index stays in its file when rows have been shuffled, sampled or joined, and may hint at the target."""
    values, distinct = column.stored, column.distinct
    if distinct == len(values) and values.min() in (0, 1) and np.ptp(values) == len(values) - 1:
        return True
    if not named:
        return False
    if _UNNAMED.fullmatch(column.name):
        return distinct > max(0.3 * len(values), FEW / 2 - 1) and values.min() >= 0
    is_sample = _INDEX_NAME.fullmatch(column.name) and distinct == len(values) and values.min() >= 0
    return bool(is_sample or np.all(np.diff(values) > 0))

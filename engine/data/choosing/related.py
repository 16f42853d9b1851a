"""Finding a column that tells which rows are related, such as one patient's visits. A split would leak them."""

import re
from collections.abc import Sequence

import numpy as np

from engine.data.choosing.roles import ROW_NUMBERS, Role
from engine.data.column import Column
from engine.data.source import Source
from engine.nodes.source import DataSettings

_NUMBER = r"[ _]?(id|no\.?|nr\.?|number|name|code|#)"
_GROUP_NAME = re.compile(
    rf"(?i)(patient|speaker|person|participant|user|customer|writer|author|student|household)({_NUMBER})?"
)
_VAGUE_NAME = re.compile(rf"(?i)(subj|subject|family|session|device|animal|group|specimen|pid)(?P<number>{_NUMBER})?")
"""A subject may be History, and a group the placebo's."""
_HEAD, _MOST_COLUMNS = 5000, 30
"""So many rows and columns are compared."""
_ALIKE = 0.8
_FEWEST_GROUPS, _FEWEST_MEASUREMENTS = 20, 3
_SMALL, _LARGE = 20, 100
"""Rows in a group."""


def likely_group(source: Source, settings: DataSettings, assigned: Sequence[Role]) -> str | None:
    """A column that names who or what the rows came from: many of them, each with several rows."""
    if settings.group or settings.split == "ordered":  # A group would overrule the order.
        return None
    label = next((role.column for role in assigned if role.role == "target"), None)
    others = [role for role in assigned if role.role != "target"]
    for role in others:
        column, is_folder = role.column, bool(source.files) and role.column.name in ("folder", "subfolder")
        named = _is_named(column) or (role.type == "identifier" and not source.files and role.reason != ROW_NUMBERS)
        if not (is_folder or named) or not _repeats(column):
            continue
        # Folders that are just the classes again would leave whole classes out of training.
        if not is_folder or label is None or column.distinct > label.distinct or _mixes(column, label):
            return column.name
    return _by_likeness(source, others, label) if label is not None and source.form in ("table", "images") else None


def _is_named(column: Column) -> bool:
    if vague := _VAGUE_NAME.fullmatch(column.name):
        return bool(vague["number"]) or (column.distinct >= _FEWEST_GROUPS / 2 and _are_codes(column))
    return _GROUP_NAME.fullmatch(column.name) is not None


def _are_codes(column: Column) -> bool:
    """Such as 17 or S017, where Nurse or Lyon says something of its own."""
    if column.kind != "category":
        return True
    return bool(
        np.mean([re.fullmatch(r"\D*\d[\w\-. ]*", label) is not None for label in column.some_labels(100)]) > 0.8
    )


def _repeats(column: Column) -> bool:
    return 4 <= column.distinct <= len(column) / 1.5


def _mixes(group: Column, label: Column) -> bool:
    return len(np.unique(np.stack([group.stored, label.stored]), axis=1).T) > len(group.labels)


def _by_likeness(source: Source, others: Sequence[Role], label: Column) -> str | None:
    """Whatever its name: its rows share their target, and it tells nothing but which rows belong together."""
    rows = np.arange(len(source) if source.files else min(len(source), _HEAD))
    numbers = [role.column.packed[rows].astype(float) for role in others[:_MOST_COLUMNS] if role.type == "number"]
    measurements = [values for values in numbers if len(np.unique(values)) >= _FEWEST_GROUPS]
    classes = label.distinct if label.kind == "category" else 0
    for role in others[:_MOST_COLUMNS]:
        column, is_word = role.column, role.column.kind == "category"
        if column.kind == "date" or (not _repeats(column) if is_word else np.any(column.packed[rows] % 1 > 0)):
            continue
        keys = column.packed[rows]
        known = rows[keys >= 0 if is_word else ~np.isnan(keys)]
        different, groups = np.unique(keys[known], return_inverse=True)
        if not max(_FEWEST_GROUPS, 2 * classes, len(known) / _LARGE) <= len(different) <= len(known) - _FEWEST_GROUPS:
            continue
        if _likeness(label.stored[known], groups, label.kind == "category") < _ALIKE:
            continue
        alike = [_likeness(values[known], groups, False) >= _ALIKE for values in measurements]
        # A column of numbers is among the measurements itself.
        shared = sum(alike) - (not is_word) >= max(_FEWEST_MEASUREMENTS, len(alike) / 2)
        small = len(known) <= _SMALL * len(different)
        if is_word:
            related = bool(source.files) or ((shared or small) if _are_codes(column) else (shared and small))
        else:
            related = shared or (small and _is_erratic(label.stored[known], groups, label.kind == "category"))
        if related and _repeats(column):
            return column.name
    return None


def _is_erratic(values: np.ndarray, groups: np.ndarray, are_codes: bool) -> bool:
    """Whether groups with neighbouring numbers are no more alike than others. Neighbouring ages or doses are."""
    firsts = values[np.unique(groups, return_index=True)[1]]
    pairs = np.repeat(np.arange(len(firsts) - 1), 2)
    return _likeness(np.column_stack([firsts[:-1], firsts[1:]]).ravel(), pairs, are_codes) < _ALIKE / 2


def _likeness(values: np.ndarray, groups: np.ndarray, are_codes: bool) -> float:
    """1 if each group has one value, and about 0 if rows of a group differ as much as any two rows do."""
    present = values >= 0 if are_codes else ~np.isnan(values)
    values, groups = values[present], groups[present]
    order = np.argsort(groups, kind="stable")
    together = groups[order[1:]] == groups[order[:-1]]
    if np.count_nonzero(together) < _FEWEST_GROUPS:
        return 0.0

    def unlike(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.mean(first != second if are_codes else np.abs(first - second)))

    anyhow = unlike(values, np.random.default_rng(0).permutation(values))
    return 1 - unlike(values[order[1:][together]], values[order[:-1][together]]) / anyhow if anyhow else 0.0

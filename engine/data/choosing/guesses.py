"""What a user would most likely choose: the target, and whether it is classes. Both can be overruled."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from engine.data.choosing import roles
from engine.data.column import Column
from engine.data.source import Source
from engine.nodes.source import DataSettings

SAMPLE = 100_000
"""In a longer column of numbers, the different values are counted among so many rows."""
_TARGET_WORDS = (
    "target label labels y outcome response",
    "survived churn churned fraud spam diagnosis attrition purchased",
    "class species variety result",
    "price quality demand sales charges mpg medv strength yield rating score value",
)
"""The surest first."""
_MANY_MEASUREMENTS, _MOST_NUMBERED = 10, 1000
_CLASS_WORDS = {"label", "labels", "class", "category", "species", "letter", "cluster"}


def some_values(column: Column) -> np.ndarray:
    """The different numbers in a column, or in a sample of a long one."""
    present = column.packed if column.missing == 0 else column.packed[~column.gaps]
    return np.unique(present[:: len(present) // SAMPLE + 1]).astype(np.float64)


def are_few(values: np.ndarray, rows: int) -> bool:
    """Whether `rows` with these different values look like codes."""
    return len(values) <= 10 and 2 * len(values) <= rows and not np.any(values % 1)


def likely_task(column: Column, source: Source) -> Literal["classes", "values"]:
    if column.kind == "category" or (source.labelled_classes and column.name in source.target):
        return "classes"
    head = np.unique(column.packed[:100])
    may_be = column.kind == "number" and are_few(head[~np.isnan(head)], column.present)
    if may_be and are_few(some_values(column), column.present):
        return "classes"
    is_named = _CLASS_WORDS & set(_words(column.name)) or (source.form == "array" and column.name in source.target)
    return "classes" if is_named and may_be_classes(column) and _is_even(column) else "values"


def may_be_classes(column: Column) -> bool:
    """Its values count up from 0 or 1, with several rows for each."""
    if column.kind != "number" or np.any(column.packed[:100] % 1 > 0) or not len(values := some_values(column)):
        return False
    in_a_row = values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
    return bool(in_a_row) and len(values) <= min(column.present / 5, _MOST_NUMBERED)


def _is_even(column: Column) -> bool:
    """An array's y has no name to go by. Counts and ages thin out towards their ends, and classes seldom do."""
    counts = np.unique(column.packed[~column.gaps], return_counts=True)[1]
    return column.name != "y" or bool(min(counts[0], counts[-1]) >= 0.25 * counts.mean())


def likely_target(source: Source, settings: DataSettings) -> tuple[str, ...]:
    """By its name if one stands out, and otherwise by its place. Empty if nothing could serve."""
    if source.files:
        return tuple(c.name for c in source.columns if 2 <= len(c.labels) <= len(source) / 2)[:1]
    taken = {settings.group, *(settings.features or ()), *(settings.ignore or ())}
    usable = [c for c in source.columns if c.name not in taken and roles.guess(c, source)[0] in ("number", "category")]
    usable = [column for column in usable if _varies(column)] or usable
    if not usable:
        return ()
    if source.has_header and (best := best_named(source.name, [column.name for column in usable])) is not None:
        return (usable[best].name,)
    # Many classic sets put their classes first, before a long row of measurements.
    first, *rest = usable
    leads = len(rest) >= _MANY_MEASUREMENTS and likely_task(first, source) == "classes"
    return (first.name if leads and all(likely_task(c, source) == "values" for c in rest) else usable[-1].name,)


def best_named(file: str, names: Sequence[str]) -> int | None:
    """The place of the name that sounds most like a target, and the last of equals."""
    subject = {word.removesuffix("s") for word in _words(file.partition(".")[0])}
    ranks = {place: rank for place, name in enumerate(names) if (rank := _rank(name, subject))}
    return min(reversed(ranks), key=ranks.__getitem__, default=None)


def _varies(column: Column) -> bool:
    if column.kind == "category":
        return column.distinct > 1
    return any(np.fmin.reduce(values) < np.fmax.reduce(values) for values in (column.packed[:100], column.packed))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _rank(name: str, subject: set[str]) -> int | None:
    """Lower for a likelier name: a word for a target alone, then the file's own name, then such a word among others."""
    words = _words(name)
    # Beside other words, "y" is a coordinate.
    found = set(words) - ({"y"} if len(words) > 1 else set())
    tier = next((place for place, known in enumerate(_TARGET_WORDS, 1) if found & set(known.split())), None)
    if len(words) == 1 and (tier or words[0].removesuffix("s") in subject):
        return tier or len(_TARGET_WORDS) + 1
    return tier and len(_TARGET_WORDS) + 1 + tier

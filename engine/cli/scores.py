"""Measures as a table for people."""

import math

from engine.cli.output import table
from engine.data.words import rounded_text
from engine.training.measures import Measures

_TITLES = {"balanced_accuracy": "balanced accuracy", "r2": "R²"}
MOST_RECALLS = 20


def _number(name: str, value: float) -> str:
    if not math.isfinite(value):
        return "–"
    if name == "r2":
        value = round(value, 4) or 0.0  # A constant guess misses 0 by rounding, on either side.
    return f"{value:,}" if name == "rows" else f"{value:.1%}" if "accuracy" in name else rounded_text(value)


def scores_text(splits: dict[str, Measures | None]) -> str:
    present = {title: measures for title, measures in splits.items() if measures}
    first = next(iter(present.values()))
    rows = [("", *present)]
    for name in (name for name, value in first.items() if not isinstance(value, dict)):
        rows.append((_TITLES.get(name, name), *(_number(name, m[name]) for m in present.values())))
        if name in first.get("baseline", {}):
            rows.append(("  of a constant guess", *(_number(name, m["baseline"][name]) for m in present.values())))
    for label in first["recall"] if 0 < len(first.get("recall", ())) <= MOST_RECALLS else ():
        rows.append((f"recall of {label}", *(_number("accuracy", m["recall"][label]) for m in present.values())))
    return table(rows)

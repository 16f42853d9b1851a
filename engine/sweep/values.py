"""The values to try for one setting, as a person types them: a list or a range."""

import json
import math
import re
from typing import Any

import numpy as np

from engine.data.words import quote
from engine.errors import UserError
from engine.nodes.settings import SettingInfo

MOST_VALUES = 1000
RANGE_STEPS = 5
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})\s*(?::\s*(\d{{1,9}})\s*)?(:\s*log)?")
_ITEM = re.compile(r'(?:"(?:\\.|[^"\\])*"|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\{[^{}]*\}|[^,])+')
"""Up to the next comma that is outside quotes and brackets."""


def parse_values(text: str, info: SettingInfo) -> tuple[Any, ...]:
    """`A,B,C`, each JSON or else text, or `LOW..HIGH[:COUNT][:log]`."""
    whole = "number" not in info.kinds and "integer" in info.kinds
    if found := _RANGE.fullmatch(text.strip()):
        return spread(float(found[1]), float(found[2]), found[3] and int(found[3]), log=bool(found[4]), whole=whole)
    items = [item.strip() for item in _ITEM.findall(text) if item.strip()]
    if not items:
        raise UserError(f'Give at least one value for "{info.name}".')
    if len(items) > MOST_VALUES:
        raise UserError(f"A setting can take at most {MOST_VALUES:,} values in one sweep.")
    values: list[Any] = []
    for item in items:
        if ".." in item and "text" not in info.kinds:
            raise UserError(f"{quote(text)} is not a range, such as 1..9, 0..1:5 or 0.001..1:4:log.")
        if re.fullmatch(r"-?0\d+", item) and "number" in info.kinds:
            raise UserError(f"Commas separate the values in {quote(text)}, so write decimals with a point.")
        if (value := _value(item, whole, info)) in values:
            advice = " Commas separate values, so write decimals with a point." * (item == "0" and not whole)
            raise UserError(f'{quote(item)} is listed twice for "{info.name}".{advice}')
        values.append(value)
    return tuple(values)


def _value(item: str, whole: bool, info: SettingInfo) -> Any:
    if re.fullmatch(_NUMBER, item):
        number = float(item)
        if not math.isfinite(number):
            raise UserError(f"{quote(item)} is too large a number.")
        return int(number) if number.is_integer() and (whole or item.lstrip("+-").isdecimal()) else number
    if item.lower() in ("true", "false"):
        return item.lower() == "true"
    if item.lower() in ("off", "none") and info.optional and item not in info.choices:
        return None
    try:
        return json.loads(item, parse_constant=str)
    except (ValueError, RecursionError):
        return item


def spread(low: float, high: float, steps: Any, *, log: bool, whole: bool) -> tuple[Any, ...]:
    """Both ends and the values between. Without `steps`: every whole number, every tenfold, or five values."""
    if not math.isfinite(high - low):
        raise UserError("The ends of this range are too large.")
    if log and min(low, high) <= 0:
        raise UserError("Both ends of a logarithmic range must be above zero.")
    if steps is None and log:
        steps = max(2, round(abs(math.log10(high) - math.log10(low))) + 1)
    elif steps is None:
        steps = round(abs(high - low)) + 1 if whole else RANGE_STEPS
    if not 1 <= steps <= MOST_VALUES:
        raise UserError(f"A range holds from 1 to {MOST_VALUES:,} values, and this one would hold {steps:,}.")
    exact = (np.geomspace if log else np.linspace)(low, high, steps).tolist()
    return tuple(dict.fromkeys(round(value) if whole else float(f"{value:.{3 if log else 10}g}") for value in exact))


def value_text(value: Any) -> str:
    """Short, and read back by `parse_values` as the same value."""
    if value is None:
        return "off"
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def suggested_values(info: SettingInfo, current: Any) -> list[Any]:
    """A first offer: the setting's choices, or values around the one that it has."""
    if "boolean" in info.kinds:
        return [False, True]
    number = current if isinstance(current, int | float) else 0
    if "integer" in info.kinds:
        counting = info.name in ("degree", "seed", "size", "stride", "padding", "dilation", "classes")
        middle = number or 16
        offers: list[Any] = (
            list(range(1, 10 if info.name == "degree" else 6))
            if counting
            else [max(1, round(middle * 2.0**power)) for power in range(-3, 3)]
        )
    elif "number" in info.kinds and info.maximum == 1:
        offers = [0, 0.1, 0.3, 0.5, 0.7, 0.9]
    elif "number" in info.kinds:
        factors = (0.03, 0.1, 0.3, 1, 3, 10)
        offers = [float(f"{number * factor:.3g}") for factor in factors] if number else [0, 1e-5, 1e-4, 1e-3, 0.01, 0.1]
    else:
        return list(info.choices) or [current] * (current is not None)
    low, high = -math.inf if info.minimum is None else info.minimum, info.maximum or math.inf
    return [value for value in dict.fromkeys(offers) if low <= value <= high]

"""A setting's value as text, and the values next to it for those who use the mouse."""

import json
import re
from typing import Any

from engine.errors import UserError
from engine.nodes.settings import SettingInfo

_NAMES = {"sgd": "SGD", "rmsprop": "RMSprop", "cpu": "CPU", "numpy": "NumPy", "cuda": "CUDA"}
MIXED = object()
"""The value of a setting on which the selected nodes differ."""
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([, ]\d{3})+")
_SIZES = (1, 2, 3, 4, 6, 8, 10, 12, 16, 24, 32, 48, 64, 128, 256, 512, 1024)
_SHARES = (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
_DECADES = tuple(float(f"{digit}e{power}") for power in range(-8, 8) for digit in (1, 3))


def text_of(info: SettingInfo, value: Any) -> str:
    if value is None or value is MIXED:
        return ""
    if isinstance(value, str):
        return value
    if "pair" in info.kinds and isinstance(value, list) and len(value) == 2:
        return "×".join(map(str, value))
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")


def value_of(info: SettingInfo, text: str) -> Any:
    """What the user means by this text, still to be checked. None is the default."""
    text = text.strip()
    if not text:
        return None
    if "text" in info.kinds:
        return text
    text = text.replace("−", "-")
    if text.lower() in info.choices:
        return text.lower()
    if info.optional and text.lower() in ("none", "off"):
        return None
    if {"pair", "list", "object"} & set(info.kinds):
        return _structure(info, text)
    if _GROUPED.fullmatch(text):
        if "number" in info.kinds:
            raise UserError(f"{text} could mean two numbers: write it with a decimal point, or with no separator.")
        text = re.sub("[, ]", "", text)
    if text.endswith("%") and isinstance(share := number(text[:-1].strip()), int | float):
        return share / 100
    return number(text.replace(",", "."))


def number(text: str) -> Any:
    """A whole number, a float or, if it is neither, the text."""
    if not _NUMBER.fullmatch(text):
        return text
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _structure(info: SettingInfo, text: str) -> Any:
    """JSON, or numbers with spaces, commas or × between them, and semicolons between rows."""
    if text[0] in "[{":
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise UserError('That is not a list such as [1, 2] or [[1, 2], [3, 4]], nor {"name": 1}.') from None
    rows = [[number(word) for word in re.split(r"[\s,×x]+", row.strip())] for row in text.strip(";").split(";")]
    if any(isinstance(value, str) for row in rows for value in row):
        return text
    if len(rows) > 1:
        return rows
    return rows[0][0] if len(rows[0]) == 1 and {"integer", "number"} & set(info.kinds) else rows[0]


def presets(info: SettingInfo) -> list[float]:
    """Values worth offering, of the size of the setting's default."""
    default = info.default if isinstance(info.default, int | float) else None
    values: tuple[float, ...]
    if "integer" in info.kinds:
        if default and default >= 100:
            values = tuple(digit * 10**power for power in range(5) for digit in (1, 2, 5))
        else:
            values = tuple(range(11)) if default is not None and default <= 5 else _SIZES
    elif "number" not in info.kinds:
        values = ()
    elif info.minimum is None:
        values = (-2, -1, -0.5, 0, 0.01, 0.1, 0.5, 1, 2, 10)
    elif info.maximum is not None and info.maximum <= 1:
        values = _SHARES
    elif info.maximum is not None:
        values = (0, *(value for value in sorted((*_DECADES, 0.2, 0.5, 2, 5, 20)) if value >= info.maximum / 1000))
    else:
        low, high = (default / 100, default * 300) if default else (1e-5, 1)
        values = (0, *(value for value in _DECADES if low * 0.99 <= value <= high * 1.01))
    return [value for value in values if _allows(info, value)]


def stepped(info: SettingInfo, value: Any, up: bool) -> Any:
    """The next value up or down: by one for small whole numbers, and otherwise along the presets."""
    if isinstance(value, list) and "pair" in info.kinds:
        return [stepped(info, side, up) for side in value]
    ladder = presets(info)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return next((step for step in ladder if step > 0), value)
    if "integer" in info.kinds and (value < 16 or ladder[-1] <= 10):
        ladder = [int(value) - 1, int(value) + 1]
    beyond = [step for step in ladder if (step > value if up else step < value)]
    result = (min if up else max)(beyond, default=value * 2 if up and value > 0 else value)
    return result if _allows(info, result) else value


def _allows(info: SettingInfo, value: float) -> bool:
    low = info.minimum is None or value > info.minimum or (value == info.minimum and not info.open_minimum)
    high = info.maximum is None or value < info.maximum or (value == info.maximum and not info.open_maximum)
    return low and high


def title_of(value: Any) -> str:
    """An optimiser or a device, spelled as a name."""
    return _NAMES.get(value, value.replace("_", " ").capitalize()) if isinstance(value, str) else str(value)

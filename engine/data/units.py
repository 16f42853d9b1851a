"""Numbers written with a unit or a currency: 12 kg, CHF 5.50."""

import re
from collections import Counter
from typing import TYPE_CHECKING

from engine.data.words import quote

if TYPE_CHECKING:
    import polars as pl

SIGNS = "$€£¥₹"
_WORD = r"[^\d\s.,()+\-−%<>=~#:_'\"/*]"
_AMOUNT = re.compile(
    rf"[(\-−]?(?P<before>{_WORD}+\.?)? ?[+\-−]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][+-]?\d+)?"
    rf"(?P<after> ?{_WORD}+[23]?(?:/{_WORD}+[23]?)?\.?)?[)-]?"
)
_CURRENCY = re.compile(
    rf"[A-Z]{{0,3}}[{SIGNS}₠-⃀฿]|(kr|Kr|zł|Kč|Ft|S?Fr|Rs|Rp)\.?|AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|CZK|DKK|EGP|EUR|GBP|HKD"
    "|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|NZD|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_NO_UNIT = re.compile("[A-Z]|st|nd|rd|th")
"""Right after a number, as in seat 12A."""
_ALIKE = {"EUR": "€", "GBP": "£", "USD": "$", "L": "l", "mL": "ml"}
_SAMPLE = 200


def units_in(text: "pl.Series", surely_numbers: bool = False) -> Counter[str]:
    """How often each unit occurs in a sample of the cells, with "" for those that have none.

    Any other word before a number than a currency makes a name, such as Room 12, unless the cells are `surely_numbers`.
    """

    def unit(cell: str) -> str:
        if len(cell) > 40 or not (found := _AMOUNT.fullmatch(cell)) or bool(found["before"]) == bool(found["after"]):
            return ""
        is_name = not _CURRENCY.fullmatch(found["before"]) if found["before"] else _NO_UNIT.fullmatch(found["after"])
        return "" if is_name and not surely_numbers else _singular((found["before"] or found["after"]).strip())

    return Counter(map(unit, text.gather_every(len(text) // _SAMPLE + 1).str.normalize("NFKC")))


def _singular(unit: str) -> str:
    """So that 1 day and 2 days have one unit, but not 1 m and 2 ms."""
    unit = unit.removesuffix(".")
    return re.sub(r"(?:(?<=ch|sh)e)?s$", "", unit) if len(unit) > 2 and unit.isalpha() else unit


def same_unit(first: str, second: str) -> bool:
    return _ALIKE.get(first, first) == _ALIKE.get(second, second)


def commonest(units: Counter[str]) -> str:
    return max(filter(None, units), key=units.__getitem__, default="")


def unit_note(name: str, unit: str) -> str:
    return f"{quote(name)} is read as numbers, without the unit {quote(unit)}."


def without_unit(text: "pl.Series", unit: str) -> "pl.Series":
    """Cells in another unit or currency are left unreadable."""
    written = re.escape(unit) + "(?:e?s)?" * (_singular(unit + "s") == unit) + r"\.?" * (unit not in SIGNS)
    bare = text.str.replace(rf"^([(+\-−]?){written} ?| ?{written}([)-]?)$", "${1}${2}")
    return bare.str.replace(f"[{SIGNS}]", "?")

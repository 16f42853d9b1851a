"""Numbers as programs and people write them."""

import numpy as np
import polars as pl

from engine.data.column import LOSES_DIGITS, SECONDS_A_DAY
from engine.data.tables.cells import NO_NUMBER, Cells, Conventions

NUMBER_LIKE = r"[(+\-−]?[$€£¥₹]? ?-?(\d{1,3}([\s'’]\d{3})+|\d+|[.,]\d+)([.,]\d+)*\.?([eE][+-]?\d+)? ?[%$€£¥₹]?[)-]?"
CLOCK = (
    r"(?P<sign>-)?(?:(?P<days>\d+) days?,? (?P<own_sign>[+-])?)?(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d))?(?:[.,](?P<fraction>\d+))? ?(?P<half>[AaPp][Mm])?"
)
"""A duration or a time of day."""
MARKS = {"point": ".", "comma": ","}
SAMPLE = 1000
FEW_STRAYS = 0.05
"""Up to this share of words in a column of numbers or dates are slips."""
_GROUPS = {"point": ",", "comma": "."}
EITHER_MARK = r"^\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*$"
_PATTERNS = {
    mark: rf"^[+-]?(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{2,3}})*[{group} '’]\d{{3}})?"
    rf"([{MARKS[mark]}]\d*)?([eE][+-]?\d+)?$"
    for mark, group in _GROUPS.items()
}


def read_numbers(text: pl.Series) -> dict[str, np.ndarray]:
    """The numbers under each decimal mark, NaN where a cell does not follow it."""
    if text.str.contains(f"^{CLOCK}$").any():
        seconds = _seconds(text)
        return {mark: np.where(np.isnan(seconds), numbers, seconds) for mark, numbers in _amounts(text).items()}
    return _amounts(text)


def _seconds(text: pl.Series) -> np.ndarray:
    """As in a spreadsheet, 1:30 is an hour and a half and 1:30.5 a minute and a half.

    Beside the likes of 1:02:10, the former is in doubt and not read.
    """
    parts = text.str.extract_groups(f"^{CLOCK}$").struct.unnest()
    numbers = parts.select("days", "hours", "minutes", "seconds", "0." + pl.col("fraction"))
    days, hours, minutes, seconds, fraction = numbers.select(pl.all().cast(pl.Float64, strict=False)).to_numpy().T
    half, sign, own = [parts[name].str.to_lowercase().fill_null("").to_numpy() for name in ("half", "sign", "own_sign")]
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    leading, is_lap = hours * 60 + minutes, np.isnan(seconds) & ~np.isnan(fraction)
    whole = np.where(is_lap, leading, 60 * leading + (0 if np.isnan(seconds).all() else seconds))
    # A sign before days is theirs alone: -1 day, 23:59:00 is a minute less than nothing.
    signs = [np.where(marks == "-", -1, 1) for marks in (sign, np.where(np.isnan(days), sign, own))]
    return signs[0] * np.nan_to_num(days) * SECONDS_A_DAY + signs[1] * (whole + np.nan_to_num(fraction))


def _as_fractions(numbers: np.ndarray, is_percent: np.ndarray) -> np.ndarray:
    """Among 5.1% and 6.3%, a 7.9 has lost its sign, while a 0.079 is a fraction already."""
    signed, bare = (np.abs(numbers[rows & (np.abs(numbers) > 0)]) for rows in (is_percent, ~is_percent))
    all_are = len(signed) and len(bare) and np.median(bare) > np.median(signed) / 10
    return numbers / np.where(is_percent | bool(all_are), 100, 1)


def _amounts(text: pl.Series) -> dict[str, np.ndarray]:
    is_percent = np.zeros(len(text), bool)
    if text.str.contains(r"[−(%$€£¥₹]|\d-$").any():
        is_percent = text.str.ends_with("%").fill_null(False).to_numpy()
        text = (
            text.str.replace("−", "-").str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2").str.replace_all(r" ?[%$€£¥₹] ?", "")
        )
    digits = text.str.replace_all("[ '’]", "")
    readings = {mark: _grouped(text, digits, mark).to_numpy() for mark in MARKS}
    if is_percent.any():
        readings = {mark: _as_fractions(numbers, is_percent) for mark, numbers in readings.items()}
    return {mark: np.where(np.isfinite(numbers), numbers, np.nan) for mark, numbers in readings.items()}


def _grouped(text: pl.Series, digits: pl.Series, mark: str) -> pl.Series:
    numbers = _cast(digits.str.replace_all(_GROUPS[mark], "", literal=True), mark)
    return pl.select(pl.when(text.str.contains(_PATTERNS[mark])).then(numbers)).to_series()


def _cast(text: pl.Series, mark: str) -> pl.Series:
    return (text if mark == "point" else text.str.replace(",", ".", literal=True)).cast(pl.Float64, strict=False)


def split(text: pl.Series, numbers: pl.Series) -> Cells:
    """The numbers, and beside them the text that gave none."""
    if numbers.null_count() == text.null_count():
        return Cells.of_numbers(numbers.to_numpy())
    unread = numbers.is_null() & text.is_not_null()
    return Cells(text.filter(unread), numbers.to_numpy(), unread.arg_true().to_numpy().astype(np.int64))


def plainly(text: pl.Series, mark: str) -> Cells:
    """Numbers with no separator of thousands, sign of currency or the like."""
    numbers = _cast(text, mark)
    if numbers.null_count() > text.null_count() and text.filter(numbers.is_null()).str.contains(r"^\s|\s$").any():
        numbers = _cast(text.str.strip_chars(), mark)
    if mark == "comma" and (pointed := text.str.contains(".", literal=True)).any():
        numbers = numbers.set(pointed.fill_null(False), None)
    return split(text, numbers)


def only_slips(cells: Cells) -> bool:
    """Whether the text beside the numbers is just gaps and a few words, none of them a number in another style."""
    if not len(cells.text) or cells.text.is_in(NO_NUMBER).all():
        return True
    words = trimmed(cells.text)
    words = words.filter(~words.is_in(NO_NUMBER))
    few = len(words) <= FEW_STRAYS * int(np.count_nonzero(~np.isnan(cells.parsed)))
    return few and not words.str.normalize("NFKC").str.contains(f"^({NUMBER_LIKE})$").any()


def trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.strip_chars("\0") if text.str.contains(r"^[\s\x00]|[\s\x00]$").any() else text


def sure_numbers(text: pl.Series, conventions: Conventions) -> Cells | None:
    """The quick way through a column of numbers in one style that leaves no room for doubt. None for any other."""
    head = text.head(SAMPLE)
    if not head.str.contains(r"^\s*[+-]?[.,]?\d[^:/]*$").any() or head.str.contains(LOSES_DIGITS).any():
        return None
    for mark in MARKS:
        if _is_numeric(first := plainly(head, mark)):
            cells = first if len(text) <= SAMPLE else plainly(text, mark)
            return cells if _is_numeric(cells) and _is_proved(text, cells, mark, conventions) else None
    for mark in MARKS:
        proves = head.str.contains(_PATTERNS[mark]) & ~head.str.contains(_PATTERNS[_other(mark)])
        if proves.any() and _is_numeric(split(head, _grouped(head, head, mark))):
            if _is_numeric(cells := split(text, _grouped(text, text, mark))):
                conventions.proved.add(mark)
                return cells
            break
    return None


def _other(mark: str) -> str:
    return "comma" if mark == "point" else "point"


def _is_numeric(cells: Cells) -> bool:
    return only_slips(cells) and not np.isnan(cells.parsed).all()


def _is_proved(text: pl.Series, cells: Cells, mark: str, conventions: Conventions) -> bool:
    """Whether the column has no marks, or shows that its marks do not separate thousands."""
    for part in text.head(SAMPLE), text:
        numeric = part.clone().scatter(cells.rows[cells.rows < len(part)], None) if len(cells.rows) else part
        marked = numeric.filter(numeric.str.contains(MARKS[mark], literal=True))
        if len(marked) and not marked.str.contains(EITHER_MARK).all():
            conventions.proved.add(mark)
            return True
    return not len(marked) or (mark == "point" and is_machine_made(trimmed(text), conventions))


def is_machine_made(text: pl.Series, conventions: Conventions) -> bool:
    """In a comma-separated file 1.234 is a decimal, unless it stands among the likes of 852 and 1.200."""
    if not conventions.comma_separated or conventions.decimal == "comma" or text.str.contains(",").any():
        return False
    return not (text.str.contains(r"^-?\d{2,3}$").any() and text.str.contains(r"\.\d\d0$").any())

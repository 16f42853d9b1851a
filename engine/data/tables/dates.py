"""Dates and times as people write them, counted in days since 1970."""

import numpy as np
import polars as pl

from engine.data.column import SECONDS_A_DAY
from engine.data.tables.cells import NO_NUMBER

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
_TIME = (
    r"(?:,? +|T|:)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
_WEEKDAY = r"(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
FIRST_YEAR = 1940
"""A year of two digits is one of the hundred from this on. A fixed rule reads a row alone as it does among many."""
SHORT_YEAR = rf"^(\d{{1,2}}([-/.]\d{{1,2}}[-/.]|[-. ]*{_MONTH}[-. ]*)\d\d([ :,]|$)|{_MONTH}[-. ]+\d\d$)"
DATE_LIKE = (
    rf"({_WEEKDAY})?(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|(19|20)\d\d-\d\d|\d\d{_MONTH}\d{{2,4}}|"
    rf"({_DAY}[-. ]+)?{_MONTH}[-., ]+({_DAY},? )?\d{{2,4}})"
    rf"({_TIME})?"
)
# What a date looks like once its separators are hyphens, and its format. `{}` is the day and month in either order.
_FORMATS = (
    (r"\d{4}-\d{1,2}-\d{1,2}", "%Y-%m-%d"),
    (r"\d{1,2}-\d{1,2}-\d{4}", "{}-%Y"),
    (r"\d{1,2}-[a-z]{3}-\d{4}", "%d-%b-%Y"),
    (r"[a-z]{3}-\d{1,2}-\d{4}", "%b-%d-%Y"),
)
_STANDARD = [
    (rf"\d{{4}}-\d\d-\d\d{between}([01]\d|2[0-3]):[0-5]\d:[0-5]\d{zone}", f"%Y-%m-%d{between}%H:%M:%S{zone}")
    for between, zone in ((" ", ""), ("T", ""), ("T", "Z"))
]
_SPREADSHEET_1970 = 25_569


def read_dates(text: pl.Series) -> dict[str, np.ndarray]:
    """The dates under each order of day and month, NaN where a cell does not follow it."""
    if (standard := _standard(text)) is not None:
        return {"day_first": standard, "month_first": standard}
    frame = pl.DataFrame({"text": text})
    distinct = frame.unique().drop_nulls()
    clock = pl.col("text").str.extract_groups(f"{_TIME}$").struct

    def part(name: str) -> pl.Expr:
        return clock.field(name).cast(pl.Float64, strict=False).fill_null(0)

    half = clock.field("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "pm"))
    zone = (part("zone_hour") * 60 + part("zone_minute")) * pl.when(clock.field("sign") == "-").then(-1).otherwise(1)
    seconds = (hour * 60 + part("minute") - zone) * 60 + part("second")
    day = (
        pl.col("text")
        .str.replace(f"{_TIME}$", "")
        .str.replace(f"^{_WEEKDAY}", "")
        .str.to_lowercase()
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"([a-z]{3})[a-z]*", "-$1-")
        .str.replace_all(r"[-/., ]+", "-")
        .str.strip_prefix("-")
        .str.replace(r"^([a-z]{3}-\d\d)$", "01-$1")
        .str.replace(rf"^(\d\d?-\w+-)([{FIRST_YEAR // 10 % 10}-9]\d)$", "${1}19$2")
        .str.replace(r"^(\d\d?-\w+-)(\d\d)$", "${1}20$2")
        .str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
        .str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
        .str.replace(r"^([a-z]{3}-\d{4})$", "01-$1")
    )
    distinct = distinct.with_columns(day=day, time=seconds / SECONDS_A_DAY)
    serial = pl.col("text").str.extract(r"^(\d{5}(?:\.\d+)?)$").cast(pl.Float64, strict=False) - _SPREADSHEET_1970
    readings = {}
    for order, day_and_month in ("day_first", "%d-%m"), ("month_first", "%m-%d"):
        tries = [
            pl.col("day").str.extract(f"^({shape})$").str.to_date(form.format(day_and_month), strict=False)
            for shape, form in _FORMATS
        ]
        days = distinct.select("text", days=pl.coalesce(pl.coalesce(tries).cast(pl.Int32) + pl.col("time"), serial))
        readings[order] = frame.join(days, on="text", how="left", maintain_order="left")["days"].to_numpy()
    return readings


def _standard(text: pl.Series) -> np.ndarray | None:
    """The quick way through a column that holds only gaps and moments as programs write them."""
    head = text.head(100)
    for shape, form in _STANDARD:
        if head.str.contains(f"^{shape}$").any() and (text.str.contains(f"^{shape}$") | text.is_in(NO_NUMBER)).all():
            moments = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            days, rest = np.divmod(moments.to_physical().to_numpy() / 1e6, SECONDS_A_DAY)
            return (pl.Series(days) + pl.Series(rest) / SECONDS_A_DAY).to_numpy()
    return None

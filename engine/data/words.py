"""Pieces of the sentences that the data layer writes."""

from collections.abc import Sequence


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def quote(text: str) -> str:
    """A user's text on one line, cut to a length that fits in a sentence."""
    line = " ".join(text.split())
    return f'"{line if len(line) <= 60 else line[:59] + "…"}"'


def some(items: Sequence[str], limit: int = 5) -> str:
    """`a, b and c`, or the first few and how many more there are."""
    shown = list(items[:limit])
    if len(items) > limit:
        shown.append(f"{len(items) - limit:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def names(items: Sequence[str], limit: int = 5) -> str:
    return some([quote(item) for item in items], limit)


def rounded_text(value: float, digits: int = 4) -> str:
    """To so many digits, but with larger numbers up to 10¹² in full."""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def number_text(value: float) -> str:
    """The shortest text that reads back as `value`, with no `.0` on whole numbers."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e18 else repr(value)

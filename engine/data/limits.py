"""How much data may be read."""

from engine.errors import UserError
from engine.machine import require_room

MAX_VALUES = 1_000_000_000
"""The most numbers that a data set may hold, as read and once encoded."""
MAX_COLUMNS = 20_000
TEXT_BYTES = 16
"""For a cell of text, beside its letters."""
_VALUE_BYTES = 8 + 4
"""As read, and as encoded."""
_ROW_BYTES = 100
"""For hashing and splitting."""


def check_size(values: int, what: str, advice: str = "", *, each: float = 8) -> None:
    """`each` is the bytes that a value takes."""
    if values > MAX_VALUES:
        raise UserError(f"{what} would hold {values:,} values, and the limit is {MAX_VALUES:,}{advice}.")
    require_room(int(values * each), what, advice)


def check_width(width: int, what: str) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"{what} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def check_table(rows: float, width: int, text: float, name: str, advice: str = "") -> None:
    """With what follows the reading too, so that a refusal comes at once. `text` is a row's bytes beside numbers."""
    check_size(int(rows * width), name, advice, each=_VALUE_BYTES + (text + _ROW_BYTES) / max(width, 1))

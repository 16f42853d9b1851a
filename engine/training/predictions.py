"""Predictions as a table, for a file or a panel."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from engine.data.encoding.encode import Encoded
from engine.training.answers import decisions, in_user_units, probabilities
from engine.training.network import Network

Columns = list[tuple[str, Sequence[Any] | np.ndarray]]
_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?\d*\.?\d+(?:[eE][-+]?\d+)?$)[=+\-@]")


def prediction_columns(network: Network, encoded: Encoded, raw: np.ndarray) -> Columns:
    reading, schema = network.readout, network.encoder.schema
    columns: Columns = [] if encoded.ids is None else [(encoded.id_name or "id", encoded.ids)]
    raw = np.asfortranarray(raw.reshape(len(raw), -1))  # Sums along short rows are several times faster by columns.
    usable = np.isfinite(raw).all(axis=1)
    chances = () if reading.task == "values" else probabilities(reading, raw).T.astype(raw.dtype)
    if reading.task == "classes":
        columns.append(("prediction", np.where(usable, np.array(schema.classes, object)[decisions(reading, raw)], "")))
        columns += zip((f"probability_{name}" for name in schema.classes), chances, strict=True)
    else:
        values = decisions(reading, raw) if reading.task == "labels" else output_values(network, raw)
        named = reading.target == (network.analysis.input, "y") and len(schema.targets) == values.shape[1]
        names = list(schema.targets) if named else [str(place + 1) for place in range(values.shape[1])]
        titles = ["prediction"] if len(names) == 1 else [f"prediction_{name}" for name in names]
        columns += zip(titles, values.T, strict=True)
        if reading.task == "labels":
            columns += zip((f"probability_{name}" for name in names), chances, strict=True)
    warnings = list(encoded.warnings)
    for row in np.flatnonzero(~usable):
        warnings[row] = "; ".join(filter(None, [warnings[row], "the network's output is not a finite number"]))
    return [*columns, ("warning", warnings)]


def output_values(network: Network, raw: np.ndarray) -> np.ndarray:
    """In the user's units. Scaled values come back in float64, less the digits below the network's precision."""
    center, scale = network.units
    if not np.any(center) and np.all(scale == 1):
        return raw
    decimals = np.finfo(raw.dtype).precision + 1 - int(np.floor(np.log10(np.min(scale))))
    return in_user_units(network, raw).round(decimals).reshape(raw.shape)


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def csv_text(columns: Columns) -> str:
    """A number has the fewest digits that tell it from its neighbours in its own type."""
    import polars as pl

    def series(column: Sequence[Any] | np.ndarray) -> pl.Series:
        if isinstance(column, np.ndarray) and column.dtype.kind in "fiu":
            return pl.Series(column)
        with suppress(TypeError, UnicodeError):  # Unless it is all plain text, each different cell is looked at.
            text = pl.Series(list(column), dtype=pl.String)
            if not text.str.contains(r"^[\s\x1c-\x1f=+\-@]").any():
                return text.replace("", None)
        written = {cell: _cell(cell) for cell in set(column)}
        return pl.Series(list(map(written.__getitem__, column)), dtype=pl.String)

    def lines(parts: Iterable[Sequence[Any] | np.ndarray]) -> str:
        frame = pl.DataFrame({str(place): series(part) for place, part in enumerate(parts)})
        return frame.write_csv(include_header=False)

    return lines([title] for title, _ in columns) + lines(column for _, column in columns)


def _cell(cell: Any) -> str | None:
    """None for a blank, which Polars would put in quotes."""
    if isinstance(cell, str):
        return as_text(cell).encode(errors="backslashreplace").decode() or None
    return None if cell is None else str(cell)

"""Predictions as a table, for a file or a panel."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.data.encode import Encoded
from engine.training.answers import decisions, in_user_units, probabilities
from engine.training.network import Network

Columns = list[tuple[str, Sequence[Any] | np.ndarray]]
_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?\d*\.?\d+(?:[eE][-+]?\d+)?$)[=+\-@]")


def prediction_columns(network: Network, encoded: Encoded, raw: np.ndarray) -> Columns:
    reading, schema = network.readout, network.encoder.schema
    columns: Columns = [] if encoded.ids is None else [(encoded.id_name or "id", encoded.ids)]
    usable = np.isfinite(raw.reshape(len(raw), -1)).all(axis=1)
    if reading.task == "classes":
        columns.append(("prediction", np.where(usable, np.array(schema.classes, object)[decisions(reading, raw)], "")))
        columns += zip((f"probability_{name}" for name in schema.classes), probabilities(reading, raw).T, strict=True)
    else:
        values = decisions(reading, raw) if reading.task == "labels" else in_user_units(network, raw)
        named = reading.target == (network.analysis.input, "y") and len(schema.targets) == values.shape[1]
        names = list(schema.targets) if named else [str(place + 1) for place in range(values.shape[1])]
        titles = ["prediction"] if len(names) == 1 else [f"prediction_{name}" for name in names]
        columns += zip(titles, values.T, strict=True)
        if reading.task == "labels":
            columns += zip((f"probability_{name}" for name in names), probabilities(reading, raw).T, strict=True)
    warnings = list(encoded.warnings)
    for row in np.flatnonzero(~usable):
        warnings[row] = "; ".join(filter(None, [warnings[row], "the network's output is not a finite number"]))
    return [*columns, ("warning", warnings)]


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def csv_text(columns: Columns, digits: int = 9) -> str:
    def cells(column: Sequence[Any] | np.ndarray) -> list[Any]:
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            return list(map(f"%.{digits}g".__mod__, column.tolist()))
        written = {cell: as_text(cell) if isinstance(cell, str) else cell for cell in set(column)}
        return list(map(written.__getitem__, column))

    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(as_text(title) for title, _ in columns)
    writer.writerows(zip(*(cells(column) for _, column in columns), strict=True))
    return out.getvalue()

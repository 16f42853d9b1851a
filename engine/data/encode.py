"""Encoding new data for a trained model: a file, a typed row or a picture."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from engine.data.encoder import Encoder
from engine.data.progress import Progress, silent
from engine.data.read import read_path
from engine.data.transform import category_codes, matrix
from engine.nodes.source import DataSettings


@dataclass(frozen=True)
class Encoded:
    x: np.ndarray
    y: np.ndarray | None
    """As in `Dataset`. None unless labels were asked for."""
    ids: list[str] | None
    """Each row's identifier or file name, if the data has any."""
    id_name: str
    warnings: list[str]
    """One for each row, "" for none."""
    notes: tuple[str, ...] = ()
    unknown: int = 0
    """Labelled rows that were left out because the model has never seen their class."""


def encode_file(
    encoder: Encoder,
    path: Path | str,
    *,
    labelled: bool,
    dtype: DTypeLike = np.float32,
    progress: Progress | None = None,
) -> Encoded:
    source = read_path(Path(path), DataSettings(), progress or silent)
    if source.images is not None:
        x = source.images
    else:
        x = matrix(encoder.inputs, [source.by_name[c.name].as_kind(c.kind) for c in encoder.inputs], dtype)
    y = None
    if labelled:
        target = [source.by_name[c.name].as_kind(c.kind) for c in encoder.outputs]
        y = (
            category_codes(encoder.outputs[0], target[0])
            if encoder.schema.classes
            else matrix(encoder.outputs, target, dtype)
        )
    return Encoded(x, y, None, "", [""] * len(x))

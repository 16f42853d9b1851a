"""Data that is ready to train on: encoded, and split into training, validation and test rows."""

from dataclasses import dataclass

import numpy as np

from engine.data.column import Column
from engine.data.encoding.encoder import Encoder
from engine.ir.schema import Schema


@dataclass(frozen=True)
class Dataset:
    x: np.ndarray
    """`[rows, *schema.x_shape]`, C-contiguous: floats, or for images the uint8 or uint16 that was read."""
    y: np.ndarray | None
    """Classes: int32 `[rows]`. Values: floats `[rows, *schema.y_shape]`, scaled as the encoder says."""
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    """Each split is an int64 array of row numbers in file order, and may be empty."""
    encoder: Encoder
    fingerprint: str
    """Changes with the data, the columns in use or the split, but not with painted points."""
    notes: tuple[str, ...] = ()
    """A sentence for each decision taken on the user's behalf."""
    plotted: tuple[Column, ...] = ()
    """The features and the target as they were read, where they are few enough for points to be erased."""
    erased: tuple[np.ndarray, ...] = ()
    """The training rows and the validation rows that were erased, perhaps only after they had served."""
    painted: int = 0
    """So many of the last rows are painted points."""

    def served(self) -> list[np.ndarray]:
        """The training rows and the validation rows, erased ones included."""
        sides = [self.train, self.validation]
        return list(map(np.union1d, sides, self.erased)) if self.erased else sides

    @property
    def schema(self) -> Schema:
        return self.encoder.schema

"""The settings of a graph's `training` block."""

from typing import Literal

import numpy as np

from engine.nodes.settings import Amount, Count, Settings, setting

Optimizer = Literal["sgd", "momentum", "nesterov", "rmsprop", "adam", "normal_equations"]


class Training(Settings):
    optimizer: Optimizer = setting("adam", "How gradients become changes to the weights.")
    learning_rate: Amount = setting(0.01, "The size of each change.")
    momentum: float = setting(0.9, "The share of its speed that momentum or Nesterov keeps.", ge=0, lt=1)
    schedule: Literal["constant", "step", "cosine"] = setting(
        "constant", "Step divides the rate by 10 after each third of the epochs. Cosine eases it to zero."
    )
    batch_size: Count | Literal["all"] = setting(32, "How many rows each step learns from.")
    epochs: int = setting(200, "How many times to go through the training rows.", ge=0, le=1_000_000_000)
    shuffle: bool = setting(True, "Take the rows in a new order every epoch.")
    seed: int = setting(0, "Picks the starting weights, the order of rows and all noise.", ge=0, le=2**31 - 1)
    l1: Amount = setting(0.0, "λ for the penalty λ‖W‖₁, which drives small weights to zero.")
    l2: Amount = setting(0.0, "λ for the penalty λ‖W‖², which keeps weights small.")
    patience: Count | None = setting(
        None, "Stop after this many epochs with no better validation loss, and go back to the best weights."
    )
    precision: Literal["float32", "float64"] = setting("float32", "The floating-point type of all the numbers.")

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("float64" if self.optimizer == "normal_equations" else self.precision)

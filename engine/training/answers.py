"""Turns a prediction's raw values into classes, probabilities, or values in the user's units."""

import numpy as np

from engine.graph.readout import Readout
from engine.training.network import Network


def probabilities(reading: Readout, raw: np.ndarray) -> np.ndarray:
    """[rows, classes], or [rows, labels]. Under a hinge or squared loss they rank well but are not calibrated."""
    scores = raw.reshape(len(raw), -1).astype(np.float64)
    with np.errstate(all="ignore"):
        if reading.link == "softmax":
            chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        else:
            chances = np.exp(-np.logaddexp(0, -scores)) if reading.link == "sigmoid" else scores.clip(0, 1)
        if reading.task == "labels":
            return chances
        if chances.shape[1] == 1:
            return np.hstack([1 - chances, chances])
        total = chances.sum(axis=1, keepdims=True)
        return np.where(total == 0, 1 / chances.shape[1], chances / total)


def decisions(reading: Readout, raw: np.ndarray) -> np.ndarray:
    """Each row's class number, or its 0 or 1 for each label."""
    scores = raw.reshape(len(raw), -1)
    above = (scores > (0.5 if reading.link == "none" else 0)).astype(np.int64)
    if reading.task == "labels":
        return above
    return above[:, 0] if scores.shape[1] == 1 else scores.argmax(axis=1)


def in_user_units(network: Network, raw: np.ndarray) -> np.ndarray:
    """[rows, values]"""
    center, scale = network.units
    return raw.reshape(len(raw), -1).astype(np.float64) * scale + center

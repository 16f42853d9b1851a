"""How good a network is on some labelled rows, beside the best constant guess."""

from typing import Any

import numpy as np

from engine.backends.base import Rows
from engine.training.answers import decisions, in_user_units
from engine.training.network import Network

Measures = dict[str, Any]


def measure(network: Network, data: Rows, order: np.ndarray, baseline: tuple[float, ...] = ()) -> Measures | None:
    """In prediction mode. `baseline` is `RunState.baseline`. None for no rows."""
    if not len(order):
        return None
    measures: Measures = {
        "rows": len(order),
        "loss": network.score(data, order)[0] if network.analysis.losses else np.nan,
    }
    if network.readout.target is None:
        return measures
    with np.errstate(all="ignore"):
        if network.readout.task == "classes":
            return measures | _of_classes(network, confusion(network, data, order))
        of_y = network.readout.target == (network.analysis.input, "y")
        return measures | _of_values(network, data, order, baseline if of_y else ())


def confusion(network: Network, data: Rows, order: np.ndarray) -> np.ndarray:
    """Counts, with a row for each true class and a column for each predicted one."""
    reading, count = network.readout, len(network.encoder.schema.classes)
    assert reading.target is not None
    counts = np.zeros((count, count), np.int64)
    for raw, target in network.batches((reading.prediction, reading.target), data, order):
        np.add.at(counts, (target.argmax(axis=1), decisions(reading, raw)), 1)
    return counts


def _of_classes(network: Network, counts: np.ndarray) -> Measures:
    schema, present = network.encoder.schema, counts.sum(axis=1)
    recall = np.diag(counts) / present
    commonest = int(np.argmax(schema.class_counts or present))
    return {
        "accuracy": float(np.trace(counts) / counts.sum()),
        "balanced_accuracy": float(np.nanmean(recall)),
        "recall": dict(zip(schema.classes, recall.tolist(), strict=True)),
        "baseline": {"accuracy": float(present[commonest] / counts.sum())},
    }


def _of_values(network: Network, data: Rows, order: np.ndarray, baseline: tuple[float, ...]) -> Measures:
    """R² is the mean over outputs, as in scikit-learn. Without a training mean, the rows' own mean stands in."""
    reading, rows = network.readout, len(order)
    assert reading.target is not None
    mean = sum(in_user_units(network, y).sum(axis=0) for (y,) in network.batches((reading.target,), data, order)) / rows
    guess = in_user_units(network, np.array([baseline]))[0] if baseline else mean
    sums: Any = 0
    for raw, target in network.batches((reading.prediction, reading.target), data, order):
        truth = in_user_units(network, target)
        if reading.task == "labels":
            terms = [decisions(reading, raw) == (truth > 0.5), (guess > 0.5) == (truth > 0.5)]
        else:
            miss, guess_miss = in_user_units(network, raw) - truth, guess - truth
            terms = [miss**2, abs(miss), guess_miss**2, abs(guess_miss), (truth - mean) ** 2]
        sums = sums + np.array([np.sum(term, axis=0) / rows for term in terms])
    if reading.task == "labels":
        return {"accuracy": float(sums[0].mean()), "baseline": {"accuracy": float(sums[1].mean())}}
    varies = sums[4] > 1e-24 * mean**2

    def scores(squared: np.ndarray, absolute: np.ndarray) -> Measures:
        r2 = float((1 - squared[varies] / sums[4][varies]).mean()) if varies.any() else np.nan
        return {"mse": float(squared.mean()), "mae": float(absolute.mean()), "r2": r2}

    return scores(sums[0], sums[1]) | {"baseline": scores(sums[2], sums[3])}

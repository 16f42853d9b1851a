"""The two models that a candidate has to beat, as graphs that go through the same folds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.data.dataset import Dataset
from engine.graph.analysis import Analysis
from engine.graph.document import Graph, Node, Wire
from engine.graph.readout import readout
from engine.nodes.loss import Loss, ResidualLoss, SquaredLoss
from engine.sweep.request import Candidate, with_settings

STEPS = 2000
BATCH = 64
MOST_SOLVED = 2e9
"""Rows × features², up to which least squares is solved exactly."""


def baselines(analysis: Analysis, losses: Sequence[Loss]) -> list[Candidate]:
    """None for a graph that predicts something other than the data's target, as an autoencoder does."""
    reading, schema = readout(analysis), analysis.schema
    assert schema is not None and analysis.input is not None
    if reading.target != (analysis.input, "y"):
        return []
    usual = {"values": SquaredLoss.kind, "classes": "softmax_loss", "labels": "logistic_loss"}[reading.task]
    kind, settings = usual, dict[str, Any]()
    if len(losses) == 1:
        # Least squares stands for any loss of the miss: the yardstick then scores it by that loss.
        kind = SquaredLoss.kind if isinstance(losses[0], ResidualLoss) else losses[0].kind
        settings = {} if kind == SquaredLoss.kind else losses[0].written() | {"factor": 1.0}
    data = {**analysis.graph[analysis.input].settings, "scale": "auto"}
    data["task"] = "classes" if schema.classes else "values"

    def graph(layer: dict[str, Any], **training: Any) -> Graph:
        nodes = (("data", "input", data), ("layer", "affine", {"units": "auto", **layer}), ("loss", kind, settings))
        ends = (("data", "x", "layer", "x"), ("layer", "out", "loss", "prediction"), ("data", "y", "loss", "target"))
        made = Graph(
            (Node(id, id, type, written, order=place) for place, (id, type, written) in enumerate(nodes)),
            (Wire(end[:2], end[2:], place) for place, end in enumerate(ends)),
        )
        made.training = training
        return made

    rows, features = schema.rows, math.prod(schema.x_shape)
    if kind == SquaredLoss.kind and rows * features**2 <= MOST_SOLVED:
        linear = graph({}, optimizer="normal_equations")
    else:
        linear = graph(
            {"init": "zeros"},
            learning_rate=min(0.1, 0.3 / math.sqrt(features)),
            schedule="cosine",
            batch_size=BATCH,
            epochs=min(500, max(10, STEPS * BATCH // rows)),
        )
    constant = graph({"init": "zeros", "frozen": True}, precision=analysis.training.dtype.name)
    return [Candidate({}, constant, "constant"), Candidate({}, linear, "linear")]


def for_fold(baseline: Candidate, dataset: Dataset) -> Graph:
    """The baseline's graph, with the settings that depend on a fold's training rows."""
    if baseline.role == "constant":
        return _with_best_guess(baseline.graph, dataset)
    if baseline.graph["loss"].type == SquaredLoss.kind:
        return baseline.graph
    # scikit-learn's default penalty, C = 1. Without one, classes that can be separated have no best weights.
    return with_settings(baseline.graph, "training", l2=0.5 / len(dataset.train))


def _with_best_guess(constant: Graph, dataset: Dataset) -> Graph:
    """The constant baseline, set to the mean of the training rows or to the shares of their classes."""
    assert dataset.y is not None
    targets, kind, classes = dataset.y[dataset.train], constant["loss"].type, len(dataset.schema.classes)
    if classes:
        mean = np.bincount(targets, minlength=classes) / len(targets)
    else:
        mean = targets.mean(axis=0, dtype=np.float64).ravel()
    share = mean.clip(1e-6, 1 - 1e-6)
    odds = np.log(share / (1 - share))[1 if classes == 2 else 0 :]
    bias = {"softmax_loss": np.log(share), "logistic_loss": odds, "hinge_loss": mean - 0.5}.get(kind, mean)
    return with_settings(constant, "layer", bias=bias.tolist())

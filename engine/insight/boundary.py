"""The numbers behind the decision boundary, and the fitted curve or surface."""

import pickle
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.insight.plane import Axes, Plane, plane_of, sample
from engine.insight.query import Context, Query
from engine.training.answers import in_user_units, probabilities
from engine.training.equation import equations
from engine.training.network import Network
from engine.training.run import Run

SIDE = 96
LINE_POINTS = 400


@dataclass(frozen=True)
class Points:
    plane: Plane
    classes: tuple[str, ...]
    target: str
    splits: dict[str, tuple[np.ndarray, np.ndarray]]
    """For "training" and "validation": places in the plane, and class numbers or values in the user's units."""
    thinned: bool

    def same_as(self, other: "Points") -> bool:
        return pickle.dumps(self) == pickle.dumps(other)


@dataclass(frozen=True)
class Response:
    extent: np.ndarray
    values: np.ndarray
    """[cells…, classes] of probabilities, or [cells…] of the first target's values. Lines have one axis of cells."""
    equations: list[str]


def placed(dataset: Dataset, plane: Plane, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if dataset.y is None:
        targets = np.zeros(len(rows))
    elif dataset.schema.classes:
        targets = dataset.y[rows]
    else:
        first = dataset.y.reshape(len(dataset.y), -1)[rows, 0].astype(np.float64)
        targets = first * dataset.encoder.y_scale.flat[0] + dataset.encoder.y_center.flat[0]
    return plane.place(dataset.x[rows]), targets


def points(dataset: Dataset, plane: Plane) -> Points:
    schema, (own, painted) = dataset.schema, np.split(dataset.train, [len(dataset.train) - dataset.painted])
    shown = {"training": np.append(sample(own), sample(painted)), "validation": sample(dataset.validation)}
    splits = {name: placed(dataset, plane, rows) for name, rows in shown.items()}
    thinned = sum(len(targets) for _, targets in splits.values()) < len(dataset.train) + len(dataset.validation)
    return Points(plane, schema.classes, schema.targets[0] if schema.targets else "target", splits, thinned)


def response(run: Run, plane: Plane, grid: np.ndarray) -> Response:
    if not has_boundary(run.network):
        raise UserError(run.obstacle or "The network's output does not have the target's size, so it has no boundary.")
    return response_of(run.network, plane, grid)


def has_boundary(network: Network) -> bool:
    return network.readout.target == (network.analysis.input, "y")


def response_of(network: Network, plane: Plane, grid: np.ndarray) -> Response:
    raw = network.predict(grid)
    cells = (len(grid),) if len(plane.titles) == 1 else (SIDE, SIDE)
    if network.readout.task == "classes":
        values = probabilities(network.readout, raw).astype(np.float32).reshape(*cells, -1)
    else:
        labels = network.readout.task == "labels"
        values = (probabilities(network.readout, raw) if labels else in_user_units(network, raw))[:, 0].reshape(cells)
    return Response(plane.extent, values, equations(network))


def grid_of(plane: Plane) -> np.ndarray:
    return plane.grid(LINE_POINTS if len(plane.titles) == 1 else SIDE)


@dataclass(frozen=True)
class PointsQuery(Query):
    follows_weights = False
    axes: Axes = None

    def answer(self, context: Context) -> Points:
        return points(context.dataset, plane_of(context.dataset, self.axes))


@dataclass(frozen=True)
class ResponseQuery(Query):
    axes: Axes = None

    @cached_property
    def _grids(self) -> list[tuple[Dataset, Plane, np.ndarray]]:
        """The grid for the latest data, which is the same from frame to frame."""
        return []

    def answer(self, context: Context) -> Response:
        run = context.run
        if not self._grids or self._grids[0][0] is not run.dataset:
            plane = plane_of(run.dataset, self.axes)
            self._grids[:] = [(run.dataset, plane, grid_of(plane).astype(run.device.dtype))]
        return response(run, *self._grids[0][1:])

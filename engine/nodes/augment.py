"""Random changes to training images."""

import math

import numpy as np

from engine.errors import UserError
from engine.ir.arithmetic import copy, linear
from engine.ir.builder import Operand, constant
from engine.ir.formula import Expr, cos, floor, formula, sin, where
from engine.ir.schema import shape_text
from engine.ir.values import Value
from engine.nodes.base import Emitter, Lowered, NodeType, Signal, Site
from engine.nodes.settings import Size, pair, setting

KNOTS = 5
"""An elastic warp moves a grid of this many points a side, and everything between them smoothly."""


@formula
def whole_number(chance: Expr, count: Expr, lowest: Expr) -> Expr:
    return floor(chance * count) + lowest


@formula
def coin(chance: Expr) -> Expr:
    return where(chance < 0.5, -1, 1)


@formula
def zoomed_cosine(angle: Expr, zoom: Expr, mirror: Expr) -> Expr:
    return mirror * cos(angle) / zoom


@formula
def zoomed_sine(angle: Expr, zoom: Expr, mirror: Expr) -> Expr:
    return mirror * sin(angle) / zoom


@formula
def coordinate(down: Expr, by_down: Expr, across: Expr, by_across: Expr, centre: Expr) -> Expr:
    return down * by_down + across * by_across + centre


class Augment(NodeType):
    """Shows each training image a little changed every time. Predicting takes only the centre crop."""

    kind = "augment"
    title = "Augment"
    category = "Data"
    synonyms = ("augmentation", "distort", "jitter", "transform", "flip", "crop")
    headline = ("shift", "rotate")

    flip: bool = setting(False, "Mirror half of the images, left to right.")
    shift: int = setting(0, "Move by up to this many pixels each way.", ge=0, le=65_536)
    crop: Size | None = setting(None, "Cut out a random piece of this size.")
    rotate: float = setting(0.0, "Turn by up to this many degrees each way.", ge=0, le=180)
    zoom: float = setting(0.0, "Enlarge or shrink by up to this share.", ge=0, lt=1)
    elastic: float = setting(0.0, "Warp smoothly, by up to this many pixels.", ge=0, le=65_536)

    def signal(self, site: Site) -> Signal:
        channels, height, width = site.image()
        if site.learned:
            raise UserError("Augment passes no gradient, so it must come before any layer that trains.")
        crop = pair(self.crop or [height, width])
        if crop[0] > height or crop[1] > width:
            raise UserError(f"A {shape_text(crop)} crop does not fit in a {height}×{width} image.")
        return Signal((channels, *crop))

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), size = inputs, self.signal(site).shape[1:]
        places = np.indices(size, dtype=float)[:, None]
        if op.training and any((self.flip, self.shift, self.crop, self.rotate, self.zoom, self.elastic)):
            return op.sample(x, *self._random_coordinates(op, x, places)), None
        if size == x.shape[1:]:
            return x.view(x.shape), None
        centred = (constant(places[axis] + (x.shape[axis + 1] - size[axis]) // 2) for axis in (0, 1))
        return op.sample(x, *(op.map(copy, grid, shape=grid.shape) for grid in centred)), None

    def _random_coordinates(self, op: Emitter, x: Value, places: np.ndarray) -> list[Value]:
        """For each output pixel, how far down and across the input to read."""
        size = places.shape[2:]

        def within(reach: float, purpose: str, middle: float = 0.0) -> Value:
            return op.map(linear, op.random((1,), purpose), 2 * reach, middle - reach)

        angle, zoom = within(math.radians(self.rotate), "rotate"), within(self.zoom, "zoom", 1)
        mirror: Operand = op.map(coin, op.random((1,), "flip")) if self.flip else 1
        matrix = [
            [op.map(zoomed_cosine, angle, zoom, 1), op.map(zoomed_sine, angle, zoom, mirror)],
            [op.map(zoomed_sine, angle, zoom, -1), op.map(zoomed_cosine, angle, zoom, mirror)],
        ]
        down, across = (constant(places[axis] - (size[axis] - 1) / 2) for axis in (0, 1))
        coordinates = []
        for axis, (by_down, by_across) in enumerate(matrix):
            choices = x.shape[axis + 1] - size[axis] + 2 * self.shift + 1
            lowest = (size[axis] - 1) / 2 - self.shift
            centre = op.map(whole_number, op.random((1,), f"shift {axis}"), choices, lowest)
            if self.elastic:
                centre = op.map(linear, self._warp(op, places, axis), self.elastic, centre)
            coordinates.append(op.map(coordinate, down, by_down, across, by_across, centre))
        return coordinates

    @staticmethod
    def _warp(op: Emitter, places: np.ndarray, axis: int) -> Value:
        """A smooth random field between −1 and 1."""
        knots = op.map(linear, op.random((1, KNOTS, KNOTS), f"elastic {axis}"), 2, -1)
        grids = (constant(grid * (KNOTS - 1) / max(grid.max(), 1)) for grid in places)
        return op.sample(knots, *(op.map(copy, grid, shape=grid.shape) for grid in grids))

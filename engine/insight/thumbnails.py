"""What each unit responds to: over the input plane for points and tables, and as filters and maps for images."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.backends.base import Rows
from engine.errors import UserError
from engine.graph.document import End
from engine.insight.boundary import Points, points
from engine.insight.examples import pictures, signed, to_pictures
from engine.insight.plane import Plane, plane_of, sample
from engine.insight.probe import kept, output_of, rows_within, weights_of
from engine.insight.query import Context, Query
from engine.insight.words import unit_names
from engine.nodes.layers import Layer
from engine.training.run import Run

MOST_TILES = 16
MOST_BARS = 32
SIDE, LARGE_SIDE = 20, 72
MOST_PIXELS, LARGE_PIXELS = 32, 256
MOST_DOTS = 250
FRAME_MULTIPLY_ADDS = 5e9
"""A network that needs more than this for one frame gets no thumbnails."""


@dataclass(frozen=True)
class Tiles:
    kind: Literal["maps", "pictures", "curves", "bars", "points", "loss"]
    values: np.ndarray
    """Maps are [units, height, width], top row first, and curves [units, places], from −1 to 1. Pictures are RGB
    bytes. Bars are [units]. Points are [rows, (across, up, target)], and a loss is [(training, validation), places],
    from 0 to 1; a class target is its number."""
    units: int = 0
    """How many there are in all."""
    classes: bool = False


@dataclass(frozen=True)
class CloseUp:
    title: str
    caption: str
    tiles: list[Tiles]
    """Side by side, each of one unit."""
    points: Tiles | None = None
    """To draw over a map."""


def weight_tiles(run: Run, key: str, units: slice, most_side: int = LARGE_PIXELS) -> Tiles | None:
    """A layer's weights as images, if it reads an image whose channels can be shown together."""
    analysis = run.analysis
    if not isinstance(analysis.types[key], Layer):
        return None
    end = analysis.sources[key][0]
    while len(analysis.signals[end].shape) == 1 and analysis.graph[end[0]].type in ("flatten", "dropout"):
        end = analysis.sources[end[0]][0]
    image, weights = analysis.signals[end].shape, weights_of(run.network, (key, "weight"))
    if len(image) != 3:
        return None
    shown = weights[units].reshape(-1, *(image if weights.ndim == 2 else weights.shape[1:]))
    if shown.shape[1] not in (1, 3):
        return None
    shown = signed(_thinned(shown, most_side))
    if shown.shape[1] == 1:
        return Tiles("maps", shown[:, 0], len(weights))
    return Tiles("pictures", to_pictures(shown / 2 + 0.5), len(weights))


def _thinned(images: np.ndarray, most_side: int) -> np.ndarray:
    skip = -(-max(images.shape[-2:]) // most_side)
    return images[..., ::skip, ::skip]


def _plane(run: Run) -> Plane:
    return kept(run, "plane", lambda: plane_of(run.dataset))


def _grid(run: Run, side: int) -> Rows:
    """Any target is a stand-in, for graphs that read it on the way."""

    def build() -> Rows:
        plane, y = _plane(run), run.dataset.y
        x = plane.grid(side if len(plane.titles) == 2 else 2 * side)
        return run.network.rows(x, None if y is None else np.zeros((len(x), *y.shape[1:]), y.dtype))

    return kept(run, f"grid {side}", build)


def _responses(run: Run, ends: tuple[End, ...], side: int, example: int) -> list[np.ndarray]:
    images = run.dataset.x.ndim == 4
    if rows_within(run.analysis, FRAME_MULTIPLY_ADDS) < (2 if images else side * side):
        raise UserError("This network is too large to draw live.")
    if images:
        return run.network.compute(ends, run.data, _example(run, example))
    return run.network.compute(ends, _grid(run, side))


def _example(run: Run, example: int) -> np.ndarray:
    return run.dataset.train[[example % len(run.dataset.train)]]


def _tiles(run: Run, values: np.ndarray, units: slice, side: int, most_pixels: int) -> Tiles:
    if run.dataset.x.ndim == 4:
        if values.ndim == 4 and values[0, 0].size > 1:
            return Tiles("maps", signed(_thinned(values[0, units], most_pixels)), values.shape[1])
        return Tiles("bars", signed(values.reshape(1, -1)[:, :MOST_BARS])[0], values.size)
    by_unit = values.reshape(len(values), -1).T
    if len(_plane(run).titles) == 1:
        return Tiles("curves", signed(by_unit[units]), len(by_unit))
    return Tiles("maps", signed(by_unit[units].reshape(-1, side, side)[:, ::-1]), len(by_unit))


def unit_maps(run: Run, ends: tuple[End, ...]) -> list[np.ndarray | None]:
    """Every unit's map at each port, if the data has a plane."""
    if run.dataset.x.ndim == 4 or len(_plane(run).titles) == 1:
        return [None] * len(ends)
    return [_tiles(run, values, slice(None), SIDE, 0).values for values in _responses(run, ends, SIDE, 0)]


def dots(found: Points, most: int) -> Tiles:
    """The training rows in a unit square. Over a single feature, up is the target."""
    places, targets = found.splits["training"]
    chosen = sample(np.arange(len(places)), most)
    low, high = found.plane.extent.T
    places, targets = (places[chosen] - low) / (high - low), targets[chosen]
    level = (targets - targets.min()) / (np.ptp(targets) or 1)
    up = places[:, 1] if places.shape[1] == 2 else 0.1 + 0.8 * level
    return Tiles("points", np.c_[places[:, 0], up, targets if found.classes else level], classes=bool(found.classes))


def _data_tiles(run: Run, example: int) -> Tiles:
    if run.dataset.x.ndim == 4:
        return Tiles("pictures", pictures(run.dataset, _example(run, example)), 1)
    return kept(run, "dots", lambda: dots(points(run.dataset, _plane(run)), MOST_DOTS))


def _loss_tiles(run: Run) -> Tiles:
    history = run.progress.history.points
    losses = np.array([history[place] for place in sample(np.arange(len(history)), 48)]).reshape(-1, 6)[:, [2, 4]].T
    return Tiles("loss", losses / (losses[np.isfinite(losses)].max(initial=0) or 1))


@dataclass(frozen=True)
class ThumbnailsQuery(Query):
    interval = 1 / 10
    keys: tuple[str, ...]
    example: int = 0
    """Which training image the feature maps are of."""

    def answer(self, context: Context) -> dict[str, Tiles]:
        run = context.run
        analysis, first = run.analysis, slice(MOST_TILES)
        # Always the same ports, so that scrolling the canvas builds no new program.
        inner = [key for key in analysis.active if key != analysis.input and key not in analysis.losses]
        ends = tuple(output_of(analysis, key) for key in inner)
        values = dict(zip(inner, _responses(run, ends, SIDE, self.example), strict=True)) if ends else {}
        tiles = {}
        for key in self.keys:
            if key == analysis.input:
                tiles[key] = _data_tiles(run, self.example)
            elif key in analysis.losses and not run.solves:
                tiles[key] = _loss_tiles(run)
            elif key in values and analysis.sources[key]:
                filters = weight_tiles(run, key, first, MOST_PIXELS)
                tiles[key] = filters or _tiles(run, values[key], first, SIDE, MOST_PIXELS)
        return tiles


@dataclass(frozen=True)
class CloseUpQuery(Query):
    interval = 1 / 20
    key: str
    unit: int
    example: int = 0

    def answer(self, context: Context) -> CloseUp:
        run = context.run
        analysis, images, end = run.analysis, run.dataset.x.ndim == 4, output_of(run.analysis, self.key)
        name, unit = analysis.graph[self.key].id, slice(self.unit, self.unit + 1)
        if self.key == analysis.input:
            caption = "The feature maps are of this image." if images else _axes_text(_plane(run))
            return CloseUp(name, caption, [_data_tiles(run, self.example)])
        if self.key in analysis.losses:
            together = ", of all the losses together" * (len(analysis.losses) > 1)
            return CloseUp(name, f"Training and validation loss so far{together}.", [_loss_tiles(run)])
        values = _responses(run, (end,), LARGE_SIDE, self.example)[0]
        tiles, filters = _tiles(run, values, unit, LARGE_SIDE, LARGE_PIXELS), weight_tiles(run, self.key, unit)
        if self.unit >= tiles.units:
            raise UserError("That unit is gone.")
        own = values[0, self.unit] if images else values.reshape(len(values), -1)[:, self.unit]
        span = f"{own.min():.3g}" if own.size == 1 else f"from {own.min():.3g} to {own.max():.3g}"
        label = unit_names(analysis, end, self.unit + 1)[-1]
        title = f"{name}, {'unit ' if label == str(self.unit) else ''}{label}: {span.replace('-', '−')}"
        if not images:
            return CloseUp(
                title, _axes_text(_plane(run)), [tiles], _data_tiles(run, 0) if tiles.kind == "maps" else None
            )
        if filters and tiles.kind == "bars":
            return CloseUp(title, "Its weights, laid out as the image.", [filters])
        if filters:
            return CloseUp(title, "The filter, and its response to the input's image.", [filters, tiles])
        return CloseUp(title, "The response to the input's image.", [tiles])


def _axes_text(plane: Plane) -> str:
    return ", ".join(f"{way}: {title}" for way, title in zip(("Across", "up"), plane.titles, strict=False)) + "."

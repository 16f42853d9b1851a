"""The few kinds of chart that the views' answers come as. Each has a caption that says what it shows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chart:
    caption: str
    titles: tuple[str, str]
    """Across, then up."""


@dataclass(frozen=True)
class Matrix(Chart):
    values: np.ndarray
    """Signed numbers [rows, columns], top row first."""
    columns: list[str]
    rows: list[str]


@dataclass(frozen=True)
class Sheet(Chart):
    """Small images, laid out by the view. The first title says what each one is."""

    values: np.ndarray
    """Numbers from −1 to 1 [images, height, width], or RGB bytes."""
    names: list[str]
    columns: int | None = None


@dataclass(frozen=True)
class Bars(Chart):
    names: list[str]
    series: dict[str, np.ndarray]
    logarithmic: bool = False


@dataclass(frozen=True)
class Histogram(Chart):
    edges: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Lines(Chart):
    x: np.ndarray
    series: dict[str, np.ndarray]


@dataclass(frozen=True)
class Scatter(Chart):
    places: np.ndarray
    groups: np.ndarray
    """Each point's place in `legend`."""
    legend: tuple[str, ...]
    names: list[str]
    guide: tuple[float, float] | None = None
    """The slope and height of a line on which perfect points would lie."""
    labelled: bool = False


@dataclass(frozen=True)
class Tree(Chart):
    leaves: list[str]
    heights: np.ndarray
    places: np.ndarray
    """Both [joins, 4]: the corners of each bracket, with leaf `i` at place `i`."""

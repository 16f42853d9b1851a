"""What a node type states, and what it is given to state it with."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from engine.errors import UserError
from engine.ir import random
from engine.ir.builder import Builder
from engine.ir.schema import Schema, Shape, shape_text
from engine.ir.values import Value
from engine.nodes.settings import Settings

Category = Literal["Data", "Layers", "Activations", "Maths", "Shape", "Losses", "Other"]
Squash = Literal["sigmoid", "softmax", "votes"]
Gradients = Iterator[tuple[Value, Value]]
"""Pairs of an input or weight and its share of the gradient."""
Lowered = tuple[Value, Callable[[Value], Gradients] | None]
"""A node's output, and the function that passes the output's gradient back."""


@dataclass(frozen=True)
class Port:
    name: str
    kind: Literal["values", "target", "prediction"] = "values"
    """A `target` output may not be wired straight to a `prediction` input."""
    many: bool = False


@dataclass(frozen=True)
class Signal:
    """What is known of a wire before any number flows."""

    shape: Shape
    names: tuple[str, ...] = ()
    """A name for each feature, while they are still the user's columns or plain functions of them."""
    columns: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    """Set on one-hot classes."""
    squash: Squash | None = None
    """Set on probabilities, by what made them."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Site:
    """A node's place in its graph."""

    inputs: tuple[Signal, ...]
    schema: Schema
    fit: Shape | None = None
    """The output that would fit the target."""
    rectified: bool = False
    """The next activation is of the ReLU family."""
    learned: bool = False
    """Something upstream has weights that train."""

    @property
    def shape(self) -> Shape:
        return self.inputs[0].shape

    def image(self) -> tuple[int, int, int]:
        if len(self.shape) != 3:
            raise UserError(f"This needs an image, but gets a row of {shape_text(self.shape)} values.")
        return self.shape[0], self.shape[1], self.shape[2]


@dataclass(frozen=True, eq=False)
class Weight:
    """An array that a node keeps in the run, and how it starts."""

    shape: Shape
    start: np.ndarray | float = 0.0
    draw: Literal["uniform", "normal"] | None = None
    spread: float = 0.0
    """The standard deviation of a draw."""
    role: Literal["parameter", "statistic", "memory"] = "parameter"
    """Only parameters are counted and have gradients. A memory is filled from the training rows."""
    frozen: bool = False
    penalized: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def trains(self) -> bool:
        return self.role == "parameter" and not self.frozen


def typed(name: str, written: Any, shape: Shape | None = None) -> np.ndarray:
    """Numbers typed into a setting. One number fills the whole shape, and axes of length 1 may be left out."""
    try:
        array = np.array(written)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "if" or not array.size or not np.isfinite(array).all():
        raise UserError(f'"{name}" must be a number, or lists of numbers with rows of equal length.')
    array = array.astype(np.float64)
    if shape is None or array.ndim == 0:
        return array
    if array.squeeze().shape != tuple(side for side in shape if side != 1):
        raise UserError(f'"{name}" must be {shape_text(shape)} numbers, not {shape_text(array.shape)}.')
    return array.reshape(shape)


@dataclass
class Emitter(Builder):
    """A builder that also knows the mode and the current node's weights."""

    training: bool
    seed: int = 0
    single_row: bool = False
    weights: dict[str, Value] = field(default_factory=dict)
    scores: dict[Value, Value] = field(default_factory=dict)
    """For the output of a sigmoid or softmax, its input."""
    shown: list[tuple[Value, Value]] = field(default_factory=list)
    """Gradients that are reported but not passed on, because a loss reached past that value."""

    def __post_init__(self) -> None:
        super().__init__()

    def random(self, shape: Shape, purpose: str) -> Value:
        return self.uniform(shape, random.stream(self.seed, self.node, purpose))


class NodeType(Settings):
    """A node type. Its fields are its settings, so an instance is one node's checked settings."""

    kind: ClassVar[str]
    """The `type` in a graph file."""
    title: ClassVar[str]
    category: ClassVar[Category]
    formula: ClassVar[str] = ""
    """In LaTeX."""
    synonyms: ClassVar[tuple[str, ...]] = ()
    headline: ClassVar[tuple[str, ...]] = ()
    """The one or two settings that a card shows."""
    inputs: ClassVar[tuple[Port, ...]] = (Port("x"),)
    outputs: ClassVar[tuple[Port, ...]] = (Port("out"),)

    @classmethod
    def summary(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    def signal(self, site: Site) -> Signal:
        """The shape rule. Raises `UserError` if the inputs do not fit."""
        return Signal(site.shape)

    def weights(self, site: Site) -> dict[str, Weight]:
        return {}

    def multiply_adds(self, site: Site) -> int:
        """For one row's forward pass."""
        return 0

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        """Write the forward instructions. The function returned writes the backward ones."""
        raise NotImplementedError


def reshaped(x: Value, shape: Shape) -> Lowered:
    """Pass a value on as it is, under this shape."""

    def backward(dy: Value) -> Gradients:
        yield x, dy.view(x.shape)

    return x.view(shape), backward

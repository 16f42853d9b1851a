"""Fitted preprocessing: everything needed to turn a user's row into a model's input, and its output back."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from engine.data.images.depths import Depth
from engine.errors import UserError
from engine.ir.schema import Schema, Shape
from engine.nodes.source import DateOrder, DecimalMark

_MAX_WIDTH = 100_000_000


@dataclass(frozen=True)
class Coding:
    """How one column becomes numbers: `(value − center) / scale`, or one 0/1 feature for each category."""

    name: str
    kind: Literal["number", "category", "date"] = "number"
    center: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    """The training mean, which stands in for a gap."""
    low: float | None = None
    high: float | None = None
    """The range of the training rows, if known. Dates count days since 1970."""
    categories: tuple[str, ...] = ()
    commonest: str = ""
    """The category of the most training rows, if known."""
    rare: bool = False
    """The training rows held more categories than these."""
    blanks: bool = False
    """Some training rows had no category, so the net has learned what a gap means."""
    unit: str = ""
    """The unit or currency that the training numbers were written with."""

    @property
    def features(self) -> tuple[str, ...]:
        if self.kind == "category":
            return tuple(f"{self.name}={category}" for category in self.categories)
        return (self.name,)


@dataclass(frozen=True)
class Pixels:
    """The form in which a model's images are stored."""

    storage: Literal["uint8", "uint16", "float"] = "float"
    white: float = 1.0
    """The stored value of full brightness."""
    border: float | None = None
    """The mean brightness at the edge of the training images, from 0 to 1: dark for MNIST."""
    columns: tuple[str, ...] = ()
    table_shape: Shape = ()
    """The pixels' columns and the image that they form before any resizing, if the images came from a table."""
    channels_last: bool = False
    depths: tuple[Depth, ...] = ()
    """The depths of the training pictures, if they were files."""

    @property
    def background(self) -> float | None:
        """The `border`, if it is nearly black or white."""
        return self.border if self.border is not None and abs(self.border - 0.5) > 0.4 else None


@dataclass(frozen=True)
class Encoder:
    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(allow_inf_nan=False)

    schema: Schema
    inputs: tuple[Coding, ...] = ()
    """One for each column that the model reads. Empty for images."""
    outputs: tuple[Coding, ...] = ()
    """One for each target column."""
    pixels: Pixels | None = None
    layout: tuple[str, ...] = ()
    """Every column of the training table, in order: a file with no header is matched to it by position."""
    named: bool = True
    """False if the training data did not name its columns."""
    identifier: str | None = None
    """The column that tells rows apart, to repeat beside predictions."""
    encoding: str | None = None
    date_order: DateOrder = "auto"
    decimal: DecimalMark = "auto"
    """The training file's conventions, which settle what a later file leaves in doubt."""
    source_rows: int = 0
    """How long the training file was, by which it is known again after rows have been added. 0 if unknown."""

    @classmethod
    def plain(cls, schema: Schema) -> "Encoder":
        """No preprocessing: numbers pass as they are, and picture files run from 0 to 1."""
        outputs: tuple[Coding, ...] = ()
        if schema.classes:
            outputs = (Coding((*schema.targets, "label")[0], "category", categories=schema.classes),)
        elif schema.y_shape is not None:
            outputs = tuple(map(Coding, schema.targets or numbered("y", math.prod(schema.y_shape))))
        if len(schema.x_shape) == 3:
            return cls(schema, outputs=outputs, pixels=Pixels(), named=False)
        columns = schema.features or numbered("x", math.prod(schema.x_shape))
        return cls(schema, tuple(map(Coding, columns)), outputs, layout=columns, named=bool(schema.features))

    def to_json(self) -> dict[str, Any]:
        return _adapter().dump_python(self, mode="json")

    @classmethod
    def from_json(cls, written: Any) -> "Encoder":
        try:
            encoder = _adapter().validate_python(written)
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))[:80]}: {first['msg']}".removeprefix(": ")
        else:
            fault = encoder._fault()
        if fault:
            raise UserError(f"The model's preprocessing is damaged ({fault}).")
        return encoder

    def _fault(self) -> str:
        schema = self.schema
        shapes = [schema.x_shape, schema.y_shape or (1,)]
        if any(not shape or min(shape) < 1 or math.prod(shape) > _MAX_WIDTH for shape in shapes):
            return "a shape is impossible"
        if any(coding.scale <= 0 for coding in self.inputs + self.outputs):
            return "a scale is not positive"
        if (self.pixels is not None) != (len(schema.x_shape) == 3):
            return "its input is neither a row nor an image"
        if self.pixels is None:
            width = sum(len(coding.features) for coding in self.inputs)
            if width != math.prod(schema.x_shape) or {len(schema.features), len(schema.columns)} - {0, width}:
                return "its columns do not match its input"
        elif (
            len(schema.gain) not in (0, schema.x_shape[0])
            or len(schema.offset) != len(schema.gain)
            or min((*schema.gain, self.pixels.white, *(depth.factor for depth in self.pixels.depths))) <= 0
        ):
            return "its image scaling does not match its channels"
        width = sum(len(coding.features) for coding in self.outputs)
        if width != (0 if schema.y_shape is None else math.prod(schema.y_shape)):
            return "its targets do not match its output"
        if schema.classes != tuple(name for coding in self.outputs for name in coding.categories):
            return "its classes do not match its target"
        if len(schema.class_counts) not in (0, len(schema.classes)):
            return "its class counts do not match its classes"
        return ""

    @cached_property
    def x_center(self) -> np.ndarray:
        """encoded = (user − center) / scale, for each feature. For images, `[channels, 1, 1]`."""
        if self.pixels is None:
            return _spread(self.inputs, "center")
        return -self._by_channel(self.schema.offset, 0.0) * self.x_scale

    @cached_property
    def x_scale(self) -> np.ndarray:
        if self.pixels is None:
            return _spread(self.inputs, "scale")
        return 1 / self._by_channel(self.schema.gain, 1.0)

    @cached_property
    def y_center(self) -> np.ndarray:
        return _spread(self.outputs, "center")

    @cached_property
    def y_scale(self) -> np.ndarray:
        return _spread(self.outputs, "scale")

    def _by_channel(self, values: tuple[float, ...], default: float) -> np.ndarray:
        return np.array(values or [default] * self.schema.x_shape[0], np.float64).reshape(-1, 1, 1)


def numbered(stem: str, total: int) -> tuple[str, ...]:
    """Names for the columns of an array: `x1`, `x2`…, or `x` alone."""
    return (stem,) if total == 1 else tuple(f"{stem}{place + 1}" for place in range(total))


def _spread(codings: tuple[Coding, ...], field: str) -> np.ndarray:
    return np.array([getattr(coding, field) for coding in codings for _ in coding.features], np.float64)


@cache
def _adapter() -> TypeAdapter[Encoder]:
    return TypeAdapter(Encoder)

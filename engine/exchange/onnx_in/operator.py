"""One ONNX operator as its translation sees it, and the table of translations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from engine.exchange.onnx_in.limits import check_made
from engine.exchange.onnx_in.tensors import Draft, Inexpressible, Tensor
from engine.ir.schema import Shape

Fixed = list[np.ndarray]
"""A value that does not depend on the input's numbers, worked out for each of the trial batch sizes."""


@dataclass
class Operator:
    kind: str
    inputs: list[Tensor | Fixed | None]
    outputs: int
    attributes: dict[str, Any]
    """Those not yet read. One that is left over makes the import fail, since it could change the meaning."""
    opset: int
    batches: tuple[int, ...]
    """The model's batch size or, if that is free, two sizes to try."""
    name: str
    """For the node that it becomes. Empty leaves that to the node's type."""
    draft: Draft

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.pop(name, default)

    def require(self, name: str, default: Any, *allowed: Any) -> Any:
        """The attribute may be its default or, if any are listed, only one of those."""
        value = self.get(name, default)
        if value not in (allowed or (default,)):
            raise Inexpressible(f"Gradwire cannot express {name} = {value}")
        return value

    def ignore(self, *names: str) -> None:
        for name in names:
            self.get(name)

    def tensor(self, place: int = 0) -> Tensor:
        value = self.inputs[place]
        return value if isinstance(value, Tensor) else self.draft.parameter(self.per_row(place), frozen=True)

    def constant(self, place: int, attribute: str = "") -> np.ndarray | None:
        """An optional input that is a constant, or the attribute that older opsets have in its place."""
        if attribute in self.attributes:
            return np.array(self.get(attribute))
        value = self.inputs[place] if place < len(self.inputs) else None
        if isinstance(value, Tensor):
            raise Inexpressible(f"its input {place + 1} must be a constant, but is computed from the data")
        if value and not np.array_equal(value[0], value[-1]):
            raise Inexpressible(f"its input {place + 1} depends on the size of the batch")
        return value[0] if value else None

    def weight(self, place: int, attribute: str = "") -> np.ndarray:
        value = self.constant(place, attribute)
        if value is None:
            raise ValueError(f"input {place + 1} is missing")
        return value

    def per_row(self, place: int, rank: int | None = None) -> np.ndarray:
        """A constant without its batch axis, which a row of this rank may leave out."""
        fixed = self.inputs[place]
        if not isinstance(fixed, list):
            raise ValueError(f"input {place + 1} is missing")
        rows = [array.reshape((1,) * (1 + (rank or 0) - array.ndim) + array.shape) for array in fixed]
        if rank is not None and rows[0].ndim > rank + 1:
            raise Inexpressible("its constant has more axes than the data")
        if any((array != rows[0][0]).any() for array in rows):
            raise Inexpressible("its constant differs from row to row of the batch")
        return np.asarray(rows[0][0])

    def axis(self, axis: int, rank: int) -> int:
        """Counted within a row of this rank."""
        if not -rank - 1 <= axis <= rank:
            raise ValueError(f"there is no axis {axis}")
        if axis % (rank + 1) == 0:
            raise Inexpressible(f"axis = {axis} runs across the rows of the batch, which Gradwire keeps apart")
        return axis % (rank + 1) - 1

    def row_shape(self, shapes: list[Shape]) -> Shape:
        """From the whole output's shape at each batch size."""
        if any(shape != (batch, *shapes[0][1:]) for shape, batch in zip(shapes, self.batches, strict=True)):
            raise Inexpressible("it moves the batch axis or mixes its rows, which Gradwire keeps apart")
        check_made(math.prod(shapes[0][1:]), "a row")
        return shapes[0][1:]


Translation = Callable[[Operator], Tensor | Fixed | list[Tensor]]
TRANSLATIONS: dict[str, Translation] = {}


def translates(*kinds: str) -> Callable[[Translation], Translation]:
    def register(translation: Translation) -> Translation:
        TRANSLATIONS.update(dict.fromkeys(kinds, translation))
        return translation

    return register


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    def value(attribute: onnx.AttributeProto) -> Any:
        found = onnx.helper.get_attribute_value(attribute)
        if isinstance(found, float):
            return float(str(np.float32(found)))
        return found.decode(errors="replace") if isinstance(found, bytes) else found

    return {attribute.name: value(attribute) for attribute in node.attribute}

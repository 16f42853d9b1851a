"""The graph being built, and what is known of each ONNX tensor that depends on the input."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.exchange.design import Margins
from engine.graph.document import End, Graph
from engine.ir.schema import Shape
from engine.program.lowering import array_name

MOST_PICKED = 200_000
"""The most values that a select node is made to pick or reorder."""
MOST_MARGIN = 128


class Inexpressible(Exception):
    """Its text ends the sentence "The operator … cannot be imported: "."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A port, and what has still to be done to it. Much of that cancels or folds away before it needs a node."""

    end: End
    stored: Shape
    """One row's shape at the port."""
    shape: Shape
    """One row's shape in ONNX."""
    places: np.ndarray | None = None
    """For each value in ONNX's order, its place at the port. None if the orders agree."""
    factor: float = 1.0
    offset: float = 0.0
    erf: tuple[float, float] | None = None
    """With (a, b), the factor and offset apply to erf(a·value + b), on its way to being a GELU."""
    takes_bias: bool = False
    """It comes straight from a layer that nothing else reads."""
    name: str = ""
    """For a node that applies the factor and offset."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def indices(self) -> np.ndarray:
        return (np.arange(self.size) if self.places is None else self.places).reshape(self.shape)

    def rearranged(self, indices: np.ndarray) -> "Tensor":
        """With values picked from `indices()`."""
        same = np.array_equal(indices.ravel(), np.arange(math.prod(self.stored)))
        return replace(self, shape=indices.shape, places=None if same else indices.ravel(), takes_bias=False)

    def reshaped(self, shape: Shape) -> "Tensor":
        return replace(self, shape=shape, takes_bias=False)

    def with_axis_moved(self, source: int, destination: int) -> "Tensor":
        return self if source == destination else self.rearranged(np.moveaxis(self.indices(), source, destination))


def native(shape: Shape) -> Shape:
    """A row or an image with the same first axis. A sequence is an image one pixel high."""
    return shape if len(shape) in (1, 3) else (shape[0], 1, math.prod(shape[1:])) if shape else (1,)


def tidy(value: Any) -> Any:
    """Numbers for a setting. A float32 is written with the fewest digits that keep it."""
    array = np.asarray(value)
    return (array.astype(str) if array.dtype == np.float32 else array).astype(np.float64).tolist()


class Draft:
    def __init__(self) -> None:
        self.graph = Graph()
        self.graph.put(self.graph.new_node("input", name="data"))
        self.arrays: dict[str, np.ndarray] = {}
        self.notes: list[str] = []
        self._plain: dict[tuple[Tensor, Shape], End] = {}

    def add(self, kind: str, sources: list[End], settings: dict[str, Any] | None = None, name: str = "") -> End:
        node = self.graph.new_node(kind, settings, name=name.replace(".", "_").strip())
        self.graph.put(node)
        for place, source in enumerate(sources):
            port = node.inputs[min(place, len(node.inputs) - 1)].name
            self.graph.connect(self.graph.new_wire(source, (node.key, port)))
        return node.key, "out"

    def node(self, kind: str, sources: list[End], shape: Shape, name: str = "", /, **settings: Any) -> Tensor:
        """A new node, whose output is an ONNX tensor of this shape."""
        return Tensor(self.add(kind, sources, settings, name), native(shape), shape)

    def keep(self, tensor: Tensor, **arrays: np.ndarray | float | None) -> Tensor:
        """Give the tensor's node its weights."""
        for name, array in arrays.items():
            if array is not None:
                self.arrays[array_name((tensor.end[0], name))] = np.array(array, order="C")
        return tensor

    def scaled(self, tensor: Tensor) -> Tensor:
        """With its factor and offset applied."""
        if tensor.erf:
            raise Inexpressible("it reads an Erf, which Gradwire has only as part of a GELU")
        if (tensor.factor, tensor.offset) == (1, 0):
            return tensor
        if (tensor, ()) not in self._plain:
            settings = {"factor": tensor.factor, "offset": tensor.offset}
            self._plain[tensor, ()] = self.add("scale", [tensor.end], settings, tensor.name)
        return Tensor(self._plain[tensor, ()], tensor.stored, tensor.shape, tensor.places)

    def plain(self, tensor: Tensor, shape: Shape | None = None, name: str = "") -> End:
        """A port that holds the tensor's values in ONNX's order, in this shape or its native one."""
        shape = shape or native(tensor.shape)
        if (tensor, shape) not in self._plain:
            end, stored = self.scaled(tensor).end, tensor.stored
            if tensor.places is not None:
                if tensor.size > MOST_PICKED:
                    raise Inexpressible(f"it picks or reorders more than {MOST_PICKED:,} values a row")
                end = end if len(stored) == 1 else self.add("flatten", [end])
                end, stored = self.add("select", [end], {"columns": tensor.places.tolist()}, name), (tensor.size,)
            if stored != shape and len(shape) == 1:
                end = self.add("flatten", [end], name=name)
            elif stored != shape:
                end = self.add("reshape", [end], {"shape": list(shape)}, name)
            self._plain[tensor, shape] = end
        return self._plain[tensor, shape]

    def settled(self, tensor: Tensor, name: str = "") -> Tensor:
        return Tensor(self.plain(tensor, name=name), native(tensor.shape), tensor.shape)

    def each(self, kind: str, tensor: Tensor, name: str = "", /, **settings: Any) -> Tensor:
        """An element-wise node, to which the order of values is all one."""
        end = self.add(kind, [self.scaled(tensor).end], settings, name)
        return Tensor(end, tensor.stored, tensor.shape, tensor.places)

    def parameter(self, values: np.ndarray, name: str = "", *, frozen: bool) -> Tensor:
        value = values.reshape(native(values.shape))
        return self.keep(self.node("parameter", [], values.shape, name, value=tidy(value), frozen=frozen), weight=value)

    def framed(self, tensor: Tensor, margins: Margins) -> Tensor:
        """With margins of zeros added or, where negative, cut off: a frozen conv whose filters are a single 1."""
        if not np.any(margins):
            return tensor
        if np.abs(margins).max() > MOST_MARGIN:
            raise Inexpressible(f"it pads or crops by more than {MOST_MARGIN} pixels")
        channels, *image = native(tensor.shape)
        padding = [max(*sides, 0) for sides in margins]
        size = [2 * margin - sum(sides) + 1 for margin, sides in zip(padding, margins, strict=True)]
        weight = np.zeros((channels, 1, *size), np.float32)
        weight[:, :, padding[0] - margins[0][0], padding[1] - margins[1][0]] = 1
        framed = [side + sum(sides) for side, sides in zip(image, margins, strict=True)]
        shape = (channels, *framed[1 - len(tensor.shape) :])
        settings = {"filters": channels, "size": size, "padding": padding, "groups": channels, "use_bias": False}
        fixed = {"weight": weight.astype(int).tolist(), "frozen": True, "l1": 0, "l2": 0}
        name = "pad" if any(padding) else "crop"
        return self.keep(self.node("conv", [self.plain(tensor)], shape, name, **settings, **fixed), weight=weight)

"""What every export needs to know about a network, apart from its weights."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from engine.data.encoding.encoder import Encoder
from engine.errors import NodeError, UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End, Graph
from engine.graph.readout import readout
from engine.ir.schema import Shape
from engine.ir.values import Window
from engine.nodes.neighbors import NearestNeighbors
from engine.training.network import units_of

Margins = tuple[tuple[int, int], tuple[int, int]]
"""(top, bottom), (left, right)"""


class Design:
    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self.graph, self.encoder, self.schema = graph, encoder, encoder.schema
        # An export scales images where it scales tables: before the network, not as its first instruction.
        self.analysis = analysis = Analysis(graph, replace(encoder.schema, gain=(), offset=()))
        analysis.require_sound()
        self.readout = readout(analysis)
        self.x, self.y = (analysis.input or "", "x"), (analysis.input or "", "y")
        self.predictors = self.upstream([self.readout.prediction])
        """The nodes that the prediction needs, in order."""
        if self.y in (self.readout.prediction, *(end for key in self.predictors for end in self.inputs(key))):
            raise UserError("This graph reads the target to make its prediction, so it cannot predict new rows.")
        center, scale = units_of(analysis, self.readout.target, encoder) if self.readout.task == "values" else (0, 1)
        shape = self.shape(self.readout.prediction)
        self.center, self.scale = (np.reshape(part, shape) if np.ndim(part) else part for part in (center, scale))
        """What turns the prediction into the user's units."""

    def shape(self, end: End) -> Shape:
        return self.analysis.signals[end].shape

    def inputs(self, key: str) -> tuple[End, ...]:
        """The wires that a node reads at each step. Nearest neighbours read their target only to remember it."""
        return self.analysis.sources[key][: 1 if isinstance(self.analysis.types[key], NearestNeighbors) else None]

    def upstream(self, ends: Iterable[End]) -> list[str]:
        needed = {key for key, _ in ends}
        for key in reversed(self.analysis.active):
            if key in needed:
                needed.update(source for source, _ in self.inputs(key))
        return [key for key in self.analysis.active if key in needed and key != self.analysis.input]

    def refusal(self, key: str, target: str, why: str = "") -> NodeError:
        node = self.graph[key]
        return NodeError(key, node.id, f"This {node.type} node cannot be exported to {target}{why}.")


def margins(window: Window, image: Shape, output: Shape) -> Margins:
    """The padding under which this window, rounding down, gives this output. The same on both sides if possible."""

    def along(axis: int) -> tuple[int, int]:
        before, stride = window.padding[axis], window.stride[axis]
        reach = (window.size[axis] - 1) * window.dilation[axis] + 1
        least = (output[axis - 2] - 1) * stride + reach - image[axis - 2] - before
        return before, before if least <= before < least + stride else max(0, least)

    return along(0), along(1)

"""A small network unit by unit, with a line for each weight."""

from dataclasses import dataclass

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.insight import charts
from engine.insight.probe import weights_of
from engine.insight.query import Context, Query
from engine.insight.thumbnails import unit_maps
from engine.insight.words import unit_names
from engine.nodes.elementwise import Elementwise
from engine.nodes.layers import Affine

MOST_UNITS = 32
MOST_LAYERS = 8


@dataclass(frozen=True)
class Column:
    title: str
    names: list[str]
    maps: np.ndarray | None
    """Each unit's response over the input plane, after its activation."""
    key: str = ""
    weights: np.ndarray | None = None
    """From the column before. None in the first."""
    biases: np.ndarray | None = None


@dataclass(frozen=True)
class Diagram(charts.Chart):
    columns: list[Column]


def _chain(analysis: Analysis, end: End) -> list[tuple[str | None, End]]:
    """Back from the prediction: each affine node, and the port at which its units are last seen one by one."""
    found: list[tuple[str | None, End]] = []
    shown = end
    while True:
        key, node = end[0], analysis.types[end[0]]
        if isinstance(node, Affine):
            found.append((key, shown))
            shown = analysis.sources[key][0]
        elif not isinstance(node, Elementwise) and node.kind not in ("softmax", "dropout", "batch_norm"):
            return [(None, shown), *reversed(found)]
        end = analysis.sources[key][0]


@dataclass(frozen=True)
class DiagramQuery(Query):
    interval = 1 / 10

    def answer(self, context: Context) -> Diagram:
        run = context.run
        analysis, chain = run.analysis, _chain(run.analysis, run.network.readout.prediction)
        while chain and analysis.signals[chain[0][1]].size > MOST_UNITS:
            chain = [(None, end) for _, end in chain[1:2]] + chain[2:]
        if not 2 <= len(chain) <= MOST_LAYERS + 1 or any(analysis.signals[end].size > MOST_UNITS for _, end in chain):
            raise UserError(
                f"This diagram is for a chain of up to {MOST_LAYERS} affine layers of up to {MOST_UNITS} units."
            )
        columns = []
        for (key, end), maps in zip(chain, unit_maps(run, tuple(end for _, end in chain)), strict=True):
            title, names = analysis.graph[key or end[0]].id, unit_names(analysis, end, MOST_UNITS)
            if key is None:
                columns.append(Column(title, names, maps))
            else:
                arrays = {name: weights_of(run.network, (key, name)).copy() for name in analysis.weights[key]}
                columns.append(Column(title, names, maps, key, arrays["weight"], arrays.get("bias")))
        return Diagram("Click a line to edit its weight, or a unit to edit its bias.", ("", ""), columns)

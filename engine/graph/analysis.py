"""Shapes, weights and problems: a graph's structure met with its data's schema."""

from functools import cached_property

from engine.errors import UserError
from engine.graph.document import End, Graph
from engine.graph.structure import Problem, Structure
from engine.ir.schema import Schema, Shape
from engine.nodes.base import NodeType, Signal, Site, Weight
from engine.nodes.elementwise import Elementwise
from engine.nodes.ends import Input
from engine.nodes.layers import Layer
from engine.nodes.loss import Loss
from engine.nodes.softmax import Softmax


class Analysis(Structure):
    """Without a schema there are no shapes, only the structure."""

    def __init__(self, graph: Graph, schema: Schema | None) -> None:
        super().__init__(graph)
        self.schema = schema
        self.signals: dict[End, Signal] = {}
        """By output port, for every node whose shape is known, loose ones included."""
        self.sites: dict[str, Site] = {}
        self.weights: dict[str, dict[str, Weight]] = {}
        if schema is not None and self.input is not None:
            self._infer(schema)

    def shape(self, key: str) -> Shape | None:
        """The shape of one row of a node's first output. A loss is a single number."""
        node = self.graph[key]
        if node.outputs:
            signal = self.signals.get((key, node.outputs[0].name))
            return signal.shape if signal else None
        return None if key not in self.sites else () if key in self.losses else self.sites[key].shape

    def parameters(self, key: str) -> int:
        return sum(weight.size for weight in self.weights.get(key, {}).values() if weight.role == "parameter")

    def multiply_adds(self, key: str) -> int:
        return self.types[key].multiply_adds(self.sites[key]) if key in self.sites else 0

    @cached_property
    def total_parameters(self) -> int:
        return sum(map(self.parameters, self.active))

    @cached_property
    def arrays(self) -> dict[tuple[str, str], Weight]:
        """Every array that the running nodes keep, by node key and name."""
        return {(key, name): w for key in self.active for name, w in self.weights.get(key, {}).items()}

    def _infer(self, schema: Schema) -> None:
        self.signals = {(self.input or "", port): signal for port, signal in Input.signals(schema).items()}
        active, learned = set(self.active), set[str]()
        judges, rectified = self._look_ahead(active)
        for key in self._fitting_last():
            node = self.types.get(key)
            if node is None or isinstance(node, Input) or not (node.inputs or node.outputs):
                continue
            ends = self.sources[key]
            try:
                if schema.y_shape is None and (self.input, "y") in ends:
                    raise UserError("The data has no target: choose one on the input.")
                if all(end in self.signals for end in ends):
                    inputs = tuple(self.signals[end] for end in ends)
                    upstream = any(source in learned for source, _ in ends)
                    self._place(key, node, Site(inputs, schema, self._fit(judges[key]), rectified[key], upstream))
                    if upstream or any(weight.trains for weight in self.weights[key].values()):
                        learned.add(key)
            except UserError as error:
                self.problems.append(Problem(key, str(error), key in active))
        for key, end in self.passes.items():
            if end in self.signals and self.graph[key].outputs:
                self.signals[key, self.graph[key].outputs[0].name] = self.signals[end]

    def _place(self, key: str, node: NodeType, site: Site) -> None:
        signal, self.weights[key] = node.signal(site), node.weights(site)
        self.sites[key] = site
        self.signals.update({(key, port.name): signal for port in node.outputs})

    def _look_ahead(self, active: set[str]) -> tuple[dict[str, str | None], dict[str, bool]]:
        """For each node, the nearest loss that its output reaches, and whether a rectifier comes next."""
        nearest: dict[str, tuple[int, str]] = {}
        rectified = dict.fromkeys(self.sources, False)
        for key in reversed(self.sources):
            node, ends = self.types.get(key), self.sources[key]
            if key in active or not self.losses:
                stops = isinstance(node, Elementwise | Softmax | Layer | Loss)
                for source, _ in ends:
                    rectified[source] |= getattr(node, "rectifies", False) if stops else rectified[key]
            if isinstance(node, Loss):
                nearest[key], ends = (0, key), ends[:1]
            for source, _ in ends if key in nearest else ():
                offer = (nearest[key][0] + 1, nearest[key][1])
                nearest[source] = min(nearest.get(source, offer), offer)
        return {key: nearest[key][1] if key in nearest else None for key in self.sources}, rectified

    def _fitting_last(self) -> list[str]:
        """A topological order in which layers with "auto" units wait until their target's shape is known."""
        waiting: dict[str, None] = {}
        for key, ends in self.sources.items():
            fits = isinstance(self.types.get(key), Layer) and "auto" in (
                self.graph[key].settings.get(name) for name in ("units", "filters")
            )
            if fits or any(source in waiting for source, _ in ends):
                waiting[key] = None
        return [*(key for key in self.sources if key not in waiting), *waiting]

    def _fit(self, judge: str | None) -> Shape | None:
        target = self.signals.get(self.sources[judge][1] if judge else (self.input or "", "y"))
        loss = self.types.get(judge or "")
        return None if target is None else loss.fit(target) if isinstance(loss, Loss) else target.shape

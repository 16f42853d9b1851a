"""What a graph's wiring means, before any data is known: which nodes run, in what order, and from what."""

from dataclasses import dataclass

import networkx as nx

from engine.errors import NodeError, UserError
from engine.graph.document import End, Graph, Node
from engine.graph.rules import port_refusal
from engine.ir.schema import TargetUse
from engine.nodes.base import NodeType
from engine.nodes.ends import Input
from engine.nodes.loss import Loss
from engine.nodes.training import Training


@dataclass(frozen=True)
class Problem:
    key: str | None
    """The node at fault, or None for the graph as a whole."""
    message: str
    blocking: bool = True
    """False for a loose end, which does not stop the wired part from training."""


class Structure:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.problems: list[Problem] = []
        self.types: dict[str, NodeType] = {}
        """The nodes whose settings are valid."""
        self.sources: dict[str, tuple[End, ...]] = {}
        """For each node that is wired all the way back, its inputs in port order, looking past bypassed nodes."""
        self.passes: dict[str, End] = {}
        """For each bypassed node, what it hands on."""
        self._unwired: dict[str, str] = {}
        self.training = self._check_training()
        nodes = graph.nodes()
        self._check_nodes(nodes)
        for key in self._order():
            self._trace(graph[key])
        first = graph.input()
        self.input = first.key if first else None
        wired = [node for node in nodes if node.key in self.sources]
        self.losses = [node.key for node in wired if is_loss(node)]
        self.output = next((node.key for node in wired if node.type == "output"), None)
        self.ends = [*self.losses, *filter(None, [self.output])] or self._last_nodes(wired)
        """The nodes that everything runs for."""
        self.active = self._upstream(self.ends)
        """The keys of the nodes that run, in order."""
        self._report_loose_ends(nodes)

    @property
    def blockers(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.blocking]

    def error(self, problem: Problem) -> UserError:
        if problem.key is None:
            return UserError(problem.message)
        return NodeError(problem.key, self.graph[problem.key].id, problem.message)

    def require_sound(self) -> None:
        for problem in self.blockers:
            raise self.error(problem)

    @property
    def data(self) -> Input | None:
        """The input's settings, if there is an input and they are valid."""
        settings = self.types.get(self.input or "")
        return settings if isinstance(settings, Input) else None

    @property
    def prediction(self) -> End | None:
        """What the model predicts."""
        if key := self.output or next(iter(self.losses), None):
            return self.sources[key][0]
        return (self.ends[0], self.graph[self.ends[0]].outputs[0].name) if self.ends else None

    @property
    def target_use(self) -> TargetUse:
        if self.input is None:
            return TargetUse()
        y = (self.input, "y")
        readers = [key for key in self.active if y in self.sources[key]]
        fitting = any("auto" in (n.settings.get("units"), n.settings.get("filters")) for n in self.graph.nodes())
        predicted = [self.graph[self.sources[key][0][0]].type for key in readers if key in self.losses]
        return TargetUse(
            # A graph with no loss yet is taken to be on its way to one.
            needed=bool(readers) or (not self.losses and fitting),
            classes=any(getattr(self.types.get(key), "reads_classes", False) for key in readers),
            scalable=bool(readers) and predicted == ["affine"] * len(readers),
        )

    def _check_training(self) -> Training:
        try:
            return Training.parse(self.graph.training)
        except UserError as error:
            self.problems.append(Problem(None, f"In the training settings: {error}"))
            return Training()

    def _check_nodes(self, nodes: list[Node]) -> None:
        for node in nodes:
            if isinstance(node.checked, str):
                self.problems.append(Problem(node.key, node.checked))
            else:
                self.types[node.key] = node.checked
        for kind, advice in (("input", "Use select nodes to split its columns"), ("output", "Remove one")):
            for node in [node for node in nodes if node.type == kind][1:]:
                self.problems.append(Problem(node.key, f"A graph has only one {kind}. {advice}."))
        if not any(node.type == "input" for node in nodes):
            self.problems.append(Problem(None, "Add an input node to give the graph its data."))

    def _order(self) -> list[str]:
        """Topological, with ties broken by key. Nodes on or after a cycle are left out."""
        order: list[str] = []
        try:
            order.extend(nx.lexicographical_topological_sort(self.graph.network))
        except nx.NetworkXUnfeasible:
            keys = [edge[0] for edge in nx.find_cycle(self.graph.network)]
            path = " → ".join(self.graph[key].id for key in [*keys[:20], keys[0]])
            self.problems.append(Problem(keys[0], f"The wires make a cycle: {path}."))
        return order

    def _trace(self, node: Node) -> None:
        by_port: dict[str, list[End]] = {port.name: [] for port in node.inputs}
        for wire in self.graph.wires_into(node.key):
            if refusal := port_refusal(self.graph[wire.source[0]], wire.source[1], node, wire.target[1]):
                self.problems.append(Problem(node.key, refusal))
                return
            by_port.setdefault(wire.target[1], []).append(self.passes.get(wire.source[0], wire.source))
        for port in node.inputs:
            if len(by_port[port.name]) > 1 and not port.many:
                message = f'"{port.name}" takes one wire: join several with add or concat first.'
                self.problems.append(Problem(node.key, message))
                return
        ends = tuple(end for ends in by_port.values() for end in ends)
        if node.bypassed and node.type != "input":
            if ends:
                self.passes[node.key] = ends[0]
        elif missing := [name for name, wired in by_port.items() if not wired]:
            ports = " or ".join(missing) if len(by_port) > 1 else "input"
            self._unwired[node.key] = f"Nothing is wired to its {ports}."
        elif all(key in self.sources for key, _ in ends):
            self.sources[node.key] = ends

    def _last_nodes(self, wired: list[Node]) -> list[str]:
        read = {key for ends in self.sources.values() for key, _ in ends}
        return [node.key for node in wired if node.key not in read and node.inputs and node.outputs]

    def _upstream(self, keys: list[str]) -> list[str]:
        needed = set(keys)
        for key in reversed(self.sources):
            if key in needed:
                needed.update(source for source, _ in self.sources[key])
        return [key for key in self.sources if key in needed or key == self.input]

    def _report_loose_ends(self, nodes: list[Node]) -> None:
        """A missing wire only blocks when it keeps the last loss from working."""
        waiting = [] if self.losses else [node.key for node in nodes if is_loss(node) and not node.bypassed]
        layers = nx.bfs_layers(self.graph.network.reverse(copy=False), waiting)
        needed = {key for layer in layers for key in layer}
        self.problems += [Problem(key, message, key in needed) for key, message in self._unwired.items()]


def is_loss(node: Node) -> bool:
    return node.definition is not None and issubclass(node.definition, Loss)

"""A finding, and the edit that would cure it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from engine.graph.document import Graph, changed


@dataclass(frozen=True)
class Fix:
    title: str
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Changes, by node key."""
    training: Mapping[str, Any] = field(default_factory=dict)
    types: Mapping[str, str] = field(default_factory=dict)
    """Nodes to turn into another type with the same ports."""
    insert: tuple[str, str] | None = None
    """A node's key, and the type of a node to put on its output."""
    revive: str | None = None
    """A bypassed node to bring back."""
    restart: bool = False
    """The harm is in the weights, so the run has to start again."""

    def applied(self, graph: Graph) -> Graph:
        graph = graph.copy()
        graph.training = changed(graph.training, self.training)
        for key, changes in self.settings.items():
            graph.put(graph[key].with_settings(**changes))
        for key, kind in self.types.items():
            node = replace(graph[key], type=kind, settings={})
            assert node.definition is not None
            shared = {name: v for name, v in graph[key].settings.items() if name in node.definition.model_fields}
            # A node that was named for its type would now be misnamed.
            id = graph.new_node(kind).id if node.id.startswith(graph[key].type) else node.id
            graph.put(replace(node, id=id, settings=shared))
        if self.revive:
            graph.put(replace(graph[self.revive], bypassed=False))
        if self.insert:
            key, added = self.insert[0], graph.new_node(self.insert[1])
            graph.put(added)
            for wire in graph.wires_from(key):
                graph.disconnect(wire)
                graph.connect(replace(wire, source=(added.key, added.outputs[0].name)))
            graph.connect(graph.new_wire((key, graph[key].outputs[0].name), (added.key, added.inputs[0].name)))
        return graph


@dataclass(frozen=True)
class Finding:
    code: str
    key: str | None
    message: str
    fix: Fix | None = None

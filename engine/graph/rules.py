"""Which wires and names are allowed, and the reason when one is not."""

import networkx as nx

from engine.graph.document import End, Graph, Node
from engine.nodes.base import Port


def port_named(ports: tuple[Port, ...], name: str) -> Port | None:
    for port in ports:
        if port.name == name:
            return port
    return None


def port_refusal(source: Node, output: str, target: Node, input: str) -> str | None:
    giving, taking = port_named(source.outputs, output), port_named(target.inputs, input)
    if giving and taking:
        leaks = giving.kind == "target" and taking.kind == "prediction"
        return (
            f"{output} is the right answer, so it cannot be the prediction: wire it to a target port."
            if leaks
            else None
        )
    for node, ports, name, side in (
        (source, source.outputs, output, "output"),
        (target, target.inputs, input, "input"),
    ):
        if node.definition and not ports:
            return f'"{node.id}" has no {side}.'
        if node.definition and not port_named(ports, name):
            return f'"{node.id}" has no {side} "{name}", only {" and ".join(port.name for port in ports)}.'
    return None


def wire_refusal(graph: Graph, source: End, target: End) -> str | None:
    """Why this wire may not be added. A wire into a port that takes only one is meant to replace the old."""
    if refusal := port_refusal(graph[source[0]], source[1], graph[target[0]], target[1]):
        return refusal
    if source[0] == target[0]:
        return "A node cannot feed itself."
    if nx.has_path(graph.network, target[0], source[0]):
        return f'That would make a cycle: "{graph[target[0]].id}" already feeds "{graph[source[0]].id}".'
    return None


def name_refusal(graph: Graph, id: str, key: str | None = None) -> str | None:
    """Why the node with this key may not be called `id`."""
    if not id.strip():
        return "A node needs a name."
    if "." in id:
        return f'The name "{id}" holds a dot, which separates a node from its port.'
    other = graph.named(id)
    return f'Two nodes cannot both be named "{id}".' if other and other.key != key else None

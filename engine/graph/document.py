"""The graph as the user wrote it, half-built and faulty parts included."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

import networkx as nx

from engine.errors import UserError
from engine.nodes.base import NodeType, Port
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.settings import suggestion

End = tuple[str, str]
"""A node's key and one of its ports."""
_ORDER = attrgetter("order")


@dataclass(frozen=True)
class Node:
    key: str
    """The node's identity, which weights, random draws and undo follow through renames."""
    id: str
    """The user's name for it."""
    type: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    """As written, unknown ones included. Paths are absolute here, and relative in a file."""
    position: tuple[float, float] | None = None
    bypassed: bool = False
    """The node hands its first input on untouched."""
    order: int = 0
    """Its place in the file."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Entries of the file that this version does not know."""

    @property
    def definition(self) -> builtins.type[NodeType] | None:
        return NODE_TYPES.get(self.type)

    @cached_property
    def checked(self) -> NodeType | str:
        """The typed view of the settings, or a sentence on what is wrong with them."""
        if self.definition is None:
            return f'There is no node type "{self.type}".{suggestion(self.type, NODE_TYPES)}'
        try:
            return self.definition.parse(self.settings)
        except UserError as error:
            return str(error)

    @property
    def inputs(self) -> tuple[Port, ...]:
        return self.definition.inputs if self.definition else ()

    @property
    def outputs(self) -> tuple[Port, ...]:
        return self.definition.outputs if self.definition else ()

    def with_settings(self, /, **changes: Any) -> Node:
        """A value of None takes the setting out."""
        return replace(self, settings=changed(self.settings, changes))


def changed(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**settings, **changes}
    return {name: value for name, value in merged.items() if value is not None or name not in changes}


@dataclass(frozen=True)
class Wire:
    """From an output to an input. On a node of unknown type a port may be "", meaning its first."""

    source: End
    target: End
    order: int
    """Its place in the file, and so among the wires into one port. NetworkX does not keep edges in order."""


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[str, ...]
    """Node keys."""
    collapsed: bool = False


class Graph:
    """Nodes and wires in a NetworkX multi-digraph. Nodes, wires and groups are immutable: edits replace them."""

    def __init__(self, nodes: Iterable[Node] = (), wires: Iterable[Wire] = ()) -> None:
        self.network = nx.MultiDiGraph()
        self.training: Mapping[str, Any] = {}
        self.groups: tuple[Group, ...] = ()
        self.extra: Mapping[str, Any] = {}
        """Further top-level entries of the file."""
        self._nodes: dict[str, Node] = {}
        self._into: dict[str, dict[Wire, None]] = {}
        self._from: dict[str, dict[Wire, None]] = {}
        """Each node's wires. NetworkX's edge views cost ten times as much as the look-up that they wrap."""
        self._keys_by_id: dict[str, str] = {}
        self._keys_ever: set[str] = set()
        self._numbers: dict[str, int] = {}
        self._next_order = 0
        for node in nodes:
            self.put(node)
        for wire in wires:
            self.connect(wire)

    def __contains__(self, key: str) -> bool:
        return key in self._nodes

    def __getitem__(self, key: str) -> Node:
        return self._nodes[key]

    def __len__(self) -> int:
        return len(self._nodes)

    def get(self, key: str) -> Node | None:
        return self._nodes.get(key)

    def nodes(self) -> list[Node]:
        return sorted(self._nodes.values(), key=_ORDER)

    def named(self, id: str) -> Node | None:
        return self._nodes[self._keys_by_id[id]] if id in self._keys_by_id else None

    def input(self) -> Node | None:
        inputs = (node for node in self._nodes.values() if node.type == "input")
        return min(inputs, key=_ORDER, default=None)

    def data_paths(self) -> list[Path]:
        """What the input reads, even if its other settings are not valid."""
        settings = node.settings if (node := self.input()) else {}
        return [Path(str(settings[name])) for name in ("source", "test_source") if settings.get(name)]

    def wires(self) -> list[Wire]:
        return sorted((wire for wires in self._from.values() for wire in wires), key=_ORDER)

    def wires_into(self, key: str) -> list[Wire]:
        return sorted(self._into.get(key, ()), key=_ORDER)

    def wires_from(self, key: str) -> list[Wire]:
        return sorted(self._from.get(key, ()), key=_ORDER)

    def wires_of(self, keys: Iterable[str]) -> set[Wire]:
        """Those with either end on any of these nodes."""
        return {wire for key in keys for side in (self._into, self._from) for wire in side.get(key, ())}

    def new_node(self, type: str, settings: Mapping[str, Any] | None = None, *, name: str = "") -> Node:
        """A node to `put`, with a free id, and a key that no node has had, so that it inherits no weights."""
        id = stem = name or type
        while id in self._keys_by_id or id in self._keys_ever:
            self._numbers[stem] = self._numbers.get(stem, 1) + 1
            id = f"{stem}_{self._numbers[stem]}"
        self._keys_ever.add(id)
        return Node(id, id, type, dict(settings or {}), order=self._take_order())

    def new_wire(self, source: End, target: End) -> Wire:
        """A wire to `connect`, last in order."""
        return Wire(source, target, self._take_order())

    def put(self, node: Node) -> None:
        """Add a node, or replace the one with its key."""
        old = self._nodes.get(node.key)
        if old and self._keys_by_id.get(old.id) == old.key:
            del self._keys_by_id[old.id]
        self._nodes[node.key] = node
        self._keys_by_id[node.id] = node.key
        self._keys_ever.add(node.key)
        self._next_order = max(self._next_order, node.order + 1)
        if old is None:
            self._into[node.key], self._from[node.key] = {}, {}
            self.network.add_node(node.key)

    def remove(self, key: str) -> None:
        """Remove a node and its wires."""
        node = self._nodes.pop(key)
        if self._keys_by_id.get(node.id) == key:
            del self._keys_by_id[node.id]
        for wire in self.wires_of([key]):
            self.disconnect(wire)
        del self._into[key], self._from[key]
        self.network.remove_node(key)

    def connect(self, wire: Wire) -> None:
        self._next_order = max(self._next_order, wire.order + 1)
        self.network.add_edge(wire.source[0], wire.target[0], wire.order)
        self._from[wire.source[0]][wire] = self._into[wire.target[0]][wire] = None

    def disconnect(self, wire: Wire) -> None:
        self.network.remove_edge(wire.source[0], wire.target[0], wire.order)
        del self._from[wire.source[0]][wire], self._into[wire.target[0]][wire]

    def copy(self) -> Graph:
        other = Graph(self._nodes.values(), self.wires())
        other.training, other.groups, other.extra = self.training, self.groups, self.extra
        return other

    def _take_order(self) -> int:
        self._next_order += 1
        return self._next_order - 1

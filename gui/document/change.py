"""The difference that one undo step makes to a graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from engine.graph.document import Graph, Group, Node, Wire
from engine.nodes.ends import Note

_BUT_POSITION = attrgetter(*(each.name for each in fields(Node) if each.name != "position"))


@dataclass
class Change:
    nodes: dict[str, tuple[Node | None, Node | None]] = field(default_factory=dict)
    """By key, the node before and after. None where it does not exist."""
    removed_wires: set[Wire] = field(default_factory=set)
    added_wires: set[Wire] = field(default_factory=set)
    groups: tuple[tuple[Group, ...], tuple[Group, ...]] | None = None
    training: tuple[Mapping[str, Any], Mapping[str, Any]] | None = None

    def __bool__(self) -> bool:
        return bool(self.nodes or self.removed_wires or self.added_wires or self.groups or self.training)

    @property
    def edited(self) -> list[str]:
        """The nodes that came, went, or changed in more than their position."""
        return [
            key
            for key, (before, after) in self.nodes.items()
            if before is None or after is None or not _only_moved(before, after)
        ]

    @property
    def needs_analysis(self) -> bool:
        return bool(self.removed_wires or self.added_wires or self.training or self.edited)

    @property
    def alters_meaning(self) -> bool:
        """More than positions, groups and notes changed."""
        nodes = (node for key in self.edited for node in self.nodes[key] if node)
        wiring = self.removed_wires or self.added_wires or self.training
        return bool(wiring) or any(not isinstance(node.checked, Note) for node in nodes)

    def inverse(self) -> Change:
        return Change(
            {key: (after, before) for key, (before, after) in self.nodes.items()},
            set(self.added_wires),
            set(self.removed_wires),
            self.groups and (self.groups[1], self.groups[0]),
            self.training and (self.training[1], self.training[0]),
        )

    def extend(self, later: Change) -> None:
        """Take in a change that follows this one. What ends as it began drops out."""
        for key, pair in later.nodes.items():
            if joined := _join(self.nodes.pop(key, None), pair):
                self.nodes[key] = joined
        for wires, undone, done in (
            (later.removed_wires, self.added_wires, self.removed_wires),
            (later.added_wires, self.removed_wires, self.added_wires),
        ):
            for wire in wires:
                (undone.remove if wire in undone else done.add)(wire)
        self.groups, self.training = _join(self.groups, later.groups), _join(self.training, later.training)

    def apply(self, graph: Graph) -> None:
        for wire in self.removed_wires:
            graph.disconnect(wire)
        for key, (_, after) in self.nodes.items():
            if after is None:
                graph.remove(key)
            else:
                graph.put(after)
        for wire in sorted(self.added_wires, key=lambda wire: wire.order):
            graph.connect(wire)
        if self.groups:
            graph.groups = self.groups[1]
        if self.training:
            graph.training = self.training[1]


def same(one: Any, other: Any) -> bool:
    """Equality that tells `true` and 1.0 from 1 in settings, as their validation does."""
    if isinstance(one, Node) and isinstance(other, Node):
        return one.position == other.position and _only_moved(one, other)
    if isinstance(one, Mapping):
        return one == other and all(repr(value) == repr(other[name]) for name, value in one.items())
    return bool(one == other)


def _only_moved(before: Node, after: Node) -> bool:
    alike = _BUT_POSITION(before) == _BUT_POSITION(after)
    return alike and (before.settings is after.settings or same(before.settings, after.settings))


def _join(first: tuple[Any, Any] | None, second: tuple[Any, Any] | None) -> tuple[Any, Any] | None:
    if second is None:
        return first
    before = (first or second)[0]
    return None if same(before, second[1]) else (before, second[1])

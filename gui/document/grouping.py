"""Edits to groups, which only change how a graph is drawn."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count
from typing import Any

from engine.errors import UserError
from engine.graph.document import Graph, Group
from engine.graph.layout import distinct_groups
from gui.document import placing
from gui.document.document import Document

MOST_NUDGED = 40
"""Making room for a group looks at every node, so when more open or close at once the graph is laid out anew."""


def groups_of(graph: Graph, keys: Iterable[str]) -> list[int]:
    """The indices of the groups that hold any of these nodes."""
    chosen = set(keys)
    return [index for index, group in distinct_groups(graph).items() if not chosen.isdisjoint(group.members)]


def group(document: Document, keys: Collection[str]) -> None:
    with document.macro("Group"):
        ungroup(document, keys)
        taken = {each.name for each in document.graph.groups}
        name = next(name for number in count(1) if (name := f"Group {number}") not in taken)
        members = tuple(sorted(keys, key=lambda key: document.graph[key].order))
        document.set_groups([*document.graph.groups, Group(name, members)])


def ungroup(document: Document, keys: Iterable[str]) -> None:
    """Take these nodes out of their groups."""
    leaving = set(keys)
    with document.macro("Ungroup"):
        set_collapsed(document, groups_of(document.graph, leaving), False)
        document.set_groups(
            replace(each, members=members)
            for each in document.graph.groups
            if (members := tuple(key for key in each.members if key not in leaving))
        )


def join(document: Document, index: int, keys: Iterable[str]) -> None:
    _edit(document, index, members=(*document.graph.groups[index].members, *keys))


def rename_group(document: Document, index: int, name: str) -> None:
    if not name.strip():
        raise UserError("A group needs a name.")
    with document.macro("Rename group"):
        _edit(document, index, name=name.strip())


def set_collapsed(document: Document, indices: Iterable[int], collapsed: bool) -> None:
    graph, groups = document.graph, distinct_groups(document.graph)
    turning = [index for index in indices if groups[index].collapsed != collapsed]
    with document.macro("Collapse" if collapsed else "Expand"):
        if len(turning) > MOST_NUDGED:
            chosen = set(turning)
            document.set_groups(
                replace(g, collapsed=collapsed) if i in chosen else g for i, g in enumerate(graph.groups)
            )
            placing.arrange(document)
            return
        for index in turning:
            before = placing.group_rect(graph, groups[index])
            after = placing.group_rect(graph, replace(groups[index], collapsed=collapsed))
            _edit(document, index, collapsed=collapsed)
            placing.follow_resize(document, groups[index].members, before, after)


def _edit(document: Document, index: int, **changes: Any) -> None:
    groups = list(document.graph.groups)
    groups[index] = replace(groups[index], **changes)
    document.set_groups(groups)

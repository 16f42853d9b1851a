"""What of a graph bears on its results, for telling whether two graphs differ in more than looks."""

from typing import Any

from engine.graph.document import Graph, Node
from engine.nodes.base import NodeType
from engine.nodes.training import Training


def settings_in_force(node: Node) -> dict[str, Any]:
    return node.checked.written() if isinstance(node.checked, NodeType) else dict(node.settings)


def network_meaning(graph: Graph) -> dict[str, Any]:
    """Each node's type, settings and inputs, by key. Names, places, notes, data and training are left out."""
    return {
        node.key: (
            node.type,
            node.bypassed,
            {} if node.type == "input" else settings_in_force(node),
            sorted(((wire.target[1], wire.source) for wire in graph.wires_into(node.key)), key=lambda end: end[0]),
        )
        for node in graph.nodes()
        if node.type != "note"
    }


def difference(old: Graph, new: Graph) -> str | None:
    """A few words on an edit that bears on training, or None if there is no such edit.

    The number of epochs is left out: it says where to stop, not how to learn.
    """
    before, after = network_meaning(old), network_meaning(new)
    if before == after:
        defaults = Training().written()
        trainings = ({**defaults, **graph.training, "epochs": None} for graph in (old, new))
        return _changed_settings("", *trainings) or _changed_points(old, new)
    added, removed = ([key for key in a if key not in b] for a, b in ((after, before), (before, after)))
    if added or removed:
        words = [f"+ {new[key].id}" for key in added] + [f"− {old[key].id}" for key in removed]
        return ", ".join(words) if len(words) <= 2 else f"{len(words)} nodes changed"
    key = next(key for key in after if after[key] != before[key])
    if old[key].type != new[key].type:
        return f"{old[key].type} → {new[key].type}"
    if old[key].bypassed != new[key].bypassed:
        return f"{new[key].id} {'bypassed' if new[key].bypassed else 'back in'}"
    return _changed_settings(f"{new[key].id}: ", before[key][2], after[key][2]) or "rewired"


def _changed_points(old: Graph, new: Graph) -> str | None:
    """Any other change of the data starts a new run."""
    before, after = (node.settings if (node := graph.input()) else {} for graph in (old, new))
    was, now = ([list(data.get(name) or ()) for name in ("painted", "erased")] for data in (before, after))
    if was == now:
        return None
    if len(now[0]) > len(was[0]):
        return "points painted"
    return "points erased" if len(now[0]) < len(was[0]) or len(now[1]) > len(was[1]) else "points changed"


def _changed_settings(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> str | None:
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    if not names:
        return None
    value = new.get(names[0], "off")
    return f"{prefix}{names[0].replace('_', ' ')} {'edited' if isinstance(value, list | dict) else value}"

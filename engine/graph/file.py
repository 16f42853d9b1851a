"""The graph file: JSON with one node or wire a line."""

import json
import math
import os
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engine.data.builtin import BUILTIN
from engine.data.words import quote
from engine.errors import UserError
from engine.files import GRAPH_SUFFIX, require_file
from engine.graph.document import End, Graph, Group, Node, Wire
from engine.graph.rules import name_refusal
from engine.nodes.base import NodeType, Port
from engine.nodes.training import Training

SUFFIX = GRAPH_SUFFIX
VERSION = 1
MOST_BYTES = 64 * 2**20
MOST_NODES = 20_000
MOST_WIRES = 100_000
DEEPEST = 32
FARTHEST = 1e8
_NODE_ENTRIES = ("id", "key", "type", "settings", "position", "bypassed")
_GRAPH_ENTRIES = ("format", "version", "nodes", "wires", "groups", "training")


def read_graph(path: Path) -> Graph:
    try:
        require_file(path)
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return parse_graph(content, path.absolute().parent)
    except UserError as error:
        raise UserError(f"Cannot open {path.name}: {error}") from None


def parse_graph(content: bytes | str, folder: Path) -> Graph:
    """`folder` is what the paths inside are relative to."""
    if len(content) > MOST_BYTES:
        raise UserError(f"it is larger than the {MOST_BYTES // 2**20} MB that a graph may be.")
    try:
        written = json.loads(content, object_pairs_hook=_unrepeated)
    except json.JSONDecodeError as error:
        raise UserError(_json_fault(error)) from None
    except UnicodeDecodeError:
        raise UserError("it is not UTF-8 text.") from None
    except ValueError:
        raise UserError("it holds a number that is too long to read.") from None
    except RecursionError:
        raise UserError(f"it is nested more than {DEEPEST} deep.") from None
    return from_json(written, folder)


def _unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would silently keep the last of two entries, which may not be the one that was just typed."""
    entries = dict(pairs)
    if len(entries) < len(pairs) and (
        name := next((name for name, v in pairs if repr(v) != repr(entries[name])), None)
    ):
        raise UserError(f"{quote(name)} is given twice in one place, with different values.")
    return entries


def _json_fault(error: json.JSONDecodeError) -> str:
    before, after, cause = error.doc[: error.pos].rstrip(), error.doc[error.pos :], error.msg.removesuffix(" at")
    if not (before or after):
        cause = "the file is empty"
    elif before.endswith(",") and after.startswith(("]", "}")):
        cause = "the comma before this bracket must go"
    elif after.startswith(("//", "/*", "#")):
        cause = "JSON has no comments"
    return f"it is not valid JSON at line {error.lineno}, column {error.colno}: {cause}."


def from_json(written: Any, folder: Path) -> Graph:
    if not isinstance(written, dict) or written.get("format") != "gradwire":
        raise UserError('it is not a Gradwire graph, which starts with "format": "gradwire".')
    check_version(written.get("version"), VERSION)
    _check_depth(written)
    nodes, wires = _entry(written, "nodes", list, []), _entry(written, "wires", list, [])
    if len(nodes) > MOST_NODES or len(wires) > MOST_WIRES:
        raise UserError(f"it has more than {MOST_NODES:,} nodes or {MOST_WIRES:,} wires.")
    graph = Graph()
    for order, entry in enumerate(nodes):
        node = _node(entry, order, folder)
        if refusal := name_refusal(graph, node.id):
            raise UserError(refusal[0].lower() + refusal[1:])
        if node.key in graph:
            raise UserError(f'"{graph[node.key].id}" and "{node.id}" have the same key.')
        graph.put(node)
    for order, entry in enumerate(wires):
        if not (isinstance(entry, list) and len(entry) == 2 and all(isinstance(end, str) for end in entry)):
            raise UserError(f'wire {order + 1} is not a pair of names such as ["data.x", "hidden"].')
        graph.connect(Wire(_end(graph, entry[0], "outputs"), _end(graph, entry[1], "inputs"), order))
    graph.groups = tuple(_group(graph, entry) for entry in _entry(written, "groups", list, []))
    graph.training = _entry(written, "training", dict, {})
    graph.extra = {name: value for name, value in written.items() if name not in _GRAPH_ENTRIES}
    return graph


def check_version(version: Any, newest: int) -> None:
    if type(version) not in (int, float) or version % 1 != 0 or version < 1:
        raise UserError('its "version" is missing, or not a whole number.')
    if version > newest:
        raise UserError(f"it was saved in format version {version} by a newer Gradwire; this one reads {newest}.")


def _check_depth(written: Any) -> None:
    level = [written]
    for _ in range(DEEPEST):
        inside = (entry.values() if isinstance(entry, dict) else entry for entry in level)
        level = [item for items in inside for item in items if isinstance(item, dict | list)]
    if level:
        raise UserError(f"it is nested more than {DEEPEST} deep.")


def _entry(written: dict[str, Any], name: str, kind: type, default: Any = None, owner: str = "") -> Any:
    value = written.get(name)
    value = default if value is None else value
    if not isinstance(value, kind):
        words = {list: "a list", dict: "an object", str: "text", bool: "true or false"}[kind]
        raise UserError(f'"{name}"{owner} must be {words}.')
    return value


def _node(entry: Any, order: int, folder: Path) -> Node:
    if not isinstance(entry, dict):
        raise UserError(f'node {order + 1} must be an object with an "id" and a "type".')
    id = _entry(entry, "id", str, owner=f" of node {order + 1}")
    owner = f' of "{id}"'
    position = _entry(entry, "position", list, [], owner)
    numeric = all(type(side) in (int, float) and abs(side) <= FARTHEST for side in position)
    if len(position) not in (0, 2) or not numeric:
        raise UserError(f'"position"{owner} must be two numbers, of size up to {FARTHEST:,.0f}.')
    kind, settings = _entry(entry, "type", str, owner=owner), _entry(entry, "settings", dict, {}, owner)
    return Node(
        key=_entry(entry, "key", str, id, owner) or id,
        id=id,
        type=kind,
        settings=with_paths(settings, lambda path: absolute(path, folder)) if kind == "input" else settings,
        position=(position[0], position[1]) if position else None,
        bypassed=_entry(entry, "bypassed", bool, False, owner),
        order=order,
        extra={name: value for name, value in entry.items() if name not in _NODE_ENTRIES},
    )


def _named(graph: Graph, id: Any, holder: str) -> Node:
    node = graph.named(id) if isinstance(id, str) else None
    if node is None:
        raise UserError(f'a {holder} names "{id}", but there is no such node.')
    return node


def _end(graph: Graph, written: str, side: str) -> End:
    id, _, port = written.partition(".")
    node = _named(graph, id, "wire")
    return node.key, port or next((first.name for first in getattr(node, side)), "")


def _group(graph: Graph, entry: Any) -> Group:
    if not isinstance(entry, dict):
        raise UserError('a group must be an object with a "name" and "nodes".')
    owner = " of a group"
    members = tuple(_named(graph, id, "group").key for id in _entry(entry, "nodes", list, owner=owner))
    return Group(_entry(entry, "name", str, owner=owner), members, _entry(entry, "collapsed", bool, False, owner))


def with_paths(settings: Mapping[str, Any], convert: Callable[[str], str]) -> dict[str, Any]:
    """An input's settings with each path converted."""
    paths = {name: settings.get(name) for name in ("source", "test_source")}
    named = {name: path for name, path in paths.items() if isinstance(path, str) and path and path not in BUILTIN}
    return {**settings, **{name: convert(path) for name, path in named.items()}}


def absolute(path: str, folder: Path) -> str:
    # A backslash is a separator, so that a graph typed on Windows opens anywhere.
    typed = os.path.normpath(folder.absolute() / os.path.expanduser(path.replace("\\", "/")))  # noqa: PTH111
    # macOS takes an accent as one character or as two, and other systems tell the two apart.
    spellings = typed, unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)
    return next(filter(os.path.exists, spellings), typed)


def _relative(path: str, folder: Path) -> str:
    if Path(path).anchor != folder.absolute().anchor:
        return Path(path).as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    return f"./{relative}" if relative in BUILTIN else relative


def to_json(graph: Graph, folder: Path, *, explicit: bool = False) -> dict[str, Any]:
    """With `explicit`, defaults are written out too."""

    def end(end: End, ports: tuple[Port, ...]) -> str:
        only = end[1] == "" or [port.name for port in ports] == [end[1]]
        return graph[end[0]].id if only else f"{graph[end[0]].id}.{end[1]}"

    written: dict[str, Any] = {
        "format": "gradwire",
        "version": VERSION,
        "nodes": [_node_json(node, folder, explicit) for node in graph.nodes()],
        "wires": [
            [end(wire.source, graph[wire.source[0]].outputs), end(wire.target, graph[wire.target[0]].inputs)]
            for wire in graph.wires()
        ],
    }
    if graph.groups:
        written["groups"] = [
            {"name": g.name, "nodes": [graph[k].id for k in g.members if k in graph], "collapsed": g.collapsed}
            for g in graph.groups
        ]
    written["training"] = {**(Training().written() if explicit else {}), **graph.training}
    return written | dict(graph.extra)


def _node_json(node: Node, folder: Path, explicit: bool) -> dict[str, Any]:
    settings = dict(node.settings)
    if explicit and isinstance(node.checked, NodeType):
        settings = node.checked.written() | settings
    if node.type == "input":
        settings = with_paths(settings, lambda path: _relative(path, folder))
    position = node.position and [int(x) if x == math.floor(x) else round(x, 2) for x in node.position]
    key = node.key if node.key != node.id else None
    entries = zip(_NODE_ENTRIES, (node.id, key, node.type, settings, position, node.bypassed), strict=True)
    return {name: value for name, value in entries if value or name == "type"} | dict(node.extra)


def format_graph(graph: Graph, folder: Path, *, explicit: bool = False) -> bytes:
    def line(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    def block(name: str, value: Any) -> str:
        if name in ("nodes", "wires", "groups") and value:
            return "[\n" + ",\n".join(f"    {line(item)}" for item in value) + "\n  ]"
        return line(value)

    entries = to_json(graph, folder, explicit=explicit).items()
    text = "{\n" + ",\n".join(f"  {line(name)}: {block(name, value)}" for name, value in entries) + "\n}\n"
    # Half of a surrogate pair has no UTF-8 form, and its backslash form is also its JSON escape.
    return text.encode(errors="backslashreplace")

"""How the user's choices of data and columns become an input's settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from engine.data.preview import Preview
from engine.graph.document import changed
from engine.nodes.settings import describe
from engine.nodes.source import DataSettings

TABLE_READING = ("header", "skip_rows", "separator", "decimal", "date_order", "encoding", "pixels")
IMAGE_READING = ("size", "color", "channels")
BY_COLUMN = ("target", "features", "ignore", "types", "group", "task")
_PORTABLE = ("validation", "test", "split_seed", "samples", "noise")
"""The settings that mean the same for any data."""


def for_source(settings: Mapping[str, Any], source: str) -> dict[str, Any]:
    """The settings with another source, and without those that were about the old one."""
    if source == settings.get("source", DataSettings().source):
        return dict(settings)
    known = describe(DataSettings)
    kept = {name: value for name, value in settings.items() if name in _PORTABLE or name not in known}
    return {"source": source, **kept}


def changes_to(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {name: new.get(name) for name in {**new, **old} if old.get(name) != new.get(name)}


def one_or_list(names: list[str]) -> str | list[str] | None:
    return names[0] if len(names) == 1 else names or None


def only(written: Any, names: set[str]) -> Any:
    """What is left of a setting that names columns, when there are just these."""
    if isinstance(written, dict):
        return {name: kind for name, kind in written.items() if name in names} or None
    return [name for name in written if name in names] or None if isinstance(written, list) else None


def with_role(settings: Mapping[str, Any], shown: Preview, names: Iterable[str], role: str) -> dict[str, Any]:
    """Give columns a role, and take from them the one that they had. A target joins those that there are."""
    names = list(names)

    def others(wanted: str) -> list[str]:
        return [column.name for column in shown.columns if column.role == wanted and column.name not in names]

    targets = others("target") + names * (role == "target")
    group = names[0] if role == "group" else None if settings.get("group") in names else settings.get("group")
    ignored = [name for name in settings.get("ignore") or () if name not in names] + names * (role == "unused")
    changes = {"target": one_or_list(targets), "group": group, "ignore": ignored or None}
    if targets != [column.name for column in shown.columns if column.role == "target"]:
        changes |= {"task": None, "painted": None, "erased": None}
    if settings.get("features"):
        changes["features"] = others("feature") + names * (role == "feature") or None
    elif role == "feature":
        # An identifier or free text is learnt from only if it is given a type that can be.
        left_out = [c.name for c in shown.columns if c.name in names and c.type in ("identifier", "text")]
        changes["types"] = {**(settings.get("types") or {}), **dict.fromkeys(left_out, "category")} or None
    return changed(settings, changes)


def with_target(settings: Mapping[str, Any], shown: Preview, name: str) -> dict[str, Any]:
    """Make one column the only target."""
    return with_role(settings, shown, [name], "target") | {"target": name}


def with_type(settings: Mapping[str, Any], names: Iterable[str], kind: str | None) -> dict[str, Any]:
    """None goes back to the type that the column's values suggest."""
    return changed(settings, {"types": changed(settings.get("types") or {}, dict.fromkeys(names, kind)) or None})

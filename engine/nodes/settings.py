"""Settings: how a node type or the training block declares them, and what can be generated from that."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from engine.errors import UserError

Count = Annotated[int, Field(ge=1, le=1_000_000_000)]
Amount = Annotated[float, Field(ge=0)]
_Side = Annotated[int, Field(ge=1, le=65_536)]
_Margin = Annotated[int, Field(ge=0, le=65_536)]
Size = _Side | Annotated[list[_Side], Field(min_length=2, max_length=2)]
Padding = _Margin | Annotated[list[_Margin], Field(min_length=2, max_length=2)]
Numbers = float | list[Any]
"""A number, or lists of numbers nested to any depth."""

Kind = Literal["integer", "number", "boolean", "text", "pair", "list", "object"]
_KINDS: dict[str, Kind] = {
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
    "string": "text",
    "array": "list",
    "object": "object",
}


def setting(default: Any, help: str, *, alias: str | None = None, **limits: Any) -> Any:
    """Declare a setting. `limits` are pydantic's: `ge`, `gt`, `le`, `lt`."""
    return Field(default=default, description=help, alias=alias, **limits)


def pair(size: int | list[int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


@dataclass(frozen=True)
class SettingInfo:
    """One setting, as the inspector, the error messages and the node reference need it."""

    name: str
    help: str
    default: Any
    kinds: tuple[Kind, ...]
    """The free forms that it takes, beside its `choices`."""
    choices: tuple[str, ...]
    optional: bool
    minimum: float | None
    maximum: float | None
    open_minimum: bool
    open_maximum: bool

    @property
    def accepts(self) -> str:
        """What a valid value is, in words."""
        bounds = []
        if self.minimum is not None:
            bounds.append(f"{'above' if self.open_minimum else 'from'} {self.minimum:,.10g}")
        if self.maximum is not None:
            bounds.append(f"{'to below' if self.open_maximum else 'to'} {self.maximum:,.10g}")
        words = {
            "integer": " ".join(["a whole number", *bounds]),
            "number": " ".join(["a number", *bounds]),
            "boolean": "true or false",
            "text": "text",
            "pair": "[height, width]",
            "list": "a list",
            "object": "an object",
        }
        forms = [*(words[kind] for kind in self.kinds), *(f'"{choice}"' for choice in self.choices)]
        return forms[0] if len(forms) == 1 else f"{', '.join(forms[:-1])} or {forms[-1]}"


class Settings(BaseModel):
    """A typed, checked view of settings as written."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, written: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(dict(written))
        except ValidationError as error:
            raise UserError(_explain(cls, written, error)) from None

    def written(self) -> dict[str, Any]:
        """Every setting that has a value, as a file holds it."""
        return self.model_dump(by_alias=True, exclude_none=True)


@cache
def describe(model: type[Settings]) -> dict[str, SettingInfo]:
    properties = model.model_json_schema().get("properties", {})
    return {name: _info(name, entry) for name, entry in properties.items()}


def _info(name: str, entry: dict[str, Any]) -> SettingInfo:
    kinds: list[Kind] = []
    choices: list[str] = []
    limits = dict(entry)
    forms = entry.get("anyOf", [entry])
    for form in forms:
        if "enum" in form or "const" in form:
            choices += form.get("enum") or [form["const"]]
        elif form.get("type") != "null":
            kinds.append("pair" if form.get("maxItems") == 2 else _KINDS[form.get("type", "object")])
            limits |= form
    return SettingInfo(
        name=name,
        help=entry["description"],
        default=entry.get("default"),
        kinds=tuple(dict.fromkeys(kinds)),
        choices=tuple(choices),
        optional=any(form.get("type") == "null" for form in forms),
        minimum=limits.get("minimum", limits.get("exclusiveMinimum")),
        maximum=limits.get("maximum", limits.get("exclusiveMaximum")),
        open_minimum="exclusiveMinimum" in limits,
        open_maximum="exclusiveMaximum" in limits,
    )


def suggestion(word: str, known: Mapping[str, Any] | tuple[str, ...]) -> str:
    """A question to append to a message about a misspelt name, or nothing."""
    close = difflib.get_close_matches(word[:100], list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def _explain(model: type[Settings], written: Mapping[str, Any], error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    name = str(first["loc"][0])
    known = describe(model)
    if name not in known:
        return f'There is no setting "{name}".{suggestion(name, known)}'
    if known[name].kinds == ("list",) and isinstance(written[name], list) and len(first["loc"]) > 1:
        return f'"{name}" cannot hold {repr(first["input"])[:60]}. {known[name].help}'
    return f'"{name}" must be {known[name].accepts}, not {repr(written[name])[:60]}.'

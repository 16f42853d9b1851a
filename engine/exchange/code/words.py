"""Turns the user's words into names, comments and literals that cannot change what a script does."""

import builtins
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

WIDTH = 110
LONGEST_NAME = 40


class Names:
    """Hands out Python names, each once."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = {*reserved, *keyword.kwlist, *dir(builtins)}

    def new(self, wanted: str) -> str:
        # Python reads two names as one if they have the same NFKC form.
        letters = (c if f"a{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", wanted[:LONGEST_NAME]))
        stem = re.sub("_+", "_", "".join(letters)).strip("_").lower() or "node"
        stem = unicodedata.normalize("NFKC", stem if stem.isidentifier() else f"node_{stem}")
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name


def comment(text: str) -> list[str]:
    lines = ("".join(c if c.isprintable() else repr(c)[1:-1] for c in line) for line in text.splitlines())
    return [f"# {part}".rstrip() for line in lines for part in textwrap.wrap(line, WIDTH - 6) or [""]]


def number(value: float, digits: int = 15) -> str:
    return f"{value + 0.0:.{digits}g}" if np.isfinite(value) else f'float("{value}")'


def text(value: str) -> str:
    written = repr(value)
    return f'"{written[1:-1]}"' if written[0] == "'" and '"' not in value else written


def numbers(values: Any) -> str:
    """A number, or nested lists of them."""
    return f"[{', '.join(map(numbers, values))}]" if np.ndim(values) else number(float(values))


def listing(head: str, items: Sequence[str], tail: str) -> str:
    """On one line if it fits, and otherwise on as many as it takes."""
    if len(whole := f"{head}{', '.join(items)}{tail}") <= WIDTH:
        return whole
    lines = ["   "]
    for item in items:
        if len(lines[-1]) + len(item) + 2 > WIDTH and lines[-1].strip():
            lines.append("   ")
        lines[-1] += f" {item},"
    return "\n".join([head, *lines, tail])


def indented(lines: Iterable[str], levels: int = 1) -> list[str]:
    return [line and "    " * levels + line for line in lines]


def function(signature: str, body: Iterable[str], summary: str = "") -> str:
    return "\n".join([f"def {signature}:", *indented([*[f'"""{summary}"""'] * bool(summary), *body])]).rstrip()


def size(pair: tuple[int, int]) -> str:
    return str(pair[0] if pair[0] == pair[1] else pair)

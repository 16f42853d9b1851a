"""What commands print."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic_core import to_json

from engine.data.progress import silent
from engine.training.setup import Report


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]
    """For `--json`."""
    text: str = ""
    """For people."""
    notes: Sequence[str] = ()
    """For standard error, so that they are seen whatever happens to the output."""
    failure: str | None = None


def _plain(value: Any) -> Any:
    """As JSON can hold it: arrays are lists, and text is valid Unicode, which a file's name may not be."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {_plain(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def show(result: Result, *, as_json: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    for note in result.notes:
        print(note, file=sys.stderr)
    if as_json:
        print(to_json(_plain(result.data), inf_nan_mode="null", ensure_ascii=True).decode(), flush=True)
    elif result.text:
        print(result.text.rstrip("\n"), flush=True)
    if result.failure:
        print(result.failure, file=sys.stderr)


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Columns of text, the first `left` of them set to the left and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = ((c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(row)) for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in cells)


@contextmanager
def progress_bar() -> Iterator[Report]:
    """Shows on a terminal, once the work has taken half a second."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(total=1.0, delay=0.5, leave=False, miniters=0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

        def report(text: str, share: float | None) -> None:
            bar.set_description_str(f"{text} ", refresh=False)
            bar.update(min(share or 0, 1) - bar.n)

        yield report

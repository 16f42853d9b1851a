"""The lessons: graph files with a top-level `lesson` entry, which says how the gallery lists and opens them."""

import json
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from engine.data.builtin import BUILTIN
from engine.graph.document import Graph
from engine.graph.file import SUFFIX, read_graph
from engine.paths import ASSETS, GRAPHS

ENTRY = "lesson"
PICTURES = ASSETS / "lessons" / "pictures"


class Lesson(BaseModel, frozen=True, extra="forbid", defer_build=True):
    name: str
    """The file's, without its ending."""
    source: str
    """The input's, as written."""
    order: int
    chapter: str
    title: str
    summary: str
    panels: tuple[str, ...] = ()
    """Each a panel's name, then perhaps a slash and one of its views."""
    select: str | None = None
    pace: float | None = None
    """Epochs a second."""
    needs: str = ""
    """Data that the user has to supply."""

    @property
    def picture(self) -> Path:
        return PICTURES / f"{self.name}.png"

    @property
    def path(self) -> Path:
        return GRAPHS / f"{self.name}{SUFFIX}"

    def read(self) -> Graph:
        return read_graph(self.path)

    def lacks(self) -> str:
        """A few words on the data that it cannot run without, if any."""
        from engine.data.formats.download import is_downloaded

        builtin = BUILTIN.get(self.source)
        if builtin and builtin.kind == "download" and not is_downloaded(self.source):
            return f"Offers to download {builtin.title}"
        return self.needs


@cache
def lessons() -> tuple[Lesson, ...]:
    """In the order of the course. No graph is built for this, since the menu needs it at every start."""
    found = []
    for path in GRAPHS.glob(f"*{SUFFIX}"):
        written = json.loads(path.read_bytes())
        if ENTRY in written:
            source = next(node["settings"]["source"] for node in written["nodes"] if node["type"] == "input")
            found.append(Lesson(name=path.stem, source=source, **written[ENTRY]))
    return tuple(sorted(found, key=lambda lesson: lesson.order))

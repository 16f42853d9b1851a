"""What the window offers to the features that plug into it. Each feature has an `install(bench)`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtWidgets import QMainWindow, QWidget

if TYPE_CHECKING:
    from gui.actions import Action
    from gui.canvas.view import Canvas
    from gui.document.document import Document
    from gui.link import TrainerLink
    from gui.shell.docks import Docks
    from gui.shell.files import Files

Place = Literal["left", "plots", "inspector", "bottom"]
"""`plots` is the large square at the top right, and `inspector` is below it."""


@dataclass(frozen=True)
class Panel:
    name: str
    """Remembers its place between starts."""
    title: str
    place: Place
    build: Callable[[], QWidget]
    """Called when it is first seen. If the widget has `set_watching(bool)`, it is told when it is on screen."""
    shown: bool = True
    """Whether it has a tab at first. Every panel is in the View menu."""


@dataclass
class Workbench:
    window: QMainWindow
    document: Document
    link: TrainerLink
    canvas: Canvas
    docks: Docks
    """`add(Panel)`, `show(name) -> QWidget`, and `built`, a signal with a panel's name and new widget."""
    files: Files
    """`path`, `folder`, `open(path)`, and `adopt(graph, state, title)` for a new, unsaved document."""
    add_actions: Callable[[Iterable[Action]], None]
    say: Callable[[str], None]
    """A sentence in the status bar."""
    warn: Callable[[str], None]
    """A sentence in a banner above the canvas, which stays until it is dismissed."""
    openers: list[Callable[[Path], bool]] = field(default_factory=list)
    """Tried in turn on a file or folder that is opened or dropped, and is neither a graph nor a model."""

"""The document's file: new, open, save, recent files, and not losing unsaved work."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.file import SUFFIX, read_graph
from engine.training.project import Opened, is_model, open_project, save_project, sibling
from engine.training.state import RunState
from gui.document.document import Document
from gui.link import TrainerLink
from gui.shell.dialogs import ask_save_path, choose
from gui.waiting import in_background, long_work, wait_until

MOST_RECENT = 10
SNAPSHOT_SECONDS = 10
"""How long a save waits for the trainer before it makes do with the latest checkpoint."""
TRIFLING_SECONDS = 10
"""Less training than this on an unedited lesson is not work to lose: pressing Space repeats it exactly."""


Looks = tuple[str | None, ...]
"""When a graph file and the model beside it were last written. None for one that is not there."""


@dataclass(frozen=True)
class Home:
    """Where a document belongs, and what was last seen there."""

    path: Path | None = None
    looks: Looks = (None, None)
    stamps: frozenset[str] = frozenset()
    """The model files that its run has been through."""


class Files(QObject):
    changed = Signal()
    """The name, or whether there is unsaved work."""
    settling = Signal()
    """The document is about to be saved or closed, so whatever is being typed should go into it."""
    saved = Signal()
    said = Signal(str)
    warned = Signal(str)

    def __init__(self, window: QWidget, document: Document, link: TrainerLink) -> None:
        super().__init__(window)
        self._window, self._document, self._link = window, document, link
        self.openers: list[Callable[[Path], bool]] = []
        self.path: Path | None = None
        self.title = "Untitled"
        self._folder: Path | None = None
        self._shipped = False
        self._on_disk = Home().looks
        self._saved_run: tuple[int | None, int] | None = None
        """The number and step of the run that is on disk. A run that was just opened has no number yet."""
        self._stamps = frozenset[str]()
        """The model files that the saved run has been through."""
        document.undo_stack.cleanChanged.connect(self.changed)
        link.status_changed.connect(self._follow_run)

    @property
    def folder(self) -> Path:
        """Where a file dialog should start. A new graph goes beside its data, so that the two can move together."""
        if known := self.path.parent if self.path else self._folder:
            return known
        node = self._document.graph.input()
        data = Path(str(node.settings.get("source", "")) if node else "")
        return data.parent if data.is_absolute() and not self._shipped else Path.cwd()

    @property
    def home(self) -> Home:
        same_run = self._saved_run and self._saved_run[0] in (None, self._link.checkpoint.run)
        return Home(self.path, self._on_disk, self._stamps if same_run else frozenset())

    @property
    def modified(self) -> bool:
        status, edits = self._link.status, self._document.undo_stack
        learned = status.trained and self._saved_run != (status.run, status.step)
        trifling = self._shipped and not self.path and not edits.count() and status.seconds < TRIFLING_SECONDS
        return (learned and not trifling) or not edits.isClean()

    @staticmethod
    def recent() -> list[Path]:
        return [Path(path) for path in QSettings().value("recent", [], list)]  # type: ignore[attr-defined]

    def new(self) -> None:
        self.adopt(Graph())

    def open_copy(self, path: Path) -> bool:
        """Open a graph that ships with the app, so that saving cannot overwrite it."""
        if agreed := self.adopt(read_graph(path), title=path.stem):
            self._shipped = True
        return agreed

    def adopt(
        self, graph: Graph, state: RunState | None = None, title: str = "Untitled", home: Home | None = None
    ) -> bool:
        """Start a document that did not come from a file, unless the user would rather keep the open one."""
        agreed = self.may_close()
        if agreed:
            self._take(graph, state, home or Home(), title)
        return agreed

    def browse(self) -> None:
        kinds = f"Graphs and models (*{SUFFIX} *.safetensors);;All files (*)"
        if name := QFileDialog.getOpenFileName(self._window, "Open", str(self.folder), kinds)[0]:
            self.open(Path(name))

    def open(self, path: Path) -> bool:
        """A graph, a model, or whatever an opener takes. If it cannot be read, the document stays as it is."""
        path = path.absolute()
        try:
            if path.suffix.lower() != SUFFIX and not is_model(path) and any(opener(path) for opener in self.openers):
                return True
            looks, opened = _read(path)
            if not self.may_close():
                return False
            if _look_at(path) != looks:  # The save may have been to this very file.
                looks, opened = _read(path)
        except UserError as error:
            self.warned.emit(str(error))
            return False
        graph, model, home = opened.graph, opened.model, Home() if is_model(path) else Home(path, looks)
        if model and opened.mismatch:
            fit, fresh, instead = "Use the weights that fit", "Start untrained", "Open the model instead"
            question = f"{opened.mismatch} Whatever you choose, that model is kept."
            if not (answer := choose(self._window, question, fit, fresh, instead)):
                return False
            graph, home = (model.graph, Home()) if answer == instead else (graph, home)
            self._take(graph, None if answer == fresh else model.state, home, path.stem)
        elif model:
            self._take(graph, model.state, replace(home, stamps=frozenset([model.stamp])), path.stem)
        else:
            self._take(graph, None, home, path.stem)
            if opened.mismatch:
                self.warned.emit(f"{opened.mismatch} The graph is open without its trained weights.")
        self._folder = path.parent
        self._remember(path)
        return True

    @long_work("Opening")
    def _take(self, graph: Graph, state: RunState | None, home: Home, title: str) -> None:
        self.path, self._on_disk, self._stamps, self.title = home.path, home.looks, home.stamps, title
        self._saved_run = (None, state.progress.step) if state and home.stamps else None
        self._folder = None
        self._shipped = False
        try:
            self._document.load(graph)
        except Exception:
            self.path = None  # Or the next save would put the old document in the new one's file.
            raise
        self._link.open(self._document.graph, state)
        self.changed.emit()

    def _follow_run(self) -> None:
        status = self._link.status
        if status.revision and self._saved_run and self._saved_run[0] is None:
            self._saved_run = status.run, self._saved_run[1]
        self.changed.emit()

    def may_close(self) -> bool:
        try:
            return self._settle_work()
        except Exception as error:  # Qt would take an exception for a yes, and close the window.
            sys.excepthook(type(error), error, error.__traceback__)
            return False

    def _settle_work(self) -> bool:
        self.settling.emit()
        if not self.modified:
            return True
        what = "the trained weights of" if self._document.undo_stack.isClean() else "your changes to"
        answer = choose(self._window, f"Save {what} “{self.title}”?", "Save", "Discard")
        return self.save() if answer == "Save" else answer is not None

    def save(self) -> bool:
        if self.path is None:
            return self.save_as()
        pair = zip((self.path, sibling(self.path)), _look_at(self.path), self._on_disk, strict=True)
        if changed := [file.name for file, now, known in pair if now not in (known, None)]:
            question = (
                f"{' and '.join(changed)} {'have' if changed[1:] else 'has'} been changed on disk by someone else."
            )
            answer = choose(self._window, question, "Save under another name", "Replace it")
            if answer != "Replace it":
                return answer is not None and self._save_beside()
        return self.save_to(self.path)

    def save_as(self, name: str = "") -> bool:
        path = ask_save_path(self._window, "Save", self.folder / (name or f"{self.title}{SUFFIX}"), "Graphs")
        return path is not None and self.save_to(path)

    def _save_beside(self) -> bool:
        paths = (self.folder / f"{self.title}-{number}{SUFFIX}" for number in count(2))
        return self.save_as(next(path.name for path in paths if not any(_look_at(path))))

    def save_to(self, path: Path) -> bool:
        self.settling.emit()
        link, graph, replies = self._link, self._document.graph.copy(), list[object]()
        edits = self._document.undo_stack
        saved_edits = edits.index()

        def answered() -> bool:
            link.poll()  # Its own timer rests if this save began in one of its handlers.
            return bool(replies)

        has_weights = link.checkpoint.state or link.status.trained or link.status.training
        if has_weights and not link.settled and not link.process.ended:
            link.ask(None, replies.append, replies.append)
            with long_work("Fetching the newest weights"):
                wait_until(answered, SNAPSHOT_SECONDS)
        state, run, stamps = link.checkpoint.state, link.checkpoint.run, self.home.stamps
        try:
            saved = in_background(lambda: save_project(graph, state, path, supersedes=stamps), f"Saving {path.name}")
        except UserError as error:
            self.said.emit(f"{path.name} was not saved.")
            self.warned.emit(str(error))
            return False
        self.path, self.title, self._on_disk = path, path.stem, _look_at(path)
        self._stamps, self._saved_run = stamps | {saved.stamp}, (run or None, state.progress.step) if state else None
        # An answer from the trainer, such as a suggested network, may have edited the graph during the save.
        edits.setClean() if edits.index() == saved_edits else edits.resetClean()
        self._remember(path)
        self.saved.emit()
        self.said.emit(f"Saved {path.name}{' with its trained weights' if state else ''}.")
        if saved.backup:
            self.warned.emit(f"Saved. The earlier model is kept as {saved.backup}.")
        self.changed.emit()
        return True

    def _remember(self, path: Path) -> None:
        paths = dict.fromkeys(map(str, [path, *self.recent()]))
        QSettings().setValue("recent", list(paths)[:MOST_RECENT])


def _read(path: Path) -> tuple[Looks, Opened]:
    return _look_at(path), in_background(lambda: open_project(path), f"Reading {path.name}")


def _look_at(path: Path) -> Looks:
    def look(file: Path) -> str | None:
        try:
            status = file.stat()
        except OSError:
            return None
        return f"{status.st_mtime_ns} {status.st_size}"

    return look(path), look(sibling(path)) if path.name else None

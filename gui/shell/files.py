"""The document's file: new, open, save, recent files, and not losing unsaved work."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.file import SUFFIX, read_graph
from engine.training.project import Opened, is_model, open_project, save_project
from engine.training.state import RunState
from gui.document.document import Document
from gui.link import TrainerLink
from gui.shell.dialogs import ask_save_path, choose
from gui.shell.waiting import in_background, wait_until

MOST_RECENT = 10
SNAPSHOT_SECONDS = 10
"""How long a save waits for the trainer before it makes do with the latest checkpoint."""


class Files(QObject):
    changed = Signal()
    """The name, or whether there is unsaved work."""
    settling = Signal()
    """The document is about to be saved or closed, so whatever is being typed should go into it."""
    said = Signal(str)
    warned = Signal(str)

    def __init__(self, window: QWidget, document: Document, link: TrainerLink) -> None:
        super().__init__(window)
        self._window, self._document, self._link = window, document, link
        self.openers: list[Callable[[Path], bool]] = []
        self.path: Path | None = None
        self.title = "Untitled"
        self._on_disk: tuple[int, int] | None = None
        self._saved_run: tuple[int | None, int] | None = None
        """The number and step of the run that is on disk. A run that was just opened has no number yet."""
        self._stamps: set[str] = set()
        """The model files that the saved run has been through."""
        document.undo_stack.cleanChanged.connect(self.changed)
        link.status_changed.connect(self._follow_run)

    @property
    def folder(self) -> Path:
        """Where a file dialog should start."""
        return self.path.parent if self.path else Path.cwd()

    @property
    def modified(self) -> bool:
        status = self._link.status
        learned = status.trained and self._saved_run != (status.run, status.step)
        return learned or not self._document.undo_stack.isClean()

    @staticmethod
    def recent() -> list[Path]:
        return [Path(path) for path in QSettings().value("recent", [], list)]  # type: ignore[attr-defined]

    def new(self) -> None:
        self.adopt(Graph())

    def open_copy(self, path: Path) -> None:
        """Open a graph that ships with the app, so that saving cannot overwrite it."""
        self.adopt(read_graph(path), title=path.stem)

    def adopt(
        self, graph: Graph, state: RunState | None = None, title: str = "Untitled", path: Path | None = None
    ) -> bool:
        """Start a document that did not come from a file, unless the user would rather keep the open one."""
        agreed = self.may_close()
        if agreed:
            self._take(graph, state, path, title)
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
            opened = in_background(lambda: open_project(path))
            if self.modified:
                if not self.may_close():
                    return False
                opened = in_background(lambda: open_project(path))  # The save may have been to this very file.
        except UserError as error:
            self.warned.emit(str(error))
            return False
        if opened.mismatch and opened.model:
            return self._open_mismatched(opened, path)
        state = opened.model.state if opened.model else None
        self._take(opened.graph, state, None if is_model(path) else path, path.stem)
        if opened.model:
            self._stamps, self._saved_run = {opened.model.stamp}, (None, opened.model.state.progress.step)
        self._remember(path)
        if opened.mismatch:
            self.warned.emit(f"{opened.mismatch} The graph is open without its trained weights.")
        return True

    def _open_mismatched(self, opened: Opened, path: Path) -> bool:
        assert opened.model is not None
        fit, fresh, model = "Use the weights that fit", "Start untrained", "Open the model instead"
        answer = choose(self._window, f"{opened.mismatch} Whatever you choose, that model is kept.", fit, fresh, model)
        if answer == model:
            self._take(opened.model.graph, opened.model.state, None, path.stem)
        elif answer:
            self._take(opened.graph, opened.model.state if answer == fit else None, path, path.stem)
            self._remember(path)
        return answer is not None

    def _take(self, graph: Graph, state: RunState | None, path: Path | None, title: str) -> None:
        self.path, self.title, self._stamps, self._saved_run = path, title, set(), None
        self._on_disk = _look_at(path)
        self._document.load(graph)
        self._link.open(self._document.graph, state)
        self.changed.emit()

    def _follow_run(self) -> None:
        status = self._link.status
        if status.revision and self._saved_run and self._saved_run[0] is None:
            self._saved_run = status.run, self._saved_run[1]
            if not status.trained:
                self.warned.emit("The data has changed since the saved model was trained, so this is a new run.")
        self.changed.emit()

    def may_close(self) -> bool:
        self.settling.emit()
        if not self.modified:
            return True
        what = "the trained weights of" if self._document.undo_stack.isClean() else "your changes to"
        answer = choose(self._window, f"Save {what} “{self.title}”?", "Save", "Discard")
        return self.save() if answer == "Save" else answer is not None

    def save(self) -> bool:
        if self.path is None:
            return self.save_as()
        if _look_at(self.path) not in (self._on_disk, None):
            question = f"{self.path.name} has changed on disk since it was opened."
            answer = choose(self._window, question, "Save under another name", "Replace it")
            if answer != "Replace it":
                return answer is not None and self.save_as()
        return self.save_to(self.path)

    def save_as(self) -> bool:
        path = ask_save_path(self._window, "Save", self.folder / f"{self.title}{SUFFIX}", "Graphs")
        return path is not None and self.save_to(path)

    def save_to(self, path: Path) -> bool:
        self.settling.emit()
        link, graph, replies = self._link, self._document.graph.copy(), list[object]()
        if not link.settled and not link.process.ended:
            link.ask(None, replies.append, replies.append)
            wait_until(lambda: replies, SNAPSHOT_SECONDS)
        state, run = link.checkpoint.state, link.checkpoint.run
        onward = state and self._saved_run and run == self._saved_run[0] and state.progress.step >= self._saved_run[1]
        stamps = self._stamps if onward and state and not state.progress.divergence else set()
        try:
            saved = in_background(lambda: save_project(graph, state, path, supersedes=stamps))
        except UserError as error:
            self.warned.emit(str(error))
            return False
        self.path, self.title, self._on_disk = path, path.stem, _look_at(path)
        self._stamps, self._saved_run = stamps | {saved.stamp}, (run, state.progress.step) if state else None
        self._document.undo_stack.setClean()
        self._remember(path)
        self.said.emit(f"Saved {path.name}{' with its trained weights' if state else ''}.")
        if saved.backup:
            self.warned.emit(f"Saved. The model of another run that was there is kept as {saved.backup}.")
        self.changed.emit()
        return True

    def _remember(self, path: Path) -> None:
        paths = dict.fromkeys(map(str, [path, *self.recent()]))
        QSettings().setValue("recent", list(paths)[:MOST_RECENT])


def _look_at(path: Path | None) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path and path.exists() else None

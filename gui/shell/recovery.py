"""Autosave: each window keeps its unsaved work in a folder of its own, locked for as long as the window lives."""

import contextlib
import json
import shutil
import uuid
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from platformdirs import user_state_path
from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from engine.errors import UserError
from engine.files import write_bytes
from engine.graph.document import Graph
from engine.graph.file import format_graph, read_graph
from engine.training.model_file import Model, read_model, write_model
from engine.training.set_aside import set_aside
from engine.training.state import RunState
from gui.actions import Action
from gui.shell.dialogs import choose
from gui.shell.files import Home
from gui.shell.keeper import Keeper
from gui.waiting import in_background
from gui.workbench import Workbench

AUTOSAVE_MS = 1500
GRAPH, MODEL, ABOUT = "work.gradwire", "work.safetensors", "about.json"


@dataclass(frozen=True)
class _About:
    title: str
    home: Home
    time: datetime
    seconds: float
    """Of unsaved training."""

    def written(self) -> bytes:
        home = {"path": str(self.home.path or ""), "looks": self.home.looks, "stamps": [*self.home.stamps]}
        return json.dumps(
            {"title": self.title, "time": self.time.isoformat(), "seconds": self.seconds, **home}
        ).encode()

    @classmethod
    def parse(cls, content: bytes) -> "_About":
        about = json.loads(content)
        home = Home(Path(about["path"]) if about["path"] else None, tuple(about["looks"]), frozenset(about["stamps"]))
        return cls(about["title"], home, datetime.fromisoformat(about["time"]), about["seconds"])


def _lock(folder: Path) -> QLockFile | None:
    """None if a living window holds it."""
    lock = QLockFile(str(folder / "lock"))
    lock.setStaleLockTime(0)
    return lock if lock.tryLock(0) else None


class Recovery(QObject):
    _told = Signal(str, bool)
    """From the writing thread: a sentence, and whether it must not be missed."""

    def __init__(self, bench: Workbench, root: Path | None = None) -> None:
        super().__init__(bench.window)
        self._bench = bench
        self._root = root or user_state_path("gradwire", appauthor=False) / "recovery"
        self._folder = self._root / uuid.uuid4().hex
        self._lock: QLockFile | None = None
        self._stale = self._warned = False
        self._written: RunState | None = None
        self._writer, self._writing = ThreadPoolExecutor(1), Future[None]()
        self._writing.set_result(None)
        self._keeper = Keeper(bench)
        self._keeper.endangered.connect(self._keep)
        self._told.connect(self._tell)
        bench.link.mishap.connect(bench.warn)
        for signal in (bench.document.changed, bench.document.loaded, bench.link.checkpointed):
            signal.connect(self._mark)
        bench.files.saved.connect(self._supersede)
        self._timer = QTimer(self, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self.autosave)
        self._timer.start()

    def _mark(self) -> None:
        self._stale = True

    def _supersede(self) -> None:
        """At once, or a kill just after a save would offer work that is older than the file."""
        if self._timer.isActive():
            self._writing = self._writer.submit(self._clear)

    def _tell(self, text: str, urgent: bool) -> None:
        (self._bench.warn if urgent else self._bench.say)(text)

    def _keep(self, model: Model, ended: bool) -> None:
        def write(title: str) -> None:
            weights = f"The unsaved weights of epoch {model.state.progress.epoch:,}"
            try:
                self._told.emit(f"{weights} are kept as {set_aside(model, title)}.", ended)
            except UserError as error:
                self._told.emit(f"{weights} could not be kept. {error}", True)

        self._writing = self._writer.submit(write, self._bench.files.title)

    def autosave(self) -> None:
        files = self._bench.files
        if not self._writing.done():
            return
        failure = self._writing.exception()
        if failure and not self._warned:
            self._bench.warn(f"Autosave is not working, so save often. {failure}")
        self._warned = bool(failure)
        if not files.modified:
            self._clear()
        elif self._stale or failure or not self._lock:
            self._stale = False
            about = _About(files.title, files.home, datetime.now(), self._keeper.seconds)
            graph, state = self._bench.document.graph.copy(), self._bench.link.checkpoint.state
            self._writing = self._writer.submit(self._write, graph, state, about)

    def _write(self, graph: Graph, state: RunState | None, about: _About) -> None:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot write {error.filename}: {error.strerror}.") from None
        self._lock = self._lock or _lock(self._folder)
        write_bytes(self._folder / GRAPH, format_graph(graph, self._folder))
        write_bytes(self._folder / ABOUT, about.written())
        if state is None:
            (self._folder / MODEL).unlink(missing_ok=True)
        elif state is not self._written:
            write_model(Model(graph, state), self._folder / MODEL, backups=False)
        self._written = state

    def _clear(self) -> None:
        if self._lock:
            _remove(self._folder, self._lock)
        self._lock, self._written = None, None

    def close(self) -> None:
        """The user has saved or discarded their work."""
        self._timer.stop()
        self._writer.shutdown()
        self._clear()

    def action_records(self) -> list[Action]:
        return [Action("Recover unsaved work…", "File", self._offer_again, 0)]

    def _offer_again(self) -> None:
        if any(map(_lock, self._folders())):
            self.offer()
        else:
            self._bench.say("No window has left unsaved work behind.")

    def _folders(self) -> list[Path]:
        """Of all windows, living or not, newest first."""
        left = []
        for about in self._root.glob(f"*/{ABOUT}"):
            with contextlib.suppress(OSError):  # Its window may be tidying up.
                left.append((about.stat().st_mtime, about.parent))
        return [folder for _, folder in sorted(left, reverse=True)]

    def offer(self) -> bool:
        """Offer what windows that were killed left behind, newest first, until one is taken."""
        for folder in self._folders():
            if lock := _lock(folder):
                try:
                    if self._offer_one(folder, lock):
                        return True
                except (UserError, OSError, ValueError, KeyError, TypeError) as error:
                    self._bench.warn(f"Unsaved work in {folder} cannot be recovered. {error}")
                    with contextlib.suppress(OSError):  # What is left stays, but is not offered again.
                        (folder / ABOUT).unlink()
                finally:
                    lock.unlock()
        return False

    def _offer_one(self, folder: Path, lock: QLockFile) -> bool:
        about = _About.parse((folder / ABOUT).read_bytes())
        when = f"{about.time:%d %B at %H:%M}".lstrip("0")
        question = f"Gradwire closed with unsaved work on “{about.title}”, from {when}."
        answer = choose(self._bench.window, question, "Recover", "Discard", cancel="Later")
        if answer != "Recover":
            if answer:
                _remove(folder, lock)
            return False
        graph, state, trouble = in_background(lambda: read_graph(folder / GRAPH), "Recovering"), None, None
        try:
            if (folder / MODEL).exists():
                state = in_background(lambda: read_model(folder / MODEL).state, "Recovering")
        except UserError as error:
            trouble = f"The graph is recovered without its weights, which stay in {folder}. {error}"
        if not self._bench.files.adopt(graph, state, about.title, about.home):
            return False
        self._bench.document.undo_stack.resetClean()
        self._keeper.seconds = about.seconds
        wait([self._writing])
        self.autosave()
        if trouble:
            self._bench.warn(trouble)
        elif not in_background(self._writing.exception, "Recovering"):  # The old copy goes once there is a new one.
            _remove(folder, lock)
        return True


def _remove(folder: Path, lock: QLockFile) -> None:
    with contextlib.suppress(OSError):
        (folder / ABOUT).unlink()  # First, so that no other window offers what is half gone.
    lock.unlock()
    shutil.rmtree(folder, ignore_errors=True)

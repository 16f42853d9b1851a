"""Autosave: each window keeps its unsaved work in a folder of its own, locked for as long as the window lives."""

import contextlib
import json
import shutil
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from platformdirs import user_state_path
from PySide6.QtCore import QLockFile, QObject, QTimer

from engine.errors import UserError
from engine.files import write_bytes
from engine.graph.document import Graph
from engine.graph.file import format_graph, read_graph
from engine.training.model_file import Model, read_model, stamp_at, write_model
from engine.training.state import RunState
from gui.shell.dialogs import choose
from gui.shell.waiting import in_background
from gui.workbench import Workbench

AUTOSAVE_MS = 1500
GRAPH, MODEL, ABOUT = "work.gradwire", "work.safetensors", "about.json"


def _lock(folder: Path) -> QLockFile | None:
    """None if a living window holds it."""
    lock = QLockFile(str(folder / "lock"))
    lock.setStaleLockTime(0)
    return lock if lock.tryLock(0) else None


class Recovery(QObject):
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
        for signal in (bench.document.changed, bench.document.loaded, bench.link.checkpointed):
            signal.connect(self._mark)
        self._timer = QTimer(self, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self.autosave)
        self._timer.start()

    def _mark(self) -> None:
        self._stale = True

    def autosave(self) -> None:
        files = self._bench.files
        if not self._writing.done():
            return
        if self._writing.exception() and not self._warned:
            self._warned = True
            self._bench.warn(f"Autosave is not working, so save often. {self._writing.exception()}")
        if not files.modified:
            self._clear()
        elif self._stale or not self._lock:
            self._stale = False
            about = {"title": files.title, "path": str(files.path or ""), "time": time.time()}
            graph, state = self._bench.document.graph.copy(), self._bench.link.checkpoint.state
            self._writing = self._writer.submit(self._write, graph, state, about)

    def _write(self, graph: Graph, state: RunState | None, about: dict[str, object]) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = self._lock or _lock(self._folder)
        write_bytes(self._folder / GRAPH, format_graph(graph, self._folder))
        write_bytes(self._folder / ABOUT, json.dumps(about).encode())
        model = self._folder / MODEL
        if state is None:
            model.unlink(missing_ok=True)
        elif state is not self._written:
            write_model(Model(graph, state), model, supersedes=[stamp_at(model) or ""])
        self._written = state

    def _clear(self) -> None:
        if self._lock:
            self._lock.unlock()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._lock, self._written = None, None

    def close(self) -> None:
        """The user has saved or discarded their work."""
        self._timer.stop()
        self._writer.shutdown()
        self._clear()

    def offer(self) -> bool:
        """Offer what windows that were killed left behind, newest first, until one is taken."""
        for about in sorted(self._root.glob(f"*/{ABOUT}"), key=lambda path: -path.stat().st_mtime):
            if lock := _lock(about.parent):
                try:
                    if self._offer_one(about.parent):
                        return True
                except (UserError, OSError, ValueError, KeyError) as error:
                    self._bench.warn(f"Unsaved work in {about.parent} cannot be recovered. {error}")
                finally:
                    lock.unlock()
                    with contextlib.suppress(OSError):
                        about.parent.rmdir()
        return False

    def _offer_one(self, folder: Path) -> bool:
        about = json.loads((folder / ABOUT).read_bytes())
        when = f"{datetime.fromtimestamp(about['time']):%d %B at %H:%M}".lstrip("0")
        question = f"Gradwire closed with unsaved work on “{about['title']}”, from {when}. Cancel keeps it for later."
        answer = choose(self._bench.window, question, "Recover", "Discard")
        if answer == "Recover":
            state = in_background(lambda: read_model(folder / MODEL).state) if (folder / MODEL).exists() else None
            path = Path(about["path"]) if about["path"] else None
            if not self._bench.files.adopt(read_graph(folder / GRAPH), state, about["title"], path=path):
                return False
            self._bench.document.undo_stack.resetClean()
            self.autosave()
            self._writing.result()  # The old copy goes only once there is a new one.
        for name in (ABOUT, GRAPH, MODEL) if answer else ():
            (folder / name).unlink(missing_ok=True)
        return answer == "Recover"

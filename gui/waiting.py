"""Slow work in the window: waiting for it while the window goes on drawing, and saying how far it is."""

import gc
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication

Answer = TypeVar("Answer")
Item = TypeVar("Item")
PATIENCE, REPORT_EVERY = 0.3, 0.1
"""In seconds."""


class Progress(QObject):
    shown = Signal(str, object)
    """What is being done, and the share of its present stage or None. No text means that it is over.

    No event loop may be running, so a listener has to repaint at once.
    """

    text = ""
    due = 0.0
    announced = False
    showing = False
    """A listener is repainting in the middle of the work, when the document and the scene may disagree."""

    def report(self, share: float | None = None) -> None:
        if self.text and not self.showing and time.monotonic() >= self.due:
            self.announced = self.showing = True
            try:
                self.shown.emit(self.text, share)
            finally:
                self.showing, self.due = False, time.monotonic() + REPORT_EVERY


@cache
def progress() -> Progress:
    return Progress()


@contextmanager
def long_work(text: str) -> Iterator[None]:
    """Name the work inside, in case it turns out to take long. The outermost name counts.

    The garbage collector rests meanwhile: it would go through every object again each time that they grew by a
    quarter, which took as long as the work itself on 10,000 nodes.
    """
    state, collecting = progress(), gc.isenabled()
    if state.text:
        yield
        return
    state.text, state.due, state.announced = text, time.monotonic() + PATIENCE, False
    gc.disable()
    try:
        yield
    finally:
        state.text = ""
        if collecting:
            gc.enable()
        if state.announced:
            state.shown.emit("", None)


def counted(items: Collection[Item]) -> Iterator[Item]:
    """Go through a stage of `long_work`."""
    for done, item in enumerate(items):
        if done % 128 == 127:
            progress().report(done / len(items))
        yield item


def wait_until(done: Callable[[], object], seconds: float = float("inf")) -> bool:
    """Clicks and keys are held back meanwhile, so that the document cannot change underneath."""
    deadline, loop, timer = time.monotonic() + seconds, QEventLoop(), QTimer(interval=4)
    timer.timeout.connect(lambda: loop.quit() if done() or time.monotonic() > deadline else progress().report())
    if not done():
        QGuiApplication.setOverrideCursor(Qt.CursorShape.BusyCursor)
        timer.start()
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        timer.stop()
        QGuiApplication.restoreOverrideCursor()
    return bool(done())


def in_background(work: Callable[[], Answer], text: str = "Working") -> Answer:
    with long_work(text), ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        wait_until(future.done)
        return future.result()

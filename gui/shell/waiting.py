"""Waiting for slow work while the window goes on drawing."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtGui import QGuiApplication

Answer = TypeVar("Answer")


def wait_until(done: Callable[[], object], seconds: float = float("inf")) -> bool:
    """Clicks and keys are held back meanwhile, so that the document cannot change underneath."""
    deadline, loop, timer = time.monotonic() + seconds, QEventLoop(), QTimer(interval=4)
    timer.timeout.connect(lambda: loop.quit() if done() or time.monotonic() > deadline else None)
    if not done():
        QGuiApplication.setOverrideCursor(Qt.CursorShape.BusyCursor)
        timer.start()
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        timer.stop()
        QGuiApplication.restoreOverrideCursor()
    return bool(done())


def in_background(work: Callable[[], Answer]) -> Answer:
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        wait_until(future.done)
        return future.result()

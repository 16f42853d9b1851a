"""Where trials run: behind a `concurrent.futures` executor that has been given the study once."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import psutil

from engine.sweep.study import Study
from engine.sweep.trial import Outcome, Trial, keep_to_one_thread, run_trial

WORKER_BYTES = 300e6
DATA_COPIES = 4
"""What a worker is expected to take: its libraries, and the data as sent, as read and as encoded."""


class Workers(ABC):
    room: int
    """How many trials to have under way, so that no worker waits for its next."""

    @abstractmethod
    def submit(self, trial: Trial) -> Future[Outcome]: ...

    @abstractmethod
    def close(self) -> None:
        """Drop whatever is under way."""

    def obstacle(self) -> str | None:
        """Asked while no results come. Says why none will for now, and raises `UserError` if none ever will."""
        return None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Processes(Workers):
    """On this machine. If one dies, all that is under way raises `BrokenProcessPool`, and the pool starts anew."""

    def __init__(self, study: Study, jobs: int | None, trials: int) -> None:
        self._content = pickle.dumps(study, pickle.HIGHEST_PROTOCOL)
        fitting = int(psutil.virtual_memory().available / (WORKER_BYTES + DATA_COPIES * len(self._content)))
        # Windows cannot wait on more than 61 processes.
        self._jobs = max(1, min(jobs or min(cores(), fitting), trials, 61 if os.name == "nt" else trials))
        self.room = 3 * self._jobs
        self._open()

    def _open(self) -> None:
        context = multiprocessing.get_context("spawn")
        theirs, self._lifeline = context.Pipe(duplex=False)
        self._pool = ProcessPoolExecutor(self._jobs, context, _take_up, (self._content, theirs))

    def submit(self, trial: Trial) -> Future[Outcome]:
        with _interrupts_held():
            try:
                return self._pool.submit(_run, trial)
            except BrokenProcessPool:
                self.close()
                self._open()
                return self._pool.submit(_run, trial)

    def close(self) -> None:
        self._lifeline.close()
        self._pool.shutdown()


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that starts meanwhile inherits this, so Ctrl+C cannot catch it before it has chosen to ignore it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT}) if os.name == "posix" else None
    try:
        yield
    finally:
        if before is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


_study: Study


def _take_up(content: bytes, lifeline: Any) -> None:
    """A worker ends when its lifeline closes: with the sweep, or with the process that started it, however it ends."""
    global _study

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    keep_to_one_thread()
    _study = pickle.loads(content)


def _run(trial: Trial) -> Outcome:
    return run_trial(_study, trial)

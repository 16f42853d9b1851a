"""The threads that help with large programs. They sleep in Python between runs, and work outside it during one."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from functools import cache

import numpy as np

from engine.backends.cpu.kernels.runner import LINE, Board
from engine.backends.cpu.library import Library
from engine.priority import is_in_background

MOST_THREADS = 16


@cache
def default_threads() -> int:
    """Unless told, one for each real core that this process may use: a core's threads share its multipliers."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return min(int(asked), MOST_THREADS)
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MOST_THREADS
    return min(allowed, psutil.cpu_count(logical=False) or 1, MOST_THREADS)


def _waiting_functions() -> list[int]:
    """The addresses of one that offers the core to other threads, and of one that sleeps for some microseconds."""
    if sys.platform == "win32":
        functions = [ctypes.windll.kernel32.SwitchToThread] * 2  # Its shortest sleep is far too long.
    else:
        functions = [ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).usleep]
    return [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]


class Team:
    def __init__(self, library: Library, threads: int) -> None:
        self._board = np.zeros(Board.TICKETS + threads * LINE, np.int64)
        self._board[[Board.THREADS, Board.YIELD, Board.NAP]] = threads, *_waiting_functions()
        self._board[Board.GIVES_WAY] = is_in_background()
        self._address = self._board.ctypes.data
        self._follow = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(library.address("follow"))
        self._taken = threading.Lock()
        self._bells = [threading.Lock() for _ in range(1, threads)]
        for number, bell in enumerate(self._bells, 1):
            threading.Thread(target=self._work, args=(number, bell), name=f"cpu {number}", daemon=True).start()

    def _work(self, number: int, bell: threading.Lock) -> None:
        while bell.acquire():
            self._follow(self._address, number)

    def run(self, lead: Callable[..., int], *arguments: object) -> int:
        """Puts the team's board in place of the last argument. A caller that finds the team taken goes on alone."""
        if not self._taken.acquire(blocking=False):
            return lead(*arguments)
        try:
            self._board[Board.RUNNING] = 1
            for bell in self._bells:
                if bell.locked():
                    bell.release()
            return lead(*arguments[:-1], self._address)
        finally:
            self._board[Board.RUNNING] = 0
            self._taken.release()


@cache
def team_for(library: Library, threads: int) -> Team:
    return Team(library, threads)

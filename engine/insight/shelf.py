"""Keeps large states on disk, in files that have no name and go when their arrays do."""

import mmap
import shutil
import tempfile
import time
from functools import cached_property
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

BUDGET = 4_000_000_000
MOST_FILES = 64
REST = 15
"""After a file, it rests this many times as long as that took, to leave the time to training."""


class Shelf:
    def __init__(self, budget: int = BUDGET, folder: Path | None = None, rest: float = REST) -> None:
        self._most, self._rest, self._rests_until = budget, rest, 0.0
        self._folder = folder or user_cache_path("gradwire", appauthor=False)  # The temporary one may be in memory.

    @cached_property
    def budget(self) -> int:
        """In bytes: at most a quarter of the space that was free when it was first needed."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            return min(self._most, shutil.disk_usage(self._folder).free // 4)
        except OSError:
            return 0

    @property
    def resting(self) -> bool:
        return time.monotonic() < self._rests_until

    def charge(self, size: int) -> int:
        """What a file counts against the budget, so that there are never many open."""
        return max(size, self.budget // MOST_FILES)

    def put(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Copies that are read from disk when they are used. Nothing, if they could not be written."""
        starts, began = {}, time.monotonic()
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                for name, array in arrays.items():
                    starts[name] = file.tell()
                    file.write(np.ascontiguousarray(array).data)
                file.flush()
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError:
            return {}
        finally:
            self._rests_until = time.monotonic() + self._rest * (time.monotonic() - began)
        return {name: np.ndarray(array.shape, array.dtype, content, starts[name]) for name, array in arrays.items()}

"""The compiled device."""

from collections.abc import Callable, Mapping

import numpy as np

from engine.backends.base import Device, Executable, Pace
from engine.backends.cpu.executable import CpuExecutable
from engine.backends.cpu.kernels.machine import host
from engine.backends.cpu.library import Library, library_for
from engine.backends.cpu.plan.rewrites import rewritten
from engine.backends.cpu.team import default_threads
from engine.ir import instructions as ins

SLACK = 64


class CpuDevice(Device):
    name = "cpu"

    def __init__(
        self,
        dtype: np.dtype,
        threads: int | None = None,
        status: Callable[[str], None] | None = None,
        library: Library | None = None,
    ) -> None:
        super().__init__(np.dtype(dtype))
        self.threads = threads or default_threads()
        self.library = library or library_for(host(self.dtype))
        self.library.prepare(status)
        self._arena = self.zeros(0)

    def bind(self, program: ins.Program, rows: int, state: Mapping[str, np.ndarray]) -> Executable:
        return CpuExecutable(self, rewritten(program), rows, state)

    def pace(self) -> Pace:
        """A vector a cycle at 3 GHz, on threads that each add less than the one before."""
        return Pace(3e9 * self.library.machine.lanes * self.threads**0.75, 1e-7)

    def zeros(self, count: int) -> np.ndarray:
        """With slack behind it, which the product kernels may read."""
        return super().zeros(count + SLACK)[:count]

    def arena(self, count: int) -> np.ndarray:
        if count > self._arena.size:
            self._arena = self.zeros(count)
        return self._arena

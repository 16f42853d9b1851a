"""The GPU, through CuPy."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import numpy as np

from engine.backends.base import Array, Device, Executable, Pace
from engine.backends.cuda.executable import CudaExecutable
from engine.backends.cuda.plan import STREAMS
from engine.backends.cuda.source import ENTRY
from engine.backends.cuda.tiles import Card
from engine.errors import UserError
from engine.ir.instructions import Program

INSTALL = 'in Gradwire\'s folder, run pip install ".[cuda13]", or ".[cuda12]" for a driver older than 580'
OPTIONS = ("--std=c++17", "--device-as-default-execution-space")
QUIET_SECONDS = 0.2


class CudaDevice(Device):
    name = "cuda"
    memory_name = "GPU memory"
    chunk_numbers = 1 << 25

    def __init__(self, dtype: np.dtype, status: Callable[[str], None] | None = None) -> None:
        super().__init__(np.dtype(dtype))
        self._status = status
        self.kernels: dict[str, Any] = {}
        """By source. CuPy keeps their machine code on disk."""
        try:
            self.cupy = cupy = importlib.import_module("cupy")
        except ImportError:
            raise UserError(f'The "cuda" device needs CuPy and an NVIDIA GPU: {INSTALL}.') from None
        try:
            facts = cupy.cuda.Device().attributes
            bytes_a_cycle = facts["GlobalMemoryBusWidth"] / 4 * facts["MemoryClockRate"] / facts["ClockRate"]
            self.card = Card(self.dtype, facts["MultiProcessorCount"], bytes_a_cycle)
            slowing = facts["SingleToDoublePrecisionPerfRatio"] if self.dtype == np.float64 else 1
            self._peak = self.card.processors * 128 * facts["ClockRate"] * 1e3 / slowing
            self.streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(STREAMS)]
        except RuntimeError as error:
            raise UserError(f"CuPy cannot reach an NVIDIA GPU ({error}): check the driver, or {INSTALL}.") from None
        try:
            self.compile([f'extern "C" __global__ void {ENTRY}() {{}}'])
        except (RuntimeError, OSError, ImportError, cupy.cuda.compiler.CompileException) as error:
            raise UserError(f"CuPy cannot compile for this GPU ({str(error).splitlines()[0]}): {INSTALL}.") from None
        self._arena = self.zeros(0)

    def bind(self, program: Program, rows: int, state: Mapping[str, Array]) -> Executable:
        return CudaExecutable(self, program, rows, state)

    def pace(self) -> Pace:
        return Pace(0.3 * self._peak, 7e-6)

    def compile(self, sources: Iterable[str]) -> None:
        """On all cores, since NVRTC works without the GIL."""
        card = self.cupy.cuda.Device()

        def compiled(source: str) -> Any:
            card.use()
            kernel = self.cupy.RawKernel(source, ENTRY, OPTIONS)
            kernel.compile()
            return kernel

        with ThreadPoolExecutor() as pool:
            jobs = {source: pool.submit(compiled, source) for source in set(sources) - self.kernels.keys()}
            if wait(jobs.values(), QUIET_SECONDS).not_done and self._status:
                self._status("Compiling this network for the GPU")
        self.kernels |= {source: job.result() for source, job in jobs.items()}

    def arena(self, count: int) -> Array:
        if count > self._arena.size:
            self._arena = self.zeros(0)
            self.cupy.get_default_memory_pool().free_all_blocks()
            self._arena = self.zeros(count)
        return self._arena

    @contextmanager
    def _room_for(self, size: int) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise UserError(
                f"The GPU has {self.free_bytes() / 1e6:,.0f} MB free, and {size / 1e6:,.0f} MB more is needed: "
                'use a smaller batch, network or data set, or the "cpu" device.'
            ) from None

    def zeros(self, count: int) -> Array:
        with self._room_for(count * self.dtype.itemsize):
            return self.cupy.zeros(count, self.dtype)

    def put(self, array: np.ndarray) -> Array:
        """Not by `asarray`, which would leave a pinned copy of a whole data set in host memory."""
        with self._room_for(array.nbytes):
            placed = self.cupy.empty(array.shape, array.dtype)
        placed.set(np.asarray(array, order="C"))
        return placed

    def get(self, array: Array) -> np.ndarray:
        return self.cupy.asnumpy(array)

    def free_bytes(self) -> int:
        return self.cupy.cuda.runtime.memGetInfo()[0] + self.cupy.get_default_memory_pool().free_bytes()

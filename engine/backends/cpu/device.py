"""The compiled device, and a program bound to it."""

import ctypes
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from engine.backends.base import NO_KNOBS, Device, Executable, Rows
from engine.backends.cpu.kernels.batches import STORED
from engine.backends.cpu.kernels.machine import host
from engine.backends.cpu.kernels.runner import Header
from engine.backends.cpu.library import Library, library_for
from engine.backends.cpu.plan.calls import Buffer, Call
from engine.backends.cpu.plan.rewrites import rewritten
from engine.backends.cpu.plan.stages import grouped, lay_out
from engine.backends.cpu.plan.storage import Storage
from engine.backends.cpu.plan.table import Table
from engine.backends.cpu.plan.translate import translate
from engine.backends.cpu.team import default_threads, team_for
from engine.backends.neighbors import mean_of_nearest
from engine.ir import instructions as ins
from engine.ir.memory import ALIGNMENT
from engine.ir.values import Value

_WORD = ctypes.c_int64
_LEAD = ctypes.CFUNCTYPE(_WORD, _WORD, ctypes.py_object, ctypes.py_object, _WORD, _WORD, _WORD)
_ROW_NUMBER, _KNOB = np.dtype(np.int64), np.dtype(np.float64)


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

    def zeros(self, count: int) -> np.ndarray:
        """With a vector's slack behind it, which the product kernel may read."""
        return super().zeros(count + ALIGNMENT)[:count]

    def arena(self, count: int) -> np.ndarray:
        if count > self._arena.size:
            self._arena = self.zeros(count)
        return self._arena


class CpuExecutable(Executable):
    """One table of calls or, with instructions that run on the host, a table before and after each of those."""

    def __init__(self, device: CpuDevice, program: ins.Program, rows: int, state: Mapping[str, np.ndarray]) -> None:
        self._device, self._rows, self._knob_count = device, rows, len(program.knobs)
        self._storage = storage = Storage(device.library.machine, program, rows, state)
        self._gathers = [step for step in program.instructions if isinstance(step, ins.Gather)]
        self._on_host = [step for step in program.instructions if isinstance(step, ins.Neighbors)]
        stretches: list[list[Call]] = [[]]
        for step in program.instructions:
            if isinstance(step, ins.Neighbors):
                stretches.append([])
            else:
                stretches[-1] += translate(storage, step)
        self.stages = [grouped(calls, device.threads) for calls in stretches]
        keep = [*program.keep, *(value for step in self._on_host for value in (*step.reads, step.out))]
        every_stage = [stage for stages in self.stages for stage in stages]
        layout = lay_out(
            every_stage, [storage[value].buffer for value in keep], [storage[s.out].buffer for s in self._on_host]
        )
        self._offsets = layout.offsets
        self._arena = device.arena(layout.size + layout.private_size * device.threads)
        start, width = self._arena.ctypes.data, device.dtype.itemsize

        def address_of(buffer: Buffer) -> int:
            return start + layout.offsets[buffer] * width if buffer.array is None else buffer.array.ctypes.data

        self._tables = [Table(device.library, stages, address_of) for stages in self.stages]
        for table in self._tables:
            table.words[Header.ROWS] = rows
            table.words[Header.KNOBS], table.words[Header.KNOB_COUNT] = storage.knobs.ctypes.data, self._knob_count
            table.words[Header.PRIVATE] = start + layout.size * width
            table.words[Header.PRIVATE_BYTES] = layout.private_size * width
        self._lead: Callable[..., int] = _LEAD(device.library.address("lead"))
        if any(table.is_shared for table in self._tables):
            self._lead = partial(team_for(device.library, device.threads).run, self._lead)
        self._data: Rows | None = None

    def run(self, data: Rows, order: np.ndarray, step: int = 0, knobs: np.ndarray = NO_KNOBS) -> None:
        if data is not self._data:
            self._attach(data)
        order, knobs = np.ascontiguousarray(order, _ROW_NUMBER), np.ascontiguousarray(knobs, _KNOB)
        steps = len(order) // self._rows
        if self._knob_count and steps and (len(knobs) < steps or knobs.shape[1] != self._knob_count):
            raise ValueError("the knobs need a row for each step, and a column for each of the program's")
        if self._on_host:
            self._run_with_host(order, step, steps, knobs)
        elif self._lead(self._tables[0].address, order, knobs, step, steps, 0):
            raise IndexError("a row number is outside the data")

    def read(self, value: Value) -> np.ndarray:
        return self._view(value).copy().reshape(value.full_shape(self._rows))

    def _run_with_host(self, order: np.ndarray, step: int, steps: int, knobs: np.ndarray) -> None:
        for index in range(steps):
            for table, nearest in zip(self._tables, [*self._on_host, None], strict=True):
                if self._lead(table.address, order[index * self._rows :], knobs[index:], step + index, 1, 0):
                    raise IndexError("a row number is outside the data")
                if nearest:
                    known, told = (self._view(v).reshape(v.shape) for v in (nearest.examples, nearest.answers))
                    out = self._view(nearest.out)
                    out[...] = mean_of_nearest(self.read(nearest.x), known, told, nearest.k).reshape(out.shape)

    def _view(self, value: Value) -> np.ndarray:
        """As [rows, channels, places]."""
        grid = self._storage[value]
        whole = self._arena[self._offsets[grid.buffer] :] if grid.buffer.array is None else grid.buffer.array
        channels = whole.reshape(-1)[: grid.channels * grid.pitch].reshape(grid.channels, -1)[:, : grid.plane]
        return channels.reshape(*value.grid, -1).transpose(2, 0, 1)

    def _attach(self, data: Rows) -> None:
        """Kernels trust what they are given, so this is where data of the wrong shape or type is stopped."""
        self._data, self._sources = None, {}
        fields = {Header.DATA_ROWS: np.iinfo(np.int64).max}
        for gather in self._gathers:
            array = getattr(data, gather.source)
            kind = array.dtype.name if array.dtype.name in STORED else "real"
            dtype = np.int32 if gather.one_hot else self._device.dtype if kind == "real" else kind
            array = np.ascontiguousarray(array, dtype).reshape(len(array), 1 if gather.one_hot else gather.out.size)
            address, type_ = (Header.X, Header.X_TYPE) if gather.source == "x" else (Header.Y, Header.Y_TYPE)
            fields |= {address: array.ctypes.data, type_: STORED.index(kind)}
            fields[Header.DATA_ROWS] = min(fields[Header.DATA_ROWS], len(array))
            self._sources[gather.source] = array
        for table in self._tables:
            table.words[list(fields)] = list(fields.values())
        self._data = data

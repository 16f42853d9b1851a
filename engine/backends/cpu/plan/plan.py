"""A program's calls and memory for some number of rows, before they have addresses."""

from collections.abc import Mapping

import numpy as np

from engine.backends.cpu.library import Library
from engine.backends.cpu.plan.calls import Buffer, Call
from engine.backends.cpu.plan.stages import grouped, lay_out
from engine.backends.cpu.plan.storage import Storage
from engine.backends.cpu.plan.table import Table
from engine.backends.cpu.plan.translate import translate
from engine.ir import instructions as ins
from engine.ir.values import Value


class Plan:
    """Instructions that run on the host cut the calls into stretches, each with a table of its own."""

    def __init__(self, storage: Storage, program: ins.Program, threads: int, *, team_is_up: bool = False) -> None:
        self.storage = storage
        self.on_host = [step for step in program.instructions if isinstance(step, ins.Neighbors)]
        calls: list[list[Call]] = [[]]
        for step in program.instructions:
            if isinstance(step, ins.Neighbors):
                calls.append([])
            else:
                calls[-1] += translate(storage, step)
        self.stretches = [grouped(some, threads, team_is_up=team_is_up) for some in calls]
        keep = [*program.keep, *(value for step in self.on_host for value in (*step.reads, step.out))]
        self.kept = list(dict.fromkeys(storage[value].buffer for value in keep if value.kind == "temporary"))
        stages = [stage for stretch in self.stretches for stage in stretch]
        self.layout = lay_out(stages, self.kept, [storage[step.out].buffer for step in self.on_host])
        self.size = self.layout.size + self.layout.private_size * threads


class Placed:
    """A plan in an arena. Buffers that are `apart` lie in arrays of their own."""

    def __init__(self, plan: Plan, library: Library, arena: np.ndarray, apart: Mapping[Buffer, np.ndarray]) -> None:
        self.plan, self._arena, self._apart = plan, arena, apart
        self._views: dict[Value, np.ndarray] = {}
        layout, start, width = plan.layout, arena.ctypes.data, arena.itemsize

        def address_of(buffer: Buffer) -> int:
            array = apart.get(buffer, buffer.array)
            return start + layout.offsets[buffer] * width if array is None else array.ctypes.data

        private = start + layout.size * width, layout.private_size * width
        self.tables = [Table(library, stages, address_of, *private) for stages in plan.stretches]

    def view(self, value: Value) -> np.ndarray:
        """A kept value as [rows, channels, places]."""
        if value not in self._views:
            grid = self.plan.storage[value]
            array = self._apart.get(grid.buffer, grid.buffer.array)
            flat = self._arena[self.plan.layout.offsets[grid.buffer] :] if array is None else array.reshape(-1)
            channels = flat[: grid.channels * grid.pitch].reshape(grid.channels, -1)[:, : grid.plane]
            self._views[value] = channels.reshape(*value.grid, -1).transpose(2, 0, 1)
        return self._views[value]

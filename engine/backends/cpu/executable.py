"""A program bound to the compiled device."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from engine.backends.base import NO_KNOBS, Executable, Rows
from engine.backends.cpu.kernels.batches import INTEGER_TYPES
from engine.backends.cpu.kernels.runner import Header, run_slices
from engine.backends.cpu.plan.calls import Call, arguments
from engine.backends.cpu.plan.plan import Placed, Plan
from engine.backends.cpu.plan.slices import Slicing, sliced
from engine.backends.cpu.plan.stages import Stage
from engine.backends.cpu.plan.storage import Storage
from engine.backends.cpu.team import team_for
from engine.backends.neighbors import mean_of_nearest
from engine.ir import instructions as ins
from engine.ir.values import Value

if TYPE_CHECKING:
    from engine.backends.cpu.device import CpuDevice

_WORD = ctypes.c_int64
_LEAD = ctypes.CFUNCTYPE(_WORD, _WORD, ctypes.py_object, ctypes.py_object, _WORD, _WORD, _WORD)
_SOURCE_FIELDS = {"x": (Header.X, Header.X_TYPE), "y": (Header.Y, Header.Y_TYPE)}
_ROW_NUMBER, _KNOB = np.dtype(np.int64), np.dtype(np.float64)


class CpuExecutable(Executable):
    def __init__(self, device: CpuDevice, program: ins.Program, rows: int, state: Mapping[str, np.ndarray]) -> None:
        self._device, self._rows, self._knob_count = device, rows, len(program.knobs)
        self._knobs = device.zeros(len(program.knobs))
        self._sources = [
            (step.source, step.one_hot, 1 if step.one_hot else step.out.size, *_SOURCE_FIELDS[step.source])
            for step in program.instructions
            if isinstance(step, ins.Gather)
        ]
        self._data: Rows | None = None
        self.slices: list[Placed] = []
        if slicing := sliced(program, rows, device.threads, device.library.machine.lanes):
            self.main = self._place_slices(slicing, state)
        else:
            plan = Plan(self._storage(program, rows, state), program, device.threads)
            self.main = Placed(plan, device.library, device.arena(plan.size), {})
        for table in self.main.tables:
            table.header[Header.ROWS] = rows
            table.header[Header.KNOBS], table.header[Header.KNOB_COUNT] = self._knobs.ctypes.data, self._knob_count
        self._headers = [table.header for placed in (self.main, *self.slices) for table in placed.tables]
        self._lead: Callable[..., int] = _LEAD(device.library.address("lead"))
        if any(table.is_shared for table in self.main.tables):
            self._lead = partial(team_for(device.library, device.threads).run, self._lead)

    def _storage(self, program: ins.Program, rows: int, state: Mapping[str, np.ndarray]) -> Storage:
        return Storage(self._device.library.machine, program, rows, self._rows, state, self._knobs)

    def _place_slices(self, slicing: Slicing, state: Mapping[str, np.ndarray]) -> Placed:
        """A thread's slices take turns in one part of the arena. What they keep lies apart from it."""
        device, sizes, each = self._device, slicing.sizes, slicing.each
        plans = {size: Plan(self._storage(each, size, state), each, 1) for size in dict.fromkeys(sizes)}
        kept = [{b: device.zeros(b.size) for b in plans[size].kept if b.array is None} for size in sizes]
        sums = {name: kept[n][plans[sizes[n]].storage[value].buffer] for name, (n, value) in slicing.sums.items()}
        storage = self._storage(slicing.after, self._rows, {**state, **sums})
        after = Plan(storage, slicing.after, device.threads, team_is_up=True)
        part = max(plan.size for plan in plans.values())
        arena = device.arena(max(after.size, part * device.threads))
        for number, size in enumerate(sizes):
            start = number * device.threads // len(sizes) * part
            self.slices.append(placed := Placed(plans[size], device.library, arena[start:], kept[number]))
            placed.tables[0].header[Header.FIRST_ROW] = sum(sizes[:number])
        tables = np.array([placed.tables[0].address for placed in self.slices])
        call = Call(*arguments(run_slices, tables=tables, order=Header.ORDER, step=Header.STEP), len(sizes), 0, ())
        after.stretches[0].insert(0, Stage(len(sizes), [call], band=len(sizes), parts=device.threads))
        return Placed(after, device.library, arena, {})

    def run(self, data: Rows, order: np.ndarray, step: int = 0, knobs: np.ndarray = NO_KNOBS) -> None:
        if data is not self._data:
            self._attach(data)
        order, knobs = np.ascontiguousarray(order, _ROW_NUMBER), np.ascontiguousarray(knobs, _KNOB)
        steps, tables = len(order) // self._rows, self.main.tables
        if self._knob_count and steps and (len(knobs) < steps or knobs.shape[1] != self._knob_count):
            raise ValueError("the knobs need a row for each step, and a column for each of the program's")
        if len(tables) > 1:
            self._run_with_host(order, step, steps, knobs)
        elif self._lead(tables[0].address, order, knobs, step, steps, 0):
            raise IndexError("a row number is outside the data")

    def read(self, value: Value) -> np.ndarray:
        if value.batched and self.slices:
            numbers = np.concatenate([placed.view(value) for placed in self.slices])
        else:
            numbers = self.main.view(value)
        return numbers.copy().reshape(value.full_shape(self._rows))

    def _run_with_host(self, order: np.ndarray, step: int, steps: int, knobs: np.ndarray) -> None:
        view = self.main.view
        for index in range(steps):
            for table, nearest in zip(self.main.tables, [*self.main.plan.on_host, None], strict=True):
                if self._lead(table.address, order[index * self._rows :], knobs[index:], step + index, 1, 0):
                    raise IndexError("a row number is outside the data")
                if nearest:
                    known, told = (view(value).reshape(value.shape) for value in (nearest.examples, nearest.answers))
                    out = view(nearest.out)
                    out[...] = mean_of_nearest(self.read(nearest.x), known, told, nearest.k).reshape(out.shape)

    def _attach(self, data: Rows) -> None:
        """Kernels trust what they are given, so this is where data of the wrong shape or type is stopped."""
        self._data, arrays = None, []
        fields: list[tuple[Header, int]] = []
        for name, is_labels, size, address, type_ in self._sources:
            array = getattr(data, name)
            stored = INTEGER_TYPES.get(array.dtype, 0)
            array = np.ascontiguousarray(array, np.int32 if is_labels else None if stored else self._device.dtype)
            if array.size != len(array) * size:
                raise ValueError(f"the program needs {size} numbers in each row of {name}")
            arrays.append(array)
            fields += (address, id(array)), (type_, stored)
        fields.append((Header.DATA_ROWS, min(map(len, arrays), default=sys.maxsize)))
        for header in self._headers:
            for field, word in fields:
                header[field] = word
        self._data, self._arrays = data, arrays

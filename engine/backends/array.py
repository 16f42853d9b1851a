"""The reference backend: each instruction in a line or two of NumPy."""

import importlib
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from engine.backends import windows
from engine.backends.base import NO_KNOBS, Array, Device, Executable, Rows
from engine.backends.neighbors import mean_of_nearest
from engine.ir import instructions as ins
from engine.ir import memory, random
from engine.ir.values import Value


class Algebra(dict[str, Callable[..., Any]]):
    """The functions behind formulas. Numbers take the device's type, so float32 stays float32."""

    def __init__(self, dtype: np.dtype) -> None:
        super().__init__(number=dtype.type)

    def __missing__(self, op: str) -> Callable[..., Any]:
        self[op] = getattr(importlib.import_module("scipy.special") if op == "erf" else np, op)
        return self[op]


class ArrayDevice(Device):
    name = "numpy"

    def __init__(self, dtype: np.dtype) -> None:
        super().__init__(dtype)
        self.algebra = Algebra(dtype)
        self._arena = self.zeros(0)

    def bind(self, program: ins.Program, rows: int, state: Mapping[str, Array]) -> Executable:
        return ArrayExecutable(self, program, rows, state)

    def arena(self, count: int) -> Array:
        if count > self._arena.size:
            self._arena = self.zeros(count)
        return self._arena


class ArrayExecutable(Executable):
    def __init__(self, device: ArrayDevice, program: ins.Program, rows: int, state: Mapping[str, Array]) -> None:
        self._device, self._program, self._rows = device, program, rows
        self._knobs = device.zeros(len(program.knobs))
        offsets, size = memory.plan(program, rows)
        arena = device.arena(size)

        def storage(value: Value) -> Array:
            match value.kind:
                case "temporary":
                    return arena[offsets[value.root] :][: math.prod(value.full_shape(rows))]
                case "state":
                    return state[value.name]
                case "knob":
                    return self._knobs[program.knobs.index(value.name) :][:1]
            return np.array(rows if value.kind == "rows" else value.data, device.dtype, ndmin=1)

        used = [value for step in program.instructions for value in (*step.reads, *step.writes)]
        self._arrays = {v: storage(v).reshape(v.full_shape(rows)) for v in dict.fromkeys([*used, *program.keep])}
        self._grids = {v: array.reshape(rows if v.batched else 1, *v.grid) for v, array in self._arrays.items()}

    def run(self, data: Rows, order: np.ndarray, step: int = 0, knobs: np.ndarray = NO_KNOBS) -> None:
        rows = self._rows
        # Overflow is how divergence shows; the training loop looks for it in the loss.
        with np.errstate(all="ignore"):
            for index in range(len(order) // rows):
                if self._program.knobs:
                    self._knobs[...] = knobs[index]
                batch = order[index * rows : (index + 1) * rows]
                for instruction in self._program.instructions:
                    if isinstance(instruction, ins.Map):
                        self._map(instruction)
                    else:
                        out = self._arrays[instruction.out]
                        out[...] = self._compute(instruction, data, batch, step + index).reshape(out.shape)

    def read(self, value: Value) -> np.ndarray:
        return self._arrays[value].copy()

    def _map(self, instruction: ins.Map) -> None:
        operands = [self._grids[value] for value in instruction.operands]
        results = instruction.formula.evaluate(self._device.algebra, *operands)
        for value, result in zip(instruction.writes, results, strict=True):
            self._grids[value][...] = result

    def _compute(self, instruction: ins.Instruction, data: Rows, batch: Array, step: int) -> Array:
        arrays = self._arrays
        out = arrays[instruction.out]
        match instruction:
            case ins.Gather(source=source, one_hot=one_hot):
                picked = getattr(data, source)[batch]
                return picked[:, None] == np.arange(out.shape[1]) if one_hot else picked
            case ins.Random(stream=stream):
                return random.uniform(stream, step, out.size)
            case ins.Reduce(mode="sum", x=x):
                axes = tuple(axis for axis in range(3) if self._grids[instruction.out].shape[axis] == 1)
                return self._grids[x].sum(axis=axes)
            case ins.Reduce(mode=mode, x=x):
                return getattr(self._grids[x], mode)(axis=1)
            case ins.Product(x=x, weight=weight, bias=bias, window=window):
                if window is None:
                    result = arrays[x] @ arrays[weight].T
                else:
                    result = windows.convolve(arrays[x], arrays[weight], out.shape, window)
                return result if bias is None else result.reshape(*out.shape[:2], -1) + self._grids[bias]
            case ins.ProductBack(gradient=gradient, weight=weight, window=window):
                if window is None:
                    return arrays[gradient] @ arrays[weight]
                return windows.convolve_back(arrays[gradient], arrays[weight], out.shape, window)
            case ins.Outer(gradient=gradient, x=x, window=window):
                if window is None:
                    return arrays[gradient].T @ arrays[x]
                return windows.convolve_outer(arrays[gradient], arrays[x], out.shape, window)
            case ins.Pool(mode=mode, x=x, window=window):
                return windows.pool(mode, arrays[x], out.shape, window)
            case ins.Unpool(gradient=gradient, window=window, x=x):
                return windows.unpool(arrays[gradient], arrays[x] if x else None, out.shape, window)
            case ins.Join(parts=parts):
                return np.concatenate([arrays[part] for part in parts], axis=1)
            case ins.Take(x=x, channels=channels):
                return arrays[x][:, np.array(channels)]
            case ins.Scatter(x=x, channels=channels):
                result = np.zeros_like(out)
                np.add.at(result.swapaxes(0, 1), np.array(channels), arrays[x].swapaxes(0, 1))
                return result
            case ins.Sample(x=x, down=down, across=across):
                return windows.sample(arrays[x], arrays[down], arrays[across])
            case ins.Neighbors(x=x, examples=examples, answers=answers, k=k):
                return mean_of_nearest(arrays[x], arrays[examples], arrays[answers], k)
        raise TypeError(f"unknown instruction {type(instruction).__name__}")

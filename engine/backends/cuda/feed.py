"""Queues steps on the GPU. A CUDA graph's arguments are frozen, so whatever changes is read from here."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from engine.backends.base import Rows
from engine.ir import instructions as ins

if TYPE_CHECKING:
    from engine.backends.cuda.device import CudaDevice

HEADER_WORDS = 8
QUEUED_WORDS = 1 << 15


class Feed:
    """`words` is laid out as `Feed` in kernels/elements.cuh."""

    def __init__(self, device: CudaDevice, program: ins.Program, rows: int) -> None:
        self._dtype, self._rows, self._knobs = device.dtype, rows, len(program.knobs)
        self._gathers = [step for step in program.instructions if isinstance(step, ins.Gather)]
        self._steps = max(1, QUEUED_WORDS // (self._knobs + rows))
        self.words = device.put(np.zeros(HEADER_WORDS + self._steps * (self._knobs + rows), np.int64))

    def queue(self, data: Rows, order: np.ndarray, step: int, knobs: np.ndarray) -> Iterator[int]:
        """Sends as many steps as fit, says how many, and when those have been launched sends the next."""
        steps = len(order) // self._rows
        if not steps:
            return
        records = np.asarray(order[: steps * self._rows], np.int64).reshape(steps, -1)
        self._check(data, records)
        if self._knobs:
            records = np.hstack(
                [np.array(knobs[:steps], np.float64).reshape(steps, self._knobs).view(np.int64), records]
            )
        sources = [word for a in (data.x, data.y) for word in ((0, 0) if a is None else (a.data.ptr, a.itemsize))]
        for start in range(0, steps, self._steps):
            some = records[start : start + self._steps]
            words = np.concatenate([[0, step + start, some.shape[1], self._knobs, *sources], some.ravel()])
            self.words[: len(words)].set(words)
            yield len(some)

    def _check(self, data: Rows, order: np.ndarray) -> None:
        """Kernels trust what they are given, so this is where data of the wrong shape or type is stopped."""
        for gather in self._gathers:
            array, size = getattr(data, gather.source), 1 if gather.one_hot else gather.out.size
            types = (np.int32,) if gather.one_hot else (np.uint8, np.uint16, self._dtype)
            if array.dtype not in types or array.size != len(array) * size or not array.flags.c_contiguous:
                raise ValueError(f"the program needs {size} numbers of its own type in each row of {gather.source}")
            if order.min() < 0 or order.max() >= len(array):
                raise IndexError("a row number is outside the data")

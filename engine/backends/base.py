"""What every backend offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from engine.ir.instructions import Program
from engine.ir.values import Value
from engine.machine import free_memory

Array = Any
LINE = 64
"""The bytes in a line of the processor's cache."""
_HUGE_PAGE = 2 << 20


def aligned(count: int, dtype: DTypeLike, make: Callable[..., np.ndarray] = np.empty) -> np.ndarray:
    padded = make(count + LINE // np.dtype(dtype).itemsize, dtype)
    return padded[-padded.ctypes.data % LINE // padded.itemsize :][:count]


def paged(count: int, dtype: DTypeLike) -> np.ndarray:
    """An empty array, in whole huge pages if it is large. Small pages take ten times as long to get from the system."""
    if (size := np.dtype(dtype).itemsize) * count < _HUGE_PAGE // 2:
        return aligned(count, dtype)
    padded = np.empty(count + 2 * _HUGE_PAGE // size, dtype)
    return padded[-padded.ctypes.data % _HUGE_PAGE // size :][:count]


"""An array on the device: NumPy's, or CuPy's."""

NO_KNOBS = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Rows:
    """The data that `Gather` reads, on the device and C-contiguous, with rows first."""

    x: Array
    """The device's floats, uint8 or uint16."""
    y: Array | None = None
    """The device's floats, or int32 class labels."""


@dataclass(frozen=True)
class Pace:
    multiply_adds: float
    """In a second."""
    node_seconds: float
    """What each node adds to a step of training, however small."""


class Executable(ABC):
    """A program bound to a number of rows and to the run's state.

    The executables of one device share their working memory: read what you need before running another.
    """

    @abstractmethod
    def run(self, data: Rows, order: np.ndarray, step: int = 0, knobs: np.ndarray = NO_KNOBS) -> None:
        """Take a step for each whole batch in `order`, a contiguous int64 array of row numbers.

        The first is step number `step`. `knobs` is contiguous float64, with a row for each step.
        """

    @abstractmethod
    def read(self, value: Value) -> np.ndarray:
        """A host copy of a value that the program keeps, as the last step left it, with rows first."""


class Device(ABC):
    """Holds arrays, and binds programs to them. The defaults suit a device that works in host memory."""

    name: str
    memory_name = "memory"
    chunk_numbers = 1 << 20
    """Prediction takes as many rows at a time as keep its buffers within this."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype

    @abstractmethod
    def bind(self, program: Program, rows: int, state: Mapping[str, Array]) -> Executable:
        """The program will read and write the arrays of `state` in place; each is contiguous and from `zeros`."""

    def zeros(self, count: int) -> Array:
        """A flat array that starts on a cache line."""
        return aligned(count, self.dtype, np.zeros)

    def put(self, array: np.ndarray) -> Array:
        """The array on the device. May share memory with the original."""
        return array

    def get(self, array: Array) -> np.ndarray:
        """The array on the host. May share memory with the original."""
        return array

    def pace(self) -> Pace:
        """Roughly how fast it trains, for the devices that `auto` chooses between."""
        raise NotImplementedError

    def free_bytes(self) -> int:
        return free_memory()

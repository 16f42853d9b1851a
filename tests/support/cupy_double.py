"""Stands in for CuPy. It refuses to mix host and device arrays or to convert silently, and emulates kernels."""

import shutil
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.mixins import NDArrayOperatorsMixin

from tests.support import emulator

HAS_CUPY = find_spec("cupy") is not None


def _inside(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was given to a device operation")
    if isinstance(value, list | tuple):
        return type(value)(map(_inside, value))
    return value.held if isinstance(value, DeviceArray) else value


def _on_device(function):
    def call(*arguments, **options):
        result = function(*_inside(arguments), **{name: _inside(value) for name, value in options.items()})
        return DeviceArray(np.asarray(result)) if isinstance(result, np.ndarray | np.generic) else result

    return call


class DeviceArray(NDArrayOperatorsMixin):
    def __init__(self, held):
        self.held = held

    def __array__(self, *_, **__):
        raise TypeError("a device array was converted to a host array implicitly")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __getattr__(self, name):
        if name.startswith("__") or name in ("ctypes", "flat"):
            raise AttributeError(name)
        value = getattr(self.held, name)
        return _on_device(value) if callable(value) else DeviceArray(value) if isinstance(value, np.ndarray) else value

    @property
    def data(self):
        return SimpleNamespace(ptr=self.held.ctypes.data)

    def set(self, array):
        if not isinstance(array, np.ndarray) or (array.dtype, array.shape) != (self.dtype, self.shape):
            raise TypeError("only a host array of the same type and shape can be set")
        self.held[...] = array

    def __getitem__(self, index):
        return _on_device(self.held.__getitem__)(index)

    def __setitem__(self, index, value):
        self.held[_inside(index)] = _inside(value)

    def __len__(self):
        return len(self.held)

    def __bool__(self):
        return bool(self.held)

    def __float__(self):
        return float(self.held)


CARD = {"MultiProcessorCount": 4, "GlobalMemoryBusWidth": 128, "MemoryClockRate": 2_000_000, "ClockRate": 1_000_000}
CARD["SingleToDoublePrecisionPerfRatio"] = 64


class Stream:
    """Only captures. Its work is a list of launches, each with those that must come before it."""

    current = None

    def __init__(self, non_blocking):
        self.launches, self.after = None, frozenset()

    def __enter__(self):
        Stream.current = self

    def __exit__(self, *_):
        Stream.current = None

    def begin_capture(self):
        self.launches, self.after = [], frozenset()

    def record(self):
        return self.launches, self.after

    def wait_event(self, event):
        self.after = event[1] | self.after if self.launches is event[0] else event[1]
        self.launches = event[0]

    def end_capture(self):
        """The graph runs each launch as early as it may, the last first, so that a missing dependency shows."""
        launches, order = self.launches, {}

        def visit(place):
            if place not in order:
                for earlier in sorted(launches[place][1], reverse=True):
                    visit(earlier)
                order[place] = launches[place][0]

        for last in sorted(self.after, reverse=True):
            visit(last)
        assert len(order) == len(launches), "a stream was not joined"
        return SimpleNamespace(launch=lambda: [emulator.launch(*call) for call in order.values()])


class RawKernel:
    def __init__(self, code, name, options):
        self.code = code

    def compile(self):
        emulator.expect(self.code)

    def __call__(self, grid, block, arguments):
        assert all(isinstance(argument, np.int32 | DeviceArray) for argument in arguments)
        words = [int(a) if isinstance(a, np.int32) else a.data.ptr for a in arguments]
        stream = Stream.current
        stream.launches.append(((self.code, *grid, *block, words), stream.after))
        stream.after = frozenset([len(stream.launches) - 1])


class Cupy:
    RawKernel = RawKernel

    def __init__(self, free=2**32, **card):
        self.free = free
        self.cuda = SimpleNamespace(
            runtime=SimpleNamespace(memGetInfo=lambda: (free, 2**33)),
            Device=lambda: SimpleNamespace(attributes=CARD | card, use=lambda: None),
            Stream=Stream,
            compiler=SimpleNamespace(CompileException=SyntaxError),
        )

    def zeros(self, shape, dtype):
        if np.prod(shape) * np.dtype(dtype).itemsize > self.free:
            raise MemoryError
        return DeviceArray(np.zeros(shape, dtype))

    empty = zeros

    def asnumpy(self, array):
        return array.held.copy()

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: None)


def install(monkeypatch, **options):
    if not shutil.which("g++"):
        pytest.skip("emulating a GPU needs g++")
    monkeypatch.setitem(sys.modules, "cupy", cupy := Cupy(**options))
    return cupy

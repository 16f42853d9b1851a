"""Stands in for CuPy: computes with NumPy, but refuses to mix host and device arrays or to convert silently."""

import sys
from types import SimpleNamespace

import numpy as np
import scipy.special
from numpy.lib.mixins import NDArrayOperatorsMixin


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

    call.at = lambda *arguments: function.at(*_inside(arguments))
    return call


class DeviceArray(NDArrayOperatorsMixin):
    def __init__(self, held):
        self.held = held

    def __array__(self, *_, **__):
        raise TypeError("a device array was converted to a host array implicitly")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __getattr__(self, name):
        if name.startswith("__") or name in ("ctypes", "data"):
            raise AttributeError(name)
        value = getattr(self.held, name)
        return _on_device(value) if callable(value) else DeviceArray(value) if isinstance(value, np.ndarray) else value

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


class Cupy:
    cuda = SimpleNamespace(runtime=SimpleNamespace(memGetInfo=lambda: (2**32, 2**33)))

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return _on_device(getattr(np, name))

    def asarray(self, array, dtype=None):
        return DeviceArray(np.array(array, dtype))

    def asnumpy(self, array):
        return array.held.copy()

    def get_default_memory_pool(self):
        return SimpleNamespace(free_bytes=lambda: 0)


def install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", Cupy())
    monkeypatch.setitem(sys.modules, "cupyx.scipy.special", SimpleNamespace(erf=_on_device(scipy.special.erf)))

"""A run's arrays on its device, side by side in one buffer, so that a checkpoint is one copy."""

import math
import tempfile
import weakref
from collections.abc import Mapping

import numpy as np

from engine.backends.base import Array, Device
from engine.errors import UserError
from engine.ir.memory import aligned
from engine.ir.schema import Shape

LARGEST_IN_MEMORY = 64 * 2**20
"""A copy of more bytes than this goes to a temporary file."""
_CHUNK = 1 << 20


class Store:
    def __init__(self, device: Device, shapes: Mapping[str, Shape]) -> None:
        self.device = device
        self._spans: dict[str, slice] = {}
        end = 0
        for name, shape in shapes.items():
            self._spans[name] = slice(end, end + math.prod(shape))
            end += aligned(math.prod(shape))
        self.flat = device.zeros(end)
        self.arrays = {name: self.flat[self._spans[name]].reshape(shape) for name, shape in shapes.items()}

    def span(self, names: list[str]) -> Array:
        """The flat stretch that holds these neighbouring arrays."""
        return self.flat[self._spans[names[0]].start : self._spans[names[-1]].stop] if names else self.flat[:0]

    def read(self, name: str) -> np.ndarray:
        return self.device.get(self.arrays[name])

    def write(self, name: str, values: np.ndarray) -> None:
        self.arrays[name][...] = self.device.put(np.asarray(values, self.device.dtype))

    def finite(self) -> bool:
        chunks = (self.flat[start : start + _CHUNK] for start in range(0, self.flat.size, _CHUNK))
        return all(bool(np.isfinite(chunk).all()) for chunk in chunks)


class Copy:
    """A store's contents at one moment."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._memory = store.flat.copy() if store.flat.nbytes <= LARGEST_IN_MEMORY else None
        if self._memory is None:
            try:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
                self._file.write(store.device.get(store.flat).data)
            except OSError as error:
                raise UserError(f"Cannot keep a checkpoint in {tempfile.gettempdir()}: {error.strerror}.") from None

    def restore(self) -> None:
        flat, device = self._store.flat, self._store.device
        if self._memory is not None:
            flat[...] = self._memory
            return
        self._file.seek(0)
        for start in range(0, flat.size, _CHUNK):
            chunk = np.frombuffer(self._file.read(_CHUNK * flat.itemsize), device.dtype)
            flat[start : start + _CHUNK] = device.put(chunk)

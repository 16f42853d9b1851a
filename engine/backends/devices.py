"""Opens a device by name, importing its backend only then."""

from collections.abc import Callable

import numpy as np

from engine.backends.base import Device
from engine.errors import UserError

DEVICES = ("auto", "cpu", "numpy", "cuda")


def open_device(
    name: str, dtype: np.dtype, *, threads: int | None = None, status: Callable[[str], None] | None = None
) -> Device:
    """`threads` limits the compiled backend; `status` is told when it has to compile."""
    if name not in DEVICES:
        raise UserError(f'There is no device "{name}": choose {", ".join(DEVICES)}.')
    if name in ("auto", "cpu"):
        from engine.backends.cpu.device import CpuDevice

        return CpuDevice(dtype, threads, status)
    if name == "cuda":
        from engine.backends.cuda.device import CudaDevice

        return CudaDevice(dtype, status)
    from engine.backends.array import ArrayDevice

    return ArrayDevice(dtype)

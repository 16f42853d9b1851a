"""The processor and number type that kernels are written for."""

from dataclasses import dataclass
from functools import cache, cached_property

import llvmlite.binding as llvm
import numpy as np


@dataclass(frozen=True)
class Machine:
    dtype: np.dtype
    triple: str
    processor: str
    features: str
    """As LLVM lists them: `+avx2,-avx512f`."""

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @cached_property
    def lanes(self) -> int:
        """Numbers in a vector register."""
        return (64 if self.has("avx512f") else 32 if self.has("avx") else 16) // self.dtype.itemsize

    @cached_property
    def registers(self) -> int:
        return 16 if self.is_x86 and not self.has("avx512f") else 32

    @cached_property
    def product_tile(self) -> dict[int, int]:
        """For a tile so many vectors wide, the most rows whose sums fit in registers beside the operands."""
        return {1: 8, 2: 8, 3: 8, 4: 6} if self.registers == 32 else {1: 8, 2: 6}

    @cached_property
    def dots_tile(self) -> tuple[int, int]:
        return (4, 6) if self.registers == 32 else (3, 4)


@cache
def host(dtype: np.dtype) -> Machine:
    return Machine(dtype, llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())

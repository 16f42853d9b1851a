"""Starts a run on the device that was asked for. `auto` is settled from shapes, never from timing."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from engine.backends.base import Device
from engine.backends.devices import open_device
from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.training.run import Run
from engine.training.state import RunState

GPU_START_SECONDS = 5.0
"""To wake the card and compile a network's kernels."""


class Placer:
    def __init__(self, status: Callable[[str], None] | None = None) -> None:
        self._status = status
        self._devices: dict[tuple[str, np.dtype], Device] = {}

    def device(self, name: str, dtype: np.dtype) -> Device:
        key = name, dtype
        if key not in self._devices:
            self._devices[key] = open_device(*key, status=self._status)
        return self._devices[key]

    def start(self, name: str, analysis: Analysis, dataset: Dataset, state: RunState | None) -> Run:
        dtype = analysis.training.dtype
        if name != "auto":
            return Run(analysis, dataset, self.device(name, dtype), state)
        cpu = self.device("cpu", dtype)
        to_beat = _seconds(cpu, analysis, len(dataset.train)) - GPU_START_SECONDS
        if to_beat > 0:
            # With no GPU, or too little room on it, the CPU is the answer. Any other refusal comes again from that.
            with suppress(UserError):
                gpu = self.device("cuda", dtype)
                if _seconds(gpu, analysis, len(dataset.train)) < to_beat:
                    return Run(analysis, dataset, gpu, state)
        return Run(analysis, dataset, cpu, state)


def _seconds(device: Device, analysis: Analysis, rows: int) -> float:
    """Roughly how long the graph's epochs would take. What is solved or remembered on the host counts as none."""
    training, arrays = analysis.training, analysis.arrays.values()
    if training.optimizer == "normal_equations" or any(array.role == "memory" for array in arrays):
        return 0
    steps = 1 if training.batch_size == "all" else -(-rows // training.batch_size)
    multiply_adds = 3 * rows * sum(map(analysis.multiply_adds, analysis.active))
    pace = device.pace()
    return training.epochs * (multiply_adds / pace.multiply_adds + steps * len(analysis.active) * pace.node_seconds)

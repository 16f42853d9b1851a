"""Times Gradwire and its peers, each in a process of its own, so that no pool of threads disturbs another."""

import importlib
import json
import multiprocessing
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.training.workloads import Workload
from engine.paths import ROOT

CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Setup:
    library: str
    """The start of the name of a module here whose `prepare` builds a workload."""
    threads: int
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join([f"{self.threads} thread{'s' * (self.threads > 1)}", *self.options])

    def seconds_a_step(self, workload: Workload, duration: float) -> float:
        return _process(self.library, self.threads).submit(_time, workload, self, duration).result()


@cache
def _process(library: str, threads: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _confine, (threads,))


def _confine(threads: int) -> None:
    """Each library sizes its pool by the cores that it finds."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    os.environ["OMP_NUM_THREADS"] = str(threads)


_prepared: dict[str, dict[Setup, Callable[[], int]]] = {}


def _time(workload: Workload, setup: Setup, duration: float) -> float:
    if workload.name not in _prepared:
        _prepared.clear()
    known = _prepared.setdefault(workload.name, {})
    if setup not in known:
        module = importlib.import_module(f"benchmarks.training.{setup.library}_peer")
        known[setup] = module.prepare(workload, setup.options)
        known[setup]()
    return seconds_each(known[setup], duration)


def seconds_each(work: Callable[[], int], duration: float) -> float:
    count, start = 0, time.perf_counter()
    while not count or time.perf_counter() - start < duration:
        count += work()
    return (time.perf_counter() - start) / count


def train_command(graph: Path, epochs: int) -> list[str]:
    return [sys.executable, str(ROOT / "main.py"), "train", str(graph), "--epochs", str(epochs), "--json"]


def train(graph: Path, epochs: int) -> dict[str, Any]:
    graph.with_suffix(".safetensors").unlink(missing_ok=True)
    finished = subprocess.run(train_command(graph, epochs), capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    return json.loads(finished.stdout)


class Command:
    """`gradwire train`, by the seconds that it reports."""

    def __init__(self, graph: Path, epoch_seconds: float = 0.0) -> None:
        self._graph, self._epoch_seconds = graph, epoch_seconds or train(graph, 3)["seconds"] / 3

    def seconds_a_step(self, duration: float) -> float:
        result = train(self._graph, max(1, round(duration / self._epoch_seconds)))
        self._epoch_seconds = result["seconds"] / result["epochs"]
        return result["seconds"] / result["steps"]


def sgemm_flops() -> float:
    """The best rate of NumPy's BLAS on large square matrices."""
    matrix = np.random.default_rng(0).random((2048, 2048), np.float32)
    out = np.empty_like(matrix)
    return 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: np.matmul(matrix, matrix, out), number=1, repeat=12))

"""Gradwire's prediction, for which the command reports no time: from rows in an array to answers in another."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.training.workloads import Workload
from engine.backends.devices import open_device
from engine.graph.analysis import Analysis
from engine.graph.file import read_graph
from engine.graph.structure import Structure
from engine.training.run import Run
from engine.training.setup import load_data


def start(workload: Workload, device: str = "cpu") -> Run:
    with tempfile.TemporaryDirectory() as folder:
        graph = read_graph(workload.write(Path(folder)))
        dataset = load_data(Structure(graph), None)
    return Run(Analysis(graph, dataset.schema), dataset, open_device(device, np.dtype("float32")))


def prepare(workload: Workload, options: tuple[str, ...]) -> Callable[[], int]:
    network, batches = start(workload).network, np.split(workload.data()[0], workload.steps)
    return lambda: len([network.predict(batch) for batch in batches])

"""Small graphs and data sets, written briefly."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from engine.backends.devices import open_device
from engine.data.dataset import Dataset
from engine.data.encoding.encoder import Encoder
from engine.graph.analysis import Analysis
from engine.graph.file import from_json
from engine.graph.structure import Structure
from engine.ir.schema import Schema
from engine.program.lowering import array_name
from engine.training.inspection import inspect_pass
from engine.training.run import Run
from engine.training.setup import load_data

BACKENDS = ("numpy", "cpu", pytest.param("cuda", marks=pytest.mark.gpu))


def graph_of(nodes, wires, **training):
    """`nodes` maps each id to a type, or to a type and its settings."""
    pairs = {id: (node, {}) if isinstance(node, str) else node for id, node in nodes.items()}
    entries = [{"id": id, "type": kind, "settings": settings} for id, (kind, settings) in pairs.items()]
    written = {"format": "gradwire", "version": 1, "nodes": entries, "wires": [list(wire) for wire in wires]}
    return from_json(written | {"training": training}, Path())


def chain(nodes, *, data=None, target="data.y", **training):
    """The nodes one after the other behind an input. Losses and nearest neighbours get the target too."""
    kinds = {id: node if isinstance(node, str) else node[0] for id, node in nodes.items()}
    judges = [id for id, kind in kinds.items() if kind.endswith(("_loss", "_neighbors"))]
    wires = [*pairwise(["data.x", *nodes]), *((target, f"{id}.target") for id in judges)]
    return graph_of({"data": ("input", data or {}), **nodes}, wires, **training)


def affine(units="auto", **settings):
    return "affine", {"units": units, **settings}


def dataset_of(x, y=None, *, classes=0, validation=0):
    """Arrays as they are. The last `validation` rows are held out."""
    x, rows = np.asarray(x, np.float64), np.arange(len(x))
    train, held = rows[: len(x) - validation], rows[len(x) - validation :]
    if y is not None:
        y = np.asarray(y, np.int32) if classes else np.asarray(y, np.float64).reshape(len(x), -1)
    names = tuple(f"x{place + 1}" for place in range(x.shape[1])) if x.ndim == 2 else ()
    schema = Schema(
        x.shape[1:],
        None if y is None else (classes,) if classes else y.shape[1:],
        names,
        names,
        tuple("abcdefghij"[:classes]),
        tuple(np.bincount(y[train], minlength=classes).tolist()) if classes else (),
        rows=len(train),
    )
    return Dataset(x, y, train, held, rows[:0], Encoder.plain(schema), "arrays")


def start(graph, dataset=None, backend="numpy", state=None):
    """Without a data set, the graph's own is loaded."""
    dataset = dataset or load_data(Structure(graph), state)
    analysis = Analysis(graph, dataset.schema)
    return Run(analysis, dataset, open_device(backend, analysis.training.dtype), state)


def trained(graph, dataset=None, backend="numpy"):
    run = start(graph, dataset, backend)
    run.advance()
    return run


def one_pass(run, step=0, training=True):
    """Forward and back over all the training rows."""
    return inspect_pass(run.network, run.data, run.dataset.train, step, training=training)


def weights_of(run):
    return {slot: run.store.read(array_name(slot)).copy() for slot in run.analysis.arrays}


def assert_same_bits(first, second):
    """Two dictionaries of arrays."""
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=str(name), strict=True)

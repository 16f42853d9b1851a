"""Writes a network to a file in another form."""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.exchange.code.frame import weights_file
from engine.exchange.code.numpy_script import numpy_script
from engine.exchange.code.torch_script import torch_script
from engine.exchange.design import Design
from engine.files import refuse_overwriting, replacing, write_bytes
from engine.graph.document import Graph
from engine.program.lowering import array_name

SCRIPTS = {"pytorch": torch_script, "numpy": numpy_script}


def spare_the_data(graph: Graph, path: Path) -> None:
    """Refuse an export that would write over a file that the graph reads."""
    for written in path, path.with_name(weights_file(path.name)):
        refuse_overwriting(written, *graph.data_paths())


def export_network(design: Design, arrays: Mapping[str, np.ndarray], form: str, path: Path) -> list[Path]:
    """Gives the files written. `arrays` are the weights by `array_name`."""
    if form == "onnx":
        from engine.exchange.onnx_out import onnx_model

        write_bytes(path, onnx_model(design, arrays).SerializeToString())
        return [path]
    if path.stem in ("torch", "numpy", *sys.stdlib_module_names):
        raise UserError(f"A script named {path.name} would hide the module {path.stem}: choose another name.")
    written, beside = SCRIPTS[form](design, path.name), path.with_name(weights_file(path.name))
    with replacing(path) as scratch:
        scratch.write_bytes(written.text.encode())
        _write_arrays(
            beside, {name: arrays[array_name(slot)] for name, slot in written.weights.items()} | written.constants
        )
    return [path, beside]


def export_data(dataset: Dataset, path: Path) -> list[Path]:
    """The rows as the exported networks take them: encoded, but in the user's units."""
    encoder, arrays = dataset.encoder, {}
    for suffix, rows in ("", dataset.train), ("_validation", dataset.validation), ("_test", dataset.test):
        if len(rows):
            x = dataset.x[rows]
            arrays[f"x{suffix}"] = x if encoder.pixels else x * encoder.x_scale + encoder.x_center
        if len(rows) and dataset.y is not None:
            y = dataset.y[rows]
            arrays[f"y{suffix}"] = y if dataset.schema.classes else y * encoder.y_scale + encoder.y_center
    _write_arrays(path, arrays)
    return [path]


def _write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)

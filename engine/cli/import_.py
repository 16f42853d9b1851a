"""`gradwire import`"""

import argparse
from dataclasses import replace
from pathlib import Path

from engine.cli.destination import Destination, check_destination
from engine.cli.options import with_assignments
from engine.cli.output import Result
from engine.exchange.onnx_in.model import LOSSES, import_onnx
from engine.graph.layout import arrange
from engine.ir.schema import shape_text
from engine.training.model_file import SUFFIX, Model

CARD = (128, 152)
"""Room for the tallest card. Only the window knows their true sizes."""


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("net", type=Path, metavar="NET.onnx", help="the ONNX model")
    parser.add_argument("--out", type=Path, metavar="MODEL", help=f"where to write the model (default: NET{SUFFIX})")
    parser.add_argument("--loss", choices=LOSSES, help="wire in this loss, so that gradwire train can fine-tune it")


def run(options: argparse.Namespace) -> Result:
    out = options.out or options.net.with_suffix(SUFFIX)
    check_destination(out)
    imported = import_onnx(options.net, options.loss)
    graph = with_assignments(imported.model.graph, options)
    for key, position in arrange(graph, lambda _: CARD).items():
        graph.put(replace(graph[key], position=position))
    model = Model(graph, imported.model.state)
    analysis, shape = model.analysis(), model.state.encoder.schema.x_shape
    analysis.require_sound()
    notes = list(imported.notes)
    Destination(out, notes).write(model)
    parameters = analysis.total_parameters
    return Result(
        {"model": str(out), "nodes": len(graph), "parameters": parameters, "input": shape, "notes": notes},
        f"Saved {out}: {len(graph):,} nodes and {parameters:,} parameters, for rows of {shape_text(shape)} values.",
        notes,
    )

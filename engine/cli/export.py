"""`gradwire export`"""

import argparse
from pathlib import Path

from engine.backends.array import ArrayDevice
from engine.cli.options import add_model, open_trained
from engine.cli.output import Result, progress_bar
from engine.errors import UserError
from engine.exchange.design import Design
from engine.exchange.export import export_data, export_network, spare_the_data
from engine.graph.structure import Structure
from engine.training.setup import load_data


def arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--to",
        choices=("onnx", "pytorch", "numpy", "data"),
        required=True,
        help="a model, a script with its weights beside it, or the data as the scripts take it",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="where to write it")


def run(options: argparse.Namespace) -> Result:
    model, out = open_trained(options), options.out
    if out.is_dir():
        raise UserError(f"{out} is a folder: give --out the name of a file.")
    structure = Structure(model.graph)
    spare_the_data(model.graph, out)
    if options.to == "data":
        with progress_bar() as report:
            files = export_data(load_data(structure, model.state, report), out)
    else:
        network = model.network(ArrayDevice(structure.training.dtype))
        files = export_network(Design(model.graph, network.encoder), network.state, options.to, out)
    return Result({"to": options.to, "files": list(map(str, files))}, f"Wrote {' and '.join(map(str, files))}.")

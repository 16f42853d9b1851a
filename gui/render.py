"""`gradwire render`: the one command that needs Qt, though no display."""

import argparse
import os
from pathlib import Path

from engine.backends.devices import open_device
from engine.cli.options import add_file, with_assignments
from engine.cli.output import Result
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.structure import Structure
from engine.training.project import open_project
from engine.training.run import Run
from engine.training.setup import load_data, resumable
from gui.system import obstacle


def arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="PICTURE", help="a name ending in .svg or .png")
    parser.add_argument("--no-plots", action="store_true", help="draw only the graph")


def run(options: argparse.Namespace) -> Result:
    if reason := obstacle(offscreen=True):
        raise UserError(reason)
    opened = open_project(options.file)
    graph, notes = with_assignments(opened.graph, options), [opened.mismatch] if opened.mismatch else []
    state = opened.model.state if opened.model and not opened.mismatch else None
    schema, trained = state.encoder.schema if state else None, None
    try:
        dataset = load_data(Structure(graph), state)
        schema = dataset.schema
        if (resumed := resumable(state, dataset)) and not options.no_plots:
            analysis = Analysis(graph, schema)
            trained = Run(analysis, dataset, open_device("auto", analysis.training.dtype), resumed)
    except UserError as error:
        notes.append(f"Only what needs no data is drawn. {error}")
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from gui.plots.sheet import save_sheet

    save_sheet(options.out, graph, schema, None if options.no_plots else state, trained)
    return Result({"out": str(options.out), "notes": notes}, f"Wrote {options.out}.", notes)

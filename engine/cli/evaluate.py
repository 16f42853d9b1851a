"""`gradwire evaluate`"""

import argparse
from pathlib import Path

from engine.cli.options import add_device, add_model, device_for, open_trained
from engine.cli.output import Result, progress_bar
from engine.cli.scores import scores_text
from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.files import refuse_overwriting
from engine.insight.report import write_report
from engine.insight.report_scores import score_file, score_splits
from engine.training.model_file import Model
from engine.training.project import sibling
from engine.training.setup import Report, load_data


def arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled rows or images")
    add_device(parser)
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a one-page HTML report on the model")


def run(options: argparse.Namespace) -> Result:
    model, out = open_trained(options), options.report
    if out:
        if out.suffix.lower() not in (".html", ".htm"):
            raise UserError(f"The report is a web page: give {out.name} a name that ends in .html.")
        refuse_overwriting(out, options.data, options.model, sibling(options.model))
    with progress_bar() as report:
        network = model.network(device_for(options, model.analysis(), report))
        network.report = report
        dataset = _training_data(model, report) if out else None
        scored = score_file(network, options.data.absolute(), model.state.baseline, dataset, report)
        if out:
            splits = score_splits(network, dataset, model.state, report) if dataset else []
            write_report(out, options.model.stem, network, model.state, dataset, [*splits, scored])
    notes = (*scored.notes, *filter(None, [scored.caveat]))
    text = scores_text({options.data.name: scored.measures}) + f"\nWrote the report to {out}." * bool(out)
    return Result(scored.measures | {"notes": notes}, text, notes)


def _training_data(model: Model, report: Report) -> Dataset | None:
    """None if it is gone or has changed: the report then says so."""
    try:
        dataset = load_data(model.analysis(), model.state, report)
    except UserError:
        return None
    return dataset if dataset.fingerprint == model.state.fingerprint else None

"""`gradwire evaluate`"""

import argparse
from pathlib import Path

from engine.cli.options import add_device, add_model, advising, device_for, open_for_data
from engine.cli.output import Result, progress_bar
from engine.cli.scores import scores_text
from engine.errors import UserError
from engine.files import refuse_overwriting
from engine.insight.report import write_report
from engine.insight.report_scores import score_file, score_splits
from engine.training.project import sibling


def arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled rows or images")
    add_device(parser)
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a one-page HTML report on the model")


def run(options: argparse.Namespace) -> Result:
    (model, reading), out = open_for_data(options), options.report
    if out:
        if out.suffix.lower() not in (".html", ".htm"):
            raise UserError(f"The report is a web page: give {out.name} a name that ends in .html.")
        refuse_overwriting(out, options.data, options.model, sibling(options.model))
    with progress_bar() as report, advising(model):
        network = model.network(device_for(options, model.analysis(), report))
        network.report = report
        scored, origin = score_file(network, model.state, options.data.absolute(), report, reading)
        if out:
            splits = score_splits(network, origin, model.state, report) if origin else []
            write_report(out, options.model.stem, network, model.state, origin, [*splits, scored])
    found = (*scored.notes, *filter(None, [origin.note if origin else ""]))
    notes = (*found, *filter(None, [scored.caveat]))
    # The caveat goes wherever the table goes.
    lines = [scores_text({options.data.name: scored.measures}), scored.caveat, out and f"Wrote the report to {out}."]
    data = scored.measures | {"overlap": scored.overlap, "notes": notes}
    return Result(data, "\n".join(filter(None, lines)), notes if options.json else found)

"""`gradwire sweep`"""

import argparse
from pathlib import Path
from typing import Any

from engine.cli.destination import Destination, check_destination
from engine.cli.options import add_device, open_either, start_run, whole_number
from engine.cli.output import Result, progress_bar, table
from engine.cli.scores import scores_text
from engine.cli.train import interruptions, train_to_the_end
from engine.data.words import count
from engine.errors import UserError
from engine.files import refuse_overwriting, write_bytes
from engine.graph.analysis import Analysis
from engine.graph.structure import Structure
from engine.sweep.conduct import Sweep
from engine.sweep.request import Folds, Request, axis_of
from engine.sweep.table import Row, Table, score_text
from engine.sweep.values import value_text
from engine.sweep.winner import final_graph
from engine.training.measures import measure
from engine.training.model_file import Model
from engine.training.predictions import csv_text
from engine.training.setup import Report, load_data


def _variation(text: str) -> tuple[str, str, str]:
    name, equals, values = text.partition("=")
    owner, _, setting = name.partition(".")
    if not (equals and owner and setting and values.strip()):
        raise argparse.ArgumentTypeError(f'"{text}" is not of the form NODE.SETTING=A,B,C')
    return owner, setting, values


def _folds(text: str) -> Folds:
    if text == "loo":
        return "loo"
    if text == "holdout":
        return "holdout"
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from 2, loo or holdout')
    return int(text)


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="FILE", help="a graph or model; several are compared on the same folds")
    add(
        "--vary",
        action="extend",
        nargs="+",
        default=[],
        type=_variation,
        metavar="NODE.SETTING=A,B,C",
        help="the values to try: a list, or a range such as 1..9, 0..1:5 or 0.001..1:4:log",
    )
    add("--folds", type=_folds, default=5, metavar="K|loo|holdout", help="how rows are held out (default: 5 folds)")
    add("--repeats", type=whole_number(1), default=1, metavar="N", help="random restarts on each fold (default: 1)")
    add("--jobs", type=whole_number(1), metavar="N", help="local processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_device(parser)
    add("--csv", type=Path, metavar="FILE", help="write the table here")
    add("--out", type=Path, metavar="MODEL", help="train the winner on all rows but the test set, and write it here")


def _request(options: argparse.Namespace) -> Request:
    if len({path.resolve() for path in options.files}) < len(options.files):
        raise UserError("A file is named twice.")
    opened = {str(path): open_either(argparse.Namespace(file=path, set=options.set)) for path in options.files}
    graphs, model = {name: graph for name, (graph, _) in opened.items()}, opened[str(options.files[0])][1]
    axes = tuple(axis_of(next(iter(graphs.values())), *variation) for variation in options.vary)
    device = "cpu" if options.device == "auto" else options.device
    start = model.state.start if model else None
    return Request(graphs, axes, options.folds, options.repeats, options.jobs, options.scheduler, device, start)


def _check_destinations(options: argparse.Namespace, request: Request) -> None:
    if options.out:
        check_destination(options.out)
    if options.csv:
        data = [path for graph in request.graphs.values() for path in graph.data_paths()]
        refuse_overwriting(options.csv, *options.files, *data)


def run(options: argparse.Namespace) -> Result:
    request = _request(options)
    _check_destinations(options, request)
    with progress_bar() as report:
        sweep = Sweep(request, report)
        with interruptions() as interrupted:
            results = sweep.run(interrupted.is_set)
        best, failure, notes = results.best, results.ending, [*sweep.study.notes, *results.caveats]
        data, lines = _data(results), _lines(results)
        if best is None:
            failure = failure or f"No candidate could be scored. {results.rows[0].message}"
        try:
            if options.csv:
                write_bytes(options.csv, csv_text(results.columns()).encode())
            if options.out and best and not failure:
                data["final"], text = _train_winner(best, request, options, report, notes)
                lines.append(text)
        except UserError as error:
            failure = str(error)
    return Result(data | {"notes": notes}, "\n".join(lines), notes, failure)


def _train_winner(
    best: Row, request: Request, options: argparse.Namespace, report: Report, notes: list[str]
) -> tuple[object, str]:
    graph, words = final_graph(best)
    start = request.start_of(best.candidate)
    dataset = load_data(Structure(graph), start, report)
    analysis = Analysis(graph, dataset.schema)
    training = start_run(options, analysis, dataset, start, report)
    with interruptions() as interrupted:
        train_to_the_end(training, report, interrupted)
    if not training.finished:
        raise UserError(f"Interrupted while training the winner, so {options.out} was not written.")
    if training.progress.divergence:
        raise UserError(f"The winner diverged on the full data, so {options.out} was not written.")
    model = Model(graph, training.state(copy=False))
    Destination(options.out, notes).write_last(model)
    splits = {"train": dataset.train, "test": dataset.test}
    scores = {name: measure(training.network, training.data, r, model.state.baseline) for name, r in splits.items()}
    return {"model": str(options.out), **scores}, f"\nTrained {words}. Saved {options.out}.\n{scores_text(scores)}"


def _data(results: Table) -> dict[str, Any]:
    def entry(row: Row) -> dict[str, Any]:
        return {
            "train": row.train or None,
            "validation": row.validation or None,
            "parameters": row.parameters,
            "best_epoch": row.best_epoch,
            "status": row.status,
            "message": row.message or None,
        }

    return {
        "trials": [{"settings": row.candidate.settings, **entry(row)} for row in results.candidates],
        "best": results.best.candidate.settings if results.best else None,
        "baselines": {row.candidate.role: entry(row) for row in results.baselines},
        "folds": results.folds,
        "repeats": results.repeats,
    }


def _lines(results: Table) -> list[str]:
    best, second, names = results.best, results.second_measure, list(results.grid) or ["model"]
    shown = [("train", "loss"), ("validation", "loss"), ("validation", "loss_se")]
    shown += [("train", second), ("validation", second)] if second else []
    cells = [[*names, *("±" if name == "loss_se" else f"{side} {name}" for side, name in shown), ""]]
    for row in results.rows:
        labels = list(map(value_text, row.candidate.settings.values())) or [row.candidate.title]
        scores = [score_text(name, getattr(row, side).get(name)) for side, name in shown]
        mark = "best" if row is best else "" if row.status == "done" else row.status
        cells.append([*labels, *[""] * (len(names) - len(labels)), *scores, mark])
    lines = [table(cells, left=len(names))]
    lines += [f"{row.candidate.title}: {row.message}" for row in results.rows if row.message]
    over = f"{count(results.folds, 'fold')} and {count(results.repeats, 'restart')}"
    lines.append(f"Means over {over}; ± is the standard error.")
    return lines + ([f"Best: {best.candidate.title}"] if best and results.grid else [])

"""`gradwire train`"""

import argparse
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engine.cli.destination import Destination, check_destination
from engine.cli.options import add_device, add_file, change, open_either, start_run, whole_number
from engine.cli.output import Result, progress_bar
from engine.cli.scores import scores_text
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.graph.meaning import difference
from engine.graph.structure import Structure
from engine.insight.findings import describe, run_findings
from engine.training.equation import equations
from engine.training.measures import measure
from engine.training.model_file import SUFFIX, Model
from engine.training.pacing import Slices
from engine.training.project import sibling
from engine.training.run import Run
from engine.training.setup import Report, load_data, resumable

SAVE_SECONDS = 300.0
"""The most training that a kill or a power cut can cost."""


def arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    parser.add_argument("--data", metavar="PATH", help="train on this file, folder or built-in set")
    parser.add_argument("--target", metavar="NAME", help="the column to predict")
    parser.add_argument("--epochs", type=whole_number(0), metavar="N", help="stop once this many are done in all")
    parser.add_argument("--seed", type=whole_number(0), metavar="N", help="the training seed")
    add_device(parser)
    parser.add_argument("--out", type=Path, metavar="MODEL", help=f"where to write the model (default: FILE{SUFFIX})")


def _apply_options(graph: Graph, options: argparse.Namespace) -> None:
    data = graph.input()
    changes = {name: value for name, value in (("source", options.data), ("target", options.target)) if value}
    if data and changes:
        change(graph, data.id, changes)
    if options.seed is not None:
        graph.training = {**graph.training, "seed": options.seed}


@contextmanager
def interruptions() -> Iterator[threading.Event]:
    """Meanwhile Ctrl+C, `kill` and closing the terminal only set the event. Under `nohup` the last stays ignored."""
    interrupted = threading.Event()
    others = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [signal.SIGINT, *(number for number in others if signal.getsignal(number) != signal.SIG_IGN)]
    handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def train_to_the_end(run: Run, report: Report, interrupted: threading.Event, out: Destination | None = None) -> float:
    """Gives the seconds that the training took. With `out`, the model so far is written now and then."""

    def searching(text: str, share: float | None) -> None:
        if run.solves and interrupted.is_set():  # Its single step may be long, and leaves nothing half done to keep.
            raise UserError("Interrupted while searching for neighbours.")
        report(text, share)

    run.network.report = searching
    run.prepare()
    slices, seconds, due = Slices(0.1), 0.0, SAVE_SECONDS
    while not (run.finished or interrupted.is_set()):
        start = time.perf_counter()
        slices.advance(run)
        report(f"Epoch {run.progress.epoch:,} of {run.goal:,}", run.elapsed / max(1, run.goal))
        seconds += time.perf_counter() - start
        if out and seconds >= due and not run.finished:
            due = seconds + SAVE_SECONDS
            with suppress(UserError):  # The disk may have room again by the end.
                out.write(Model(run.analysis.graph, run.state(copy=False)))
    return seconds


def run(options: argparse.Namespace) -> Result:
    graph, model = open_either(options)
    _apply_options(graph, options)
    out = options.out or sibling(options.file)
    check_destination(out)
    structure, earlier = Structure(graph), model.state if model else None
    structure.require_sound()
    with progress_bar() as report:
        dataset = load_data(structure, earlier, report)
        analysis, state = Analysis(graph, dataset.schema), resumable(earlier, dataset)
        analysis.require_sound()
        notes = [*dataset.notes, *(f"Not in use: {analysis.error(problem)}" for problem in analysis.problems)]
        if earlier and earlier.progress.trained and not state:
            notes.append("The data or its split is not what the model trained on, so this is a new run.")
        if model and state and (edit := difference(model.graph, graph)):
            state = state.edited(edit, state.progress.epoch)
        training = start_run(options, analysis, dataset, state or (earlier and earlier.start), report)
        if training.obstacle:
            raise UserError(training.obstacle)
        if options.epochs is not None:
            training.stop_at(options.epochs)
        destination = Destination(out, notes, model.stamp if model and state else "")
        with interruptions() as interrupted:
            seconds = train_to_the_end(training, report, interrupted, destination)
            report("Saving and scoring", 1)
            destination.write_last(trained := Model(graph, training.state(copy=False)))
        return _result(training, trained, out, seconds, notes, not training.finished)


def _result(run: Run, model: Model, out: Path, seconds: float, notes: list[str], interrupted: bool) -> Result:
    dataset, progress = run.dataset, run.progress
    splits = {"train": dataset.train, "validation": dataset.validation, "test": dataset.test}
    scores = {name: measure(run.network, run.data, rows, model.state.baseline) for name, rows in splits.items()}
    findings, lines = describe(model.graph, run_findings(run)), equations(run.network)
    if progress.restored:
        chooser = "validation" if len(dataset.validation) else "training"
        notes.append(f"The weights are those of epoch {progress.best_epoch:,}, chosen by their {chooser} loss.")
    failure = next((finding["message"] for finding in findings if finding["code"] == "diverged"), None)
    if interrupted:
        failure = f"Interrupted in epoch {progress.epoch + 1:,}. To go on, run gradwire train on {out}."
    summary = (
        f"Epochs: {progress.epoch:,}, steps: {progress.step:,}, {seconds:.3g} s on {run.device.name}. Saved {out}."
    )
    remarks = [f"Finding: {finding['message']}" for finding in findings if finding["code"] != "diverged"]
    return Result(
        {
            "device": run.device.name,
            "epochs": progress.epoch,
            "steps": progress.step,
            "seconds": seconds,
            **scores,
            "best_epoch": progress.best_epoch if progress.restored else None,
            "equations": lines,
            "findings": findings,
            "model": str(out),
            "notes": notes,
        },
        "\n".join([scores_text(scores), *lines, *remarks, summary]),
        notes,
        failure,
    )

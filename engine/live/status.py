"""A run's standing, in the words that the window shows."""

import math
from dataclasses import replace

from engine.data.words import rounded_text
from engine.insight.checks.training import divergence
from engine.insight.curves import latest_scores
from engine.insight.probe import rows_within
from engine.live.messages import Status
from engine.live.workshop import Workshop
from engine.training.run import Run

AFRESH_MULTIPLY_ADDS = 1e9
CIRCUIT = "Press F8 to step through the values and gradients. With no loss, there is nothing to train."


def status_of(workshop: Workshop, revision: int, training: bool, seconds: float) -> Status:
    run = workshop.run
    status = Status(revision, workshop.number, training, seconds=seconds, problems=workshop.problems)
    if run is None:
        held = workshop.state()
        epoch, step = (held.progress.epoch, held.progress.step) if held else (0, 0)
        waiting, outdated = workshop.why_not, workshop.outdated
        return replace(status, waiting=waiting, outdated=outdated, trained=held is not None, epoch=epoch, step=step)
    return replace(
        status,
        waiting=CIRCUIT if run.obstacle and not training and _is_circuit(run) else run.obstacle,
        outcome=_outcome(run) if run.finished else None,
        diverged=run.progress.divergence is not None,
        trained=run.progress.trained,
        epoch=run.elapsed,
        goal=0 if run.solves else run.goal,
        step=run.progress.step,
        device=run.device.name,
        scores=_scores(run),
    )


def _is_circuit(run: Run) -> bool:
    """Arithmetic on free parameters is built to be stepped through, so its lack of a loss is no oversight."""
    analysis = run.analysis
    return not analysis.losses and all(analysis.graph[key].type == "parameter" for key, _ in analysis.arrays)


def _outcome(run: Run) -> str:
    progress = run.progress
    if diverged := divergence(run):
        return diverged.message
    if run.solves:
        return "Fitted in one step. Edits fit it again at once."
    ending = f"Stopped early, after {progress.stale} epochs with no gain." if run.stopped_early else "Finished."
    return f"{ending} These are the best weights, of epoch {progress.best_epoch:,}." if progress.restored else ending


def _scores(run: Run) -> str:
    """From the history while it trains. Once it has finished, measured afresh, as the commands report it.

    Straight after an edit the history is of another network, so that is measured too, or else left unsaid.
    """
    dataset, network, marks = run.dataset, run.network, run.progress.history.marks
    edited = bool(marks) and marks[-1][0] == run.elapsed
    final = run.finished or run.progress.restored
    if edited and not final and dataset.schema.rows > rows_within(run.analysis, AFRESH_MULTIPLY_ADDS):
        return ""
    if final or edited:
        splits = {"training": dataset.train, "validation": dataset.validation, "test": dataset.test}
        errors = {name: network.score(run.data, rows)[1] for name, rows in splits.items()}
    else:
        _, training, _, validation = latest_scores(run.progress.history)
        errors = {"training": training, "validation": validation}
    # An edit forgets that the weights were the chosen ones, though it may leave them as they are.
    if run.progress.restored or (edited and run.progress.best_epoch):
        role = "chose the epoch" if run.progress.restored else "steered the run"
        errors = {f"{name} ({role})" if name == "validation" else name: e for name, e in errors.items()}
    values = network.readout.task == "values"
    parts = [
        f"{name} {rounded_text(error)}" if values else f"{name} {1 - error:.1%}"
        for name, error in errors.items()
        if math.isfinite(error)
    ]
    return f"{'RMS error' if values else 'Accuracy'}: {', '.join(parts)}" if parts else ""

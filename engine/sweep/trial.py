"""One candidate, trained and scored on one fold. This is what workers run."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

import numpy as np

from engine.backends.base import Device
from engine.backends.devices import open_device
from engine.data.encoding.encoder import Encoder
from engine.data.prepare import refit
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.structure import Structure
from engine.sweep.baselines import for_fold
from engine.sweep.study import Study
from engine.training.adoption import adopted
from engine.training.measures import Measures
from engine.training.pacing import Slices
from engine.training.run import Run

Trial = tuple[int, int]
"""An entry's place in the study, and which of its trials this is."""
SLICE_SECONDS = 0.25
_local = threading.local()


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "diverged", "failed"]
    message: str = ""
    train: Measures = field(default_factory=dict)
    validation: Measures = field(default_factory=dict)
    parameters: int = 0
    best_epoch: int | None = None
    """Where early stopping ended up."""
    sketch: Any = None


def run_trial(study: Study, trial: Trial, wanted: Callable[[], bool] = lambda: True) -> Outcome:
    """The same bits wherever it runs, since it takes one thread and draws only from the graph's seeds."""
    try:
        run, slices = start_trial(study, trial), Slices(SLICE_SECONDS)
        while not run.finished:
            if not wanted():
                return Outcome("failed", "Cancelled.")
            slices.advance(run)
        return _score(study, run, trial[1])
    except UserError as error:
        return Outcome("failed", str(error))
    except MemoryError:
        return Outcome("failed", "There is not enough memory: use fewer jobs, or a smaller batch or network.")


def start_trial(study: Study, trial: Trial) -> Run:
    entry, (restart, fold) = study.entries[trial[0]], divmod(trial[1], study.folds)
    graph = entry.candidate.graph.copy()
    structure = Structure(graph)
    training = structure.training
    assert structure.data is not None and entry.division is not None
    graph.training = {**graph.training, "seed": (training.seed + restart) % 2**31}
    stops_early = training.patience is not None and training.optimizer != "normal_equations"
    # The rows that score the fold take the test set's place, which a run never looks at.
    sides = entry.division.sides(fold, stops_early=stops_early)
    data, start = structure.data, entry.start

    def adapt(fitted: Encoder) -> Encoder:
        return adopted(start.encoder, fitted, keep_scaling=data.scale == "auto") if start else fitted

    dataset = refit(data, structure.target_use, *sides, dtype=training.dtype, source=entry.source, adapt=adapt)
    if entry.candidate.role != "candidate":
        graph = for_fold(entry.candidate, dataset)
    run = Run(Analysis(graph, dataset.schema), dataset, _device(study.device, training.dtype), start)
    if run.obstacle:
        raise UserError(run.obstacle)
    if run.network.readout.target is None and not study.yardstick.losses:
        raise UserError("The network's output does not have the target's size, so it cannot be scored.")
    return run


def _score(study: Study, run: Run, number: int) -> Outcome:
    restart, fold = divmod(number, study.folds)
    where = f"fold {fold + 1}" + f" of restart {restart + 1}" * (study.repeats > 1)
    if run.progress.divergence:
        return Outcome("diverged", f"Training diverged at step {run.progress.divergence.step:,} in {where}.")
    train, validation = (study.yardstick.score(run, rows) for rows in (run.dataset.train, run.dataset.test))
    comparable = not study.yardstick.losses or len(study.yardstick.losses) == len(run.analysis.losses)
    if comparable and not math.isfinite(train["loss"] + validation["loss"]):
        return Outcome("diverged", f"The loss is not a finite number in {where}.")
    best_epoch = run.progress.best_epoch if run.progress.restored else None
    sketch = study.sketch(run) if study.sketch and number == 0 else None
    return Outcome("done", "", train, validation, run.analysis.total_parameters, best_epoch, sketch)


def _device(name: str, dtype: np.dtype) -> Device:
    """One for each of a worker's threads, because a device's programs share its working memory."""
    devices = vars(_local).setdefault("devices", {})
    if (name, dtype) not in devices:
        devices[name, dtype] = open_device(name, dtype, threads=1)
    return devices[name, dtype]


@cache
def keep_to_one_thread() -> None:
    """For the rest of the process's life, so call it only in a worker."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)

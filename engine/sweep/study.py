"""Everything that a worker needs, as one value that is sent once: the candidates, the data and the folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data import prepare
from engine.data.dataset import Dataset
from engine.data.progress import Progress, silent
from engine.data.source import Source
from engine.data.splits.plan import Plan
from engine.data.words import count, names
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.graph.structure import Structure
from engine.ir.schema import TargetUse
from engine.nodes.ends import Input
from engine.nodes.layers import Layer
from engine.sweep.baselines import baselines
from engine.sweep.folds import STOPPING_SHARE, Division, divide
from engine.sweep.request import Candidate, Request, candidates_of
from engine.sweep.yardstick import Yardstick, common_losses
from engine.training.run import Run
from engine.training.state import RunState

MOST_TRIALS = 200_000
Sketch = Callable[[Run], Any]
"""Draws a trained run on its worker, so it must be picklable. The run's test rows are those that score the fold."""


@dataclass(frozen=True)
class Entry:
    candidate: Candidate
    source: Source | None = None
    division: Division | None = None
    fault: str | None = None
    """In place of data: why the candidate cannot be tried."""
    start: RunState | None = None


@dataclass(frozen=True)
class Study:
    entries: tuple[Entry, ...]
    """The candidates, then the baselines."""
    yardstick: Yardstick
    folds: int
    repeats: int
    device: str
    notes: tuple[str, ...]
    """On how the data was read."""
    caveats: tuple[str, ...]
    """On how the candidates are compared."""
    sketch: Sketch | None = None

    def trials(self, place: int) -> int:
        """How many times an entry is trained. Trial `n` is on fold `n % folds`."""
        entry = self.entries[place]
        return 0 if entry.fault else self.folds * (self.repeats if entry.candidate.role == "candidate" else 1)


@dataclass(frozen=True, eq=False)
class _Data:
    settings: Input
    use: TargetUse
    source: Source
    plan: Plan

    @property
    def generation(self) -> tuple[object, ...]:
        """Data of one generation has the same rows."""
        generated = self.source.form == "generated"
        return (self.settings.samples, self.settings.noise, self.settings.classes) if generated else ()

    def whole(self) -> Dataset:
        rows = np.union1d(self.plan.train, self.plan.validation)
        return prepare.refit(self.settings, self.use, rows, rows[:0], source=self.source)


def plan_study(request: Request, report: Progress = silent, sketch: Sketch | None = None) -> Study:
    candidates = candidates_of(request)
    structures = [Structure(candidate.graph) for candidate in candidates]
    data, faults = _read(structures, report)
    if not data:
        raise UserError(faults[0])
    divisions = _divide(list(dict.fromkeys(data.values())), request)
    first_place, first = next(iter(data.items()))
    whole = first.whole()
    analyses = [Analysis(candidates[place].graph, whole.schema) for place in data if data[place] is first]
    sound = next((analysis for analysis in analyses if not analysis.blockers), None)
    _require_one_task({place: d for place, d in data.items() if d is not first}, candidates, whole)
    losses = common_losses(Structure(request.first), [structures[place] for place in data])
    entries = [
        Entry(candidate, fault=faults[place])
        if place in faults
        else Entry(candidate, data[place].source, divisions[data[place].generation], start=request.start_of(candidate))
        for place, candidate in enumerate(candidates)
    ]
    division = divisions[first.generation]
    if sound and len(divisions) == 1:
        entries += [Entry(baseline, first.source, division) for baseline in baselines(sound, losses)]

    caveats = _remarks(request, structures[first_place], [structures[place] for place in data])
    if len(divisions) > 1:
        caveats.append("The data differs between candidates, so they do not share their folds.")
    if not losses:
        measure = "the squared loss" if sound and readout(sound).task == "values" else "the share of wrong answers"
        caveats.append(f"With no loss node common to all, the loss that compares them is {measure}.")
    if (lost := len(whole.train) - len(first.settings.painted or ()) - len(division.rows)) > 0:
        caveats.append(f"Left out {count(lost, 'row')} that some candidates hold in their test set.")
    notes = list(whole.notes)
    if any(note.startswith("Filled") for note in notes):
        notes.append("Those means are of all rows but the test set. Each fold fills gaps with its own.")
    study = Study(
        tuple(entries),
        Yardstick(losses, whole.encoder),
        len(division.scored),
        request.repeats,
        request.device,
        tuple(notes),
        tuple(caveats),
        sketch,
    )
    if (total := sum(map(study.trials, range(len(entries))))) > MOST_TRIALS:
        raise UserError(f"That makes {total:,} trials, and a sweep takes at most {MOST_TRIALS:,}.")
    return study


def _read(structures: list[Structure], report: Progress) -> tuple[dict[int, _Data], dict[int, str]]:
    """For each candidate by place, its data or its fault."""
    data, faults, known = dict[int, _Data](), dict[int, str](), dict[object, _Data]()
    for place, structure in enumerate(structures):
        try:
            structure.require_sound()
            settings, use = structure.data, structure.target_use
            assert settings is not None
            if not (structure.losses or use.needed):
                raise UserError("Add a loss, and wire it to the last layer, so that there is something to compare.")
            if (key := (settings.model_dump_json(), use)) not in known:
                source = prepare.read(settings, report)
                known[key] = _Data(settings, use, source, prepare.plan(settings, use, source=source))
            data[place] = known[key]
        except UserError as error:
            faults[place] = str(error)
    return data, faults


def _divide(data: list[_Data], request: Request) -> dict[object, Division]:
    divisions = dict[object, Division]()
    for generation in dict.fromkeys(d.generation for d in data):
        alike = [d for d in data if d.generation == generation]
        if len({len(d.plan.strata) for d in alike}) > 1:
            raise UserError("The candidates read different rows from the data, so they cannot share folds.")
        divisions[generation] = divide([d.plan for d in alike], request.folds)
    if len({len(division.scored) for division in divisions.values()}) > 1:
        raise UserError("Leave-one-out needs the same number of rows for every candidate: use 5 or 10 folds.")
    return divisions


def _require_one_task(others: dict[int, _Data], candidates: list[Candidate], whole: Dataset) -> None:
    for data, place in {data: place for place, data in others.items()}.items():
        schema = data.whole().schema
        if (schema.targets, bool(schema.classes)) != (whole.schema.targets, bool(whole.schema.classes)):
            raise UserError(
                f"{candidates[place].title} does not read the target as the first candidate does, "
                'so their scores cannot be compared: give them the same "target" and "task".'
            )


def _remarks(request: Request, first: Structure, structures: list[Structure]) -> list[str]:
    notes = []
    for axis in request.axes:
        if (node := first.graph.named(axis.owner)) and node.key not in first.active:
            notes.append(f'"{axis.owner}" is not in use, so varying it changes nothing.')
        elif node and node.key in first.losses:
            notes.append(f'All candidates are scored with the graph\'s own "{axis.name}", whichever they train with.')
    layers = {first.graph[key].id: first.types[key] for key in first.active}
    idle = [id for id, layer in layers.items() if isinstance(layer, Layer) and layer.frozen and layer.weight is None]
    if request.start:
        notes.append("Trials start from the imported weights, so the scores hold only if those never saw these rows.")
    elif idle:
        notes.append(f"Every trial starts afresh, so what is frozen keeps untrained weights: {names(idle)}.")
    if any(structure.training.patience for structure in structures):
        notes.append(f"Early stopping watches {STOPPING_SHARE:.0%} of each fold's training rows, kept aside for it.")
    return notes

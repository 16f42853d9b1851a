"""A sweep's result: a row for each candidate and baseline, with means over its trials."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from engine.data.words import rounded_text
from engine.sweep.request import Candidate
from engine.sweep.trial import Outcome
from engine.sweep.values import value_text
from engine.training.measures import Measures
from engine.training.predictions import Columns

Status = Literal["waiting", "done", "diverged", "failed", "cancelled"]
Scores = dict[str, float]
MEASURES = ("loss", "accuracy", "mse", "mae", "r2")
"""Each comes with `NAME_std`, its standard deviation over the trials, and `NAME_se`, its mean's standard error."""


@dataclass(frozen=True)
class Row:
    candidate: Candidate
    status: Status = "waiting"
    message: str = ""
    train: Scores = field(default_factory=dict)
    validation: Scores = field(default_factory=dict)
    parameters: int | None = None
    best_epoch: int | None = None
    """With early stopping, the median over the trials."""
    sketch: Any = None

    @property
    def went_wrong(self) -> bool:
        return self.status in ("diverged", "failed")


@dataclass
class Table:
    rows: list[Row]
    grid: dict[str, tuple[Any, ...]]
    folds: int
    repeats: int
    caveats: tuple[str, ...]
    trials: int
    done: int = 0
    """Trials that have run, or no longer need to."""
    ending: str | None = None
    """Why the sweep stopped short."""

    @property
    def candidates(self) -> list[Row]:
        return [row for row in self.rows if row.candidate.role == "candidate"]

    @property
    def baselines(self) -> list[Row]:
        return [row for row in self.rows if row.candidate.role != "candidate"]

    @property
    def best(self) -> Row | None:
        """The lowest validation loss so far. Of equals, the first."""
        finished = (row for row in self.candidates if row.status == "done")
        return min(finished, key=lambda row: row.validation["loss"], default=None)

    def place_of(self, wanted: Row | None) -> int | None:
        return next((place for place, row in enumerate(self.rows) if row is wanted), None)

    @property
    def second_measure(self) -> str | None:
        """The one that people read beside the loss."""
        return next((name for row in self.rows for name in ("accuracy", "mse") if name in row.validation), None)

    @property
    def window_measure(self) -> str | None:
        """The same, as the window's other views give it. See `with_rms`."""
        return "rms" if self.second_measure == "mse" else self.second_measure

    def stop(self, reason: str) -> None:
        self.ending = reason
        self.rows = [Row(row.candidate, "cancelled") if row.status == "waiting" else row for row in self.rows]

    def columns(self) -> Columns:
        """For a CSV file."""
        rows, best = self.rows, self.best
        columns: Columns = [("model", [row.candidate.role for row in rows])]
        for name in self.grid:
            cells = [value_text(row.candidate.settings[name]) if row.candidate.settings else "" for row in rows]
            columns.append((name, cells))
        columns += [("status", [row.status for row in rows]), ("best", ["yes" * (row is best) for row in rows])]
        columns.append(("parameters", [row.parameters for row in rows]))
        for side in ("train", "validation"):
            scores: list[Scores] = [getattr(row, side) for row in rows]
            for name in dict.fromkeys(name for score in scores for name in score):
                numbers = (score.get(name, math.nan) for score in scores)
                columns.append((f"{side}_{name}", [f"{n:.9g}" if math.isfinite(n) else "" for n in numbers]))
        return [*columns, ("message", [row.message for row in rows])]


def summarise(candidate: Candidate, outcomes: Sequence[Outcome], folds: int) -> Row:
    """`outcomes` are in the order of their trials, so that the row does not depend on which finished first."""
    for outcome in outcomes:
        if outcome.status != "done":
            return Row(candidate, outcome.status, outcome.message)
    epochs = [outcome.best_epoch for outcome in outcomes if outcome.best_epoch is not None]
    return Row(
        candidate,
        "done",
        train=_means([outcome.train for outcome in outcomes], folds),
        validation=_means([outcome.validation for outcome in outcomes], folds),
        parameters=None if candidate.role == "constant" else max(outcome.parameters for outcome in outcomes),
        best_epoch=round(float(np.median(epochs))) if epochs else None,
        sketch=outcomes[0].sketch,
    )


def _means(trials: Sequence[Measures], folds: int) -> Scores:
    scores = {"rows": float(np.mean([trial["rows"] for trial in trials]))}
    for name in (name for name in MEASURES if name in trials[0]):
        values = np.array([trial[name] for trial in trials], np.float64)
        with np.errstate(all="ignore"):
            # Restarts on one fold share its rows, so they count as one sample.
            samples = values.reshape(-1, folds).mean(axis=0) if folds > 1 else values
            error = samples.std(ddof=1) / math.sqrt(len(samples)) if len(samples) > 1 else math.nan
            scores |= {name: float(values.mean()), f"{name}_std": float(values.std()), f"{name}_se": float(error)}
    if "recall" in trials[0]:
        # By class first, since a fold may lack a class, and under leave-one-out has only one.
        recalls = np.ma.masked_invalid([list(trial["recall"].values()) for trial in trials])
        scores["balanced_accuracy"] = float(recalls.mean(axis=0).mean())
    return scores


def with_rms(scores: Scores) -> Scores:
    """Adds `rms`, the root of the mean `mse`, and its standard error to first order: d√m = dm / 2√m."""
    if not scores.get("mse", -1) >= 0:
        return scores
    rms = math.sqrt(scores["mse"])
    return scores | {"rms": rms, "rms_se": scores.get("mse_se", math.nan) / (2 * rms) if rms else 0.0}


def score_text(name: str, value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:.1%}" if name == "accuracy" else rounded_text(value, 2 if name.endswith("_se") else 4)

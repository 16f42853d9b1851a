"""Everything that a run is, as one value: saving, resuming, editing and changing device all go through it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from engine.data.encoding.encoder import Encoder
from engine.program.lowering import slot_of
from engine.program.steps import TOTALS
from engine.training.history import History


@dataclass(frozen=True)
class Divergence:
    step: int
    """The first step, counted from 1, that gave a number that is not finite. The run stands just before it."""
    key: str | None
    """The node where that began."""
    phase: Literal["forward", "backward", "update"]
    outlasted_edit: bool = False


@dataclass
class Progress:
    trained: bool = False
    """The weights are no longer what the graph would start with."""
    step: int = 0
    epoch: int = 0
    """Whole epochs done."""
    cursor: int = 0
    """Rows done of the current epoch."""
    counted: int = 0
    """Rows in the running totals."""
    length: int = 0
    """Epochs that the schedule spans, where that is more than the graph's."""
    optimizer_start: int = 0
    """The step at which the optimiser's memories were last zero."""
    best_loss: float = math.inf
    best_epoch: int = 0
    stale: int = 0
    """Epochs since the best."""
    restored: bool = False
    """The weights are early stopping's best, and the `best` arrays hold the latest in their place."""
    divergence: Divergence | None = None
    history: History = field(default_factory=History)

    def copy(self) -> "Progress":
        return replace(self, history=self.history.copy())


@dataclass(frozen=True)
class RunState:
    arrays: dict[str, np.ndarray]
    """Weights, optimiser memories and best weights by `array_name`, and the running totals.

    Weights of nodes that no longer run stay here, so that wiring one back in brings them back.
    """
    encoder: Encoder
    fingerprint: str = ""
    """Of the data and its split. Empty for a net that came from elsewhere and has met no data yet."""
    progress: Progress = field(default_factory=Progress)
    origins: dict[str, str] = field(default_factory=dict)
    """For each weight, a digest of the settings that it started from. It starts again if they change."""
    baseline: tuple[float, ...] = ()
    """The training rows' mean of a value target, as encoded."""
    imported: "RunState | None" = None
    """A net from elsewhere, as it arrived."""

    @property
    def start(self) -> "RunState | None":
        """What a new run begins from. None for the graph's own starting weights."""
        if self.imported or self.fingerprint:
            return self.imported
        weights = {name: array for name, array in self.arrays.items() if name not in TOTALS and not slot_of(name)[1]}
        return RunState(weights, self.encoder, progress=Progress(trained=True), origins=self.origins)

    def edited(self, description: str, epoch: float, *, continued: bool = False) -> "RunState":
        """The state to go on from after the graph has changed. An earlier best no longer counts.

        More of the same edit, within an epoch or `continued` by one gesture, adds no second mark.
        """
        progress = replace(self.progress.copy(), best_loss=math.inf, stale=0, restored=False, divergence=None)
        marks = progress.history.marks
        if marks and marks[-1][0] == epoch:
            marks.pop()
        if not (marks and marks[-1][1] == description and (continued or abs(epoch - marks[-1][0]) < 1)):
            marks.append((epoch, description))
        return replace(self, progress=progress)

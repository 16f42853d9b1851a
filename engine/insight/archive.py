"""The moments of this run and of earlier ones, kept within a budget so that any can be returned to."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from operator import attrgetter

from engine.graph.document import Graph
from engine.insight.shelf import Shelf
from engine.training.run import Run
from engine.training.state import RunState

BUDGET = 128_000_000
"""Bytes of memory, for all runs together."""
LEAST_IN_MEMORY, LEAST_ON_DISK = 16, 2
"""If fewer of a run's states would fit in memory they go to disk, and if fewer would fit there it keeps only curves."""
MOST_MOMENTS = 400
MOST_RUNS = 20
GROWTH, FINE_GROWTH = 0.03, 0.015
"""Each moment is this share of the steps so far after the one before, since most happens early."""
FEW_WEIGHTS = 100
TYPED = "weight typed in"
"""The history's mark for an edit of the weights themselves."""


@dataclass(frozen=True, eq=False)
class Moment:
    epoch: float
    state: RunState
    graph: Graph
    memory: int
    disk: int
    """What it counts against each budget."""

    @property
    def step(self) -> int:
        return self.state.progress.step


@dataclass(eq=False)
class Record:
    number: int
    """As the user sees it."""
    alias: int
    """The trainer's number for the run while it stands at this record's end."""
    origin: str = ""
    parent: int | None = None
    moments: list[Moment] = field(default_factory=list)
    spacing: int = 1
    """Doubles each time that the moments are thinned."""
    error_is_share: bool = True

    @property
    def restorable(self) -> bool:
        return bool(self.moments[-1].state.arrays)

    def place_of(self, step: int) -> int:
        return max(0, bisect_right(self.moments, step, key=lambda moment: moment.step) - 1)

    def thin(self) -> None:
        self.moments = [*self.moments[:-1:2], self.moments[-1]]
        self.spacing *= 2


class Archive:
    def __init__(self, budget: int = BUDGET, shelf: Shelf | None = None) -> None:
        self._budget, self._shelf, self._numbers, self._alias = budget, shelf or Shelf(), count(1), 0
        self.records: list[Record] = []
        self.current: Record | None = None
        self.visiting: Moment | None = None
        """The earlier moment of the current record at which the run stands. Training from there forks."""

    def follow(self, alias: int) -> None:
        """Take note of which run the trainer holds."""
        if alias != self._alias:
            self._alias, self.visiting = alias, None
            self.current = next((record for record in self.records if record.alias == alias), None)

    def rename(self, alias: int) -> None:
        """The same run goes on under another number."""
        self._alias = alias
        if self.current and not self.visiting:
            self.current.alias = alias

    def visit(self, record: Record, moment: Moment, alias: int) -> None:
        self.current, self.visiting = record, None if moment is record.moments[-1] else moment
        self.rename(alias)

    def before(self, run: Run) -> list[Moment]:
        """The moments with weights that led to where the run stands."""
        moments = self.current.moments if self.current else []
        return [moment for moment in moments if moment.state.arrays and moment.step < run.progress.step]

    def begin(self, run: Run) -> bool:
        """Call before training. Says whether that starts a new record."""
        if self.current and not self.visiting:
            return False
        record = Record(next(self._numbers), self._alias)
        if self.current and self.visiting:
            record.origin = f"from run {self.current.number} at epoch {round(self.visiting.epoch, 2):,g}"
            record.parent, record.moments, record.spacing = self.current.number, self.before(run), self.current.spacing
        self.records = [*self.records[1 - MOST_RUNS :], record]
        self.current, self.visiting = record, None
        self._add(run, record)
        return True

    def steps_to_next(self, run: Run) -> int:
        """Until the next moment is due."""
        if self.current is None or not self._fits(run) or self._shelf.resting:
            return 1 << 62
        growth = FINE_GROWTH if run.analysis.total_parameters < FEW_WEIGHTS else GROWTH
        last = self.current.moments[-1].step
        return last + max(1, int(last * growth)) * self.current.spacing - run.progress.step

    def keep(self, run: Run) -> None:
        """Add the present as a moment."""
        if self.visiting is None and run.progress.trained and not self.begin(run):
            assert self.current is not None
            self._add(run, self.current)

    def _fits_in_memory(self, run: Run) -> bool:
        return run.store.flat.nbytes * LEAST_IN_MEMORY <= self._budget

    def _fits(self, run: Run) -> bool:
        return self._fits_in_memory(run) or run.store.flat.nbytes * LEAST_ON_DISK < self._shelf.budget

    def _moment(self, run: Run) -> Moment:
        state, disk = run.state(copy=self._fits_in_memory(run)), 0
        size = sum(array.nbytes for array in state.arrays.values())
        if not self._fits_in_memory(run):
            state = replace(state, arrays=self._shelf.put(state.arrays) if self._fits(run) else {})
            size, disk = 0, self._shelf.charge(size) if state.arrays else 0
        overhead = 200 * len(state.arrays) + 16 * len(state.progress.history.points) + 2000
        return Moment(run.elapsed, state, run.analysis.graph, size + overhead, disk)

    def _add(self, run: Run, record: Record) -> None:
        moment = self._moment(run)
        kept = record.moments if moment.state.arrays else []
        record.moments = [*(earlier for earlier in kept if earlier.step < moment.step), moment]
        record.error_is_share = run.network.readout.task != "values"
        if len(record.moments) > MOST_MOMENTS:
            record.thin()
        self._make_room(record, attrgetter("memory"), self._budget)
        if moment.disk:
            self._make_room(record, attrgetter("disk"), self._shelf.budget)

    def _make_room(self, present: Record, cost: Callable[[Moment], int], budget: int) -> None:
        """An earlier run gives way before the present one does: it is thinned to its ends, and at last dropped."""
        while sum((costs := {record: sum(map(cost, record.moments)) for record in self.records}).values()) > budget:
            costly = [record for record in self.records if costs[record]]
            if thinnable := [record for record in costly if len(record.moments) > 2]:
                max(thinnable, key=lambda record: costs[record] * (1 if record is present else 4)).thin()
            elif earlier := [record for record in costly if record is not present]:
                self.records.remove(earlier[0])
            else:
                break

"""The moments of this run and of earlier ones, kept within a memory budget so that any can be returned to."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from engine.graph.document import Graph
from engine.insight.query import Context
from engine.training.run import Run
from engine.training.state import RunState

BUDGET = 128_000_000
"""Bytes, for all runs together. A run whose state takes more than a quarter of this keeps only its curves."""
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

    @property
    def step(self) -> int:
        return self.state.progress.step

    @cached_property
    def size(self) -> int:
        arrays = sum(array.nbytes + 200 for array in self.state.arrays.values())
        return arrays + 16 * len(self.state.progress.history.points) + 2000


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
    def size(self) -> int:
        return sum(moment.size for moment in self.moments)

    @property
    def restorable(self) -> bool:
        return bool(self.moments[-1].state.arrays)

    def place_of(self, step: int) -> int:
        return max(0, bisect_right(self.moments, step, key=lambda moment: moment.step) - 1)

    def thin(self) -> None:
        self.moments = [*self.moments[:-1:2], self.moments[-1]]
        self.spacing *= 2


class Archive:
    def __init__(self, budget: int = BUDGET) -> None:
        self._budget, self._numbers, self._alias = budget, count(1), 0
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
        if self.current is None or not self._fits(run):
            return 1 << 62
        growth = FINE_GROWTH if run.analysis.total_parameters < FEW_WEIGHTS else GROWTH
        last = self.current.moments[-1].step
        return last + max(1, int(last * growth)) * self.current.spacing - run.progress.step

    def keep(self, run: Run) -> None:
        """Add the present as a moment."""
        if self.visiting is None and run.progress.trained and not self.begin(run):
            assert self.current is not None
            self._add(run, self.current)

    def _fits(self, run: Run) -> bool:
        return run.store.flat.nbytes <= self._budget / 4

    def _add(self, run: Run, record: Record) -> None:
        state = run.state() if self._fits(run) else replace(run.state(copy=False), arrays={})
        if not state.arrays:
            record.moments.clear()
        while record.moments and record.moments[-1].step >= state.progress.step:
            record.moments.pop()
        record.moments.append(Moment(run.elapsed, state, run.analysis.graph))
        record.error_is_share = run.network.readout.task != "values"
        if len(record.moments) > MOST_MOMENTS:
            record.thin()
        while sum(each.size for each in self.records) > self._budget:
            # An earlier run gives way before the present one does.
            thinnable = [each for each in self.records if len(each.moments) > 2]
            if thinnable:
                max(thinnable, key=lambda each: each.size * (1 if each is record else 4)).thin()
            elif len(self.records) > 1:
                self.records.remove(next(each for each in self.records if each is not record))
            else:
                break


@dataclass(frozen=True)
class ArchiveContext(Context):
    """What the trainer gives its queries."""

    archive: Archive = field(default_factory=Archive)


def archive_of(context: Context) -> Archive:
    return context.archive if isinstance(context, ArchiveContext) else Archive()

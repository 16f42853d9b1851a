"""Runs a study's trials on workers, and fills the table as they finish."""

import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import closing

from engine.data.progress import Progress, silent
from engine.errors import UserError
from engine.sweep.cluster import Cluster
from engine.sweep.request import Request
from engine.sweep.study import Sketch, Study, plan_study
from engine.sweep.table import Row, Table, summarise
from engine.sweep.trial import Outcome, Trial
from engine.sweep.workers import Processes, Workers

LISTEN_SECONDS = 0.1
CHECK_SECONDS = 1.0
MOST_LOSSES = 3
"""A trial that is under way this many times when a worker dies is taken to be the cause."""
CANCELLED = "The sweep was cancelled, and the finished rows are kept."


class Sweep:
    """`table` is whole at every moment, so it can be shown while `run` fills it."""

    def __init__(self, request: Request, report: Progress = silent, sketch: Sketch | None = None) -> None:
        self.request, self._report = request, report
        self.study = study = plan_study(request, report, sketch)
        rows = [Row(e.candidate, "failed", e.fault) if e.fault else Row(e.candidate) for e in study.entries]
        # The baselines go first, so that there is something to compare with from the start.
        places = sorted(range(len(rows)), key=lambda place: rows[place].candidate.role == "candidate")
        self._waiting = deque((place, number) for place in places for number in range(study.trials(place)))
        self.table = Table(rows, request.grid, study.folds, study.repeats, study.caveats, len(self._waiting))
        self._outcomes: list[dict[int, Outcome]] = [{} for _ in rows]
        self._needed = [study.trials(place) for place in range(len(rows))]
        """For each row, how many of its first trials decide it: all, or those up to one that went wrong."""
        self._running: dict[Future[Outcome], Trial] = {}
        self._losses = Counter[Trial]()

    def run(
        self,
        cancelled: Callable[[], bool] = lambda: False,
        finished: Callable[[int], None] = lambda place: None,
        workers: Workers | None = None,
    ) -> Table:
        """`finished` is told the place of each row that has its result."""
        self._report("Starting the workers", None)
        with closing(workers or _open_workers(self.request, self.study, self.table.trials)) as workers:
            try:
                self._fill(workers, cancelled, finished)
            except UserError as error:
                self.table.stop(str(error))
        return self.table

    def _fill(self, workers: Workers, cancelled: Callable[[], bool], finished: Callable[[int], None]) -> None:
        table, checked, obstacle = self.table, time.monotonic(), None
        while any(row.status == "waiting" for row in table.rows):
            if cancelled():
                raise UserError(CANCELLED)
            self._submit(workers)
            ready = wait(self._running, LISTEN_SECONDS, FIRST_COMPLETED).done
            for future in ready:
                trial = self._running.pop(future)
                if (outcome := self._outcome(future, trial, workers)) and self._record(trial, outcome):
                    finished(trial[0])
            if time.monotonic() > checked + CHECK_SECONDS:
                obstacle, checked = workers.obstacle(), time.monotonic()
            self._report(obstacle or f"{table.done:,} of {table.trials:,} trials", table.done / table.trials)

    def _submit(self, workers: Workers) -> None:
        while self._waiting and len(self._running) < workers.room:
            trial = self._waiting[0]
            # A trial that has been lost twice runs alone, so that it cannot take the blame for another.
            if self._running and any(self._losses[t] == MOST_LOSSES - 1 for t in (trial, *self._running.values())):
                return
            self._waiting.popleft()
            if trial[1] < self._needed[trial[0]]:
                self._running[workers.submit(trial)] = trial

    def _outcome(self, future: Future[Outcome], trial: Trial, workers: Workers) -> Outcome | None:
        """None for a trial that has to run again."""
        try:
            return future.result()
        except (BrokenExecutor, CancelledError):
            self._losses[trial] += 1
            if self._losses[trial] < MOST_LOSSES:
                self._waiting.appendleft(trial)
                return None
            return Outcome("failed", "Its worker keeps dying, perhaps for lack of memory.")
        except Exception as error:
            workers.obstacle()
            return Outcome("failed", f"The trial failed: {type(error).__name__}: {error}")

    def _record(self, trial: Trial, outcome: Outcome) -> bool:
        """Says whether that finished the trial's row."""
        (place, number), table = trial, self.table
        outcomes, row = self._outcomes[place], table.rows[place]
        if row.status != "waiting":
            return False
        outcomes[number] = outcome
        table.done += 1
        if outcome.status != "done":
            self._needed[place] = min(self._needed[place], number + 1)
        deciding = range(self._needed[place])
        if len(outcomes) < len(deciding) or any(n not in outcomes for n in deciding):
            return False
        table.rows[place] = summarise(row.candidate, [outcomes[n] for n in deciding], self.study.folds)
        table.done += self.study.trials(place) - len(outcomes)
        outcomes.clear()
        return True


def _open_workers(request: Request, study: Study, trials: int) -> Workers:
    address = (request.scheduler or "").strip()
    return Cluster(study, address) if address else Processes(study, request.jobs, trials)

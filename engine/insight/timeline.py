"""The numbers behind the timeline, the table of runs and their faint curves."""

import math
from dataclasses import dataclass

import numpy as np

from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.meaning import difference, network_meaning, settings_in_force
from engine.insight.archive import TYPED, Record
from engine.insight.curves import latest_scores
from engine.insight.query import Context, Query
from engine.nodes.training import Training

MOST_FAINT = 6


def changes(old: Graph, new: Graph) -> list[str]:
    """Every difference of data and training, and a few words on any in the network."""
    defaults, found = Training().written(), []
    data = [settings_in_force(node) if (node := graph.input()) else {} for graph in (old, new)]
    for before, after in (data, [{**defaults, **graph.training} for graph in (old, new)]):
        for name in {**before, **after}:
            if (value := after.get(name)) != before.get(name):
                text = "edited" if isinstance(value, list | dict) else "off" if value is None else str(value)
                found.append(f"{name.replace('_', ' ')} {text if len(text) < 40 else '…' + text[-30:]}")
    if network_meaning(old) != network_meaning(new):
        found.insert(0, difference(old, new) or "")
    return found


@dataclass(frozen=True)
class Timeline:
    run: int
    steps: list[int]
    epochs: list[float]
    place: int


@dataclass(frozen=True)
class TimelineQuery(Query):
    interval = 1 / 4

    def answer(self, context: Context) -> Timeline:
        archive, run = context.archive, context.run
        record = archive.current
        if record is None:
            saved = "A file holds no past. Train on to start one."
            raise UserError(saved if run.progress.trained else "Once it has trained, drag here to go back.")
        if not record.restorable:
            raise UserError("There is no room to keep this network's past.")
        moments = {moment.step: moment.epoch for moment in record.moments}
        if archive.visiting:
            return Timeline(record.number, [*moments], [*moments.values()], record.place_of(archive.visiting.step))
        moments[run.progress.step] = run.elapsed
        return Timeline(record.number, [*moments], [*moments.values()], len(moments) - 1)


@dataclass(frozen=True)
class GraphQuery(Query):
    """The graph that the trainer holds, which going back may have changed."""

    def answer(self, context: Context) -> Graph:
        return context.graph


@dataclass(frozen=True)
class RunNumberQuery(Query):
    """By which the present run can be restored, if it can."""

    def answer(self, context: Context) -> int | None:
        record = context.archive.current
        return record.number if record and record.restorable else None


@dataclass(frozen=True)
class RunRow:
    number: int
    differed: str
    epochs: float
    scores: tuple[float, ...]
    """The latest training loss and error, then validation loss and error."""
    error_is_share: bool
    diverged: bool
    current: bool
    restorable: bool


@dataclass(frozen=True)
class RunsQuery(Query):
    interval = 1 / 2

    def answer(self, context: Context) -> list[RunRow]:
        archive, run = context.archive, context.current
        if not archive.records:
            raise UserError("Each run is listed here once it trains, with what differed from the one before.")
        rows, graphs = [], dict[int, Graph]()
        for record in archive.records:
            last = record.moments[-1]
            graph, progress, epoch = last.graph, last.state.progress, last.epoch
            if run and record is archive.current and not archive.visiting:
                graph, progress, epoch = run.analysis.graph, run.progress, run.elapsed
            before = graphs.get(record.parent or 0) or next(reversed(graphs.values()), record.moments[0].graph)
            typed = ["weights set by hand"] * any(text == TYPED for _, text in progress.history.marks)
            words = ", ".join(changes(before, graph) + typed) or ("no change" if graphs else "first run")
            graphs[record.number] = graph
            scores = latest_scores(progress.history, progress.best_epoch if progress.restored else math.inf)
            differed = f"{record.origin}: {words}" if record.origin else words
            standing = progress.divergence is not None, record is archive.current, record.restorable
            rows.append(RunRow(record.number, differed, epoch, scores, record.error_is_share, *standing))
        return rows


def earlier_records(context: Context) -> list[Record]:
    """Other runs on the same rows, however scaled, and the whole of this one while it stands at an earlier moment."""
    archive, rows = context.archive, context.dataset.fingerprint.partition("+")[0]
    others = [record for record in archive.records if record is not archive.current]
    records = [*others, *([archive.current] if archive.current and archive.visiting else [])]
    return [record for record in records if record.moments[-1].state.fingerprint.startswith(rows)][-MOST_FAINT:]


@dataclass(frozen=True)
class EarlierCurvesQuery(Query):
    follows_weights = False

    def answer(self, context: Context) -> dict[int, np.ndarray]:
        """Each one's history, by its number."""
        share = context.run.network.readout.task != "values"
        records = [record for record in earlier_records(context) if record.error_is_share == share]
        return {record.number: record.moments[-1].state.progress.history.table() for record in records}

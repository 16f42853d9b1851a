"""Looking at data that no graph reads yet, fetching it, and finding a network for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data.download import download
from engine.data.erased import point_at
from engine.data.facts import Facts, facts_of
from engine.data.preview import Preview, preview
from engine.insight.boundary import points
from engine.insight.plane import plane_of, sample
from engine.insight.query import Context, Query
from engine.nodes.source import DataSettings


@dataclass(frozen=True)
class PreviewQuery(Query):
    settings: Mapping[str, Any]

    def answer(self, context: Context) -> Preview:
        return preview(DataSettings.parse(self.settings), context.report)


@dataclass(frozen=True)
class FactsQuery(Query):
    settings: Mapping[str, Any]

    def answer(self, context: Context) -> Facts:
        return facts_of(self.settings, context.report)


@dataclass(frozen=True)
class Download(Query):
    name: str

    def answer(self, context: Context) -> None:
        download(self.name, context.report)


@dataclass(frozen=True)
class Erasable:
    """The data's own rows that the boundary plot shows."""

    points: list[list[float | str]]
    """As the `erased` setting names them."""
    places: np.ndarray
    """`[rows, 2]` in the user's units: both features, or the one feature and the target."""
    trains: np.ndarray


@dataclass(frozen=True)
class ErasableQuery(Query):
    follows_weights = False

    def answer(self, context: Context) -> Erasable:
        dataset, source = context.dataset, context.graph.input()
        own = len(dataset.x) - len(source.settings.get("painted") or () if source else ())
        rows = np.concatenate([sample(dataset.train), sample(dataset.validation)])
        shown = points(dataset, plane_of(dataset)).splits.values()
        places = np.concatenate([np.column_stack(split)[:, :2] for split in shown])
        rows, places = rows[rows < own], places[rows < own]
        return Erasable([point_at(dataset.plotted, row) for row in rows], places, np.isin(rows, dataset.train))

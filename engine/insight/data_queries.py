"""Looking at data that no graph reads yet, fetching it, and finding a network for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.data.choosing.facts import Facts, facts_of
from engine.data.column import Column
from engine.data.formats.download import download
from engine.data.preview import Preview, preview
from engine.insight.boundary import placed
from engine.insight.plane import plane_of, sample
from engine.insight.query import Context, Query
from engine.nodes.source import DataSettings

MOST_ERASABLE = 100_000
"""Rows of each split."""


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
    """The data's own rows on the boundary plot, with those that it has no room to draw."""

    columns: tuple[Column, ...]
    """Their features and target, by which the `erased` setting names them."""
    places: np.ndarray
    """`[rows, 2]` in the user's units: both features, or the one feature and the target."""
    trains: np.ndarray


@dataclass(frozen=True)
class ErasableQuery(Query):
    follows_weights = False

    def answer(self, context: Context) -> Erasable:
        dataset = context.dataset
        sides = dataset.train[: len(dataset.train) - dataset.painted], dataset.validation
        rows = np.concatenate([np.union1d(sample(side), sample(side, MOST_ERASABLE)) for side in sides])
        places = np.column_stack(placed(dataset, plane_of(dataset), rows))[:, :2]
        columns = tuple(replace(column, written=None).take(rows) for column in dataset.plotted)
        return Erasable(columns, places, np.isin(rows, dataset.train))

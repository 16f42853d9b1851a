"""Answers the queries of the panels that are on screen, within a share of the trainer's time."""

import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from engine.errors import UserError
from engine.insight.query import Context, Query
from engine.live.messages import Fault, Picture

TIME_SHARE = 0.08
"""Of flat-out training, for all the views together. At a slower pace they may take `PACED_TIME_SHARE`."""
PACED_TIME_SHARE = 0.5
FLAT_OUT_PATIENCE = 2
"""Flat out, views wait this many of their intervals, since drawing them takes a core from training too."""


@dataclass
class _Watch:
    query: Query
    edited: bool = True
    trained: bool = False
    answered: float = 0
    cost: float = 0
    broken: bool = False


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _one_blas_thread() -> AbstractContextManager[object]:
    """Woken by one product, the others would spin for a tenth of a second on cores that training and drawing need."""
    return _thread_pools().limit(limits=1, user_api="blas")


def _picture(name: str, query: Query, context: Context, revision: int) -> Picture:
    try:
        with np.errstate(all="ignore"):  # A run on its way to diverging overflows every view.
            return Picture(name, revision, query.answer(context), kind=type(query))
    except UserError as error:
        return Picture(name, revision, excuse=str(error), kind=type(query))


class Watches:
    def __init__(self) -> None:
        self._watches: dict[str, _Watch] = {}

    def set(self, name: str, query: Query | None) -> None:
        if query is None:
            self._watches.pop(name, None)
        else:
            self._watches[name] = _Watch(query)

    def edited(self) -> None:
        for watch in self._watches.values():
            watch.edited, watch.broken = True, False

    def trained(self) -> None:
        for watch in self._watches.values():
            watch.trained = watch.query.follows_weights

    def _fair_part(self, share: float, patience: float) -> float:
        """The most of the time that one view may take. What the cheap ones leave goes to the rest."""
        live = (watch for watch in self._watches.values() if watch.query.follows_weights)
        wishes = sorted(watch.cost / (watch.query.interval * patience) for watch in live)
        while len(wishes) > 1 and wishes[0] <= share / len(wishes):
            share -= wishes.pop(0)
        return share / max(1, len(wishes))

    def answer(self, context: Context, revision: int, share: float | None) -> Iterator[Picture | Fault]:
        """What is stale and due, the liveliest first. With no `share`, nothing is training, so all of it is due."""
        patience = FLAT_OUT_PATIENCE if share == TIME_SHARE else 1
        fair = None if share is None else self._fair_part(share, patience)
        for name, watch in sorted(self._watches.items(), key=lambda item: (item[1].query.interval, item[1].cost)):
            start = time.perf_counter()
            due = fair is None or start - watch.answered >= max(watch.query.interval * patience, watch.cost / fair)
            if watch.broken or not (watch.edited or (watch.trained and due)):
                continue
            try:
                with nullcontext() if share is None else _one_blas_thread():
                    events: list[Picture | Fault] = [_picture(name, watch.query, context, revision)]
            except Exception:
                watch.broken = True
                failure = Picture(name, revision, excuse="This view has failed.", kind=type(watch.query))
                events = [failure, Fault(traceback.format_exc())]
            # The first answer pays for set-up, so it says little about the next.
            watch.cost = (time.perf_counter() - start) * (0.1 if watch.edited else 1)
            watch.edited, watch.trained, watch.answered = False, False, start
            yield from events

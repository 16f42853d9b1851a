"""Work on large data, shared among threads. NumPy, Polars and calamine let go of the GIL while they compute."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import TypeVar

from engine.data.progress import Progress, silent

Item = TypeVar("Item")
Result = TypeVar("Result")
THREADS = min(os.cpu_count() or 1, 4)
"""More would wait for memory, and each holds a block of the data."""
_POLL = 0.05
LONG = 50_000
"""The rows from which an operation on a column outlasts a handover of the GIL."""


def ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, with some more under way. Those not yet begun are dropped if the caller stops."""
    pool, pending = ThreadPoolExecutor(THREADS), deque[Future[Result]]()
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, partial(work, item)))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def each(
    work: Callable[[Item], Result], items: Sequence[Item], rows: int, step: str, progress: Progress
) -> list[Result]:
    """`work` for each item. If the table has many `rows`, other threads take some of them."""
    results, errors, places = dict[int, Result](), dict[int, Exception](), iter(range(len(items)))

    def take_part(report: Progress) -> None:
        try:
            for place in places:
                try:
                    results[place] = work(items[place])
                except Exception as error:
                    errors[place] = error
                    return
                report(step, len(results) / len(items))
        finally:
            deque(places, 0)  # After an error or a cancellation nothing more is begun.

    progress(step, 0.0)
    others = [_started(partial(take_part, silent)) for _ in range(min(THREADS, len(items)) - 1) if rows >= LONG]
    take_part(progress)
    for other in others:
        other.result()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(items))]


def _started(work: Callable[[], Result]) -> Future[Result]:
    """In a thread that does not keep the program from ending."""
    outcome = Future[Result]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # A panic in Rust is no `Exception`.
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=[run], daemon=True).start()
    return outcome


def aside(work: Callable[[], Result], rows: int) -> Callable[[], Result]:
    """A function that gives the result. For many `rows`, the work begins at once."""
    return _started(work).result if rows >= LONG else work


@dataclass
class Gauge:
    """Shared between a long call and the thread that watches it."""

    share: float | None = None
    cancelled: bool = False


def watched(work: Callable[[], Result], step: str, progress: Progress, gauge: Gauge | None = None) -> Result:
    """A call that may block for long. If it is cancelled and does not heed the `gauge`, it runs out unseen."""
    gauge = gauge or Gauge()
    progress(step, None)
    outcome = _started(work)
    try:
        while not wait([outcome], _POLL).done:
            progress(step, gauge.share)
    finally:
        gauge.cancelled = True
        wait([outcome], 2 * _POLL)  # Time to clean up.
    return outcome.result()

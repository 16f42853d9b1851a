"""The process in which the window's sweep runs, beside the trainer. No Qt: workers import this too."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
import traceback
from dataclasses import dataclass, replace
from typing import Any

from engine.errors import UserError
from engine.insight.boundary import Points, Response, grid_of, points, response
from engine.insight.plane import plane_of
from engine.sweep.conduct import CANCELLED, Sweep
from engine.sweep.request import Request
from engine.sweep.table import Row
from engine.training.run import Run

MOST_SKETCHES = 200
REPORT_SECONDS = 0.05
GRACE_SECONDS = 3


@dataclass(frozen=True)
class Step:
    text: str
    share: float | None


@dataclass(frozen=True)
class Scored:
    place: int
    row: Row


@dataclass(frozen=True)
class Ended:
    reason: str | None = None
    """Why it stopped short."""
    details: str = ""


def sketch(run: Run) -> tuple[Points, Response] | None:
    """A fit to data of one or two features, with the rows that score it shown as validation rows."""
    dataset = replace(run.dataset, validation=run.dataset.test)
    if dataset.schema.x_shape not in ((1,), (2,)) or run.network.readout.target != (run.analysis.input, "y"):
        return None
    plane = plane_of(dataset)
    return points(dataset, plane), response(run, plane, grid_of(plane))


def serve(request: Request, connection: Any, lifeline: Any) -> None:
    """Sends the empty `Table`, `Step` and `Scored` as it goes, and `Ended`.

    The window cancels by closing the lifeline, which also closes with the window, however that ends.
    """
    # The window made this a daemon so as never to wait for it, but Python lets no daemon start workers.
    multiprocessing.current_process().daemon = False
    cancelled, due = threading.Event(), 0.0
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: cancelled.set())
    if hasattr(os, "nice"):
        os.nice(15)  # When cores are short, drawing and the trainer come first.

    def watch() -> None:
        while not cancelled.is_set():
            with contextlib.suppress(OSError):
                if not lifeline.poll(0.1):
                    continue
            cancelled.set()
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    def send(event: object) -> None:
        with contextlib.suppress(OSError):
            connection.send(event)

    def report(text: str, share: float | None) -> None:
        nonlocal due
        if cancelled.is_set():
            raise UserError(CANCELLED)
        if share is None or time.monotonic() >= due:
            due = time.monotonic() + REPORT_SECONDS
            send(Step(text, share))

    threading.Thread(target=watch, daemon=True).start()
    try:
        sweep = Sweep(request, report, sketch if request.size <= MOST_SKETCHES else None)
        send(sweep.table)
        sweep.run(cancelled.is_set, lambda place: send(Scored(place, sweep.table.rows[place])))
        send(Ended(sweep.table.ending))
    except UserError as error:
        send(Ended(str(error)))
    except MemoryError:
        send(Ended("There is not enough memory for this sweep."))
    except Exception:
        send(Ended("The sweep has failed inside Gradwire.", traceback.format_exc()))

"""Trials on a Dask cluster that is already running."""

import logging
import pickle
import time
from concurrent.futures import Future
from itertools import count

from engine import __version__
from engine.data.words import quote
from engine.errors import UserError
from engine.sweep.study import Study
from engine.sweep.trial import Outcome, Trial, keep_to_one_thread, run_trial
from engine.sweep.workers import Workers

CONNECT_SECONDS = 5
WORKERLESS_SECONDS = 60
_INSTALL = "Install the same Gradwire, with its cluster extra, for the scheduler and every worker."


class Cluster(Workers):
    def __init__(self, study: Study, address: str) -> None:
        try:
            import dask.config
            from distributed import Client
            from distributed.comm import get_address_host_port
        except ImportError:
            raise UserError('A cluster needs Dask: install Gradwire with its "cluster" extra.') from None
        self._address, self._staffed = address, time.monotonic()
        # Dask logs tracebacks of the faults that are told here in a sentence.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            get_address_host_port(address)
        except (ValueError, NotImplementedError):
            raise UserError(f"{quote(address)} is not a scheduler's address, such as tcp://10.0.0.5:8786.") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, name="gradwire")
        except Exception as error:
            cause = "" if isinstance(error, OSError) else f" ({error})"
            raise UserError(f"No Dask scheduler answers at {address}{cause}.") from None
        self._annotate, self._turns = dask.annotate, count()
        self._executor = self._client.get_executor(pure=False)
        # As a task and not scattered: the scheduler then keeps the data, and can make good the loss of any worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            content = pickle.dumps(study, pickle.HIGHEST_PROTOCOL)
            self._study = self._client.submit(_take_up, content, __version__, pure=False)
        self.room = 64

    def submit(self, trial: Trial) -> Future[Outcome]:
        self._require_contact()
        with self._annotate(priority=-next(self._turns)):  # Dask would take the latest of a burst first.
            return self._executor.submit(_run, self._study, trial)

    def obstacle(self) -> str | None:
        self._require_contact()
        try:
            threads = sum(self._client.nthreads().values())
        except OSError:
            raise self._lost() from None
        self.room = max(self.room, 4 * threads)
        if threads:
            self._staffed = time.monotonic()
        elif time.monotonic() - self._staffed > WORKERLESS_SECONDS:
            raise UserError(f"The cluster at {self._address} has had no workers for {WORKERLESS_SECONDS} seconds.")
        return None if threads else "Waiting for the cluster's workers"

    def _require_contact(self) -> None:
        if self._client.status != "running" or self._study.status == "cancelled":
            raise self._lost()
        if self._study.status == "error":
            raise UserError(f"The cluster cannot take up the sweep ({self._study.exception()}). {_INSTALL}")

    def _lost(self) -> UserError:
        return UserError(f"The connection to the scheduler at {self._address} was lost.")

    def close(self) -> None:
        self._client.close()  # The scheduler drops the tasks and data of a client that has gone.


def _take_up(content: bytes, version: str) -> Study:
    if version != __version__:
        raise UserError(f"a worker has Gradwire {__version__}, not {version}")
    return pickle.loads(content)


def _run(study: Study, trial: Trial) -> Outcome:
    from distributed import get_worker

    keep_to_one_thread()
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    # Dask cannot interrupt a task, so a trial looks for itself whether anyone still waits for it.
    return run_trial(study, trial, lambda: task.state != "cancelled")

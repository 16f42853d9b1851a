"""Wherever trials run, and whatever befalls a worker, the table is the same."""

import os
import socket
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from engine.errors import UserError
from engine.sweep import cluster as cluster_module
from engine.sweep.conduct import Sweep
from tests.support.sweeps import classifier, cubic, gone, request_of, swept, workers_of, write_table

VARIED = ("hidden.units=2,3,5", "training.learning_rate=0.05,1e6")
OPTIONS = {"folds": 3, "repeats": 2}


def graph(data=None):
    return classifier(data, "squared_loss", optimizer="sgd", epochs=60)


def essence(table):
    assert table.ending is None
    return repr([(row.status, row.message, row.train, row.validation) for row in table.rows])


@pytest.fixture(scope="module")
def expected():
    table = swept(graph(), *VARIED, **OPTIONS)
    assert {row.status for row in table.rows} == {"done", "diverged"}
    return essence(table)


def run_and_kill(sweep, victim):
    """Kills a worker when the first candidate has its result."""
    killed = []

    def finished(place):
        if not killed and sweep.table.best:
            assert sweep.table.done < sweep.table.trials
            killed.append(victim())
            killed[0].kill()

    table = sweep.run(finished=finished)
    assert gone(killed[0])
    return table


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("jobs", [1, 2])
def test_local_processes_give_the_same_table(expected, jobs):
    before = set(workers_of())
    assert essence(Sweep(request_of(graph(), *VARIED, **OPTIONS, jobs=jobs)).run()) == expected
    assert set(workers_of()) <= before


def test_a_local_worker_that_is_killed_changes_nothing(expected):
    before, sweep = set(workers_of()), Sweep(request_of(graph(), *VARIED, **OPTIONS, jobs=2))
    assert essence(run_and_kill(sweep, lambda: (set(workers_of()) - before).pop())) == expected


def die_on_three_units(run):
    if "hidden" in run.analysis.graph and run.analysis.shape("hidden") == (3,):
        os._exit(9)


def test_a_trial_that_kills_its_worker_is_marked_and_the_others_finish():
    sweep = Sweep(request_of(graph(), "hidden.units=2,3,5", folds=2, jobs=1), sketch=die_on_three_units)
    table = sweep.run()
    assert [row.status for row in table.rows] == ["done", "failed", "done", "done", "done"]
    assert "keeps dying" in table.rows[1].message


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
        with distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address=None,
            scheduler_kwargs={"dashboard": False},
            silence_logs=50,
        ) as made:
            sockets = [c for process in [psutil.Process(), *workers_of()] for c in process.net_connections("tcp")]
            assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
            yield made


def test_a_cluster_gives_the_same_table_and_is_left_empty(expected, cluster):
    assert (
        essence(Sweep(request_of(graph(), *VARIED, **OPTIONS, scheduler=cluster.scheduler_address)).run()) == expected
    )
    wait_for(lambda: not cluster.scheduler.tasks)


def test_workers_need_no_shared_disk(cluster, tmp_path):
    x, y = cubic()
    data = {"source": write_table(tmp_path / "here.csv", x=x, y=y), "target": "y"}
    here, sweep = swept(graph(data)), Sweep(request_of(graph(data), scheduler=cluster.scheduler_address))
    (tmp_path / "here.csv").unlink()
    assert essence(sweep.run()) == essence(here)


def test_cancelling_frees_the_clusters_workers(expected, cluster):
    address = cluster.scheduler_address
    endless = Sweep(request_of(classifier(epochs=10**9), scheduler=address))
    table = endless.run(lambda: all(row.status == "done" for row in endless.table.baselines))
    assert table.candidates[0].status == "cancelled"
    assert essence(Sweep(request_of(graph(), *VARIED, **OPTIONS, scheduler=address)).run()) == expected


def test_a_cluster_worker_that_is_killed_changes_nothing(expected, cluster):
    def holder_of_the_data():
        (task,) = [task for key, task in list(cluster.scheduler.tasks.items()) if "take_up" in str(key)]
        return psutil.Process(cluster.workers[next(iter(task.who_has)).name].pid)

    sweep = Sweep(request_of(graph(), *VARIED, **OPTIONS, scheduler=cluster.scheduler_address))
    assert essence(run_and_kill(sweep, holder_of_the_data)) == expected


def test_a_cluster_with_another_version_is_named_as_the_cause(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "__version__", "0.0.0")
    table = Sweep(request_of(graph(), scheduler=cluster.scheduler_address)).run()
    assert "not 0.0.0" in table.ending and table.best is None


def test_a_scheduler_that_does_not_answer_is_a_sentence(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with closing(socket.socket()) as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Dask scheduler answers"):
            Sweep(request_of(graph(), scheduler=f"127.0.0.1:{silent.getsockname()[1]}")).run()


@pytest.mark.parametrize("address", ["htp://127.0.0.1:8786", "127.0.0.1", "127.0.0.1:port"])
def test_a_mistyped_address_is_refused_without_connecting(address, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", None)
    with pytest.raises(UserError, match="not a scheduler's address"):
        Sweep(request_of(graph(), scheduler=address)).run()

"""Sweeps, written briefly."""

from concurrent.futures import Future

import numpy as np
import psutil

from engine.sweep.conduct import Sweep
from engine.sweep.request import Request, axis_of
from engine.sweep.trial import run_trial
from engine.sweep.workers import Workers
from tests.support.nets import affine, chain


class Inline(Workers):
    """Runs trials in this process, which spares a test the start of others."""

    room = 1

    def __init__(self, study):
        self.study = study

    def submit(self, trial):
        future = Future()
        future.set_result(run_trial(self.study, trial))
        return future

    def close(self):
        pass


def request_of(graphs, *variations, **options):
    """`graphs` is one graph, or several by name. Each variation is written as for `--vary`."""
    graphs = graphs if isinstance(graphs, dict) else {"graph": graphs}
    pairs = (variation.split("=") for variation in variations)
    axes = tuple(axis_of(next(iter(graphs.values())), *name.split("."), values) for name, values in pairs)
    return Request(graphs, axes, **options)


def swept(graphs, *variations, sketch=None, **options):
    sweep = Sweep(request_of(graphs, *variations, **options), sketch=sketch)
    return sweep.run(workers=Inline(sweep.study))


def write_table(path, **columns):
    lines = [columns, *zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)]
    path.write_text("\n".join(",".join(map(str, line)) for line in lines))
    return str(path)


def cubic(rows=24):
    random = np.random.default_rng(3)
    x = random.uniform(10, 16, rows)
    return x, 40 + 3 * (x - 13) ** 3 - 14 * (x - 13) + random.normal(0, 4, rows)


def polynomial(data, loss="squared_loss"):
    nodes = {"poly": "polynomial", "line": affine(), "loss": loss}
    return chain(nodes, data=data, optimizer="normal_equations")


def classifier(data=None, loss="softmax_loss", **training):
    nodes = {"hidden": affine(4), "bend": "tanh", "scores": affine(), "loss": loss}
    return chain(nodes, data=data or {"source": "moons", "samples": 80}, **{"epochs": 8, **training})


def workers_of(pid=None):
    """The living processes that `multiprocessing` has spawned below this one."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        if not gone(process) and "spawn_main" in " ".join(process.cmdline()):
            found.append(process)
    return found


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

"""A 10-fold sweep over 12 small networks, beside scikit-learn's GridSearchCV: `python -m benchmarks.sweep`."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

from engine.graph.file import read_graph
from engine.graph.structure import Structure
from engine.sweep.request import Request
from engine.sweep.study import plan_study
from engine.sweep.workers import cores
from engine.training.setup import load_data

UNITS = (8, 16, 32, 64)
RATES = (0.001, 0.003, 0.01)
FOLDS, BATCH = 10, 32


def write_graph(path: Path, epochs: int) -> None:
    nodes = {
        "data": ("input", {"source": "digits"}),
        "hidden": ("affine", {"units": 8}),
        "bend": ("relu", {}),
        "scores": ("affine", {"units": "auto"}),
        "loss": ("softmax_loss", {}),
    }
    wires = [
        ["data.x", "hidden"],
        ["hidden", "bend"],
        ["bend", "scores"],
        ["scores", "loss"],
        ["data.y", "loss.target"],
    ]
    graph = {
        "format": "gradwire",
        "version": 1,
        "nodes": [{"id": id, "type": kind, "settings": settings} for id, (kind, settings) in nodes.items()],
        "wires": wires,
        "training": {"optimizer": "adam", "batch_size": BATCH, "epochs": epochs},
    }
    path.write_text(json.dumps(graph))


def ours(path: Path, jobs: int) -> tuple[float, list[float]]:
    """The whole command: starting Python, reading the data, starting the workers, and both baselines too."""
    varied = [f"hidden.units={','.join(map(str, UNITS))}", f"training.learning_rate={','.join(map(str, RATES))}"]
    command = [sys.executable, str(Path(__file__).parents[1] / "main.py"), "sweep", str(path), "--vary", *varied]
    start = time.perf_counter()
    done = subprocess.run([*command, f"--folds={FOLDS}", f"--jobs={jobs}", "--json"], capture_output=True, check=True)
    return time.perf_counter() - start, [trial["validation"]["accuracy"] for trial in json.loads(done.stdout)["trials"]]


def theirs(path: Path, jobs: int, epochs: int) -> tuple[float, list[float]]:
    """Only `fit`, on the same pixels and folds, in float32, with no refit."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import GridSearchCV
    from sklearn.neural_network import MLPClassifier

    graph = read_graph(path)
    data, division = load_data(Structure(graph)), plan_study(Request({"": graph}, folds=FOLDS)).entries[0].division
    assert division is not None
    x = (data.x.reshape(len(data.x), -1) * data.schema.gain[0]).astype(np.float32)
    search = GridSearchCV(
        MLPClassifier(alpha=0, batch_size=BATCH, max_iter=epochs, n_iter_no_change=epochs, random_state=0),
        {"hidden_layer_sizes": [(units,) for units in UNITS], "learning_rate_init": RATES},
        cv=[division.sides(fold, stops_early=False)[::2] for fold in range(FOLDS)],
        n_jobs=jobs,
        refit=False,
    )
    warnings.simplefilter("ignore", ConvergenceWarning)  # Each fit warns that it stopped at `max_iter`.
    start = time.perf_counter()
    search.fit(x, data.y)
    return time.perf_counter() - start, search.cv_results_["mean_test_score"].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=cores())
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_graph(path := Path(folder) / "digits.gradwire", options.epochs)
        rounds = [
            (ours(path, options.jobs), theirs(path, options.jobs, options.epochs)) for _ in range(options.repeats)
        ]
    medians = []
    for name, runs in zip(("gradwire sweep", "GridSearchCV"), zip(*rounds, strict=True), strict=True):
        seconds, accuracies = [run[0] for run in runs], runs[0][1]
        medians.append(np.median(seconds))
        each = ", ".join(f"{value:.2f}" for value in seconds)
        accuracy = f"best {max(accuracies):.1%}, mean {np.mean(accuracies):.1%}"
        print(f"{name:15} {medians[-1]:6.2f} s ({each})  accuracy: {accuracy}")
    print(f"{medians[1] / medians[0]:.1f} times as fast, with {options.jobs} jobs and {options.epochs} epochs")


if __name__ == "__main__":
    main()

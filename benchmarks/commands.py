"""Each command as a whole process, on a usual input and on larger ones: `python -m benchmarks.commands [CASE …]`."""

import argparse
import compileall
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "suggest": "suggest data.csv --out {unused}.gradwire",
    "check": "check net.gradwire",
    "train": "train net.gradwire",
    "predict": "predict net.safetensors data.csv --out predictions.csv",
    "evaluate": "evaluate net.safetensors data.csv --report report.html",
    "trace": "trace net.gradwire --json",
    "sweep": "sweep net.gradwire --vary {varied} --folds 3 --jobs 1",
    "export": "export net.safetensors --to onnx --out net.onnx",
    "import": "import net.onnx --out imported.safetensors",
    "render": "render net.safetensors --out net.png",
}


@dataclass(frozen=True)
class Case:
    """A table of classes, and a ReLU network that trains on it for two epochs."""

    rows: int = 10_000
    columns: int = 20
    classes: int = 10
    layers: int = 4
    units: int = 64
    neighbors: bool = False


CASES = {
    "usual": Case(),
    "rows": Case(rows=100_000),
    "million": Case(rows=1_000_000),
    "columns": Case(columns=200),
    "classes": Case(classes=100),
    "nodes": Case(layers=40),
    "weights": Case(units=208),
    "neighbors": Case(neighbors=True),
    "more-neighbors": Case(rows=100_000, neighbors=True),
}


def write_table(case: Case, path: Path) -> None:
    random = np.random.default_rng(0)
    labels = random.integers(case.classes, size=case.rows)
    x = random.normal(size=(case.classes, case.columns))[labels] + random.normal(size=(case.rows, case.columns))
    pl.DataFrame(x.round(4)).with_columns(kind=pl.Series(np.char.add("kind ", labels.astype(str)))).write_csv(path)


def write_graph(case: Case, path: Path) -> None:
    nodes = {"data": ("input", {"source": "data.csv", "target": "kind"})}
    if case.neighbors:
        nodes |= {"near": ("nearest_neighbors", {}), "answer": ("output", {})}
    else:
        for layer in range(case.layers):
            nodes |= {f"layer{layer}": ("affine", {"units": case.units}), f"bend{layer}": ("relu", {})}
        nodes |= {"scores": ("affine", {"units": "auto"}), "loss": ("softmax_loss", {})}
    graph = {
        "format": "gradwire",
        "version": 1,
        "nodes": [{"id": id, "type": kind, "settings": settings} for id, (kind, settings) in nodes.items()],
        "wires": [*pairwise(nodes), ("data.y", "near.target" if case.neighbors else "loss.target")],
        "training": {"epochs": 2, "learning_rate": 0.001},
    }
    path.write_text(json.dumps(graph))


def seconds(command: str, folder: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, ROOT / "main.py", *command.split()], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(f"gradwire {command} failed: {done.stderr.decode()}")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--repeats", type=int, default=1, help="the least time of so many runs is shown")
    parser.add_argument("--folder", type=Path, help="keep the data and models here, for another run")
    arguments = parser.parse_args()
    for package in ("engine", "gui"):  # An installation has its bytecode.
        compileall.compile_dir(ROOT / package, quiet=1)
    print(f"{'Seconds':16}" + "".join(f"{name:>10}" for name in arguments.commands))
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.cases:
            case, folder = CASES[name], (arguments.folder or Path(scratch)) / name
            if not folder.exists():
                folder.mkdir(parents=True)
                write_table(case, folder / "data.csv")
                write_graph(case, folder / "net.gradwire")
            print(f"{name:16}", end="")
            for command in arguments.commands:
                varied = "near.k=1,5" if case.neighbors else "training.l2=0,0.001"
                lines = (COMMANDS[command].format(varied=varied, unused=uuid4()) for _ in range(arguments.repeats))
                print(f"{min(seconds(line, folder) for line in lines):10.2f}", end="", flush=True)
            print()


if __name__ == "__main__":
    main()

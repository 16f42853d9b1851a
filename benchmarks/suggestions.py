"""How well the suggested networks do on public data: `python -m benchmarks.suggestions FOLDER`."""

import sys
from pathlib import Path

import numpy as np

from engine.backends.devices import open_device
from engine.data.choosing.facts import facts_of
from engine.graph.analysis import Analysis
from engine.graph.structure import Structure
from engine.graph.suggest import suggest
from engine.training.measures import measure
from engine.training.run import Run
from engine.training.setup import load_data

SPLITS = 5
CASES = {
    "Spambase, linear model": ("tables/spambase.data", {"target": "58"}, True),
    "Spambase": ("tables/spambase.data", {"target": "58"}, False),
    "Titanic": ("tables/titanic_train.csv", {"target": "Survived"}, False),
    "California housing": ("tables/california_housing.csv", {"target": "median_house_value"}, False),
    "Faces by pose": ("faces", {"target": "name_2"}, False),
    "Faces by pose, unseen people": ("faces", {"target": "name_2", "group": "folder"}, False),
}


def scores(data: dict[str, object], linear: bool) -> list[float]:
    """Accuracy or R², on the validation rows and on the test rows."""
    graph = suggest(data, facts_of(data), linear=linear)
    dataset = load_data(Structure(graph))
    analysis = Analysis(graph, dataset.schema)
    run = Run(analysis, dataset, open_device("cpu", analysis.training.dtype, threads=1))
    run.advance()
    measures = [measure(run.network, run.data, rows) or {} for rows in (dataset.validation, dataset.test)]
    return [found["accuracy" if dataset.schema.classes else "r2"] for found in measures]


if __name__ == "__main__":
    print("| Data | Validation | Test |\n|---|---|---|")
    for title, (source, settings, linear) in CASES.items():
        data = {"source": str(Path(sys.argv[1], source).absolute()), **settings}
        validation, test = np.mean([scores(data | {"split_seed": seed}, linear) for seed in range(SPLITS)], axis=0)
        print(f"| {title} | {validation:.3f} | {test:.3f} |", flush=True)

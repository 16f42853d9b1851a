"""`gradwire trace`"""

import argparse
from typing import Any

import numpy as np

from engine.cli.options import add_device, add_file, device_for, open_either
from engine.cli.output import Result, progress_bar
from engine.graph.analysis import Analysis
from engine.graph.structure import Structure
from engine.training.gradient_check import check_gradients
from engine.training.inspection import Pass, inspect_pass
from engine.training.run import Run
from engine.training.setup import load_data


def arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)
    add_device(parser)
    parser.add_argument("--check", action="store_true", help="compare the gradients with finite differences")


def run(options: argparse.Namespace) -> Result:
    graph, model = open_either(options)
    structure, state = Structure(graph), model.state if model else None
    structure.require_sound()
    with progress_bar() as report:
        dataset = load_data(structure, state, report)
        analysis = Analysis(graph, dataset.schema)
        traced = Run(analysis, dataset, device_for(options, analysis, report), state)
        batch = traced.network, traced.data, dataset.train[: traced.batch], traced.progress.step
        seen = inspect_pass(*batch)
        check = check_gradients(*batch) if options.check else None
    nodes = _nodes(analysis, seen)
    data: dict[str, Any] = {"loss": seen.objective, "nodes": nodes, "notes": dataset.notes}
    lines = [] if options.json else [line for name, entry in nodes.items() for line in _lines(name, entry)]
    lines.append(f"{'Loss' if analysis.losses else 'Sum of the outputs'}: {seen.objective:.6g}")
    failure = None
    if check:
        data["check"] = {
            "passed": check.passed,
            "error": check.worst,
            "checked": check.checked,
            "skipped": check.skipped,
        }
        lines.append(
            f"Finite differences at {check.checked} weights differ by at most {check.worst:.1e}, relatively; "
            f"{check.skipped} more sit on a kink."
        )
        failure = None if check.passed else "The gradients do not match finite differences."
    return Result(data, "\n".join(lines), dataset.notes, failure)


def _nodes(analysis: Analysis, seen: Pass) -> dict[str, Any]:
    nodes: dict[str, Any] = {}
    for (key, port), value in seen.values.items():
        id = analysis.graph[key].id
        unreached = np.ones(()) if key in analysis.losses else np.zeros_like(value)
        entry = {"value": value, "gradient": seen.gradients.get((key, port), unreached)}
        if id in nodes:
            nodes[id][port] = entry
            continue
        slots = [(key, name) for name, weight in analysis.weights.get(key, {}).items() if weight.role == "parameter"]
        parameters = {
            slot[1]: {"value": (w := seen.weights[slot]), "gradient": seen.weight_gradients.get(slot, np.zeros_like(w))}
            for slot in slots
        }
        nodes[id] = entry | {"parameters": parameters}
    return nodes


def _lines(name: str, entry: dict[str, Any]) -> list[str]:
    arrays = {part: entry[part] for part in ("value", "gradient")}
    for weight, parts in entry["parameters"].items():
        arrays |= {weight: parts["value"], f"{weight} gradient": parts["gradient"]}
    lines = [name]
    for title, array in arrays.items():
        prefix = f"  {title:<16}"
        lines.append(prefix + np.array2string(array, 110, 4, True, prefix=prefix, threshold=40, edgeitems=2))
    return lines

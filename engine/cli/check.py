"""`gradwire check`"""

import argparse
from typing import Any

from engine.cli.options import add_file, open_either
from engine.cli.output import Result, progress_bar, table
from engine.errors import NodeError
from engine.graph.analysis import Analysis
from engine.graph.structure import Problem, Structure
from engine.insight.findings import describe, graph_findings
from engine.ir.schema import shape_text
from engine.training.setup import load_data


def arguments(parser: argparse.ArgumentParser) -> None:
    add_file(parser)


def run(options: argparse.Namespace) -> Result:
    graph, model = open_either(options)
    structure, dataset, problems = Structure(graph), None, []
    if structure.data and not model:
        try:
            with progress_bar() as report:
                dataset = load_data(structure, report=report)
        except NodeError as error:
            problems.append(Problem(error.key, error.message))
    analysis = Analysis(graph, model.state.encoder.schema if model else dataset.schema if dataset else None)
    problems += analysis.blockers
    loose = [problem for problem in analysis.problems if not problem.blocking]
    findings = describe(graph, graph_findings(analysis, dataset))
    nodes = [node for node in graph.nodes() if node.type != "note"]

    def listed(problems: list[Problem]) -> list[dict[str, Any]]:
        return [{"node": graph[p.key].id if p.key else None, "message": p.message} for p in problems]

    rows = [("node", "type", "shape", "parameters")]
    for node in nodes:
        shape, count = analysis.shape(node.key), analysis.parameters(node.key)
        rows.append((node.id, node.type, "" if shape is None else shape_text(shape), f"{count:,}" if count else ""))
    lines = [table([*rows, ("total", "", "", f"{analysis.total_parameters:,}")], left=2)]
    lines += [f"Not in use: {analysis.error(problem)}" for problem in loose]
    lines += [f"Finding: {finding['message']}" for finding in findings]
    return Result(
        {
            "parameters": analysis.total_parameters,
            "nodes": {n.id: {"shape": analysis.shape(n.key), "parameters": analysis.parameters(n.key)} for n in nodes},
            "problems": listed(problems),
            "loose": listed(loose),
            "findings": findings,
            "notes": dataset.notes if dataset else (),
        },
        "\n".join(lines),
        dataset.notes if dataset else (),
        "\n".join(str(analysis.error(problem)) for problem in problems) or None,
    )

"""Things about a graph or its run that a user should hear of."""

from dataclasses import dataclass
from typing import Any

from engine.data.dataset import Dataset
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.nodes.layers import Affine
from engine.training.run import Run


@dataclass(frozen=True)
class Finding:
    code: str
    key: str | None
    message: str


def graph_findings(analysis: Analysis, dataset: Dataset | None) -> list[Finding]:
    """What can be told without training. The graph may have problems, and shapes may be unknown."""
    findings = []
    for key in analysis.active:
        sources = [source for source, _ in analysis.sources[key]]
        if all(isinstance(analysis.types.get(node), Affine) for node in (key, *sources)):
            names = f'"{analysis.graph[sources[0]].id}" and "{analysis.graph[key].id}"'
            findings.append(Finding("linear_stack", key, f"{names} act as one layer: put an activation between them."))
    return findings


def run_findings(run: Run) -> list[Finding]:
    findings = graph_findings(run.analysis, run.dataset)
    if divergence := run.progress.divergence:
        where = (
            f' in the {divergence.phase} pass of "{run.analysis.graph[divergence.key].id}"' if divergence.key else ""
        )
        message = (
            f"Training diverged at step {divergence.step:,}{where}, and stopped at the last finite weights: "
            "try a lower learning rate."
        )
        findings.insert(0, Finding("diverged", divergence.key, message))
    return findings


def describe(graph: Graph, findings: list[Finding]) -> list[dict[str, Any]]:
    """As the commands report them."""
    return [{"code": f.code, "node": graph[f.key].id if f.key else None, "message": f.message} for f in findings]

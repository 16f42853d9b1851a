"""Things about a graph or its run that a user should hear of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data.dataset import Dataset
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.insight.checks import data, training, wiring
from engine.insight.checks.finding import Finding
from engine.insight.probe import kept
from engine.insight.query import Context, Query
from engine.training.run import Run


def graph_findings(analysis: Analysis, dataset: Dataset | None) -> list[Finding]:
    """What can be told without training. The graph may have problems, and shapes may be unknown."""
    findings = [*wiring.linear_stacks(analysis), *wiring.single_softmaxes(analysis), *wiring.wired_leaks(analysis)]
    if dataset is not None and len(dataset.train):
        with np.errstate(all="ignore"):
            for check in (data.leaking_columns, data.unscaled_inputs, data.imbalance):
                findings += check(analysis, dataset)
    return findings


def run_findings(run: Run) -> list[Finding]:
    findings = kept(run, "graph findings", lambda: graph_findings(run.analysis, run.dataset))
    if diverged := training.divergence(run):
        return [diverged, *findings]
    with np.errstate(all="ignore"):
        try:
            stuck = list(training.stuck_layers(run))
        except UserError:  # There is no memory to spare for a look inside.
            stuck = []
        return [*findings, *stuck, *training.overfitting(run)]


def describe(graph: Graph, findings: list[Finding]) -> list[dict[str, Any]]:
    """As the commands report them."""
    return [{"code": f.code, "node": graph[f.key].id if f.key else None, "message": f.message} for f in findings]


@dataclass(frozen=True)
class FindingsQuery(Query):
    interval = 1.0

    def answer(self, context: Context) -> list[Finding]:
        if context.current:
            return run_findings(context.current)
        dataset = context.loaded
        return graph_findings(Analysis(context.graph, dataset.schema if dataset else None), dataset)

"""The graph to train once a candidate has been chosen."""

from engine.graph.document import Graph
from engine.sweep.request import with_settings
from engine.sweep.table import Row


def final_graph(row: Row) -> tuple[Graph, str]:
    """The candidate with no validation rows, so that it trains on all but the test set, and a sentence saying so."""
    graph, data = row.candidate.graph, row.candidate.graph.input()
    assert data is not None
    graph, words = with_settings(graph, data.id, validation=0.0), "on all rows but the test set"
    if row.best_epoch is not None:
        # No rows are left to stop early by, so the folds say when to stop.
        graph.training = {name: value for name, value in graph.training.items() if name != "patience"}
        graph.training = {**graph.training, "epochs": row.best_epoch}
        words += f", for the {row.best_epoch:,} epochs that early stopping chose in the folds"
    return graph, f"{row.candidate.title} {words}"

"""The graph to train once a candidate has been chosen."""

from dataclasses import replace

from engine.graph.document import Graph
from engine.graph.meaning import network_meaning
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


def in_place_of(current: Graph, candidate: Graph) -> Graph:
    """The candidate's settings, with the names, places and notes that the graph has been given meanwhile."""
    if network_meaning(current).keys() != network_meaning(candidate).keys():
        return candidate
    graph = current.copy()
    for key in network_meaning(current):
        graph.put(replace(current[key], settings=candidate[key].settings))
    graph.training = candidate.training
    return graph if network_meaning(graph) == network_meaning(candidate) else candidate

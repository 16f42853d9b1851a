"""A network that suits some data, as a place to start from."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from engine.data.choosing.facts import Facts
from engine.graph.document import End, Graph

Step = tuple[str, str, dict[str, Any]]
"""A node's name, type and settings."""
ROWS_FOR_A_TEST = 60
"""With fewer, a test share would be too small to say anything, and the training rows would miss it."""


def suggest(data: Mapping[str, Any], facts: Facts, *, linear: bool = False, replacing: Graph | None = None) -> Graph:
    """A graph that reads `data`. Its layers take no key of the graph that it is `replacing`, and so no weights."""
    graph = replacing.copy() if replacing else Graph()
    source = graph.input() or graph.new_node("input", name="data")
    for node in graph.nodes():
        graph.remove(node.key)
    graph.groups = ()
    graph.put(replace(source, settings={**data, **_shares(data, facts)}, position=None))

    hidden, training = _layers(facts) if not linear else ([], _linear_training(facts))
    two_way = facts.task == "labels" or (facts.task == "classes" and facts.classes == 2)
    loss = "squared_loss" if facts.task == "values" else "logistic_loss" if two_way else "softmax_loss"
    last = "estimate" if facts.task == "values" else "scores"
    end: End = (source.key, "x")
    for name, kind, settings in (*hidden, (last, "affine", {"units": "auto"}), ("loss", loss, {})):
        node = graph.new_node(kind, settings, name=name)
        graph.put(node if name == source.id else replace(node, id=name))
        graph.connect(graph.new_wire(end, (node.key, node.inputs[0].name)))
        end = (node.key, "out")
    graph.connect(graph.new_wire((source.key, "y"), (node.key, "target")))
    graph.training = training
    return graph


def _shares(data: Mapping[str, Any], facts: Facts) -> dict[str, float]:
    """Early stopping makes the validation score flatter, so some rows are kept from it for a fair one."""
    if facts.has_test:
        return {"validation": 0.1 if facts.rows >= 20_000 else 0.2}
    if data.get("test") or facts.rows < ROWS_FOR_A_TEST:
        return {}
    share = 0.1 if facts.rows >= 20_000 else 0.15
    return {"validation": share, "test": share}


def _adam(rate: float, batch: int, epochs: int, patience: int) -> dict[str, Any]:
    return {"optimizer": "adam", "learning_rate": rate, "batch_size": batch, "epochs": epochs, "patience": patience}


def _linear_training(facts: Facts) -> dict[str, Any]:
    if facts.task == "values" and len(facts.shape) == 1:
        return {"optimizer": "normal_equations"}
    return _adam(0.01 if len(facts.shape) == 1 else 0.001, 64, *((300, 20) if facts.rows < 20_000 else (30, 3)))


def _dense(*widths: int, activation: str = "relu") -> list[Step]:
    steps: list[Step] = []
    for place, units in enumerate(widths, 1):
        number = f"_{place}" * (len(widths) > 1)
        steps += [(f"hidden{number}", "affine", {"units": units}), (f"{activation}{number}", activation, {})]
    return steps


def _layers(facts: Facts) -> tuple[list[Step], dict[str, Any]]:
    if len(facts.shape) == 3:
        return _for_images(facts)
    if facts.generated:
        return _dense(24, 24, activation="tanh"), _adam(0.01, 32, 500, 60)
    if facts.rows < 300:
        return _dense(16), _adam(0.01, 16, 500, 40)
    if facts.rows < 3000:
        return _dense(32), _adam(0.003, 32, 500, 25)
    if facts.rows < 100_000:
        return _dense(64, 64), _adam(0.002, 64, 200, 12)
    return _dense(128, 64), _adam(0.002, 256, 30, 3)


def _for_images(facts: Facts) -> tuple[list[Step], dict[str, Any]]:
    """Convolution and pooling, until the picture is a few pixels across."""
    channels, *sides = facts.shape
    steps: list[Step] = []
    filters, place = (8 if channels == 1 else 16), 0
    while min(sides) >= 4 and (not place or max(sides) > 8):
        place, stride = place + 1, 2 if max(sides) > 64 else 1
        sides = [-(-side // stride) // 2 for side in sides]
        steps += [
            (f"conv_{place}", "conv", {"filters": filters, "size": 3, "padding": 1, "stride": stride}),
            (f"relu_{place}", "relu", {}),
            (f"pool_{place}", "pool", {"mode": "max", "size": 2}),
        ]
        filters = min(64, 2 * filters)
    steps += [*_dense(64), ("dropout", "dropout", {"rate": 0.2})]
    if facts.rows >= 20_000:
        return steps, _adam(0.002, 64, 20, 3)
    return steps, _adam(0.002, 32, 100, 8 if facts.rows >= 1500 else 15)

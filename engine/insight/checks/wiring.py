"""Findings that the wiring alone shows."""

from collections import Counter
from collections.abc import Iterator

from engine.graph.analysis import Analysis
from engine.insight.checks.finding import Finding, Fix
from engine.nodes.layers import Affine, Layer

_LINEAR = ("flatten", "reshape", "scale", "dropout", "batch_norm", "upsample")


def linear_stacks(analysis: Analysis) -> Iterator[Finding]:
    graph, types = analysis.graph, analysis.types
    readers = Counter(source for key in analysis.active for source, _ in analysis.sources[key])

    def plain_layer(key: str) -> bool:
        """A grouped convolution before another is a deliberate way to save weights."""
        return isinstance(types.get(key), Layer) and getattr(types[key], "groups", 1) == 1

    for key in filter(plain_layer, analysis.active):
        before = analysis.sources[key][0][0]
        while readers[before] == 1 and (
            graph[before].type in _LINEAR or getattr(types.get(before), "mode", None) == "average"
        ):
            before = analysis.sources[before][0][0]
        if plain_layer(before) and readers[before] == 1:
            message = (
                f'"{graph[before].id}" and "{graph[key].id}" act as one linear layer: put an activation between them.'
            )
            feeder = graph[graph.wires_into(key)[0].source[0]]
            if feeder.bypassed and feeder.definition and feeder.definition.category == "Activations":
                fix = Fix("Stop bypassing the activation", revive=feeder.key)
            else:
                fix = Fix("Insert a ReLU", insert=(before, "relu"))
            yield Finding("linear_stack", key, message, fix)


def single_softmaxes(analysis: Analysis) -> Iterator[Finding]:
    graph = analysis.graph
    classes = len(analysis.schema.classes) if analysis.schema else 0
    softmaxes = [key for key in analysis.active if graph[key].type in ("softmax", "softmax_loss")]
    for key in softmaxes:
        end = analysis.sources[key][0]
        signal, source = analysis.signals.get(end), analysis.types.get(end[0])
        width = signal.shape[0] if signal else getattr(source, "units", None)
        if width != 1 or end[0] in softmaxes:
            continue
        fix = None
        if classes <= 2:
            pair = [other for other in softmaxes if key in (other, analysis.sources[other][0][0])]
            types = {other: "sigmoid" if graph[other].type == "softmax" else "logistic_loss" for other in pair}
            fix = Fix("Use a sigmoid" if graph[key].type == "softmax" else "Use the logistic loss", types=types)
        elif isinstance(source, Affine):
            fix = Fix("Give each class a unit", {end[0]: {"units": "auto"}})
        message = (
            f'"{graph[key].id}" takes the softmax of a single value, which is always 1, so nothing can be learned.'
        )
        yield Finding("single_softmax", key, message, fix)


def wired_leaks(analysis: Analysis) -> Iterator[Finding]:
    """The target reaches the prediction by a wire. Nearest neighbours only read the training rows' targets."""
    target = (analysis.input, "y")
    needed = {analysis.prediction[0]} if analysis.prediction else set()
    for key in reversed(analysis.active):
        if key in needed:
            ends = analysis.sources[key][: 1 if analysis.graph[key].type == "nearest_neighbors" else None]
            needed.update(source for source, _ in ends)
            if target in ends:
                message = (
                    f'The target is wired into "{analysis.graph[key].id}", so the network is told the answer: '
                    "wire it only to the loss."
                )
                yield Finding("target_leak", key, message)

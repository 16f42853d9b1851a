"""A linear model's equation in the user's own columns and units."""

import math
from collections import Counter, defaultdict
from functools import reduce

import numpy as np

from engine.data.words import rounded_text
from engine.graph.document import End
from engine.nodes.features import Polynomial, Select, term_name
from engine.nodes.joining import Concat
from engine.nodes.layers import Affine
from engine.program.lowering import array_name
from engine.training.network import Network

MOST_FEATURES = 200
MOST_OUTPUTS = 12
Terms = dict[tuple[int, ...], float]
"""A polynomial in the user's features: a coefficient for each product of them."""


def coefficients(network: Network) -> list[Terms] | None:
    """For each output, if the model is one affine node on the columns or their powers."""
    analysis, key = network.analysis, _last_layer(network)
    if not isinstance(analysis.types[key], Affine) or analysis.signals[key, "out"].size > MOST_OUTPUTS:
        return None
    features = _features(network, analysis.sources[key][0])
    if features is None:
        return None
    weight = network.device.get(network.state[array_name((key, "weight"))]).astype(np.float64)
    stored_bias = network.state.get(array_name((key, "bias")))
    bias = np.zeros(len(weight)) if stored_bias is None else network.device.get(stored_bias).astype(np.float64)
    center, scale = (np.broadcast_to(part, len(weight)) for part in network.units)
    outputs = []
    for unit, row in enumerate(weight):
        terms: Terms = defaultdict(float, {(): bias[unit] * scale[unit] + center[unit]})
        for factor, feature in zip(row * scale[unit], features, strict=True):
            for term, coefficient in feature.items():
                terms[term] += factor * coefficient
        outputs.append({term: float(terms[term]) for term in sorted(terms, key=lambda term: (len(term), term))})
    return outputs


def equations(network: Network) -> list[str]:
    """A line for each output, or none if the model is not linear."""
    outputs, schema = coefficients(network) or [], network.encoder.schema
    if network.readout.task == "classes":
        word = "log-odds" if network.readout.link == "sigmoid" else "score"
        names = [f"{word}({name})" for name in schema.classes[-len(outputs) :]]
    elif network.readout.target == (network.analysis.input, "y") and len(schema.targets) == len(outputs):
        names = [f"score({name})" if network.readout.task == "labels" else name for name in schema.targets]
    else:
        names = [f"output {place + 1}" for place in range(len(outputs))]
    lines = []
    for name, terms in zip(names, outputs, strict=False):
        parts = [
            "+" * (c >= 0) + rounded_text(c + 0.0) + (f"·{term_name(Counter(t), schema.features)}" if t else "")
            for t, c in _rounded(network, terms).items()
        ]
        text = "".join(f" {'−' if part[0] == '-' else '+'} {part[1:]}" for part in parts[1:])
        lines.append(f"{name} = {parts[0][0].strip('+').replace('-', '−')}{parts[0][1:]}{text}")
    return lines


def _rounded(network: Network, terms: Terms) -> Terms:
    """With 0 for a term that, over the whole range of the data, adds only rounding error."""
    reach = [max(abs(c.low or 0), abs(c.high or 0)) or 1 for c in network.encoder.inputs for _ in c.features]
    sizes = {term: abs(factor) * math.prod(reach[i] for i in term) for term, factor in terms.items()}
    least = 100 * np.finfo(np.float64).eps * max(sizes.values())
    return {term: 0.0 if sizes[term] < least else factor for term, factor in terms.items()}


def _last_layer(network: Network) -> str:
    analysis, end = network.analysis, network.readout.prediction
    squashed = analysis.signals[end].squash in ("sigmoid", "softmax") and network.readout.task != "values"
    return analysis.sources[end[0]][0][0] if squashed else end[0]


def _product(a: Terms, b: Terms) -> Terms:
    product: Terms = defaultdict(float)
    for left, x in a.items():
        for right, y in b.items():
            product[tuple(sorted(left + right))] += x * y
    return product


def _features(network: Network, end: End) -> list[Terms] | None:
    analysis, encoder, key = network.analysis, network.encoder, end[0]
    if not analysis.signals[end].names or analysis.signals[end].size > MOST_FEATURES:
        return None
    if key == analysis.input:
        units = enumerate(zip(encoder.x_center, encoder.x_scale, strict=True))
        return [{(): -center / scale, (i,): 1 / scale} for i, (center, scale) in units] if end[1] == "x" else None
    node, inputs = analysis.types[key], [_features(network, source) for source in analysis.sources[key]]
    if None in inputs:
        return None
    joined = [feature for features in inputs for feature in features or ()]
    if isinstance(node, Select):
        return [joined[place] for place in node.places(analysis.sites[key])]
    if isinstance(node, Polynomial):
        return [reduce(_product, (joined[i] for i in t)) for level in node.terms(analysis.sites[key]) for t in level]
    return joined if isinstance(node, Concat) else None

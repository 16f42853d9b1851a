"""A node's formula and local derivative, with one element's real numbers in them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.insight.debugger.spot import Spot, under, window_of
from engine.insight.debugger.text import MOST_TERMS, chain, factor, listed, products, written, written_rule
from engine.insight.debugger.trace import Trace, evaluate
from engine.insight.words import index_text, number
from engine.ir.instructions import Map
from engine.nodes.class_losses import CrossEntropy
from engine.nodes.elementwise import Elementwise
from engine.nodes.loss import ResidualLoss
from engine.program.lowering import Slot, strengths
from engine.program.optimizers import OPTIMIZERS

Lines = Iterator[str]
MOST_INSTRUCTIONS = 6


def explain(spot: Spot, *, backward: bool) -> list[str]:
    node = spot.trace.analysis.types[spot.key]
    for family, by_family in ((Elementwise, _elementwise), (ResidualLoss, _residual), (CrossEntropy, _entropy)):
        if isinstance(node, family):
            return list(by_family(spot, backward))
    with np.errstate(all="ignore"):
        return list(_BY_KIND.get(node.kind, _instructions)(spot, backward))


def _elementwise(spot: Spot, backward: bool) -> Lines:
    node = spot.trace.analysis.types[spot.key]
    assert isinstance(node, Elementwise)
    given = {"x": float(spot.inputs[0].flat[spot.place]), "y": spot.y, **node.written()}
    slope = evaluate(node.derivative, {**given, "dy": 1})[0]
    if not backward:
        yield chain(f"y{spot.at}", *written(node.function, given), number(spot.y))
    yield chain("∂y/∂x", *written(node.derivative, given), number(slope))
    if backward:
        yield spot.chain_rule("x", slope)


def _target(spot: Spot) -> np.ndarray:
    """One output for two classes is judged by the second."""
    prediction, target = spot.inputs
    return target.ravel()[-prediction.size :]


def _residual(spot: Spot, backward: bool) -> Lines:
    node, prediction = spot.trace.analysis.types[spot.key], spot.inputs[0]
    assert isinstance(node, ResidualLoss)
    given = {"prediction": float(prediction.flat[spot.place]), "target": float(_target(spot)[spot.place])}
    given |= {name: value for name, value in node.written().items() if name in node.function.parameters}
    if backward:
        given |= {} if node.factor == 1 else {"dy": node.factor}
        slope = evaluate(node.derivative, {"dy": 1, **given})[0]
        in_names, in_numbers = written(node.derivative, given)
        yield chain(f"∂L/∂prediction{spot.at}", in_names.replace("dy", "factor"), in_numbers, number(slope))
        return
    yield chain(f"term{spot.at}", *written(node.function, given), number(evaluate(node.function, given)[0]))
    yield chain("L", f"{'' if node.factor == 1 else f'{number(node.factor)} × '}Σ terms", number(float(spot.output)))


def _entropy(spot: Spot, backward: bool) -> Lines:
    trace, place, at = spot.trace, spot.place, spot.at
    node, site = trace.analysis.types[spot.key], trace.analysis.sites[spot.key]
    assert isinstance(node, CrossEntropy)
    scores, target = spot.inputs[0].astype(np.float64).ravel(), _target(spot)
    squashed, softmax = bool(site.inputs[0].squash), node.link == "softmax"
    if softmax and len(site.inputs[1].shape) > 1:
        yield from _instructions(spot, backward)
        return
    total = np.logaddexp.reduce(scores) if softmax else np.logaddexp(0, scores)
    chances = scores if squashed else np.exp(scores - total)
    p, t, weights = float(chances[place]), float(target[place]), node.class_weights(site)
    weight = node.factor * (1 if weights is None else float(weights @ spot.inputs[1].ravel()))
    times = "" if weight == 1 else f"{number(weight)} × "
    if backward:
        slope = f"{times}({number(p)} − {number(t)})" if times else f"{number(p)} − {number(t)}"
        yield chain(
            f"∂L/∂score{at}", f"{times}(p − target)" if times else "p − target", slope, number(weight * (p - t))
        )
        if squashed:
            yield "This goes straight to the score before the squashing, which keeps it accurate."
        return
    if squashed:
        yield chain(f"p{at}", number(p))
    elif softmax:
        yield _softmax_line(f"p{at}", "score", scores, place)
    else:
        yield chain(f"p{at}", "1 / (1 + exp(−score))", f"1 / (1 + exp({number(-scores[place])}))", number(p))
    loss = number(float(spot.output))
    if softmax and target.max() == target.sum() == 1:
        right = int(target.argmax())
        yield chain("L", f"−{times}ln p[{right}]", f"−{times}ln({number(chances[right])})", loss)
    elif softmax:
        yield chain("L", f"−{times}Σ target × ln p", loss)
    else:
        term = f"−{number(t)} × ln({number(p)}) − {number(1 - t)} × ln({number(1 - p)})"
        yield chain(f"term{at}", "−target × ln p − (1 − target) × ln(1 − p)", term)
        yield chain("L", f"{times}Σ terms", loss)


def _softmax_line(result: str, name: str, scores: np.ndarray, place: int) -> str:
    powers = " + ".join(f"exp({number(score)})" for score in scores[:MOST_TERMS])
    ratio = f"exp({number(scores[place])}) / ({powers}{' + …' if len(scores) > MOST_TERMS else ''})"
    chance = math.exp(scores[place] - np.logaddexp.reduce(scores))
    return chain(result, f"exp({name}[{place}]) / Σ exp({name})", ratio, number(chance))


def _softmax(spot: Spot, backward: bool) -> Lines:
    pixel: tuple[Any, ...] = (slice(None), *spot.index[1:])
    if not backward:
        yield _softmax_line(f"y{spot.at}", "x", spot.inputs[0][pixel].astype(np.float64), spot.index[0])
        return
    mean = float(spot.arriving[pixel] @ spot.output[pixel])
    numbers = f"{number(spot.y)} × ({number(spot.dy)} − {factor(mean)})"
    yield chain(f"∂L/∂x{spot.at}", "y × (∂L/∂y − Σ y × ∂L/∂y)", numbers, number(spot.y * (spot.dy - mean)))


def _weighted_sum(spot: Spot, weights: np.ndarray, x: np.ndarray) -> str:
    has_bias = (spot.key, "bias") in spot.trace.analysis.arrays
    bias = f" + {factor(spot.trace.weights((spot.key, 'bias'))[spot.index[0]])}" if has_bias else ""
    numbers = products(weights.ravel(), x.ravel()) + bias
    return chain(f"y{spot.at}", "Σ W × x + b" if has_bias else "Σ W × x", numbers, number(spot.y))


def _penalty_note(spot: Spot) -> str:
    return " + the penalty's slope" if any(strengths(spot.trace.analysis, (spot.key, "weight"))) else ""


def _affine(spot: Spot, backward: bool) -> Lines:
    x, weights, unit = spot.inputs[0].ravel(), spot.trace.weights((spot.key, "weight")), spot.place
    if not backward:
        yield _weighted_sum(spot, weights[unit], x)
        yield f"∂y{spot.at}/∂x = W[{unit}] = {listed(weights[unit])}"
        return
    delta, source = spot.arriving, unit % len(x)
    has_bias = (spot.key, "bias") in spot.trace.analysis.arrays
    yield chain(*([f"∂L/∂b{spot.at}"] if has_bias else []), f"∂L/∂y{spot.at}", number(spot.dy))
    if (slopes := spot.trace.seen.weight_gradients.get((spot.key, "weight"))) is not None:
        numbers = f"{factor(spot.dy)} × {listed(x)}{_penalty_note(spot)}"
        yield chain(f"∂L/∂W[{unit}]", f"∂L/∂y{spot.at} × x{_penalty_note(spot)}", numbers, listed(slopes[unit]))
    column = weights[:, source]
    yield chain(f"∂L/∂x[{source}]", f"Σ ∂L/∂y × W[:, {source}]", products(delta, column), number(delta @ column))


def _patch(spot: Spot, channels: slice) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The input under this output's window, and which taps those are."""
    window, x = window_of(spot.trace, spot.key), spot.inputs[0]
    assert window is not None
    places, taps = (np.ix_(*pair) for pair in zip(*under(window, x.shape[1:], spot.index[1:]), strict=True))
    return x[channels][:, places[0], places[1]], taps


def _conv(spot: Spot, backward: bool) -> Lines:
    weights, unit = spot.trace.weights((spot.key, "weight")), spot.index[0]
    depth = weights.shape[1]
    first = unit // (len(weights) * depth // len(spot.inputs[0])) * depth
    patch, taps = _patch(spot, slice(first, first + depth))
    met = weights[unit][:, taps[0], taps[1]]
    if not backward:
        yield _weighted_sum(spot, met, patch)
        return
    yield chain(f"∂L/∂y{spot.at}", number(spot.dy))
    yield chain(
        f"Its share of ∂L/∂W[{unit}]", "∂L/∂y × x", f"{factor(spot.dy)} × {listed(patch)}", listed(spot.dy * patch)
    )
    yield chain("Its share of ∂L/∂x", "∂L/∂y × W", f"{factor(spot.dy)} × {listed(met)}", listed(spot.dy * met))
    yield "The shares of all the windows add up."


def _pool(spot: Spot, backward: bool) -> Lines:
    mode = spot.trace.analysis.types[spot.key].written()["mode"]
    patch = _patch(spot, slice(spot.index[0], spot.index[0] + 1))[0].ravel()
    if not backward:
        yield chain(f"y{spot.at}", f"{mode} of {listed(patch, 9)}", number(spot.y))
        return
    slopes = {
        "max": np.arange(len(patch)) == patch.argmax(),
        "average": np.full(len(patch), 1 / len(patch)),
        "l2": patch / (spot.y or 1),
    }[mode]
    yield f"Over the window, ∂y{spot.at}/∂x = {listed(slopes, 9)}"
    yield chain("∂L/∂x", "∂L/∂y × ∂y/∂x", f"{factor(spot.dy)} × {listed(slopes, 9)}", listed(spot.dy * slopes, 9))


def _combine(spot: Spot, backward: bool) -> Lines:
    adds, values = spot.trace.analysis.graph[spot.key].type == "add", [float(x.flat[spot.place]) for x in spot.inputs]
    names, sign = [f"x{count + 1}" for count in range(len(values))], " + " if adds else " × "
    if not backward:
        yield chain(f"y{spot.at}", sign.join(names), sign.join(map(factor, values)), number(spot.y))
    for count, name in enumerate(names[:MOST_INSTRUCTIONS]):
        slope = 1 if adds else math.prod(values[:count] + values[count + 1 :])
        others = "1" if adds else sign.join(names[:count] + names[count + 1 :]) or "1"
        yield spot.chain_rule(name, slope) if backward else chain(f"∂y/∂{name}", others, number(slope))


def _parameter(spot: Spot, backward: bool) -> Lines:
    yield chain(f"∂L/∂w{spot.at}", "∂L/∂y", number(spot.dy)) if backward else chain(f"y{spot.at}", "w", number(spot.y))


def _input(spot: Spot, backward: bool) -> Lines:
    yield f"x = {listed(spot.output, 8)}"
    if (target := spot.trace.seen.values.get((spot.key, "y"))) is not None:
        yield f"target = {listed(target, 10)}"
    yield "These are the row's numbers as the network gets them, after any scaling."


def _instructions(spot: Spot, backward: bool) -> Lines:
    """For any other node: its own element-wise instructions, in the order that they ran."""
    trace, phase = spot.trace, "backward" if backward else "forward"
    own = [i for i in trace.instructions if isinstance(i, Map) and (i.node, i.phase) == (spot.key, phase)]
    for instruction in [i for i in own if i.out.batched][:MOST_INSTRUCTIONS]:
        if (given := trace.operands(instruction, spot.place)) is not None:
            formula = instruction.formula
            yield chain(formula.name.replace("_", " "), *written(formula, given), number(evaluate(formula, given)[0]))
    if spot.key in trace.analysis.losses:
        slopes = trace.gradient(trace.analysis.sources[spot.key][0])
        yield f"∂L/∂prediction = {listed(slopes)}" if backward and slopes is not None else f"L = {listed(spot.output)}"
    elif backward:
        yield f"∂L/∂y{spot.at} = {number(spot.dy)}"
        yield from () if own else ["This node only moves values, so each gradient goes back where its value came from."]
    else:
        yield f"y{spot.at} = {number(spot.y)}"


def explain_update(trace: Trace, slot: Slot, place: int) -> list[str]:
    rule, given, results = trace.update(slot, place)
    name = f"{slot[1]}{index_text(trace.analysis.arrays[slot].shape, place)}"
    names = OPTIMIZERS[trace.analysis.training.optimizer].memories
    memories = {f"new {memory}": value for memory, value in zip(names, results[1:], strict=True)}
    lines = [chain(f"new {name}", *written_rule(rule, given, memories), number(results[0]))]
    for count, (memory, value) in enumerate(memories.items(), 1):
        lines.append(chain(memory, written(rule, given, count)[0], number(value)))
    if "unbias" in given:
        lines.append("Adam's corrections for its first steps are in rate and unbias.")
    return lines


_BY_KIND = {
    "input": _input,
    "affine": _affine,
    "conv": _conv,
    "pool": _pool,
    "softmax": _softmax,
    "add": _combine,
    "multiply": _combine,
    "parameter": _parameter,
}

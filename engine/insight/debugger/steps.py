"""The debugger's steps: forward node by node, then backward, then the update."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from engine.errors import UserError
from engine.graph.document import End
from engine.insight.debugger.explain import explain, explain_update
from engine.insight.debugger.spot import Spot, under, window_of
from engine.insight.debugger.text import listed
from engine.insight.debugger.trace import Trace, trace_of
from engine.insight.examples import signed
from engine.insight.query import Context, Query
from engine.insight.words import index_text, number, unit_names
from engine.program.lowering import Slot
from engine.training.gradient_check import check_gradients

Phase = Literal["forward", "backward", "update"]
MOST_ROWS = 64
MOST_CHECKED_WEIGHTS = 3_000_000


@dataclass(frozen=True)
class Windows:
    """One channel on each side of a conv or pool node, from −1 to 1, and the chosen output's window."""

    title: str
    """What `before` is."""
    before: np.ndarray
    after: np.ndarray
    channels: int
    chosen: tuple[int, ...]
    down: np.ndarray
    across: np.ndarray


@dataclass(frozen=True)
class Stop:
    """Where the debugger stands."""

    step: int
    steps: list[tuple[Phase, str]]
    rows: int
    element: int
    lines: list[str]
    values: dict[End, str]
    gradients: dict[End, str]
    """Captions for the ports that have been reached so far."""
    table: dict[str, list[str]]
    """By column, with a row for each element on the chosen one's page of `MOST_ROWS`."""
    windows: Windows | None = None


def steps_of(trace: Trace) -> list[tuple[Phase, str]]:
    analysis = trace.analysis
    order = sorted(analysis.active, key=lambda key: key != analysis.input)
    reached = [key for key in order[:0:-1] if key in analysis.losses or trace.port(key) in trace.seen.gradients]
    updated = [key for key in order if _trained(trace, key)] if trace.knobs and analysis.losses else []
    phases: tuple[tuple[Phase, list[str]], ...] = (("forward", order), ("backward", reached), ("update", updated))
    return [(phase, key) for phase, keys in phases for key in keys]


def _trained(trace: Trace, key: str) -> list[Slot]:
    weights = trace.analysis.weights.get(key, {})
    return [(key, name) for name, w in weights.items() if w.trains and (key, name) in trace.seen.weight_gradients]


def _caption(values: np.ndarray) -> str:
    if values.ndim > 1:
        return f"{number(values.min(), 2)} to {number(values.max(), 2)}"
    return listed(values, 2, 3 if values.size == 1 else 2).strip("()")


def _captions(trace: Trace, done: list[tuple[Phase, str]]) -> tuple[dict[End, str], dict[End, str]]:
    """A port's gradient is whole once every node that reads it has passed its share back."""
    forward = {key for phase, key in done if phase == "forward"}
    waiting = [key for phase, key in steps_of(trace)[len(done) :] if phase == "backward"]
    unfinished = {end for key in waiting for end in trace.analysis.sources[key]}
    targets = {trace.analysis.sources[key][1] for key in trace.analysis.losses} & {(trace.analysis.input, "y")}
    values = {end: _caption(trace.value(end)) for end in trace.seen.values if end[0] in forward}
    target = trace.analysis.input or "", "y"
    if not any(target in ends for ends in trace.analysis.sources.values()):
        values = {end: text for end, text in values.items() if end != target}  # No wire carries it.
    elif len(classes := trace.analysis.signals[target].classes) > 2:  # Its first two numbers would say nothing.
        values[target] = classes[trace.value(target).argmax()]
    if done[-1][0] == "forward":
        return values, {}
    return values, {end: _caption(g[0]) for end, g in trace.seen.gradients.items() if end not in unfinished | targets}


def _node_table(spot: Spot, backward: bool) -> dict[str, list[str]]:
    trace, analysis, first = spot.trace, spot.trace.analysis, spot.place - spot.place % MOST_ROWS
    is_loss, sources = spot.key in analysis.losses, analysis.sources[spot.key]
    end = sources[0] if is_loss or not analysis.graph[spot.key].outputs else trace.port(spot.key)
    columns: dict[str, np.ndarray | None] = {"x" if spot.key == analysis.input else "y": spot.output}
    if is_loss:
        columns = {"prediction": spot.inputs[0], "target": spot.inputs[1].ravel()[-spot.inputs[0].size :]}
    if backward:
        columns["∂L/∂prediction" if is_loss else "∂L/∂y"] = trace.gradient(end)
    if len(sources) == 1 and spot.inputs[0].shape == spot.shape and not analysis.weights[spot.key]:
        columns = {"x": spot.inputs[0], **columns, "∂L/∂x": trace.gradient(sources[0]) if backward else None}
    places = range(first, min(first + MOST_ROWS, math.prod(spot.shape)))
    flat = len(spot.shape) == 1
    names = unit_names(analysis, end, places.stop)[first:] if flat else [index_text(spot.shape, p) for p in places]
    cells = {title: [number(v.flat[place]) for place in places] for title, v in columns.items() if v is not None}
    return {"": names, **cells}


def _update(trace: Trace, key: str, element: int) -> tuple[int, list[str], dict[str, list[str]]]:
    arrays, slots = trace.analysis.arrays, _trained(trace, key)
    shown = [(slot, place) for slot in slots for place in range(min(arrays[slot].size, MOST_ROWS // len(slots)))]
    updates = [trace.update(*weight) for weight in shown]
    table = {
        "": [f"{slot[1]}{index_text(arrays[slot].shape, place)}" for slot, place in shown],
        "before": [number(given["weight"]) for _, given, _ in updates],
        "∂L/∂w": [number(given["gradient"]) for _, given, _ in updates],
        "after": [number(results[0]) for _, _, results in updates],
    }
    element = min(element, len(shown) - 1)
    return element, explain_update(trace, *shown[element]), table


def _windows(spot: Spot, backward: bool) -> Windows | None:
    window = window_of(spot.trace, spot.key)
    if window is None:
        return None
    x, channel = spot.inputs[0], spot.index[0]
    mixes = spot.trace.analysis.graph[spot.key].type == "conv" and len(x) > 1
    title, before = ("input, channels' mean", x.mean(axis=0)) if mixes else ("input", x[channel % len(x)])
    after = (spot.arriving if backward else spot.output)[channel]
    (down, _), (across, _) = under(window, x.shape[1:], spot.index[1:])
    return Windows(title, signed(before[None])[0], signed(after[None])[0], spot.shape[0], spot.index, down, across)


def _row(context: Context, row: int) -> int:
    train = context.run.dataset.train
    return int(train[min(row, len(train) - 1)])


@dataclass(frozen=True)
class StepQuery(Query):
    interval = 1 / 4
    row: int = 0
    """Among the training rows."""
    step: int = 0
    element: int | None = None
    """Whose numbers go into the formulas: a flat place in the node's output, or a row of the update's table.

    By default the first or, in an image, the first channel's largest.
    """

    def answer(self, context: Context) -> Stop:
        run = context.run
        trace = trace_of(run, _row(context, self.row))
        steps = steps_of(trace)
        step = min(self.step, len(steps) - 1)
        (phase, key), captions, rows = steps[step], _captions(trace, steps[: step + 1]), len(run.dataset.train)
        if phase == "update":
            element, lines, table = _update(trace, key, self.element or 0)
            return Stop(step, steps, rows, element, lines, *captions, table)
        shape = (trace.inputs(key)[0] if key in run.analysis.losses else trace.value(trace.port(key))).shape
        spot, backward = Spot(trace, key, min(self.element or 0, math.prod(shape) - 1), shape), phase == "backward"
        if self.element is None and len(shape) == 3 and key not in run.analysis.losses:
            spot = replace(spot, place=int(np.abs(spot.arriving if backward else spot.output)[0].argmax()))
        lines = explain(spot, backward=backward)
        return Stop(
            step, steps, rows, spot.place, lines, *captions, _node_table(spot, backward), _windows(spot, backward)
        )


@dataclass(frozen=True)
class GradientCheckQuery(Query):
    row: int = 0

    def answer(self, context: Context) -> tuple[bool, str]:
        run = context.run
        if run.analysis.total_parameters > MOST_CHECKED_WEIGHTS:
            raise UserError(f"The check here is for networks of up to {MOST_CHECKED_WEIGHTS:,} weights.")
        rows, report = np.array([_row(context, self.row)]), partial(context.report, "Checking gradients")
        check = check_gradients(run.network, run.data, rows, run.progress.step, report)
        if not check.checked:
            raise UserError("There is no weight with a gradient to check.")
        if not check.passed:
            key, name = max(check.errors, key=check.errors.__getitem__)
            where = f'the {name} of "{run.analysis.graph[key].id}"'
            return False, f"The gradient of {where} is {check.worst:.1e} away from finite differences."
        kinks = f" {check.skipped:,} on a kink were left out." if check.skipped else ""
        return True, f"{check.checked:,} gradients agree with finite differences, to within {check.worst:.0e}.{kinks}"

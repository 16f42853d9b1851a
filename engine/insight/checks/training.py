"""Findings in a run's values, gradients and curves."""

import math
from collections.abc import Iterator

import numpy as np

from engine.insight.checks.finding import Finding, Fix
from engine.insight.probe import Seen, kept, sample_pass, sample_size
from engine.nodes.layers import Layer
from engine.training.run import Run

LEAST_SAMPLE = 16
"""A network so large that fewer rows than this are cheap is not looked into."""
FLAT = 0.05
"""The share of its greatest slope below which a sigmoid or tanh counts as flat."""
VANISHED = 3e-3
SETTLING_STEPS = 50


def divergence(run: Run) -> Finding | None:
    fault = run.progress.divergence
    if fault is None:
        return None
    key = fault.key if fault.key and fault.key in run.analysis.graph else None  # An edit may have deleted it.
    where = f' in the {fault.phase} pass of "{run.analysis.graph[key].id}"' if key else ""
    where = where.replace("update pass", "update", 1) if fault.phase == "update" else where
    message = f"Training diverged at step {fault.step:,}{where}, and "
    stopped = "stopped at the last finite weights: "
    undefined = key and run.analysis.graph[key].type in ("log", "reciprocal")
    if fault.phase == "forward" and (fault.step == 1 or undefined):
        return Finding("diverged", key, message + stopped + "look at the values that reach it.")
    rate = float(f"{run.training.learning_rate / 10:.3g}")
    fix = Fix(f"Start again at rate {rate:g}", training={"learning_rate": rate}, restart=True)
    if fault.outlasted_edit:
        return Finding("diverged", key, message + "the edit has left the weights blown up: start again.", fix)
    return Finding("diverged", key, message + stopped + "try a lower learning rate.", fix)


def stuck_layers(run: Run) -> Iterator[Finding]:
    """Some dead or flat units are normal, so the bar is lower while the network has yet to learn its rows."""
    if run.solves or run.obstacle or sample_size(run.analysis) < LEAST_SAMPLE:
        return
    seen = sample_pass(run)
    points, guess = run.progress.history.points, _guessing_error(run)
    unlearned = points[-1][3] / guess if points and guess > 0 else 1.0
    stuck = [*_dead_units(run, seen, unlearned), *_saturated(run, seen, unlearned)]
    yield from stuck or _vanishing(run, seen, unlearned)


def _guessing_error(run: Run) -> float:
    """The history's error for the best constant answer."""

    def measure() -> float:
        reading = run.network.readout
        if reading.target is None:
            return math.nan
        rows = run.dataset.train[:: max(1, len(run.dataset.train) // 256)]
        target = run.network.compute((reading.target,), run.data, np.ascontiguousarray(rows))[0].reshape(len(rows), -1)
        shares = target.mean(axis=0)
        if reading.task == "values":
            return float(np.sqrt(np.mean(((target - shares) * run.network.units[1]) ** 2)))
        return float(1 - shares.max() if reading.task == "classes" else np.minimum(shares, 1 - shares).mean())

    return kept(run, "guessing error", measure)


def _hidden(run: Run, *kinds: str) -> list[str]:
    """Activations of these types between something that learns and something other than a loss."""
    analysis = run.analysis
    last = {analysis.sources[key][0][0] for key in analysis.ends if analysis.sources[key]}
    return [
        key
        for key in analysis.active
        if analysis.graph[key].type in kinds and analysis.sites[key].learned and key not in last
    ]


def _dead_units(run: Run, seen: Seen, unlearned: float) -> Iterator[Finding]:
    bar = 0.6 if unlearned > 0.25 and run.progress.step >= SETTLING_STEPS else 0.9
    for key in _hidden(run, "relu"):
        values = seen.values[key, "out"]
        dead = (values.reshape(*values.shape[:2], -1) == 0).all(axis=(0, 2))
        if dead.mean() >= bar:
            message = (
                f'{dead.sum():,} of the {len(dead):,} units of "{run.analysis.graph[key].id}" give 0 for every row '
                "tried, so they get no gradient: use a leaky ReLU, or start again with a lower learning rate."
            )
            yield Finding("dead_units", key, message, Fix("Use a leaky ReLU", types={key: "leaky_relu"}))
            return  # Whatever follows is starved by this one.


def _saturated(run: Run, seen: Seen, unlearned: float) -> Iterator[Finding]:
    bar = 0.8 if unlearned > 0.25 else 0.95 if unlearned > 0.05 else math.inf
    for key in _hidden(run, "sigmoid", "tanh"):
        node, y = run.analysis.graph[key], seen.values[key, "out"]
        flat = float(np.mean((4 * y * (1 - y) if node.type == "sigmoid" else 1 - y * y) < FLAT))
        if flat >= bar:
            message = (
                f'{flat:.0%} of the values of "{node.id}" lie on the flat ends of its curve, where almost no gradient '
                "passes: scale its inputs down, lower the learning rate, or use a ReLU."
            )
            fix, before = (
                Fix("Start again with a ReLU", types={key: "relu"}, restart=True),
                run.analysis.sources[key][0][0],
            )
            if _starts_large(run.analysis.types[before]):  # A ReLU would only pass the large values on.
                fix = Fix("Start again with smaller weights", {before: {"init": "auto"}}, restart=True)
            yield Finding("saturated", key, message, fix)


def _starts_large(node: object) -> bool:
    return (
        isinstance(node, Layer) and node.weight is None and node.init in ("normal", "uniform") and node.init_scale > 1
    )


def _vanishing(run: Run, seen: Seen, unlearned: float) -> Iterator[Finding]:
    """Compares the gradients at the layers' outputs: unlike the weights' gradients, rows do not cancel in them."""
    analysis, graph = run.analysis, run.analysis.graph
    sizes = {
        key: float(np.linalg.norm(seen.gradients[key, "out"].astype(np.float64)))
        for key in analysis.active
        if isinstance(node := analysis.types[key], Layer) and not node.frozen and (key, "out") in seen.gradients
    }
    if len(sizes) < 2 or unlearned <= 0.25:
        return
    first, *_, last = sizes
    if not sizes[first] < VANISHED * sizes[last] or (sizes[first] == 0 and run.progress.step < SETTLING_STEPS):
        return
    if sizes[first] == 0:
        message = f'No gradient reaches "{graph[first].id}", so it cannot learn: look for weights that are all zero.'
        yield Finding("vanishing_gradient", first, message)
        return
    ratio = float(f"{sizes[last] / sizes[first]:.2g}")
    message = (
        f'The gradient at "{graph[first].id}" is {ratio:{",.0f" if ratio < 1e9 else ".0e"}} times smaller than at '
        f'"{graph[last].id}", so the early layers barely learn: use ReLUs, larger starting weights or fewer layers.'
    )
    sigmoids = dict.fromkeys(_hidden(run, "sigmoid"), "relu")
    fix = Fix("Start again with ReLUs", types=sigmoids, restart=True) if sigmoids else None
    yield Finding("vanishing_gradient", first, message, fix)


def overfitting(run: Run) -> Iterator[Finding]:
    """The validation rows fare clearly worse than the training rows, and either worse than before or far worse."""
    table, progress, rows = run.progress.history.table(), run.progress, len(run.dataset.validation)
    table = table[np.isfinite(table).all(axis=1)]
    learns = any(weight.trains for weight in run.analysis.arrays.values())
    if not (len(table) and progress.trained and learns and run.analysis.losses) or rows < 3:
        return
    if progress.restored:
        table = table[table[:, 0] <= progress.best_epoch]
    span = max(1, len(table) // 20)
    _, _, train_loss, train_error, loss, error = np.median(table[-span:], axis=0)
    smooth = np.convolve(table[:, 4], np.ones(span) / span, "valid")
    best = int(smooth.argmin()) + span // 2
    if run.network.readout.task == "values":
        guess = _guessing_error(run)
        worse = error > 1.4 * train_error and error > 0.15 * guess
        far_worse = error > 3 * train_error and error > 0.4 * guess
        scores = f"an RMS error of {train_error:,.4g} on its training rows but {error:,.4g} on validation rows"
    else:
        chance = 0.4 / math.sqrt(rows)  # About one standard error of an error rate.
        worse = error - train_error > 0.03 + chance
        far_worse = error - train_error > 0.15 + chance and train_error < 0.25 * error
        scores = f"{1 - train_error:.0%} of its training rows right but only {1 - error:.0%} of the validation rows"
    key, penalty = run.analysis.losses[0], run.training.l2
    if worse and loss > 1.25 * smooth.min() and train_loss < table[best, 2] and not run.solves:
        epoch = table[best, 0]
        message = (
            f"The network is overfitting: it gets {scores}, and the validation loss has risen since about "
            f"epoch {epoch:,.0f}."
        )
        fix = Fix("Start again, stopping early", training={"patience": max(10, round(epoch / 2))}, restart=True)
        yield Finding("overfitting", key, message, None if run.training.patience else fix)
    elif far_worse:
        stronger = float(f"{max(0.01, 10 * penalty):.3g}")
        message = f"The network is overfitting: it gets {scores}. Use more data, a penalty or a smaller network."
        fix = Fix(f"Set the L2 penalty to {stronger:g}", training={"l2": stronger})
        degrees = {k: getattr(run.analysis.types[k], "degree", 1) for k in run.analysis.active}
        if lower := {k: {"degree": max(2, degree // 3)} for k, degree in degrees.items() if degree > 3}:
            fix = Fix("Lower the polynomial's degree", lower)
        yield Finding("overfitting", key, message, fix)

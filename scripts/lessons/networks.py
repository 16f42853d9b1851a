"""The claims of the lessons on small networks and how to train them. Each function is named for its lesson."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from engine.training.inspection import Pass, inspect_pass
from engine.training.run import Run
from scripts.lessons.trying import (
    Claim,
    accuracy,
    cross_validated,
    inserted,
    lesson,
    listed,
    score,
    seeded,
    start,
    trained,
    trained_on,
    values,
    weights,
    with_node,
)


def _first_row(run: Run) -> Pass:
    return inspect_pass(run.network, run.data, run.dataset.train[:1])


def xor_by_hand() -> Iterator[Claim]:
    run = start(lesson("xor_by_hand"))
    hidden, outputs = values(run, "hidden"), values(run, "second")
    yield Claim(
        "Hidden values (0, 0), (1, 0), (1, 0), (2, 1), and outputs 0, 1, 1, 0",
        f"{', '.join(f'({listed(row)})' for row in hidden)}; {listed(outputs)}",
        hidden.tolist() == [[0, 0], [1, 0], [1, 0], [2, 1]] and outputs.ravel().tolist() == [0, 1, 1, 0],
    )
    outputs = values(trained(with_node(lesson("xor_by_hand"), "hidden", bypassed=True)), "second")
    yield Claim("Without the ReLU, it trains to 0.5", listed(outputs, ".2f"), np.allclose(outputs, 0.5, atol=0.01))


def linear_stack() -> Iterator[Claim]:
    run = trained(lesson("linear_stack"))
    x, scores = np.c_[run.dataset.x, np.ones(len(run.dataset.x))], values(run, "scores")
    gap = np.abs(x @ np.linalg.lstsq(x, scores)[0] - scores).max()
    yield Claim("Three affine layers compute one affine map", f"to within {gap:.0e}", gap < 1e-5)
    straight, bent = score(run)["accuracy"], accuracy(inserted(lesson("linear_stack"), "second", "relu"))
    yield Claim("It takes a ReLU to cut out the disc", f"{straight:.0%} → {bent:.0%}", straight < 0.75 < 0.95 < bent)
    wide = accuracy(lesson("linear_stack", first={"units": 100}, second={"units": 100}))
    yield Claim("100 units a layer do not help", f"{wide:.0%}", wide < 0.75)


def approximation() -> Iterator[Claim]:
    runs = [trained(lesson("approximation", hidden={"units": units})) for units in (2, 4, 32)]
    errors = [score(run)["mse"] for run in runs]
    yield Claim("The fit improves over 2, 4 and 32 units", f"MSE {listed(errors, '.2g')}", all(np.diff(errors) < 0))
    pieces = score(trained_on(runs[-1], with_node(runs[-1].analysis.graph, "bend", type="relu")))["mse"]
    yield Claim("Trained on with ReLUs, the 32 still follow the wave", f"MSE {pieces:.2g}", pieces < errors[0] / 3)


def circuit() -> Iterator[Claim]:
    seen = _first_row(start(lesson("circuit")))
    found = np.ravel([seen.values["f", "out"], *(seen.gradients[f"w{place}", "out"] for place in range(3))])
    yield Claim(
        "f = 0.73, and the gradients are −0.20, −0.39, 0.20",
        listed(found, ".4f"),
        found.round(2).tolist() == [0.73, -0.2, -0.39, 0.2],
    )
    seen = _first_row(start(lesson("circuit", w2={"value": 5})))
    f, slope = seen.values["f", "out"].item(), seen.gradients["w2", "out"].item()
    yield Claim("At w₂ = 5 it saturates", f"f = {f:.4f}, gradient {slope:.4f}", np.isclose(slope, expit(9) * expit(-9)))


def backprop() -> Iterator[Claim]:
    run = start(lesson("backprop"))
    first, second = weights(run, "first"), weights(run, "second")
    x, y, rate = run.dataset.x[0], run.dataset.y[0], run.training.learning_rate
    hidden = expit(first @ x + weights(run, "first", "bias"))
    guess = expit(second @ hidden + weights(run, "second", "bias"))
    delta = guess * (1 - guess) * (y - guess)
    epsilon = hidden * (1 - hidden) * (second.T @ delta)
    terms = -np.ravel([_first_row(run).gradients[layer, "out"] for layer in ("second", "first")])
    yield Claim(
        "δ = (0.118, −0.142) and ε = (0.027, −0.034), as the formulas give",
        listed(terms, ".4f"),
        np.allclose(terms, [*delta, *epsilon], atol=1e-12)
        and terms.round(3).tolist() == [0.118, -0.142, 0.027, -0.034],
    )
    run.advance(1)
    by_hand = first + rate * np.outer(epsilon, x), second + rate * np.outer(delta, hidden)
    gap = np.abs(np.subtract([weights(run, "first"), weights(run, "second")], by_hand)).max()
    yield Claim("A step adds rate × error term × input", f"to within {gap:.0e}", gap < 1e-12)


def spiral() -> Iterator[Claim]:
    wide = accuracy(lesson("spiral"))
    narrow = [accuracy(graph) for graph in seeded(lesson("spiral", first={"units": 4}, second={"units": 4}))]
    yield Claim(
        "16 units a layer solve it; 4 get stuck, at a level that depends on the seed",
        f"{wide:.0%}; {listed(narrow, '.0%')}",
        wide > 0.98 and max(narrow) < 0.95 and np.ptp(narrow) > 0.05,
    )
    plain, carried_on = (accuracy(lesson("spiral", training={"optimizer": name})) for name in ("sgd", "momentum"))
    yield Claim(
        "Momentum gets there and SGD does not", f"{carried_on:.0%} and {plain:.0%}", plain < 0.8 < 0.95 < carried_on
    )


def early_stopping() -> Iterator[Claim]:
    history = trained(lesson("early_stopping")).progress.history.table()
    best, last = history[history[:, 4].argmin()], history[-1]
    yield Claim(
        "The validation loss turns up while the training loss falls",
        f"{best[4]:.2f} at epoch {best[0]:.0f}, then {last[4]:.2f}; training {best[2]:.2f}, then {last[2]:.3f}",
        last[4] > 2 * best[4] and last[2] < best[2] / 2,
    )
    stopped = trained(lesson("early_stopping", training={"patience": 100}))
    loss = score(stopped)["loss"]
    yield Claim(
        "Patience 100 stops, with the best weights",
        f"{loss:.2f}, after {stopped.progress.epoch} epochs",
        stopped.stopped_early and np.isclose(loss, best[4], rtol=1e-4),
    )
    more = trained(lesson("early_stopping", data={"samples": 2000}))
    before, after = last[4] - last[2], score(more)["loss"] - score(more, "train")["loss"]
    yield Claim("2,000 samples nearly close the gap in loss", f"{before:.2f} → {after:.2f}", after < before / 5)


def dropout() -> Iterator[Claim]:
    graph = lesson("dropout")
    without = with_node(with_node(graph, "drop_pixels", bypassed=True), "drop_units", bypassed=True)
    off, on = (
        np.mean([(1 - (found := score(trained(each)))["accuracy"], found["loss"]) for each in seeded(either)], axis=0)
        for either in (without, graph)
    )
    yield Claim(
        "Dropout lowers the validation error and loss, over five seeds",
        f"{off[0]:.1%} → {on[0]:.1%}; {off[1]:.2f} → {on[1]:.2f}",
        all(on < off),
    )


def vowels() -> Iterator[Claim]:
    features = [["F1 (Hz)", "F2 (Hz)"], [f"F{place} (Hz)" for place in range(4)]]
    table = cross_validated(lesson("vowels"), "data", "features", features)
    two, four = (row.validation["accuracy"] for row in table.candidates)
    yield Claim("75% from two formants, over five folds of speakers", f"{two:.1%}", round(two, 2) >= 0.75)
    yield Claim("F0 and F3 remove much of the overlap", f"{four:.1%}", four > two + 0.05)

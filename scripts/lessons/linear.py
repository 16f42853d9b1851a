"""The claims of the lessons on linear models. Each function is named for its lesson."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from engine.graph.document import Graph
from engine.training.measures import confusion
from engine.training.run import Run
from scripts.lessons.trying import (
    Claim,
    carried,
    cross_validated,
    inserted,
    lesson,
    listed,
    score,
    start,
    trained,
    trained_on,
    values,
    weights,
    with_node,
)

SOLVE = {"optimizer": "normal_equations"}


def _line(run: Run) -> np.ndarray:
    return np.r_[weights(run, "line").ravel(), weights(run, "line", "bias")]


def _uphill_steps(graph: Graph) -> int:
    """How many of the first 200 steps raise the loss over all the rows."""
    run, losses = start(graph), []
    for _ in range(201):
        losses.append(score(run, "train")["loss"])
        run.advance(1)
    return int((np.diff(losses) > 0).sum())


def housing() -> Iterator[Claim]:
    descent, solved = trained(lesson("housing")), _line(trained(lesson("housing", training=SOLVE)))
    exact = np.polyfit(descent.dataset.x[:, 0].astype(float), descent.dataset.y[:, 0].astype(float), 1)
    yield Claim(
        "Descent reaches the normal equations' slope and bias, within 0.1%",
        f"{listed(_line(descent), '.1f')} against {listed(solved, '.1f')}",
        np.allclose(_line(descent), exact, rtol=1e-3) and np.allclose(solved, exact, rtol=1e-5),
    )
    batch, single = (_uphill_steps(lesson("housing", training={"batch_size": size})) for size in ("all", 1))
    yield Claim(
        "Batch steps all go downhill; stochastic ones do not",
        f"{batch} and {single} of 200 steps go uphill",
        batch == 0 and single > 50,
    )
    fault = trained(lesson("housing", training={"learning_rate": 0.22})).progress.divergence
    yield Claim("Rate 0.22 diverges", f"at step {fault.step}" if fault else "it does not", fault is not None)


def electricity() -> Iterator[Claim]:
    line, curve = (score(trained(lesson("electricity", powers={"degree": degree})))["r2"] for degree in (1, 2))
    yield Claim(
        "Demand needs the square", f"R² {listed(line, '.2f')} without, {curve:.2f} with", line < 0.1 < 0.4 < curve
    )


def polynomial() -> Iterator[Claim]:
    degrees = (1, 2, 5, 10)
    table = cross_validated(lesson("polynomial"), "powers", "degree", degrees)
    fitted = [row.train["mse"] for row in table.candidates]
    held_out = [row.validation["mse"] for row in table.candidates]
    yield Claim(
        "Training error falls over degrees 1, 2, 5, 10", f"MSE {listed(fitted, '.2g')}", bool(all(np.diff(fitted) < 0))
    )
    yield Claim("Cross-validation picks degree 2", f"MSE {listed(held_out, '.2g')}", degrees[np.argmin(held_out)] == 2)


def outliers() -> Iterator[Claim]:
    graph = lesson("outliers")
    squared, absolute, huber = (
        _line(trained(with_node(graph, "loss", type=f"{kind}_loss")))[0] for kind in ("squared", "absolute", "huber")
    )
    yield Claim(
        "Outliers drag the squared loss from slope 2, and absolute and Huber far less",
        f"slopes {listed([squared, absolute, huber], '.2f')}",
        abs(squared - 2) > 1 and abs(absolute - 2) < 0.2 and abs(huber - 2) < 0.4,
    )
    back = _line(trained_on(trained(graph), with_node(graph, "loss", type="absolute_loss")))[0]
    wide = _line(trained(with_node(graph, "loss", type="huber_loss", settings={"delta": 10})))[0]
    yield Claim(
        "Training on with the absolute loss goes back; Huber with δ = 10 is dragged",
        f"slopes {listed([back, wide], '.2f')}",
        abs(back - 2) < 0.2 and abs(wide - 2) > 1,
    )


def spam() -> Iterator[Claim]:
    plain, careful = trained(lesson("spam")), trained(lesson("spam", loss={"class_weight": [5, 1]}))
    accuracy, guess = score(plain)["accuracy"], score(plain)["baseline"]["accuracy"]
    yield Claim("Over 80% right", f"{accuracy:.1%}, against {guess:.1%} for a constant", accuracy > 0.8)
    before, after = (confusion(run.network, run.data, run.dataset.validation) for run in (plain, careful))
    yield Claim(
        "Class weights trade lost mail for missed spam",
        f"lost {before[0, 1]} → {after[0, 1]}, missed {before[1, 0]} → {after[1, 0]}",
        after[0, 1] < before[0, 1] and after[1, 0] > before[1, 0],
    )


def softmax() -> Iterator[Claim]:
    run = trained(lesson("softmax"))
    accuracy, losses = score(run)["accuracy"], run.progress.history.table()[-21::10, 2]
    yield Claim(
        "Separates the blobs, and its loss goes on falling",
        f"{accuracy:.0%}; loss {listed(losses)}",
        accuracy > 0.97 and losses[0] > losses[1] > losses[2] > 0,
    )
    runs = (trained(lesson("softmax", training={"l2": 0.1, "epochs": epochs})) for epochs in (50, 150))
    early, late = (np.linalg.norm(weights(each, "scores")) for each in runs)
    yield Claim(
        "With L2 the weights stop growing",
        f"norm {early:.2f} at epoch 50, {late:.2f} at 150",
        np.isclose(early, late, rtol=0.02),
    )


def svm() -> Iterator[Claim]:
    run = trained(lesson("svm"))
    doubled = carried(run, stretch={"factor": 2})
    once, twice = (score(each, "train")["loss"] for each in (run, doubled))
    yield Claim(
        "The training loss is zero, and stays so with the weights doubled",
        f"{once:g} and {twice:g}",
        once == twice == 0 and np.allclose(values(doubled, "stretch"), 2 * values(run, "stretch")),
    )
    shrunk = trained_on(run, lesson("svm", training={"l2": 0.01}))
    before, after = (np.linalg.norm(weights(each, "scores")) for each in (run, shrunk))
    yield Claim("L2 then shrinks the weights", f"norm {before:.2f} → {after:.2f}", after < 0.8 * before)


def neighbors() -> Iterator[Claim]:
    accuracy = score(trained(lesson("neighbors")))["accuracy"]
    yield Claim("Separates the same blobs", f"{accuracy:.0%}", accuracy > 0.97)
    one, many = (trained(lesson("neighbors", data={"noise": 1.5}, vote={"k": k})) for k in (1, 15))
    own, rough, smooth = score(one, "train")["accuracy"], score(one)["accuracy"], score(many)["accuracy"]
    yield Claim(
        "With noise, k = 1 is perfect in training but k = 15 validates better",
        f"{own:.0%}; {rough:.0%} against {smooth:.0%}",
        own == 1 and smooth > rough,
    )


def _boundary_length(run: Run) -> float:
    """By the crossings of a fine grid over the data: on average a unit of length makes 4/π of them a cell."""
    ticks = np.linspace(-4, 4, 161)
    side = (values(run, "score", np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)) > 0).reshape(len(ticks), -1)
    return float((np.diff(side, axis=0).sum() + np.diff(side, axis=1).sum()) * (ticks[1] - ticks[0]) * np.pi / 4)


def regularization() -> Iterator[Claim]:
    from sklearn.linear_model import LogisticRegression

    def fitted(**penalties: float) -> Run:
        return trained(lesson("regularization", training=penalties))

    runs = [fitted(l2=strength) for strength in (0, 0.0001, 0.01, 1)]
    lengths = [_boundary_length(run) for run in runs]
    yield Claim(
        "The boundary shortens over L2 λ = 0, 0.0001, 0.01, 1",
        f"lengths {listed(lengths)}",
        all(longer > shorter for longer, shorter in pairwise(lengths)),
    )
    rows = runs[2].dataset.train
    # n rows at λ each are a prior of variance 1 / (2nλ), which scikit-learn calls C.
    judge = LogisticRegression(C=1 / (2 * len(rows) * 0.01), tol=1e-10, max_iter=10_000)
    judge.fit(values(runs[2], "powers")[rows].astype(float), runs[2].dataset.y[rows])
    gap = np.abs(weights(runs[2], "score") - judge.coef_).max()
    yield Claim("L2 gives the most probable weights under a Gaussian prior", f"{gap:.0e} from scikit-learn", gap < 1e-3)
    others = fitted(l1=0.01), fitted(l1=0.01, l2=0.01)
    l2, l1, both = (int((np.abs(weights(run, "score")) < 1e-4).sum()) for run in (runs[2], *others))
    yield Claim(
        "L1 zeroes most weights, L2 none, and both together fewer than L1",
        f"{l1}, {l2} and {both} of 27 below 0.0001",
        l2 == 0 < both < l1 and l1 > 13,
    )


def xor_linear() -> Iterator[Claim]:
    guesses = values(trained(lesson("xor_linear")), "line")
    yield Claim("The best linear fit predicts 0.5 everywhere", listed(guesses), np.allclose(guesses, 0.5))
    guesses = values(trained(lesson("xor_linear", training={"optimizer": "sgd"})), "line")
    yield Claim("SGD finds the same answer", listed(guesses, ".2f"), np.allclose(guesses, 0.5, atol=0.005))
    product = inserted(lesson("xor_linear"), "line", "polynomial", interactions=True)
    guesses = values(trained(product), "line").round(6)
    yield Claim("The product of the inputs solves it", listed(guesses), np.allclose(guesses.ravel(), [0, 1, 1, 0]))

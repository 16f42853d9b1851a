"""Scores for a loss that was handed probabilities.

Taking the logarithm of a probability loses everything once it rounds to 0 or 1, so a loss reaches past a
sigmoid or softmax to its input. Each function here gives the scores and how to pass their gradient back.
"""

from typing import Literal

import numpy as np

from engine.ir.arithmetic import minus, over, times
from engine.ir.builder import constant
from engine.ir.formula import Expr, at_least, equal, exp, formula, log, log1p, where
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, Signal, reshaped
from engine.nodes.elementwise import sigmoid
from engine.nodes.softmax import exponentials

LEAST_VOTE = 1e-6
"""A class that no neighbour voted for counts as this likely, which keeps the loss finite."""


def softplus(x: Expr) -> Expr:
    """ln(1 + eˣ), without overflow."""
    return at_least(x, 0) + log1p(exp(-abs(x)))


@formula
def log_sigmoid(x: Expr) -> Expr:
    return -softplus(-x)


@formula
def log_sigmoid_back(dy: Expr, x: Expr) -> Expr:
    return dy * sigmoid(-x)


@formula
def log_votes(votes: Expr) -> Expr:
    return log(at_least(votes, LEAST_VOTE))


@formula
def vote_odds(votes: Expr) -> Expr:
    return log_votes(votes) - log_votes(1 - votes)


@formula
def pick(place: Expr, chosen: Expr, there: Expr, elsewhere: Expr) -> Expr:
    return where(equal(place, chosen), there, elsewhere)


@formula
def odds_against_rest(x: Expr, top: Expr, rest: Expr) -> Expr:
    return x - top - log(rest)


@formula
def softmax_odds_back(dy: Expr, power: Expr, pull: Expr, own: Expr, runner_up: Expr, best: Expr) -> Expr:
    return dy - power * (pull - own) - runner_up * best


def scores_for(op: Emitter, link: Literal["sigmoid", "softmax"], value: Value, signal: Signal) -> Lowered:
    """Scores that `link` would turn into the probabilities meant by `value`."""
    if signal.squash == "votes":
        return op.map(log_votes if link == "softmax" else vote_odds, value), None
    x = op.scores[value] if signal.squash else value
    if signal.squash in (None, link):
        return reshaped(x, x.shape)
    return _sigmoid_logs(op, x) if link == "softmax" else _softmax_odds(op, x)


def _sigmoid_logs(op: Emitter, x: Value) -> Lowered:
    """ln σ(x), whose softmax is the sigmoids divided by their sum."""

    def backward(dy: Value) -> Gradients:
        yield x, op.map(log_sigmoid_back, dy, x)

    return op.map(log_sigmoid, x), backward


def _softmax_odds(op: Emitter, x: Value) -> Lowered:
    """ln(p / (1 − p)) of a softmax: each score less the log-sum-exp of the others.

    Subtracting the best class from the total would cancel, so the others are summed again without it.
    """
    places, best = constant(np.arange(x.shape[0])), op.across_channels("argmax", x)
    top, powers, total = exponentials(op, x)
    second, runners_up, others = exponentials(op, op.map(pick, places, best, -1e30, x))
    rest = op.map(pick, places, best, others, op.map(minus, total, powers))

    def backward(dy: Value) -> Gradients:
        pulls = op.map(over, dy, rest)
        own, of_best = op.map(pick, places, best, 0, pulls), op.map(pick, places, best, 1, 0)
        pull, best_pull = (op.across_channels("sum", v) for v in (own, op.map(times, pulls, of_best)))
        yield x, op.map(softmax_odds_back, dy, powers, pull, own, runners_up, best_pull)

    return op.map(odds_against_rest, x, op.map(pick, places, best, second, top), rest), backward

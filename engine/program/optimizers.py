"""Update rules, with PyTorch's default constants. Each gives the new weight and then its new memories."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.ir.formula import Expr, Formula, formula, sign, sqrt
from engine.nodes.training import Training

EPSILON = 1e-8
RMSPROP_DECAY = 0.99
ADAM_DECAYS = (0.9, 0.999)


@formula
def sgd_step(weight: Expr, gradient: Expr, rate: Expr) -> Expr:
    return weight - rate * gradient


@formula
def momentum_step(weight: Expr, gradient: Expr, velocity: Expr, rate: Expr, momentum: Expr) -> tuple[Expr, ...]:
    velocity = momentum * velocity + gradient
    return weight - rate * velocity, velocity


@formula
def nesterov_step(weight: Expr, gradient: Expr, velocity: Expr, rate: Expr, momentum: Expr) -> tuple[Expr, ...]:
    velocity = momentum * velocity + gradient
    return weight - rate * (gradient + momentum * velocity), velocity


@formula
def rmsprop_step(weight: Expr, gradient: Expr, power: Expr, rate: Expr) -> tuple[Expr, ...]:
    power = RMSPROP_DECAY * power + (1 - RMSPROP_DECAY) * gradient * gradient
    return weight - rate * gradient / (sqrt(power) + EPSILON), power


@formula
def adam_step(weight: Expr, gradient: Expr, mean: Expr, power: Expr, rate: Expr, unbias: Expr) -> tuple[Expr, ...]:
    mean = mean + (1 - ADAM_DECAYS[0]) * (gradient - mean)
    power = ADAM_DECAYS[1] * power + (1 - ADAM_DECAYS[1]) * gradient * gradient
    return weight - rate * mean / (sqrt(power) * unbias + EPSILON), mean, power


@formula
def penalty(weight: Expr, l1: Expr, l2: Expr) -> Expr:
    return l1 * abs(weight) + l2 * weight * weight


@formula
def with_penalty(gradient: Expr, weight: Expr, l1: Expr, l2: Expr) -> Expr:
    return gradient + l1 * sign(weight) + 2 * l2 * weight


def _plain_knobs(rates: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    return [rates]


def _adam_knobs(rates: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """The bias corrections, worked out on the host because float32 would lose 1 − 0.999ᵗ."""
    first, second = (-np.expm1(counts * np.log(decay)) for decay in ADAM_DECAYS)
    return [rates / first, 1 / np.sqrt(second)]


@dataclass(frozen=True)
class Optimizer:
    rule: Formula
    memories: tuple[str, ...] = ()
    knobs: tuple[str, ...] = ("rate",)
    knob_columns: Callable[[np.ndarray, np.ndarray], list[np.ndarray]] = _plain_knobs
    """From each step's learning rate and its number, counted from 1."""


OPTIMIZERS = {
    "sgd": Optimizer(sgd_step),
    "momentum": Optimizer(momentum_step, ("velocity",)),
    "nesterov": Optimizer(nesterov_step, ("velocity",)),
    "rmsprop": Optimizer(rmsprop_step, ("power",)),
    "adam": Optimizer(adam_step, ("mean", "power"), ("rate", "unbias"), _adam_knobs),
}


def learning_rates(training: Training, elapsed: np.ndarray, length: int) -> np.ndarray:
    """The rate after `elapsed` epochs, whole or not, of a schedule that is `length` epochs long."""
    if training.schedule == "cosine":
        return training.learning_rate * 0.5 * (1 + np.cos(np.pi * np.minimum(elapsed / length, 1)))
    if training.schedule == "step":
        return training.learning_rate * 0.1 ** np.minimum(elapsed // -(-length // 3), 2)
    return np.full(elapsed.shape, training.learning_rate)

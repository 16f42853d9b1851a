"""The workloads in plain JAX, with channels last. Batches are cut beforehand, and batch norm keeps no averages."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.training.workloads import RATES, Layer, Workload, shape_after


def start(layers: list[Layer], shape: tuple[int, ...], rng: np.random.Generator) -> list[Any]:
    weights: list[Any] = []
    for kind, given in layers:
        after, own = shape_after((kind, given), shape), []
        if kind in ("affine", "conv"):
            inputs = (math.prod(shape),) if kind == "affine" else (given["size"], given["size"], shape[0])
            own = [rng.standard_normal((*inputs, after[0]), "f") / math.sqrt(math.prod(inputs))]
            own += [np.zeros(after[0], "f")] * given.get("use_bias", True)
        elif kind == "batch_norm":
            own = [np.ones(shape[0], "f"), np.zeros(shape[0], "f")]
        elif kind == "residual":
            own = [start(given[path], shape, rng) for path in ("body", "shortcut")]
        weights.append(own)
        shape = after
    return weights


def forward(layers: list[Layer], weights: list[Any], x: jax.Array, reshaping: bool) -> jax.Array:
    for (kind, given), own in zip(layers, weights, strict=True):
        match kind:
            case "affine":
                x = x.reshape(len(x), -1) @ own[0] + own[1]
            case "conv":
                window = [given["stride"]] * 2, [(given["padding"],) * 2] * 2
                x = jax.lax.conv_general_dilated(x, own[0], *window, dimension_numbers=("NHWC", "HWIO", "NHWC"))
                x = x + own[1] if given["use_bias"] else x
            case "pool" if reshaping or given["mode"] == "average":
                (rows, height, width, channels), size = x.shape, given["size"]
                windows = x.reshape(rows, height // size, size, width // size, size, channels)
                x = windows.max((2, 4)) if given["mode"] == "max" else windows.mean((2, 4))
            case "pool":
                size = (1, given["size"], given["size"], 1)
                x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, size, size, "VALID")
            case "batch_norm":
                x = (x - x.mean((0, 1, 2))) * jax.lax.rsqrt(x.var((0, 1, 2)) + 1e-5) * own[0] + own[1]
            case "residual":
                x = forward(given["body"], own[0], x, reshaping) + forward(given["shortcut"], own[1], x, reshaping)
            case _:
                x = getattr(jax.nn, kind)(x)
    return x


def prepare(workload: Workload, options: tuple[str, ...]) -> Callable[[], int]:
    """A function that takes an epoch's steps and says how many. Options: "scan", "pool by reshape"."""
    x, y = workload.data()
    x = np.moveaxis(x, 1, -1)
    batches = [jnp.asarray(part.reshape(workload.steps, workload.batch, *part.shape[1:])) for part in (x, y)]
    weights = jax.tree.map(jnp.asarray, start(workload.layers, workload.shape, np.random.default_rng(0)))
    memories = [jax.tree.map(jnp.zeros_like, weights) for _ in range(2 * (workload.optimizer == "adam"))]
    state, rate = (weights, memories, jnp.zeros((), "float32")), RATES[workload.optimizer]

    def loss(weights: Any, inputs: jax.Array, labels: jax.Array) -> jax.Array:
        scores = forward(workload.layers, weights, inputs, "pool by reshape" in options)
        return -(jax.nn.log_softmax(scores) * jax.nn.one_hot(labels, scores.shape[1])).sum() / len(labels)

    def step(state: Any, batch: Any) -> tuple[Any, None]:
        weights, memories, count = state
        gradients, count = jax.grad(loss)(weights, *batch), count + 1
        if not memories:
            return (jax.tree.map(lambda w, g: w - rate * g, weights, gradients), memories, count), None
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, memories[0], gradients)
        power = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, memories[1], gradients)
        size, unbias = rate / (1 - 0.9**count), (1 - 0.999**count) ** -0.5
        weights = jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v) * unbias + 1e-8), weights, mean, power)
        return (weights, [mean, power], count), None

    if "scan" in options:
        call, arguments = jax.jit(lambda state, every: jax.lax.scan(step, state, every), donate_argnums=0), [batches]
    else:
        call, arguments = jax.jit(step, donate_argnums=0), list(zip(*batches, strict=True))

    def train() -> int:
        nonlocal state
        for argument in arguments:
            state, _ = call(state, argument)
        jax.block_until_ready(state)
        return workload.steps

    return train

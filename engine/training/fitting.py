"""The two ways to learn with no gradient: the normal equations, and remembering the training rows."""

import numpy as np

from engine.backends.base import Rows
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.nodes.layers import Affine
from engine.nodes.loss import SquaredLoss
from engine.program.lowering import array_name, strengths
from engine.training.network import Network
from engine.training.store import Store


def remember(network: Network, store: Store, data: Rows, train: np.ndarray) -> None:
    """Fill each memory with what reaches its node's port."""
    analysis = network.analysis
    for key in analysis.active:
        names = [name for name, weight in analysis.weights.get(key, {}).items() if weight.role == "memory"]
        if names:
            for name, values in zip(names, network.compute(analysis.sources[key], data, train), strict=True):
                store.write(array_name((key, name)), values)


def linear_layer(analysis: Analysis) -> str:
    """The one affine node that the normal equations can solve for."""
    losses = [analysis.types[key] for key in analysis.losses]
    if len(losses) != 1 or not isinstance(losses[0], SquaredLoss) or not losses[0].factor:
        raise UserError("The normal equations need exactly one loss, a squared loss: choose another optimiser.")
    key = analysis.sources[analysis.losses[0]][0][0]
    training = {slot[0] for slot, weight in analysis.arrays.items() if weight.trains}
    if not isinstance(analysis.types[key], Affine) or training != {key}:
        raise UserError(
            "The normal equations only solve a linear model, whose one trainable layer is an affine node "
            "wired straight to the loss: choose another optimiser."
        )
    if strengths(analysis, (key, "weight"))[0]:
        raise UserError("The normal equations cannot take an L1 penalty: use L2, or another optimiser.")
    return key


def solve(network: Network, store: Store, data: Rows, train: np.ndarray) -> None:
    """Least squares by SVD on centred columns of equal length. Ridge enters as extra rows."""
    analysis = network.analysis
    key, loss_key = linear_layer(analysis), analysis.losses[0]
    layer, loss = analysis.types[key], analysis.types[loss_key]
    assert isinstance(layer, Affine) and isinstance(loss, SquaredLoss)
    ends = analysis.sources[key][0], analysis.sources[loss_key][1]
    x, y = (values.reshape(len(train), -1) for values in network.compute(ends, data, train))
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise UserError(f'The values that reach "{analysis.graph[key].id}" are not all finite, so no fit exists.')
    y = y[:, -analysis.signals[key, "out"].size :]  # One unit for two classes fits the second.
    x_mean, y_mean = (values.mean(axis=0) * layer.use_bias for values in (x, y))
    sizes = np.linalg.norm(x, axis=0)
    x, y = x - x_mean, y - y_mean
    x[:, np.linalg.norm(x, axis=0) <= 1e-13 * sizes] = 0  # All that centring left of a constant is rounding.
    # factor/n · ½‖XW − Y‖² + λ‖W‖² has its minimum where ‖XW − Y‖² + (2nλ/factor)‖W‖² has.
    ridge = 2 * strengths(analysis, (key, "weight"))[1] * (len(x) if loss.reduction == "mean" else 1) / loss.factor
    if ridge:
        x = np.vstack([x, np.sqrt(ridge) * np.eye(x.shape[1])])
        y = np.vstack([y, np.zeros((x.shape[1], y.shape[1]))])
    lengths = np.linalg.norm(x, axis=0)
    lengths[lengths == 0] = 1
    weight = np.linalg.lstsq(x / lengths, y)[0].T / lengths
    store.write(array_name((key, "weight")), weight)
    if layer.use_bias:
        store.write(array_name((key, "bias")), y_mean - weight @ x_mean)

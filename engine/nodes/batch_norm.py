"""Batch normalisation."""

from engine.ir.arithmetic import over, times
from engine.ir.builder import ROWS
from engine.ir.formula import Expr, formula, sqrt
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Site, Weight, typed
from engine.nodes.settings import Numbers, setting


@formula
def squared_deviation(x: Expr, mean: Expr) -> Expr:
    return (x - mean) * (x - mean)


@formula
def inverse_deviation(variance: Expr, epsilon: Expr) -> Expr:
    return 1 / sqrt(variance + epsilon)


@formula
def normalize(x: Expr, mean: Expr, gain: Expr, bias: Expr) -> Expr:
    return (x - mean) * gain + bias


@formula
def times_deviation(dy: Expr, x: Expr, mean: Expr) -> Expr:
    return dy * (x - mean)


@formula
def normalize_back(dy: Expr, x: Expr, mean: Expr, gain: Expr, drift: Expr, tilt: Expr) -> Expr:
    return gain * (dy - drift - (x - mean) * tilt)


@formula
def track_statistics(
    running_mean: Expr, running_var: Expr, mean: Expr, variance: Expr, count: Expr, momentum: Expr
) -> tuple[Expr, Expr]:
    unbiased = variance * count / (count - 1)
    return running_mean + momentum * (mean - running_mean), running_var + momentum * (unbiased - running_var)


class BatchNorm(NodeType):
    """Standardises each feature or channel over the batch, then applies a learned scale and shift."""

    kind = "batch_norm"
    title = "Batch norm"
    category = "Layers"
    formula = r"y = \gamma\,\frac{x - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta"
    synonyms = ("batch normalization", "normalise", "bn")

    momentum: float = setting(0.1, "How far each batch moves the running statistics.", ge=0, le=1)
    epsilon: float = setting(1e-5, "Added to the variance, so that it is never zero.", gt=0)
    frozen: bool = setting(False, "Keep the scale, shift and running statistics as they are.")
    weight: Numbers | None = setting(None, "Starting scales typed in. Empty means 1.")
    bias: Numbers | None = setting(None, "Starting shifts typed in. Empty means 0.")

    def weights(self, site: Site) -> dict[str, Weight]:
        shape = site.shape[:1]
        scales = typed("weight", 1 if self.weight is None else self.weight, shape)
        return {
            "weight": Weight(shape, scales, frozen=self.frozen),
            "bias": Weight(shape, typed("bias", self.bias or 0, shape), frozen=self.frozen),
            "running_mean": Weight(shape, 0.0, role="statistic"),
            "running_var": Weight(shape, 1.0, role="statistic"),
        }

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), weight, bias = inputs, op.weights["weight"], op.weights["bias"]
        mean, variance = running = op.weights["running_mean"], op.weights["running_var"]
        channels, places = weight.shape, x.grid[1]
        from_batch = op.training and not self.frozen and not (op.single_row and places == 1)
        if from_batch:
            count = op.map(times, ROWS, places)
            mean = op.map(over, op.sum_to(channels, x), count)
            variance = op.map(over, op.sum_to(channels, op.map(squared_deviation, x, mean)), count)
            op.assign(running, track_statistics, *running, mean, variance, count, self.momentum)
        inverse = op.map(inverse_deviation, variance, self.epsilon)
        gain = op.map(times, weight, inverse)

        def backward(dy: Value) -> Gradients:
            d_bias = op.sum_to(channels, dy)
            d_weight = op.map(times, op.sum_to(channels, op.map(times_deviation, dy, x, mean)), inverse)
            yield bias, d_bias
            yield weight, d_weight
            if from_batch:
                # Every value also moves the batch's mean (drift) and its variance (tilt).
                drift = op.map(over, d_bias, count)
                tilt = op.map(over, op.map(times, d_weight, inverse), count)
                yield x, op.map(normalize_back, dy, x, mean, gain, drift, tilt)
            else:
                yield x, op.map(times, dy, gain)

        return op.map(normalize, x, mean, gain, bias), backward

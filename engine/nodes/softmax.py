"""Softmax, and the stable pieces that its loss shares."""

from engine.ir.arithmetic import over, times
from engine.ir.formula import Expr, exp, formula
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Signal, Site


@formula
def shifted_exp(x: Expr, top: Expr) -> Expr:
    return exp(x - top)


@formula
def softmax_back(dy: Expr, y: Expr, mean: Expr) -> Expr:
    return y * (dy - mean)


def exponentials(op: Emitter, x: Value) -> tuple[Value, Value, Value]:
    """The largest score, e^(score − largest), which cannot overflow, and the sum of those."""
    top = op.across_channels("max", x)
    powers = op.map(shifted_exp, x, top)
    return top, powers, op.across_channels("sum", powers)


class Softmax(NodeType):
    """Turns scores into probabilities that sum to 1. On an image it does so at each pixel."""

    kind = "softmax"
    title = "Softmax"
    category = "Activations"
    formula = r"y_i = \frac{e^{x_i}}{\sum_j e^{x_j}}"
    synonyms = ("probabilities", "activation")

    def signal(self, site: Site) -> Signal:
        return Signal(site.shape, squash="softmax")

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,) = inputs
        _, powers, total = exponentials(op, x)
        y = op.map(over, powers, total)
        op.scores[y] = x

        def backward(dy: Value) -> Gradients:
            yield x, op.map(softmax_back, dy, y, op.across_channels("sum", op.map(times, dy, y)))

        return y, backward

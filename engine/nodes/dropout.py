"""Dropout, in both of its forms."""

from typing import Literal

from engine.ir.arithmetic import times
from engine.ir.formula import Expr, formula, where
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Site, reshaped
from engine.nodes.settings import setting


@formula
def drop(x: Expr, chance: Expr, rate: Expr, gain: Expr) -> Expr:
    return x * where(chance < rate, 0, gain)


class Dropout(NodeType):
    """Silences a random share of the values in training, so that no unit can lean on another."""

    kind = "dropout"
    title = "Dropout"
    category = "Layers"
    formula = r"y = \frac{m\,x}{1 - r},\quad m \sim \mathrm{Bernoulli}(1 - r)"
    synonyms = ("regularize", "noise")
    headline = ("rate",)

    rate: float = setting(0.5, "The share of values dropped.", ge=0, lt=1)
    rescale: Literal["training", "prediction"] = setting(
        "training", "Divide by the share kept in training, or multiply by it when predicting."
    )

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), kept = inputs, 1 - self.rate
        if self.rate == 0 or (not op.training and self.rescale == "training"):
            return reshaped(x, x.shape)
        chance = op.random(x.shape, "dropout") if op.training else None

        def mask(value: Value) -> Value:
            if chance is None:
                return op.map(times, value, kept)
            return op.map(drop, value, chance, self.rate, 1 / kept if self.rescale == "training" else 1)

        def backward(dy: Value) -> Gradients:
            yield x, mask(dy)

        return mask(x), backward

"""What all losses share, and the losses for predicting values."""

from typing import ClassVar, Literal

from engine.errors import UserError
from engine.ir.arithmetic import times
from engine.ir.formula import Expr, Formula, formula, sign, where
from engine.ir.schema import Shape, shape_text
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Port, Signal, Site
from engine.nodes.settings import Amount, setting


class Loss(NodeType):
    """A loss lowers to terms, whose sum is the batch's total. Its backward gets the gradient of each term."""

    category = "Losses"
    inputs = (Port("prediction", "prediction"), Port("target", "target"))
    outputs = ()
    reads_classes: ClassVar[bool] = False
    one_unit_for_two: ClassVar[bool] = True
    """One output can stand for two classes, of which the second is the positive one."""

    factor: Amount = setting(1.0, "This loss's weight in the total.")
    reduction: Literal["mean", "sum"] = setting("mean", "Average over the rows, or add them up.")

    def fit(self, target: Signal) -> Shape:
        """The prediction that "auto" units give this loss."""
        return target.shape

    def signal(self, site: Site) -> Signal:
        prediction, target = site.inputs
        flat = 1 in (len(prediction.shape), len(target.shape))
        if prediction.shape == target.shape or (flat and prediction.size == target.size):
            return Signal(())
        if self.one_unit_for_two and prediction.size == 1 and len(target.classes) == 2:
            return Signal(())
        wanted = f"has {len(target.classes)} classes" if target.classes else f"is {shape_text(target.shape)}"
        raise UserError(
            f"The prediction is {shape_text(prediction.shape)}, but the target {wanted}: "
            'set the last layer\'s units to "auto".'
        )

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        prediction, target = inputs
        aligned = align(op, target, prediction)
        terms, backward = self.terms(op, site, prediction, aligned)

        def realigned(dy: Value) -> Gradients:
            for value, gradient in backward(dy) if backward else ():
                if value is not aligned:
                    yield value, gradient
                elif aligned.size == target.size:
                    yield target, gradient.view(target.shape)

        return terms, realigned

    def terms(self, op: Emitter, site: Site, prediction: Value, target: Value) -> Lowered:
        raise NotImplementedError


def align(op: Emitter, target: Value, prediction: Value) -> Value:
    """The target in the prediction's shape. For one output and two classes, that is the second class."""
    return (target if target.size == prediction.size else op.take(target, range(1, 2))).view(prediction.shape)


class ResidualLoss(Loss):
    """A function of prediction − target. The formulas take settings by name."""

    function: ClassVar[Formula]
    derivative: ClassVar[Formula]

    def terms(self, op: Emitter, site: Site, prediction: Value, target: Value) -> Lowered:
        operands = {"prediction": prediction, "target": target, **self.written()}

        def backward(dy: Value) -> Gradients:
            gradient = op.apply(self.derivative, dy=dy, **operands)
            yield prediction, gradient
            yield target, op.map(times, gradient, -1)

        return op.apply(self.function, **operands), backward


@formula
def squared_error(prediction: Expr, target: Expr) -> Expr:
    return 0.5 * (prediction - target) * (prediction - target)


@formula
def squared_error_back(dy: Expr, prediction: Expr, target: Expr) -> Expr:
    return dy * (prediction - target)


class SquaredLoss(ResidualLoss):
    """Half the squared distance to the target: the right loss when the noise is Gaussian."""

    kind = "squared_loss"
    title = "Squared loss"
    formula = r"L = \frac{1}{2} \|\hat{y} - y\|^2"
    synonyms = ("mse", "mean squared error", "least squares", "l2 loss", "regression")
    function, derivative = squared_error, squared_error_back


@formula
def absolute_error(prediction: Expr, target: Expr) -> Expr:
    return abs(prediction - target)


@formula
def absolute_error_back(dy: Expr, prediction: Expr, target: Expr) -> Expr:
    return dy * sign(prediction - target)


class AbsoluteLoss(ResidualLoss):
    """The plain distance to the target, which an outlier cannot pull far."""

    kind = "absolute_loss"
    title = "Absolute loss"
    formula = r"L = \sum_i |\hat{y}_i - y_i|"
    synonyms = ("mae", "mean absolute error", "l1 loss")
    function, derivative = absolute_error, absolute_error_back


@formula
def huber_error(prediction: Expr, target: Expr, delta: Expr) -> Expr:
    miss = abs(prediction - target)
    return where(miss <= delta, 0.5 * miss * miss, delta * (miss - 0.5 * delta))


@formula
def huber_error_back(dy: Expr, prediction: Expr, target: Expr, delta: Expr) -> Expr:
    miss = prediction - target
    return dy * where(miss > delta, delta, where(miss < -delta, -delta, miss))


class HuberLoss(ResidualLoss):
    """Squared for small misses and absolute for large ones."""

    kind = "huber_loss"
    title = "Huber loss"
    formula = r"L = \frac{1}{2} r^2 \;\mathrm{if}\; |r| \le \delta,\;\mathrm{else}\; \delta (|r| - \frac{\delta}{2})"
    synonyms = ("smooth l1", "robust")
    headline = ("delta",)
    function, derivative = huber_error, huber_error_back

    delta: float = setting(1.0, "The size of miss at which the loss turns from squared to absolute.", gt=0)

"""Nodes that apply one function to every value: each is its formula, with its derivative right below."""

import math
from typing import ClassVar

from engine.ir.arithmetic import linear
from engine.ir.formula import Expr, Formula, cos, erf, exp, formula, log, sin, tanh, where
from engine.ir.values import Value
from engine.nodes.base import Category, Emitter, Gradients, Lowered, NodeType, Signal, Site
from engine.nodes.settings import setting


class Elementwise(NodeType):
    """The formulas take by name whichever they need of `x`, `y`, `dy` and the node's settings."""

    category: ClassVar[Category] = "Activations"
    function: ClassVar[Formula]
    derivative: ClassVar[Formula]
    rectifies: ClassVar[bool] = False

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        (x,), settings = inputs, self.written()
        y = op.apply(self.function, x=x, **settings)

        def backward(dy: Value) -> Gradients:
            yield x, op.apply(self.derivative, x=x, y=y, dy=dy, **settings)

        return y, backward


@formula
def sigmoid(x: Expr) -> Expr:
    return 1 / (1 + exp(-x))


@formula
def sigmoid_back(dy: Expr, y: Expr) -> Expr:
    return dy * y * (1 - y)


class Sigmoid(Elementwise):
    """Squashes each value to between 0 and 1."""

    kind = "sigmoid"
    title = "Sigmoid"
    formula = r"y = \frac{1}{1 + e^{-x}}"
    synonyms = ("logistic", "activation")
    function, derivative = sigmoid, sigmoid_back

    def signal(self, site: Site) -> Signal:
        return Signal(site.shape, squash="sigmoid")

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        y, backward = super().lower(op, site, *inputs)
        op.scores[y] = inputs[0]
        return y, backward


@formula
def hyperbolic_tangent(x: Expr) -> Expr:
    return tanh(x)


@formula
def tanh_back(dy: Expr, y: Expr) -> Expr:
    return dy * (1 - y * y)


class Tanh(Elementwise):
    """Squashes each value to between −1 and 1."""

    kind = "tanh"
    title = "Tanh"
    formula = r"y = \tanh x"
    synonyms = ("hyperbolic tangent", "activation")
    function, derivative = hyperbolic_tangent, tanh_back


@formula
def relu(x: Expr) -> Expr:
    return where(x <= 0, 0, x)


@formula
def relu_back(dy: Expr, y: Expr) -> Expr:
    return where(y <= 0, 0, dy)


class Relu(Elementwise):
    """Keeps positive values and turns the rest to zero."""

    kind = "relu"
    title = "ReLU"
    formula = r"y = \max(0, x)"
    synonyms = ("rectifier", "rectified linear", "activation")
    function, derivative = relu, relu_back
    rectifies = True


@formula
def leaky_relu(x: Expr, slope: Expr) -> Expr:
    return where(x > 0, x, slope * x)


@formula
def leaky_relu_back(dy: Expr, x: Expr, slope: Expr) -> Expr:
    return where(x > 0, dy, slope * dy)


class LeakyRelu(Elementwise):
    """A ReLU that lets a little of each negative value through, so that no unit dies."""

    kind = "leaky_relu"
    title = "Leaky ReLU"
    formula = r"y = \max(0, x) + a \min(0, x)"
    synonyms = ("activation",)
    headline = ("slope",)
    function, derivative = leaky_relu, leaky_relu_back
    rectifies = True

    slope: float = setting(0.01, "The slope below zero.")


def _normal_cdf(x: Expr) -> Expr:
    return 0.5 * (1 + erf(x * math.sqrt(0.5)))


@formula
def gelu(x: Expr) -> Expr:
    return x * _normal_cdf(x)


@formula
def gelu_back(dy: Expr, x: Expr) -> Expr:
    return dy * (_normal_cdf(x) + x * exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi)))


class Gelu(Elementwise):
    """A smooth ReLU: each value times the chance that a standard normal draw lies below it."""

    kind = "gelu"
    title = "GELU"
    formula = r"y = x\,\Phi(x)"
    synonyms = ("gaussian error linear unit", "activation")
    function, derivative = gelu, gelu_back
    rectifies = True


@formula
def sine(x: Expr) -> Expr:
    return sin(x)


@formula
def sine_back(dy: Expr, x: Expr) -> Expr:
    return dy * cos(x)


class Sin(Elementwise):
    """The sine of each value, in radians."""

    kind = "sin"
    title = "Sin"
    category = "Maths"
    formula = r"y = \sin x"
    synonyms = ("sine", "wave")
    function, derivative = sine, sine_back


@formula
def exponential(x: Expr) -> Expr:
    return exp(x)


@formula
def exponential_back(dy: Expr, y: Expr) -> Expr:
    return dy * y


class Exp(Elementwise):
    """e to the power of each value."""

    kind = "exp"
    title = "Exp"
    category = "Maths"
    formula = r"y = e^x"
    synonyms = ("exponential",)
    function, derivative = exponential, exponential_back


@formula
def logarithm(x: Expr) -> Expr:
    return log(x)


@formula
def logarithm_back(dy: Expr, x: Expr) -> Expr:
    return dy / x


class Log(Elementwise):
    """The natural logarithm of each value, which must be positive."""

    kind = "log"
    title = "Log"
    category = "Maths"
    formula = r"y = \ln x"
    synonyms = ("logarithm", "ln")
    function, derivative = logarithm, logarithm_back


@formula
def square(x: Expr) -> Expr:
    return x * x


@formula
def square_back(dy: Expr, x: Expr) -> Expr:
    return dy * 2 * x


class Square(Elementwise):
    """Each value times itself."""

    kind = "square"
    title = "Square"
    category = "Maths"
    formula = r"y = x^2"
    synonyms = ("power",)
    function, derivative = square, square_back


@formula
def reciprocal(x: Expr) -> Expr:
    return 1 / x


@formula
def reciprocal_back(dy: Expr, y: Expr) -> Expr:
    return -dy * y * y


class Reciprocal(Elementwise):
    """One over each value."""

    kind = "reciprocal"
    title = "Reciprocal"
    category = "Maths"
    formula = r"y = \frac{1}{x}"
    synonyms = ("inverse", "divide")
    function, derivative = reciprocal, reciprocal_back


@formula
def linear_back(dy: Expr, factor: Expr) -> Expr:
    return dy * factor


class Scale(Elementwise):
    """Multiplies by a fixed number and adds another."""

    kind = "scale"
    title = "Scale"
    category = "Maths"
    formula = r"y = a x + c"
    synonyms = ("negate", "shift", "add constant")
    headline = ("factor", "offset")
    function, derivative = linear, linear_back

    factor: float = setting(1.0, "What to multiply by.")
    offset: float = setting(0.0, "What to add after that.")

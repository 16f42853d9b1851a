"""The primitives of formulas, on vectors. In float32 they are good to about 1e-6, and let NaN and infinity through."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from engine.backends.cpu.kernels.code import Code
from engine.backends.cpu.kernels.terms import Term, intrinsic, larger, multiply_add, smaller, where

LN2_HIGH = 355 / 512
"""ln 2 to so few bits that its product with an exponent is exact."""
ROUNDER = 1.5 * 2**23
"""Adding this rounds a float32 to a whole number, which the low bits of the sum then hold."""


def _fit(function: Callable[[float], float], low: float, high: float, degree: int) -> list[float]:
    """Coefficients, from the constant up, of the polynomial through the function's Chebyshev points."""
    series = np.polynomial.Chebyshev.interpolate(np.vectorize(function), degree, (low, high))
    return list(series.convert(kind=np.polynomial.Polynomial).coef)


def _polynomial(x: Term, coefficients: Sequence[float]) -> Term:
    result: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        result = multiply_add(result, x, coefficient)
    return result


def _by_c_library(name: str, x: Term) -> Term:
    code, numbers = x.code, x.code.array(x.element, x.lanes)
    numbers.store(x)
    for lane in code.range(0, x.lanes):
        numbers[lane] = code.call("double", 0, name, numbers[lane].to("double")).to(x.element)
    return numbers.load()


def _split_exp(x: Term) -> tuple[Term, Term]:
    """The integer n and the small m for which eˣ = 2ⁿ(1 + m)."""
    shifted = multiply_add(x, 1 / math.log(2), ROUNDER)
    n = shifted - ROUNDER
    r = multiply_add(n, LN2_HIGH - math.log(2), multiply_add(n, -LN2_HIGH, x))
    m = multiply_add(r * r, _polynomial(r, [1 / math.factorial(k) for k in range(2, 8)]), r)
    return shifted.bits_as("i32") - int(np.float32(ROUNDER).view(np.int32)), m


def _power_of_two(n: Term) -> Term:
    return ((n + 127) << 23).bits_as("float")


def exp(x: Term) -> Term:
    n, m = _split_exp(smaller(larger(x, -104), 89))
    # In two factors, since 2ⁿ alone can be out of range when the result is not.
    half = ((n + 256) >> 1) - 128
    return (m + 1) * _power_of_two(half) * _power_of_two(n - half)


def tanh(x: Term) -> Term:
    n, m = _split_exp(2 * smaller(abs(x), 10))
    power = _power_of_two(n)
    grown = multiply_add(power, m, power - 1)  # e²ˣ − 1, without cancellation near 0.
    return intrinsic("copysign", grown / (grown + 2), x)


def log(x: Term) -> Term:
    # x = 2ⁿm with √½ ≤ m < √2, and ln m = 2 atanh((m − 1)/(m + 1)).
    lowest = int(np.float32(math.sqrt(0.5)).view(np.int32))
    bits = x.bits_as("i32") + ((127 << 23) - lowest)
    n, m = ((bits >> 23) - 127).to("float"), ((bits & 0x7FFFFF) + lowest).bits_as("float")
    s = (m - 1) / (m + 1)
    result = multiply_add(n, math.log(2), s * _polynomial(s * s, [2 / k for k in range(1, 11, 2)]))
    result = where(x < np.finfo(np.float32).tiny, where(x < 0, x.code.vector(math.nan), -math.inf), result)
    return where(x < math.inf, result, x)


def log1p(x: Term) -> Term:
    rounded = x + 1
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + where(abs(lost) < 1, lost, 0)


def erf(x: Term) -> Term:
    near = x * _polynomial(x * x, _fit(lambda square: math.erf(square**0.5) / square**0.5, 0, 1, 6))
    log_rest = _polynomial(smaller(abs(x), 4) - 2, _fit(lambda t: math.log(math.erfc(t + 2)), -1, 2, 8))
    return where(abs(x) < 1, near, intrinsic("copysign", 1 - exp(log_rest), x))


def _wave(name: str, x: Term) -> Term:
    """sin(r + kπ) = ±sin r, and a cosine is half of π ahead. Float64 keeps r accurate for k up to a million."""
    ahead, wide, rounder = 0.5 * (name == "cos"), x.to("double"), 1.5 * 2**52
    shifted = multiply_add(wide, 1 / math.pi, ahead) + rounder
    r = multiply_add(shifted - rounder - ahead, -math.pi, wide).to("float")
    size = r * _polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)])
    result = x.code.variable((size.bits_as("i32") ^ (shifted.bits_as("i64").to("i32") << 31)).bits_as("float"))
    with x.code.when((abs(x) > 1e6).any()):
        result.value = where(abs(x) > 1e6, _by_c_library(name, x), result.value)
    return result.value


def algebra(code: Code) -> dict[str, Callable[..., Any]]:
    """What `Formula.evaluate` needs in order to write a formula into `code`."""
    curves: dict[str, Callable[..., Any]] = {function.__name__: function for function in (exp, tanh, log, log1p, erf)}
    curves |= {name: partial(_wave, name) for name in ("sin", "cos")}
    return {
        **(curves if code.real == "float" else {name: partial(_by_c_library, name) for name in curves}),
        "number": code.vector,
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "divide": operator.truediv,
        "negative": operator.neg,
        "abs": abs,
        "less": operator.lt,
        "less_equal": operator.le,
        "equal": Term.equals,
        "where": where,
        "sqrt": partial(intrinsic, "sqrt"),
        "floor": partial(intrinsic, "floor"),
    }

"""Writes formulas as Python expressions, with no more brackets or idle terms than they need."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from engine.exchange.code import words

COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)
DIGITS = 12
"""Enough for any gradient check, and few enough that 1 − 0.9 reads 0.1."""
_OPERATORS = {
    "add": ("+", SUM),
    "subtract": ("-", SUM),
    "multiply": ("*", PRODUCT),
    "divide": ("/", PRODUCT),
    "less": ("<", COMPARISON),
    "less_equal": ("<=", COMPARISON),
    "equal": ("==", COMPARISON),
}
_FOLDED = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


@dataclass(frozen=True)
class Code:
    text: str
    binding: int = ATOM
    """How tightly it holds together beside an operator."""
    number: float | None = None
    spans: frozenset[str] = frozenset()
    """The axes that its value runs along."""

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def literal(value: float) -> Code:
    return Code(words.number(value, DIGITS), SIGN if value < 0 else ATOM, value)


def _negative(x: Code) -> Code:
    return Code(f"-{x.within(POWER)}", SIGN, spans=x.spans) if x.number is None else literal(-x.number)


def _binary(op: str, a: Code, b: Code) -> Code:
    symbol, binding = _OPERATORS[op]
    if a.number is not None and b.number is not None and op in _FOLDED:
        return literal(_FOLDED[op](a.number, b.number))
    if op == "multiply" and 0 in (a.number, b.number):
        return literal(0)
    if (op, b.number) in (("add", 0), ("subtract", 0), ("multiply", 1), ("divide", 1)):
        return a
    if (op, a.number) in (("add", 0), ("multiply", 1)):
        return b
    if op == "multiply" and b.number == -1:
        return _negative(a)
    if op == "multiply" and a == b:
        return Code(f"{a.within(ATOM)} ** 2", POWER, spans=a.spans)
    if op == "add" and b.number is not None and b.number < 0:
        return _binary("subtract", a, _negative(b))
    if binding == COMPARISON and a.number is not None:
        a, b, symbol = b, a, symbol.replace("<", ">")
    return Code(f"{a.within(binding)} {symbol} {b.within(binding + 1)}", binding, spans=a.spans | b.spans)


def _call(name: str, *operands: Code) -> Code:
    spans = frozenset[str]().union(*(operand.spans for operand in operands))
    return Code(f"{name}({', '.join(operand.text for operand in operands)})", spans=spans)


class Algebra(dict[str, Callable[..., Code]]):
    """For `Formula.evaluate`. `library` is "np" or "torch"."""

    def __init__(self, library: str) -> None:
        super().__init__({op: partial(_binary, op) for op in _OPERATORS}, number=literal, negative=_negative)
        self._library = library

    def __missing__(self, op: str) -> Callable[..., Code]:
        bare = op == "abs" or (op, self._library) == ("erf", "np")
        return partial(_call, op if bare else f"{self._library}.{op}")

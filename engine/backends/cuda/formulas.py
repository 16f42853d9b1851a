"""Writes formulas, and the random generator, as CUDA functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from engine.ir import random
from engine.ir.formula import Formula

_SPELLINGS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "abs": "fabs({})",
    "less": "{} < {}",
    "less_equal": "{} <= {}",
    "equal": "{} == {}",
    "where": "{} ? {} : {}",
    "number": "real({!r})",
}


@cache
def function_for(formula: Formula) -> str:
    """Called with its operands, and then with a place for each result."""
    lines: list[str] = []

    def write(op: str, *operands: object) -> str:
        lines.append(f"    auto s{len(lines)} = {_SPELLINGS.get(op, op + '({})').format(*operands)};")
        return f"s{len(lines) - 1}"

    names = [f"in_{name}" for name in formula.parameters]
    results = formula.evaluate({step.op: partial(write, step.op) for step in formula.steps}, *names)
    lines += [f"    out{place} = {result};" for place, result in enumerate(results)]
    parameters = [*(f"real {name}" for name in names), *(f"real& out{place}" for place in range(len(results)))]
    return "\n".join([f"INLINE void formula_{formula.name}({', '.join(parameters)}) {{", *lines, "}"])


def _operator(sign: str) -> Callable[[_Word, _Word | int], _Word]:
    return lambda word, other: word.combined(sign, other)


class _Word:
    """An unsigned integer that writes down what is done to it."""

    def __init__(self, name: str, lines: list[str]) -> None:
        self.name, self._lines = name, lines

    def combined(self, sign: str, other: _Word | int) -> _Word:
        name, operand = f"w{len(self._lines)}", other.name if isinstance(other, _Word) else f"{other}u"
        self._lines.append(f"    unsigned {name} = {self.name} {sign} {operand};")
        return _Word(name, self._lines)

    __add__, __mul__, __xor__, __rshift__ = map(_operator, ("+", "*", "^", ">>"))


@cache
def random_function() -> str:
    names = ("low", "high", "step", "index")
    lines: list[str] = []
    result = random.bits(*(_Word(name, lines) for name in names))
    parameters = ", ".join(f"unsigned {name}" for name in names)
    return "\n".join([f"INLINE unsigned random_bits({parameters}) {{", *lines, f"    return {result.name};", "}"])

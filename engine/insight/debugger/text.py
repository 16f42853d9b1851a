"""Writes a formula as text, with names or numbers for its arguments."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from engine.insight.words import number
from engine.ir.formula import Formula

CHOICE, COMPARISON, SUM, PRODUCT, ATOM = range(5)
MOST_TERMS = 4


class Text(NamedTuple):
    words: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.words if self.binding >= binding else f"({self.words})"


def literal(value: float) -> Text:
    return Text(number(value), SUM if value < 0 else ATOM)


def factor(value: float) -> str:
    """A number, in brackets if it is negative."""
    return literal(value).within(ATOM)


def _infix(sign: str, binding: int) -> Callable[[Text, Text], Text]:
    return lambda a, b: Text(f"{a.within(binding)} {sign} {b.within(binding + 1)}", binding)


def _times(a: Text, b: Text) -> Text:
    """The derivative formulas carry a factor `dy`, which is left out by giving it no words."""
    if not (a.words and b.words):
        return a if a.words else b
    if a.words == "−":
        return Text(f"−{b.within(PRODUCT)}", SUM)
    if a == b:
        return Text(f"{a.within(ATOM)}²", PRODUCT)
    return _infix("×", PRODUCT)(a, b)


def _or_one(text: Text) -> Text:
    return text if text.words else Text("1")


def _call(name: str) -> Callable[[Text], Text]:
    return lambda x: Text(f"{name}({x.words})")


_ALGEBRA: dict[str, Callable[..., Text]] = {
    **{name: _call(name) for name in ("exp", "tanh", "sin", "cos", "erf", "floor")},
    "number": literal,
    "add": _infix("+", SUM),
    "subtract": _infix("−", SUM),
    "multiply": _times,
    "divide": lambda a, b: _infix("/", PRODUCT)(_or_one(a), b),
    "negative": lambda x: Text(f"−{x.within(PRODUCT)}", SUM),
    "abs": lambda x: Text(f"|{x.words}|"),
    "log": _call("ln"),
    "log1p": lambda x: Text(f"ln(1 + {x.within(PRODUCT)})"),
    "sqrt": _call("√"),
    "less": _infix("<", COMPARISON),
    "less_equal": _infix("≤", COMPARISON),
    "equal": _infix("is", COMPARISON),
    "where": lambda test, a, b: Text(f"{_or_one(a).within(SUM)} if {test.words}, else {_or_one(b).words}", CHOICE),
}


def written(formula: Formula, arguments: dict[str, float], result: int = 0) -> tuple[str, str]:
    """The formula in names, and in numbers. A `dy` that is not given is left out, which leaves the local slope."""
    names = [Text(name if name in arguments else "") for name in formula.parameters]
    numbers = [literal(arguments[name]) if name in arguments else Text("") for name in formula.parameters]
    in_names, in_numbers = (
        _or_one(formula.evaluate(_ALGEBRA, *texts)[result]).within(SUM) for texts in (names, numbers)
    )
    return in_names, in_numbers


def written_rule(rule: Formula, arguments: dict[str, float], memories: dict[str, float]) -> tuple[str, str]:
    """An optimiser's new weight, in terms of the new values of its memories in place of their whole formulas."""
    known = dict(zip(rule.results[1:], memories.items(), strict=True))
    found = []
    for show in (lambda name, _: Text(name), lambda _, value: literal(value)):
        texts = [show(name, arguments[name]) for name in rule.parameters]
        for step in rule.steps:
            operands = [step.number] if step.op == "number" else [texts[place] for place in step.operands]
            texts.append(show(*known[len(texts)]) if len(texts) in known else _ALGEBRA[step.op](*operands))
        found.append(texts[rule.results[0]].words)
    return found[0], found[1]


def products(left: Iterable[float], right: Iterable[float]) -> str:
    """A sum of products, cut short if it is long."""
    pairs = list(zip(left, right, strict=True))
    terms = [f"{factor(a)} × {factor(b)}" for a, b in pairs[: MOST_TERMS if len(pairs) <= MOST_TERMS else 3]]
    return " + ".join(terms) + (f" + … ({len(pairs):,} terms)" if len(terms) < len(pairs) else "")


def chain(*parts: str) -> str:
    """Equal things, without repeats."""
    return " = ".join(dict.fromkeys(parts))


def listed(values: np.ndarray, most: int = MOST_TERMS, digits: int = 4) -> str:
    flat = values.ravel()
    if len(flat) == 1:
        return number(flat[0], digits)
    return f"({', '.join(number(value, digits) for value in flat[:most])}{', …' if len(flat) > most else ''})"

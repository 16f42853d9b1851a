"""Element-wise formulas: written once as Python functions, and traced into steps that any backend can run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Expr:
    """A node of an expression tree. Comparisons may only be used as the condition of `where`."""

    op: str
    operands: tuple[Expr, ...] = ()
    number: float = 0.0

    def __add__(self, other: Term) -> Expr:
        return _call("add", self, other)

    def __radd__(self, other: Term) -> Expr:
        return _call("add", other, self)

    def __sub__(self, other: Term) -> Expr:
        return _call("subtract", self, other)

    def __rsub__(self, other: Term) -> Expr:
        return _call("subtract", other, self)

    def __mul__(self, other: Term) -> Expr:
        return _call("multiply", self, other)

    def __rmul__(self, other: Term) -> Expr:
        return _call("multiply", other, self)

    def __truediv__(self, other: Term) -> Expr:
        return _call("divide", self, other)

    def __rtruediv__(self, other: Term) -> Expr:
        return _call("divide", other, self)

    def __neg__(self) -> Expr:
        return _call("negative", self)

    def __abs__(self) -> Expr:
        return _call("abs", self)

    def __lt__(self, other: Term) -> Expr:
        return _call("less", self, other)

    def __le__(self, other: Term) -> Expr:
        return _call("less_equal", self, other)

    def __gt__(self, other: Term) -> Expr:
        return _call("less", other, self)

    def __ge__(self, other: Term) -> Expr:
        return _call("less_equal", other, self)


Term = Expr | float


def _expr(term: Term) -> Expr:
    return term if isinstance(term, Expr) else Expr("number", number=float(term))


def _call(op: str, *terms: Term) -> Expr:
    return Expr(op, tuple(map(_expr, terms)))


def _primitive(op: str) -> Callable[..., Expr]:
    return lambda *terms: _call(op, *terms)


# Named as in NumPy, and with its meaning. `erf` is SciPy's.
exp, log, log1p, sqrt = map(_primitive, ("exp", "log", "log1p", "sqrt"))
tanh, sin, cos, erf = map(_primitive, ("tanh", "sin", "cos", "erf"))
floor, equal, where = map(_primitive, ("floor", "equal", "where"))


def at_least(x: Expr, low: Term) -> Expr:
    """max(x, low), letting a NaN in `x` through so that divergence shows."""
    return where(x < low, low, x)


def sign(x: Expr) -> Expr:
    return where(x > 0, 1, where(x < 0, -1, 0))


@dataclass(frozen=True)
class Step:
    op: str
    operands: tuple[int, ...]
    """Places in the list that holds the formula's arguments and then each step's result."""
    number: float = 0.0


@dataclass(frozen=True, eq=False)
class Formula:
    name: str
    parameters: tuple[str, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]
    function: Callable[..., Any]

    def __call__(self, *terms: Term) -> Any:
        """Use this formula inside another."""
        return self.function(*map(_expr, terms))

    def evaluate(self, algebra: Mapping[str, Callable[..., Any]], *arguments: Any) -> list[Any]:
        """Run the steps over arrays, vectors or text: `algebra` has a function for each op, and "number"."""
        known = list(arguments)
        for step in self.steps:
            operands = [step.number] if step.op == "number" else [known[place] for place in step.operands]
            known.append(algebra[step.op](*operands))
        return [known[place] for place in self.results]


FORMULAS: dict[str, Formula] = {}
"""Every formula by name. Complete once `engine.program.lowering` is imported, so it can be compiled ahead."""


def formula(function: Callable[..., Expr | tuple[Expr, ...]]) -> Formula:
    """Trace a function of `Expr`s. A repeated subexpression becomes one step."""
    parameters = tuple(inspect.signature(function).parameters)
    arguments = [Expr("argument") for _ in parameters]
    places = {argument: place for place, argument in enumerate(arguments)}
    steps: dict[Step, int] = {}

    def place_of(expr: Expr) -> int:
        if expr not in places:
            step = Step(expr.op, tuple(map(place_of, expr.operands)), expr.number)
            places[expr] = steps.setdefault(step, len(parameters) + len(steps))
        return places[expr]

    traced = function(*arguments)
    results = tuple(map(place_of, traced if isinstance(traced, tuple) else (traced,)))
    if function.__name__ in FORMULAS:
        raise ValueError(f"two formulas are named {function.__name__}")
    FORMULAS[function.__name__] = Formula(function.__name__, parameters, tuple(steps), results, function)
    return FORMULAS[function.__name__]

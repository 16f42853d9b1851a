"""The formulas that many nodes share."""

from engine.ir.formula import Expr, formula


@formula
def copy(x: Expr) -> Expr:
    return x


@formula
def plus(a: Expr, b: Expr) -> Expr:
    return a + b


@formula
def minus(a: Expr, b: Expr) -> Expr:
    return a - b


@formula
def times(a: Expr, b: Expr) -> Expr:
    return a * b


@formula
def over(a: Expr, b: Expr) -> Expr:
    return a / b


@formula
def linear(x: Expr, factor: Expr, offset: Expr) -> Expr:
    return x * factor + offset

"""The programs that a run repeats: a step of training and a step of evaluation. Both add to running totals."""

import numpy as np

from engine.graph.analysis import Analysis
from engine.graph.readout import Readout
from engine.ir.builder import constant, state
from engine.ir.formula import Expr, equal, formula, where
from engine.ir.instructions import Program
from engine.ir.values import Value
from engine.nodes.loss import Loss, align
from engine.program.lowering import Lowering
from engine.program.optimizers import OPTIMIZERS

TOTALS = ("totals/mean", "totals/sum", "totals/error")
"""State that a step adds to: the losses that average over rows, those that do not, and the error.

The error counts wrong classes, or sums each row's mean squared miss. A miss is in the user's units divided by the
largest scale among them, because the square of a mass in kilograms may not fit in float32.
"""


@formula
def add_to_total(total: Expr, amount: Expr, factor: Expr) -> Expr:
    return total + amount * factor


@formula
def wrong_class(guess: Expr, truth: Expr) -> Expr:
    return where(equal(guess, truth), 0, 1)


@formula
def wrong_label(prediction: Expr, threshold: Expr, target: Expr) -> Expr:
    return wrong_class(where(prediction > threshold, 1, 0), where(target > 0.5, 1, 0))


@formula
def squared_miss(prediction: Expr, target: Expr, scale: Expr) -> Expr:
    miss = (prediction - target) * scale
    return miss * miss


def _add_totals(lowering: Lowering, readout: Readout, scale: np.ndarray | float) -> None:
    op = lowering.op
    op.phase = "measure"

    def add(name: str, amount: Value, factor: float) -> None:
        total = state(name, ())
        op.assign((total,), add_to_total, total, amount, factor)

    for op.node, amount in lowering.totals.items():
        loss = lowering.analysis.types[op.node]
        assert isinstance(loss, Loss)
        add(f"totals/{loss.reduction}", amount, loss.factor)
    if readout.target is None:
        return
    flat = (lowering.values[readout.prediction].size,)
    prediction = lowering.values[readout.prediction].view(flat)
    target = align(op, lowering.values[readout.target], prediction)
    if readout.task == "values":
        errors = op.map(squared_miss, prediction, target, constant(scale / np.max(scale)))
    elif readout.task == "labels" or prediction.size == 1:
        errors = op.map(wrong_label, prediction, 0.5 if readout.link == "none" else 0, target)
    else:
        errors = op.map(wrong_class, *(op.across_channels("argmax", v) for v in (prediction, target)))
    add("totals/error", op.sum_to((), errors), 1 / errors.size)


def training_step(
    analysis: Analysis, readout: Readout, scale: np.ndarray | float = 1.0, *, single_row: bool = False
) -> Program:
    """`scale` turns a miss into the user's units."""
    lowering = Lowering(analysis, training=True, single_row=single_row)
    _add_totals(lowering, readout, scale)
    lowering.backward()
    lowering.update(OPTIMIZERS[analysis.training.optimizer])
    return lowering.program()


def evaluation_step(analysis: Analysis, readout: Readout, scale: np.ndarray | float = 1.0) -> Program:
    lowering = Lowering(analysis, training=False)
    _add_totals(lowering, readout, scale)
    return lowering.program()

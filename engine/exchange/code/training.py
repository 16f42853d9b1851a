"""How both scripts train: the loop over epochs, its schedule, and the normal equations' penalty."""

from dataclasses import dataclass

import numpy as np

from engine.exchange.code import words
from engine.exchange.code.frame import arguments
from engine.exchange.code.words import function, indented
from engine.exchange.design import Design
from engine.nodes.batch_norm import BatchNorm
from engine.nodes.loss import Loss
from engine.program.lowering import strengths


def _normalizes_rows(design: Design) -> bool:
    """A batch norm has one value a row for each channel, so a single row gives it no statistics."""
    analysis = design.analysis
    norms = (key for key in analysis.active if isinstance(node := analysis.types[key], BatchNorm) and not node.frozen)
    return any(np.prod(design.shape((key, "out"))[1:]) == 1 for key in norms)


def learning_rate(design: Design) -> list[str]:
    training, rate = design.analysis.training, words.number(design.analysis.training.learning_rate)
    formula = {
        "cosine": f"{rate} * (1 + math.cos(math.pi * elapsed / epochs)) / 2",
        "step": f"{rate} * 0.1 ** (elapsed // math.ceil(epochs / 3))",
    }.get(training.schedule)
    summary = "The rate after `elapsed` epochs, whole or not."
    return [function("learning_rate(elapsed, epochs)", [f"return {formula}"], summary)] if formula else []


def scaled_data(design: Design, suffix: str = "") -> str:
    names = arguments(design).split(", ")
    calls = (f'scale_{"inputs" if name == "x" else "targets"}(data["{name}{suffix}"])' for name in names)
    return f"{', '.join(name + suffix for name in names)} = {', '.join(calls)}"


@dataclass(frozen=True)
class Loop:
    """The lines of a training loop that differ between libraries."""

    owner: str
    setup: list[str]
    order: str
    """A shuffled order of the rows."""
    step: list[str]
    """Learns from `rows`, and sets `loss`."""
    score: str
    """With a place for the arguments: the loss in prediction mode, without penalties."""
    snapshot: str
    restore: str


def training_loop(design: Design, loop: Loop) -> str:
    training = design.analysis.training
    batch = "len(x)" if training.batch_size == "all" else str(training.batch_size)
    step = [f"rows = order[start : start + {batch}]"]
    if _normalizes_rows(design) and training.batch_size != 1:
        step += ["if len(rows) == 1:", "    continue  # Batch norm needs two rows or more."]
    if training.schedule != "constant":
        step.append("rate = learning_rate(epoch + start / len(x), epochs)")
    epoch = [
        f"order, losses = {loop.order if training.shuffle else 'np.arange(len(x))'}, []",
        f"for start in range(0, len(x), {batch}):",
        *indented([*step, *loop.step, "losses.append(loss.item())"]),
        'print(f"epoch {epoch + 1}: loss {np.mean(losses):.6g}")',
    ]
    before, after = [scaled_data(design), *loop.setup], []
    if training.patience:
        held_out = ", ".join(f"{name}_validation" for name in arguments(design).split(", "))
        fallback = ", ".join(f'"{name}_validation": data["{name}"]' for name in arguments(design).split(", "))
        before += [f"data = {{{fallback}, **data}}", scaled_data(design, "_validation")]
        before.append(f"best_loss, best_epoch, best = math.inf, 0, {loop.snapshot}")
        epoch += [
            f"if (loss := {loop.score.format(held_out)}) < best_loss:",
            f"    best_loss, best_epoch, best = loss, epoch, {loop.snapshot}",
            f"elif epoch - best_epoch >= {training.patience}:",
            "    break",
        ]
        after = [loop.restore]
    body = [*before, "for epoch in range(epochs):", *indented(epoch), *after]
    return function(
        f"train({loop.owner}, data, epochs={training.epochs})", body, "Goes on from the weights as they are."
    )


def ridge(design: Design, key: str) -> str:
    """The weight of |W|² beside the summed squared misses, which the normal equations solve with."""
    loss = design.analysis.types[design.analysis.losses[0]]
    assert isinstance(loss, Loss)
    strength = 2 * strengths(design.analysis, (key, "weight"))[1] / loss.factor
    return words.number(strength) + " * len(x)" * (strength > 0 and loss.reduction == "mean")

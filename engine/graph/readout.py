"""How a graph's prediction is to be read, and what it is scored against."""

from dataclasses import dataclass
from typing import Literal

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End


@dataclass(frozen=True)
class Readout:
    prediction: End
    target: End | None
    """None when nothing in the graph has the prediction's size."""
    task: Literal["classes", "labels", "values"]
    """Labels are several yes-or-no answers at once."""
    link: Literal["softmax", "sigmoid", "none"]
    """What turns the prediction into probabilities. With "none" it already stands for them."""
    judge: str | None = None
    """The key of the loss that reads the target."""


def readout(analysis: Analysis) -> Readout:
    prediction = analysis.prediction
    if prediction is None:
        raise UserError("The graph computes nothing yet: wire the input to a layer.")
    signal = analysis.signals[prediction]

    def fits(target: End) -> bool:
        wanted = analysis.signals.get(target)
        return wanted is not None and (wanted.size == signal.size or (signal.size, len(wanted.classes)) == (1, 2))

    judges = [key for key in analysis.losses if fits(analysis.sources[key][1])]
    judge = min(judges, key=lambda key: analysis.sources[key][0] != prediction, default=None)
    target = analysis.sources[judge][1] if judge else (analysis.input or "", "y")
    if not fits(target):
        return Readout(prediction, None, "values", "none")
    loss = analysis.types.get(judge or "")
    reads_classes = getattr(loss, "reads_classes", False)
    classes = analysis.signals[target].classes
    task: Literal["classes", "labels", "values"] = "classes" if classes else "values"
    link = getattr(loss, "link", "softmax" if classes and signal.size > 1 else "sigmoid")
    if not classes and reads_classes and link == "sigmoid" and target == (analysis.input, "y"):
        task = "labels"
    # A net with no loss yet, such as an imported one, is taken to give scores.
    scores = not signal.squash and (reads_classes or (loss is None and bool(classes)))
    return Readout(prediction, target, task, link if scores else "none", judge)  # type: ignore[arg-type]

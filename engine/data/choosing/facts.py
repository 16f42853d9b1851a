"""What the choice of a network for some data depends on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from engine.data.choosing.guesses import likely_task
from engine.data.choosing.select import select
from engine.data.progress import Progress, silent
from engine.data.read import read
from engine.data.source import TEST
from engine.ir.schema import Shape, TargetUse
from engine.nodes.source import DataSettings

Task = Literal["classes", "labels", "values"]


@dataclass(frozen=True)
class Facts:
    rows: int
    shape: Shape
    task: Task
    classes: int = 0
    generated: bool = False
    has_test: bool = False
    """The data comes with test rows of its own."""


def facts_of(written: Mapping[str, Any], progress: Progress = silent) -> Facts:
    """Raises `UserError` if nothing could train on the data with these settings."""
    settings = DataSettings.parse(written)
    source = read(settings, progress)
    selection = select(source, settings, TargetUse())
    first, *others = selection.target
    task: Task = "classes" if first.kind == "category" else "values"
    if others:
        flags = all(np.isin(column.stored[~column.gaps], (0, 1)).all() for column in selection.target)
        task = "labels" if flags and settings.task != "values" else "values"
    elif settings.task == "auto" and source.form != "generated":
        task = likely_task(first, source)
    return Facts(
        rows=len(selection),
        shape=(len(selection.features),) if selection.images is None else selection.images.shape[1:],
        task=task,
        classes=len(first.as_category(keep_strays=False).labels) if task == "classes" else 0,
        generated=source.form == "generated",
        has_test=selection.sides is not None and bool((selection.sides == TEST).any()),
    )

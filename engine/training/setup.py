"""From a graph to a run: loading its data, and deciding whether an earlier run may go on."""

from collections.abc import Callable
from dataclasses import replace

from engine.data.dataset import Dataset
from engine.data.prepare import prepare
from engine.errors import NodeError, UserError
from engine.graph.structure import Structure
from engine.ir.schema import TargetUse
from engine.training.adoption import adopted
from engine.training.state import Progress, RunState

Report = Callable[[str, float | None], None]
KEPT_SCALING = "The data is scaled as the imported net expects. Another choice of scale overrides that."


def load_data(
    structure: Structure, state: RunState | None = None, report: Report | None = None, use: TargetUse | None = None
) -> Dataset:
    """The graph's data. If it is the data of `state`, it is encoded as that run froze it."""
    if structure.data is None:
        raise structure.error(next(p for p in structure.problems if p.key == structure.input))
    settings, use, dtype = structure.data, use or structure.target_use, structure.training.dtype
    try:
        if not settings.source:
            raise UserError("Choose data to train on.")
        dataset = prepare(settings, use, dtype=dtype, progress=report)
        same = state and state.fingerprint == dataset.fingerprint
        if state and not same and (start := state.start):
            keep = settings.scale == "auto"
            encoder = adopted(start.encoder, dataset.encoder, keep_scaling=keep)
            dataset = prepare(settings, use, dtype=dtype, encoder=encoder, progress=report)
            return replace(dataset, notes=(*dataset.notes, *[KEPT_SCALING] * keep))
        if state and not state.start and state.encoder.schema.classes != dataset.schema.classes:
            return dataset  # A class has been painted in, or taken out again. The scaling is as it was.
        if state and same and state.encoder.to_json() != dataset.encoder.to_json():
            return prepare(settings, use, dtype=dtype, encoder=state.encoder, progress=report)
    except UserError as error:
        key = structure.input or ""
        raise NodeError(key, structure.graph[key].id, str(error)) from None
    return dataset


def resumable(state: RunState | None, dataset: Dataset) -> RunState | None:
    """The state to go on from, or None if the data or its split has changed, which starts a new run.

    Weights that came from elsewhere have met none of the user's rows, so they suit any data.
    """
    if state is None or not state.progress.trained:
        return None
    if not state.fingerprint:
        return replace(state, progress=Progress(trained=True))
    return state if state.fingerprint == dataset.fingerprint else None

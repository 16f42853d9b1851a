"""One loss for all candidates and folds.

A candidate's own loss would not do. Each fold standardises the target in its own way, a summed loss grows with the
fold, and a smaller `factor`, `delta` or `margin` would win without predicting any better.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.backends.array import ArrayDevice
from engine.data.encoding.encoder import Encoder
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.graph.structure import Structure
from engine.nodes.loss import Loss, ResidualLoss, SquaredLoss
from engine.training.measures import Measures, measure
from engine.training.network import Network, units_of
from engine.training.run import Run


@dataclass(frozen=True)
class Yardstick:
    losses: tuple[Loss, ...]
    """These stand in for a candidate's, in order. With none: the error rate, or for values the squared loss."""
    encoder: Encoder
    """Fitted on all rows but the test set. It only gives the unit in which a miss is counted."""

    def score(self, run: Run, rows: np.ndarray) -> Measures:
        """`measure`, with the loss that can be compared."""
        measures = measure(run.network, run.data, rows)
        assert measures is not None
        reading = run.network.readout
        if self.losses:
            loss = self._own_kind(run, rows, measures["loss"])
        elif reading.task == "values" and reading.target:
            loss = self._residual(run, rows, SquaredLoss(), (reading.prediction, reading.target))
        else:
            loss = 1 - measures["accuracy"]
        return measures | {"loss": loss}

    def _own_kind(self, run: Run, rows: np.ndarray, own: float) -> float:
        analysis = run.analysis
        if len(analysis.losses) != len(self.losses):  # A baseline, beside graphs with several losses.
            return np.nan
        pairs = dict(zip(analysis.losses, self.losses, strict=True))
        residual = {key: loss for key, loss in pairs.items() if isinstance(loss, ResidualLoss)}
        total = sum(self._residual(run, rows, loss, analysis.sources[key]) for key, loss in residual.items())
        if len(residual) == len(pairs):
            return total
        if not residual and all(analysis.types[key] == loss for key, loss in pairs.items()):
            return own
        graph = analysis.graph.copy()
        for key, loss in pairs.items():
            graph.put(replace(graph[key], settings=loss.written() | ({"factor": 0.0} if key in residual else {})))
        judge = Network(Analysis(graph, analysis.schema), run.dataset.encoder, run.device, run.store.arrays)
        return total + judge.score(run.data, rows)[0]

    def _residual(self, run: Run, rows: np.ndarray, loss: ResidualLoss, ends: Sequence[End]) -> float:
        rescale, total = self._rescale(run, ends[1]), 0.0
        algebra = ArrayDevice(np.dtype("float64")).algebra
        for parts in run.network.batches(tuple(ends), run.data, rows):
            prediction, target = (part.reshape(len(part), -1).astype(np.float64) for part in parts)
            miss = (prediction - target[:, -prediction.shape[1] :]) * rescale  # One unit for two classes: the second.
            known = {**loss.written(), "prediction": miss, "target": 0.0}
            with np.errstate(all="ignore"):
                total += float(loss.function.evaluate(algebra, *map(known.get, loss.function.parameters))[0].sum())
        return loss.factor * total / len(rows)

    def _rescale(self, run: Run, target: End) -> np.ndarray | float:
        """From the fold's unit for each value to the common one."""
        encoder, common = run.dataset.encoder, self.encoder
        scale = units_of(run.analysis, target, encoder)[1]
        if np.ndim(scale) == 0 or run.analysis.signals[target].classes:
            return 1.0
        if target[1] == "y":
            return scale / common.y_scale
        by_name = dict(zip(common.schema.features, common.x_scale.tolist(), strict=True))
        return scale / np.array([by_name.get(name, 1.0) for name in encoder.schema.features])


def common_losses(first: Structure, candidates: Sequence[Structure]) -> tuple[Loss, ...]:
    """The first graph's losses as means over rows, if every candidate has losses of the same kinds."""

    def kinds(structure: Structure) -> list[str]:
        return [structure.graph[key].type for key in structure.losses]

    if not all(key in first.types for key in first.losses):
        first = candidates[0]
    if any(kinds(candidate) != kinds(first) for candidate in candidates):
        return ()
    losses = (first.types[key] for key in first.losses)
    return tuple(loss.model_copy(update={"reduction": "mean"}) for loss in losses if isinstance(loss, Loss))

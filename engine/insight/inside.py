"""Inside one node: its weights, its values and its gradients."""

from dataclasses import dataclass, replace

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.insight import charts
from engine.insight.examples import signed
from engine.insight.probe import output_of, sample_pass, weights_of
from engine.insight.query import Context, Query
from engine.insight.replay import over_time
from engine.insight.thumbnails import weight_tiles
from engine.insight.words import number, unit_names
from engine.training.network import Network
from engine.training.run import Run

MOST_SIDE = 200
MOST_IMAGES = 64
MOST_KERNELS = 16
MOST_LINES = 16
BINS = 40


def layers_of(analysis: Analysis) -> list[str]:
    return [key for key in analysis.active if "weight" in analysis.weights.get(key, {})]


@dataclass(frozen=True)
class NodeQuery(Query):
    interval = 1 / 8
    key: str | None = None
    """With none, a likely node stands in."""
    example: int = 0
    """Which training row, for the views of a single one."""

    def port(self, analysis: Analysis) -> tuple[End, str]:
        """The port, and its node's name. The stand-in is what the last layer reads."""
        key = self.key
        if key is None and (layers := [k for k in layers_of(analysis) if analysis.sources[k]]):
            key = analysis.sources[layers[-1]][0][0]
        end = output_of(analysis, key or analysis.input)
        return end, f'"{analysis.graph[end[0]].id}"'

    def row(self, run: Run) -> np.ndarray:
        return run.dataset.train[[min(self.example, len(run.dataset.train) - 1)]]


class WeightsQuery(NodeQuery):
    def answer(self, context: Context) -> charts.Chart:
        run = context.run
        analysis, key = run.analysis, self._layer(run.analysis)
        name, weights = f'"{analysis.graph[key].id}"', weights_of(run.network, (key, "weight"))
        if tiles := weight_tiles(run, key, slice(MOST_IMAGES), 64):
            what = "filter" if weights.ndim == 4 else "unit"
            caption = f"The weights of {name}, an image for each {what}{_part(len(tiles.values), tiles.units)}."
            return charts.Sheet(caption, (what, ""), tiles.values, list(map(str, range(len(tiles.values)))))
        if weights.ndim == 4:
            shown = weights[:MOST_KERNELS, :MOST_KERNELS]
            names = [f"{unit}, channel {channel}" for unit, channel in np.ndindex(shown.shape[:2])]
            caption = f"The filters of {name}: a row each{_part(len(shown), len(weights))}, a column for each channel."
            kernels = signed(shown).reshape(-1, *shown.shape[2:])
            return charts.Sheet(caption, ("filter", ""), kernels, names, shown.shape[1])
        matrix, columns = weights.reshape(len(weights), -1), ["weight"]
        shown = matrix[:MOST_SIDE, :MOST_SIDE]
        if weights.ndim > 1:
            reads = analysis.sources[key]
            columns = unit_names(analysis, reads[0], MOST_SIDE) if reads else list(map(str, range(shown.shape[1])))
        caption = f"The weights of {name}{_part(shown.size, matrix.size)}."
        if (key, "bias") in analysis.arrays:
            shown, columns = np.c_[shown, weights_of(run.network, (key, "bias"))[:MOST_SIDE]], [*columns, "bias"]
        rows = unit_names(analysis, (key, "out"), len(shown))
        if max(map(len, columns)) > 4 and len(columns) > 4:  # Long names only fit down the side.
            return charts.Matrix(caption, ("unit", "input"), shown.T.copy(), rows, columns)
        return charts.Matrix(caption, ("input", "unit"), shown.copy(), columns, rows)

    def _layer(self, analysis: Analysis) -> str:
        """The node itself, or the nearest layer before it, or else the first."""
        layers = layers_of(analysis)
        if not layers:
            raise UserError("This network has no weights.")
        key = output_of(analysis, self.key)[0] if self.key else layers[0]
        while key not in layers and analysis.sources[key]:
            key = analysis.sources[key][0][0]
        return key if key in layers else layers[0]


def _part(shown: int, total: int) -> str:
    return "" if shown == total else f" ({shown:,} of {total:,})"


class FeatureMapsQuery(NodeQuery):
    def answer(self, context: Context) -> charts.Sheet:
        run = context.run
        analysis = run.analysis
        images = [key for key in analysis.active if len(analysis.shape(key) or ()) == 3]
        if not images:
            raise UserError("Feature maps are for networks that read images.")
        end = output_of(analysis, self.key if self.key in images else images[min(1, len(images) - 1)])
        maps = run.network.compute((end,), run.data, self.row(run))[0][0]
        shown = signed(maps[:MOST_IMAGES])
        caption = f'Each channel of "{analysis.graph[end[0]].id}"{_part(len(shown), len(maps))} for one training image.'
        return charts.Sheet(caption, ("channel", ""), shown, list(map(str, range(len(shown)))))


def histogram(values: np.ndarray, title: str, caption: str = "") -> charts.Histogram:
    finite = values[np.isfinite(values)].astype(np.float64)
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
    counts, edges = np.histogram(finite, BINS, (low - margin, high + margin))
    return charts.Histogram(caption, (title, "share (%)"), edges, 100 * counts / max(1, finite.size))


class SpreadQuery(NodeQuery):
    def answer(self, context: Context) -> list[charts.Histogram]:
        run = context.run
        (end, name), seen = self.port(run.analysis), sample_pass(run)
        values = seen.values[end].astype(np.float64)
        caption = (
            f"{name} on {len(values):,} training rows: mean {number(values.mean(), 3)}, "
            f"standard deviation {number(values.std(), 3)}, {np.mean(values == 0):.0%} zeros."
        )
        found = [histogram(values, "value", caption)]
        if end in seen.gradients:
            found.append(histogram(seen.gradients[end] * _undo_mean(run, len(values)), "gradient of a row's loss"))
        return found


def _undo_mean(run: Run, rows: int) -> int:
    losses = [run.analysis.types[key] for key in run.analysis.losses]
    return rows if losses and getattr(losses[0], "reduction", "") == "mean" else 1


class GradientSizesQuery(NodeQuery):
    interval = 1 / 4

    def answer(self, context: Context) -> charts.Bars:
        run = context.run
        seen = sample_pass(run, weights=True)
        keys = [key for key in layers_of(run.analysis) if (key, "weight") in seen.weight_gradients]
        if not keys or not run.analysis.losses:
            raise UserError("There are no gradients: that takes a layer with weights and a loss.")
        rows = len(seen.values[keys[0], "out"])
        series = {
            "of its weights": [_rms(seen.weight_gradients[key, "weight"]) for key in keys],
            "of its output, for one row": [_rms(seen.gradients[key, "out"]) * _undo_mean(run, rows) for key in keys],
        }
        caption = f"Each layer's gradient on {rows:,} training rows, from the input's end to the loss's."
        names = [run.analysis.graph[key].id for key in keys]
        return charts.Bars(
            caption, ("root mean square", "layer"), names, {n: np.array(v) for n, v in series.items()}, True
        )


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.einsum("i,i", values.ravel(), values.ravel(), dtype=np.float64) / values.size))


class ValuesOverTimeQuery(NodeQuery):
    interval = 1 / 4

    def answer(self, context: Context) -> charts.Lines:
        run = context.run
        (end, name), row = self.port(run.analysis), self.row(run)
        if self.key is None and end[0] == run.analysis.input and (layers := layers_of(run.analysis)):
            end, name = replace(self, key=layers[-1]).port(run.analysis)  # The data never changes.
        maps = len(run.analysis.signals[end].shape) == 3

        def measure(network: Network) -> np.ndarray:
            if end[0] not in network.analysis.active:
                return np.empty(0)
            values = network.compute((end,), run.data, row)[0][0]
            return (values.mean(axis=(1, 2)) if values.ndim == 3 else values.ravel())[:MOST_LINES]

        epochs, values = over_time(context, self, measure)
        names = [f"unit {unit}" if unit.isdecimal() else unit for unit in unit_names(run.analysis, end, MOST_LINES)]
        if maps:
            names = [f"channel {channel}" for channel in range(values.shape[1])]
        caption = f"The {'mean of each map' if maps else 'values'} of {name} for one training row, as it learned."
        return charts.Lines(caption, ("epoch", "value"), epochs, dict(zip(names, values.T, strict=True)))

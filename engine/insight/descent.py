"""The loss over two chosen weights, with the path that descent took across it."""

from dataclasses import dataclass

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.insight import charts
from engine.insight.archive import Moment
from engine.insight.plane import sample
from engine.insight.probe import kept, now, rows_within, weights_of
from engine.insight.query import Context, Query
from engine.insight.timeline import earlier_records
from engine.insight.words import index_text, unit_names
from engine.program.lowering import Slot, array_name, strengths
from engine.training.network import Network
from engine.training.run import Run

Weight = tuple[Slot, int]
"""An array, and a flat place in it."""
SIDE, FINE_SIDE = 21, 321
MULTIPLY_ADDS = 1e9
MOST_ROWS, LEAST_ROWS = 500, 16
MOST_CHOICES = 40
"""Of each array."""
ESCAPE = 30
"""A path whose last move is this many times its first is diverging. It is cut, so that its start stays in view."""


@dataclass(frozen=True)
class Contours(charts.Chart):
    choices: dict[Weight, str]
    chosen: tuple[Weight, Weight]
    ticks: np.ndarray
    """[2, SIDE]"""
    losses: np.ndarray
    """[up, across]"""
    fine: np.ndarray
    """The same, interpolated for drawing."""
    paths: dict[str, np.ndarray]
    """Each [points, 2]. The last is this run's."""


def weight_choices(analysis: Analysis) -> dict[Weight, str]:
    choices = {}
    for slot, weight in analysis.arrays.items():
        reads = analysis.sources[slot[0]]
        named = len(weight.shape) == 2 and weight.shape[0] == 1 and analysis.signals[reads[0]].names
        inputs = unit_names(analysis, reads[0], MOST_CHOICES) if named else None
        for place in range(min(MOST_CHOICES, weight.size) if weight.role == "parameter" else 0):
            index = f" for {inputs[place]}" if inputs else index_text(weight.shape, place)
            choices[slot, place] = f"{analysis.graph[slot[0]].id} {slot[1]}{index}"
    return choices


def _path(run: Run, moments: list[Moment], chosen: tuple[Weight, Weight]) -> list[list[float]]:
    shapes = {array_name(slot): run.analysis.arrays[slot].shape for slot, _ in chosen}
    held = (moment.state.arrays for moment in moments)
    fitting = [arrays for arrays in held if all(np.shape(arrays.get(n, 0)) == shape for n, shape in shapes.items())]
    return [[arrays[array_name(slot)].flat[place] for slot, place in chosen] for arrays in fitting]


def _until_escape(path: np.ndarray) -> np.ndarray:
    sizes = np.abs(path).max(axis=1)
    moves = np.linalg.norm(np.diff(path, axis=0), axis=1)
    # A long walk to a far minimum is no escape: in one, the moves themselves grow without end.
    if len(moves) < 2 or not moves[-1] > ESCAPE * max(moves[0], 1):
        return path
    return path[: max(3, np.argmax(sizes > 3 * max(sizes[0], moves[0], 1)))]


def _ticks(places: np.ndarray) -> np.ndarray:
    """Centred on where descent ended, square, and rounded so that the frame does not shake as the path grows."""
    reach = max(1.25 * np.abs(places - places[-1]).max(), 0.5)
    reach = 1.5 ** np.ceil(np.log(reach) / np.log(1.5))
    centre = np.round(places[-1] / reach * 8) * reach / 8
    return centre[:, None] + np.linspace(-reach, reach, SIDE)


@dataclass(frozen=True)
class ContoursQuery(Query):
    interval = 1 / 6
    across: Weight | None = None
    up: Weight | None = None

    def answer(self, context: Context) -> Contours:
        run = context.run
        choices = kept(run, "weight choices", lambda: weight_choices(run.analysis))
        if len(choices) < 2 or not run.analysis.losses:
            raise UserError("Contours need a loss and at least two weights.")
        affordable = rows_within(run.analysis, MULTIPLY_ADDS / SIDE**2)
        if affordable < LEAST_ROWS:
            raise UserError("Contours are for small networks: this one would take too long to map.")
        across = self.across if self.across and self.across in choices else next(w for w in choices if w != self.up)
        up = (
            self.up if self.up and self.up in choices and self.up != across else next(w for w in choices if w != across)
        )
        chosen, rows = (across, up), sample(run.dataset.train, min(MOST_ROWS, affordable))
        here = [weights_of(run.network, slot).flat[place] for slot, place in chosen]
        walks = {f"run {record.number}": _path(run, record.moments, chosen) for record in earlier_records(context)}
        walks["this run"] = [*_path(run, context.archive.before(run), chosen), here]
        paths = {name: _until_escape(np.array(walk, np.float64)) for name, walk in walks.items() if walk}
        ticks = _ticks(np.vstack(list(paths.values())))
        alone = run.analysis.total_parameters == 2
        stamp = chosen, ticks.tobytes(), None if alone else now(run)
        losses = kept(run, "contours", lambda: _losses(run, chosen, ticks, rows), stamp)
        caption = f"The loss, with any penalty, on {len(rows):,} training rows"
        caption += "." if alone else ". A slice: the other weights stay as they are now."
        if len(paths["this run"]) < len(walks["this run"]):
            caption += " This run diverges: only its first steps are drawn."
        return Contours(
            caption, (choices[across], choices[up]), choices, chosen, ticks, losses, _refined(losses), paths
        )


def _refined(losses: np.ndarray) -> np.ndarray:
    from scipy.interpolate import RectBivariateSpline

    finite = np.isfinite(losses)
    coarse, fine = np.linspace(0, 1, SIDE), np.linspace(0, 1, FINE_SIDE)
    spline = RectBivariateSpline(coarse, coarse, np.where(finite, losses, losses[finite].max(initial=0)))
    return spline(fine, fine).astype(np.float32)


def _losses(run: Run, chosen: tuple[Weight, Weight], ticks: np.ndarray, rows: np.ndarray) -> np.ndarray:
    analysis, device = run.analysis, run.device
    arrays = {array_name(slot): weights_of(run.network, slot) for slot in analysis.arrays}
    copy = kept(run, "scratch network", lambda: Network.load(analysis, run.dataset.encoder, device, arrays))
    for name in arrays:
        copy.state[name][...] = run.network.state[name]

    def penalty(slot: Slot, values: np.ndarray) -> np.ndarray:
        l1, l2 = strengths(analysis, slot)
        return l1 * np.abs(values) + l2 * np.square(values, dtype=np.float64)

    losses = np.full((SIDE, SIDE), sum(penalty(slot, arrays[array_name(slot)]).sum() for slot in analysis.arrays))
    for (slot, place), values in zip(chosen, np.meshgrid(*ticks), strict=True):
        losses += penalty(slot, values) - penalty(slot, arrays[array_name(slot)].flat[place])
    flats = [copy.state[array_name(slot)].reshape(-1) for slot, _ in chosen]
    for up, across in np.ndindex(SIDE, SIDE):
        flats[0][chosen[0][1]], flats[1][chosen[1][1]] = ticks[0, across], ticks[1, up]
        losses[up, across] += copy.score(run.data, rows)[0]
    return losses

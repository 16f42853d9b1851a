"""Scores to hand on: beside the constant guess, with an interval, and with a word on how far to trust them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.backends.base import Rows
from engine.data.choosing.select import select
from engine.data.dataset import Dataset
from engine.data.encoding.encode import Reading, encode_file
from engine.data.encoding.row_warnings import MOST_CAUSES, commonest_causes
from engine.data.prepare import plan
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.words import quote, rounded_text
from engine.errors import UserError
from engine.insight.origin import Origin, find_origin
from engine.insight.overlap import in_groups, overlap
from engine.insight.plane import sample
from engine.training.answers import decisions, in_user_units
from engine.training.measures import Measures, confusion, measure
from engine.training.network import Network
from engine.training.state import RunState

Interval = tuple[float, float]
RESAMPLES = 1000
MOST_UNITS = 2000
"""More rows or groups are resampled in this many random bundles, which leaves the spread of a mean as it is."""
MOST_PAIRS = 600
_Z = 1.959964
"""95% of a normal distribution lies within this many standard deviations."""


@dataclass(frozen=True)
class Score:
    name: str
    value: float
    baseline: float
    interval: Interval | None = None

    def text(self, value: float) -> str:
        if not np.isfinite(value):
            return "–"
        if self.name == "R²":
            return f"{value:z.3f}"
        return f"{value:.1%}" if "ccuracy" in self.name else rounded_text(value)

    @property
    def cells(self) -> tuple[str, str, str]:
        """The score, its interval and the constant guess's score."""
        return self.text(self.value), " to ".join(map(self.text, self.interval or ())), self.text(self.baseline)


@dataclass(frozen=True)
class Scored:
    title: str
    measures: Measures
    scores: list[Score]
    """The first is the headline."""
    confusion: np.ndarray | None = None
    pairs: np.ndarray | None = None
    """For values: `[rows, (true, predicted)]` of the first target, for some of the rows."""
    caveat: str = ""
    """Why the score is likely, or if `unchecked` liable, to be better than that of new rows."""
    notes: tuple[str, ...] = ()
    overlap: dict[str, int] | None = None
    """For a file: how many of its rows the model has met, by split. None if that could not be checked."""
    unchecked: bool = False
    """It is a file, and the training data or its groups were not found."""


def wilson(share: float, rows: int) -> Interval:
    """The 95% interval of a proportion, which stays sensible at 0 and 1."""
    pull = _Z**2 / rows
    reach = _Z * np.sqrt(share * (1 - share) / rows + pull / (4 * rows))
    return max(0, (share + pull / 2 - reach) / (1 + pull)), min(1, (share + pull / 2 + reach) / (1 + pull))


def resampled_means(terms: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """`[RESAMPLES, terms]`: the means of the rows' terms when the rows, or whole groups, are drawn again."""
    random = np.random.default_rng(0)
    units = np.arange(len(terms)) if groups is None else np.unique(groups, return_inverse=True)[1]
    units = random.permutation(units.max() + 1)[units] % MOST_UNITS
    sums = np.stack([np.bincount(units, term) for term in (*terms.T, np.ones(len(terms)))], axis=1)
    totals = random.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES) @ sums
    return totals[:, :-1] / totals[:, -1:]


def _middle(draws: np.ndarray) -> Interval | None:
    """None where resampling shows no spread, as with a single group: that is ignorance, not certainty."""
    low, high = np.percentile(draws, (2.5, 97.5))
    return (float(low), float(high)) if np.isfinite(low) and high - low > 1e-12 * abs(high) else None


def score(
    title: str,
    network: Network,
    data: Rows,
    order: np.ndarray,
    baseline: tuple[float, ...],
    groups: np.ndarray | None = None,
) -> Scored:
    """`groups` has a number for each row of `order`, where rows are related."""
    measures, reading = measure(network, data, order, baseline), network.readout
    if measures is None:
        raise UserError(f"{title} has no labelled rows.")
    if reading.target is None:
        return Scored(title, measures, [Score("Loss", measures["loss"], np.nan)])
    with np.errstate(all="ignore"):
        if reading.task == "classes" and groups is None:
            interval: Interval | None = wilson(measures["accuracy"], len(order))
        else:
            batches = network.batches((reading.prediction, reading.target), data, order)
            terms = np.concatenate([_terms(network, *batch) for batch in batches])
            if reading.task == "values":
                return _of_values(title, measures, terms, groups, network.analysis.signals[reading.target].size == 1)
            interval = _middle(resampled_means(terms, groups)[:, 0])
    scores = [Score("Accuracy", measures["accuracy"], measures["baseline"]["accuracy"], interval)]
    if reading.task == "labels":
        return Scored(title, measures, scores)
    counts = confusion(network, data, order)
    scores.append(Score("Balanced accuracy", measures["balanced_accuracy"], 1 / np.count_nonzero(counts.sum(axis=1))))
    return Scored(title, measures, scores, confusion=counts)


def _terms(network: Network, raw: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each row, the share that is right or else: squared miss, miss, the first true value and its prediction."""
    reading, truth = network.readout, in_user_units(network, target)
    if reading.task == "classes":
        return (decisions(reading, raw) == truth.argmax(axis=1))[:, None].astype(np.float64)
    if reading.task == "labels":
        return (decisions(reading, raw) == (truth > 0.5)).mean(axis=1, keepdims=True)
    predicted = in_user_units(network, raw)
    miss = predicted - truth
    return np.stack([(miss**2).mean(axis=1), abs(miss).mean(axis=1), truth[:, 0], predicted[:, 0]], axis=1)


def _of_values(title: str, measures: Measures, terms: np.ndarray, groups: np.ndarray | None, single: bool) -> Scored:
    centred, guess = terms[:, 2] - terms[:, 2].mean(), measures["baseline"]
    squared, absolute, mean, power = resampled_means(np.column_stack([terms[:, :2], centred, centred**2]), groups).T
    scores = [
        Score("R²", measures["r2"], guess["r2"], _middle(1 - squared / (power - mean**2)) if single else None),
        Score("RMS error", measures["mse"] ** 0.5, guess["mse"] ** 0.5, _middle(squared**0.5)),
        Score("Mean absolute error", measures["mae"], guess["mae"], _middle(absolute)),
    ]
    return Scored(title, measures, scores, pairs=terms[sample(np.arange(len(terms)), MOST_PAIRS), 2:])


def score_splits(network: Network, origin: Origin, state: RunState, progress: Progress) -> list[Scored]:
    analysis, dataset = network.analysis, origin.dataset
    data, settings, steering = network.rows(dataset.x, dataset.y), analysis.data, []
    groups = plan(settings, analysis.target_use, source=origin.source).groups if settings and settings.group else None
    if analysis.training.patience:
        steering.append("early stopping")
    if state.progress.history.marks:
        steering.append("edits made while training")
    splits = (
        ("Training", dataset.train, "The model learned from these rows."),
        ("Validation", dataset.validation, f"These rows steered {' and '.join(steering)}." * bool(steering)),
        ("Test", dataset.test, ""),
    )
    scores = []
    for title, rows, caveat in splits:
        if len(rows):
            progress(f"Scoring the {title.lower()} rows", None)
            # Painted points come after the file's rows, and belong to no group.
            related = None if groups is None else np.append(groups, -1 - np.arange(len(dataset.x) - len(groups)))[rows]
            scores.append(replace(score(title, network, data, rows, state.baseline, related), caveat=caveat))
    return scores


def score_file(
    network: Network,
    state: RunState,
    path: Path,
    progress: Progress,
    reading: Reading,
    *,
    loaded: Dataset | None = None,
    asking: bool = False,
) -> tuple[Scored, Origin | None]:
    """The score, which tells of rows that the model has learned from, and the training data if it was found."""
    encoder, dtype = network.encoder, network.device.dtype
    labelled = encoder.schema.y_shape is not None
    group = _group_name(network)
    encoded = encode_file(
        encoder, path, labelled=labelled, dtype=dtype, progress=progress, reading=reading, asking=asking, group=group
    )
    progress("Scoring", None)
    title = f"{path.name}, sheet {reading['sheet']}" if reading.get("sheet") else path.name
    scored = score(title, network, network.rows(encoded.x, encoded.y), np.arange(len(encoded.x)), state.baseline)
    scored = replace(scored, notes=(*commonest_causes(encoded.causes, MOST_CAUSES), *encoded.notes))
    if (origin := find_origin(network.analysis, state, progress, path, loaded)) is None:
        why = "its training data is gone or has changed" if state.fingerprint else "it was trained elsewhere"
        caveat = f"The model may have learned from these rows: {why}, so that cannot be checked."
        return replace(scored, caveat=caveat, unchecked=True), None
    progress("Looking for training rows", None)
    seen = overlap(encoded.x, origin.dataset)
    if group and encoded.groups and origin.source:
        seen["group"] = in_groups(encoded.groups, _trained_groups(network, origin.source, origin.dataset))
    if not (caveat := _overlap_text(seen, len(encoded.x), group)) and group and "group" not in seen:
        caveat = f"These rows may be related to training rows: without {quote(group)}, that cannot be checked."
        scored = replace(scored, unchecked=True)
    return replace(scored, caveat=caveat, overlap=seen), origin


def _group_name(network: Network) -> str | None:
    """As the training table spells it, where the setting gives its place."""
    name, layout = network.analysis.data.group if network.analysis.data else None, network.encoder.layout
    by_place = {str(place): known for place, known in enumerate(layout, 1)}
    return name if not name or name in layout else by_place.get(name, name)


def _trained_groups(network: Network, source: Source, dataset: Dataset) -> list[str]:
    assert network.analysis.data is not None
    group = select(source, network.analysis.data, network.analysis.target_use).group
    assert group is not None
    rows = dataset.served()[0]
    codes = np.unique(group.stored[rows[rows < len(group)]])
    return [group.labels[code] for code in codes[codes >= 0]]


def _overlap_text(seen: dict[str, int], rows: int, group: str | None) -> str:
    likeness = {side: f"features as a {side}" for side in seen} | {"group": f"{quote(group or '')} as a training"}
    for side in sorted(seen, key=lambda side: side == "validation"):
        if total := seen[side]:
            subject = f"{total:,} of these {rows:,} rows" if rows > 1 else "This row"
            return f"{subject} {'has' if total == 1 else 'have'} the same {likeness[side]} row."
    return ""

"""Findings in the training rows."""

from collections.abc import Iterator

import numpy as np

from engine.data.builtin import BUILTIN
from engine.data.dataset import Dataset
from engine.graph.analysis import Analysis
from engine.insight.checks.finding import Finding, Fix
from engine.insight.plane import sample
from engine.nodes.class_losses import CrossEntropy

LARGE = 20
"""A feature's root mean square above which it swamps weights that start near 1."""
UNEVEN = 100
IMBALANCE = 5
LEAK = 0.98
"""The share of a class target that one column has to explain."""
VALUE_LEAK = 0.998
LEAST_ROWS = 30
MOST_CELLS = 500_000


def _readers(analysis: Analysis) -> list[str]:
    return [key for key in analysis.active if (analysis.input, "x") in analysis.sources[key]]


def _features_in_use(analysis: Analysis, dataset: Dataset) -> list[int]:
    readers, features = _readers(analysis), dataset.schema.features
    if any(analysis.graph[key].type != "select" or (key, "out") not in analysis.signals for key in readers):
        return list(range(dataset.schema.x_shape[0]))
    chosen = {name for key in readers for name in analysis.signals[key, "out"].names}
    return [place for place, name in enumerate(features) if name in chosen]


def _training_sample(dataset: Dataset) -> np.ndarray:
    return sample(dataset.train, int(np.clip(MOST_CELLS // dataset.x[0].size, 8, 2000)))


def unscaled_inputs(analysis: Analysis, dataset: Dataset) -> Iterator[Finding]:
    schema, graph = dataset.schema, analysis.graph
    rescaled = all(graph[key].type in ("batch_norm", "scale", "log") for key in _readers(analysis))
    solved = analysis.training.optimizer == "normal_equations"
    if rescaled or solved or not analysis.data or analysis.data.scale == "standardize":
        return
    x = dataset.x[_training_sample(dataset)].astype(np.float64)
    advice = "which makes training slow or unstable"
    if len(schema.x_shape) == 3:
        x = (x - dataset.encoder.x_center) / dataset.encoder.x_scale
        if np.sqrt(np.mean(x**2)) <= LARGE:
            return
        message = f"The pixels run up to {np.abs(x).max():,.0f}, {advice}: bring them to a range near 1."
    else:
        used = _features_in_use(analysis, dataset)
        if analysis.data.scale != "none" or not used:
            return
        x, names = x[:, used], [schema.features[place] if schema.features else str(place) for place in used]
        sizes, spreads = np.sqrt(np.mean(x**2, axis=0)), x.std(axis=0)
        numeric = np.flatnonzero((spreads > 0) & ~np.isin(x, (0, 1)).all(axis=0))
        if sizes.max() > LARGE:
            column = x[:, sizes.argmax()]
            span = f"{column.min():,.6g} to {column.max():,.6g}"
            message = f'"{names[sizes.argmax()]}" runs from {span} and is not scaled, {advice}.'
        elif len(numeric) and spreads[numeric].max() > UNEVEN * spreads[numeric].min():
            wide, narrow = (numeric[pick(spreads[numeric])] for pick in (np.argmax, np.argmin))
            ratio = spreads[wide] / spreads[narrow]
            message = f'"{names[wide]}" varies {ratio:,.0f} times as much as "{names[narrow]}", {advice}.'
        else:
            return
    fix = Fix("Standardise the inputs", {analysis.input or "": {"scale": "standardize"}}, restart=True)
    yield Finding("unscaled_inputs", analysis.input, message, fix)


def imbalance(analysis: Analysis, dataset: Dataset) -> Iterator[Finding]:
    schema, counts = dataset.schema, np.array(dataset.schema.class_counts)
    judges = [key for key in analysis.losses if analysis.sources[key][1] == (analysis.input, "y")]
    if not counts.any() or any(getattr(analysis.types.get(key), "class_weight", None) for key in judges):
        return
    common, rare = counts.argmax(), np.where(counts > 0, counts, counts.sum()).argmin()
    # With many classes some are bound to be rare, which only misleads if one of them dominates.
    if counts[common] < IMBALANCE * counts[rare] or counts[common] < 0.4 * counts.sum():
        return
    weighable = {
        key: {"class_weight": "balanced"} for key in judges if isinstance(analysis.types.get(key), CrossEntropy)
    }
    message = (
        f'{counts[common] / counts.sum():.0%} of the training rows are "{schema.classes[common]}" and only '
        f'{counts[rare]:,} {"is" if counts[rare] == 1 else "are"} "{schema.classes[rare]}", so accuracy flatters: '
        "look at each class's recall."
    )
    yield Finding("imbalanced", analysis.input, message, Fix("Balance the classes", weighable) if weighable else None)


def leaking_columns(analysis: Analysis, dataset: Dataset) -> Iterator[Finding]:
    """A column that is the target in disguise. Data that is merely easy has other columns that do nearly as well."""
    schema, settings = dataset.schema, analysis.data
    builtin = BUILTIN.get(settings.source) if settings else None
    if dataset.y is None or settings is None or not schema.columns or (builtin and builtin.kind == "generated"):
        return
    rows = _training_sample(dataset)
    rows = np.random.default_rng(0).permutation(rows)  # Ties must not keep a file's order by class.
    y = dataset.y[rows].reshape(len(rows), -1)
    places: dict[str, list[int]] = {}
    for place in _features_in_use(analysis, dataset):
        places.setdefault(schema.columns[place], []).append(place)
    if len(rows) < LEAST_ROWS or len(places) < 2 or y.shape[1] > 1 or np.ptp(y) == 0:
        return
    x, y = dataset.x[rows].astype(np.float64), y[:, 0]
    columns = {name: _as_number(x[:, group], y) for name, group in places.items()}
    explained = {name: (_separation if schema.classes else _fit)(column, y) for name, column in columns.items()}
    best, second = sorted(explained, key=explained.__getitem__, reverse=True)[:2]
    if schema.classes:
        copies = _fit(_as_number(y[:, None] == np.unique(y), columns[best]), columns[best]) >= LEAK
        leaks = explained[best] >= LEAK and (copies or (len(places) > 2 and explained[second] < 0.6))
    else:
        leaks = explained[best] >= VALUE_LEAK
    if leaks:
        changes = {"ignore": [*(settings.ignore or ()), best]}
        if settings.features:
            changes = {"features": [name for name in settings.features if name != best]}
        message = (
            f'The column "{best}" gives the target away by itself: leave it out, unless it will really be known '
            "when you predict."
        )
        yield Finding(
            "target_leak", analysis.input, message, Fix("Leave the column out", {analysis.input or "": changes})
        )


def _as_number(features: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A category becomes the mean of `y` over its rows. With too few rows for each, that would be `y` itself."""
    if features.shape[1] == 1:
        return features[:, 0]
    counts = features.sum(axis=0)
    return features @ np.where(counts >= 3, y @ features / np.maximum(counts, 1), y.mean())


def _fit(column: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(column, y)[0, 1] ** 2) if np.ptp(column) > 0 else 0.0


def _separation(column: np.ndarray, classes: np.ndarray) -> float:
    """1 if sorting by the column sorts the classes, and near 0 if neighbours differ as often as by chance."""
    shares = np.unique(classes, return_counts=True)[1] / len(classes)
    changes = np.count_nonzero(np.diff(classes[np.argsort(column, kind="stable")])) - (len(shares) - 1)
    by_chance = len(classes) * (1 - (shares**2).sum())
    return float(1 - changes / by_chance) if by_chance >= 8 else 0.0

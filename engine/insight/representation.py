"""The data as a node represents it: as a table, a scatter plot and a clustering tree."""

from dataclasses import dataclass

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import End
from engine.insight import charts
from engine.insight.examples import cells
from engine.insight.inside import MOST_SIDE, NodeQuery
from engine.insight.plane import sample
from engine.insight.probe import kept, sample_size
from engine.insight.query import Context
from engine.insight.words import unit_names
from engine.training.run import Run

MOST_LEAVES = 24


@dataclass(frozen=True)
class Representation:
    values: np.ndarray
    names: list[str]
    classes: np.ndarray | None


def representation(run: Run, end: End) -> Representation:
    """Training rows at a port. Rows that the node cannot tell apart appear once, named by what they share."""
    dataset = run.dataset
    rows = sample(dataset.train, max(MOST_LEAVES, 2 * sample_size(run.analysis)))
    values = run.network.compute((end,), run.data, rows)[0].reshape(len(rows), -1).astype(np.float64)
    if not (np.abs(values) < 1e100).all():
        raise UserError("The values here are too large to draw, or are not numbers.")
    kept_rows, names = kept(run, "row names", lambda: _name_rows(run, end, rows), end)
    classes = dataset.y[rows[kept_rows]] if dataset.schema.classes and dataset.y is not None else None
    return Representation(values[kept_rows], names, classes)


def _name_rows(run: Run, end: End, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    dataset, schema = run.dataset, run.dataset.schema
    read = _columns_behind(run.analysis, end)
    codings = [coding for coding in dataset.encoder.inputs if coding.name in read]
    if 0 < len(codings) <= 3 and all(coding.kind == "category" for coding in codings):
        columns = cells(dataset, rows, len(dataset.encoder.inputs))
        names = [", ".join(parts) for parts in zip(*(columns[coding.name] for coding in codings), strict=True)]
        first = {name: place for place, name in reversed(list(enumerate(names)))}
        places = np.sort(list(first.values()))
        return places, [names[place] for place in places]
    x = dataset.x[rows]
    if schema.features and np.isin(x, (0, 1)).all() and (x.sum(axis=1) == 1).all():
        names = [schema.features[hot] for hot in x.argmax(axis=1)]
    elif len(schema.features) in (2, 3) and len(np.unique(x, axis=0)) == len(x) and np.isin(x, (0, 1)).all():
        names = [f"x = ({', '.join(f'{value:g}' for value in row)})" for row in x]  # A truth table.
    elif schema.classes and dataset.y is not None:
        names = [f"row {row + 1} ({schema.classes[dataset.y[row]]})" for row in rows]
    else:
        names = [f"row {row + 1}" for row in rows]
    return np.arange(len(rows)), names


def _columns_behind(analysis: Analysis, end: End) -> set[str]:
    columns, waiting, met = set[str](), [end], {end}
    while waiting:
        end = waiting.pop()
        columns.update(named := analysis.signals[end].columns)
        fresh = set() if named else set(analysis.sources[end[0]]) - met
        waiting += fresh
        met |= fresh
    return columns


class TableQuery(NodeQuery):
    def answer(self, context: Context) -> charts.Matrix:
        run = context.run
        end, name = self.port(run.analysis)
        found = representation(run, end)
        order = np.arange(len(found.names)) if found.classes is None else np.argsort(found.classes, kind="stable")
        order = sample(order, MOST_LEAVES)
        units = unit_names(run.analysis, end, MOST_SIDE)
        which = "values" if found.values.shape[1] <= MOST_SIDE else f"first {MOST_SIDE} values"
        caption = f"The {which} of {name} for {len(order)} training rows."
        return charts.Matrix(
            caption, ("unit", ""), found.values[order, :MOST_SIDE], units, [found.names[i] for i in order]
        )


class ScatterQuery(NodeQuery):
    def answer(self, context: Context) -> charts.Scatter:
        run = context.run
        end, name = self.port(run.analysis)
        found, caption = representation(run, end), f"The training rows as {name} sees them"
        values, rows = found.values, len(found.names)
        titles = [unit if not unit.isdecimal() else f"unit {unit}" for unit in unit_names(run.analysis, end, 2)]
        if values.shape[1] == 1:
            values, titles = np.c_[values, np.arange(rows)], [*titles, "row"]
        elif values.shape[1] > 2:
            values, share = _principal(values, kept(run, "principal", list, end))
            titles = ["first principal component", "second principal component"]
            caption += f", along the two directions that hold {share:.0%} of the variance"
        groups = np.zeros(rows, int) if found.classes is None else found.classes
        legend = run.dataset.schema.classes or ("training",)
        labelled = rows <= MOST_LEAVES and not found.names[0].startswith("row ")
        return charts.Scatter(
            caption + ".", (titles[0], titles[1]), values, groups, legend, found.names, None, labelled
        )


def _principal(values: np.ndarray, earlier: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """A component's sign is arbitrary, so it is taken from the frame before, to keep the picture from flipping."""
    centred = values - values.mean(axis=0)
    wide = centred.shape[1] > len(centred) > 1
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    top, vectors = variances[:-3:-1].clip(0), vectors[:, :-3:-1]
    places = vectors * np.sqrt(top) if wide else centred @ vectors
    if earlier:
        places = places * np.where((places * earlier[0]).sum(axis=0) < 0, -1, 1)
    earlier[:] = [places]
    return places, float(top.sum() / (variances.sum() or 1))


class TreeQuery(NodeQuery):
    interval = 1 / 3

    def answer(self, context: Context) -> charts.Tree:
        from scipy.cluster import hierarchy

        run = context.run
        end, name = self.port(run.analysis)
        found, classes = representation(run, end), run.dataset.schema.classes
        chosen = sample(np.arange(len(found.names)), MOST_LEAVES)
        values, names, what = found.values[chosen], [found.names[i] for i in chosen], "training rows"
        if len(found.names) > MOST_LEAVES and found.classes is not None and 3 < len(classes) <= MOST_LEAVES:
            present = np.unique(found.classes)
            values = np.array([found.values[found.classes == each].mean(axis=0) for each in present])
            names, what = [classes[each] for each in present], "the classes' means"
        if len(names) < 2:
            raise UserError("A tree needs at least two different rows.")
        tree = hierarchy.dendrogram(hierarchy.linkage(values, "average"), no_plot=True)
        caption = f"How {name} groups {what}: the nearest join first."
        leaves, places = [names[leaf] for leaf in tree["leaves"]], (np.array(tree["icoord"]) - 5) / 10
        return charts.Tree(caption, ("mean distance", ""), leaves, np.array(tree["dcoord"]), places)

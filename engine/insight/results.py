"""Where the network is right and wrong: confusion, mistakes, residuals, and the error of each output."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.readout import readout
from engine.insight import charts
from engine.insight.examples import cells, file_names, pictures, texts, to_pictures
from engine.insight.plane import sample
from engine.insight.probe import kept, now, rows_within
from engine.insight.query import Context, Query
from engine.insight.replay import over_time
from engine.insight.words import number, unit_names
from engine.training.answers import decisions, in_user_units, probabilities
from engine.training.network import Network
from engine.training.predictions import Columns
from engine.training.run import Run

Split = Literal["training", "validation", "test"]
MULTIPLY_ADDS = 2e10
MOST_VALUES = 4_000_000
"""Where a whole split would take more work or hold more predicted values than these, a part of it stands in."""
REPLAY_MULTIPLY_ADDS, REPLAY_VALUES = 5e7, 20_000
MOST_EXAMPLES = 60
MOST_POINTS = 1500
MOST_CLASSES = 100
MOST_OUTPUTS = 40
MOST_LINES = 16


@dataclass(frozen=True)
class Outcomes:
    rows: np.ndarray
    truth: np.ndarray
    guess: np.ndarray
    """Both [rows] of class numbers, or [rows, outputs] of 0 and 1 or of values in the user's units."""
    chances: np.ndarray | None


def outcomes(network: Network, run: Run, rows: np.ndarray) -> Outcomes:
    reading = network.readout
    if reading.target is None:
        raise UserError(run.obstacle or "The network's output does not have the target's size, so it cannot be scored.")
    raw, target = network.compute((reading.prediction, reading.target), run.data, rows)
    if reading.task == "values":
        return Outcomes(rows, in_user_units(network, target), in_user_units(network, raw), None)
    truth = target.argmax(axis=1) if reading.task == "classes" else (target.reshape(len(rows), -1) > 0.5).astype(int)
    return Outcomes(rows, truth, decisions(reading, raw), probabilities(reading, raw))


@dataclass(frozen=True)
class SplitQuery(Query):
    interval = 1 / 5
    split: Split = "validation"
    """An empty split gives way to the training rows."""
    output: int = 0
    """Of several labels or values."""

    def rows(self, run: Run, multiply_adds: float = MULTIPLY_ADDS, values: int = MOST_VALUES) -> tuple[np.ndarray, str]:
        """The rows, and words for them."""
        splits = {"training": run.dataset.train, "validation": run.dataset.validation, "test": run.dataset.test}
        name = self.split if len(splits[self.split]) else "training"
        width = run.analysis.signals[run.network.readout.prediction].size
        rows = sample(splits[name], max(8, min(rows_within(run.analysis, multiply_adds), values // width)))
        part = "" if len(rows) == len(splits[name]) else f" of the {len(splits[name]):,}"
        return rows, f"{len(rows):,}{part} {name} rows"

    def outcomes(self, run: Run) -> tuple[Outcomes, str]:
        rows, words = self.rows(run)
        return kept(run, "outcomes", lambda: outcomes(run.network, run, rows), (now(run), self.split)), words

    def output_name(self, run: Run) -> tuple[int, str]:
        names = output_names(run.analysis, self.output + 1)
        return len(names) - 1, names[-1]

    def classes(self, run: Run, found: Outcomes) -> tuple[Outcomes, tuple[str, ...]]:
        """One label of several counts as two classes."""
        if found.chances is None:
            raise UserError("This is for classes. For values, see predicted against actual.")
        if found.truth.ndim == 1:
            return found, run.dataset.schema.classes
        place, name = self.output_name(run)
        chances = np.c_[1 - found.chances[:, place], found.chances[:, place]]
        return Outcomes(found.rows, found.truth[:, place], found.guess[:, place], chances), (f"not {name}", name)


def output_names(analysis: Analysis, most: int) -> list[str]:
    reading = readout(analysis)
    names = unit_names(analysis, reading.target or reading.prediction, most)
    return names if reading.task == "classes" else [f"output {name}" if name.isdecimal() else name for name in names]


@dataclass(frozen=True)
class Confusion(charts.Chart):
    classes: tuple[str, ...]
    counts: np.ndarray
    """A row for each true class, and a column for each predicted one."""
    precision: np.ndarray
    recall: np.ndarray


class ConfusionQuery(SplitQuery):
    def answer(self, context: Context) -> Confusion:
        found, words = self.outcomes(context.run)
        found, classes = self.classes(context.run, found)
        if len(classes) > MOST_CLASSES:
            raise UserError(f"A confusion matrix is drawn for up to {MOST_CLASSES} classes. See the worst mistakes.")
        counts = np.bincount(found.truth * len(classes) + found.guess, minlength=len(classes) ** 2)
        counts = counts.reshape(len(classes), -1)
        with np.errstate(invalid="ignore"):
            precision, recall = (np.diag(counts) / counts.sum(axis=axis) for axis in (0, 1))
        wrong = len(found.rows) - np.trace(counts)
        caption = f"{wrong:,} wrong in {words}: {1 - wrong / len(found.rows):.1%} right. Click a cell to see its rows."
        return Confusion(caption, ("predicted", "actual"), classes, counts, precision, recall)


@dataclass(frozen=True)
class Examples:
    caption: str
    columns: dict[str, list[str]]
    """What the network made of each row, and then for a table the row itself."""
    exact: Columns
    """The same with numbers as numbers, for a spreadsheet."""
    pictures: np.ndarray | None


@dataclass(frozen=True)
class _Choice:
    order: np.ndarray
    """Places among the outcomes."""
    caption: str
    columns: dict[str, list[str]]
    exact: Columns


@dataclass(frozen=True)
class ExamplesQuery(SplitQuery):
    """The worst mistakes, or the rows in one cell of the confusion matrix."""

    interval = 1 / 2
    cell: tuple[int, int] | None = None

    def answer(self, context: Context) -> Examples:
        run = context.run
        found, words = self.outcomes(run)
        choice = (self._misses if found.chances is None else self._mistakes)(run, found)
        order, rows = choice.order, found.rows[choice.order]
        caption = f"{choice.caption} in {words}{', the worst first' * (len(order) > 1)}."
        columns, exact = {"row": texts(rows + 1), **choice.columns}, [("row", rows + 1), *choice.exact]
        if run.dataset.x.ndim < 4:
            own = cells(run.dataset, rows)
            columns |= {f"{name} " if name in columns else name: texts(column) for name, column in own.items()}
            return Examples(caption, columns, [*exact, *own.items()], None)
        if files := kept(run, "file names", lambda: file_names(run.dataset, run.analysis.data)):
            columns["file"] = [files[row] for row in rows]
            exact.append(("file", columns["file"]))
            if "second guess" in columns:  # In a narrow panel, it is the one to scroll to.
                columns["second guess"] = columns.pop("second guess")
        shown = pictures(run.dataset, rows)
        if run.network.readout.target == (run.analysis.input, "x") and shown.shape[1:3] == run.dataset.x.shape[2:]:
            encoder, drawn = run.dataset.encoder, found.guess[order].reshape(-1, *run.dataset.x.shape[1:])
            white = encoder.pixels.white if encoder.pixels else 1
            shown = np.concatenate([shown, to_pictures((drawn * encoder.x_scale + encoder.x_center) / white)], axis=2)
        return Examples(caption, columns, exact, shown)

    def _mistakes(self, run: Run, found: Outcomes) -> _Choice:
        found, classes = self.classes(run, found)
        assert found.chances is not None
        chances, truth, guess = found.chances, found.truth, found.guess
        if self.cell and max(self.cell) < len(classes):
            chosen = np.flatnonzero((truth == self.cell[0]) & (guess == self.cell[1]))
            caption = f'{len(chosen):,} of "{classes[self.cell[0]]}" taken for "{classes[self.cell[1]]}"'
        else:
            chosen = np.flatnonzero(truth != guess)
            caption = f"{len(chosen):,} wrong"
        order = chosen[np.argsort(chances[chosen, truth[chosen]], kind="stable")[:MOST_EXAMPLES]]
        others = chances[order].copy()
        others[np.arange(len(order)), guess[order]] = -1
        columns = {"actual": [classes[each] for each in truth[order]]}
        exact: Columns = [("actual", columns["actual"])]
        for title, picks in (("guess", guess[order]), ("second guess", others.argmax(axis=1))):
            names, sure = [classes[pick] for pick in picks], chances[order, picks]
            columns[title] = [f"{name} ({chance:.0%})" for name, chance in zip(names, sure, strict=True)]
            exact += [(title, names), (f"probability of the {title}", sure)]
        return _Choice(order, caption, columns, exact)

    def _misses(self, run: Run, found: Outcomes) -> _Choice:
        sizes = np.sqrt(np.mean((found.guess - found.truth) ** 2, axis=1))
        order = np.argsort(-sizes, kind="stable")[:MOST_EXAMPLES]
        exact = {"RMS error": sizes[order]}
        if found.truth.shape[1] == 1:
            exact = {"actual": found.truth[order, 0], "predicted": found.guess[order, 0]}
        columns = {title: list(map(number, values)) for title, values in exact.items()}
        return _Choice(order, "The largest misses", columns, list(exact.items()))


@dataclass(frozen=True)
class FitQuery(SplitQuery):
    interval = 1 / 10
    residuals: bool = False

    def answer(self, context: Context) -> charts.Scatter:
        run = context.run
        found, words = self.outcomes(run)
        if found.chances is not None:
            raise UserError("This is for values. For classes, see the confusion matrix.")
        place, name = self.output_name(run)
        truth, guess = found.truth[:, place], found.guess[:, place]
        squared = np.mean((truth - guess) ** 2)
        fit = f", R² {number(1 - squared / truth.var(), 3)}" if np.ptp(truth) else ""
        caption, shown = (
            f"On {words}: RMS error {number(np.sqrt(squared))}{fit}.",
            sample(np.arange(len(truth)), MOST_POINTS),
        )
        titles, places, guide = (f"actual {name}", f"predicted {name}"), np.c_[truth, guess], (1.0, 0.0)
        if self.residuals:
            titles, places, guide = (titles[1], "actual − predicted"), np.c_[guess, truth - guess], (0.0, 0.0)
        names = [f"row {row + 1}" for row in found.rows[shown]]
        return charts.Scatter(caption, titles, places[shown], np.zeros(len(shown), int), ("rows",), names, guide)


def output_errors(found: Outcomes, outputs: int) -> np.ndarray:
    """The percentage wrong of each class or label, or each value's root mean squared miss."""
    if found.chances is None:
        return np.sqrt(np.mean((found.guess - found.truth) ** 2, axis=0))
    wrong = found.truth != found.guess
    if wrong.ndim == 2:
        return 100 * wrong.mean(axis=0)
    with np.errstate(invalid="ignore"):
        return 100 * np.bincount(found.truth, wrong, outputs) / np.bincount(found.truth, minlength=outputs)


def _error_title(run: Run) -> tuple[str, str]:
    task = run.network.readout.task
    return "RMS error" if task == "values" else "wrong (%)", "class" if task == "classes" else "output"


class OutputErrorsQuery(SplitQuery):
    def answer(self, context: Context) -> charts.Bars:
        run = context.run
        found, words = self.outcomes(run)
        errors, (title, what) = output_errors(found, len(run.dataset.schema.classes)), _error_title(run)
        shown = np.sort(np.argsort(-errors, kind="stable")[:MOST_OUTPUTS])
        names = output_names(run.analysis, len(errors))
        which = f"each {what}" if len(shown) == len(errors) else f"the worst {len(shown)} of {len(errors):,}"
        return charts.Bars(
            f"The error of {which}, on {words}.", (title, what), [names[i] for i in shown], {title: errors[shown]}
        )


class ErrorsOverTimeQuery(SplitQuery):
    def answer(self, context: Context) -> charts.Lines:
        run = context.run
        rows, words = self.rows(run, REPLAY_MULTIPLY_ADDS, REPLAY_VALUES)

        def measure(network: Network) -> np.ndarray:
            """Chances, not decisions, so that the curves show learning before it changes an answer."""
            if network is not run.network and network.readout.target is None:
                return np.empty(0)
            found = outcomes(network, run, rows)
            guess = found.guess if found.chances is None else found.chances
            truth = found.truth if found.truth.ndim == 2 else found.truth[:, None] == np.arange(guess.shape[1])
            return np.sqrt(np.mean((guess - truth) ** 2, axis=0))[:MOST_LINES]

        epochs, errors = over_time(context, self, measure)
        title = "RMS error" if run.network.readout.task == "values" else "RMS error of the probability"
        series = dict(zip(output_names(run.analysis, MOST_LINES), errors.T, strict=True))
        if run.network.readout.task == "classes" and len(series) == 2:  # Their probabilities miss by as much.
            series = {" and ".join(series): errors[:, 0]}
        return charts.Lines(f"Each output's error as it learned, on {words}.", ("epoch", title), epochs, series)

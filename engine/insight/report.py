"""One page of HTML to hand over with a model. It holds no script, and needs no other file."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from engine import __version__
from engine.data.builtin import BUILTIN
from engine.data.source import TEST, VALIDATION
from engine.data.words import count, some
from engine.files import write_bytes
from engine.insight.findings import graph_findings
from engine.insight.origin import Origin
from engine.insight.report_figures import confusion_figure, fit_figure, graph_figure, learning_figure
from engine.insight.report_scores import Scored
from engine.ir.schema import shape_text
from engine.nodes.source import DataSettings
from engine.sweep.table import Table, score_text
from engine.training.equation import equations
from engine.training.network import Network
from engine.training.state import RunState

MOST_CANDIDATES = 8
_STYLE = """
body { font: 13px/1.4 system-ui, sans-serif; color: #1e232c; background: #fff; max-width: 800px; margin: 20px auto;
  padding: 0 16px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 14px; margin: 14px 0 5px; border-bottom: 1px solid #d3d7df }
p, ul { margin: 4px 0 } ul { padding-left: 18px } .lead { font-size: 15px } small, th, figcaption { color: #5a6270 }
table { border-collapse: collapse; width: 100% } th { font-weight: normal }
td, th { padding: 2px 12px 2px 0; text-align: left; vertical-align: top }
th:first-child { white-space: nowrap } .scores tr + tr { border-top: 1px solid #e8eaef }
.scores td + td, .scores th { white-space: nowrap }
.plots { display: flex; gap: 16px; margin-top: 10px } figure { flex: 1; margin: 0; text-align: center }
svg { width: 100%; font-size: 10.5px } text { fill: #5a6270 } .middle { text-anchor: middle } .end { text-anchor: end }
.strong { font-weight: 600; fill: #1e232c } .count { fill: #1e232c; font-size: 9px }
.card { fill: #f3f4f7; stroke: #b9bfca } .wire, .mark, .grid, polyline { fill: none } .wire { stroke: #7d8798 }
.grid { stroke: #e8eaef } .mark { stroke: #5a6270; stroke-dasharray: 4 3 } circle { fill: #1f74c4; opacity: .45 }
.cell, text.training { fill: #1f74c4 } text.validation { fill: #c56800 }
polyline.training { stroke: #1f74c4; stroke-width: 1.5 } polyline.validation { stroke: #dd7500; stroke-width: 1.5 }
@page { margin: 12mm } @media print { body { zoom: .82; margin: 0 auto } }
"""


def write_report(
    path: Path,
    title: str,
    network: Network,
    state: RunState,
    origin: Origin | None,
    scores: Sequence[Scored],
    sweep: tuple[Table, int] | None = None,
) -> None:
    """`sweep` has the place of the row that the model came from."""
    notes = [*filter(None, [origin.note]), *origin.dataset.notes] if origin else []
    body = [
        f"<h1>{escape(title)}</h1>",
        f'<p class="lead">{escape(_verdict(network, scores))}</p>',
        *(f'<p class="lead">{escape(leak)}</p>' for leak in _leaks(network, origin)),
        *(["<h2>Scores</h2>", _score_table(scores, network)] if scores else []),
        _plots(network, state, scores),
        *(["<h2>How the settings were chosen</h2>", _sweep_table(*sweep)] if sweep else []),
        "<h2>Network</h2>",
        graph_figure(network.analysis),
        _facts(_training(network, state)),
        "<h2>Data</h2>",
        _facts(_data(network, state, origin)),
        _bullets([*notes, *(f"{s.title}: {note}" for s in scores for note in s.notes)]),
        "<h2>What the model file holds</h2>",
        f"<p>{escape(_holdings(network))}</p>",
        f"<p><small>Made with Gradwire {__version__}.</small></p>",
    ]
    head = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>"
    )
    write_bytes(path, "\n".join([head, *body, "</html>\n"]).encode(errors="replace"))


def _fairest(scores: Sequence[Scored]) -> Scored:
    """The last with no caveat, or else the validation rows, which at least were not learned from."""
    fair = [scored for scored in scores if not scored.caveat]
    return (fair or [scored for scored in scores if scored.title == "Validation"] or scores)[-1]


def _verdict(network: Network, scores: Sequence[Scored]) -> str:
    schema = network.encoder.schema
    what = some(schema.targets) if schema.targets and network.readout.target == (network.analysis.input, "y") else ""
    opening = f"Predicts {what}." if what else ""
    if not scores:
        return f"{opening} No labelled rows were at hand to score it."
    scored = _fairest(scores)
    first = scored.scores[0]
    value, interval, baseline = first.cells
    rows = count(scored.measures["rows"], "row")
    spread = f" (95% interval {interval})" * bool(interval)
    against = f", against {baseline} for a constant guess" * (baseline != "–")
    result = f"{scored.title}, {rows}: {first.name} {value}{spread}{against}."
    if scored.unchecked:
        return f"{opening} This score is unchecked. {scored.caveat} {result}"
    return f"{opening} {result}" + f" {scored.caveat} New rows are likely to score worse." * bool(scored.caveat)


def _leaks(network: Network, origin: Origin | None) -> list[str]:
    findings = graph_findings(network.analysis, origin.dataset if origin else None)
    return [f"The score may be too good. {finding.message}" for finding in findings if finding.code == "target_leak"]


def _score_table(scores: Sequence[Scored], network: Network) -> str:
    names = "".join(f"<th>{score.name}</th><th>guess</th>" for score in scores[0].scores)
    lines = [f"<tr><th></th><th>Rows</th>{names}</tr>"]
    for scored in scores:
        cells = "".join(
            f"<td><b>{value}</b><br><small>{interval}</small></td><td>{baseline}</td>"
            for value, interval, baseline in (score.cells for score in scored.scores)
        )
        caveat = f"<br><small>{escape(scored.caveat)}</small>" * bool(scored.caveat)
        lines.append(f"<tr><td>{escape(scored.title)}{caveat}</td><td>{scored.measures['rows']:,}</td>{cells}</tr>")
    data = network.analysis.data
    method = "by Wilson's formula" if network.readout.task == "classes" else "by resampling the rows"
    if data and data.group:
        method = f"by resampling whole groups of “{escape(data.group)}” in the splits, and elsewhere {method}"
    guess = "mean" if network.readout.task == "values" else "commonest answer"
    return (
        f'<table class="scores">{"".join(lines)}</table>\n'
        f"<p><small>Under a score is its 95% interval, {method}. It covers the luck of the rows, not of training. "
        f"The guess is always the training rows' {guess}.</small></p>"
    )


def _sweep_table(table: Table, chosen: int) -> str:
    """The best candidates, the chosen one and the baselines."""
    done = sorted((row for row in table.candidates if row.status == "done"), key=lambda row: row.validation["loss"])
    picked, second = table.rows[chosen], table.second_measure or "loss"
    shown = [row for place, row in enumerate(done) if place < MOST_CANDIDATES or row is picked]
    names = dict.fromkeys(("loss", "loss_se", second))
    titles = {
        "loss": "Validation loss",
        "loss_se": "Its standard error",
        "accuracy": "Accuracy",
        "mse": "Mean squared error",
    }
    lines = [f"<tr><th></th>{''.join(f'<th>{titles[name]}</th>' for name in names)}</tr>"]
    for row in shown + table.baselines:
        cells = "".join(f"<td>{score_text(name, row.validation.get(name))}</td>" for name in names)
        title = escape(row.candidate.title)
        lines.append(f"<tr><td>{f'<b>{title}</b> (this model)' if row is picked else title}</td>{cells}</tr>")
    over = f"by {table.folds}-fold cross-validation" if table.folds > 1 else "on held-out rows"
    return (
        f'<table class="scores">{"".join(lines)}</table>\n'
        f"<p><small>{count(len(done), 'candidate')} scored {over}, without the test rows. "
        "These scores made the choice, so they flatter the chosen one a little.</small></p>"
    )


def _plots(network: Network, state: RunState, scores: Sequence[Scored]) -> str:
    progress, schema = state.progress, network.encoder.schema
    figures = [
        (learning_figure(progress.history, progress.best_epoch if progress.restored else None), "How it learned")
    ]
    for last in [_fairest(scores)] if scores else ():
        if last.confusion is not None:
            figures.append((confusion_figure(last.confusion, schema.classes), f"{last.title}: rows by class"))
        elif last.pairs is not None:
            target = schema.targets[0] if network.readout.target == (network.analysis.input, "y") else "first value"
            figures.append((fit_figure(last.pairs, target), f"{last.title}: {count(len(last.pairs), 'row')}"))
    drawn = (f"<figure>{svg}<figcaption>{escape(caption)}</figcaption></figure>" for svg, caption in figures if svg)
    return f'<div class="plots">{"".join(drawn)}</div>'


def _training(network: Network, state: RunState) -> Iterable[tuple[str, str]]:
    training, progress = network.analysis.training, state.progress
    written = training.written()
    if training.optimizer == "normal_equations":
        names = ["optimizer", "l2"]
    else:
        names = ["optimizer", "learning_rate", "batch_size", "schedule", "l1", "l2", "patience", "seed"]
        names += ["momentum"] * (training.optimizer in ("momentum", "nesterov"))
    settings = ", ".join(
        f"{name} {written[name]}".replace("_", " ") for name in names if written.get(name) or name == "seed"
    )
    ending = f"; the weights are those of epoch {progress.best_epoch:,}" * progress.restored
    ending += "; it diverged, and these are the last finite weights" * (progress.divergence is not None)
    size = count(network.analysis.total_parameters, "parameter")
    yield "Training", f"{size}, {count(progress.epoch, 'epoch')}{ending}. Settings: {settings}."
    if marks := progress.history.marks:
        yield "Edited on the way", some([f"{text} (epoch {epoch:.0f})" for epoch, text in marks], 8)
    for line in equations(network):
        yield "Equation", line


def _data(network: Network, state: RunState, origin: Origin | None) -> Iterable[tuple[str, str]]:
    encoder, data = network.encoder, network.analysis.data
    assert data is not None
    # A file's folder is its owner's business.
    sources = [BUILTIN[s].title if s in BUILTIN else Path(s).name for s in (data.source, data.test_source) if s]
    yield "Source", f"{' and '.join(sources)}, fingerprint {state.fingerprint or 'none: it was trained elsewhere'}"
    if origin is None:
        yield "Rows", "The training data was not at hand, or has changed, so its splits and exclusions are not shown."
    else:
        yield "Rows", _splits(origin, data)
    used = [coding.name for coding in encoder.inputs]
    yield "Reads", some(used, 40) if used else f"images of {shape_text(encoder.schema.x_shape)}"
    known = {*used, *(coding.name for coding in encoder.outputs)}
    if used and (unused := [name for name in encoder.layout if name not in known]):
        yield "Does not read", some(unused, 40)


def _splits(origin: Origin, data: DataSettings) -> str:
    dataset, source = origin.dataset, origin.source
    sides = {"training": dataset.train, "validation": dataset.validation, "test": dataset.test}
    sizes = ", ".join(f"{len(rows):,} {side}" for side, rows in sides.items() if len(rows))
    if source is None:
        return f"{sizes}."
    own = {
        name: source.sides is not None and side in source.sides
        for name, side in (("validation", VALIDATION), ("test", TEST))
    }
    own["test"] |= source.test is not None
    how = f"drawn at random with seed {data.split_seed}" if data.split == "random" else "taken from the end"
    if data.split == "ordered" and data.group:
        how = f"those of the last groups in “{data.group}” to appear, wherever in the file they stand"
    sentences = [f"{sizes}."]
    for given, what in (False, f"were {how}"), (True, "came set aside with the data"):
        if held_out := [name for name in own if own[name] == given and len(sides[name])]:
            sentences.append(f"The {some(held_out)} rows {what}.")
    return " ".join(sentences)


def _holdings(network: Network) -> str:
    analysis, data = network.analysis, network.analysis.data
    keepers = dict.fromkeys(analysis.graph[key].id for (key, _), w in analysis.arrays.items() if w.role == "memory")
    held = [f"all the training rows, which “{name}” remembers" for name in keepers]
    held += [count(len(data.painted), "painted point")] if data and data.painted else []
    held += [f"the values of {count(len(data.erased), 'erased row')}"] if data and data.erased else []
    rows = f"It holds {some(held)}: share it only with those who may see them." if held else "No training rows."
    return (
        f"{rows} It has the graph with its notes and the path to the data, the weights, the history, the names of "
        "columns, classes and categories, and each column's mean, spread and extremes."
    )


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return f"<table>{''.join(f'<tr><th>{name}</th><td>{escape(text)}</td></tr>' for name, text in facts)}</table>"


def _bullets(sentences: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>" if sentences else ""

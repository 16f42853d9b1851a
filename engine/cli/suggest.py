"""`gradwire suggest`"""

import argparse
import os
from pathlib import Path
from typing import Any

from engine.cli.destination import backup_note
from engine.cli.options import change, setting_value, with_assignments
from engine.cli.output import Result, progress_bar
from engine.data.choosing import guesses, roles
from engine.data.choosing.facts import facts_of
from engine.data.choosing.related import likely_group
from engine.data.read import read
from engine.data.words import count, names, quote
from engine.errors import UserError
from engine.files import require_writable
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.graph.file import SUFFIX
from engine.graph.structure import Structure
from engine.graph.suggest import suggest
from engine.nodes.source import DataSettings
from engine.training.project import save_project, sibling
from engine.training.setup import Report, load_data

INPUT = "data"


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table, an array, a folder of images or a built-in set")
    parser.add_argument("--target", metavar="NAME", help="the column to predict (default: the likeliest)")
    parser.add_argument("--linear", action="store_true", help="the simplest model, whose score a network has to beat")
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"where to write the graph (default: DATA{SUFFIX})")


def run(options: argparse.Namespace) -> Result:
    out = options.out or Path(f"{Path(options.data).resolve().name.partition('.')[0] or 'network'}{SUFFIX}")
    if out.suffix.lower() != SUFFIX:
        raise UserError(f"A graph's name must end in {SUFFIX}, which {out.name} does not.")
    if os.path.lexists(out):
        raise UserError(f"{out} is already there: give --out another name.")
    require_writable(out)
    with progress_bar() as report:
        data, notes = _completed(_given(options), options, report)
        facts = facts_of(data, report)
        graph = with_assignments(suggest(data, facts, linear=options.linear), options)
        dataset = load_data(Structure(graph), report=report)
    analysis = Analysis(graph, dataset.schema)
    analysis.require_sound()
    notes += [*dataset.notes, *backup_note(sibling(out), save_project(graph, None, out))]
    targets, parameters = dataset.schema.targets, analysis.total_parameters
    kind = count(facts.classes, "class", "classes") if facts.classes else facts.task
    lines = [
        f"Saved {out}: {count(parameters, 'parameter')} to predict {names(targets)} ({kind}).",
        " → ".join(node.id for node in graph.nodes()),
        f"To train it, run gradwire train on {out}.",
    ]
    found = {"graph": str(out), "target": targets, "group": data.get("group"), "parameters": parameters}
    about = {"task": facts.task, "classes": facts.classes, "rows": facts.rows, "shape": dataset.schema.x_shape}
    return Result(found | about | {"notes": notes}, "\n".join(lines), notes)


def _given(options: argparse.Namespace) -> dict[str, Any]:
    """The input's settings, which have to be known before there is a network."""
    graph = Graph()
    graph.put(node := graph.new_node("input", name=INPUT))
    changes = {"source": options.data} | ({"target": options.target} if options.target else {})
    change(
        graph, INPUT, changes | {name: setting_value(name, text) for owner, name, text in options.set if owner == INPUT}
    )
    return dict(graph[node.key].settings)


def _completed(data: dict[str, Any], options: argparse.Namespace, report: Report) -> tuple[dict[str, Any], list[str]]:
    """With the target and the group that the window's preview would offer, and a note on each."""
    settings, notes = DataSettings.parse(data), []
    source = read(settings, report)
    if not (target := roles.named_targets(source, settings)) and (target := guesses.likely_target(source, settings)):
        data = data | {"target": target[0]}
        notes.append(f"{quote(target[0])} looks like the column to predict: name another with --target.")
    settled = any(assignment[:2] == (INPUT, "group") for assignment in options.set)
    if not settled and (group := likely_group(source, settings, roles.assign(source, settings, target))):
        data = data | {"group": group}
        notes.append(
            f"Rows with the same {quote(group)} look related, so it splits the rows and is not learnt from: "
            f"--set {INPUT}.group=null undoes that."
        )
    label = source.by_name[target[0]] if len(target) == 1 else None
    if (
        label
        and settings.task == "auto"
        and guesses.may_be_classes(label)
        and guesses.likely_task(label, source) == "values"
    ):
        notes.append(f"{quote(label.name)} is predicted as a value: if it numbers classes, --set {INPUT}.task=classes.")
    return data, notes

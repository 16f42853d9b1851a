"""Writes docs/nodes.md from the node definitions: python scripts/node_reference.py"""

import json
import sys
from pathlib import Path
from typing import get_args

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from engine.nodes.base import Category, NodeType, Port  # noqa: E402
from engine.nodes.catalog import NODE_TYPES  # noqa: E402
from engine.nodes.settings import Settings, describe  # noqa: E402
from engine.nodes.training import Training  # noqa: E402

PAGE = ROOT / "docs" / "nodes.md"
INTRODUCTION = """\
# Nodes

<!-- Generated from engine/nodes by scripts/node_reference.py. Edit the definitions, not this page. -->

Every node type and setting, under the names that [graph files](files.md) and `--set` use. Shapes are those of one
row: `[features]` or `[channels, height, width]`. Affine weights are `[units, inputs]` and conv weights
`[filters, channels, height, width]`, as in PyTorch. To add a type, see [Adding a node](adding-a-node.md)."""
NOTES = {
    "Losses": """\
A loss sums over its outputs and averages over rows, and several losses add up. The logistic and softmax losses take
scores. Straight after a `sigmoid` or `softmax` they take its probabilities and work from the scores behind them, so
nothing is squashed twice or rounded to 0. With one output for two classes, the second class is the positive one."""
}


def settings_table(model: type[Settings]) -> str:
    rows = [
        f"| `{info.name}` | {'empty' if info.default is None else f'`{json.dumps(info.default)}`'} "
        f"| {info.accepts} | {info.help} |"
        for info in sorted(describe(model).values(), key=lambda info: info.name not in getattr(model, "headline", ()))
    ]
    return "\n".join(["| Setting | Default | Takes | Meaning |", "|---|---|---|---|", *rows]) if rows else ""


def ports_line(node: type[NodeType]) -> str:
    def listed(ports: tuple[Port, ...]) -> str:
        return ", ".join(f"`{port.name}`" + " (any number of wires)" * port.many for port in ports) or "none"

    usual = (node.inputs, node.outputs) == (NodeType.inputs, NodeType.outputs)
    return "" if usual else f"In: {listed(node.inputs)}. Out: {listed(node.outputs)}."


def reference() -> str:
    groups = {name: [node for node in NODE_TYPES.values() if node.category == name] for name in get_args(Category)}
    links = [f"| {name} | {', '.join(f'[`{n.kind}`](#{n.kind})' for n in nodes)} |" for name, nodes in groups.items()]
    blocks = [INTRODUCTION, "\n".join(["| Group | Types |", "|---|---|", *links])]
    for name, nodes in groups.items():
        blocks += [f"## {name}", NOTES.get(name, "")]
        for node in nodes:
            formula = node.formula and f"```math\n{node.formula}\n```"
            blocks += [f"### `{node.kind}`", node.summary(), formula, ports_line(node), settings_table(node)]
    blocks += ["## The `training` block", "[Training](training.md) explains these together.", settings_table(Training)]
    return "\n\n".join(filter(None, blocks)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8", newline="\n")

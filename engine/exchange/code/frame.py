"""What both scripts share: the heading, the data's description, scaling and the command line."""

import ast
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from engine.exchange.code import words
from engine.exchange.code.words import comment, function, listing
from engine.exchange.design import Design
from engine.program.lowering import Slot

RESERVED = """
argparse np math torch nn F Path NamedTuple sliding_window_view self x y n data main model weights grads rng predict
train scale_inputs scale_targets learning_rate
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Script:
    text: str
    weights: dict[str, Slot]
    """What the file beside it holds, by its name there."""
    constants: dict[str, np.ndarray]
    """Further arrays for that file."""


def weights_file(script: str) -> str:
    return f"{Path(script).stem}_weights.npz"


@cache
def parts(library: str) -> dict[str, str]:
    """The source of each ready-made function and class that a script may need."""
    source = Path(__file__).with_name(f"{library}_parts.py.in").read_text("utf-8")
    definitions = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    return {node.name: ast.get_source_segment(source, node) or "" for node in definitions}


def needed_parts(library: str, *blocks: str) -> list[str]:
    """Those that the blocks call, and those that they call in turn. A part stands below whatever it calls."""
    code, needed = re.sub("#.*", "", "\n".join(blocks)), list[str]()
    for name, source in reversed(parts(library).items()):
        if re.search(rf"(?<![\w.]){name}\(", code):
            needed.insert(0, source)
            code += source
    return needed


def heading(design: Design, library: str, imports: list[str], name: str) -> str:
    notes = [str(node.settings.get("text", "")) for node in design.graph.nodes() if node.type == "note"]
    shown = name if re.fullmatch(r"[\w.-]+", name) else "THIS.py"
    summary = [
        f'"""A network from Gradwire, in {library}. Its weights are in the file that WEIGHTS names.',
        "",
        f"    python {shown} ROWS.npz            predicts for the array x",
        *[f"    python {shown} ROWS.npz --train    first trains on x and y"] * trains(design),
        "",
        "`gradwire export MODEL --to data --out ROWS.npz` writes such a file.",
        '"""',
    ]
    blocks = [summary, *map(comment, notes), ["import argparse", *imports], _constants(design, name)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _array(name: str, values: np.ndarray | float) -> str:
    if np.ndim(values) == 0 or (np.ravel(values) == np.ravel(values)[0]).all():
        return f"{name} = {words.number(np.ravel(values)[0])}"
    return listing(f"{name} = np.array([", list(map(words.numbers, np.asarray(values))), "])")


def _scalings(design: Design) -> dict[str, tuple[np.ndarray | float, np.ndarray | float]]:
    """Those that do something, by the start of their constants' names."""
    encoder = design.encoder
    pairs = {"X": (encoder.x_center, encoder.x_scale), "Y": (encoder.y_center, encoder.y_scale)}
    found: dict[str, tuple[np.ndarray | float, np.ndarray | float]] = {**pairs}
    if design.readout.target != design.y or np.ndim(design.scale) > 1:
        found["OUTPUT"] = design.center, design.scale
    return {name: pair for name, pair in found.items() if np.any(pair[0] != 0) or np.any(pair[1] != 1)}


def _constants(design: Design, name: str) -> list[str]:
    schema, pixels = design.schema, design.encoder.pixels
    lines = [f"WEIGHTS = Path(__file__).with_name({words.text(weights_file(name))})"]
    remark = f"  # Channels, height and width. White is {words.number(pixels.white)}." if pixels else ""
    lines.append(f"SHAPE = {schema.x_shape}{remark}")
    for title, names in (
        ("FEATURES", schema.features),
        ("CLASSES" if schema.classes else "TARGETS", schema.classes or schema.targets),
    ):
        lines += [listing(f"{title} = [", list(map(words.text, names)), "]")] * bool(names)
    for stem, (center, scale) in _scalings(design).items():
        lines += [_array(f"{stem}_CENTER", center), _array(f"{stem}_SCALE", scale)]
    return lines


def scaling(design: Design, wrap: str = "{}") -> list[str]:
    """`wrap` turns a NumPy array into what the network takes."""

    def scaled(stem: str, rows: str) -> str:
        return f"({rows} - {stem}_CENTER) / {stem}_SCALE" if stem in _scalings(design) else rows

    body = [
        "x = np.asarray(x, float)",
        "if x.shape[1:] != SHAPE:",
        '    raise ValueError(f"A row must have the shape {SHAPE}, not {x.shape[1:]}.")',
        f"return {wrap.format(scaled('X', 'x'))}",
    ]
    functions = [function("scale_inputs(x)", body, "From your own units, with categories already one-hot.")]
    if reads_y(design) and design.schema.classes:
        body = [f"return {wrap.format('np.eye(len(CLASSES))[y]')}"]
        functions.append(function("scale_targets(y)", body, "From places in CLASSES to one-hot rows."))
    elif reads_y(design):
        body = ["y = np.asarray(y, float).reshape(len(y), -1)", f"return {wrap.format(scaled('Y', 'y'))}"]
        functions.append(function("scale_targets(y)", body, "From your own units."))
    return functions


def in_user_units(design: Design, raw: str) -> str:
    stem = next((s for s in ("OUTPUT", "Y") if s in _scalings(design)), "")
    changed = np.any(design.center != 0) or np.any(design.scale != 1)
    return f"{raw} * {stem}_SCALE + {stem}_CENTER" if changed else raw


def meaning(design: Design) -> str:
    """A sentence on what `predict` gives."""
    reading = design.readout
    if reading.task == "values":
        return "The predicted values, in your own units."
    single = reading.task == "classes" and design.shape(reading.prediction) == (1,)
    what = "for the second class" if single else f"for each {'class' if reading.task == 'classes' else 'label'}"
    return f"A probability {what}." if reading.link == "none" else f"A score {what}, before any {reading.link}."


def reads_y(design: Design) -> bool:
    return any(design.y in design.inputs(key) for key in design.analysis.active)


def arguments(design: Design) -> str:
    return "x, y" if reads_y(design) else "x"


def trains(design: Design) -> bool:
    analysis = design.analysis
    return bool(analysis.losses) and any(weight.trains for weight in analysis.arrays.values())


def main(design: Design, owner: str, load: str) -> list[str]:
    body = [
        "parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)",
        'parser.add_argument("rows", nargs="?", help="an .npz file; without one, predicts for a row of zeros")',
    ]
    if trains(design):
        body.append('parser.add_argument("--train", action="store_true", help="train first, and save the new weights")')
    body += [
        "options = parser.parse_args()",
        f"{owner} = {load}",
        'data = dict(np.load(options.rows)) if options.rows else {"x": np.zeros((1, *SHAPE))}',
    ]
    if trains(design):
        saved = "weights" if owner == "weights" else "model.state_dict()"
        body += [
            "if options.train and options.rows:",
            f"    train({owner}, data)",
            f'    np.savez(WEIGHTS.with_suffix(".trained.npz"), **{saved})',
        ]
    return [
        function("main()", [*body, f'print(predict({owner}, data["x"]))']),
        'if __name__ == "__main__":\n    main()',
    ]


def assembled(design: Design, library: str, name: str, imports: list[str], blocks: list[str]) -> str:
    """`imports` are those from outside the standard library."""
    code = re.sub("#.*", "", "\n".join(blocks))
    standard = ["import math"] * ("math." in code) + ["from pathlib import Path"]
    standard += ["from typing import NamedTuple"] * ("(NamedTuple)" in code)
    return "\n\n\n".join([heading(design, library, [*standard, "", *imports], name), *blocks]) + "\n"

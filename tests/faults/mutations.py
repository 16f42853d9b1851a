"""Seeded damage to the three kinds of file that Gradwire opens. Each function spoils one and gives commands to run."""

import copy
import json
import random
from pathlib import Path

import numpy as np
import onnx
from safetensors import safe_open
from safetensors.numpy import save_file

from engine.nodes.catalog import NODE_TYPES

WHOLE = [0, 1, -1, 2, 3, 7, 10**6, 2**31, 2**63 - 1, -(2**63)]
ODD = [
    *WHOLE, 10**30, 10**400, 0.5, -0.0, 1e-320, 1e39, 1e308, float("nan"), float("inf"), None, True, False,
    "", " ", "auto", "same", "all", "data", "data.y", "a.b.c", "é\n<b>", "\0", "\ud800", "x" * 5000, ".", "~nobody",
    [], [[]], [0], [1, 2], [0, 0, 0], [10**6, 10**6], [[1, 2], [3]], ["a"], [None], {}, {"a": 1},
]  # fmt: skip
PROJECTS = {"parcels": "parcels_new.csv", "digits": "digits_new.npy"}


def _places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def spoil_json(tree, draw):
    places = list(_places(tree))
    (holder, key), (other, other_key), way = draw.choice(places), draw.choice(places), draw.random()
    if way < 0.15:
        del holder[key]
    elif way < 0.3:
        holder[key] = copy.deepcopy(other[other_key])
    elif way < 0.4 and isinstance(holder, list):
        holder.append(copy.deepcopy(holder[key]))
    else:
        holder[key] = copy.deepcopy(draw.choice(WHOLE if type(holder[key]) is int and way < 0.8 else ODD))
    return tree


def spoil_graph_json(graph, draw):
    way, node = draw.random(), draw.choice(graph["nodes"])
    if way < 0.2:
        node.update(type=draw.choice(sorted(NODE_TYPES)), settings={})
    if way < 0.6 and (names := sorted(NODE_TYPES[node["type"]].model_fields)):
        node.setdefault("settings", {})[draw.choice(names)] = copy.deepcopy(draw.choice(draw.choice([WHOLE, ODD])))
        return graph
    return spoil_json(graph, draw)


def spoil_bytes(content, draw):
    place, way = draw.randrange(len(content)), draw.random()
    if way < 0.2:
        return content[:place]
    return content[:place] + draw.randbytes(1) + content[place + (1 if way < 0.8 else draw.randrange(9)) :]


def spoiled_graph(seed):
    draw = random.Random(seed)
    name = draw.choice(sorted(PROJECTS))
    content = Path(f"{name}.gradwire").read_bytes()
    if draw.random() < 0.1:
        content = spoil_bytes(content, draw)
    else:
        content = json.dumps(spoil_graph_json(json.loads(content), draw)).encode()
    Path("bad.gradwire").write_bytes(content)
    return [["check", "bad.gradwire"], ["train", "bad.gradwire", "--epochs", 1, "--out", "out.safetensors"]]


def spoiled_model(seed):
    draw = random.Random(seed)
    name, way, bad = draw.choice(sorted(PROJECTS)), draw.random(), Path("bad.safetensors")
    with safe_open(f"{name}.safetensors", "np") as file:
        metadata, arrays = file.metadata(), {key: file.get_tensor(key) for key in sorted(file.keys())}
    key = draw.choice(list(arrays))
    if way < 0.5:
        metadata["run"] = json.dumps(spoil_json(json.loads(metadata["run"]), draw))
    elif way < 0.65:
        metadata["graph"] = json.dumps(spoil_graph_json(json.loads(metadata["graph"]), draw))
    elif way < 0.8:
        a = arrays.pop(key)
        forms = [a.ravel()[:0], a.ravel(), a[None], a.T, a * np.nan, a + np.inf, a - 1e30, a.astype(float), np.int8(1)]
        arrays[draw.choice([key, key, key, f"{key}.x", key.upper()])] = np.array(draw.choice(forms), order="C")
    elif way < 0.85:
        del (arrays if way < 0.83 else metadata)[key if way < 0.83 else draw.choice(sorted(metadata))]
    save_file(arrays, bad, metadata)
    if way >= 0.85:
        bad.write_bytes(spoil_bytes(Path(f"{name}.safetensors").read_bytes(), draw))
    epochs = 13 if name == "parcels" else 3
    return [
        ["check", bad],
        ["predict", bad, PROJECTS[name]],
        ["train", bad, "--epochs", epochs, "--out", "out.safetensors"],
    ]


def _fields(message):
    for field, value in message.ListFields():
        yield message, field, value
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _fields(part)


def spoiled_onnx(seed):
    """Needs `parcels.onnx` and `digits.onnx`."""
    draw = random.Random(seed)
    name = draw.choice(sorted(PROJECTS))
    model = onnx.load(f"{name}.onnx")
    if draw.random() < 0.15 and model.metadata_props:
        entry = max(model.metadata_props, key=lambda entry: len(entry.value))
        entry.value = json.dumps(spoil_json(json.loads(entry.value), draw))
    else:
        fields = list(_fields(model))
        words = [value for _, _, value in fields if isinstance(value, str) and len(value) < 40]
        message, field, value = draw.choice(fields)
        repeated = not isinstance(value, int | float | str | bytes) and not hasattr(value, "ListFields")
        old = value[place := draw.randrange(len(value))] if repeated else value
        if field.message_type or draw.random() < 0.1:
            value.__delitem__(place) if repeated else message.ClearField(field.name)
        else:
            choices = {int: WHOLE, float: [0.0, -1.0, 1e30, float("nan")], str: words}.get(type(old))
            new = draw.choice(choices) if choices else spoil_bytes(old or b"x", draw)
            try:
                value.__setitem__(place, new) if repeated else setattr(message, field.name, new)
            except ValueError:
                message.ClearField(field.name)
    content = model.SerializeToString()
    Path("bad.onnx").write_bytes(spoil_bytes(content, draw) if draw.random() < 0.15 else content)
    return [["import", "bad.onnx", "--out", "out.safetensors"], ["predict", "out.safetensors", PROJECTS[name]]]

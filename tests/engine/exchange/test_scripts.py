"""The scripts as programs: their training loops, their command line, and the user's words inside them."""

import ast
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from engine.errors import UserError
from engine.exchange.code.torch_script import MODULE_MEMBERS
from engine.exchange.export import SCRIPTS, export_data, export_network
from tests.support.exports import assert_near, check_onnx, check_script, design_of, exported, predicted, script_of
from tests.support.nets import affine, chain, dataset_of, start, trained

forms = pytest.mark.parametrize("form", SCRIPTS)
NET = {
    "first": affine(5, use_bias=False),
    "norm": "batch_norm",
    "bend": "tanh",
    "scores": affine(),
    "loss": "softmax_loss",
}
LINE = {"powers": ("polynomial", {"degree": 5}), "line": affine(), "loss": "squared_loss"}
TRAININGS = {
    "sgd by single rows": (NET, {"optimizer": "sgd", "batch_size": 1, "l1": 0.01}),
    "momentum in steps": (NET, {"optimizer": "momentum", "momentum": 0.7, "schedule": "step", "epochs": 5}),
    "nesterov on all rows": (NET, {"optimizer": "nesterov", "batch_size": "all", "l2": 0.1}),
    "rmsprop with a frozen norm": (NET | {"norm": ("batch_norm", {"frozen": True})}, {"optimizer": "rmsprop"}),
    "adam with a cosine": (NET, {"schedule": "cosine"}),
    "early stopping": (NET, {"optimizer": "sgd", "learning_rate": 0.5, "patience": 2, "epochs": 60}),
    "ridge": (LINE, {"optimizer": "normal_equations", "l2": 0.01}),
    "least squares": (LINE | {"line": affine(use_bias=False)}, {"optimizer": "normal_equations"}),
}


@forms
@pytest.mark.parametrize("case", TRAININGS)
def test_a_scripts_training_ends_where_ours_does(form, case, tmp_path):
    nodes, training = TRAININGS[case]
    data = {"source": "curve" if "line" in nodes else "moons", "samples": 40, "scale": "standardize", "noise": 0.5}
    usual = {"epochs": 3, "batch_size": 8, "shuffle": False, "precision": "float64"}
    run = start(chain(nodes, data=data, **usual | training))
    script, rows = script_of(run, form, tmp_path), dict(np.load(export_data(run.dataset, tmp_path / "rows.npz")[0]))
    owner = script.load_weights() if form == "numpy" else script.load_model()
    script.train(owner, rows)
    run.advance()
    assert run.stopped_early == ("patience" in training)
    assert_near(script.predict(owner, rows["x"]), predicted(run.network, run.dataset.x[run.dataset.train]))


@forms
def test_a_script_runs_by_itself_from_another_folder(form, tmp_path):
    pytest.importorskip({"pytorch": "torch"}.get(form, form))
    run = start(chain(NET, data={"source": "moons", "samples": 47}, epochs=8))
    (tmp_path / "out").mkdir()
    path = exported(run, form, tmp_path / "out")
    export_data(run.dataset, tmp_path / "rows.npz")
    command = [sys.executable, "-I", "-W", "error", path, "rows.npz", "--train"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    losses = [float(line.split()[-1]) for line in printed.splitlines() if line.startswith("epoch")]
    assert len(losses) == 8 and losses[-1] < losses[0]
    assert np.load(path.with_name(f"{path.stem}_weights.trained.npz"))["scores.weight"].shape == (2, 5)


ODD_WORDS = [
    *("class", "np", "torch", "self", "x", "n", "forward", "training", "weights", "d_x", "2nd", "__init__", "ﬁ", "fi"),
    *("a b", "a-b", "层", "²", "\N{ROCKET}", "\ud800", '"""', "'", "\\", "a\nraise SystemExit", "a\rb\x0cc\u2028d\x00"),
    *("{x}", "convolve(", "math", "İ"),
]


@pytest.mark.parametrize("form", [*SCRIPTS, "onnx"])
def test_the_users_words_stay_text(form, tmp_path):
    layers = {f"layer{place}": affine(3) for place in range(len(ODD_WORDS))}
    graph = chain({**layers, "scores": affine(), "loss": "softmax_loss"})
    for key, word in zip(layers, ODD_WORDS, strict=True):
        graph.put(replace(graph[key], id=word))
    graph.put(graph.new_node("note", {"text": "\n".join(["coding: utf-7", *ODD_WORDS])}))
    words = [word for word in ODD_WORDS if word != "\ud800"]
    data = dataset_of(np.random.default_rng(0).normal(size=(4, len(words))), [0, 1, 0, 1], classes=2)
    schema = replace(data.schema, features=tuple(words), columns=tuple(words), classes=('"""', "\\\n"))
    run = start(graph, replace(data, encoder=type(data.encoder).plain(schema)))
    if form == "onnx":
        check_onnx(run, data.train, tmp_path)
        return
    check_script(run, data.train, form, tmp_path)
    script = script_of(run, form, tmp_path)
    assert (words, ['"""', "\\\n"]) == (script.FEATURES, script.CLASSES)
    tree = ast.parse(exported(run, form, tmp_path).read_bytes())
    assert not any(getattr(node, "id", "") == "SystemExit" for node in ast.walk(tree))


def test_no_node_can_take_the_name_of_a_modules_member():
    module = pytest.importorskip("torch").nn.Module()
    assert {name for name in dir(module) if name.islower() and "_" not in (name[0], name[-1])} <= MODULE_MEMBERS


def test_the_scripts_read_as_a_person_would_write_them():
    design = design_of(
        trained(chain({"hidden": affine(4), "bend": "tanh", "scores": affine(), "loss": "softmax_loss"}, epochs=0))
    )
    torch, numpy = (SCRIPTS[form](design, "net.py").text for form in ("pytorch", "numpy"))
    assert "self.hidden = nn.Linear(2, 4)" in torch and "return F.cross_entropy(scores, y)" in torch
    assert "d_hidden = d_bend * (1 - bend ** 2)" in numpy and 'grads["hidden.weight"] = d_hidden.T @ x' in numpy


def test_a_script_may_not_hide_a_module_that_it_imports(tmp_path):
    run = start(chain(NET))
    with pytest.raises(UserError, match="would hide the module numpy"):
        export_network(design_of(run), run.network.state, "numpy", tmp_path / "numpy.py")

"""The manual's commands work as written, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from engine.paths import ASSETS, GRAPHS, ROOT
from tests.support.commands import gradwire, result, saved
from tests.support.nets import affine, chain

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(page):
    """A cluster's example names another machine, so the sweep tests run their own in its place."""
    lines = re.findall(r"^(?:\$ )?gradwire (.+)$", page.read_text(), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines if "--scheduler" not in line]


@pytest.fixture
def files_that_the_examples_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(GRAPHS, "graphs")
    shutil.copy(GRAPHS / "spiral.gradwire", ".")
    shutil.copy(ASSETS / "datasets/penguins.csv", ".")
    for name, units in (("net", 4), ("small", 2), ("large", 8), ("penguins", 8)):
        nodes = {"hidden": affine(units), "bend": "relu", "scores": affine(), "loss": "softmax_loss"}
        source = str(tmp_path / "penguins.csv") if name == "penguins" else "moons"
        saved(chain(nodes, data={"source": source}, epochs=2), f"{name}.gradwire")
    Path("points.csv").write_text("x1,x2\n1,2\n")
    for name in ("titanic.csv", "new_rows.csv"):
        Path(name).write_text("Age,Survived\n" + "".join(f"{age * 1.5},{age % 2}\n" for age in range(40)))
    for person in range(6):
        Path(f"faces/p{person}").mkdir(parents=True)
        for pose in ("left", "right", "up"):
            pixels = np.random.default_rng([person, len(pose)]).integers(256, size=(6, 6), dtype=np.uint8)
            Image.fromarray(pixels).save(f"faces/p{person}/p{person}_{pose}.png")
    shutil.copy("titanic.csv", "passengers.csv")
    result("train", "net.gradwire", "--data", "titanic.csv", "--out", "model.safetensors")
    result("train", "net.gradwire", "--data", "mnist_5k", "--epochs", 1, "--out", "mnist.safetensors")
    result("export", "mnist.safetensors", "--to", "onnx", "--out", "mnist.onnx")


@pytest.mark.usefixtures("files_that_the_examples_name")
@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_the_commands_run_in_order(page):
    for command in commands_in(page):
        outcome = gradwire(*command)
        assert outcome.status == 0, (command, outcome.err)


def test_the_example_graph_file_trains(tmp_path):
    (text,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/files.md").read_text(), re.DOTALL)
    (tmp_path / "example.gradwire").write_text(text)
    assert result("train", tmp_path / "example.gradwire")["validation"]["accuracy"] > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_heading(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.+)$", linked.read_text(), re.MULTILINE) if heading else []
        assert not heading or heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]

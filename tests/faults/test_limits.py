"""What is too large is refused by name, before the memory is taken."""

import gzip
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from engine import machine
from tests.support.commands import gradwire, saved
from tests.support.nets import affine, chain

MAIN = Path(__file__).parents[2] / "main.py"
pytestmark = pytest.mark.usefixtures("folder")


def refusal(*arguments):
    outcome = gradwire(*arguments)
    assert outcome.status == 1
    return outcome.err


@pytest.fixture
def container(tmp_path, monkeypatch):
    """With 100 MB to spare."""
    (tmp_path / "memory.max").write_text("2000000000\n")
    (tmp_path / "memory.stat").write_text("anon 1900000000\nfile 70000000\n")
    monkeypatch.setattr(machine, "CGROUP", tmp_path)


def test_a_container_with_no_cap_changes_nothing(container, tmp_path):
    assert machine.free_memory() == 100_000_000
    (tmp_path / "memory.max").write_text("max\n")
    assert machine.free_memory() > 100_000_000


@pytest.mark.parametrize(
    "node",
    [affine(10**6), ("conv", {"filters": 4, "padding": 2000}), ("upsample", {"factor": 500})],
    ids=["weights", "padding", "values"],
)
def test_a_graph_too_large_for_the_container_is_refused(container, node):
    graph = chain({"big": node, "scores": affine(), "loss": "softmax_loss"}, data={"source": "digits"})
    assert "only 100 MB of memory is free" in refusal("train", saved(graph, "big.gradwire"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_the_free_memory_heeds_ulimit():
    saved(chain({"big": affine(5 * 10**7), "scores": affine(), "loss": "softmax_loss"}), "big.gradwire")
    command = ["sh", "-c", 'ulimit -v 2097152; exec "$@"', "sh", sys.executable, MAIN, "train", "big.gradwire"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([*command, "--device", "numpy"], capture_output=True, text=True, env=environment)
    assert done.returncode == 1 and '"big": This node needs' in done.stderr


def png_of(width, height):
    """Only its header, which is all that a refusal may read."""

    def chunk(content):
        return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))

    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)) + chunk(b"IDAT")
    )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("past.png", png_of(13_000, 13_000), "150,000,000 pixels"),
        ("far_past.png", png_of(10**6, 10**6), "150,000,000 pixels"),
        ("large.png", png_of(9000, 9000), "100 MB is free"),
        ("one_line.csv.gz", gzip.compress(b"x" * 2**22), "far too long"),
        ("padded.csv.gz", gzip.compress(b'a,b\n1, "2"\n' + b"1,2\n" * 2**20) * 50, "100 MB is free"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_small_file_that_would_unpack_to_too_much_is_refused(container, name, content, words):
    Path(name).write_bytes(content)
    assert words in refusal("check", "digits.gradwire", "--set", f"data.source={name}")


@pytest.mark.parametrize(
    ("command", "name", "words"),
    [("check", "huge.gradwire", "64 MB"), ("check", "huge.safetensors", "MB is free"), ("import", "huge.onnx", "2 GB")],
)
def test_a_huge_file_is_refused_unread(container, command, name, words):
    with Path(name).open("wb") as file:
        file.truncate(2**31)
    assert words in refusal(command, name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_neither_waited_for_nor_replaced():
    for command, name in ("check", "p.gradwire"), ("check", "p.safetensors"), ("import", "q.onnx"):
        os.mkfifo(name)
        assert "not an ordinary file" in refusal(command, name)
    assert "not an ordinary file" in refusal("train", "digits.gradwire", "--out", "p.safetensors")
    assert Path("p.safetensors").is_fifo()


def import_refusal(nodes, constants, functions=()):
    ports = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", 1])] for name in "xy"]
    arrays = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph, opsets = helper.make_graph(nodes, "net", *ports, arrays), {"": 18, "own": 1}
    imports = [helper.make_opsetid(*opset) for opset in opsets.items()]
    onnx.save(helper.make_model(graph, opset_imports=imports, functions=functions), "net.onnx")
    return refusal("import", "net.onnx")


@pytest.mark.parametrize(
    ("kind", "inputs"),
    [
        ("ConstantOfShape", [[10**5, 10**5]]),
        ("Range", [0, 10**10, 1]),
        ("Tile", [np.ones(10**5), [10**5]]),
        ("Expand", [np.ones((10**5, 1)), [10**5]]),
        ("Add", [np.ones((10**5, 1)), np.ones(10**5)]),
        ("MatMul", [np.ones((10**5, 1)), np.ones((1, 10**5))]),
        ("Gather", [np.ones((1, 10**5)), np.zeros(10**5, np.int64)]),
    ],
)
def test_an_onnx_constant_that_would_be_huge_is_refused(kind, inputs):
    constants = dict(zip("abc", inputs, strict=False))
    nodes = [helper.make_node(kind, list(constants), ["huge"]), helper.make_node("Add", ["x", "huge"], ["y"])]
    assert "more than 100,000,000 numbers" in import_refusal(nodes, constants)


def test_onnx_functions_that_double_at_each_level_are_refused():
    def call(level, source, target):
        return helper.make_node(f"f{level}" if level else "Relu", [source], [target], domain="own" if level else "")

    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]
    functions = [
        helper.make_function("own", f"f{n + 1}", ["a"], ["c"], [call(n, "a", "b"), call(n, "b", "c")], opsets)
        for n in range(40)
    ]
    assert "more than 20,000 operators" in import_refusal([call(40, "x", "y")], {}, functions)

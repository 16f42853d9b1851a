"""NVIDIA's own compiler takes the kernels, with no GPU."""

import numpy as np
import pytest

from engine.backends.cuda import tiles, winograd
from engine.backends.cuda.device import OPTIONS
from engine.backends.cuda.formulas import function_for
from engine.backends.cuda.plan import Plan
from engine.ir.formula import FORMULAS
from engine.program.steps import training_step
from tests.support.nets import affine, chain, dataset_of, start

nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
NODES = {
    "vary": ("augment", {"shift": 1, "rotate": 10}),
    "first": ("conv", {"filters": 4, "groups": 2, "padding": "same"}),
    "norm": "batch_norm",
    "largest": "pool",
    "plain": ("conv", {"filters": 5, "padding": "same"}),
    "strided": ("conv", {"filters": 3, "stride": 2}),
    "flat": "flatten",
    "powers": "polynomial",
    "drop": "dropout",
    "scores": affine(),
    "loss": "softmax_loss",
}


def assert_compiles(source, architecture):
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    options = [option.encode() for option in (*OPTIONS, f"--gpu-architecture={architecture}")]
    (failure,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    nvrtc.nvrtcGetProgramLog(program, log := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
    assert not failure, log.decode()


@pytest.mark.parametrize(("precision", "architecture"), [("float32", "sm_90"), ("float64", "sm_75")])
def test_every_kind_of_kernel_and_every_formula_compiles(precision, architecture, monkeypatch):
    monkeypatch.setattr(winograd, "pays", lambda layer, *_: layer.output[0] == 5)
    run = start(chain(NODES), dataset_of(np.zeros((4, 2, 12, 12)), np.arange(4) % 3, classes=3))
    plan = Plan(training_step(run.analysis, run.network.readout), 32, tiles.Card(np.dtype(precision), 40, 200))
    sources = {launch.source for launch in plan.stretches[0]}
    for kind in (
        "gather",
        "uniform",
        "across",
        "pool",
        "unpool",
        "route",
        "sample",
        "team_sum",
        "product",
        "transform",
    ):
        assert any(f"{kind}<" in source.partition("__global__")[2] for source in sources), kind
    for source in sources:
        assert_compiles(source, architecture)
    header = min(sources, key=len).partition("INLINE void formula_")[0].partition('extern "C"')[0]
    assert_compiles("\n".join([header, *map(function_for, FORMULAS.values())]), architecture)

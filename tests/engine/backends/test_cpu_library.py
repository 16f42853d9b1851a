"""Compiling once, and the cache that makes it so."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from engine.backends.cpu import library
from engine.backends.cpu.device import CpuDevice
from engine.backends.cpu.kernels import columns, orders
from engine.backends.cpu.kernels.code import KERNELS, Kernel
from engine.backends.cpu.kernels.machine import Machine, host
from engine.backends.cpu.library import Library, library_for
from engine.graph.analysis import Analysis
from engine.ir.formula import FORMULAS
from engine.training.run import Run
from tests.support.nets import affine, chain, dataset_of
from tests.support.random_nets import random_net

MACHINE = host(np.dtype(np.float32))


@pytest.fixture
def warm(tmp_path):
    """A cache folder that holds everything."""
    library_for(MACHINE).prepare()
    shutil.copytree(library_for(MACHINE).folder, Library(MACHINE, tmp_path).folder)
    return tmp_path


@pytest.fixture
def compiled(monkeypatch, warm):
    """What is compiled from here on."""
    texts, compile_object = [], library.compile_object
    monkeypatch.setattr(library, "compile_object", lambda *given: texts.append(given[1]) or compile_object(*given))
    return texts


def learns_a_line(root, status=None):
    x = np.linspace(-1, 1, 20)[:, None]
    dataset, graph = dataset_of(x, 3 * x), chain({"line": affine(), "loss": "squared_loss"}, learning_rate=0.1)
    device = CpuDevice(MACHINE.dtype, status=status, library=Library(MACHINE, root))
    run = Run(Analysis(graph, dataset.schema), dataset, device)
    run.advance()
    return np.allclose(run.network.predict(x), 3 * x, atol=0.01)


def test_a_second_start_and_any_edit_compile_nothing(warm, compiled):
    said = []
    device = CpuDevice(MACHINE.dtype, status=said.append, library=Library(MACHINE, warm))
    for net in map(random_net, range(20)):
        Run(Analysis(net.graph(), net.dataset().schema), net.dataset(), device).advance(1)
    assert compiled == said == []


def test_a_damaged_file_is_compiled_again_with_a_status(warm, compiled):
    file, said = Library(MACHINE, warm).folder / "lead", []
    whole = file.read_bytes()
    file.write_bytes(whole[:-100] + bytes(100))
    assert learns_a_line(warm, said.append)
    assert (len(compiled), len(said), file.read_bytes()) == (1, 1, whole)


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert learns_a_line(tmp_path / "cache")


def test_another_processor_or_number_type_has_its_own_folder(tmp_path):
    machines = MACHINE, replace(MACHINE, features=""), replace(MACHINE, dtype=np.dtype(np.float64))
    assert len({Library(machine, tmp_path).folder for machine in machines}) == 3


def test_the_kernels_compile_for_arm():
    library.llvm.initialize_all_targets()
    library.llvm.initialize_all_asmprinters()
    arm = Machine(MACHINE.dtype, "aarch64-unknown-linux-gnu", "generic", "+neon")
    try:
        library.llvm.Target.from_triple(arm.triple)
    except RuntimeError:
        pytest.skip("this LLVM has no ARM back end")
    passes = [found for module in (columns, orders) for found in vars(module).values() if isinstance(found, Kernel)]
    for source in ["lead", "follow", *KERNELS, *passes, FORMULAS["gelu_back"], FORMULAS["sine"]]:
        elf = library.compile_object(arm, library._recipe(source)[1](arm))
        assert int.from_bytes(elf[18:20], "little") == 183

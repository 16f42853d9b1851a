"""Whole runs on the compiled backend: threads, slices of the batch, and what `run` refuses."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine.backends.base import Rows
from engine.backends.devices import open_device
from engine.graph.analysis import Analysis
from engine.ir.arithmetic import times
from engine.ir.builder import Builder
from engine.ir.instructions import Program
from engine.ir.values import Value
from engine.training.run import Run
from tests.support.nets import affine, assert_same_bits, chain, dataset_of, weights_of

CONV = "conv", {"filters": 9, "padding": 1}
END = {"scores": affine(), "loss": "softmax_loss"}
NETS = {
    "sliced": {"vary": ("augment", {"shift": 1}), "conv": CONV, "relu": "relu", "pool": "pool", "drop": "dropout"},
    "normalised": {"conv": CONV, "norm": "batch_norm", "relu": "relu", "pool": "pool"},
    "wide": {"first": affine(301), "relu": "relu", "second": affine(130), "bend": "gelu"},
}


def trained(name, device="cpu", threads=None, precision="float32", pace=100):
    rng = np.random.default_rng(0)
    dataset = dataset_of(rng.normal(size=(340, 2, 14, 14)), rng.integers(3, size=340), classes=3, validation=50)
    graph = chain(NETS[name] | END, batch_size=128, epochs=2, optimizer="momentum", l2=0.01, precision=precision)
    run = Run(Analysis(graph, dataset.schema), dataset, open_device(device, np.dtype(precision), threads=threads))
    while not run.finished:
        run.advance(pace)
    return run


@pytest.mark.parametrize("threads", [1, 2, 4, 7])
@pytest.mark.parametrize("name", NETS)
def test_any_number_of_threads_trains_as_the_reference_does(name, threads):
    ours, reference = (trained(name, device, threads, "float64") for device in ("cpu", "numpy"))
    np.testing.assert_allclose(ours.progress.history.table(), reference.progress.history.table(), atol=1e-10)
    for slot, weight in weights_of(reference).items():
        np.testing.assert_allclose(weights_of(ours)[slot], weight, atol=1e-10)
    np.testing.assert_allclose(*(run.network.predict(ours.dataset.x) for run in (ours, reference)), atol=1e-10)


def test_only_a_net_of_independent_rows_and_few_weights_is_sliced():
    assert [bool(trained(name, threads=2)._executable(128).slices) for name in NETS] == [True, False, False]


@pytest.mark.parametrize("name", NETS)
def test_bits_repeat_whatever_the_pace_and_whoever_else_wants_the_threads(name):
    first = weights_of(trained(name, threads=4))
    with ThreadPoolExecutor(3) as pool:
        for run in pool.map(lambda pace: trained(name, threads=4, pace=pace), [1, 2, 100] * 2):
            assert_same_bits(first, weights_of(run))


def test_idle_threads_go_to_sleep():
    trained("wide", threads=3)

    def is_quiet():
        before = time.process_time()
        time.sleep(0.05)
        return time.process_time() - before < 0.01

    assert any(is_quiet() for _ in range(100))


@pytest.fixture
def scaling():
    """Multiplies rows of three numbers by a knob, two rows at a time."""
    op = Builder()
    result = op.map(times, op.gather("x", (3,)), Value((), kind="knob", name="factor"))
    program = Program(tuple(op.instructions), (result,), ("factor",))
    return open_device("cpu", np.dtype(np.float32)).bind(program, 2, {}), result


@pytest.mark.parametrize(
    ("width", "order", "steps", "error"),
    [(3, [0, 4], 1, IndexError), (3, [-1, 0], 1, IndexError), (2, [0, 1], 1, ValueError), (3, [0] * 4, 1, ValueError)],
)
def test_nothing_is_read_outside_the_data_or_the_knobs(scaling, width, order, steps, error):
    with pytest.raises(error):
        scaling[0].run(Rows(np.ones((4, width), np.float32)), np.array(order), 0, np.ones((steps, 1)))


def test_a_run_leaves_the_callers_arithmetic_as_it_was(scaling):
    executable, result = scaling
    executable.run(Rows(np.arange(12.0).reshape(4, 3)), np.arange(4)[::-1], 0, np.array([[5.0], [2.0]]))
    assert executable.read(result).tolist() == [[6, 8, 10], [0, 2, 4]]
    assert np.float32(1e-30) * np.float32(1e-10) > 0

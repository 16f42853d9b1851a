"""The GPU as a device: whole runs, moving a run, refusals, and when `auto` takes it."""

import sys

import numpy as np
import pytest

from engine.backends.base import Rows
from engine.backends.cuda import feed
from engine.backends.cuda.fusion import fused
from engine.backends.cuda.lowering import Lowered
from engine.backends.cuda.plan import Plan
from engine.backends.cuda.tiles import Card
from engine.backends.devices import open_device
from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.ir.builder import Builder
from engine.ir.instructions import Program
from engine.live import messages
from engine.program.steps import training_step
from engine.training.gradient_check import check_gradients
from engine.training.measures import measure
from engine.training.placing import Placer
from tests.support import cupy_double
from tests.support.insight import Trainer
from tests.support.nets import affine, assert_same_bits, chain, dataset_of, start, trained

FLOAT32 = np.dtype(np.float32)
RANDOM = np.random.default_rng(0)
IMAGES = dataset_of(RANDOM.normal(size=(21, 2, 8, 8)), np.arange(21) % 3, classes=3, validation=6)
TABLE = dataset_of(RANDOM.normal(size=(21, 3)), RANDOM.normal(size=21), validation=6)
LINE = {"line": affine(), "loss": "squared_loss"}
CASES = {
    "images": (
        IMAGES,
        {
            "vary": ("augment", {"shift": 1, "rotate": 10}),
            "conv": ("conv", {"filters": 4, "groups": 2, "padding": "same", "use_bias": False}),
            "norm": "batch_norm",
            "bend": "gelu",
            "largest": "pool",
            "mean": ("pool", {"mode": "average"}),
            "drop": "dropout",
            "scores": affine(),
            "loss": "softmax_loss",
        },
        {"patience": 2},
    ),
    "powers": (TABLE, {"first": affine(2), "powers": "polynomial", "line": affine(), "loss": "huber_loss"}, {}),
    "solved": (TABLE, LINE, {"optimizer": "normal_equations"}),
    "neighbours": (TABLE, {"near": "nearest_neighbors"}, {}),
}


def assert_same_state(found, wanted):
    for name, array in wanted.state().arrays.items():
        np.testing.assert_allclose(found.state().arrays[name], array, rtol=1e-8, atol=1e-11, err_msg=name)


@pytest.mark.gpu
@pytest.mark.parametrize("case", CASES)
def test_a_whole_run_stays_on_the_device_and_agrees_with_numpy(case):
    dataset, nodes, training = CASES[case]
    graph = chain(nodes, epochs=3, batch_size=4, precision="float64", **training)
    host, device = trained(graph, dataset, "numpy"), trained(graph, dataset, "cuda")
    assert not isinstance(device.store.flat, np.ndarray) and not isinstance(device.data.x, np.ndarray)
    assert_same_state(device, host)
    wanted, found = (measure(run.network, run.data, dataset.validation) for run in (host, device))
    for name in ("loss", "accuracy" if dataset.schema.classes else "mse"):
        np.testing.assert_allclose(found[name], wanted[name], rtol=1e-8)
    assert check_gradients(device.network, device.data, dataset.train[:4]).passed


@pytest.mark.gpu
@pytest.mark.parametrize("devices", [("cuda", "numpy"), ("numpy", "cuda")])
def test_a_run_moves_between_devices(devices):
    graph = chain(CASES["images"][1], epochs=2, batch_size=4, precision="float64")
    first = start(graph, IMAGES, devices[0])
    first.advance(3)
    second = start(graph, IMAGES, devices[1], first.state())
    second.advance()
    assert_same_state(second, trained(graph, IMAGES))


@pytest.mark.gpu
def test_the_trainer_keeps_its_run_when_the_device_is_switched():
    graph = chain({"first": affine(5), "bend": "tanh", **LINE}, data={"samples": 60}, epochs=3, precision="float64")
    trainer = Trainer(graph).do("epoch", messages.UseDevice("cuda"), "epoch")
    assert [event.device for event in trainer.events if isinstance(event, messages.Status)][-1] == "cuda"
    assert_same_state(trainer.do(messages.UseDevice("auto"), "epoch").run, trained(graph))


@pytest.mark.gpu
def test_steps_that_are_queued_and_bunched_give_the_bits_of_single_steps(monkeypatch):
    monkeypatch.setattr(feed, "QUEUED_WORDS", 80)
    dataset = dataset_of(RANDOM.normal(size=(90, 3)), RANDOM.normal(size=90))
    graph = chain({"first": affine(5), "drop": "dropout", **LINE}, epochs=1, batch_size=2)
    stepped = start(graph, dataset, "cuda")
    while not stepped.finished:
        stepped.advance(1)
    assert_same_bits(trained(graph, dataset, "cuda").state().arrays, stepped.state().arrays)


@pytest.mark.gpu
def test_rows_that_a_kernel_must_not_read_are_stopped_on_the_host():
    op, device = Builder(), open_device("cuda", FLOAT32)
    result = op.gather("x", (3,))
    executable = device.bind(Program(tuple(op.instructions), (result,)), 2, {})
    with pytest.raises(IndexError):
        executable.run(Rows(device.put(np.ones((2, 3), FLOAT32))), np.array([0, 2]))
    for wrong in (np.ones((2, 4), FLOAT32), np.ones((2, 3), np.int64)):
        with pytest.raises(ValueError, match="3 numbers"):
            executable.run(Rows(device.put(wrong)), np.array([0, 1]))


@pytest.mark.gpu
def test_more_memory_than_the_card_has_is_refused_with_the_way_out():
    with pytest.raises(UserError, match=r'The GPU has .* MB free, .* "cpu" device'):
        open_device("cuda", FLOAT32).zeros(2**40)


def perceptron_step():
    run = start(chain({"first": affine(5), "bend": "relu", **LINE}), TABLE)
    return training_step(run.analysis, run.network.readout)


def test_a_layers_bias_activation_and_update_run_in_its_products_kernels():
    groups = fused(Lowered(perceptron_step(), 8, Card(FLOAT32, 40, 200)).steps)
    names = [[s.formula.name if hasattr(s, "formula") else type(s).__name__ for s in g.steps] for g in groups]
    for wanted in (["Multiply", "plus", "relu"], ["Multiply", "relu_back"], ["Multiply", "adam_step"]):
        assert wanted in names


def test_an_array_past_32_bit_indices_is_refused():
    with pytest.raises(UserError, match="2 billion numbers"):
        Plan(perceptron_step(), 2**29, Card(FLOAT32, 40, 200))


def fail(*_):
    raise RuntimeError("it is missing")


@pytest.mark.parametrize(("fault", "cause"), [("cupy", "needs CuPy"), ("driver", "cannot reach"), ("nvrtc", "compile")])
def test_asking_for_a_gpu_that_does_not_work_gives_the_cause_and_what_to_install(fault, cause, monkeypatch):
    cupy = cupy_double.install(monkeypatch)
    if fault == "cupy":
        monkeypatch.setitem(sys.modules, "cupy", None)
    else:
        monkeypatch.setattr(*((cupy.cuda, "Device") if fault == "driver" else (cupy, "RawKernel")), fail)
    with pytest.raises(UserError, match=rf"{cause}.*pip install .*cuda13"):
        Placer().start("cuda", Analysis(chain(LINE), TABLE.schema), TABLE, None)


@pytest.mark.parametrize(
    ("units", "training", "card", "taken"),
    [
        (2000, {}, {}, "cuda"),
        (2000, {"epochs": 3}, {}, "cpu"),
        (8, {"epochs": 10**8}, {}, "cpu"),
        (2000, {}, {"free": 10**6}, "cpu"),
        (2000, {"precision": "float64"}, {"SingleToDoublePrecisionPerfRatio": 1000}, "cpu"),
        (2000, {}, None, "cpu"),
    ],
    ids=["large", "soon over", "small", "no room", "slow doubles", "no CuPy"],
)
def test_auto_takes_the_gpu_only_where_it_is_faster(units, training, card, taken, monkeypatch):
    cupy_double.install(monkeypatch, MultiProcessorCount=100, **card or {})
    monkeypatch.setattr(cupy_double.emulator, "launch", lambda *_: None)
    if card is None:
        monkeypatch.setitem(sys.modules, "cupy", None)
    graph = chain({"first": affine(units), "second": affine(units), **LINE}, **{"epochs": 10**6} | training)
    assert Placer().start("auto", Analysis(graph, TABLE.schema), TABLE, None).device.name == taken

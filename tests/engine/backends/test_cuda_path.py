import sys

import numpy as np
import pytest

from engine.backends.devices import open_device
from engine.errors import UserError
from engine.training.gradient_check import check_gradients
from engine.training.measures import measure
from tests.support import cupy_double
from tests.support.nets import affine, assert_same_bits, chain, dataset_of, start, trained

RANDOM = np.random.default_rng(0)
IMAGES = dataset_of(RANDOM.normal(size=(21, 2, 8, 8)), np.arange(21) % 3, classes=3, validation=6)
TABLE = dataset_of(RANDOM.normal(size=(21, 3)), RANDOM.normal(size=21), validation=6)
CASES = {
    "images": (
        IMAGES,
        {
            "vary": ("augment", {"shift": 1, "rotate": 10}),
            "conv": ("conv", {"filters": 4, "groups": 2, "padding": "same"}),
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
    "solved": (TABLE, {"line": affine(), "loss": "squared_loss"}, {"optimizer": "normal_equations"}),
    "neighbours": (TABLE, {"near": "nearest_neighbors"}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_cupy_path_keeps_host_and_device_apart_and_agrees_with_numpy(case, monkeypatch):
    cupy_double.install(monkeypatch)
    dataset, nodes, training = CASES[case]
    graph = chain(nodes, epochs=3, batch_size=4, **training)
    host, device = trained(graph, dataset, "numpy"), trained(graph, dataset, "cuda")
    assert isinstance(device.store.flat, cupy_double.DeviceArray)
    assert_same_bits(host.state().arrays, device.state().arrays)
    np.testing.assert_equal(*(measure(run.network, run.data, dataset.validation) for run in (host, device)))
    assert check_gradients(device.network, device.data, dataset.train[:4]).passed


def test_a_run_moves_between_devices(monkeypatch):
    cupy_double.install(monkeypatch)
    graph = chain(CASES["images"][1], epochs=2, batch_size=4)
    first = start(graph, IMAGES, "cuda")
    first.advance(3)
    second = start(graph, IMAGES, "numpy", first.state())
    second.advance()
    assert_same_bits(second.state().arrays, trained(graph, IMAGES).state().arrays)


def test_without_cupy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(UserError, match=r"pip install .*cuda13"):
        open_device("cuda", np.dtype(np.float32))

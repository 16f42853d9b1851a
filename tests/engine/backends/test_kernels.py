"""The compiled backends against the NumPy one, at sizes that reach every way of cutting up the work."""

import platform
from dataclasses import replace

import numpy as np
import pytest

from engine.backends.array import ArrayDevice
from engine.backends.base import Rows
from engine.backends.cpu.device import CpuDevice
from engine.backends.cpu.kernels.machine import host
from engine.backends.cpu.library import library_for
from engine.backends.cpu.plan import slices, stages
from engine.backends.cuda import tiles, winograd
from engine.backends.devices import open_device
from engine.ir.arithmetic import plus, times
from engine.ir.builder import Builder, state
from engine.ir.instructions import Program
from engine.ir.values import Window
from engine.nodes.elementwise import relu, relu_back

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
ROWS = (1, 2, 3, 7, 10, 16, 17, 48, 64, 91, 128, 280)
OLDER = {"avx2": ("haswell", "+avx,+avx2,+fma"), "sse": ("x86-64-v2", "+sse4.2")}


@pytest.fixture(params=["float32", "sliced", "float64", *OLDER, pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    """Three threads that share out even small work, in narrow bands; or the GPU."""
    if request.param == "cuda":
        monkeypatch.setattr(winograd, "pays", lambda *_: False)  # It rounds, so it has a test of its own.
        return open_device("cuda", FLOAT32)
    for name, value in {"TEAM_CYCLES": 0, "PART_CYCLES": 200, "BAND_NUMBERS": 2000}.items():
        monkeypatch.setattr(stages, name, value)
    monkeypatch.setattr(slices, "LEAST_NUMBERS", 0 if request.param == "sliced" else np.inf)
    machine = host(FLOAT64 if request.param == "float64" else FLOAT32)
    if request.param in OLDER:
        if platform.machine() not in ("x86_64", "AMD64") or not machine.has("avx2"):
            pytest.skip("this processor cannot run code for that one")
        machine = replace(machine, processor=OLDER[request.param][0], features=OLDER[request.param][1])
    return CpuDevice(machine.dtype, threads=3, library=library_for(machine))


def results(device, op, keep, rows, data, arrays):
    held = {name: device.zeros(array.size).reshape(array.shape) for name, array in arrays.items()}
    for name, array in arrays.items():
        held[name][...] = device.put(array.astype(device.dtype))
    executable = device.bind(Program(tuple(op.instructions), tuple(keep)), rows, held)
    # Whatever an earlier program left behind must not matter.
    device.arena(0)[...] = np.nan
    x, y = (
        a if a is None else device.put(a.astype(device.dtype) if a.dtype.kind == "f" else a) for a in (data.x, data.y)
    )
    executable.run(Rows(x, y), np.arange(rows)[::-1].copy(), step=5)
    return [executable.read(value) for value in keep]


def assert_agrees(device, op, keep, rows, data, arrays=None, tolerance=0.0):
    """Whole numbers make sums exact in any order, and make ties."""
    expected = results(ArrayDevice(FLOAT64), op, keep, rows, data, arrays or {})
    for place, found in enumerate(results(device, op, keep, rows, data, arrays or {})):
        np.testing.assert_allclose(found, expected[place], atol=tolerance, rtol=0, err_msg=f"result {place}")


def whole_numbers(rng, *shape):
    return rng.integers(-2, 3, shape).astype(np.float64)


def layer(device, rng, rows, image, output, weight_shape, window, tolerance=0.0):
    op, weight, bias = Builder(), state("weight", weight_shape), state("bias", output[:1])
    x, gradient = op.map(times, op.gather("x", image), 1), op.map(times, op.gather("y", output), 1)
    keep = [
        op.product(output, x, weight, None, window),
        op.map(relu, op.product(output, x, weight, bias, window)),
        op.product_back(image, gradient, weight, window),
        op.map(plus, op.outer(weight_shape, gradient, x, window), weight),
        op.outer(weight_shape, op.map(relu_back, gradient, gradient), x, window),
        op.sum_to(bias.shape, gradient),
    ]
    data = Rows(whole_numbers(rng, rows, *image), whole_numbers(rng, rows, *output).astype(device.dtype))
    arrays = {"weight": whole_numbers(rng, *weight_shape), "bias": whole_numbers(rng, output[0])}
    assert_agrees(device, op, keep, rows, data, arrays, tolerance)


def random_window(rng, *, pooling=False):
    sides = []
    for _ in range(2):
        size, stride = int(rng.choice([1, 2, 3, 3, 5, 7])), int(rng.choice([1, 1, 2, 3]))
        dilation, padding = 1 if pooling else int(rng.choice([1, 1, 2])), int(rng.integers(size + 2 * (not pooling)))
        reach = (size - 1) * dilation + 1
        image = max(1, reach - 2 * padding) + int(rng.integers(12))
        sides.append((image, (image + 2 * padding - reach) // stride + 1, size, stride, padding, dilation))
    image, output, *window = zip(*sides, strict=True)
    return image, output, Window(*window)


@pytest.mark.parametrize("rows", [*ROWS, 1024])
def test_matrix_products_agree(device, rows):
    rng = np.random.default_rng(rows)
    for inputs, units in [(1, 1), (2, 9), (57, 1), (1, 40), (70, 31), (700, 13), (400, 350)]:
        layer(device, rng, rows, (inputs,), (units,), (units, inputs), None)


@pytest.mark.parametrize("rows", ROWS)
def test_convolutions_agree(device, rows):
    rng = np.random.default_rng(rows)
    for _ in range(6 if rows < 64 else 2):
        (image, output, window), groups = random_window(rng), int(rng.choice([1, 1, 2, 5]))
        channels, filters = (int(count) for count in rng.choice([1, 3, 7, 13] if groups == 1 else [1, 3], 2))
        shapes = (channels * groups, *image), (filters * groups, *output), (filters * groups, channels, *window.size)
        layer(device, rng, rows, *shapes, replace(window, groups=groups))


@pytest.mark.parametrize("rows", [1, 3, 9, 17])
def test_wide_convolutions_on_odd_batches_agree(device, rows):
    rng = np.random.default_rng(rows)
    for channels, filters in [(1, 32), (45, 1), (30, 64), (79, 15), (16, 48)]:
        image, output, window = random_window(rng)
        layer(device, rng, rows, (channels, *image), (filters, *output), (filters, channels, *window.size), window)


@pytest.mark.parametrize("rows", [1, 20])
def test_a_convolution_deeper_than_one_pass_agrees(device, rows):
    window = Window((3, 3), padding=(1, 1))
    layer(device, np.random.default_rng(0), rows, (150, 4, 5), (30, 4, 5), (30, 150, 3, 3), window)


@pytest.mark.gpu
@pytest.mark.parametrize(("tile", "parts"), [*((tile, 2) for tile in tiles.TILES), (tiles.TILES[-1], 70)], ids=str)
def test_every_tile_of_the_gpu_agrees(tile, parts, monkeypatch):
    monkeypatch.setattr(tiles, "choose", lambda *_: (tile, parts))
    monkeypatch.setattr(winograd, "pays", lambda *_: False)
    device, rng = open_device("cuda", FLOAT32), np.random.default_rng(0)
    layer(device, rng, 6, (18, 9, 8), (21, 5, 8), (21, 18, 3, 3), Window((3, 3), (2, 1), (1, 1)))
    layer(device, rng, 8, (260,), (132,), (132, 260), None)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "tolerance"), [(FLOAT32, 1e-3), (FLOAT64, 1e-11)])
@pytest.mark.parametrize(("rows", "sides", "padding"), [(1, (3, 9), (0, 1)), (6, (8, 8), (1, 1)), (8, (7, 2), (2, 3))])
def test_winograds_convolution_agrees(rows, sides, padding, dtype, tolerance, monkeypatch):
    """The results reach about 100, so the tolerance in float32 is a hundred-thousandth of that."""
    monkeypatch.setattr(winograd, "pays", lambda layer, *_: layer.window.size == (3, 3))
    output = (21, *(side + 2 * margin - 2 for side, margin in zip(sides, padding, strict=True)))
    device, window = open_device("cuda", dtype), Window((3, 3), padding=padding)
    layer(device, np.random.default_rng(0), rows, (18, *sides), output, (21, 18, 3, 3), window, tolerance)


@pytest.mark.parametrize("rows", ROWS[::2])
def test_pools_agree_and_a_tie_goes_to_the_first(device, rows):
    rng = np.random.default_rng(rows)
    plain = (8, 6), (4, 3), Window((2, 2), (2, 2))
    whole = (3, 7), (1, 1), Window((3, 7))
    for sides, output_sides, window in [plain, whole, *(random_window(rng, pooling=True) for _ in range(4))]:
        op, image, output = Builder(), (5, *sides), (5, *output_sides)
        x, gradient = op.map(relu, op.gather("x", image)), op.gather("y", output)
        keep = [
            *(op.pool(output, mode, x, window) for mode in ("max", "sum")),
            *(op.unpool(image, gradient, window, by) for by in (x, None)),
            op.map(relu_back, op.unpool(image, gradient, window, x), x),
        ]
        data = Rows(whole_numbers(rng, rows, *image), whole_numbers(rng, rows, *output).astype(device.dtype))
        assert_agrees(device, op, keep, rows, data)


@pytest.mark.parametrize("rows", [1, 5, 190])
@pytest.mark.parametrize("shape", [(1, 1, 1), (6,), (3, 9, 8), (21, 2, 7)])
def test_every_broadcast_and_reduction_agrees(device, rows, shape):
    rng, op = np.random.default_rng(0), Builder()
    x = op.map(times, op.gather("x", shape), 1)
    keep = [op.across_channels(mode, x) for mode in ("sum", "max", "argmax")]
    keep += [op.sum_to(part, x) for part in ((), shape[:1], (1, *shape[1:]), shape)]
    keep += [op.map(plus, x, other) for other in [*keep, op.take(x.view((x.size,)), [0])]]
    channels = rng.integers(shape[0], size=4).tolist()
    keep += [op.scatter(shape, op.take(x, channels), channels), op.join((x, op.take(x, range(1)), x) * 7)]
    assert_agrees(device, op, keep, rows, Rows(whole_numbers(rng, rows, *shape)))


@pytest.mark.parametrize("rows", [1, 5, 37, 190])
@pytest.mark.parametrize("stored", [np.uint8, np.uint16, np.float64])
def test_batches_random_draws_and_resampling_agree(device, rows, stored):
    rng, op = np.random.default_rng(0), Builder()
    x = op.gather("x", (2, 5, 7))
    keep = [x, op.gather("y", (19,), one_hot=True), op.uniform((9,), 2**62 + 5), op.uniform((3, 4, 5), 7)]
    data = Rows(
        rng.integers(256 if stored is np.uint8 else 65536, size=(rows, 2, 5, 7)).astype(stored),
        rng.integers(19, size=rows, dtype=np.int32),
    )
    assert_agrees(device, op, keep, rows, data)
    down, across = (op.map(plus, op.map(times, op.uniform((1, 6, 4), axis), 10), -2) for axis in (0, 1))
    assert_agrees(device, op, [op.sample(x, down, across)], rows, data, tolerance=2e-6 * data.x.max())

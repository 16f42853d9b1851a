"""Runs exported networks, and compares them with the engine."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from engine.backends.array import ArrayDevice
from engine.exchange.design import Design
from engine.exchange.export import SCRIPTS, export_network
from engine.exchange.onnx_in.model import import_onnx
from engine.ir import instructions, random
from engine.program.lowering import Lowering
from engine.training.answers import in_user_units
from engine.training.inspection import inspect_pass

TOLERANCE = 1e-4


def assert_near(found, wanted, floor=1e-6):
    """Relative to the largest entry."""
    assert np.shape(found) == np.shape(wanted)
    assert np.abs(found - wanted).max() <= TOLERANCE * max(np.abs(wanted).max(), floor)


def design_of(run):
    return Design(run.analysis.graph, run.dataset.encoder)


def exported(run, form, folder):
    path = folder / ("net.onnx" if form == "onnx" else f"net_{form}.py")
    return export_network(design_of(run), run.network.state, form, path)[0]


def script_of(run, form, folder):
    if form == "pytorch":
        pytest.importorskip("torch").set_num_threads(1)
    return SimpleNamespace(**runpy.run_path(exported(run, form, folder)))


def user_rows(run, rows):
    """x and y as a user has them, with categories encoded."""
    data, encoder = run.dataset, run.dataset.encoder
    x = data.x[rows] if encoder.pixels else data.x[rows] * encoder.x_scale + encoder.x_center
    if data.y is None:
        return x, None
    return x, data.y[rows] if data.schema.classes else data.y[rows] * encoder.y_scale + encoder.y_center


def predicted(network, x):
    raw = network.predict(x)
    return in_user_units(network, raw).reshape(raw.shape)


def network_of(model):
    return model.network(ArrayDevice(model.analysis().training.dtype))


def onnx_runtime(path, x):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    return session.run(None, {port.name: x.astype(np.float64 if "double" in port.type else np.float32)})[0]


def check_onnx(run, rows, folder):
    import onnx

    path, wanted = exported(run, "onnx", folder), predicted(run.network, run.dataset.x[rows])
    onnx.checker.check_model(path, full_check=True)
    # ONNX Runtime's sigmoid is good to about 1e-7 however small its result.
    assert_near(onnx_runtime(path, user_rows(run, rows)[0]), wanted, floor=1e-2)
    again = network_of(import_onnx(path).model)
    assert again.encoder == run.dataset.encoder
    assert_near(predicted(again, run.dataset.x[rows]), wanted)


def check_script(run, rows, form, folder):
    """Predictions, and then the loss and every gradient in training mode, with the engine's own random draws."""
    script, (x, y) = script_of(run, form, folder), user_rows(run, rows)
    owner = script.load_weights() if form == "numpy" else script.load_model()
    assert_near(script.predict(owner, x), predicted(run.network, run.dataset.x[rows]))
    batch = [script.scale_inputs(x), *([script.scale_targets(y)] if hasattr(script, "scale_targets") else [])]
    seen = inspect_pass(run.network, run.data, rows)
    loss, gradients = (_numpy_pass if form == "numpy" else _torch_pass)(run, script, owner, batch)
    assert_near(loss, seen.objective)
    names = {slot: name for name, slot in SCRIPTS[form](design_of(run), "net.py").weights.items()}
    wanted = {names[slot]: g for slot, g in seen.weight_gradients.items() if run.analysis.arrays[slot].trains}
    assert gradients.keys() - {"x"} == wanted.keys()
    # A gradient that cancels to nothing, as all do at a least-squares fit, is held to the others or the loss.
    floor = max([1e-4 * abs(seen.objective), *(1e-2 * np.abs(gradient).max() for gradient in wanted.values())])
    for name, gradient in wanted.items():
        assert_near(gradients[name], gradient, floor)


def _draws(run, rows):
    """By node: the numbers of the first step, in the order that they are drawn."""
    lowering = Lowering(run.analysis, training=True)
    objective = lowering.objective()
    steps = (step for step in lowering.program([objective]).instructions if isinstance(step, instructions.Random))
    return [(s.node, random.uniform(s.stream, 0, rows * s.out.size).reshape(rows, *s.out.shape)) for s in steps]


def _numpy_pass(run, script, weights, batch):
    draws = iter(_draws(run, len(batch[0])))
    return script.forward_and_backward(weights, *batch, SimpleNamespace(random=lambda _: next(draws)[1].astype(float)))


def _torch_pass(run, script, model, batch):
    import torch

    from engine.exchange.code.torch_script import Module

    names, values = Module(design_of(run)).names, None
    for key, chances in _draws(run, len(batch[0])):
        module = getattr(model, names[key])
        if isinstance(module, torch.nn.Dropout):
            mask = torch.tensor((chances >= module.p) / (1 - module.p))
            module.register_forward_hook(lambda _, given, __, mask=mask: given[0] * mask.to(given[0]))
        else:  # Augment draws in its own way, so it is handed the engine's images.
            values = values or inspect_pass(run.network, run.data, run.dataset.train[: len(batch[0])]).values
            module.register_forward_hook(lambda *_, images=values[key, "out"]: torch.tensor(images))
    loss = model.train().objective(*batch) + (model.penalty() if hasattr(model, "penalty") else 0)
    if loss.requires_grad:
        loss.backward()
    return loss.item(), {name: p.grad.numpy() for name, p in model.named_parameters() if p.grad is not None}

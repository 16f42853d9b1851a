"""Element-wise operators. Constants fold into a layer's bias or a scale node wherever they can."""

import math
from dataclasses import replace

import numpy as np
import onnx

from engine.exchange.onnx_in.operator import Operator, translates
from engine.exchange.onnx_in.tensors import Inexpressible, Tensor, tidy
from engine.program.lowering import array_name

_SAME_NAME = ("Relu", "Sigmoid", "Tanh", "Sin", "Exp", "Log", "Reciprocal")
NO_EPSILON = 1e-30


@translates(*_SAME_NAME)
def function(op: Operator) -> Tensor:
    return op.draft.each(op.kind.lower(), op.tensor(), op.name)


@translates("LeakyRelu")
def leaky_relu(op: Operator) -> Tensor:
    return op.draft.each("leaky_relu", op.tensor(), op.name, slope=op.get("alpha", 0.01))


@translates("Gelu")
def gelu(op: Operator) -> Tensor:
    op.require("approximate", "none")
    return op.draft.each("gelu", op.tensor(), op.name)


@translates("Erf")
def erf(op: Operator) -> Tensor:
    x = op.tensor()
    x = op.draft.scaled(x) if x.erf else x
    return replace(x, factor=1.0, offset=0.0, erf=(x.factor, x.offset), takes_bias=False)


@translates("Clip")
def clip(op: Operator) -> Tensor:
    low, high = op.constant(1, "min"), op.constant(2, "max")
    if low != 0:
        raise Inexpressible(f"Gradwire cannot express min = {low}")
    x = op.draft.each("relu", op.tensor(), op.name)
    if high is None or high > 1e38:
        return x
    # high − relu(high − relu(x))
    room = op.draft.each("relu", _linear(op, x, -1, tidy(high.item())))
    return _linear(op, room, -1, tidy(high.item()))


@translates("Identity", "Cast", "CastLike")
def identity(op: Operator) -> Tensor:
    op.require("to", onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
    op.ignore("saturate", "round_mode")
    if op.kind == "CastLike" and isinstance(like := op.inputs[1], list) and like[0].dtype.char not in "fd":
        raise Inexpressible(f"Gradwire cannot express a cast to {like[0].dtype}")
    return op.tensor()


@translates("Dropout")
def dropout(op: Operator) -> Tensor:
    op.ignore("seed", "is_test")
    rate = op.constant(1, "ratio")
    if op.constant(2):
        raise Inexpressible("its training_mode is on, so it was exported without model.eval()")
    return op.draft.each("dropout", op.tensor(), op.name, rate=0.5 if rate is None else tidy(rate.ravel()[0]))


@translates("Neg")
def negative(op: Operator) -> Tensor:
    return _linear(op, op.tensor(), -1, 0)


@translates("Pow")
def power(op: Operator) -> Tensor:
    x, exponent = op.tensor(), op.weight(1)
    if exponent.size != 1 or exponent.item() not in (-1, *range(1, 17)):
        raise Inexpressible("its exponent is not −1 or a whole number from 1 to 16")
    if kind := {-1: "reciprocal", 2: "square"}.get(exponent.item()):
        return op.draft.each(kind, x, op.name)
    return _combine(op, "multiply", [x] * int(exponent.item()))


@translates("Sum")
def total(op: Operator) -> Tensor:
    return _combine(op, "add", [op.tensor(place) for place in range(len(op.inputs))])


@translates("Add", "Sub", "Mul", "Div")
def binary(op: Operator) -> Tensor:
    op.ignore("broadcast")
    rank = max(len(value.shape) for value in op.inputs if isinstance(value, Tensor))
    if (axis := op.get("axis")) is not None and isinstance(second := op.inputs[1], list):
        op.inputs[1] = [array.reshape(array.shape + (1,) * (rank + 1 - axis - array.ndim)) for array in second]
    a, b = (value if isinstance(value, Tensor) else op.per_row(place, rank) for place, value in enumerate(op.inputs))
    if op.kind == "Sub":
        b = _linear(op, b, -1, 0) if isinstance(b, Tensor) else -b
    elif op.kind == "Div":
        b = op.draft.each("reciprocal", b) if isinstance(b, Tensor) else 1 / b.astype(np.float64)
    kind = "add" if op.kind in ("Add", "Sub") else "multiply"
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return _gelu(op, a, b) if kind == "multiply" and bool(a.erf) != bool(b.erf) else _combine(op, kind, [a, b])
    x, constant = (a, b) if isinstance(a, Tensor) else (b, a)
    assert isinstance(x, Tensor) and isinstance(constant, np.ndarray)
    return _with_constant(op, kind, x, constant)


def _linear(op: Operator, x: Tensor, factor: float, offset: float) -> Tensor:
    return replace(x, factor=x.factor * factor, offset=x.offset * factor + offset, takes_bias=False, name=op.name)


def _gelu(op: Operator, a: Tensor, b: Tensor) -> Tensor:
    """GELU(u) is u/2 · (1 + erf(u / √2)), and exporters put the half on either side, or apply it afterwards."""
    gate, x = (a, b) if a.erf else (b, a)
    same = (gate.end, gate.shape) == (x.end, x.shape) and np.array_equal(gate.indices(), x.indices())
    for share in (1, 0.5) if same and gate.factor == gate.offset else ():
        u = replace(x, factor=x.factor / share, offset=x.offset / share)
        if np.allclose(np.multiply(gate.erf or (), math.sqrt(2)), (u.factor, u.offset), rtol=1e-6, atol=0):
            return _linear(op, op.draft.each("gelu", u, op.name), 2 * share * gate.factor, 0)
    raise Inexpressible("it reads an Erf, which Gradwire has only as part of a GELU")


def _combine(op: Operator, kind: str, tensors: list[Tensor]) -> Tensor:
    shape = max(tensors, key=lambda tensor: tensor.size).shape

    def port(tensor: Tensor) -> tuple[str, str]:
        if tensor.shape == shape:
            return op.draft.plain(tensor)
        if len(tensor.shape) != len(shape):
            raise Inexpressible("its inputs have different numbers of axes, which mixes the rows of the batch")
        if tensor.shape[1:] == (1, 1) and tensor.shape[0] == shape[0]:
            return op.draft.add("upsample", [op.draft.plain(tensor)], {"factor": list(shape[1:])})
        if np.broadcast_shapes(tensor.shape, shape) != shape:
            raise Inexpressible("it broadcasts its inputs against each other")
        return op.draft.plain(tensor.rearranged(np.broadcast_to(tensor.indices(), shape)))

    return op.draft.node(kind, list(map(port, tensors)), shape, op.name)


def _with_constant(op: Operator, kind: str, x: Tensor, constant: np.ndarray) -> Tensor:
    draft = op.draft
    if np.broadcast_shapes(x.shape, constant.shape) != x.shape:
        return _combine(op, kind, [x, draft.parameter(constant, frozen=True)])
    by_channel = (
        np.broadcast_to(constant.ravel(), x.shape[:1]) if math.prod(constant.shape[1:]) == 1 and x.shape else None
    )
    if kind == "add" and x.takes_bias and by_channel is not None:
        draft.graph.put(draft.graph[x.end[0]].with_settings(use_bias=None))
        return draft.keep(x, bias=draft.arrays.get(array_name((x.end[0], "bias")), 0) + by_channel)
    if constant.size == 1:
        number = tidy(constant.ravel()[0])
        return _linear(op, x, *((1, number) if kind == "add" else (number, 0)))
    if by_channel is None or len(x.shape) == 1:
        return _combine(op, kind, [x, draft.parameter(np.broadcast_to(constant, x.shape), frozen=True)])
    # A frozen batch norm with no statistics scales and shifts each channel, without a constant for every pixel.
    zeros = np.zeros_like(by_channel)
    weight, bias = (zeros + 1, by_channel) if kind == "add" else (by_channel, zeros)
    settings = {"weight": tidy(weight), "bias": tidy(bias), "epsilon": NO_EPSILON, "frozen": True}
    name = op.name or f"{'shift' if kind == 'add' else 'scale'}_channels"
    node = draft.node("batch_norm", [draft.plain(x)], x.shape, name, **settings)
    return draft.keep(node, weight=weight, bias=bias, running_mean=zeros, running_var=zeros + 1)

"""Operators with weights or a sliding window."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from engine.errors import UserError
from engine.exchange import onnx_record
from engine.exchange.design import Margins
from engine.exchange.onnx_in.operator import Operator, translates
from engine.exchange.onnx_in.tensors import Inexpressible, Tensor, native
from engine.ir.values import Window
from engine.nodes.settings import pair
from engine.nodes.sliding import slide

_MODES = {"Max": "max", "Average": "average", "Mean": "average", "Lp": "l2", "L2": "l2"}


def _size(sides: tuple[int, int] | list[int]) -> int | list[int]:
    return sides[0] if sides[0] == sides[1] else list(sides)


def _layer(op: Operator, node: Tensor, weight: np.ndarray, bias: np.ndarray | None) -> Tensor:
    if bias is None:
        op.draft.graph.put(op.draft.graph[node.end[0]].with_settings(use_bias=False))
    return replace(op.draft.keep(node, weight=weight, bias=bias), takes_bias=True)


@translates("Gemm", "MatMul")
def affine(op: Operator) -> Tensor:
    op.require("transA", 0)
    op.ignore("broadcast")
    weight, x = op.weight(1), op.draft.scaled(op.tensor())
    if weight.ndim != 2 or x.size != x.shape[-1]:
        raise Inexpressible("it is not a product of one row of features with a matrix")
    weight = op.get("alpha", 1) * (weight if op.get("transB", 0) else weight.T)
    beta, has_bias = op.get("beta", 1), op.constant(2) is not None
    bias = beta * np.broadcast_to(op.per_row(2, 1), len(weight)) if has_bias else None
    if x.places is not None:
        weight = weight[:, np.argsort(x.places)]
    node = op.draft.node("affine", [x.end], (len(weight),), op.name, units=len(weight))
    layer = _layer(op, node, weight, bias)
    return layer if len(x.shape) == 1 else layer.reshaped((*x.shape[:-1], len(weight)))


@translates("BatchNormalization")
def batch_norm(op: Operator) -> Tensor:
    op.require("training_mode", 0)
    op.require("spatial", 1)
    op.ignore("is_test")
    x, settings = op.tensor(), {"epsilon": op.get("epsilon", 1e-5), "momentum": round(1 - op.get("momentum", 0.9), 7)}
    names = ("weight", "bias", "running_mean", "running_var")
    node = op.draft.node("batch_norm", [op.draft.plain(x)], x.shape, op.name, **settings)
    return op.draft.keep(node, **{name: op.weight(place + 1) for place, name in enumerate(names)})


@translates("Softmax", "LogSoftmax")
def softmax(op: Operator) -> Tensor:
    x = given = op.tensor()
    axis = op.axis(op.get("axis", -1 if op.opset >= 13 else 1), len(x.shape))
    if op.opset < 13:  # It then ran over the axis and all that follow.
        x = x.reshaped((*x.shape[:axis], math.prod(x.shape[axis:])))
    x = x.with_axis_moved(axis, 0)
    y = op.draft.node("softmax", [op.draft.plain(x)], x.shape, op.name).with_axis_moved(0, axis).reshaped(given.shape)
    if op.kind == "Softmax":
        return y
    op.draft.notes.append(
        "LogSoftmax became a softmax and a log, which gives −∞ for a class that trails by more than about 87. "
        "To train, wire the softmax to the loss."
    )
    return op.draft.each("log", y)


@translates(onnx_record.NEIGHBORS)
def nearest_neighbors(op: Operator) -> Tensor:
    x, examples, answers = op.tensor(), op.weight(1), op.weight(2)
    sources = [op.draft.plain(x), ("data", "y")]
    node = op.draft.node("nearest_neighbors", sources, answers.shape[1:], op.name, k=op.weight(3).item())
    return op.draft.keep(node, examples=examples, answers=answers)


def _geometry(op: Operator, x: Tensor, size: list[int], ceil: bool = False) -> tuple[Window, Margins, tuple[int, int]]:
    """The window, its padding and its output by ONNX's rules."""
    count = len(x.shape) - 1
    if count not in (1, 2):
        raise Inexpressible(f"it slides over {count} axes, and Gradwire's windows over one or two")

    def both(sides: list[int], missing: int) -> tuple[int, int]:
        return pair([missing, *sides][-2:])

    stride, dilation = (both(op.get(name, [1, 1]), 1) for name in ("strides", "dilations"))
    window, pads = Window(both(size, 1), stride, dilation=dilation), op.get("pads", [0] * 2 * count)
    auto = op.require("auto_pad", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    margins, output = [], []
    for axis, side in enumerate(native(x.shape)[1:]):
        before, after = both(pads[:count], 0)[axis], both(pads[count:], 0)[axis]
        reach, step = (window.size[axis] - 1) * dilation[axis] + 1, stride[axis]
        if auto.startswith("SAME"):
            total = max(0, (-(-side // step) - 1) * step + reach - side)
            before = (total + (auto == "SAME_LOWER")) // 2
            after = total - before
        places = (side + before + after - reach + (step - 1) * ceil) // step + 1
        margins.append((before, after))
        output.append(places - (ceil and (places - 1) * step >= side + before))
    return replace(window, padding=(margins[0][0], margins[1][0])), (margins[0], margins[1]), pair(output)


def _padding(window: Window, x: Tensor, output: tuple[int, int], ceils: tuple[bool, ...]) -> dict[str, Any] | None:
    """The settings that put each window where ONNX does, if any do."""
    for ceil in ceils:
        paddings: list[Any] = [_size(window.padding), "same"]
        for padding in paddings:
            try:
                if slide(window, pair(list(native(x.shape)[1:])), padding, ceil) == (window, output):
                    return {"padding": padding} | ({"ceil": True} if ceil else {})
            except UserError:
                continue
    return None


def _output_shape(x: Tensor, channels: int, output: tuple[int, int]) -> tuple[int, ...]:
    return (channels, *output[1 - len(x.shape) :])


@translates("Conv")
def conv(op: Operator) -> Tensor:
    op.ignore("kernel_shape")
    x, weight = op.tensor(), op.weight(1)
    window, margins, output = _geometry(op, x, list(weight.shape[2:]))
    padding = _padding(window, x, output, (False,))
    settings = {"filters": len(weight), "size": _size(window.size), **(padding or {})}
    further = {"stride": _size(window.stride), "dilation": _size(window.dilation), "groups": op.get("group", 1)}
    settings |= {name: value for name, value in further.items() if value != 1}
    source = op.draft.plain(x if padding else op.draft.framed(x, margins))
    node = op.draft.node("conv", [source], _output_shape(x, len(weight), output), op.name, **settings)
    return _layer(op, node, weight.reshape(*weight.shape[:2], *window.size), op.constant(2))


@translates("MaxPool", "AveragePool", "LpPool")
def pool(op: Operator) -> Tensor:
    op.require("p", 2)
    op.ignore("storage_order")
    x, mode, counts_padding = op.tensor(), _MODES[op.kind.removesuffix("Pool")], op.get("count_include_pad", 0)
    window, margins, output = _geometry(op, x, op.get("kernel_shape"), bool(op.get("ceil_mode", 0)))
    if window.dilation != (1, 1):
        raise Inexpressible(f"Gradwire cannot express dilations = {list(window.dilation)} in a pool")
    if counts_padding or (mode == "l2" and not _padding(window, x, output, (False, True))):
        x, window = op.draft.framed(x, margins), replace(window, padding=(0, 0))
    made, padding = output, _padding(window, x, output, (False, True))
    if padding is None:  # Pad both sides alike, and cut off the windows that this adds.
        padding = {"padding": _size(window.padding), "ceil": True}
        made = slide(window, pair(list(native(x.shape)[1:])), padding["padding"], True)[1]
    if made[0] < output[0] or made[1] < output[1]:
        raise Inexpressible(
            f"Gradwire cannot express pads = {[side for sides in zip(*margins, strict=True) for side in sides]}"
        )
    settings = {"mode": mode, "size": _size(window.size), "stride": _size(window.stride), **padding}
    node = op.draft.node("pool", [op.draft.plain(x)], _output_shape(x, x.shape[0], made), op.name, **settings)
    return op.draft.framed(node, ((0, output[0] - made[0]), (0, output[1] - made[1])))


@translates("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool", "ReduceMean", "ReduceMax", "ReduceL2")
def global_pool(op: Operator) -> Tensor:
    op.require("p", 2)
    op.require("noop_with_empty_axes", 0)
    x, keep = op.tensor(), op.get("keepdims", 1)
    written = op.constant(1, "axes") if op.kind.startswith("Reduce") else np.arange(2, len(x.shape) + 1)
    axes = [op.axis(axis, len(x.shape)) for axis in ([0] if written is None else written.tolist())]
    others = [axis for axis in range(len(x.shape)) if axis not in axes]
    moved = x.rearranged(x.indices().transpose(*others, *sorted(axes)))
    channels = math.prod(x.shape[axis] for axis in others)
    image = moved.shape if len(others) == 1 and len(axes) == 2 else (channels, 1, x.size // channels)
    mode = _MODES[op.kind.removeprefix("Global").removeprefix("Reduce").removesuffix("Pool")]
    node = op.draft.node(
        "pool", [op.draft.plain(moved, image)], (channels, 1, 1), op.name, mode=mode, **{"global": True}
    )
    return node.reshaped(
        tuple(1 if axis in axes else side for axis, side in enumerate(x.shape) if keep or axis in others)
    )


@translates("Resize", "Upsample")
def upsample(op: Operator) -> Tensor:
    x, old = op.tensor(), op.kind == "Upsample" or op.opset < 11
    op.require("mode", "nearest")
    op.require("keep_aspect_ratio_policy", "stretch")
    op.require("axes", None)
    op.ignore("cubic_coeff_a", "exclude_outside", "extrapolation_value", "antialias")
    # These are the ways of finding the nearest pixel that, for a whole factor, repeat each pixel.
    grid = op.require("coordinate_transformation_mode", "half_pixel", "half_pixel", "pytorch_half_pixel", "asymmetric")
    rounding = ("floor",) if grid == "asymmetric" else ("round_prefer_floor", "round_prefer_ceil")
    op.require("nearest_mode", "round_prefer_floor", *rounding)
    scales, sizes = op.constant(1 if old else 2, "scales"), op.inputs[3] if len(op.inputs) > 3 else None
    if isinstance(sizes, list) and sizes[0].size:
        scales = np.array([1, *np.divide(op.row_shape([tuple(size.tolist()) for size in sizes]), x.shape)])
    if scales is None or len(x.shape) not in (2, 3) or (scales[:2] != 1).any() or (scales % 1).any():
        raise Inexpressible("its scales do not enlarge an image's height and width by whole numbers")
    factors = scales[1:].astype(int).tolist()
    shape = tuple(side * factor for side, factor in zip(x.shape, factors, strict=True))
    return op.draft.node("upsample", [op.draft.plain(x)], shape, op.name, factor=_size(factors[-2:]))

"""Writes a network as an ONNX model that takes and gives numbers in the user's units."""

import json
from collections.abc import Mapping
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, parser

from engine import __version__
from engine.errors import UserError
from engine.exchange import onnx_record
from engine.exchange.design import Design, margins
from engine.ir.formula import Formula
from engine.ir.schema import Shape
from engine.ir.values import Window
from engine.nodes import augment, batch_norm, dropout, ends, features, joining, layers, neighbors, pooling, reshaping
from engine.nodes.elementwise import Elementwise, LeakyRelu
from engine.nodes.settings import pair
from engine.nodes.softmax import Softmax
from engine.program.lowering import array_name

OPSET, IR_VERSION = 17, 8
MOST_BYTES = 2**31 - 2**24
FAR_FROM_ZERO = 1000
"""Float32 cannot hold a column, such as a timestamp, whose centre is more than this many times its spread."""
_ONLY_FLOAT32 = ("conv", "pool", "upsample", "gelu", "leaky_relu")
"""ONNX Runtime has no float64 form of these."""
_FUNCTIONS = {"relu": "Relu", "sigmoid": "Sigmoid"}
_PRIMITIVES = {
    **{op: op.title() for op in ("add", "abs", "exp", "log", "sqrt", "tanh", "sin", "cos", "erf", "floor")},
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "negative": "Neg",
    "less": "Less",
    "less_equal": "LessOrEqual",
    "equal": "Equal",
    "where": "Where",
}
_NEIGHBORS = f"""
<domain: "{onnx_record.DOMAIN}", opset_import: ["" : {OPSET}]>
{onnx_record.NEIGHBORS} (x, examples, answers, k) => (y) {{
    flat_x = Flatten(x)
    flat_examples = Flatten(examples)
    rows = Cast<to = 11>(flat_x)
    known = Cast<to = 11>(flat_examples)
    lengths = ReduceSumSquare<axes = [1], keepdims = 0>(known)
    distances = Gemm<alpha = -2.0, transB = 1>(rows, known, lengths)
    least, nearest = TopK<largest = 0>(distances, k)
    told = Gather(answers, nearest)
    y = ReduceMean<axes = [1], keepdims = 0>(told)
}}
"""


def onnx_model(design: Design, arrays: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    if sum(arrays[array_name(slot)].nbytes for slot in design.analysis.arrays) > MOST_BYTES:
        raise UserError("These weights are more than the 2 GB that one ONNX file holds: export to PyTorch instead.")
    return _Writer(design, arrays).model()


class _Writer:
    def __init__(self, design: Design, arrays: Mapping[str, np.ndarray]) -> None:
        self.design, self.arrays = design, arrays
        narrow = any(design.graph[key].type in _ONLY_FLOAT32 for key in design.predictors)
        self.dtype = np.dtype(np.float32) if narrow else design.analysis.training.dtype
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.owner, self._taken = "scaling", {"", "x", "prediction"}
        self.ids: dict[str, str] = {}
        """For each operator's name, the node whose output it gives, or ""."""

    def _name(self, wanted: str) -> str:
        name = stem = wanted
        while name in self._taken:
            name = f"{stem}/{len(self._taken) + len(name)}"
        self._taken.add(name)
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = self._name(f"{self.owner}/{kind}")
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        self.ids[name] = ""
        return name

    def constant(self, values: Any, name: str = "constant", dtype: Any = None) -> str:
        tensor = numpy_helper.from_array(np.asarray(values, dtype or self.dtype), self._name(f"{self.owner}.{name}"))
        self.constants.append(tensor)
        return tensor.name

    def integers(self, values: Any) -> str:
        return self.constant(values, dtype=np.int64)

    def cast(self, x: str, was: np.dtype, wanted: np.dtype) -> str:
        return x if was == wanted else self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(wanted))

    def model(self) -> onnx.ModelProto:
        design, encoder = self.design, self.design.encoder
        pairs = (encoder.x_center, encoder.x_scale), (design.center, design.scale)
        wide = any(np.any(np.abs(center) > FAR_FROM_ZERO * scale) for center, scale in pairs)
        outer = np.dtype(np.float64 if wide else np.float32)
        exact = np.promote_types(outer, self.dtype)

        def scaled(x: str, *steps: tuple[str, Any, float]) -> str:
            for kind, values, idle in steps:
                x = self.op(kind, x, self.constant(values, dtype=exact)) if np.any(values != idle) else x
            return x

        x = scaled(self.cast("x", outer, exact), ("Sub", encoder.x_center, 0), ("Div", encoder.x_scale, 1))
        values = {design.x: self.cast(x, exact, self.dtype)}
        for key in design.predictors:
            self.owner = design.graph[key].id.encode(errors="replace").decode()
            inputs = [values[end] for end in design.inputs(key)]
            values[key, "out"] = self._node(key, *inputs)
            if values[key, "out"] not in inputs:
                self.ids[values[key, "out"]] = self.owner
        self.owner, raw = "units", values[design.readout.prediction]
        y = scaled(self.cast(raw, self.dtype, exact), ("Mul", design.scale, 1), ("Add", design.center, 0))
        self.nodes.append(helper.make_node("Identity", [self.cast(y, exact, outer)], ["prediction"], "prediction"))

        def port(name: str, shape: Shape) -> list[onnx.ValueInfoProto]:
            return [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(outer), ["rows", *shape])]

        ports = port("x", design.schema.x_shape), port("prediction", design.shape(design.readout.prediction))
        model = helper.make_model(
            helper.make_graph(self.nodes, "network", *ports, self.constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="Gradwire",
            producer_version=__version__,
        )
        if any(node.domain for node in self.nodes):
            model.functions.append(parser.parse_function(_NEIGHBORS))
            model.opset_import.append(helper.make_opsetid(onnx_record.DOMAIN, 1))
        record = onnx_record.describe(design, values[design.x], raw, self.ids)
        helper.set_model_props(model, {name: json.dumps(value) for name, value in record.items()})
        return model

    def _node(self, key: str, *inputs: str) -> str:
        design, op = self.design, self.op
        node, site, shape = design.analysis.types[key], design.analysis.sites[key], design.shape((key, "out"))
        weights = [self.constant(self.arrays[array_name((key, name))], name) for name in design.analysis.weights[key]]
        x = next(iter(inputs), "")
        match node:
            case layers.Affine():
                return op("Gemm", x if len(site.shape) == 1 else op("Flatten", x), *weights, transB=1)
            case layers.Conv():
                window = _window(node.window(site), site.shape, shape)
                return op("Conv", x, *weights, dilations=pair(node.dilation), group=node.groups, **window)
            case pooling.Pool():
                kind = {"max": "MaxPool", "average": "AveragePool", "l2": "LpPool"}[node.mode]
                return (
                    op(f"Global{kind}", x)
                    if node.whole
                    else op(kind, x, **_window(node.window(site), site.shape, shape))
                )
            case pooling.Upsample():
                scales = self.constant([1, 1, *pair(node.factor)], dtype=np.float32)
                return op("Resize", x, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
            case batch_norm.BatchNorm():
                return op("BatchNormalization", x, *weights, epsilon=node.epsilon, momentum=1 - node.momentum)
            case dropout.Dropout():
                x = op("Dropout", x, self.constant(node.rate, dtype=np.float32))
                return x if node.rescale == "training" else op("Mul", x, self.constant(1 - node.rate))
            case Softmax():
                return op("Softmax", x, axis=1)
            case LeakyRelu():
                return op("LeakyRelu", x, alpha=node.slope)
            case Elementwise():
                kind = _FUNCTIONS.get(node.kind, "")
                return op(kind, x) if kind else self._formula(node.function, x, node.written())
            case joining.Add() | joining.Multiply():
                return reduce(partial(op, "Add" if node.kind == "add" else "Mul"), inputs)
            case joining.Concat():
                return op("Concat", *inputs, axis=1)
            case reshaping.Rearrange():
                return op("Flatten", x) if len(shape) == 1 else op("Reshape", x, self.integers([0, *shape]))
            case features.Select():
                return self._take(x, site.shape[0], node.places(site))
            case features.Polynomial():
                levels = [x]
                for below, terms in pairwise(node.terms(site)):
                    stems, factors = features.factors(below, terms)
                    levels.append(
                        op("Mul", self._take(levels[-1], len(below), stems), self._take(x, site.shape[0], factors))
                    )
                return op("Concat", *levels, axis=1)
            case augment.Augment():
                starts = (np.array(site.shape[1:]) - shape[1:]) // 2
                crop = starts, starts + shape[1:], [2, 3]
                return x if shape == site.shape else op("Slice", x, *map(self.integers, crop))
            case ends.Parameter():
                return op("Expand", *weights, op("Concat", op("Shape", "x", end=1), self.integers(shape), axis=0))
            case neighbors.NearestNeighbors() if design.analysis.sources[key][1] == design.y:
                return op(onnx_record.NEIGHBORS, x, *weights, self.integers([node.k]), domain=onnx_record.DOMAIN)
            case neighbors.NearestNeighbors():
                raise design.refusal(key, "ONNX", " unless its target is the input's y")
        raise design.refusal(key, "ONNX")

    def _take(self, x: str, width: int, places: list[int]) -> str:
        return x if places == list(range(width)) else self.op("Gather", x, self.integers(places), axis=1)

    def _formula(self, formula: Formula, x: str, settings: dict[str, Any]) -> str:
        algebra: dict[str, Any] = {name: partial(self.op, kind) for name, kind in _PRIMITIVES.items()}
        algebra["number"] = self.constant
        algebra["log1p"] = lambda x: self.op("Log", self.op("Add", x, self.constant(1)))
        return formula.evaluate(
            algebra, *(x if n == "x" else self.constant(settings[n], n) for n in formula.parameters)
        )[0]


def _window(window: Window, image: Shape, output: Shape) -> dict[str, Any]:
    (top, bottom), (left, right) = margins(window, image, output)
    return {"kernel_shape": window.size, "strides": window.stride, "pads": [top, left, bottom, right]}

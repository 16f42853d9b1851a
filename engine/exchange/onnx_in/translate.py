"""Walks an ONNX graph: works out what is constant, and translates the rest an operator at a time."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from engine.errors import UserError
from engine.exchange import onnx_record
from engine.exchange.onnx_in import arithmetic, layers, limits, shaping  # noqa: F401
from engine.exchange.onnx_in.operator import TRANSLATIONS, Fixed, Operator, attributes_of
from engine.exchange.onnx_in.tensors import Draft, Inexpressible, Tensor

FOLDED = frozenset(
    """Abs Add Cast CastLike Ceil Concat Constant ConstantOfShape Div Equal Expand Flatten Floor Gather Greater Identity
    Less MatMul Max Min Mod Mul Neg Not Pow Range Reciprocal ReduceProd Reshape Shape Size Slice Split Sqrt Squeeze Sub
    Tile Transpose Unsqueeze Where""".split()  # noqa: SIM905
)
"""Operators that are worked out at once when their inputs are all constants."""
_STANDARD = ("", "ai.onnx")
_LAYER_NAME = re.compile(r"(.+?)(?:\.weight|/kernel.*)")


def needed_nodes(graph: onnx.GraphProto, first: str, last: str) -> list[onnx.NodeProto]:
    """Those between these two tensors, in order."""
    wanted, nodes = {last}, []
    for node in reversed(graph.node):
        if first not in node.output and wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


class Translator:
    def __init__(self, model: onnx.ModelProto, batches: tuple[int, ...], ids: Mapping[str, str]) -> None:
        """`ids` names the nodes that operators become."""
        self.draft, self._graph, self._batches, self._ids = Draft(), model.graph, batches, ids
        self._opset = next((entry.version for entry in model.opset_import if entry.domain in _STANDARD), 1)
        self.values: dict[str, Tensor | Fixed] = {}
        for tensor in model.graph.initializer:
            try:
                self.values[tensor.name] = [numpy_helper.to_array(tensor)] * len(batches)
            except (ValueError, TypeError, KeyError):
                raise UserError(f'its array "{tensor.name}" is damaged.') from None

    def run(self, first: str, last: str) -> Tensor:
        nodes = needed_nodes(self._graph, first, last)
        self._refuse_unknown(nodes)
        readers = Counter([last, *(name for node in nodes for name in node.input)])
        used = {*readers, *(output.name for output in self._graph.output)}
        for node in nodes:
            title = f'{node.op_type} "{node.name or node.output[0]}"'
            try:
                results = self._fold(node) if self._is_constant(node) else self._translate(node)
                if extra := [name for name in node.output[len(results) :] if name and name in used]:
                    raise Inexpressible(f'Gradwire has no form of its further output "{extra[0]}"')
            except Inexpressible as error:
                raise UserError(f"its {title} cannot be imported: {error}.") from None
            except (ValueError, TypeError, IndexError, ArithmeticError, RuntimeError, UserError) as error:
                raise UserError(f"its {title} does not fit its inputs ({str(error)[:200].rstrip('.')}).") from None
            for name, result in zip(node.output, results, strict=False):
                shared = isinstance(result, Tensor) and result.takes_bias and readers[name] > 1
                self.values[name] = (
                    replace(result, takes_bias=False) if shared and isinstance(result, Tensor) else result
                )
        if not isinstance(output := self.values[last], Tensor):
            raise UserError("its output does not depend on its input.")
        return output

    @staticmethod
    def _refuse_unknown(nodes: list[onnx.NodeProto]) -> None:
        def known(node: onnx.NodeProto) -> bool:
            if node.op_type == onnx_record.NEIGHBORS:
                return node.domain == onnx_record.DOMAIN
            return node.domain in _STANDARD and (node.op_type in TRANSLATIONS or node.op_type in FOLDED)

        if unknown := sorted(
            {".".join(filter(None, [node.domain, node.op_type])) for node in nodes if not known(node)}
        ):
            raise UserError(f"Gradwire has no node for the operator{'s' * (len(unknown) > 1)} {', '.join(unknown)}.")

    def _inputs(self, node: onnx.NodeProto) -> list[Tensor | Fixed | None]:
        return [self.values[name] if name else None for name in node.input]

    def _is_constant(self, node: onnx.NodeProto) -> bool:
        inputs = self._inputs(node)
        if node.op_type == "CastLike":
            return isinstance(inputs[0], list)
        if node.op_type not in FOLDED or any(isinstance(value, Tensor) for value in inputs):
            return False
        return not (node.op_type == "Expand" and _varies(inputs[1]) and inputs[0] and _floats(inputs[0]))

    def _fold(self, node: onnx.NodeProto) -> list[Tensor | Fixed]:
        from onnx.reference import ReferenceEvaluator

        inputs = self._inputs(node)
        # On a bare node, the evaluator would take the newest opset's meaning.
        ports = ([onnx.ValueInfoProto(name=name) for name in names if name] for names in (node.input, node.output))
        graph = onnx.helper.make_graph([node], "constant", next(ports), next(ports))
        evaluator, results = ReferenceEvaluator(graph, opsets={"": self._opset}), list[list[Any]]()
        for trial in range(len(self._batches) if any(map(_varies, inputs)) else 1):
            arrays = [value[trial] if isinstance(value, list) else np.zeros(0, np.float32) for value in inputs]
            limits.check_fold(node, arrays)
            results.append(list(evaluator.run(None, {n: a for n, a in zip(node.input, arrays, strict=True) if n})))
        trials = results * (len(self._batches) // len(results))
        return [[np.asarray(outputs[place]) for outputs in trials] for place in range(len(node.output))]

    def _translate(self, node: onnx.NodeProto) -> list[Tensor | Fixed]:
        if node.op_type not in TRANSLATIONS:
            raise Inexpressible("Gradwire can work it out for constants, but has no node for it")
        attributes, name = attributes_of(node), self._name(node)
        op = Operator(
            node.op_type, self._inputs(node), len(node.output), attributes, self._opset, self._batches, name, self.draft
        )
        result = TRANSLATIONS[node.op_type](op)
        op.ignore("consumed_inputs")
        if op.attributes:
            raise Inexpressible(f"Gradwire cannot express its attribute {', '.join(op.attributes)}")
        return [*result] if node.op_type == "Split" and isinstance(result, list) else [result]  # type: ignore[list-item]

    def _name(self, node: onnx.NodeProto) -> str:
        """The name that Gradwire gave it, or that of the layer whose weights it reads."""
        if self._ids:
            return self._ids.get(node.name, "")
        found = _LAYER_NAME.fullmatch(node.input[1]) if len(node.input) > 1 else None
        name = found[1][-40:] if found else ""
        return f"layer_{name}" if name[:1].isdigit() else name


def _varies(value: Tensor | Fixed | None) -> bool:
    return isinstance(value, list) and value[0] is not value[-1] and not np.array_equal(value[0], value[-1])


def _floats(value: Tensor | Fixed) -> bool:
    return isinstance(value, list) and value[0].dtype.kind == "f"

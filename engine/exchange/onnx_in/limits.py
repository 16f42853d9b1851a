"""Refuses, before the memory is taken, an ONNX file that is too large or that would unfold into too much."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import onnx

from engine.errors import UserError
from engine.exchange.onnx_in.tensors import Inexpressible
from engine.files import require_file
from engine.graph.file import MOST_NODES
from engine.machine import require_room

MOST_BYTES = 2**31
"""As for any protobuf message."""
MOST_MADE = 10**8
_BROADCASTING = frozenset("Add Div Equal Greater Less Max Min Mod Mul Pow Sub Where".split())  # noqa: SIM905


def check_file(path: Path) -> None:
    require_file(path)
    if (size := path.stat().st_size) >= MOST_BYTES:
        raise UserError(f"it is larger than the {MOST_BYTES >> 30} GB that an ONNX file may be.")
    require_room(3 * size, "it")  # As read, as parsed, and as the checker's copy.


def check_operators(model: onnx.ModelProto) -> None:
    """Counts them as they will be once its functions are inlined."""
    bodies = {(f.domain, f.name, f.overload): f.node for f in model.functions}

    def count(nodes: Iterable[onnx.NodeProto]) -> int:
        return sum(
            called((node.domain, node.op_type, node.overload)) + sum(count(entry.g.node) for entry in node.attribute)
            for node in nodes
        )

    @cache
    def called(name: tuple[str, str, str]) -> int:
        return max(1, count(bodies.get(name, ())))

    try:
        if count(model.graph.node) > MOST_NODES:
            raise UserError(f"it has more than {MOST_NODES:,} operators.")
    except RecursionError:
        raise UserError("its functions call each other without end.") from None


def check_made(count: float, what: str) -> None:
    if count > MOST_MADE:
        raise Inexpressible(f"it makes {what} of more than {MOST_MADE:,} numbers")


def check_fold(node: onnx.NodeProto, arrays: list[np.ndarray]) -> None:
    """A constant may be as large as the weights that it is made from."""
    count = _made(node, arrays)
    if count > max((array.size for array in arrays), default=0):
        check_made(count, "a constant")
    try:
        require_room(8 * int(count), "it")
    except UserError as error:
        raise Inexpressible(str(error).rstrip(".")) from None


def _made(node: onnx.NodeProto, arrays: list[np.ndarray]) -> float:
    """How many numbers an operator gives for these inputs, or a bound on it."""
    match node.op_type, arrays:
        case "ConstantOfShape", [shape]:
            return math.prod(shape.tolist())
        case "Expand", [x, shape]:
            return math.prod(np.broadcast_shapes(x.shape, shape.tolist()))
        case "Tile", [x, repeats]:
            return x.size * math.prod(repeats.tolist())
        case "Range", [start, limit, step]:
            return (limit.item() - start.item()) / step.item()
        case "MatMul", [left, right]:
            return left.size * right.size / max(1, left.shape[-1]) ** 2
        case "Gather", [x, places]:
            axis = next((entry.i for entry in node.attribute if entry.name == "axis"), 0)
            return x.size * places.size / max(1, x.shape[axis])
        case kind, _ if kind in _BROADCASTING:
            return math.prod(np.broadcast_shapes(*(array.shape for array in arrays)))
    return sum(array.size for array in arrays)

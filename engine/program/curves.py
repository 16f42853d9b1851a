"""The curve of an activation or a loss and its derivative, from the node's own instructions."""

from dataclasses import dataclass

import numpy as np

from engine.backends.array import ArrayDevice
from engine.backends.base import Rows
from engine.ir.arithmetic import copy
from engine.ir.instructions import Program, pruned
from engine.ir.schema import Schema
from engine.nodes.base import Emitter, NodeType, Signal, Site
from engine.nodes.elementwise import Elementwise
from engine.nodes.loss import Loss


@dataclass(frozen=True)
class Curve:
    x_title: str
    x: np.ndarray
    y: np.ndarray
    slope: np.ndarray
    """Both are NaN or infinite where the function is not defined."""


def curve(node: NodeType) -> Curve | None:
    if not isinstance(node, Elementwise | Loss):
        return None
    x = np.linspace(-4, 4, 201)
    title, inputs, target = "x", x[:, None], np.zeros((len(x), 1))
    if isinstance(node, Loss):
        node = node.model_copy(update={"class_weight": None})
        title = "lead of the right class" if node.reads_classes else "prediction − target"
        if node.reads_classes:
            width = 1 if node.one_unit_for_two else 2
            inputs, target = inputs * np.eye(width)[0], target + np.eye(width)[0]
    shape = inputs.shape[1:]
    op = Emitter(training=False)
    ports = [op.gather("x", shape), op.gather("y", shape)][: len(node.inputs)]
    y, backward = node.lower(op, Site((Signal(shape),) * len(ports), Schema(shape)), *ports)
    assert backward is not None
    slope = next(gradient for value, gradient in backward(op.map(copy, 1, shape=y.shape)) if value is ports[0])
    program = pruned(Program(tuple(op.instructions), (y, slope)))
    executable = ArrayDevice(np.dtype(np.float64)).bind(program, len(x), {})
    executable.run(Rows(inputs, target), np.arange(len(x)))
    return Curve(title, x, executable.read(y)[:, 0], executable.read(slope)[:, 0])

"""Nodes that take any number of wires."""

from functools import partial, reduce
from itertools import accumulate

from engine.errors import UserError
from engine.ir.arithmetic import plus, times
from engine.ir.schema import shape_text
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Port, Signal, Site


def _listed(site: Site) -> str:
    return " and ".join(dict.fromkeys(shape_text(signal.shape) for signal in site.inputs))


class Combine(NodeType):
    category = "Maths"
    inputs = (Port("x", many=True),)

    def signal(self, site: Site) -> Signal:
        if any(signal.shape != site.shape for signal in site.inputs):
            raise UserError(f"The inputs must have one shape, but are {_listed(site)}.")
        return Signal(site.shape)


class Add(Combine):
    """Adds its inputs, value by value. With a wire that skips some layers, it makes a residual block."""

    kind = "add"
    title = "Add"
    formula = r"y = x_1 + x_2 + \dots"
    synonyms = ("sum", "plus", "skip connection", "residual")

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        def backward(dy: Value) -> Gradients:
            for x in inputs:
                yield x, dy

        return reduce(partial(op.map, plus), inputs).view(site.shape), backward


class Multiply(Combine):
    """Multiplies its inputs, value by value."""

    kind = "multiply"
    title = "Multiply"
    formula = r"y = x_1 \cdot x_2 \cdots"
    synonyms = ("product", "times", "gate")

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        products = list(accumulate(inputs, partial(op.map, times)))

        def backward(dy: Value) -> Gradients:
            for place in range(len(inputs) - 1, 0, -1):
                yield inputs[place], op.map(times, dy, products[place - 1])
                dy = op.map(times, dy, inputs[place])
            yield inputs[0], dy

        return products[-1].view(site.shape), backward


class Concat(NodeType):
    """Joins its inputs' features, or their channels, in the order that they were wired."""

    kind = "concat"
    title = "Concat"
    category = "Shape"
    formula = r"y = [x_1, x_2, \dots]"
    synonyms = ("concatenate", "join", "merge", "stack")
    inputs = (Port("x", many=True),)

    def signal(self, site: Site) -> Signal:
        if any(signal.shape[1:] != site.shape[1:] for signal in site.inputs):
            raise UserError(f"The inputs must be all rows, or all images of one size, but are {_listed(site)}.")
        shape = (sum(signal.shape[0] for signal in site.inputs), *site.shape[1:])
        if not all(signal.names for signal in site.inputs):
            return Signal(shape)
        names = tuple(name for signal in site.inputs for name in signal.names)
        return Signal(shape, names, tuple(column for signal in site.inputs for column in signal.columns))

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        def backward(dy: Value) -> Gradients:
            for x, end in zip(inputs, accumulate(x.shape[0] for x in inputs), strict=True):
                yield x, op.take(dy, range(end - x.shape[0], end))

        return op.join(inputs), backward

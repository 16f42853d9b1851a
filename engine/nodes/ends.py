"""Where values enter and leave a graph, and notes beside it."""

import numpy as np

from engine.errors import UserError
from engine.ir.arithmetic import copy, linear
from engine.ir.builder import constant
from engine.ir.schema import Schema
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, NodeType, Port, Signal, Site, Weight, reshaped, typed
from engine.nodes.settings import Numbers, setting
from engine.nodes.source import DataSettings


class Input(DataSettings, NodeType):
    """The data: each row's features on `x`, and what to predict on `y`."""

    kind = "input"
    title = "Input"
    category = "Data"
    synonyms = ("data", "dataset", "table", "images", "csv")
    headline = ("source",)
    inputs = ()
    outputs = (Port("x"), Port("y", "target"))

    @staticmethod
    def signals(schema: Schema) -> dict[str, Signal]:
        signals = {"x": Signal(schema.x_shape, schema.features, schema.columns)}
        if schema.y_shape is not None:
            names = () if schema.classes else schema.targets
            signals["y"] = Signal(schema.y_shape, names, names, schema.classes)
        return signals

    @staticmethod
    def gather(op: Emitter, schema: Schema) -> dict[str, Value]:
        values = {"x": op.gather("x", schema.x_shape)}
        if schema.gain:
            values["x"] = op.map(linear, values["x"], constant(schema.gain), constant(schema.offset or 0))
        if schema.y_shape is not None:
            values["y"] = op.gather("y", schema.y_shape, one_hot=bool(schema.classes))
        return values


class Parameter(NodeType):
    """A free value that is learned, the same for every row."""

    kind = "parameter"
    title = "Parameter"
    category = "Maths"
    formula = r"y = w"
    synonyms = ("weight", "variable", "constant")
    headline = ("value",)
    inputs = ()

    value: Numbers = setting(0.0, "The starting value: a number, a list, or an image as nested lists.")
    frozen: bool = setting(False, "Keep the value as it is while the rest trains.")

    def signal(self, site: Site) -> Signal:
        shape = typed("value", self.value).shape or (1,)
        if len(shape) not in (1, 3):
            raise UserError('"value" must be a number, a list of numbers, or channels × height × width.')
        return Signal(shape)

    def weights(self, site: Site) -> dict[str, Weight]:
        start = np.atleast_1d(typed("value", self.value))
        return {"weight": Weight(start.shape, start, frozen=self.frozen)}

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        weight = op.weights["weight"]

        def backward(dy: Value) -> Gradients:
            yield weight, op.sum_to(weight.shape, dy)

        return op.map(copy, weight, shape=weight.shape), backward


class Output(NodeType):
    """Marks what the model predicts. Without it, that is whatever feeds the first loss."""

    kind = "output"
    title = "Output"
    category = "Data"
    synonyms = ("prediction", "result")
    inputs = (Port("x", "prediction"),)
    outputs = ()

    def lower(self, op: Emitter, site: Site, *inputs: Value) -> Lowered:
        return reshaped(inputs[0], site.shape)


class Note(NodeType):
    """Text on the canvas."""

    kind = "note"
    title = "Note"
    category = "Other"
    synonyms = ("comment", "text", "markdown")
    inputs = ()
    outputs = ()

    text: str = setting("", "The note, in Markdown.")

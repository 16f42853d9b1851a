"""From an ONNX file to a model: a graph with no data yet, its weights, and how to prepare its input."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import inliner

from engine.data.encoding.encoder import Encoder
from engine.errors import UserError
from engine.exchange import onnx_record
from engine.exchange.onnx_in import limits
from engine.exchange.onnx_in.tensors import Draft, Inexpressible, Tensor, native
from engine.exchange.onnx_in.translate import Translator
from engine.graph.analysis import Analysis
from engine.graph.document import End, Graph
from engine.ir.schema import Schema, Shape, shape_text
from engine.nodes.catalog import NODE_TYPES
from engine.nodes.loss import Loss
from engine.program.lowering import array_name
from engine.training.model_file import Model
from engine.training.state import Progress, RunState

LOSSES = tuple(kind for kind, node in NODE_TYPES.items() if issubclass(node, Loss))
FINE_TUNING = {"learning_rate": 0.001, "epochs": 10}
MOST_INPUTS = 10**7
_TRIAL_BATCHES = (5, 7)


@dataclass(frozen=True)
class Imported:
    model: Model
    notes: tuple[str, ...]


def import_onnx(path: Path, loss: str | None = None) -> Imported:
    """With `loss`, a loss of that type is wired to the output and to the target."""
    try:
        return convert(_load(path), loss)
    except UserError as error:
        raise UserError(f"Cannot import {path.name}: {error}") from None


def _load(path: Path) -> onnx.ModelProto:
    try:
        limits.check_file(path)
        model = onnx.load(path, format="protobuf")
        if not model.graph.output:
            raise DecodeError
        onnx.checker.check_model(model)
    except OSError as error:
        raise UserError(f"{error.strerror or error}.") from None
    except DecodeError:
        raise UserError("it is not an ONNX model, or is cut short.") from None
    except (onnx.checker.ValidationError, ValueError) as error:
        raise UserError(f"it is not a valid ONNX model ({str(error).splitlines()[0][:200].rstrip('.')}).") from None
    return model


def convert(model: onnx.ModelProto, loss: str | None = None) -> Imported:
    limits.check_operators(model)
    if model.functions:
        model = inliner.inline_selected_functions(model, [(onnx_record.DOMAIN, onnx_record.NEIGHBORS)], exclude=True)
    name, batches, shape = _input(model.graph)
    record = _own_record(model, name)
    x = Tensor(("data", "x"), shape, shape) if record else _port(model.graph, name, shape)
    translator = Translator(model, batches, record.ids if record else {})
    first, last = (record.encoded, record.raw) if record else (name, model.graph.output[0].name)
    translator.values |= {name: x, first: x}
    draft, output = translator.draft, translator.run(first, last)
    try:
        end = draft.plain(output)
    except Inexpressible as error:
        raise UserError(f"its output cannot be imported: {error}.") from None
    draft.add("output", [end])
    if others := [other.name for other in model.graph.output[1:]]:
        draft.notes.append(f'Only the first output, "{last}", was imported, and not {", ".join(others)}.')
    encoder = Encoder.from_json(record.encoder) if record else _plain_encoder(draft, x, end, native(output.shape), loss)
    wide = _is_double(model.graph, name)
    draft.graph.training = record.training if record else FINE_TUNING | ({"precision": "float64"} if wide else {})
    if kind := loss or (record and record.loss):
        draft.add(kind, [end, ("data", record.target or "y" if record else "y")], name="loss")
    _describe_data(draft.graph, encoder, named=record is not None)
    state = RunState(
        _checked_arrays(draft, encoder, end, native(output.shape)), encoder, progress=Progress(trained=True)
    )
    return Imported(Model(draft.graph, state), tuple(dict.fromkeys(draft.notes)))


def _is_double(graph: onnx.GraphProto, name: str) -> bool:
    return any(port.name == name and port.type.tensor_type.elem_type == onnx.TensorProto.DOUBLE for port in graph.input)


def _input(graph: onnx.GraphProto) -> tuple[str, tuple[int, ...], Shape]:
    """Its name, the batch sizes to try, and the shape of a row."""
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in weights]
    if len(inputs) != 1:
        raise UserError(
            f"it has {len(inputs)} inputs ({', '.join(port.name for port in inputs[:9])}), and a graph has one."
        )
    name, kind = inputs[0].name, inputs[0].type.tensor_type
    if kind.elem_type not in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE):
        raise UserError(f'its input "{name}" is not a tensor of float32 or float64.')
    sides = [side.dim_value for side in kind.shape.dim]
    if not sides or min(sides[1:], default=1) < 1:
        raise UserError(f'the size of its input "{name}" is left open: export it with only the batch size free.')
    if np.prod(sides[1:], dtype=float) > MOST_INPUTS:
        raise UserError(f'its input "{name}" has more than {MOST_INPUTS:,} values a row.')
    return name, (sides[0],) if sides[0] > 0 else _TRIAL_BATCHES, tuple(sides[1:])


def _own_record(model: onnx.ModelProto, input: str) -> onnx_record.Record | None:
    """None for another program's model, or one of ours that has been rewritten since."""
    record = onnx_record.read({entry.key: entry.value for entry in model.metadata_props})
    tensors = {input, *(name for node in model.graph.node for name in node.output)}
    whole = record and {record.encoded, record.raw} <= tensors and record.loss in (None, *LOSSES)
    return (
        record
        if whole and record and record.ids.keys() >= {node.name for node in model.graph.node} - {"prediction"}
        else None
    )


def _port(graph: onnx.GraphProto, name: str, shape: Shape) -> Tensor:
    """The input's port. Images that come with their channels last, as Keras has them, are stored channels first."""
    if len(shape) != 3:
        return Tensor(("data", "x"), (1, *shape) if len(shape) == 2 else (int(np.prod(shape)),), shape)
    x = Tensor(("data", "x"), shape, shape)
    readers = {node.op_type for node in graph.node if name in node.input}
    if shape[2] in (1, 3, 4) and shape[0] > 4 and not readers & {"Conv", "BatchNormalization"}:
        first = (shape[2], *shape[:2])
        return replace(x, stored=first, shape=first).with_axis_moved(0, 2)
    return x


def _plain_encoder(draft: Draft, x: Tensor, end: End, output: Shape, loss: str | None) -> Encoder:
    """ONNX does not say what an output means. A loss settles it, or else the net's form may show a classifier."""
    schema, size, last = Schema(x.stored), int(np.prod(output)), draft.graph[end[0]].type
    classifies = size == output[0] > 1 and (last == "softmax" or (len(x.stored) == 3 and last in ("affine", "log")))
    if getattr(NODE_TYPES[loss], "reads_classes", False) if loss else classifies:
        classes = tuple(map(str, range(max(2, size))))
        schema = replace(schema, y_shape=(len(classes),), classes=classes)
        draft.notes.append(f"Until it has data, the net's output is read as classes numbered 0 to {classes[-1]}.")
    elif loss:
        schema = replace(schema, y_shape=(size,))
    encoder = Encoder.plain(schema)
    if encoder.pixels and len(x.shape) == 3 and x.shape != x.stored:
        return replace(encoder, pixels=replace(encoder.pixels, channels_last=True))
    return encoder


def _describe_data(graph: Graph, encoder: Encoder, *, named: bool) -> None:
    """There is no source yet. These settings make whatever is chosen fit the net."""
    settings: dict[str, object] = {"source": ""}
    if encoder.pixels:
        channels, *size = encoder.schema.x_shape
        settings |= {"size": size, "color": {1: "grey", 3: "rgb"}.get(channels)}
    elif named and encoder.named:
        settings["features"] = [coding.name for coding in encoder.inputs]
    if named and encoder.named and encoder.outputs and not encoder.pixels:
        targets = [coding.name for coding in encoder.outputs]
        settings["target"] = targets[0] if len(targets) == 1 else targets
    graph.put(graph["data"].with_settings(**settings))


def _checked_arrays(draft: Draft, encoder: Encoder, end: End, shape: Shape) -> dict[str, np.ndarray]:
    """The weights, once the graph's own shape rules agree with them and with ONNX's output."""
    graph = draft.graph
    for key in {node.key for node in graph.nodes()} - set(Analysis(graph, None).active):
        graph.remove(key)
    analysis = Analysis(graph, encoder.schema)
    analysis.require_sound()
    arrays = {}
    for slot, weight in analysis.arrays.items():
        array = draft.arrays[array_name(slot)]
        if array.shape != weight.shape:
            raise UserError(
                f'the {slot[1]} of "{slot[0]}" is {shape_text(array.shape)}, not {shape_text(weight.shape)}.'
            )
        arrays[array_name(slot)] = array.astype(analysis.training.dtype, copy=False)
    if analysis.signals[end].shape != shape:
        raise UserError(f"its output would be {shape_text(analysis.signals[end].shape)}, not {shape_text(shape)}.")
    return arrays

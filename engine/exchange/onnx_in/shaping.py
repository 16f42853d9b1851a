"""Operators that move values about without changing them."""

import math

import numpy as np

from engine.exchange.onnx_in.operator import Fixed, Operator, translates
from engine.exchange.onnx_in.tensors import Inexpressible, Tensor
from engine.ir.schema import Shape


@translates("Shape")
def shape_of(op: Operator) -> Fixed:
    part = slice(op.get("start", 0), op.get("end"))
    return [np.array([batch, *op.tensor().shape][part], np.int64) for batch in op.batches]


def _by_batch(op: Operator, place: int, attribute: str = "") -> list[list[int]]:
    fixed = op.inputs[place] if place < len(op.inputs) else None
    arrays = fixed if isinstance(fixed, list) else [op.weight(place, attribute)] * len(op.batches)
    return [array.tolist() for array in arrays]


@translates("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def reshape(op: Operator) -> Tensor:
    x = op.tensor()
    # Arrays that hold no memory, so that NumPy works out each shape.
    ghosts = [np.broadcast_to(False, (batch, *x.shape)) for batch in op.batches]
    shapes: list[Shape]
    if op.kind == "Reshape":
        copies_zero = not op.get("allowzero", 0)
        shapes = [
            ghost.reshape(
                [ghost.shape[axis] if copies_zero and not side else side for axis, side in enumerate(sides)]
            ).shape
            for ghost, sides in zip(ghosts, _by_batch(op, 1, "shape"), strict=True)
        ]
    elif op.kind == "Flatten":
        axis = op.get("axis", 1)
        shapes = [(math.prod(ghost.shape[:axis]), math.prod(ghost.shape[axis:])) for ghost in ghosts]
    elif (axes := op.constant(1, "axes")) is None:
        shapes = [(batch, *(side for side in x.shape if side != 1)) for batch in op.batches]
    else:
        change = np.squeeze if op.kind == "Squeeze" else np.expand_dims
        shapes = [change(ghost, tuple(axes.ravel().tolist())).shape for ghost in ghosts]
    y = x.reshaped(op.row_shape(shapes))
    # A pending order is left for the next layer, whose weights can take it in.
    shown = y.places is None and not y.erf and len(y.shape) in (1, 3) and len(x.shape) in (1, 3)
    return op.draft.settled(y, op.name) if shown else y


@translates("Transpose")
def transpose(op: Operator) -> Tensor:
    x = op.tensor()
    order = op.get("perm", list(range(len(x.shape), -1, -1)))
    if order[0]:
        raise Inexpressible(f"perm = {order} moves the batch axis")
    return x.rearranged(x.indices().transpose([axis - 1 for axis in order[1:]]))


@translates("Expand")
def expand(op: Operator) -> Tensor:
    """A constant that is repeated for each row of the batch is a free parameter."""
    x, sides = op.inputs[0], _by_batch(op, 1)
    given = [(batch, *x.shape) for batch in op.batches] if isinstance(x, Tensor) else [array.shape for array in x or ()]
    shape = op.row_shape([np.broadcast_shapes(own, tuple(wanted)) for own, wanted in zip(given, sides, strict=True)])
    if isinstance(x, Tensor):
        return op.draft.settled(x.rearranged(np.broadcast_to(x.indices(), shape)), op.name)
    return op.draft.parameter(np.broadcast_to(op.per_row(0, len(shape)), shape), op.name, frozen=False)


@translates("Concat")
def concat(op: Operator) -> Tensor:
    rank = next(len(value.shape) for value in op.inputs if isinstance(value, Tensor))
    axis = op.axis(op.get("axis", 1), rank)
    parts = [op.tensor(place).with_axis_moved(axis, 0) for place in range(len(op.inputs))]
    shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
    return op.draft.node("concat", list(map(op.draft.plain, parts)), shape, op.name).with_axis_moved(0, axis)


@translates("Gather")
def gather(op: Operator) -> Tensor:
    places, x = op.weight(1), op.tensor()
    picked = x.indices().take(places, op.axis(op.get("axis", 0), len(x.shape)))
    return op.draft.settled(x.rearranged(np.asarray(picked)), op.name)


@translates("Split")
def split(op: Operator) -> list[Tensor]:
    x, sizes = op.tensor(), op.constant(1, "split")
    axis = op.axis(op.get("axis", 0), len(x.shape))
    op.ignore("num_outputs")
    sizes = np.full(op.outputs, -(-x.shape[axis] // op.outputs)) if sizes is None else sizes
    return [op.draft.settled(x.rearranged(part)) for part in np.split(x.indices(), sizes.cumsum()[:-1], axis)]


@translates("Slice")
def cut(op: Operator) -> Tensor:
    x, starts, ends = op.tensor(), op.weight(1, "starts"), op.weight(2, "ends")
    axes, steps = op.constant(3, "axes"), op.constant(4)
    kept = [range(side) for side in x.shape]
    for place, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        axis, step = place if axes is None else int(axes[place]), 1 if steps is None else int(steps[place])
        if (axis, start, step) != (0, 0, 1) or end < (op.batches[0] if len(op.batches) == 1 else 2**31 - 1):
            axis = op.axis(axis, len(x.shape))
            kept[axis] = kept[axis][start:end:step]
    if not all(kept):
        raise Inexpressible("it leaves no values")
    if len(x.shape) == 3 and kept[0] == range(x.shape[0]) and kept[1].step == kept[2].step == 1:
        down, across = ((-kept[axis].start, kept[axis].stop - x.shape[axis]) for axis in (1, 2))
        central = all(0 <= before - after <= 1 for before, after in (down, across))
        if op.name and central and x.end == ("data", "x"):  # Only an augment node of our own gives a Slice a name.
            crop = [len(kept[1]), len(kept[2])]
            return op.draft.node("augment", [op.draft.plain(x)], (x.shape[0], *crop), op.name, crop=crop)
        return op.draft.framed(x, (down, across))
    return op.draft.settled(x.rearranged(x.indices()[np.ix_(*kept)]), op.name)


@translates("Pad")
def pad(op: Operator) -> Tensor:
    x, pads, value, axes = op.tensor(), op.weight(1, "pads"), op.constant(2, "value"), op.constant(3)
    margins = np.zeros((len(x.shape) + 1, 2), int)
    margins[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
    op.require("mode", "constant")
    if not margins.any():
        return x
    if value is not None and value.any():
        raise Inexpressible(f"Gradwire pads with zeros, not {value.item()}")
    if margins[:2].any() or len(x.shape) not in (2, 3):
        raise Inexpressible("it pads more than an image's height and width")
    down, across = ((before, after) for before, after in margins[-2:].tolist())
    return op.draft.framed(x, (down, across))

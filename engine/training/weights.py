"""Starting weights, and carrying weights over to a changed graph."""

import hashlib
import math

import numpy as np

from engine.graph.analysis import Analysis
from engine.ir import random
from engine.nodes.base import NodeType
from engine.nodes.layers import Layer
from engine.program.lowering import Slot

_CHUNK = 1 << 16


def fill_start(out: np.ndarray, analysis: Analysis, slot: Slot) -> None:
    weight = analysis.arrays[slot]
    if weight.draw is None:
        out[...] = weight.start
        return
    stream, flat = random.stream(analysis.training.seed, *slot), out.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        count = min(_CHUNK, flat.size - start)
        draws = random.uniform(stream, 0, count, start=start)
        if weight.draw == "uniform":
            draws = (2 * draws - 1) * math.sqrt(3)
        else:  # Box and Muller's transform.
            draws = np.sqrt(-2 * np.log1p(-draws)) * np.cos(2 * np.pi * random.uniform(stream, 1, count, start=start))
        flat[start : start + count] = draws * weight.spread


def origin(node: NodeType, array: str) -> str:
    """A digest of those of a node's settings that decide how this array starts."""
    settings = [getattr(node, name) for name in (array, "value") if name in type(node).model_fields]
    if isinstance(node, Layer) and array == "weight" and node.weight is None:
        settings += [node.init, node.init in ("normal", "uniform") and node.init_scale]
    return hashlib.blake2b(repr((node.kind, settings)).encode(), digest_size=6).hexdigest()


def overlay(out: np.ndarray, old: np.ndarray) -> None:
    """Copy in every old weight that still has a place: the leading corner that the two shapes share."""
    if old.ndim == out.ndim:
        corner = tuple(slice(min(sides)) for sides in zip(out.shape, old.shape, strict=True))
        out[corner] = old[corner]

"""A 3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3).

Along one axis, y = Aᵀ[(Gw) ⊙ (Bᵀx)]. A and G evaluate polynomials at six points, and B interpolates them. Over all
channels, the middle is a matrix product for each of 6 × 6 points. The weight's gradient is Gᵀ[(A dy) ⊙ (Bᵀx)].
"""

from collections.abc import Callable, Iterator

import numpy as np

from engine.backends.cuda import tiles
from engine.backends.cuda.steps import Transform
from engine.backends.cuda.tiles import Card, Layer, over_up
from engine.ir.instructions import Instruction
from engine.ir.schema import Shape
from engine.ir.values import Value, Window

POINTS = (0, 1, -1, 0.5, -2)
"""With infinity. These round less than the usual 0, ±1 and ±2."""
PLANES = 36
Multiplier = Callable[[Instruction, Value, Value, Value, Layer], Iterator[Instruction]]


def _evaluation(terms: int) -> np.ndarray:
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


A, G, B = _evaluation(4), _evaluation(3), np.linalg.inv(_evaluation(6))
B[np.abs(B) < 1e-12] = 0


def _tiles(layer: Layer) -> tuple[int, int]:
    _, height, width = layer.image if layer.kind == "Backward" else layer.output
    return over_up(height, 4), over_up(width, 4)


def _middle(layer: Layer) -> Layer:
    image, output = ((PLANES * shape[0], *_tiles(layer)) for shape in (layer.image, layer.output))
    return Layer(layer.kind, image, output, Window((1, 1), groups=PLANES))


def pays(layer: Layer, pitch: int, card: Card) -> bool:
    window = layer.window
    if (window.size, window.stride, window.dilation, window.groups) != ((3, 3), (1, 1), (1, 1), 1):
        return False
    middle, (down, across) = _middle(layer), _tiles(layer)
    planes = PLANES * ((layer.image[0] + layer.output[0]) * down * across * pitch + layer.image[0] * layer.output[0])
    direct, product = (tiles.cycles(each, pitch, card, *tiles.choose(each, pitch, card)) for each in (layer, middle))
    transforms = 3 * tiles.LAUNCH_CYCLES + card.cycles_to_move(1.5 * planes)
    return planes < tiles.MOST_PLANE_NUMBERS and max(product, card.cycles_to_move(planes)) + transforms < direct


def lowered(
    step: Instruction, out: Value, left: Value, right: Value, layer: Layer, multiply: Multiplier
) -> Iterator[Instruction]:
    middle, filters = _middle(layer), (layer.output[0] * layer.image[0], 3, 3)

    def transform(out: Value, x: Value, matrix: np.ndarray, image: Shape, margin: Shape = (0, 0)) -> Transform:
        counts = _tiles(layer) if x.batched else (1, 1)
        return Transform(step.node, step.phase, out, x, matrix, image, counts, margin)

    images, outputs = Value(middle.image, True), Value(middle.output, True)
    weights = Value((PLANES, filters[0]))
    if layer.kind == "Forward":
        yield transform(weights, left, G, filters)
        yield transform(images, right, B.T, layer.image, layer.window.padding)
        yield from multiply(step, outputs, weights, images, middle)
        yield transform(out, outputs, A.T, layer.output)
    elif layer.kind == "Backward":
        yield transform(weights, left, G[:, ::-1], filters)
        yield transform(outputs, right, B.T, layer.output, tuple(2 - side for side in layer.window.padding))
        yield from multiply(step, images, weights, outputs, middle)
        yield transform(out, images, A.T, layer.image)
    else:
        yield transform(outputs, left, A, layer.output)
        yield transform(images, right, B.T, layer.image, layer.window.padding)
        yield from multiply(step, weights, outputs, images, middle)
        yield transform(out, weights, G.T, filters)

"""Convolution, pooling and sampling in NumPy. Images are [rows, channels, height, width]."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from engine.ir.schema import Shape
from engine.ir.values import Window

Places = tuple[Any, slice, slice]
MOST_PATCH_VALUES = 1 << 24
"""Patches repeat each pixel once for every tap, outside the memory plan, so a large batch is taken in parts."""


def taps(window: Window, image: Shape, output: Shape) -> Iterator[tuple[int, int, Places, Places]]:
    """For each tap in reading order: its position, the input places that it meets and their output places."""
    axes = []
    for axis in (0, 1):
        stride, spans = window.stride[axis], []
        for tap in range(window.size[axis]):
            shift = tap * window.dilation[axis] - window.padding[axis]
            first = max(0, -(shift // stride))
            last = min(output[axis - 2] - 1, (image[axis - 2] - 1 - shift) // stride)
            if first <= last:
                inputs = slice(first * stride + shift, last * stride + shift + 1, stride)
                spans.append((tap, inputs, slice(first, last + 1)))
        axes.append(spans)
    for (i, rows_in, rows_out), (j, columns_in, columns_out) in itertools.product(*axes):
        yield i, j, (..., rows_in, columns_in), (..., rows_out, columns_out)


def _patches(x: np.ndarray, output: Shape, window: Window) -> np.ndarray:
    """[rows, groups, channels of a group × taps, output places]"""
    patches = np.zeros((*x.shape[:2], *window.size, *output[2:]), x.dtype)
    for i, j, inputs, outputs in taps(window, x.shape, output):
        patches[:, :, i, j][outputs] = x[inputs]
    return patches.reshape(len(x), window.groups, -1, output[2] * output[3])


def _parts(image: Shape, output: Shape, window: Window) -> Iterator[slice]:
    rows = max(1, MOST_PATCH_VALUES // math.prod((image[1], *window.size, *output[2:])))
    return (slice(start, start + rows) for start in range(0, image[0], rows))


def _by_group(images: np.ndarray, window: Window) -> np.ndarray:
    return images.reshape(len(images), window.groups, images.shape[1] // window.groups, -1)


def _filters(weight: np.ndarray, window: Window) -> np.ndarray:
    return weight.reshape(window.groups, len(weight) // window.groups, -1)


def convolve(x: np.ndarray, weight: np.ndarray, output: Shape, window: Window) -> np.ndarray:
    result = np.empty(output, x.dtype)
    for rows in _parts(x.shape, output, window):
        _by_group(result, window)[rows] = _filters(weight, window) @ _patches(x[rows], output, window)
    return result


def convolve_back(gradient: np.ndarray, weight: np.ndarray, image: Shape, window: Window) -> np.ndarray:
    result = np.zeros(image, gradient.dtype)
    for rows in _parts(image, gradient.shape, window):
        patches = _filters(weight, window).swapaxes(1, 2) @ _by_group(gradient[rows], window)
        patches = patches.reshape(-1, image[1], *window.size, *gradient.shape[2:])
        for i, j, inputs, outputs in taps(window, image, gradient.shape):
            result[rows][inputs] += patches[:, :, i, j][outputs]
    return result


def convolve_outer(gradient: np.ndarray, x: np.ndarray, shape: Shape, window: Window) -> np.ndarray:
    result = np.zeros(shape, x.dtype)
    for rows in _parts(x.shape, gradient.shape, window):
        patches = _patches(x[rows], gradient.shape, window)
        for row_gradient, row_patches in zip(_by_group(gradient[rows], window), patches, strict=True):
            result += (row_gradient @ row_patches.swapaxes(1, 2)).reshape(shape)
    return result


def pool(mode: str, x: np.ndarray, output: Shape, window: Window) -> np.ndarray:
    combine, start = (np.maximum, float("-inf")) if mode == "max" else (np.add, 0.0)
    result = np.full(output, start, x.dtype)
    for _, _, inputs, outputs in taps(window, x.shape, output):
        result[outputs] = combine(result[outputs], x[inputs])
    return result


def unpool(gradient: np.ndarray, x: np.ndarray | None, image: Shape, window: Window) -> np.ndarray:
    result = np.zeros(image, gradient.dtype)
    unclaimed = gradient.copy()
    largest = None if x is None else pool("max", x, gradient.shape, window)
    for _, _, inputs, outputs in taps(window, image, gradient.shape):
        share = unclaimed[outputs]
        if x is not None and largest is not None:
            share = share * (x[inputs] == largest[outputs])
            unclaimed[outputs] -= share
        result[inputs] += share
    return result


def sample(x: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    rows, channels, height, width = x.shape
    flat = x.reshape(rows, channels, -1)
    result = np.zeros((rows, channels, *down.shape[2:]), x.dtype)
    top, left = np.floor(down), np.floor(across)
    for i, j in itertools.product((top, top + 1), (left, left + 1)):
        inside = (i >= 0) & (i < height) & (j >= 0) & (j < width)
        places = np.where(inside, i.astype("int64") * width + j.astype("int64"), 0).reshape(rows, 1, -1)
        share = (1 - abs(down - i)) * (1 - abs(across - j)) * inside
        result += np.take_along_axis(flat, places, axis=2).reshape(result.shape) * share
    return result

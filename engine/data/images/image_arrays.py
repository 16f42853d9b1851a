"""Arrays of pixels, put in the order and the type that training takes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from engine.data.progress import Progress, silent
from engine.data.threads import ahead
from engine.errors import UserError
from engine.ir.schema import shape_text

_BLOCK_VALUES = 4_000_000


def as_images(x: np.ndarray, channels: str, name: str, progress: Progress = silent) -> np.ndarray:
    """`[rows, channels, height, width]`, as uint8, uint16 or floats."""
    if x.ndim == 3:
        x = x[:, None]
    elif channels == "last" or (channels == "auto" and _channels_last(x.shape[1:], name)):
        x = x.transpose(0, 3, 1, 2)
    return stacked([x], _storage(x, name), progress)


def stacked(parts: Sequence[np.ndarray], dtype: DTypeLike, progress: Progress) -> np.ndarray:
    """One contiguous array. A single part that is so already is not copied."""
    first = parts[0]
    if len(parts) == 1 and first.flags.c_contiguous and first.dtype == dtype:
        return first
    step = _BLOCK_VALUES // first[0].size + 1
    blocks = [part[start : start + step] for part in parts for start in range(0, len(part), step)]
    ends = np.cumsum([len(block) for block in blocks])
    images = np.empty((ends[-1], *first.shape[1:]), dtype)

    def place(at: int) -> float:
        images[ends[at] - len(blocks[at]) : ends[at]] = blocks[at]
        return at / len(blocks)

    for share in (ahead if images.size > _BLOCK_VALUES else map)(place, range(len(blocks))):
        progress("Arranging the images", share)
    return images


def _storage(x: np.ndarray, name: str) -> DTypeLike:
    if x.dtype.kind == "f":
        if not (finite := np.isfinite(x).all(axis=(1, 2, 3))).all():
            raise UserError(f"Image {finite.argmin() + 1:,} in {name} has a pixel that is not a number.")
        return np.result_type(x.dtype.newbyteorder("="), np.float32)
    if x.dtype == np.uint8:
        return np.uint8
    low, high = int(x.min()), int(x.max())
    narrow = np.uint16 if high > 255 or x.dtype == np.uint16 else np.uint8
    return np.float32 if low < 0 or high > 65535 else narrow


def _channels_last(shape: tuple[int, ...], name: str) -> bool:
    first, last = shape[0] <= 4, shape[2] <= 4
    if first != last:
        return last
    if (shape[0] == shape[1]) != (shape[1] == shape[2]):
        return shape[0] == shape[1]
    raise UserError(
        f'The images in {name} are {shape_text(shape)}, which could have channels first or last: set "channels".'
    )

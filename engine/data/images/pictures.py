"""Decoding and resizing pictures."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from engine.data.images.depths import BYTES, FLOATS, INTEGERS, WORDS, Ranges
from engine.data.limits import check_size
from engine.data.progress import Progress
from engine.machine import require_room

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "TIFF", "GIF", "WEBP")
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)
MOST_PIXELS = 150_000_000
TOO_LARGE = Image.DecompressionBombError
_LUMA = np.array([0.299, 0.587, 0.114])
warnings.filterwarnings("ignore", module=r"PIL\.")

Size = tuple[int, int]
"""Height and width."""


class Picture(NamedTuple):
    pixels: np.ndarray
    """`[height, width]` or `[height, width, 3]`, with the file's own values."""
    form: str
    peak: float
    resized: bool


def upright_size(path: str | Path) -> Size:
    with Image.open(path, formats=_FORMATS) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8) and image.format != "TIFF"
        return image.size if turned else image.size[::-1]


def load(path: str | Path, size: Size) -> Picture:
    # Given a name, Pillow maps a raw TIFF into memory, which scrambles one that is also rotated.
    with open(path, "rb") as file, Image.open(file, formats=_FORMATS) as image:  # noqa: PTH123
        if image.width * image.height > MOST_PIXELS:
            raise TOO_LARGE
        # Pillow keeps only the high byte of 16-bit colour, which is still worth 256 of the file's steps.
        deep = image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile)
        deep = deep and image.format != "BMP"
        if image.format == "JPEG" and min(image.size) > 4 * max(size):
            image.draft(None, (2 * max(size), 2 * max(size)))
        # Pillow takes four bytes a pixel, and makes one copy to convert, or many to take away transparency.
        copies = 7 if image.has_transparency_data else 2
        require_room(4 * copies * image.width * image.height, f"Reading {Path(path).name}")
        image.load()
        if image.format == "TIFF" or "exif" in image.info:
            ImageOps.exif_transpose(image, in_place=True)
        return from_image(image, size, high_bytes=deep)


def from_image(image: Image.Image, size: Size, *, high_bytes: bool = False) -> Picture:
    resized = image.size[::-1] != size
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image)
        low, high = float(pixels.min()), float(pixels.max())
        if not np.isfinite([low, high]).all():
            raise ValueError("a pixel is not a number")
        form = FLOATS if image.mode == "F" else INTEGERS if (image.mode, image.format) == ("I", "TIFF") else WORDS
        whole = form != FLOATS and low >= 0 and high <= 65535
        plane = _resize_plane(pixels.astype(np.uint16 if whole else np.float32), size)
        return Picture(plane, form, max(-low, high), resized)
    if image.has_transparency_data:
        image = _opaque(image.convert("RGBA"))
    elif image.mode not in ("L", "RGB"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    pixels = np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR) if resized else image)
    if high_bytes:
        return Picture(pixels.astype(np.uint16) << 8, WORDS, int(np.max(image.getextrema())) << 8 | 255, resized)
    return Picture(pixels, BYTES, 255, resized)


def _opaque(image: Image.Image) -> Image.Image:
    """On white, as viewers show it; on black if all that is drawn is white, which would vanish."""
    pixels = np.asarray(image)
    drawn = pixels[pixels[..., 3] > 0][:, :3]
    ground = "black" if drawn.size and drawn.min() > 230 else "white"
    return Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB")


def _resize_plane(plane: np.ndarray, size: Size) -> np.ndarray:
    if plane.shape == size:
        return plane
    image = Image.fromarray(plane if plane.dtype == np.uint8 else plane.astype(np.float32))
    return _stored_as(np.asarray(image.resize(size[::-1], Image.Resampling.BILINEAR)), plane.dtype)


def _stored_as(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (values if dtype.kind == "f" or values.dtype == dtype else np.rint(values)).astype(dtype, copy=False)


def stack(pictures: Sequence[Picture]) -> tuple[np.ndarray, Ranges]:
    """`[rows, channels, height, width]`, in colour if any picture is, and in a type that holds every value as it is."""
    planes, forms, peaks, _ = zip(*pictures, strict=True)
    channels = 3 if any(pixels.ndim == 3 for pixels in planes) else 1
    images = np.empty((len(planes), channels, *planes[0].shape[:2]), np.result_type(*{p.dtype for p in planes}))
    for image, pixels in zip(images, planes, strict=True):
        image[:] = pixels.transpose(2, 0, 1) if pixels.ndim == 3 else pixels
    if channels == 3 and all((image == image[0]).all() for image in images):
        images = np.ascontiguousarray(images[:, :1])
    return images, Ranges(np.array(forms), np.array(peaks, np.float64))


def conform(images: np.ndarray, channels: int | None, size: Size | None, progress: Progress) -> np.ndarray:
    """Images resized, and turned from colour to grey or back. Other numbers of channels stay as they are."""
    size = size or (images.shape[2], images.shape[3])
    values = len(images) * (channels or images.shape[1]) * size[0] * size[1]
    check_size(values, "The images", ': lower "size"', each=images.itemsize)
    if channels == 1 and images.shape[1] == 3:
        blocks = np.array_split(images, len(images) // 1000 + 1)
        images = np.concatenate([_stored_as(np.einsum("nchw,c->nhw", b, _LUMA), images.dtype) for b in blocks])[:, None]
    if size != images.shape[2:]:
        resized = np.empty((*images.shape[:2], *size), images.dtype)
        for row, image in enumerate(images):
            if row % 256 == 0:
                progress("Resizing the images", row / len(images))
            resized[row] = [_resize_plane(plane, size) for plane in image]
        images = resized
    return np.repeat(images, 3, axis=1) if channels == 3 and images.shape[1] == 1 else images

"""NumPy files: an `.npz` with `x` and `y`, or a bare `.npy`."""

import math
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from threading import Lock
from tokenize import TokenError
from typing import NamedTuple

import numpy as np

from engine.data.column import Column
from engine.data.encoding.encoder import numbered
from engine.data.formats.array_labels import hot_places, of_words
from engine.data.formats.zipped import Member
from engine.data.images.image_arrays import as_images
from engine.data.limits import check_size, check_width
from engine.data.passes import by_columns, narrowed, storage, turn
from engine.data.progress import Progress
from engine.data.source import TEST, TRAIN, VALIDATION, Source
from engine.data.threads import each, watched
from engine.data.words import names
from engine.errors import UserError
from engine.ir.schema import Shape
from engine.machine import require_room

_SIDES = {"": TRAIN, "_train": TRAIN, "_val": VALIDATION, "_valid": VALIDATION, "_test": TEST}
_MAX_BYTES = 8 << 30
_STRETCH = 2_000_000
"""Values that are read at a time. With fewer, threads spend their time waiting for each other."""


class _Array(NamedTuple):
    values: np.ndarray
    finite: bool = False
    """It has been seen to hold no gap and no infinity."""


def read_arrays(path: Path, channels: str, progress: Progress) -> Source:
    loaded = _load(path, progress)
    if len(loaded) == 1:
        loaded = {"x": next(iter(loaded.values()))}
    arrays = {key: array.values for key, array in loaded.items()}
    endings = [ending for ending in _SIDES if f"x{ending}" in arrays]
    if not endings:
        raise UserError(f'{path.name} should hold arrays named "x" and "y", but has {names(list(arrays)) or "none"}.')
    labelled = f"y{endings[0]}" in arrays
    for ending in endings:
        x, y = arrays[f"x{ending}"], arrays.get(f"y{ending}")
        if x.dtype.kind not in "biuf" or not 1 <= x.ndim <= 4 or not x.size:
            raise UserError(f'"x{ending}" in {path.name} should be rows of numbers, not {x.dtype} of shape {x.shape}.')
        if labelled and (y is None or y.shape[:1] != x.shape[:1] or not y.size):
            rows = 0 if y is None or not y.ndim or not y.size else len(y)
            raise UserError(f'In {path.name}, "x{ending}" has {len(x):,} rows but "y{ending}" has {rows:,}.')

    def joined(stem: str) -> np.ndarray:
        parts = [arrays[stem + ending] for ending in endings]
        if len({part.shape[1:] for part in parts}) > 1:
            raise UserError(f'The "{stem}" arrays in {path.name} have rows of different shapes.')
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    x, finite = joined("x"), all(loaded[f"x{ending}"].finite for ending in endings)
    targets, are_classes = _targets(joined("y"), path.name, progress) if labelled else ([], False)
    sides = np.repeat(np.array([_SIDES[end] for end in endings], np.int8), [len(arrays[f"x{end}"]) for end in endings])
    return Source(
        path.name,
        (*(_columns("x", _Array(x, finite), path.name, progress) if x.ndim <= 2 else ()), *targets),
        images=as_images(x, channels, path.name, progress) if x.ndim > 2 else None,
        sides=sides if len(endings) > 1 else None,
        target=tuple(column.name for column in targets),
        labelled_classes=are_classes,
        form="array",
        has_header=False,
    )


def _load(path: Path, progress: Progress) -> dict[str, _Array]:
    try:
        loaded = np.load(path, allow_pickle=False, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            check_size(loaded.size, path.name, each=loaded.itemsize)
            return {"x": _Array(loaded if loaded.ndim == 2 else np.array(loaded))}  # A table is copied into columns.
        with loaded:
            if (size := sum(entry.file_size for entry in loaded.zip.infolist())) > _MAX_BYTES:
                raise UserError(f"{path.name} unpacks to more than the limit of {_MAX_BYTES >> 30} GB.")
            require_room(size, path.name)
            known = {stem + ending for stem in "xy" for ending in _SIDES}
            members = {member.lower().removesuffix(".npy"): member for member in loaded.zip.namelist()}
            wanted = [key for key in members if key in known] or members
            return {key: _array(loaded.zip, members[key], path.name, progress) for key in wanted}
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        if "object" in str(error).lower() and "pickled" not in str(error):
            raise UserError(f"{path.name} holds Python objects, which are never loaded: save plain arrays.") from None
        raise UserError(f"{path.name} is not a NumPy file, or is damaged.") from None


def _array(archive: zipfile.ZipFile, member: str, name: str, progress: Progress) -> _Array:
    if member.lower().startswith("x"):
        with closing(Member(archive, member)) as file:
            if (table := _large_table(file, name, progress)) is not None:
                return table
    with closing(Member(archive, member)) as file:
        return _Array(watched(lambda: np.lib.format.read_array(file, allow_pickle=False), f"Reading {name}", progress))


def _large_table(file: Member, name: str, progress: Progress) -> _Array | None:
    """It is turned into columns as it unpacks, and so never held twice. None for any other array."""
    if np.lib.format.read_magic(file) != (1, 0):
        return None
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    if len(shape) != 2 or math.prod(shape) <= _STRETCH or dtype.kind not in "biuf" or is_fortran:
        return None

    def next_rows(_: int, rows: int) -> np.ndarray:
        return np.frombuffer(file.read(rows * shape[1] * dtype.itemsize), dtype).reshape(rows, shape[1])

    return _turned(next_rows, shape, dtype, name, progress)


def _turned(
    fetch: Callable[[int, int], np.ndarray], shape: Shape, dtype: np.dtype, name: str, progress: Progress
) -> _Array:
    """A table that is stored column by column. `fetch(start, rows)` is asked for its rows in order."""
    check_size(math.prod(shape), name)
    table, step = by_columns(shape[0], shape[1], storage(dtype)), (_STRETCH // shape[1] | 63) + 1
    starts, fetching = range(0, len(table), step), Lock()
    unfetched, finite = iter(starts), True

    def fill(_: int) -> None:
        nonlocal finite
        with fetching:  # Each thread fetches its own rows, so that they are in its cache.
            start = next(unfetched)
            part = fetch(start, min(step, len(table) - start))
        turn(part := part.astype(table.dtype, copy=False), table, start)
        if finite and part.dtype.kind == "f" and not np.isfinite(part).all():
            finite = False

    each(fill, starts, math.prod(shape), f"Reading {name}", progress)
    return _Array(table, finite)


def _columns(stem: str, array: _Array, name: str, progress: Progress) -> list[Column]:
    values, finite = array
    width = math.prod(values.shape[1:])
    check_width(width, f'"{stem}" in {name}')
    table = given = values.reshape(len(values), width)
    if width == 1:
        return [Column.of_numbers(numbered(stem, 1)[0], narrowed(given[:, 0]), finite=finite)]
    if not (given.strides[0] == given.itemsize and given.flags.writeable and given.dtype == storage(given.dtype)):
        table, finite = _turned(
            lambda start, rows: given[start : start + rows], given.shape, given.dtype, name, progress
        )
    named = list(zip(numbered(stem, width), table.T, strict=True))
    return each(
        lambda column: Column.of_numbers(*column, finite=finite),
        named,
        len(table) * (not finite),
        "Reading the columns",
        progress,
    )


def _targets(y: np.ndarray, name: str, progress: Progress) -> tuple[list[Column], bool]:
    """The target's columns, and whether they are classes whatever the loss."""
    y = y.reshape(len(y), -1)
    if y.dtype.kind in "US" and y.shape[1] == 1:
        return [of_words(y)], True
    if y.dtype.kind not in "biuf":
        raise UserError(f'"y" in {name} should hold numbers or one label a row, not {y.dtype}.')
    if y.shape[1] > 1 and (classes := hot_places(y, progress)) is not None:
        return [Column.of_numbers("y", narrowed(classes))], True
    return _columns("y", _Array(y), name, progress), False

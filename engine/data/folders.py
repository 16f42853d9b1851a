"""Folders of pictures, labelled by the folders that they lie in or by parts of their names."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.data.column import Column
from engine.data.limits import check_size
from engine.data.progress import Progress
from engine.data.source import TEST, TRAIN, VALIDATION, Source
from engine.data.words import count, names, some
from engine.errors import UserError

PICTURES = (".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".tif", ".tiff", ".gif", ".webp")
MAX_FILES = 1_000_000
LARGEST_KEPT, SHRUNK_TO = 128, 64
_NOT_READ = (".heic", ".heif", ".avif", ".svg", ".dcm")
_HIDDEN = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")
_SIDES = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SIDES |= dict.fromkeys(["val", "valid", "validation", "dev"], VALIDATION)
_NAME_PARTS = 8


def listing(folder: Path, progress: Progress) -> tuple[list[str], int]:
    """The visible files under a folder, as sorted relative paths, and a stamp that changes when any does."""
    files, stamp = list[str](), 0
    pending = [(str(folder), "", frozenset[str]())]
    while pending:
        path, prefix, above = pending.pop()
        if (real := os.path.realpath(path)) in above:
            continue
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in _HIDDEN:
                    continue
                if entry.is_dir():
                    pending.append((entry.path, f"{prefix}{entry.name}/", above | {real}))
                elif entry.is_file():
                    status = entry.stat()
                    files.append(prefix + entry.name)
                    stamp ^= hash((files[-1], status.st_mtime_ns, status.st_size))
                    if len(files) % 2048 == 0:
                        progress(f"Looking through {folder.name}: {len(files):,} files", None)
                    if len(files) > MAX_FILES:
                        raise UserError(f"{folder.name} holds more than the limit of {MAX_FILES:,} files.")
    return sorted(files), stamp


def read_pictures(
    folder: Path, files: Sequence[str], name: str, size: tuple[int, int] | None, progress: Progress
) -> Source:
    from engine.data import pictures

    unreadable = [file for file in files if file.lower().endswith(_NOT_READ)]
    files = [file for file in files if file.lower().endswith(PICTURES)]
    paths = [f"{folder}{os.sep}{file}" for file in files]
    sizes = Counter[tuple[int, int]]()
    for path in paths[:: len(paths) // 200 + 1]:
        with suppress(*pictures.UNREADABLE):
            sizes[pictures.upright_size(path)] += 1
    usual = max(sizes, key=lambda found: (sizes[found], found), default=(SHRUNK_TO, SHRUNK_TO))
    shrink = SHRUNK_TO / max(usual) if max(usual) > LARGEST_KEPT else 1
    shape = size or (max(1, round(usual[0] * shrink)), max(1, round(usual[1] * shrink)))
    check_size(len(files) * shape[0] * shape[1], f"The images in {name}", ': lower "size"', each=2)

    def load(path: str) -> tuple[np.ndarray, bool] | None:
        try:
            return pictures.load(path, shape)
        except pictures.TOO_LARGE:
            raise UserError(f"{path} has more than the limit of {pictures.MOST_PIXELS:,} pixels.") from None
        except pictures.UNREADABLE:
            return None

    loaded: list[tuple[np.ndarray, bool] | None] = []
    # Decoding releases the GIL, but small pictures spend their time in Python.
    large = usual[0] * usual[1] > 100_000
    step = 16 if large else 256
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in range(0, len(paths), step):
            progress(f"Reading {count(len(paths), 'image')}", start / len(paths))
            batch = paths[start : start + step]
            loaded += pool.map(load, batch) if large else map(load, batch)
    unreadable += [file for file, result in zip(files, loaded, strict=True) if result is None]
    files = [file for file, result in zip(files, loaded, strict=True) if result]
    if not files:
        raise UserError(f"{names(unreadable, 3)} cannot be read as {'an image' if len(unreadable) == 1 else 'images'}.")
    images = pictures.stack([result[0] for result in loaded if result])

    notes = []
    if unreadable:
        notes.append(f"Left out {count(len(unreadable), 'unreadable image')}: {some(unreadable, 20)}.")
    if resized := sum(result[1] for result in loaded if result):
        advice = "" if size else ': set "size" for another'
        notes.append(f"Resized {count(resized, 'image')} to {shape[0]}×{shape[1]}{advice}.")
    # Names that are not valid Unicode could be neither shown nor saved.
    files = [file.encode(errors="replace").decode() for file in files]
    columns, sides = _labels(files)
    return Source(
        name,
        columns,
        images,
        maximum=None if images.dtype.kind == "f" else float(np.iinfo(images.dtype).max),
        files=tuple(files),
        sides=sides,
        target=("folder",) if columns[0].name == "folder" else (),
        labelled_classes=True,
        form="images",
        notes=tuple(notes),
    )


def _labels(files: Sequence[str]) -> tuple[tuple[Column, ...], np.ndarray | None]:
    """The columns `folder`, `subfolder` and `name_1`…, and each file's side if the folders give one."""
    folders = [file.split("/")[:-1] for file in files]
    # An unpacked archive often wraps everything in one more folder.
    while all(len(path) > 1 and path[0] == folders[0][0] for path in folders):
        folders = [path[1:] for path in folders]
    sides = None
    tops = {path[0].lower() for path in folders if path}
    if len(tops) > 1 and tops <= set(_SIDES) and TRAIN in {_SIDES[top] for top in tops}:
        sides = np.array([_SIDES[path[0].lower()] if path else TRAIN for path in folders], np.int8)
        folders = [path[1:] for path in folders]
    stems = [re.split(r"[\s_.\-]+", file.rpartition("/")[2].rpartition(".")[0].strip("_- ")) for file in files]
    named = [("folder", folders, 0), ("subfolder", folders, 1)]
    named += [(f"name_{place + 1}", stems, place) for place in range(min(_NAME_PARTS, max(map(len, stems))))]
    columns = []
    for name, parts, place in named:
        column = Column.of_labels(name, [part[place] if place < len(part) else "" for part in parts])
        if column.labels and all(label.isdecimal() for label in column.labels):
            column = replace(column, numbers=np.array([*map(float, column.labels), np.nan])[column.stored])
        if column.labels or name == "name_1":
            columns.append(column)
    return tuple(columns), sides

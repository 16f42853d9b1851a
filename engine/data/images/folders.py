"""Folders of pictures."""

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.data.images.depths import BYTES, find_depths, scaled
from engine.data.images.image_labels import label_columns
from engine.data.limits import check_size
from engine.data.progress import Progress
from engine.data.source import Source
from engine.data.words import count, names, some
from engine.errors import UserError

PICTURES = (".png", ".jpg", ".jpeg", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp", ".tif", ".tiff", ".gif", ".webp")
MAX_FILES = 1_000_000
LARGEST_KEPT, SHRUNK_TO = 128, 64
_NOT_READ = (".heic", ".heif", ".avif", ".svg", ".dcm")
_HIDDEN = ("__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN")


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
    from engine.data.images import pictures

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

    def load(path: str) -> pictures.Picture | None:
        try:
            return pictures.load(path, shape)
        except pictures.TOO_LARGE:
            raise UserError(f"{path} has more than the limit of {pictures.MOST_PIXELS:,} pixels.") from None
        except pictures.UNREADABLE:
            return None

    loaded: list[pictures.Picture | None] = []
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
    images, ranges = pictures.stack([result for result in loaded if result])

    notes = []
    if unreadable:
        notes.append(f"Left out {count(len(unreadable), 'unreadable image')}: {some(unreadable, 20)}.")
    if resized := sum(result.resized for result in loaded if result):
        advice = "" if size else ': set "size" for another'
        notes.append(f"Resized {count(resized, 'image')} to {shape[0]}×{shape[1]}{advice}.")
    # Names that are not valid Unicode could be neither shown nor saved.
    files = [file.encode(errors="replace").decode() for file in files]
    columns, sides = label_columns(files, notes)
    return Source(
        name,
        columns,
        images,
        ranges=ranges,
        files=tuple(files),
        sides=sides,
        target=("folder",) if columns[0].name == "folder" else (),
        labelled_classes=True,
        form="images",
        notes=tuple(notes),
    )


def levelled(source: Source, like: Source | None) -> Source:
    """Pictures to train on, put on one scale: their own or, for a test set, that of the training pictures."""
    if source.images is None or source.ranges is None:
        return source
    storage, notes = source.images.dtype, source.notes
    depths, counts = find_depths(source.ranges, storage)
    if like is not None and like.images is not None and like.depths:
        depths, storage = like.depths, like.images.dtype
    elif len(counts) > 1:
        kinds = [f"{total:,} {depth.form} with white at {depth.white:,g}" for depth, total in counts.items()]
        notes += (f"Put images of several depths on one scale: {some(kinds)}.",)
    white = max((depth.white * depth.factor for depth in depths), default=255.0)
    settled = len(counts) > 1 or any(depth.form == BYTES for depth in counts)
    images, _ = scaled(source.images, source.ranges, depths, white, storage)
    return replace(source, images=images, maximum=white if settled else None, ranges=None, depths=depths, notes=notes)

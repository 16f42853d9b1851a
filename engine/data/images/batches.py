"""The binary layouts of the classic image sets: IDX (MNIST) and CIFAR batches."""

import math
import re
from pathlib import Path

import numpy as np
from isal import igzip, igzip_lib

from engine.data.column import Column
from engine.data.images.image_arrays import as_images, stacked
from engine.data.limits import check_size
from engine.data.progress import Progress
from engine.data.source import TEST, TRAIN, Source
from engine.errors import UserError

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_IDX_IMAGES = re.compile(r"(?i)(.*)images[-._]idx[34]-\w+(\.gz)?")
_CIFAR = re.compile(r"(?i)(data_batch_\d+|test_batch|train|test)\.bin")
_CIFAR_PIXELS = 3 * 32 * 32
_CHUNK = 1 << 22
CLASS_LIST = "classes.txt"


def is_batch(name: str) -> bool:
    return bool(_IDX_IMAGES.fullmatch(name) or _CIFAR.fullmatch(name))


def read_batches(name: str, files: list[Path], channels: str, progress: Progress) -> Source:
    """Files whose names hold `t10k` or `test` are the test set, if there are others to train on."""
    # A set that was unpacked in place is there twice.
    files = [file for file in files if file.suffix != ".gz" or file.with_suffix("") not in files]
    files.sort(key=lambda file: (_is_test(file), file.name))
    parts = [
        _cifar(file, progress) if file.suffix.lower() == ".bin" else _idx_pair(file, channels, progress)
        for file in files
    ]
    if len({images.shape[1:] for images, _ in parts}) > 1:
        raise UserError(f"The files in {name} hold images of different sizes.")
    labels = [found for _, found in parts if found is not None]
    if labels and len(labels) < len(parts):
        lone = next(file for file, (_, found) in zip(files, parts, strict=True) if found is None)
        raise UserError(f"{lone.name} has no file of labels beside it.")
    images = stacked([images for images, _ in parts], np.result_type(*(images for images, _ in parts)), progress)
    sides = np.repeat([TEST if _is_test(file) else TRAIN for file in files], [len(part) for part, _ in parts])
    columns = (_named(np.concatenate(labels), files[0]),) if labels else ()
    return Source(
        name,
        columns,
        images,
        maximum=255 if images.dtype == np.uint8 else None,
        sides=sides.astype(np.int8) if sides[0] != sides[-1] else None,
        target=("label",) * len(columns),
        labelled_classes=True,
        form="images",
    )


def _is_test(file: Path) -> bool:
    return bool(re.search(r"(?i)t10k|test", file.name))


def _named(labels: np.ndarray, beside: Path) -> Column:
    """Labels under the names in the set's list of classes, where there is one."""
    for listing in "batches.meta.txt", "fine_label_names.txt", CLASS_LIST:
        if (path := beside.with_name(listing)).is_file():
            text = path.read_text("utf-8-sig", errors="replace")
            classes = tuple(line.strip() for line in text.splitlines() if line.strip())
            if labels.max() >= len(classes):
                raise UserError(f"{listing} names {len(classes)} classes, but there is a label {labels.max()}.")
            return Column("label", "category", labels.astype(np.float64), labels.astype(np.int32), classes)
    return Column.of_numbers("label", labels)


def _idx_pair(file: Path, channels: str, progress: Progress) -> tuple[np.ndarray, np.ndarray | None]:
    images = _idx(file, progress)
    if images.ndim not in (3, 4):
        raise UserError(f"{file.name} does not hold images.")
    start = file.name[: file.name.lower().rindex("images")] + "labels"
    label_files = sorted(other for other in file.parent.iterdir() if other.name.startswith(start))
    labels = next((_idx(other, progress) for other in label_files if other.is_file()), None)
    if labels is not None and labels.shape != images.shape[:1]:
        raise UserError(f"{file.name} holds {len(images):,} images, but there are {labels.size:,} labels.")
    return as_images(images, channels, file.name, progress), labels


def _idx(file: Path, progress: Progress) -> np.ndarray:
    damaged = UserError(f"{file.name} is not an IDX file, or is cut short.")
    try:
        with igzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            magic = stream.read(4)
            if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _IDX_TYPES or not 1 <= magic[3] <= 4:
                raise damaged
            shape = np.frombuffer(stream.read(4 * magic[3]), ">u4", magic[3]).tolist()
            check_size(math.prod(shape), file.name, each=np.dtype(_IDX_TYPES[magic[2]]).itemsize)
            values = np.empty(shape, _IDX_TYPES[magic[2]])
            space = values.reshape(-1).view(np.uint8)
            for start in range(0, len(space), _CHUNK):
                progress(f"Reading {file.name}", start / len(space))
                chunk = space[start : start + _CHUNK]
                if stream.readinto(chunk.data) != len(chunk):
                    raise damaged
            if stream.read(1) or not values.size:
                raise damaged
    except (igzip.BadGzipFile, EOFError, ValueError, igzip_lib.IsalError):  # type: ignore[misc]
        raise damaged from None
    return values


def _cifar(file: Path, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    progress(f"Reading {file.name}", None)
    # CIFAR-100 calls its files train.bin and test.bin, and puts a coarse label before the fine one.
    head = 1 if "batch" in file.name.lower() else 2
    size = file.stat().st_size
    if not size or size % (head + _CIFAR_PIXELS):
        raise UserError(f"{file.name} is not a CIFAR batch in the binary layout, or is cut short.")
    check_size(size, file.name, each=1)
    records = np.memmap(file, np.uint8, "r").view(np.ndarray).reshape(-1, head + _CIFAR_PIXELS)
    return records[:, head:].reshape(-1, 3, 32, 32), records[:, head - 1]

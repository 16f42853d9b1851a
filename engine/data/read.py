"""Choosing the reader for a source, and remembering what it read."""

import difflib
import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from engine.data.builtin import BUILTIN
from engine.data.choosing import spelling
from engine.data.encoding.known import NOTHING, Known
from engine.data.formats import arrays
from engine.data.formats.generate import generate
from engine.data.images import batches, folders
from engine.data.images.pixel_tables import find_pixels
from engine.data.progress import Progress, silent
from engine.data.source import Source
from engine.data.words import names
from engine.errors import UserError
from engine.nodes.settings import pair
from engine.nodes.source import DataSettings
from engine.paths import ASSETS

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
TABLES = (".csv", ".tsv", ".txt", ".data", ".dat", ".tab", ".gz", *WORKBOOKS, *_PARQUET, ".npz", ".npy")
_REFUSED = {
    (".zip", ".tar", ".tgz", ".tar.gz", ".7z", ".rar"): "is an archive: unpack it first",
    (".json", ".jsonl", ".xml", ".html", ".pdf", ".h5", ".mat"): "is not a kind of data that Gradwire reads: use CSV",
    (".pkl", ".pickle", ".pt"): "could run code when opened, so it is never read: use .npz or CSV",
    (".gradwire", ".safetensors", ".onnx"): "is a network, not data",
}
READING = {"sheet", "header", "skip_rows", "separator", "decimal", "date_order", "encoding", "channels"}
"""The settings that say how a file is read."""
_KEPT = 4
_cache: dict[Hashable, tuple[Hashable, Source]] = {}
_generate = lru_cache(maxsize=1)(generate)


def read(settings: DataSettings, progress: Progress | None = None) -> Source:
    """The graph's data and its test set. A file is read again only if it, or how to read it, has changed."""
    progress = progress or silent
    source = _read_for_training(settings.source, settings, progress)
    if not settings.test_source:
        return source
    like_source: dict[str, object] = {"sheet": settings.sheet if settings.test_source == settings.source else None}
    if source.images is not None:
        like_source |= {
            "size": list(source.images.shape[2:]),
            "color": {1: "grey", 3: "rgb"}.get(source.images.shape[1], "auto"),
        }
    test = _read_for_training(settings.test_source, settings.model_copy(update=like_source), progress, source)
    return replace(source, test=test)


def _read_for_training(name: str, settings: DataSettings, progress: Progress, like: Source | None = None) -> Source:
    source = _read_shaped(name, settings, progress, like)
    if not source.abridged:
        return source
    codes = spelling.used_as_codes(source, settings) if like is None else spelling.in_test_set(like, source, settings)
    if not (places := spelling.lost(source, codes)):
        return source
    del source, codes, _cache[name], _cache["shaped", name]
    return _read_shaped(name, settings, progress, like, places)


def _read_shaped(
    name: str, settings: DataSettings, progress: Progress, like: Source | None, places: frozenset[int] = frozenset()
) -> Source:
    source = read_source(name, settings, progress, places=places)
    if source.form == "generated":
        return source
    shaping = (settings.pixels, settings.size, settings.color, settings.channels)
    choosing = (settings.target, settings.group, settings.ignore, bool(settings.features)) * (source.images is None)
    scale = (like.depths, like.images.dtype) if like is not None and like.images is not None else None
    stamp = (source, repr((shaping, choosing, scale)))
    return _remember(("shaped", name), stamp, lambda: _shaped(folders.levelled(source, like), settings, progress))


def _shaped(source: Source, settings: DataSettings, progress: Progress) -> Source:
    source = find_pixels(source, settings)
    if source.images is None or (settings.size is None and settings.color == "auto"):
        return source
    from engine.data.images.pictures import conform

    channels = {"grey": 1, "rgb": 3}.get(settings.color)
    return replace(source, images=conform(source.images, channels, _size(settings), progress))


def _size(settings: DataSettings) -> tuple[int, int] | None:
    return None if settings.size is None else pair(settings.size)


def read_source(
    name: str,
    settings: DataSettings,
    progress: Progress,
    known: Known | None = None,
    places: frozenset[int] = frozenset(),
) -> Source:
    """A built-in set, a file or a folder, as it is. Data for a model that is `known` is not remembered.

    The columns at `places` keep their text.
    """
    builtin = BUILTIN.get(name)
    if builtin and builtin.kind == "generated":
        return _generate(name, settings.samples, settings.noise, settings.classes)
    try:
        path = Path(name)
        if builtin and builtin.kind == "download":
            from engine.data.formats.download import local

            path = local(name, progress)
        elif builtin:
            path = ASSETS / "datasets" / builtin.file
        stamp, reader = _reader(path, settings, replace(known or NOTHING, places=places), progress)

        def labelled() -> Source:
            source = reader()
            if not builtin:
                return source
            return replace(source, name=builtin.title, target=(source.columns[-1].name,), labelled_classes=True)

        how = repr(settings.model_dump(include=READING))
        return labelled() if known else _remember(name, (stamp, how), labelled)
    except OSError as error:
        raise UserError(f"{error.filename or name} cannot be read: {error.strerror or error}.") from None
    except MemoryError:
        raise UserError(f"{Path(name).name} is too large for this computer's memory.") from None


def _remember(slot: Hashable, stamp: Hashable, make: Callable[[], Source]) -> Source:
    found = _cache.pop(slot, None)
    if found is None or found[0] != stamp:
        found = None  # Frees the stale data before its successor is read.
        found = stamp, make()
    _cache[slot] = found
    for oldest in list(_cache)[:-_KEPT]:
        del _cache[oldest]
    return found[1]


def forget() -> None:
    """Drop everything that has been read."""
    _cache.clear()


def _reader(
    path: Path, settings: DataSettings, known: Known, progress: Progress
) -> tuple[Hashable, Callable[[], Source]]:
    """A stamp that changes with the data, and the function that reads it."""
    if path.is_dir():
        files, stamp = folders.listing(path, progress)
        if packed := [path / file for file in files if batches.is_batch(file.rpartition("/")[2])]:
            if len(sets := sorted({file.parent.name for file in packed})) > 1:
                raise UserError(f"{path.name} holds several data sets, in {names(sets)}: choose one.")
            return stamp, lambda: batches.read_batches(path.name, packed, settings.channels, progress)
        if pieces := _parquet_pieces(path, files):
            from engine.data.formats.parquet import read_parquet

            return stamp, lambda: read_parquet(path, settings, known, progress, pieces)
        if not any(file.lower().endswith(folders.PICTURES) for file in files):
            tables = [file for file in files if file.lower().endswith(TABLES)]
            advice = f": choose one of its files, such as {tables[0]}" if tables else ""
            if "data_batch_1" in files:
                advice = ": this is CIFAR's Python version, whose files could run code, so use its binary version"
            raise UserError(f"The folder {path.name} holds no images{advice}.")
        size = _size(settings)
        return (stamp, size), lambda: folders.read_pictures(path, files, path.name, size, progress)
    if not path.is_file():
        # A mistyped built-in name arrives as a path too, but any other name has to be much closer to pass for one.
        close = [name for name in difflib.get_close_matches(path.name[:100], BUILTIN, 1, 0.75) if name != path.name]
        hint = f' Did you mean "{close[0]}", which is built in?' if close and not path.suffix else ""
        raise UserError(f"There is no file or folder {path}.{hint}")
    status = path.stat()
    if not status.st_size:
        raise UserError(f"{path.name} is empty.")
    size = _size(settings) if path.suffix.lower() in folders.PICTURES else None
    return (status.st_mtime_ns, status.st_size, size), lambda: _read_file(path, settings, known, progress)


def _parquet_pieces(folder: Path, files: list[str]) -> list[Path]:
    """The files of one table, as Spark, Dask and pandas write it. Any other folder may hold a test set too."""
    found = [file for file in files if file.lower().endswith(_PARQUET)]
    is_one = all(re.match(r"[^/]+=[^/]*/|part[-._]\d", file) for file in found)
    # Dask's part.10 follows its part.9.
    found.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(9), file))
    return [folder / file for file in found] * (is_one or folder.suffix.lower() in _PARQUET)


def _read_file(path: Path, settings: DataSettings, known: Known, progress: Progress) -> Source:
    name = path.name.lower()
    for endings, reason in _REFUSED.items():
        if name.endswith(endings):
            raise UserError(f"{path.name} {reason}.")
    if batches.is_batch(path.name):
        return batches.read_batches(path.name, [path], settings.channels, progress)
    if name.endswith(folders.PICTURES):
        return folders.read_pictures(path.parent, [path.name], path.name, _size(settings), progress)
    if name.endswith((".npz", ".npy")):
        return arrays.read_arrays(path, settings.channels, progress)
    if name.endswith(WORKBOOKS):
        from engine.data.formats.workbook import read_workbook

        return read_workbook(path, settings, known, progress)
    if name.endswith(_PARQUET):
        from engine.data.formats.parquet import read_parquet

        return read_parquet(path, settings, known, progress)
    from engine.data.text.delimited import read_delimited

    return read_delimited(path, settings, known, progress)

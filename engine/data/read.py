"""Choosing the reader for a source, and remembering what it read."""

from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from engine.data.builtin import BUILTIN
from engine.data.generate import generate
from engine.data.progress import Progress, silent
from engine.data.source import Source
from engine.errors import UserError
from engine.nodes.source import DataSettings

_cache: dict[Hashable, Source] = {}


def read(settings: DataSettings, progress: Progress | None = None) -> Source:
    if settings.source in BUILTIN:
        return generate(settings.source, settings.samples, settings.noise, settings.classes)
    source = read_path(Path(settings.source), settings, progress or silent)
    if settings.test_source:
        source = replace(source, test=read_path(Path(settings.test_source), settings, progress or silent))
    return source


def read_path(path: Path, settings: DataSettings, progress: Progress) -> Source:
    from engine.data import arrays, batches

    if not path.exists():
        raise UserError(f"The data {path} is not there.")
    key = (path, path.stat().st_mtime_ns, settings.channels)
    if key not in _cache:
        if path.is_dir() or batches.is_batch(path):
            files = [file for file in path.iterdir() if batches.is_batch(file)] if path.is_dir() else [path]
            _cache[key] = batches.read_batches(path.name, files, settings.channels, progress)
        elif path.suffix in (".npz", ".npy"):
            _cache[key] = arrays.read_arrays(path, settings.channels)
        else:
            import polars as pl

            from engine.data.source import Column

            frame = pl.read_csv(path, infer_schema_length=None)
            _cache[key] = Source(
                path.name,
                tuple(
                    Column.of_numbers(s.name, s.to_numpy())
                    if s.dtype.is_numeric()
                    else Column.of_labels(s.name, s.cast(pl.String).fill_null("").to_list())
                    for s in frame
                ),
            )
    return _cache[key]

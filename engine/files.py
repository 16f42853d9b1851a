"""Writing a file so that a failure leaves the earlier one whole."""

import contextlib
import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from engine.errors import UserError

GRAPH_SUFFIX, MODEL_SUFFIX = ".gradwire", ".safetensors"
_SCRATCH = ".gradwire-{}.part"
_ABANDONED_SECONDS = 3600


@contextlib.contextmanager
def _scratch_for(path: Path) -> Iterator[tuple[Path, Path]]:
    """An empty file to write, and the file that it may replace.

    It has a folder to itself, which also takes in any temporary files of the library that writes it.
    """
    target = Path(os.path.realpath(path))
    folder = target.parent / _SCRATCH.format(uuid.uuid4().hex[:12])
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"Cannot write {path}: it is {'a folder' if path.is_dir() else 'not an ordinary file'}.")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "it is read-only")
        for left in target.parent.glob(_SCRATCH.format("*")):  # By a save that was killed.
            with contextlib.suppress(OSError):
                if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(left)
        folder.mkdir()
        (scratch := folder / "new").touch()
        yield scratch, target
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path beside `path`, which takes its place once it has been written in full."""
    with _scratch_for(path) as (scratch, target):
        mode = (target if target.exists() else scratch).stat().st_mode
        yield scratch
        flush(scratch)
        scratch.chmod(mode)
        scratch.replace(target)


def flush(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


def identity(path: Path) -> str:
    """Changes whenever the file is edited, replaced or put back from a copy. Empty if there is none."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def require_writable(path: Path) -> None:
    """For before long work, so that none is wasted."""
    with _scratch_for(path):
        pass


def require_file(path: Path) -> None:
    """Raises `OSError` unless it can be read. Opening a pipe would wait for ever."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise OSError(errno.EINVAL, "it is not an ordinary file")
    path.open("rb").close()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def keep_copy(path: Path) -> Path:
    """Keep a file that is about to be replaced or removed, under the next name of the form `NAME.backup-N.SUFFIX`."""
    number = 1
    while os.path.lexists(backup := path.with_suffix(f".backup-{number}{path.suffix}")):
        number += 1
    try:
        backup.hardlink_to(path.resolve())  # Takes neither time nor room.
    except OSError:
        with replacing(backup) as scratch:
            shutil.copyfile(path, scratch)
    return backup


def refuse_overwriting(out: Path, *inputs: Path) -> None:
    """For a table, a report or an export. Before the work, so that none is wasted."""
    require_writable(out)
    if any(out.exists() and os.path.exists(path) and out.samefile(path) for path in inputs):  # noqa: PTH110
        raise UserError(f"{out} is also an input: choose another name for the output.")
    if out.suffix.lower() in (GRAPH_SUFFIX, MODEL_SUFFIX):
        raise UserError(f"{out.name} would pass for one of Gradwire's own files: choose another ending.")

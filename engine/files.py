"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path beside `path`, which takes its place once it has been written in full."""
    target = path.resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.part")
    try:
        scratch.touch()
        mode = (target if target.exists() else scratch).stat().st_mode
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.chmod(mode)
        scratch.replace(target)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def keep_copy(path: Path) -> Path:
    """Copy a file to the first free name of the form `NAME.backup-N.SUFFIX`."""
    number = 1
    while (backup := path.with_suffix(f".backup-{number}{path.suffix}")).exists():
        number += 1
    with replacing(backup) as scratch:
        shutil.copyfile(path, scratch)
    return backup

"""Keeps a record of exceptions that are our fault."""

import contextlib
import sys
from datetime import datetime
from functools import lru_cache

from platformdirs import user_log_path

from engine import __version__


@lru_cache(maxsize=16)  # A fault in drawing comes again with every frame, and would fill the disk.
def log_fault(details: str) -> None:
    entry = f"{datetime.now():%Y-%m-%d %H:%M:%S} Gradwire {__version__}\n{details}"
    with contextlib.suppress(OSError):
        print(entry, file=sys.stderr)
    with contextlib.suppress(OSError):
        path = user_log_path("gradwire", appauthor=False, ensure_exists=True) / "faults.log"
        with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(entry, file=log)

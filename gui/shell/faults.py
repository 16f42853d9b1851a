"""Keeps a record of exceptions that are our fault."""

import contextlib
import sys
from datetime import datetime

from platformdirs import user_log_path

from engine import __version__


def log_fault(details: str) -> None:
    entry = f"{datetime.now():%Y-%m-%d %H:%M:%S} Gradwire {__version__}\n{details}"
    print(entry, file=sys.stderr)
    with contextlib.suppress(OSError):
        path = user_log_path("gradwire", appauthor=False, ensure_exists=True) / "faults.log"
        with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(entry, file=log)

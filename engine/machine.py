"""How much memory this process may still take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from engine.errors import UserError

CGROUP = Path("/sys/fs/cgroup")
_SURELY_FITS = 16 * 2**20


def require_room(size: int, what: str, advice: str = "") -> None:
    """Refuse before `size` bytes are taken: running out may be slow, or end the process without a word."""
    if size > _SURELY_FITS and size > (free := free_memory()):
        raise UserError(f"{what} would need {size / 1e6:,.0f} MB of memory, and {free / 1e6:,.0f} MB is free{advice}.")


def free_memory() -> int:
    """In bytes: the least of what the machine has free, what `ulimit -v` leaves and what a container leaves."""
    import psutil

    free, process = [psutil.virtual_memory().available, *_left_in_container()], psutil.Process()
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(cap - process.memory_info().vms)
    return max(0, min(free))


def _left_in_container() -> Iterator[int]:
    """Past this the kernel kills the process, with no error to catch. Cached files give way, so they do not count."""
    for cap, stat, used in (
        ("memory.max", "memory.stat", "anon"),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
    ):
        with contextlib.suppress(OSError, ValueError, KeyError):
            counts = dict(line.split() for line in (CGROUP / stat).read_text().splitlines())
            yield int((CGROUP / cap).read_text()) - int(counts[used])

"""Lets the trainer use every core and still leave one to the window whenever that has something to draw.

A low priority is not enough on Linux: a thread that has once been handed a core keeps it until the clock's next tick,
which may be longer than a frame takes. So threads in the background also offer their cores after each piece of work.
"""

import contextlib
import ctypes
import os
import struct
import sys

NICENESS = 10
SLICE_NANOSECONDS = 100_000
"""The shortest that Linux allows. An offer forfeits the rest of a slice, which beside other jobs would add up."""
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
"""The system call's number. Neither Python nor the C library before glibc 2.41 wraps it."""


def go_to_background() -> None:
    """For this thread and those that it starts."""
    if sys.platform != "win32":
        niceness = os.nice(NICENESS)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # A batch thread that wakes never cuts a frame short.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        if sys.maxsize > 2**32 and (call := _SCHED_SETATTR.get(os.uname().machine)):
            # struct sched_attr: size, policy, flags, nice, priority, runtime, deadline, period
            attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_BATCH, 0, niceness, 0, SLICE_NANOSECONDS, 0, 0)
            ctypes.CDLL(None).syscall(call, 0, attributes, 0)


def is_in_background() -> bool:
    return sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_BATCH

"""The one generator behind every random draw: a hash of (stream, step, index), the same on every backend.

Nothing is consumed by a draw, so pausing, resuming and looking inside a run cannot change it.
"""

import hashlib
from typing import Any

import numpy as np


def stream(seed: int, key: str, purpose: str) -> int:
    """A 63-bit name for the draws that one node makes for one purpose."""
    digest = hashlib.blake2b(repr((seed, key, purpose)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def mix(x: Any) -> Any:
    """Scramble unsigned 32-bit integers one to one, with Chris Wellons's `lowbias32` constants."""
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15)) * 0x846CA68B
    return x ^ (x >> 16)


def bits(low: Any, high: Any, step: Any, index: Any) -> Any:
    """32 random bits. All four arguments are unsigned 32-bit; `low` and `high` are the stream's halves."""
    first = mix(mix(step ^ low) + high)
    return mix(mix(index ^ first) + mix(first ^ high))


def draw(stream: int, step: Any, index: Any) -> Any:
    """`bits` for an array of uint32 indices, at one step or at an array of steps."""
    low, high = (np.asarray([half], dtype=np.uint32) for half in (stream & 0xFFFFFFFF, stream >> 32))
    return bits(low, high, np.asarray(step, dtype=np.int64).astype(np.uint32), index)


def uniform(stream: int, step: int, count: int, start: int = 0) -> Any:
    """Float32 numbers in [0, 1) for indices from `start`: the top 24 bits, times 2⁻²⁴."""
    index = np.arange(start, start + count, dtype=np.uint32)
    return (draw(stream, step, index) >> 8).astype(np.float32) * np.float32(2.0**-24)


def permutations(stream: int, steps: range, count: int) -> np.ndarray:
    """One order of `range(count)` for each step, as the rows of an array."""
    index = np.arange(count, dtype=np.uint32)
    keys = draw(stream, np.asarray(steps)[:, None], index).astype(np.uint64) << 32 | index
    keys.sort(axis=1)
    return (keys & 0xFFFFFFFF).astype(np.int64)

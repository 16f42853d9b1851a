"""Refuses a graph that cannot fit in memory, before anything is allocated."""

from collections import Counter

from engine.backends.base import Device
from engine.errors import NodeError
from engine.graph.analysis import Analysis
from engine.ir import memory
from engine.ir.instructions import Program

HEADROOM = 1.25
"""For what a backend needs beside the plan, such as padded copies."""
_ALWAYS_FITS = 16 * 2**20


def bytes_text(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 1000:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB" if count < 1e9 else f"{count:.1e} TB"


def require_memory(analysis: Analysis, program: Program, rows: int, copies: int, device: Device) -> None:
    """`copies` is how many arrays the run keeps for each weight that trains."""
    weights = Counter[str]()
    for (key, _), weight in analysis.arrays.items():
        weights[key] += weight.size * (copies if weight.trains else 1)
    needed = (weights.total() + memory.plan(program, rows)[1]) * device.dtype.itemsize * HEADROOM
    if needed <= _ALWAYS_FITS or needed <= (free := device.free_bytes()):
        return
    values = Counter[str]()
    for instruction in program.instructions:
        if instruction.out.kind == "temporary" and instruction.out.batched:
            values[instruction.node] = max(values[instruction.node], instruction.out.size * rows)
    key, largest = (weights + values).most_common(1)[0]
    what = "its weights" if weights[key] >= values[key] else f"a batch of {rows:,} rows"
    raise NodeError(
        key,
        analysis.graph[key].id,
        f"This node needs {bytes_text(largest * device.dtype.itemsize)} for {what}, and the graph "
        f"{bytes_text(needed)} in all, but only {bytes_text(free)} of {device.memory_name} is free.",
    )

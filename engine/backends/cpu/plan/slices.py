"""Cuts a batch into slices that go through the whole net on their own, each on one core.

Activations then never pass between cores, and are small enough to stay in cache. The price is a gradient for each
slice, so this is for nets whose activations outweigh their weights, and in which no row depends on another.
"""

from dataclasses import dataclass, replace

from engine.backends.cpu.plan.calls import ceiling
from engine.ir import instructions as ins
from engine.ir.arithmetic import plus
from engine.ir.builder import state
from engine.ir.values import Value

SLICE_NUMBERS = 512 * 1024
"""Slices whose values add up to more are cut further, if they can be."""
LEAST_NUMBERS = 32 * 1024
MOST_SLICES = 32


@dataclass(frozen=True)
class Slicing:
    sizes: list[int]
    each: ins.Program
    """What each slice runs. It keeps its sums over rows, and its rows of what the whole program keeps."""
    after: ins.Program
    """Adds up those sums, and does all that depends on them."""
    sums: dict[str, tuple[int, Value]]
    """The state that `after` reads beside the run's: a slice's number, and a value that the slice keeps."""


def sliced(program: ins.Program, rows: int, threads: int, lanes: int) -> Slicing | None:
    sizes = _sizes(program, rows, threads, lanes)
    if len(sizes) < 2:
        return None
    each: list[ins.Instruction] = []
    after: list[ins.Instruction] = []
    sums: dict[str, tuple[int, Value]] = {}
    late: set[Value | str] = set()
    for step in program.instructions:
        waits = any(_identity(value) in late for value in step.reads)
        by_row = step.out.batched or any(value.batched for value in step.reads)
        if isinstance(step, ins.Neighbors) or (by_row and waits):
            return None
        if not step.out.batched and (by_row or waits or step.out.kind == "state"):
            late.update(map(_identity, step.writes))
        if by_row or _identity(step.out) not in late:
            each.append(step)
        if not by_row:
            after.append(step)
        elif not step.out.batched:
            parts = [state(f"slice sum {len(sums) + number}", step.out.shape) for number in range(len(sizes))]
            sums |= {part.name: (number, step.out) for number, part in enumerate(parts)}
            after += _adding(step, parts)
    kept = [*(value for value in program.keep if value.batched), *(value for _, value in sums.values())]
    return Slicing(
        sizes,
        ins.pruned(ins.Program(tuple(each), tuple(dict.fromkeys(kept)), program.knobs)),
        ins.pruned(replace(program, instructions=tuple(after), keep=tuple(v for v in program.keep if not v.batched))),
        sums,
    )


def _identity(value: Value) -> Value | str:
    return value.name if value.kind == "state" else value.root


def _adding(step: ins.Instruction, parts: list[Value]) -> list[ins.Instruction]:
    totals = [parts[0], *(Value(step.out.shape) for _ in parts[2:]), step.out]
    return [
        ins.Map(step.node, step.phase, out, plus, (so_far, part))
        for so_far, part, out in zip(totals, parts[1:], totals[1:], strict=False)
    ]


def _sizes(program: ins.Program, rows: int, threads: int, lanes: int) -> list[int]:
    """Equally many for each thread and near enough to equal, with few more half-empty vectors than the whole has."""
    products = [step for step in program.instructions if isinstance(step, ins.Product)]
    weights = sum(step.weight.size for step in products)
    values = rows * sum(step.out.size for step in program.instructions if step.out.batched)
    # A convolution's runs go on across places, but a matrix product's are only as long as the slice.
    least = lanes if any(step.window for step in products) else 2 * lanes
    best = [rows]
    for count in range(max(2, threads), MOST_SLICES + 1, threads):
        whole, even = ceiling(rows, count * lanes) * lanes, ceiling(rows, count)
        size = whole if count * whole <= 1.15 * rows else even
        if values < count * max(2 * weights, LEAST_NUMBERS) or whole < (least if count == threads else 2 * least):
            break
        if (count - 1) * size < rows and count * whole <= 1.25 * ceiling(rows, lanes) * lanes:
            best = [size] * (count - 1) + [rows - (count - 1) * size]
            if values <= count * SLICE_NUMBERS:
                break
    return best

"""Transposes, for products whose vectors are better run along another axis."""

from engine.backends.cpu.kernels import batches
from engine.backends.cpu.plan.calls import Call, Grid, arguments, new_grid
from engine.ir.memory import aligned

CACHED_NUMBERS = 32 * 1024
CYCLES_A_CALL = 150


def _is_line(grid: Grid) -> bool:
    return grid.plane == 1 or grid.channels == 1


def cycles(grid: Grid) -> float:
    return 0 if _is_line(grid) else grid.size * (0.3 if grid.size <= CACHED_NUMBERS else 0.6) + CYCLES_A_CALL


def turned(grid: Grid) -> Grid:
    """Room for the transpose. That of a single row or column is the same numbers."""
    if _is_line(grid):
        return Grid(grid.buffer, grid.plane, grid.channels, grid.channels, grid.offset)
    room = new_grid(grid.plane, aligned(grid.channels) if grid.channels > 8 else grid.channels)
    return Grid(room.buffer, grid.plane, grid.channels, room.pitch)


def turn(out: Grid, x: Grid, lanes: int) -> list[Call]:
    if out.buffer is x.buffer:
        return []
    by_rows = x.channels > x.plane
    named = arguments(
        batches.transpose,
        out=out,
        pitch=out.pitch,
        x=x,
        x_pitch=x.pitch,
        rows=x.channels,
        columns=x.plane,
        items_are_rows=int(by_rows),
    )
    return [Call(*named, max(x.channels, x.plane), cycles(x), (out,), granule=lanes, band=16 * lanes)]

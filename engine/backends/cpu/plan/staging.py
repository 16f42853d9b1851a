"""A window's work laid out as one long run, for batches too small to fill vectors where they lie.

The source is copied with its padding, into a plane for each remainder of the stride. Every tap is then one offset
over the whole image, at the price of some columns of waste in the target, which is copied out afterwards.
"""

from itertools import product

from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.plan.calls import ceiling
from engine.backends.cpu.plan.patches import ONE_TAP, Axes, Axis, crossed, joined


class _Side:
    def __init__(self, axis: Axis) -> None:
        self.axis, step = axis, axis.source_step
        self.phases: dict[int, set[tuple[int, int]]] = {}
        for span in axis.spans:
            self.phases.setdefault(span.target % axis.target_step, set()).update(span.taps)
        offsets = {offset for taps in self.phases.values() for offset, _ in taps} or {0}
        self.remainders = sorted({offset % step for offset in offsets})
        self.low = min(offsets) // step
        self.count = ceiling(axis.target_size, axis.target_step)
        self.extent = self.count + max(offsets) // step - self.low

    def real(self, remainder: int) -> tuple[int, int, int]:
        """The part of a plane that is not padding: where it starts there and in the source, and its length."""
        step, start = self.axis.source_step, max(0, -self.low)
        stop = min(self.extent, ceiling(self.axis.source_size - remainder, step) - self.low)
        return start, (start + self.low) * step + remainder, max(0, stop - start)

    def taps(self, phase: int, by_plane: int, by_place: int) -> tuple[tuple[int, int], ...]:
        places = ((*divmod(offset, self.axis.source_step), tap) for offset, tap in sorted(self.phases[phase]))
        return tuple((self.remainders.index(r) * by_plane + (q - self.low) * by_place, tap) for q, r, tap in places)


class Staging:
    def __init__(self, axes: Axes, rows: int) -> None:
        (y, x), down, across = axes, _Side(axes[0]), _Side(axes[1])
        line = across.extent * rows
        plane, result_plane = down.extent * line, down.count * line
        self.source_size = len(down.remainders) * len(across.remainders) * plane
        self.target_size = len(down.phases) * len(across.phases) * result_plane
        self.copy_in = [Patch(0, 0, self.source_size, ())]
        for number, (a, b) in enumerate(product(down.remainders, across.remainders)):
            (top, from_top, lines), (left, from_left, columns) = down.real(a), across.real(b)
            start = (from_top * x.source_size + from_left) * rows, number * plane + top * line + left * rows
            steps = lines, y.source_step * x.source_size * rows, line, columns, x.source_step * rows, rows
            self.copy_in += [joined(Patch(*start, rows, ONE_TAP, *steps))] if lines and columns else []
        self.work, self.copy_out = [], []
        for number, (a, b) in enumerate(product(down.phases, across.phases)):
            lines, columns = ceiling(y.target_size - a, y.target_step), ceiling(x.target_size - b, x.target_step)
            sides = down.taps(a, len(across.remainders) * plane, line), across.taps(b, plane, rows)
            taps = crossed(*sides, 1, 1, x.window_size)
            self.work.append(Patch(0, number * result_plane, (lines - 1) * line + columns * rows, taps))
            start = number * result_plane, (a * x.target_size + b) * rows
            steps = lines, line, y.target_step * x.target_size * rows, columns, rows, x.target_step * rows
            self.copy_out.append(joined(Patch(*start, rows, ONE_TAP, *steps)))

    def copy_target_in(self) -> list[Patch]:
        """The reverse of `copy_out`, with zeros in the columns of waste."""
        return [Patch(0, 0, self.target_size, ())] + [
            Patch(
                p.target,
                p.source,
                p.run,
                p.taps,
                p.lines,
                p.target_line,
                p.source_line,
                p.columns,
                p.target_column,
                p.source_column,
            )
            for p in self.copy_out
        ]

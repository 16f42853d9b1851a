"""A window's work laid out in long runs, for batches too small to fill vectors where they lie.

The source is copied with its padding into planes, so that each tap is one offset for many lines of the target at once.
"""

from itertools import product

from engine.backends.cpu.kernels.patch import Patch
from engine.backends.cpu.plan.calls import ceiling
from engine.backends.cpu.plan.patches import ONE_TAP, Axes, Axis, Span, Taps, crossed, joined


class _Side:
    """One axis of the planes. Place `i` of a plane holds place `i * step + start` of the source, or padding."""

    def __init__(self, axis: Axis, *, plane_per_tap: bool = False) -> None:
        self.axis, step = axis, axis.source_step
        self.phases: dict[int, list[Span]] = {}
        """The spans by their targets' remainder of the target's step."""
        for span in axis.spans:
            self.phases.setdefault(span.target % axis.target_step, []).append(span)
        offsets = sorted({offset for span in axis.spans for offset, _ in span.taps}) or [0]
        self._start_of = {o: o if plane_per_tap else offsets[0] + (o - offsets[0]) % step for o in offsets}
        self.starts = sorted(set(self._start_of.values()))
        self.count = ceiling(axis.target_size, axis.target_step)
        self.extent = self.count + max((offset - start) // step for offset, start in self._start_of.items())

    def real(self, start: int) -> tuple[int, int, int]:
        """The part of a plane that is not padding: where it begins there and in the source, and its length."""
        step = self.axis.source_step
        first, stop = max(0, ceiling(-start, step)), min(self.extent, ceiling(self.axis.source_size - start, step))
        return first, first * step + start, max(0, stop - first)

    def whole(self, phase: int) -> Span:
        """All of a phase's targets as one span, which then meets the padding."""
        spans = self.phases[phase]
        return Span(0, phase, sum(span.length for span in spans), tuple(sorted({t for s in spans for t in s.taps})))

    def taps(self, span: Span, by_plane: int, by_place: int) -> Taps:
        starts, step = ((offset, self._start_of[offset], tap) for offset, tap in span.taps), self.axis.source_step
        return tuple((self.starts.index(s) * by_plane + (o - s) // step * by_place, tap) for o, s, tap in starts)


class Staging:
    """With a plane for each remainder of the stride, the target's lines are as long as the padded ones, and have waste
    at their ends. `plane_per_tap` copies more and wastes none. `skip_padding` leaves out the lines above and below.
    """

    def __init__(self, axes: Axes, rows: int, *, plane_per_tap: bool, skip_padding: bool) -> None:
        (y, x), down, across = axes, _Side(axes[0]), _Side(axes[1], plane_per_tap=plane_per_tap)
        line = across.extent * rows
        plane, result_plane = down.extent * line, down.count * line
        self.source_size = len(down.starts) * len(across.starts) * plane
        self.target_size = len(down.phases) * len(across.phases) * result_plane
        self.copy_in = [Patch(0, 0, self.source_size, ())]
        for number, (a, b) in enumerate(product(down.starts, across.starts)):
            (top, from_top, lines), (left, from_left, columns) = down.real(a), across.real(b)
            start = (from_top * x.source_size + from_left) * rows, number * plane + top * line + left * rows
            steps = lines, y.source_step * x.source_size * rows, line, columns, x.source_step * rows, rows
            self.copy_in += [joined(Patch(*start, rows, ONE_TAP, *steps))] if lines and columns else []
        self.work: list[Patch] = []
        self.copy_out: list[Patch] = []
        """Empty if the work can write the target where it lies."""
        for number, (a, b) in enumerate(product(down.phases, across.phases)):
            tall, wide = down.whole(a), across.whole(b)
            sideways = across.taps(wide, plane, rows)
            for span in down.phases[a] if skip_padding else [tall]:
                taps = crossed(down.taps(span, len(across.starts) * plane, line), sideways, 1, 1, x.window_size)
                first, run = span.source // y.source_step * line, (span.length - 1) * line + wide.length * rows
                self.work.append(Patch(first, number * result_plane + first, run, taps))
            if (y.target_step, x.target_step, across.extent) != (1, 1, across.count):
                start = number * result_plane, (a * x.target_size + b) * rows
                steps = tall.length, line, y.target_step * x.target_size * rows, wide.length, rows, x.target_step * rows
                self.copy_out.append(joined(Patch(*start, rows, ONE_TAP, *steps)))

    def copy_target_in(self) -> list[Patch]:
        """The reverse of `copy_out`, with zeros for the waste."""
        return [Patch(0, 0, self.target_size, ()), *map(_reversed, self.copy_out)]


def _reversed(p: Patch) -> Patch:
    steps = p.lines, p.target_line, p.source_line, p.columns, p.target_column, p.source_column
    return Patch(p.target, p.source, p.run, p.taps, *steps)

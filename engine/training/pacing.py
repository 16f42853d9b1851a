"""Cuts training into slices of about equal time, so that whoever runs it can listen in between."""

import sys
import time

from engine.training.run import Run


class Slices:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._steps = seconds, 1

    def advance(self, run: Run, most: int = sys.maxsize) -> int:
        """Take about one slice's worth of steps, at most `most`, and say how many that was."""
        steps, start = min(self._steps, most), time.perf_counter()
        run.advance(steps)
        fitting = steps * self._seconds / max(time.perf_counter() - start, 1e-6)
        self._steps = max(1, int(min(fitting, 8 * self._steps)))
        return steps

"""The curves of a run, in bounded memory."""

from dataclasses import dataclass, field, replace

import numpy as np

COLUMNS = ("epoch", "step", "train_loss", "train_error", "validation_loss", "validation_error")
MOST_POINTS = 4096


@dataclass
class History:
    """Once full, every other point is dropped. The first and the latest are always there.

    Training figures are means over the steps since the point before. The error is the share of rows that are
    wrong or, for values, the root mean squared miss in the user's units. What was not measured is NaN.
    """

    points: list[tuple[float, ...]] = field(default_factory=list)
    seen: int = 0
    stride: int = 1
    marks: list[tuple[float, str]] = field(default_factory=list)
    """The epoch and description of each edit made during the run."""

    def add(self, point: tuple[float, ...]) -> None:
        if self.points and (self.seen - 1) % self.stride:
            self.points.pop()
        if len(self.points) >= MOST_POINTS:
            # Points with a validation figure win, or a long epoch's one such point could always be the one lost.
            pairs = zip(self.points[2::2], self.points[3::2], strict=False)
            self.points = [self.points[0], *(b if np.isnan(a[4]) else a for a, b in pairs)]
            self.stride *= 2
        self.points.append(point)
        self.seen += 1

    def copy(self) -> "History":
        return replace(self, points=list(self.points), marks=list(self.marks))

    def table(self) -> np.ndarray:
        return np.array(self.points, dtype=np.float64).reshape(-1, len(COLUMNS))

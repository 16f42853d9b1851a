"""A line or a plane through the data's features, on which to draw the rows and the network's response."""

from dataclasses import dataclass

import numpy as np

from engine.data.dataset import Dataset
from engine.errors import UserError

Axes = tuple[int, ...] | None
"""One or two features by place, `()` for the first two principal components, or None for the default."""
MOST_ROWS = 2000
MOST_DECOMPOSED = 500
"""With more rows and columns than this, only the two leading components are sought."""
MARGIN = 0.08


@dataclass(frozen=True, eq=False)
class Plane:
    """A point (u, v) in the plot stands for the encoded row `origin + u * across[0] + v * across[1]`."""

    axes: tuple[int, ...]
    titles: tuple[str, ...]
    origin: np.ndarray
    across: np.ndarray
    extent: np.ndarray
    """[axis, (low, high)], in the user's units."""
    caption: str
    """What kind of slice this is. Empty when it holds all the features."""

    def place(self, x: np.ndarray) -> np.ndarray:
        """Where encoded rows fall."""
        return (x - self.origin) @ self.across.T / (self.across**2).sum(axis=1)

    def grid(self, side: int) -> np.ndarray:
        """Encoded rows at the centres of cells that cover the extent, with the first axis varying fastest."""
        ticks = [low + (np.arange(side) + 0.5) * (high - low) / side for low, high in self.extent]
        return self.origin + np.stack([mesh.ravel() for mesh in np.meshgrid(*ticks)], axis=1) @ self.across


def sample(rows: np.ndarray, most: int = MOST_ROWS) -> np.ndarray:
    """At most this many of a split's rows, evenly spread."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)]


def plane_of(dataset: Dataset, axes: Axes = None) -> Plane:
    schema, encoder = dataset.schema, dataset.encoder
    if len(schema.x_shape) != 1:
        raise UserError("Images have too many pixels to draw a boundary through. This plot is for tables and points.")
    width = schema.x_shape[0]
    if axes is None or len(set(axes)) < len(axes) or any(axis >= width for axis in axes) or width == 1:
        axes = tuple(range(width)) if width <= 2 else ()
    train = dataset.x[sample(dataset.train)].astype(np.float64)
    if axes:
        origin, across = _typical(train, schema.columns), np.zeros((len(axes), width))
        for place, axis in enumerate(axes):
            origin[axis] = -encoder.x_center[axis] / encoder.x_scale[axis]
            across[place, axis] = 1 / encoder.x_scale[axis]
        titles = tuple(schema.features[axis] if schema.features else f"feature {axis}" for axis in axes)
        caption = "" if len(axes) == width else "A slice: the other columns are held at typical values."
    else:
        origin, across, kept = _components(train)
        titles = ("first principal component", "second principal component")
        caption = f"A slice along the two directions that hold {kept:.0%} of the data's variance."
    shown = np.vstack([train, dataset.x[sample(dataset.validation)]])
    places = Plane(axes, titles, origin, across, np.empty(0), "").place(shown)
    low, high = places.min(axis=0), places.max(axis=0)
    margin = np.where(high > low, (high - low) * MARGIN, 1)
    return Plane(axes, titles, origin, across, np.stack([low - margin, high + margin], axis=1), caption)


def _typical(train: np.ndarray, columns: tuple[str, ...]) -> np.ndarray:
    """Each number's median, and each category's commonest value."""
    typical, names = np.median(train, axis=0), np.array(columns)
    for name, count in zip(*np.unique(names, return_counts=True), strict=True):
        if count > 1:
            rows, counts = np.unique(train[:, names == name], axis=0, return_counts=True)
            typical[names == name] = rows[counts.argmax()]
    return typical


def _components(train: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    mean = train.mean(axis=0)
    padded = np.vstack([train - mean, np.zeros_like(mean)])  # So that even one row gives two directions.
    total = float(np.square(padded, dtype=np.float64).sum())
    if min(padded.shape) > MOST_DECOMPOSED and total:
        from scipy.sparse.linalg import svds

        _, sizes, directions = svds(padded, 2, rng=0)
    else:
        _, sizes, directions = np.linalg.svd(padded, full_matrices=False)
    largest = np.argsort(-sizes, kind="stable")[:2]
    return mean, directions[largest], float((sizes[largest] ** 2).sum() / max(total, 1e-300))

"""Generated data sets. They span about −4 to 4, which suits a fresh network with no scaling."""

from collections.abc import Callable

import numpy as np

from engine.data.column import Column
from engine.data.source import Source
from engine.errors import UserError

_SEED = 20_240_229
_Points = tuple[np.ndarray, np.ndarray]
Generator = np.random.Generator


def _polar(radius: np.ndarray | float, angle: np.ndarray) -> np.ndarray:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)


def _spiral(random: Generator, rows: int, arms: int) -> _Points:
    if arms > 5:
        raise UserError(f'A spiral has 2 to 5 arms, so "classes" cannot be {arms}.')
    label = np.arange(rows) % arms
    along = (np.arange(rows) // arms + 0.5) / -(-rows // arms)
    # The power spreads points along the arm's length rather than crowding them at the centre.
    along = along**0.75
    turns = 3.2 / arms if arms < 4 else 0.8
    angle = 2 * np.pi * (turns * along + label / arms)
    return _polar(0.25 + 3.75 * along, angle), label


def _xor(random: Generator, rows: int, classes: int) -> _Points:
    signs = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])[np.arange(rows) % 4]
    return signs * random.uniform(0.25, 3.8, (rows, 2)), np.arange(rows) % 2


def _circle(random: Generator, rows: int, classes: int) -> _Points:
    label = np.arange(rows) % 2
    area = random.random(rows)
    radius = np.sqrt(np.where(label == 1, area * 1.9**2, 2.8**2 + area * (3.9**2 - 2.8**2)))
    return _polar(radius, random.uniform(0, 2 * np.pi, rows)), label


def _moons(random: Generator, rows: int, classes: int) -> _Points:
    label = np.arange(rows) % 2
    upper = _polar(2.4, random.uniform(0, np.pi, rows)) - [1.2, 0.6]
    return upper * (1 - 2 * label)[:, None], label


def _blobs(random: Generator, rows: int, classes: int) -> _Points:
    label = np.arange(rows) % classes
    radius = min(3.1, 1.7 + 0.2 * classes)
    gap = 2 * radius * np.sin(np.pi / classes)
    centres = _polar(radius, np.pi / 4 + 2 * np.pi * label / classes)
    return centres + random.normal(0, gap / 7, (rows, 2)), label


def _curve(random: Generator, rows: int, classes: int) -> _Points:
    x = random.uniform(-3, 3, (rows, 1))
    return x, np.sin(2 * x[:, 0]) + 0.3 * x[:, 0]


def _surface(random: Generator, rows: int, classes: int) -> _Points:
    x = random.uniform(-4, 4, (rows, 2))
    return x, np.sin(0.9 * x[:, 0]) * np.cos(0.7 * x[:, 1])


# Each set's points, and how far one unit of `noise` scatters them.
_SETS: dict[str, tuple[Callable[[Generator, int, int], _Points], float]] = {
    "spiral": (_spiral, 1.0),
    "xor": (_xor, 1.0),
    "circle": (_circle, 1.5),
    "moons": (_moons, 2.4),
    "blobs": (_blobs, 1.0),
    "curve": (_curve, 1.0),
    "surface": (_surface, 1.0),
}


def generate(name: str, rows: int, noise: float, classes: int | None) -> Source:
    """The same points for the same settings. More noise moves each point further the same way."""
    draw, reach = _SETS[name]
    random = np.random.default_rng(_SEED)
    x, y = draw(random, rows, classes or (3 if name == "blobs" else 2))
    is_classes = y.dtype.kind == "i"
    if is_classes:
        x = x + noise * reach * random.standard_normal(x.shape)
    else:
        y = y + noise * reach * random.standard_normal(rows)
    order = random.permutation(rows)
    inputs = ["x1", "x2"] if x.shape[1] == 2 else ["x"]
    target = "class" if is_classes else "y"
    columns = [Column.of_numbers(column, x[order, place]) for place, column in enumerate(inputs)]
    return Source(
        name,
        (*columns, Column.of_numbers(target, y[order])),
        target=(target,),
        labelled_classes=is_classes,
        form="generated",
    )

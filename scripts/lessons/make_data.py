"""Writes the lessons' generated data: `python -m scripts.lessons.make_data`."""

from itertools import product

import numpy as np
from PIL import Image, ImageDraw

from engine.paths import ASSETS

FOLDER = ASSETS / "lessons" / "data"
SIDE = 32
COLOURS = {
    "red": (225, 45, 45),
    "orange": (245, 145, 30),
    "yellow": (245, 225, 60),
    "green": (50, 175, 70),
    "cyan": (70, 215, 225),
    "blue": (50, 90, 230),
    "purple": (145, 70, 205),
    "pink": (250, 150, 195),
    "white": (250, 250, 250),
    "black": (15, 15, 15),
}
"""A background is its colour halfway to grey, so that a shape of the same colour still shows."""
POLYGONS = {"triangle": (3, 0), "wedge": (3, 180), "square": (4, 0), "diamond": (4, 45), "pentagon": (5, 0)}
SHAPES = (*POLYGONS, "disc", "ring", "bar", "post", "cross")


def write_points(name: str, x: np.ndarray, y: np.ndarray) -> None:
    np.savetxt(FOLDER / name, np.c_[x, y], "%.3f", ",", header="x,y", comments="")


def parabola() -> None:
    """y = 1 + x − 2x², with Gaussian noise."""
    x = np.linspace(-1, 1, 18)
    write_points("parabola.csv", x, 1 + x - 2 * x**2 + np.random.default_rng(1).normal(0, 0.25, len(x)))


def outliers() -> None:
    """y = 1 + 2x with Gaussian noise, and six points on the right dropped far below."""
    random, x = np.random.default_rng(1), np.linspace(0, 4, 40)
    y = 1 + 2 * x + random.normal(0, 0.3, len(x))
    y[[27, 30, 33, 35, 37, 39]] -= random.uniform(8, 11, 6)
    write_points("outliers.csv", x, y)


def picture(shape: str, colour: str, background: str) -> np.ndarray:
    image = Image.new("RGB", (SIDE, SIDE), tuple((channel + 128) // 2 for channel in COLOURS[background]))
    draw, ink = ImageDraw.Draw(image), COLOURS[colour]
    if shape in POLYGONS:
        draw.regular_polygon((SIDE / 2, SIDE / 2, 12), *POLYGONS[shape], fill=ink)
    if shape in ("disc", "ring"):
        draw.circle((SIDE / 2, SIDE / 2), 11, outline=ink, width=11 if shape == "disc" else 4)
    if shape in ("bar", "cross"):
        draw.rectangle((4, 13, 27, 18), ink)
    if shape in ("post", "cross"):
        draw.rectangle((13, 4, 18, 27), ink)
    return np.asarray(image)


def shapes() -> None:
    """One picture of each of 1,000 classes: ten shapes in ten colours on ten backgrounds."""
    kinds = list(product(SHAPES, COLOURS, COLOURS))
    kinds = [kinds[place] for place in np.random.default_rng(1).permutation(len(kinds))]
    names = [f"{colour} {shape} on {background}" for shape, colour, background in kinds]
    np.savez_compressed(FOLDER / "shapes.npz", x=np.stack([picture(*kind) for kind in kinds]), y=np.array(names))


if __name__ == "__main__":
    parabola()
    outliers()
    shapes()

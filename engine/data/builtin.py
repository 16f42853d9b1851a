"""The data sets that a graph can name without a path."""

from dataclasses import dataclass
from typing import Literal

_SPLIT = ("validation", "test", "split_seed", "scale")
_POINTS = ("samples", "noise", *_SPLIT)
_TABLE = ("target", "features", "ignore", "types", "group", "task", "split", *_SPLIT)
_IMAGES = ("size", "color", *_SPLIT)


@dataclass(frozen=True)
class Builtin:
    title: str
    description: str
    kind: Literal["generated", "bundled", "download"]
    settings: tuple[str, ...]
    """The data settings that are worth showing for it."""
    file: str = ""
    """A bundled set's file in `assets/datasets`. A table's last column holds its classes."""


BUILTIN: dict[str, Builtin] = {
    "spiral": Builtin("Spiral", "Two to five arms wound round each other.", "generated", ("classes", *_POINTS)),
    "xor": Builtin("XOR", "Opposite quadrants share a class.", "generated", _POINTS),
    "circle": Builtin("Circle", "A disc inside a ring.", "generated", _POINTS),
    "moons": Builtin("Moons", "Two interlocking half circles.", "generated", _POINTS),
    "blobs": Builtin("Blobs", "Two to ten round clusters.", "generated", ("classes", *_POINTS)),
    "curve": Builtin("Curve", "A wavy function of one input, for regression.", "generated", _POINTS),
    "surface": Builtin("Surface", "Hills and hollows over two inputs, for regression.", "generated", _POINTS),
    "iris": Builtin("Iris", "150 flowers of three species, with four measurements.", "bundled", _TABLE, "iris.csv"),
    "penguins": Builtin(
        "Penguins", "344 penguins of three species, with categories and gaps.", "bundled", _TABLE, "penguins.csv"
    ),
    "digits": Builtin("Digits 8×8", "1,797 small handwritten digits.", "bundled", _IMAGES, "digits.csv.gz"),
    "mnist_5k": Builtin("MNIST sample", "5,000 of MNIST's digits, 28×28.", "bundled", _IMAGES, "mnist_5k.npz"),
    "mnist": Builtin("MNIST", "70,000 handwritten digits, 28×28. A 12 MB download.", "download", _IMAGES),
    "fashion_mnist": Builtin("Fashion-MNIST", "70,000 garments, 28×28. A 31 MB download.", "download", _IMAGES),
    "cifar10": Builtin("CIFAR-10", "60,000 colour photos, 32×32. A 170 MB download.", "download", _IMAGES),
}

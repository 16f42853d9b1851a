"""What a graph needs to know about its data, and what the data needs to know about its graph."""

from dataclasses import dataclass

Shape = tuple[int, ...]
"""The shape of one row: `(features,)` or `(channels, height, width)`."""


def shape_text(shape: Shape) -> str:
    return "×".join(map(str, shape)) or "1"


@dataclass(frozen=True)
class Schema:
    """The encoded data as the input node's ports give it."""

    x_shape: Shape
    y_shape: Shape | None = None
    """`(len(classes),)` for classes, which reach the graph one-hot. None when there is no target."""
    features: tuple[str, ...] = ()
    """A name for each encoded feature, such as `age` or `port=S`. Empty for images."""
    columns: tuple[str, ...] = ()
    """For each encoded feature, the user's column that it came from."""
    classes: tuple[str, ...] = ()
    """Empty when the target is values."""
    class_counts: tuple[int, ...] = ()
    """Training rows in each class."""
    targets: tuple[str, ...] = ()
    """The names of the target columns."""
    rows: int = 0
    """Training rows."""
    gain: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    """Images are stored as read, and become `stored * gain + offset`, by channel, when they are batched."""


@dataclass(frozen=True)
class TargetUse:
    """How a graph reads the target, which decides `task: auto` and `scale: auto`."""

    needed: bool = True
    """False when nothing reads `y`: a table that names no target then has none."""
    classes: bool = False
    """A logistic, softmax or hinge loss reads it."""
    scalable: bool = False
    """An affine node predicts it directly, so that a value target may be standardised."""

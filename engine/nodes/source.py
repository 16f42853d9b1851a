"""The settings that say which data a graph reads, and how it is split and scaled."""

from typing import Literal

from engine.nodes.settings import Settings, Size, setting


class DataSettings(Settings):
    source: str = setting("spiral", "A built-in data set, a file or a folder.")
    test_source: str | None = setting(None, "A second file or folder that holds the test rows.")
    target: str | list[str] | None = setting(None, "The column or columns to predict.")
    features: list[str] | None = setting(None, "The columns to learn from. Empty means all that are usable.")
    group: str | None = setting(None, "Rows that share this column or folder stay on one side of a split.")
    validation: float = setting(0.3, "The share of rows kept aside to measure progress.", ge=0, lt=1)
    test: float = setting(0.0, "The share of rows kept aside for a final score.", ge=0, lt=1)
    split: Literal["random", "ordered"] = setting("random", "Draw the split at random, or take the last rows.")
    split_seed: int = setting(0, "Picks the random split.", ge=0, le=2**31 - 1)
    scale: Literal["auto", "standardize", "none"] = setting("auto", "How numbers are brought to a common range.")
    task: Literal["auto", "classes", "values"] = setting("auto", "Whether the target is classes or values.")
    channels: Literal["auto", "first", "last"] = setting("auto", "Where an array of images has its channels.")
    size: Size | None = setting(None, "Resize images to this many pixels.")
    samples: int = setting(500, "How many points to generate.", ge=1, le=10_000_000)
    noise: float = setting(0.1, "How far generated points scatter.", ge=0, le=10)
    classes: int | None = setting(None, "How many blobs (2 to 10) or spiral arms (2 to 5).", ge=2, le=10)

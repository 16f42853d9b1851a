"""Data as it was read, before any choice of target, split or scaling. All of it pickles."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from xxhash import xxh3_64_intdigest

from engine.data.column import Column
from engine.data.images.depths import Depth, Ranges
from engine.nodes.source import DateOrder, DecimalMark

TRAIN, VALIDATION, TEST, UNUSED = range(4)


@dataclass(frozen=True, eq=False)
class Source:
    """A table, or images with a small table of labels beside them."""

    name: str
    columns: tuple[Column, ...]
    images: np.ndarray | None = None
    """`[rows, channels, height, width]`."""
    maximum: float | None = None
    """White, where the images' format settles it. None for arrays and deep pictures, whose range is their own."""
    ranges: Ranges | None = None
    """For pictures that still hold their files' own values, which need not be on one scale."""
    depths: tuple[Depth, ...] = ()
    """How pictures were then put on one scale."""
    pixel_columns: tuple[str, ...] = ()
    pixel_shape: tuple[int, ...] = ()
    """The columns of a table that became the images, and their shape before any resizing."""
    layout: tuple[str, ...] = ()
    """All the columns of that table, in order."""
    files: tuple[str, ...] = ()
    """Each image's path inside its folder."""
    lines: np.ndarray | None = None
    """Each row's number in its file, as a spreadsheet shows it. None when they run from 1."""
    places: Mapping[str, int] = field(default_factory=dict)
    """Where each of a table's columns stands in its file."""
    index: tuple[str, ...] = ()
    """The columns that hold the levels of a pandas index, if it has several."""
    abridged: bool = False
    """Columns of numbers may have been parsed without keeping their text."""
    sides: np.ndarray | None = None
    """TRAIN, VALIDATION or TEST for each row, where the data comes already split."""
    target: tuple[str, ...] = ()
    """The columns that the format itself marks as the target."""
    labelled_classes: bool = False
    """The format says that its labels are classes, even where they are numbers."""
    form: Literal["table", "array", "images", "generated"] = "table"
    has_header: bool = True
    sheets: tuple[str, ...] = ()
    sheet: str = ""
    date_order: DateOrder = "auto"
    """The order that the file's dates were read in, if it mattered."""
    decimal: DecimalMark = "auto"
    """The decimal mark of the file's text, if it shows one or a setting names it."""
    notes: tuple[str, ...] = ()
    test: "Source | None" = field(default=None, repr=False)
    """The graph's `test_source`."""

    def __len__(self) -> int:
        return len(self.images if self.images is not None else self.columns[0])

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def place(self, row: int) -> str:
        """Where a user finds a row."""
        if self.files:
            return self.files[row]
        return f"row {row + 1 if self.lines is None else self.lines[row]}"

    @cached_property
    def image_hashes(self) -> np.ndarray:
        """64 bits for each image, equal where the images are. Saved fingerprints depend on every bit."""
        assert self.images is not None
        return np.fromiter(map(xxh3_64_intdigest, self.images), np.uint64, len(self.images))

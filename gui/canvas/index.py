"""Finds what lies in a rectangle without looking at everything."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Generic, TypeVar

from PySide6.QtCore import QRectF

Item = TypeVar("Item")
Cell = tuple[int, int] | None
CELL = 256
MOST_CELLS = 64
"""An item that covers more, such as a long wire, is kept apart and looked at on every search."""


class Index(Generic[Item]):
    def __init__(self) -> None:
        self._rects: dict[Item, QRectF] = {}
        self._homes: dict[Item, list[Cell]] = {}
        self._cells: defaultdict[Cell, dict[Item, None]] = defaultdict(dict)

    def __iter__(self) -> Iterator[Item]:
        return iter(self._rects)

    def __len__(self) -> int:
        return len(self._rects)

    def put(self, item: Item, rect: QRectF) -> None:
        self.discard(item)
        self._rects[item] = rect
        self._homes[item] = cells = _cells(rect, MOST_CELLS) or [None]
        for cell in cells:
            self._cells[cell][item] = None

    def discard(self, item: Item) -> None:
        self._rects.pop(item, None)
        for cell in self._homes.pop(item, ()):
            del self._cells[cell][item]

    def within(self, rect: QRectF) -> list[Item]:
        near: dict[Item, object] = {}
        cells = _cells(rect, max(MOST_CELLS, len(self._rects)))
        for cell in [*cells, None] if cells else ():
            near.update(self._cells.get(cell, ()))
        rects = self._rects
        return [item for item in (near if cells else rects) if rect.intersects(rects[item])]


def _cells(rect: QRectF, most: int) -> list[Cell]:
    """Empty if there would be more than `most`."""
    columns = range(int(rect.left() // CELL), int(rect.right() // CELL) + 1)
    rows = range(int(rect.top() // CELL), int(rect.bottom() // CELL) + 1)
    return list(product(columns, rows)) if len(columns) * len(rows) <= most else []

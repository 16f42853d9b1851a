"""Draws a plot for a picture file."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

from gui import theme


@contextmanager
def _exporting(view: QGraphicsView, painter: QPainter) -> Iterator[None]:
    """Items draw themselves in full, not from pictures made for the screen."""
    items = {item: item.cacheMode() for item in view.scene().items()}
    for item in items:
        item.setCacheMode(QGraphicsItem.CacheMode.NoCache)
        if hasattr(item, "setExportMode"):
            item.setExportMode(
                True, {"antialias": True, "painter": painter, "resolutionScale": painter.transform().m11()}
            )
    try:
        yield
    finally:
        for item, mode in items.items():
            item.setCacheMode(mode)
            if hasattr(item, "setExportMode"):
                item.setExportMode(False)


def draw(view: QGraphicsView, painter: QPainter, target: QRectF) -> None:
    painter.save()
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.fillRect(target, theme.theme().background)
    with _exporting(view, painter):
        view.scene().render(painter, target, view.mapToScene(view.viewport().rect()).boundingRect())
    painter.restore()

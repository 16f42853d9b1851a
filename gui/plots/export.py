"""Saves a plot as a picture, or its numbers as a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

from gui import theme

PNG_SCALE = 3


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


def draw(view: QGraphicsView, painter: QPainter) -> None:
    """At the view's size, from the painter's origin."""
    area = QRectF(view.viewport().rect())
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.fillRect(area, theme.theme().background)
    with _exporting(view, painter):
        view.scene().render(painter, area, view.mapToScene(view.viewport().rect()).boundingRect())


def picture(view: QGraphicsView, path: Path) -> bytes:
    """SVG or PNG, by the path's suffix."""
    size, buffer = view.viewport().size(), QBuffer()
    if path.suffix.lower() == ".svg":
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setSize(size)
        generator.setViewBox(view.viewport().rect())
        with QPainter(generator) as painter:
            draw(view, painter)
    else:
        image = QImage(size * PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(PNG_SCALE)
        with QPainter(image) as painter:
            draw(view, painter)
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())

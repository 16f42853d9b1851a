"""Which part of the scene shows, and a picture of it that is redrawn only where it has to be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap, QTransform

NEAREST, FARTHEST = 3.0, 0.005
MOST_PATCHES = 24


@dataclass(frozen=True)
class Camera:
    zoom: float = 1.0
    origin: QPointF = field(default_factory=QPointF)
    """Where the scene's (0, 0) is in the widget."""

    def to_scene(self, point: QPointF) -> QPointF:
        return (point - self.origin) / self.zoom

    def to_view(self, point: QPointF) -> QPointF:
        return point * self.zoom + self.origin

    def transform(self) -> QTransform:
        return QTransform(self.zoom, 0, 0, self.zoom, self.origin.x(), self.origin.y())

    def area(self, size: QSize) -> QRectF:
        return QRectF(self.to_scene(QPointF()), self.to_scene(QPointF(size.width(), size.height())))

    def panned(self, shift: QPointF) -> "Camera":
        return Camera(self.zoom, self.origin + shift)

    def zoomed(self, factor: float, anchor: QPointF) -> "Camera":
        """The point of the scene under `anchor` stays there."""
        zoom = max(FARTHEST, min(NEAREST, self.zoom * factor))
        return Camera(zoom, anchor - self.to_scene(anchor) * zoom)

    @staticmethod
    def showing(area: QRectF, size: QSize, nearest: float, margin: int = 24) -> "Camera":
        room = max(size.width() - 2 * margin, 1), max(size.height() - 2 * margin, 1)
        zoom = max(FARTHEST, min(nearest, room[0] / max(area.width(), 1), room[1] / max(area.height(), 1)))
        return Camera(zoom, QPointF(size.width() / 2, size.height() / 2) - area.center() * zoom)


class Layer:
    """A pan slides the picture and draws the strip uncovered, so its cost does not grow with the graph."""

    def __init__(self, draw: Callable[[QPainter, QRectF, float], None]) -> None:
        self._draw = draw
        """Given a painter in the scene's coordinates, the area to draw, and the zoom."""
        self._pixmap = QPixmap()
        self._zoom, self._origin = 0.0, QPoint()
        self._stale: list[QRectF] | None = None

    def invalidate(self, area: QRectF | None = None) -> None:
        if area is None or self._stale is None or len(self._stale) > 40 * MOST_PATCHES:
            self._stale = None
        else:
            self._stale.append(QRectF(area))

    def paint(self, painter: QPainter, camera: Camera, size: QSize, ratio: float, background: QColor | None) -> None:
        pixels = QSize(math.ceil(size.width() * ratio), math.ceil(size.height() * ratio))
        zoom, origin = camera.zoom * ratio, (camera.origin * ratio).toPoint()
        transform = QTransform(zoom, 0, 0, zoom, origin.x(), origin.y())
        if self._pixmap.size() != pixels:
            self._pixmap, self._stale = QPixmap(pixels), None
            self._pixmap.fill(Qt.GlobalColor.transparent if background is None else background)
        whole = self._pixmap.rect()
        patches = [whole]
        shift = origin - self._origin
        if self._stale is not None and zoom == self._zoom and whole.intersects(whole.translated(shift)):
            self._pixmap.scroll(shift.x(), shift.y(), whole)
            width, height, dx, dy = whole.width(), whole.height(), shift.x(), shift.y()
            strips = QRect(min(dx, 0) % width, 0, abs(dx), height), QRect(0, min(dy, 0) % height, width, abs(dy))
            uncovered = [strip for strip in strips if not strip.isEmpty()]
            changed = (transform.mapRect(area).intersected(QRectF(whole)) for area in self._stale)
            patches = uncovered + _merged(
                [r.toAlignedRect().adjusted(-2, -2, 2, 2) for r in changed if not r.isEmpty()]
            )
        self._zoom, self._origin, self._stale = zoom, origin, []
        if patches:
            with QPainter(self._pixmap) as inner:
                for patch in patches:
                    inner.resetTransform()
                    inner.setClipRect(patch)
                    inner.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
                    inner.fillRect(patch, Qt.GlobalColor.transparent if background is None else background)
                    inner.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
                    inner.setTransform(transform)
                    self._draw(
                        inner, transform.inverted()[0].mapRect(QRectF(patch.adjusted(-1, -1, 1, 1))), camera.zoom
                    )
        painter.drawPixmap(QRectF(0, 0, pixels.width() / ratio, pixels.height() / ratio), self._pixmap, QRectF(whole))


def _merged(rects: list[QRect]) -> list[QRect]:
    """Fewer rectangles that cover the same: those that overlap become one."""
    merged: list[QRect] = []
    for rect in rects:
        for other in [other for other in merged if other.intersects(rect) or len(merged) >= MOST_PATCHES]:
            merged.remove(other)
            rect = rect.united(other)
        merged.append(rect)
    return merged

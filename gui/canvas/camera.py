"""Which part of the scene shows, and a picture of it that is redrawn only where it has to be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap, QTransform

NEAREST, FARTHEST = 3.0, 0.005
MOST_PATCHES = 24
SPARE = 64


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
    """A picture somewhat larger than the view. A pan slides it, and now and then draws the strips uncovered.

    Its rectangles are in device pixels, counted from the scene's (0, 0).
    """

    def __init__(self, draw: Callable[[QPainter, QRectF, float], None]) -> None:
        self._draw = draw
        """Given a painter in the scene's coordinates, the area to draw, and the zoom."""
        self._pixmap = QPixmap()
        self._zoom = 0.0
        self._held = QRect()
        self._drawn = QRect()
        self._stale: list[QRectF] = []

    def invalidate(self, area: QRectF | None = None) -> None:
        if area is None or len(self._stale) > 40 * MOST_PATCHES:
            self._drawn, self._stale = QRect(), []
        elif not self._drawn.isEmpty():
            self._stale.append(QRectF(area))

    def paint(self, painter: QPainter, camera: Camera, size: QSize, ratio: float, background: QColor | None) -> None:
        pixels = QSize(math.ceil(size.width() * ratio), math.ceil(size.height() * ratio))
        view, zoom = QRect(-(camera.origin * ratio).toPoint(), pixels), camera.zoom * ratio
        fill = QColor(Qt.GlobalColor.transparent) if background is None else background
        patches = self._cover(view, zoom, fill)
        scale = QTransform.fromScale(zoom, zoom)
        changed = (scale.mapRect(area).adjusted(-2, -2, 2, 2) & QRectF(self._drawn) for area in self._stale)
        patches += _merged([rect.toAlignedRect() for rect in changed if not rect.isEmpty()])
        self._stale = []
        for patch in patches:
            with QPainter(self._pixmap) as inner:
                inner.setClipRect(patch.translated(-self._held.topLeft()))
                inner.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
                inner.fillRect(self._pixmap.rect(), fill)
                inner.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
                inner.setTransform(QTransform(zoom, 0, 0, zoom, -self._held.x(), -self._held.y()))
                self._draw(inner, scale.inverted()[0].mapRect(QRectF(patch.adjusted(-2, -2, 2, 2))), camera.zoom)
        part = QRectF(view.translated(-self._held.topLeft()))
        painter.drawPixmap(QRectF(QPointF(), part.size() / ratio), self._pixmap, part)

    def _cover(self, view: QRect, zoom: float, fill: QColor) -> list[QRect]:
        """Move the picture over the view, and return the parts that are not yet drawn."""
        wide = view.adjusted(-SPARE, -SPARE, SPARE, SPARE)
        if self._pixmap.size() != wide.size():
            self._pixmap = QPixmap(wide.size())
            self._pixmap.fill(fill)
            self.invalidate()
        kept = self._drawn & wide
        if zoom != self._zoom or kept.isEmpty():
            self._zoom, self._held, self._drawn, self._stale = zoom, wide, view, []
            return [view]
        if self._drawn.contains(view):
            return []
        self._pixmap.scroll(self._held.x() - wide.x(), self._held.y() - wide.y(), self._pixmap.rect())
        self._held = self._drawn = wide
        strips = (
            QRect(wide.topLeft(), QPoint(wide.right(), kept.top() - 1)),
            QRect(QPoint(wide.left(), kept.bottom() + 1), wide.bottomRight()),
            QRect(QPoint(wide.left(), kept.top()), QPoint(kept.left() - 1, kept.bottom())),
            QRect(QPoint(kept.right() + 1, kept.top()), QPoint(wide.right(), kept.bottom())),
        )
        return [strip for strip in strips if not strip.isEmpty()]


def _merged(rects: list[QRect]) -> list[QRect]:
    """Fewer rectangles that cover the same: those that overlap become one."""
    merged: list[QRect] = []
    for rect in rects:
        for other in [other for other in merged if other.intersects(rect) or len(merged) >= MOST_PATCHES]:
            merged.remove(other)
            rect = rect.united(other)
        merged.append(rect)
    return merged

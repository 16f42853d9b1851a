"""Paints units as small pictures: maps, curves, bars and dots."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from engine.insight.thumbnails import Tiles
from gui import theme

GAP = 0.08
"""Between tiles, as a share of one."""


def signed_color(level: float) -> QColor:
    """For a level from −1 to 1."""
    return QColor(*theme.theme().signed[round(127.5 * (1 + max(-1.0, min(1.0, level))))].tolist())


def to_image(values: np.ndarray) -> QImage:
    """Of RGB bytes, or of [height, width] numbers from −1 to 1."""
    if values.ndim == 2:
        values = theme.theme().signed.take((np.nan_to_num(values).clip(-1, 1) * 127.5 + 127.5).astype(np.uint8), axis=0)
    height, width, _ = values.shape
    return QImage(values.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).convertedTo(
        QImage.Format.Format_RGB32
    )


def grid(area: QRectF, count: int, aspect: float = 1, columns: int | None = None) -> list[QRectF]:
    """The largest tiles of this width over height that fit, in reading order and centred."""

    def pitch(across: int) -> float:
        return min(
            area.width() / (across * (aspect + GAP) - GAP), area.height() / (-(-count // across) * (1 + GAP) - GAP)
        )

    columns = columns or max(range(1, max(1, count) + 1), key=lambda across: (round(pitch(across), 6), -across))
    side, rows = pitch(columns), math.ceil(count / columns)
    step = QPointF(side * (aspect + GAP), side * (1 + GAP))
    corner = area.center() - QPointF(columns * step.x() - side * GAP, rows * step.y() - side * GAP) / 2
    places = (QPointF(index % columns * step.x(), index // columns * step.y()) for index in range(count))
    return [QRectF(corner + place, QSizeF(side * aspect, side)) for place in places]


def boxes(tiles: Tiles, area: QRectF) -> list[QRectF]:
    """Where each unit stands."""
    count = len(tiles.values)
    if tiles.kind in ("maps", "pictures"):
        return grid(area, count, tiles.values.shape[2] / tiles.values.shape[1])
    if tiles.kind == "curves":
        return grid(area, count, 1.3)
    if tiles.kind == "bars":
        width = min(area.width() / count, area.width() / 6)
        left = area.center().x() - width * count / 2
        return [QRectF(left + index * width, area.top(), width, area.height()) for index in range(count)]
    return grid(area, 1) if tiles.kind == "points" else [area]


def paint(painter: QPainter, tiles: Tiles, area: QRectF, *, smooth: bool = True, stroke: float = 1) -> None:
    colors, places = theme.theme(), boxes(tiles, area)
    plate = theme.mix(colors.card, colors.text, 0.05)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, tiles.kind not in ("maps", "pictures", "bars"))
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    if tiles.kind in ("maps", "pictures"):
        count, height, width = tiles.values.shape[:3]
        strip = to_image(tiles.values.reshape(count * height, *tiles.values.shape[2:]))
        painter.setPen(QPen(colors.border, 0))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for index, box in enumerate(places):
            painter.drawImage(box.toRect(), strip.copy(0, index * height, width, height))
            painter.drawRect(box.toRect().adjusted(0, 0, -1, -1))
    elif tiles.kind == "bars":
        painter.fillRect(area, plate)
        zero = area.center().y() if tiles.values.min() < 0 else area.bottom()
        below, above = signed_color(-1), signed_color(1)
        for box, level in zip(places, tiles.values.tolist(), strict=True):
            bar = QRectF(box.left(), zero, box.width() * 0.8, -level * (zero - area.top())).normalized()
            painter.fillRect(bar, below if level < 0 else above)
    elif tiles.kind == "curves":
        for box, curve in zip(places, tiles.values, strict=True):
            painter.fillRect(box, plate)
            _line(painter, box, 0.5 + 0.42 * curve, QPen(colors.train, 1.2 * stroke))
    elif tiles.kind == "loss":
        painter.fillRect(area, plate)
        for curve, color in zip(tiles.values, (colors.train, colors.validation), strict=True):
            _line(painter, area, 0.05 + 0.9 * curve, QPen(color, 1.3 * stroke))
    else:
        painter.fillRect(places[0], plate)
        paint_dots(painter, tiles, places[0], stroke * max(1.1, places[0].width() / stroke / 90))


def paint_dots(painter: QPainter, tiles: Tiles, box: QRectF, radius: float, rim: QColor | None = None) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(rim, 0.6) if rim else Qt.PenStyle.NoPen)
    radius *= 2 if len(tiles.values) < 20 else 1
    ends = signed_color(-1), signed_color(1)
    for across, up, target in tiles.values.tolist():
        painter.setBrush(theme.class_color(int(target)) if tiles.classes else theme.mix(*ends, target))
        painter.drawEllipse(
            QPointF(box.left() + across * box.width(), box.bottom() - up * box.height()), radius, radius
        )


def _line(painter: QPainter, box: QRectF, levels: np.ndarray, pen: QPen) -> None:
    across, known = np.linspace(box.left(), box.right(), len(levels)), np.isfinite(levels)
    up = box.bottom() - levels * box.height()
    painter.setPen(pen)
    painter.drawPolyline(QPolygonF(list(map(QPointF, across[known].tolist(), up[known].tolist()))))

"""The path of a wire: a curve where that is clear, and otherwise a lane around the cards in its way."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath

from gui.theme import CARD_WIDTH

Obstacles = Callable[[QRectF], list[QRectF]]
"""The rectangles to avoid within an area."""

LEAD = 24
"""How far a wire runs straight from its port before it turns."""
CORNER = 14
_T = np.linspace(0, 1, 33)
# How far across and how far down the curve is, when its handles each reach halfway across.
_ACROSS, _DOWN = 1.5 * _T * (1 - _T) + _T**3, 3 * _T**2 - 2 * _T**3


def curve(start: QPointF, end: QPointF) -> QPainterPath:
    across = end.x() - start.x()
    handle = QPointF(across / 2 if across >= LEAD else min(80, LEAD / 2 + abs(across - LEAD) / 2), 0)
    path = QPainterPath(start)
    path.cubicTo(start + handle, end - handle, end)
    return path


def route(start: QPointF, end: QPointF, cards: Obstacles, frames: Obstacles, *, beneath: bool = False) -> QPainterPath:
    """With `beneath`, a detour goes under the cards, where a skip would go over them."""
    across = end.x() - start.x()
    if across > 0 and (across < CARD_WIDTH or not _blocked(start, end, cards)):
        return curve(start, end)
    lead = LEAD - 4 * beneath
    first, last = start.x() + lead, end.x() - LEAD
    reach = 256
    while True:
        area = QRectF(QPointF(first, start.y()), QPointF(last, end.y())).normalized().adjusted(-4, -reach, 4, reach)
        solid = cards(area)
        around = [rect for rect in frames(area) if not (rect.contains(start) and rect.contains(end))]
        margin = 20 if beneath or across <= 0 else 6 + min(across / 256, 4)
        lanes = _lanes(solid + (around if beneath or across <= 0 else []), margin) or [(start.y() + end.y()) / 2]
        lanes = [lane for lane in lanes if area.top() + margin <= lane <= area.bottom() - margin]
        if lanes:
            break
        reach *= 4
    legs = _free_run(solid, first, start.y()), _free_run(solid, last, end.y())

    def cost(lane: float) -> float:
        crossings = sum(not top <= lane <= bottom for top, bottom in legs)
        below = lane > max(start.y(), end.y())
        wrong_side = 600 * (not below) if beneath else 100 * below
        return 2000 * crossings + wrong_side + abs(lane - start.y()) + 1.01 * abs(lane - end.y())

    lane = min(lanes, key=cost)
    turns = [(first, start.y()), (first, lane), (last, lane), (last, end.y())]
    return _rounded([start, *(QPointF(x, y) for x, y in turns), end])


def segments(path: QPainterPath) -> list[QLineF]:
    points = [point for polygon in path.toSubpathPolygons() for point in polygon.toList()]
    return [QLineF(one, other) for one, other in pairwise(points)]


def distance(path: QPainterPath, point: QPointF) -> float:
    def to(line: QLineF) -> float:
        along = QPointF.dotProduct(point - line.p1(), line.p2() - line.p1()) / (line.length() ** 2 or 1)
        return QLineF(line.pointAt(max(0, min(1, along))), point).length()

    return min(map(to, segments(path)), default=math.inf)


def crosses(path: QPainterPath, stroke: QLineF) -> bool:
    return any(line.intersects(stroke)[0] == QLineF.IntersectionType.BoundedIntersection for line in segments(path))


def _blocked(start: QPointF, end: QPointF, cards: Obstacles) -> bool:
    for rect in cards(QRectF(start, end).normalized().adjusted(2, -4, -2, 4)):
        shares = [(x - start.x()) / (end.x() - start.x()) for x in (rect.left(), rect.right())]
        heights = start.y() + (end.y() - start.y()) * np.interp(shares, _ACROSS, _DOWN)
        if heights.min() < rect.bottom() + 4 and heights.max() > rect.top() - 4:
            return True
    return False


def _lanes(rects: list[QRectF], margin: float) -> list[float]:
    """The heights at which a wire can pass just above or below a row of rectangles."""
    lanes: list[float] = []
    bottom = -math.inf
    for top, foot in sorted((rect.top(), rect.bottom()) for rect in rects):
        if top - bottom >= 12:
            room = min(margin, (top - bottom) / 2)
            lanes += [bottom + room, top - room]
        bottom = max(bottom, foot)
    return [*lanes[1:], bottom + margin] if rects else []


def _free_run(rects: list[QRectF], x: float, y: float) -> tuple[float, float]:
    """How far up and down a wire can go from a point."""
    column = [rect for rect in rects if rect.left() - 2 < x < rect.right() + 2]
    top = max((rect.bottom() for rect in column if rect.bottom() < y), default=-math.inf)
    return top, min((rect.top() for rect in column if rect.top() > y), default=math.inf)


def _rounded(points: list[QPointF]) -> QPainterPath:
    path = QPainterPath(points[0])
    for before, turn, after in zip(points, points[1:], points[2:], strict=False):
        back, on = QLineF(turn, before), QLineF(turn, after)
        radius = min(CORNER, back.length() / 2, on.length() / 2)
        path.lineTo(back.pointAt(radius / (back.length() or 1)))
        path.quadTo(turn, on.pointAt(radius / (on.length() or 1)))
    path.lineTo(points[-1])
    return path

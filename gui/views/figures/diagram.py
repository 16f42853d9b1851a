"""The unit-by-unit diagram: a square for each unit, and a line for each weight that can be edited."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QPen
from PySide6.QtWidgets import QLineEdit

from engine.insight.diagram import Diagram
from engine.insight.words import number
from engine.training.predictions import Columns
from gui import theme
from gui.plots.legend import Entry
from gui.views.figures.base import Figure
from gui.views.tiles import signed_color, to_image

HEAD, LARGEST_UNIT, NAME_ROOM, REACH = 16, 30, 96, 4
Picked = tuple[int, int, int | None]
"""A column, one of its units, and the input whose weight it is, or None for the bias."""


class DiagramFigure(Figure):
    chart: Diagram
    typed = Signal(str, str, int, float, str)
    """With a node's key, the array's name, a flat place in it, the value there, and the user's text for it."""

    def __init__(self) -> None:
        super().__init__("units")
        self.bare()
        self._hovered: Picked | None = None
        self._editing: tuple[str, str, int, float] | None = None
        self.editor = QLineEdit(self)
        self.editor.hide()
        self.editor.returnPressed.connect(self._commit)
        self.editor.editingFinished.connect(self.editor.hide)

    def draw(self) -> None:
        self.key.set_entries([Entry("positive weight", signed_color(1)), Entry("negative weight", signed_color(-1))])

    def units(self) -> list[list[QRectF]]:
        columns, area = self.chart.columns, self.area()
        width = QFontMetrics(theme.plot_font(10)).horizontalAdvance
        ends = [min(NAME_ROOM, max(24, max(map(width, columns[end].names)) + 6)) for end in (0, -1)]
        area, boxes = area.adjusted(ends[0], HEAD, -ends[1], -2), []
        for place, column in enumerate(columns):
            pitch = min(area.height() / len(column.names), 2.2 * LARGEST_UNIT)
            side = min(LARGEST_UNIT, 0.9 * pitch)
            x = area.left() + (area.width() - side) * place / (len(columns) - 1)
            top = area.center().y() - pitch * len(column.names) / 2 + (pitch - side) / 2
            boxes.append([QRectF(x, top + unit * pitch, side, side) for unit in range(len(column.names))])
        return boxes

    def lines(self) -> Iterator[tuple[Picked, float, QLineF]]:
        boxes = self.units()
        for place, column in enumerate(self.chart.columns):
            if column.weights is not None:
                starts = [QPointF(box.right(), box.center().y()) for box in boxes[place - 1]]
                for unit, (box, weights) in enumerate(zip(boxes[place], column.weights.tolist(), strict=True)):
                    end = QPointF(box.left(), box.center().y())
                    for source, weight in enumerate(weights):
                        yield (place, unit, source), weight, QLineF(starts[source], end)

    def paint_over(self, painter: QPainter) -> None:
        colors, columns = theme.theme(), self.chart.columns
        tops = [1.0 if c.weights is None else float(np.abs(c.weights).max()) or 1.0 for c in columns]
        lines = list(self.lines())
        # Wide lines are slow to draw, and only a tangle where there are many.
        widest, by_look = 4.0 if len(lines) <= 60 else 2.5 if len(lines) <= 150 else 1.0, dict[int, list[QLineF]]()
        for picked, weight, line in lines:
            by_look.setdefault(round(8 * weight / tops[picked[0]]), []).append(line)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for level in sorted(by_look, key=abs):
            color = theme.faded(signed_color(np.sign(level)) if level else colors.muted, 0.15 + 0.1 * abs(level))
            painter.setPen(QPen(color, max(1.0, widest * abs(level) / 8)))
            painter.drawLines(by_look[level])
        painter.setPen(QPen(colors.text, 2))
        for line in (line for picked, _, line in lines if picked == self._hovered):
            painter.drawLine(line)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for place, (column, boxes) in enumerate(zip(columns, self.units(), strict=True)):
            self._write(
                painter, QRectF(boxes[0].center().x() - 36, 0, 72, HEAD), column.title, Qt.AlignmentFlag.AlignHCenter
            )
            for unit, box in enumerate(boxes):
                painter.fillRect(box, colors.panel)
                if column.maps is not None:
                    painter.drawImage(box, to_image(column.maps[unit]))
                painter.setPen(QPen(colors.text if self._hovered == (place, unit, None) else colors.muted, 0.8))
                painter.drawRect(box)
                if box.height() >= 9 and place in (0, len(columns) - 1):
                    left = box.right() + 4 if place else box.left() - NAME_ROOM
                    side = Qt.AlignmentFlag.AlignLeft if place else Qt.AlignmentFlag.AlignRight
                    self._write(
                        painter, QRectF(left, box.center().y() - 8, NAME_ROOM - 4, 16), column.names[unit], side
                    )

    def _write(self, painter: QPainter, room: QRectF, text: str, side: Qt.AlignmentFlag) -> None:
        painter.setPen(theme.theme().muted)
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(room.width()))
        painter.drawText(room, side | Qt.AlignmentFlag.AlignVCenter, text)

    def pick(self, point: QPointF) -> Picked | None:
        for place, boxes in enumerate(self.units()):
            for unit, box in enumerate(boxes):
                if box.contains(point):
                    return (place, unit, None) if self.chart.columns[place].biases is not None else None
        gaps = {
            picked: abs(line.dy() * (point.x() - line.x1()) - line.dx() * (point.y() - line.y1())) / line.length()
            for picked, _, line in self.lines()
            if line.x1() < point.x() < line.x2()
        }
        return min((picked for picked in gaps if gaps[picked] <= REACH), key=gaps.__getitem__, default=None)

    def _weight(self, picked: Picked) -> tuple[str, str, int, float]:
        place, unit, source = picked
        column = self.chart.columns[place]
        assert column.weights is not None
        if source is None:
            assert column.biases is not None
            return column.key, "bias", unit, float(column.biases[unit])
        return column.key, "weight", unit * column.weights.shape[1] + source, float(column.weights[unit, source])

    def read_out(self, x: float, y: float) -> str:
        if (picked := self.pick(self.pixel(x, y))) != self._hovered:
            self._hovered = picked
            self.viewport().update()
        if picked is None:
            return ""
        (place, unit, source), (_, name, _, value) = picked, self._weight(picked)
        index = f"[{unit}]" if source is None else f"[{unit}, {source}]"
        return f"{self.chart.columns[place].title} {name}{index}\n{number(value)}"

    def leaveEvent(self, event: QEvent) -> None:
        if not self.editor.isVisible():
            self._hovered = None
            self.viewport().update()
        super().leaveEvent(event)

    def click(self, x: float, y: float) -> None:
        picked = self.pick(self.pixel(x, y))
        self.editor.setVisible(picked is not None)
        if picked:
            self._editing, at = self._weight(picked), self.mapFromScene(self.box.mapToScene(self.pixel(x, y)))
            self.editor.setText(f"{self._editing[3]:.4g}")
            self.editor.setGeometry(max(0, min(at.x() - 40, self.width() - 80)), at.y() - 12, 80, 24)
            self.editor.selectAll()
            self.editor.setFocus()

    def _commit(self) -> None:
        if self._editing and self.editor.isModified():
            self.typed.emit(*self._editing, self.editor.text())

    def table(self) -> Columns:
        lines = [
            (self.chart.columns[place].title, unit, source, weight) for (place, unit, source), weight, _ in self.lines()
        ]
        layers, *numbers = zip(*lines, strict=True)
        return [("layer", list(layers)), *zip(("unit", "input", "weight"), map(np.array, numbers), strict=True)]

"""Figures made of cells: a matrix, a sheet of images and the confusion matrix."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from engine.insight import charts
from engine.insight.results import Confusion
from engine.insight.words import number
from engine.training.predictions import Columns
from gui import theme
from gui.plots.legend import Entry
from gui.views.figures.base import Figure
from gui.views.tiles import grid, signed_color, to_image

COUNT_WIDTH, LEAST_HEIGHT = 18, 10
"""The smallest cell that a count is written in, in pixels."""


class CellFigure(Figure):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.box.invertY(True)
        self._shape = (0, 0)

    def lay_out(self, columns: list[str], rows: list[str]) -> None:
        self._shape = len(rows), len(columns)
        self.frame((-0.5, len(columns) - 0.5), (-0.5, len(rows) - 0.5))
        self.name_ticks("bottom", columns)
        self.name_ticks("left", rows)

    def cell(self, row: int, column: int) -> QRectF:
        return QRectF(self.pixel(column - 0.5, row - 0.5), self.pixel(column + 0.5, row + 0.5))

    def write(self, painter: QPainter, texts: Iterable[tuple[int, int, str]]) -> None:
        """Each in the middle of the cell at its row and column."""
        first, flags = self.cell(0, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip
        for row, column, text in texts:
            painter.drawText(first.translated(column * first.width(), row * first.height()), flags, text)

    def fit_font(self, painter: QPainter, least_width: int) -> bool:
        """Take the largest type that suits a cell, whose text needs this width at 10 pixels. Says if any fits."""
        cell = self.cell(0, 0)
        if cell.width() < least_width or cell.height() < LEAST_HEIGHT:
            return False
        pixels = int(min(theme.magnified(14), 0.7 * cell.height(), 7 * cell.width() / least_width))
        painter.setFont(theme.font(max(10, pixels)))
        return True

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        return min(max(0, round(y)), self._shape[0] - 1), min(max(0, round(x)), self._shape[1] - 1)


class MatrixFigure(CellFigure):
    chart: charts.Matrix

    def __init__(self) -> None:
        super().__init__("matrix")

    def _top(self) -> float:
        return float(np.abs(np.nan_to_num(self.chart.values)).max()) or 1

    def draw(self) -> None:
        self.lay_out(self.chart.columns, self.chart.rows)
        self.key.set_entries([Entry(number(end * self._top(), 2), signed_color(end), "dot") for end in (-1, 1)])

    def paint_over(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        values, top = self.chart.values, self._top()
        painter.drawImage(self.area(), to_image(values / top))
        if self.fit_font(painter, 36):
            painter.setPen(theme.theme().text)
            shown, digits = (values.astype(np.float64).round(2), 3) if top >= 0.1 else (values, 2)
            self.write(
                painter, ((row, column, number(value, digits)) for (row, column), value in np.ndenumerate(shown))
            )

    def read_out(self, x: float, y: float) -> str:
        chart, (row, column) = self.chart, self.cell_at(x, y)
        where = f"{chart.titles[1]} {chart.rows[row]}, {chart.titles[0]} {chart.columns[column]}"
        return f"{where.strip()}\n{number(chart.values[row, column])}"

    def table(self) -> Columns:
        chart = self.chart
        return [(chart.titles[1] or "row", chart.rows), *zip(chart.columns, chart.values.T, strict=True)]


class SheetFigure(Figure):
    chart: charts.Sheet

    def __init__(self) -> None:
        super().__init__("images")
        self.bare()

    def _boxes(self) -> list[QRectF]:
        count, height, width = self.chart.values.shape[:3]
        return grid(self.area().adjusted(0, 2, 0, -2), count, width / height, self.chart.columns)

    def draw(self) -> None:
        ends = [("negative", -1), ("positive", 1)] if self.chart.values.ndim == 3 else []
        self.key.set_entries([Entry(name, signed_color(end), "dot") for name, end in ends])

    def paint_over(self, painter: QPainter) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        for box, values in zip(self._boxes(), self.chart.values, strict=True):
            painter.drawImage(box, to_image(values))

    def read_out(self, x: float, y: float) -> str:
        names = (
            name for name, box in zip(self.chart.names, self._boxes(), strict=True) if box.contains(self.pixel(x, y))
        )
        return next((f"{self.chart.titles[0]} {name}" for name in names), "")

    def table(self) -> Columns:
        values = self.chart.values
        image, down, across, *color = np.indices(values.shape).reshape(values.ndim, -1)
        places = [("down", down), ("across", across), *(("colour", each) for each in color)]
        return [(self.chart.titles[0], [self.chart.names[i] for i in image]), *places, ("scaled value", values.ravel())]


class ConfusionFigure(CellFigure):
    chart: Confusion
    opened = Signal(int, int)
    """With a cell's actual and predicted class."""

    def __init__(self) -> None:
        super().__init__("confusion")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def draw(self) -> None:
        classes, area = list(self.chart.classes), self.area()
        # Recall and precision are only numbers, so they get cells only where numbers fit.
        roomy = min(area.width() / COUNT_WIDTH, area.height() / LEAST_HEIGHT) >= len(classes) + 1
        self.lay_out(classes + ["recall"] * roomy, classes + ["precision"] * roomy)
        self.key.set_entries([Entry("right", signed_color(1), "dot"), Entry("wrong", signed_color(-1), "dot")])

    def paint_over(self, painter: QPainter) -> None:
        counts, colors, size = self.chart.counts, theme.theme(), len(self.chart.classes)
        # The root of the share, so that a few mistakes still show.
        levels = np.sqrt(counts / np.maximum(1, counts.sum(axis=1, keepdims=True))) * (2 * np.eye(size) - 1) * 0.8
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(self.cell(0, 0).united(self.cell(size - 1, size - 1)), to_image(levels))
        if not self.fit_font(painter, COUNT_WIDTH):
            return
        painter.setPen(colors.text)
        self.write(
            painter,
            ((row, column, str(counts[row, column])) for row, column in np.argwhere((counts > 0) | (size <= 4))),
        )
        painter.setPen(colors.muted)
        self.write(painter, ((each, size, _percent(share)) for each, share in enumerate(self.chart.recall)))
        crowded = painter.fontMetrics().horizontalAdvance("100% ") > self.cell(0, 0).width()
        precisions = [_percent(share).removesuffix("%" * crowded) for share in self.chart.precision]
        self.write(painter, ((size, each, text) for each, text in enumerate(precisions)))

    def click(self, x: float, y: float) -> None:
        if max(cell := self.cell_at(x, y)) < len(self.chart.classes):
            self.opened.emit(*cell)

    def read_out(self, x: float, y: float) -> str:
        chart, (row, column) = self.chart, self.cell_at(x, y)
        if max(row, column) < len(chart.classes):
            return f"actual {chart.classes[row]}\npredicted {chart.classes[column]}\n{chart.counts[row, column]:,} rows"
        if row < column:
            return f"Recall: {_percent(chart.recall[row], 1)} of the rows\nof {chart.classes[row]} are found."
        if column < row:
            share = _percent(chart.precision[column], 1)
            return f"Precision: {share} of the guesses\nof {chart.classes[column]} are right."
        return ""

    def table(self) -> Columns:
        chart = self.chart
        guesses = [(f"predicted {name}", counts) for name, counts in zip(chart.classes, chart.counts.T, strict=True)]
        return [("actual", list(chart.classes)), *guesses, ("precision", chart.precision), ("recall", chart.recall)]


def _percent(share: float, digits: int = 0) -> str:
    return "–" if np.isnan(share) else f"{share:.{digits}%}"

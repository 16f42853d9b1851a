"""The plot that every panel uses: themed, with a legend, a hover read-out and export."""

import html
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyqtgraph as pg
import PySide6  # noqa: F401  (pyqtgraph takes whichever Qt binding is already loaded)
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QFontMetrics, QGuiApplication, QPainter, QPen
from PySide6.QtWidgets import QLabel, QMenu

from engine.data.words import rounded_text
from engine.training.predictions import Columns
from gui import theme
from gui.canvas.figure import save_picture
from gui.plots import export
from gui.plots.legend import Legend
from gui.plots.line import Line
from gui.plots.ranges import Span, steady
from gui.widgets import having

pg.setConfigOptions(imageAxisOrder="row-major", antialias=True, segmentedLineMode="on")


class Plot(pg.PlotWidget):
    """Write `read_out` and `table` to say what hovering shows and what CSV export writes."""

    def __init__(self, name: str = "plot") -> None:
        super().__init__(enableMenu=False)
        self.file_name = name
        self.titles = ("", "")
        self._frame: tuple[Span, Span, float] | None = None
        self._ticks: dict[str, object] = {}
        self.key = Legend()
        """The legend: call `set_entries`."""
        item = self.getPlotItem()
        item.layout.removeItem(item.titleLabel)
        item.layout.addItem(self.key, 0, 1)
        item.layout.setRowMaximumHeight(0, 200)
        item.layout.setContentsMargins(2, 4, 10, 2)
        item.hideButtons()
        self.setMouseEnabled(False, False)
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(120, 100)
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.enableAutoSIPrefix(False)
            axis.setStyle(tickLength=3, maxTickLevel=1, maxTextLevel=1)
            axis.setCacheMode(axis.CacheMode.DeviceCoordinateCache)  # Its text is slow to draw, and seldom changes.
        self._tip = having(
            QLabel(self, textFormat=Qt.TextFormat.PlainText, margin=3), autoFillBackground=True, visible=False
        )
        self._tip.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.scene().sigMouseMoved.connect(self._hover)
        theme.events().changed.connect(self._restyle)
        self.sigDeviceRangeChanged.connect(self._restyle)
        self._restyle()

    def set_titles(self, x: str, y: str) -> None:
        """Plain text."""
        if (x, y) != self.titles:
            self.titles = x, y
            self._restyle()

    def frame(self, across: Span, up: Span, padding: float = 0) -> None:
        if (across, up, padding) != self._frame:
            self._frame = across, up, padding
            self.setRange(xRange=across, yRange=up, padding=padding)

    def frame_steadily(self, across: Span, up: Span, padding: float = 0) -> None:
        """For values that wander as it trains."""
        old_across, old_up, _ = self._frame or (across, up, 0)
        self.frame(steady(old_across, across), steady(old_up, up), padding)

    def set_ticks(self, side: str, ticks: Sequence[tuple[float, str]] | None) -> None:
        """None leaves them to the axis."""
        if ticks != self._ticks.get(side):
            self._ticks[side] = ticks
            self.getAxis(side).setTicks([ticks] if ticks else None)

    def line(self, name: str = "") -> Line:
        self.addItem(line := Line(name), ignoreBounds=True)
        return line

    @staticmethod
    def pen(color: QColor, width: float = 1.8, *, dashed: bool = False) -> QPen:
        width *= QGuiApplication.primaryScreen().devicePixelRatio()  # These pens count in the screen's own pixels.
        return pg.mkPen(color, width=width, style=Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)

    def read_out(self, x: float, y: float) -> str:
        return self.coordinates(x, y)

    def extend_menu(self, menu: QMenu) -> None:
        """Add entries to those for export."""

    def coordinates(self, x: float, y: float) -> str:
        return f"{self.titles[0]} {rounded_text(x)}\n{self.titles[1]} {rounded_text(y)}"

    def save(self, path: Path) -> None:
        if path.suffix.lower() == ".csv":
            export.save_table(path, self.table())
        else:
            save_picture(path, self.viewport().size().toSizeF(), partial(export.draw, self))

    def _restyle(self) -> None:
        colors = theme.theme()
        self.setBackground(colors.background)
        self._tip.setFont(theme.plot_font(11))
        self.getAxis("bottom").setHeight(10 + theme.magnified(22))
        for side, title in zip(("bottom", "left"), self.titles, strict=True):
            axis = self.getAxis(side)
            axis.setTickFont(theme.plot_font(10))
            axis.label.setFont(theme.plot_font(11))
            axis.setPen(colors.border)
            axis.setTextPen(colors.muted)
            room = self.width() - 40 if side == "bottom" else self.height() - 24
            title = QFontMetrics(theme.plot_font(11)).elidedText(title, Qt.TextElideMode.ElideMiddle, room)
            axis.setLabel(html.escape(title), color=colors.muted.name())
        self.key.fit()

    def _hover(self, position: QPointF) -> None:
        box = self.getViewBox()
        place = box.mapSceneToView(position)
        text = self.read_out(place.x(), place.y()) if box.sceneBoundingRect().contains(position) else ""
        self._tip.setVisible(bool(text))
        self._tip.setText(text)
        self._tip.adjustSize()
        at, size = self.mapFromScene(position), self._tip.size()
        x = at.x() + 14 if at.x() + 14 + size.width() < self.width() else at.x() - 10 - size.width()
        self._tip.move(QPoint(max(0, x), max(0, min(at.y() + 14, self.height() - size.height()))))

    def leaveEvent(self, event: QEvent) -> None:
        self._tip.hide()
        super().leaveEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = export.menu(self, self.file_name, ("PNG", "SVG", "CSV"), self.save)
        self.extend_menu(menu)
        menu.popup(event.globalPos())

    def table(self) -> Columns:
        """Every point of every curve and scatter, a row each."""
        drawn = [(item.name() or "", *item.getData()) for item in self.getPlotItem().listDataItems()]
        drawn = [(name, x[: len(y)], y) for name, x, y in drawn if y is not None]
        x, y = (np.concatenate([np.empty(0), *(series[part] for series in drawn)]) for part in (1, 2))
        names = [name for name, _, values in drawn for _ in values]
        return [("series", names), (self.titles[0] or "x", x), (self.titles[1] or "y", y)]

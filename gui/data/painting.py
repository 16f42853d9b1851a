"""Painting and erasing points on the boundary plot. They go into the input's settings, so the graph keeps them."""

import math
from itertools import count
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QCursor, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QToolButton

from engine.data.encoding.encoder import Coding
from engine.data.erased import point_at
from engine.insight.data_queries import Erasable, ErasableQuery
from engine.insight.plane import MARGIN
from engine.live.messages import Picture
from gui import theme
from gui.plots.boundary import BoundaryPanel
from gui.widgets import Combo, beside, button, having, keyed
from gui.workbench import Workbench

SPACING, ERASER_RADIUS = 11, 13
"""In pixels."""
SEND_MS, MARKS_MS = 80, 500
MOST_PAINTED = 20_000
_CHANNEL = "erasable"


class Brush(QObject):
    """The left button paints, or erases if that is chosen. The right button always erases."""

    def __init__(self, bench: Workbench, panel: BoundaryPanel) -> None:
        super().__init__(panel)
        self._bench, self._panel, self._plot = bench, panel, panel.plot
        self._viewport = panel.plot.viewport()
        self._erasable: Erasable | None = None
        self._present = np.empty(0, bool)
        self._stroke: object | None = None
        """Stands for the stroke in hand, whose edits make one undo step."""
        self._last, self._erasing, self._on_rim = QPointF(), False, False
        self._painted: list[list[Any]] = []
        self._erased: list[list[Any]] = []
        self._classes: tuple[str, ...] | None = None
        self._painting = ""
        """The class of the latest stroke."""
        self._marks = pg.ScatterPlotItem(pen=None, size=7)
        self._plot.getViewBox().addItem(self._marks, ignoreBounds=True)
        self.toggle = having(QToolButton(self._plot), checkable=True, text="Paint", toolTip="Paint and erase points")
        self.toggle.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setStyleSheet("QToolButton { padding: 0 3px; border: none; }")
        self.toggle.setIconSize(QSize(12, 12))
        self.toggle.setFixedHeight(15)  # As low as the axis title, under the ticks.
        self.toggle.setFont(theme.font(11))
        self.classes, self.value = having(Combo(), toolTip="The class to paint"), QDoubleSpinBox(prefix="value ")
        self.new_class = having(QLineEdit(), toolTip="The new class's name", maxLength=60)
        self.value.setRange(-1e30, 1e30)
        self._target: Coding | None = None
        """What the value was last fitted to."""
        self.value.setMinimumWidth(90)  # Room for its longest number would widen the panel.
        self.eraser, self.clear = having(button("Erase", self._dress), checkable=True), button("Restore", self._clear)
        self.eraser.setToolTip("The right button erases too")
        self.clear.setToolTip("Remove the painted points, and bring back the erased ones")
        self._bar = beside(self.classes, self.new_class, self.value, self.eraser, self.clear)
        self._bar.setContentsMargins(8, 2, 8, 5)
        panel.tools.addWidget(self._bar)
        keyed(self.toggle)
        self._sender = QTimer(self, singleShot=True, interval=SEND_MS)
        self._sender.timeout.connect(self._send)
        self.toggle.toggled.connect(self._switch)
        self.classes.activated.connect(self._choose_class)
        panel.points_changed.connect(self._dress)
        bench.document.loaded.connect(self._put_down)
        theme.events().changed.connect(self._dress)
        self._viewport.installEventFilter(self)
        self._dress()

    @property
    def usable(self) -> bool:
        """A spot in the plot must say everything about a row."""
        encoder = self._bench.link.data.encoder
        if encoder is None or self._panel.answer is None or len(encoder.outputs) != 1:
            return False
        return 0 < len(encoder.inputs) <= 2 and all(coding.kind != "category" for coding in encoder.inputs)

    def _put_down(self) -> None:
        self._stroke = None
        self.toggle.setChecked(False)

    def _switch(self, on: bool) -> None:
        self._erasable = None
        self._bench.link.watch(_CHANNEL, ErasableQuery(), self._take) if on else self._bench.link.unwatch(_CHANNEL)
        self._dress()

    def _take(self, picture: Picture) -> None:
        self._erasable = picture.answer
        self._present = np.ones(len(picture.answer.places) if picture.answer else 0, bool)

    def _choose_class(self) -> None:
        self.eraser.setChecked(False)
        self._dress()
        self.new_class.setFocus()

    def _chosen_class(self) -> str:
        known, place = self._panel.answer.classes, self.classes.currentIndex()
        return known[place] if place < len(known) else self.new_class.text().strip() or self.new_class.placeholderText()

    def _class_number(self, name: str) -> int:
        """A class that the trainer has not yet heard of comes last."""
        known = self._panel.answer.classes
        return known.index(name) if name in known else len(known)

    def _offer_classes(self, target: str, names: tuple[str, ...]) -> None:
        """The class in hand stays chosen, also once it is no longer new."""
        self._classes, chosen = names, self._painting
        self.classes.clear()
        for place, name in enumerate(names):
            self.classes.addItem(theme.icon("circle", theme.class_color(place)), f"{target} {name}")
        self.classes.addItem(theme.icon("plus", theme.class_color(len(names))), "New class")
        self.classes.setCurrentIndex(names.index(chosen) if chosen in names else 0)
        self.new_class.clear()
        self.new_class.setPlaceholderText(next(str(n) for n in count(len(names)) if str(n) not in names))

    def _offer_value(self) -> None:
        """It starts at the target's mean, with the step and the decimals that the target's range calls for."""
        encoder = self._bench.link.data.encoder
        if encoder is None or (target := encoder.outputs[0]) == self._target:
            return
        self._target, span = target, (target.high or 0) - (target.low or 0) or abs(target.fill) or 1
        place = math.floor(math.log10(span / 5))
        self.value.setDecimals(max(2 - place, 0))
        self.value.setSingleStep(10.0**place)
        self.value.setValue(round(target.fill, -place))

    def _dress(self) -> None:
        if not self.usable:
            self._put_down()
        on, points = self.toggle.isChecked(), self._panel.answer
        self.toggle.setIcon(theme.icon("brush"))
        self.toggle.setVisible(self.usable)
        self._place_toggle()
        self._bar.setVisible(on)
        if self._stroke is None:
            self._marks.prepareGeometryChange()  # Or the place of the marks is not drawn again.
            self._marks.clear()
        if not on:
            self._viewport.unsetCursor()
            return
        if points.classes != self._classes:
            self._offer_classes(points.target, points.classes)
        if not points.classes:
            self._offer_value()
        self.new_class.setVisible(0 < len(points.classes) == self.classes.currentIndex())
        self.classes.setVisible(bool(points.classes))
        self.value.setVisible(not points.classes and len(points.plane.titles) == 2)
        self._viewport.setCursor(_ring() if self.eraser.isChecked() else QCursor(Qt.CursorShape.CrossCursor))

    def _place_toggle(self) -> None:
        self.toggle.adjustSize()
        self.toggle.move(self._plot.width() - self.toggle.width() - 6, self._plot.height() - self.toggle.height() - 1)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind, buttons = event.type(), Qt.MouseButton
        if kind == QEvent.Type.Resize:
            self._place_toggle()
        elif kind == QEvent.Type.ContextMenu:
            return self.toggle.isChecked()
        elif isinstance(event, QMouseEvent) and self.toggle.isChecked():
            if kind == QEvent.Type.MouseButtonRelease:
                self._end()
            elif kind != QEvent.Type.MouseMove:
                self._end()
                self._begin(event.position(), self.eraser.isChecked() or event.button() == buttons.RightButton)
            elif self._stroke is None:
                return False
            else:
                self._reach(event.position())
            return True
        return False

    def _begin(self, position: QPointF, erasing: bool) -> None:
        if source := self._bench.document.graph.input():
            self._painted = list(source.settings.get("painted") or ())
            self._erased = list(source.settings.get("erased") or ())
            self._stroke, self._erasing, self._on_rim, self._last = object(), erasing, False, position
            self._painting = self._chosen_class() if self._classes else ""
            if self.new_class.hasFocus():  # It will be hidden, and Space must not then press its neighbour.
                self._bench.canvas.setFocus()
            self._plot.leaveEvent(QEvent(QEvent.Type.Leave))  # Its read-out would stand in the way.
            self._dab(position)

    def _reach(self, position: QPointF) -> None:
        """Dab at even distances, however fast the pointer moves."""
        while (distance := np.hypot((position - self._last).x(), (position - self._last).y())) >= SPACING:
            self._last += (position - self._last) * float(SPACING / distance)
            self._dab(self._last)

    def _end(self) -> None:
        if self._stroke is not None:
            self._on_rim = False
            self._send()
            self._stroke = None
            QTimer.singleShot(MARKS_MS, self, self._dress)  # The plot may have its last picture already.

    def _dab(self, position: QPointF) -> None:
        box, scene = self._plot.getViewBox(), self._plot.mapToScene(position.toPoint())
        place = box.mapSceneToView(scene)
        spot, pixel = np.array([place.x(), place.y()]), np.abs(box.viewPixelSize())
        if self._erasing:
            touched, color = self._erase(spot, pixel), theme.theme().background
        elif box.sceneBoundingRect().contains(scene) and len(self._painted) < MOST_PAINTED:
            touched, color = self._paint(spot, pixel)
        else:
            return
        if len(touched):
            self._marks.addPoints(pos=touched, brush=pg.mkBrush(color), size=9 if self._erasing else 7)
            # The axes follow the outermost points, and must not move under the pointer.
            extent = np.array(box.viewRange())
            inset = np.ptp(extent, axis=1) * MARGIN * 1.1
            self._on_rim |= bool(((touched < extent[:, 0] + inset) | (touched > extent[:, 1] - inset)).any())
            if not self._sender.isActive():
                self._sender.start()

    def _paint(self, spot: np.ndarray, pixel: np.ndarray) -> tuple[np.ndarray, QColor]:
        points, chosen = self._panel.answer, self._class_number(self._painting)
        digits = 1 - np.floor(np.log10(pixel)).astype(int)
        row: list[Any] = [round(float(value), int(places)) for value, places in zip(spot, digits, strict=True)]
        if points.classes:
            row = [*row[: len(points.plane.titles)], self._painting]
        elif len(points.plane.titles) == 2:
            row.append(self.value.value())
        self._painted.append(row)
        return np.array([self._spot_of(row)]), theme.class_color(chosen) if points.classes else theme.theme().train

    def _spot_of(self, row: list[Any]) -> tuple[float, float]:
        """With one feature, a class is drawn at the height of its number."""
        return row[0], self._class_number(row[1]) if isinstance(row[1], str) else row[1]

    def _erase(self, spot: np.ndarray, pixel: np.ndarray) -> np.ndarray:
        def under(places: np.ndarray) -> np.ndarray:
            return np.hypot(*((places - spot) / pixel).T) <= ERASER_RADIUS

        own = self._erasable
        if own is None:
            return np.empty((0, 2))
        painted = np.array(list(map(self._spot_of, self._painted))).reshape(-1, 2)
        hit, painted_hit = under(own.places) & self._present, under(painted)
        if len(self._erased) + np.count_nonzero(hit) > MOST_PAINTED:
            self._bench.say(f"At most {MOST_PAINTED:,} points can be erased.")
            return np.empty((0, 2))
        if painted_hit.all() and not (own.trains & self._present & ~hit).any():
            self._bench.say("The last training points stay: paint others before erasing them.")
            return np.empty((0, 2))
        known = set(map(tuple, self._erased))  # The trainer may not have heard of the latest yet.
        points = [point_at(own.columns, place) for place in np.flatnonzero(hit).tolist()]
        self._erased += [point for point in points if tuple(point) not in known]
        self._present &= ~hit
        self._painted = [row for row, gone in zip(self._painted, painted_hit, strict=True) if not gone]
        return np.concatenate([own.places[hit], painted[painted_hit]])

    def _send(self) -> None:
        if self._stroke is not None and not self._on_rim:
            title = "Erase points" if self._erasing else "Paint points"
            self._write(title, list(self._painted), list(self._erased), self._stroke)

    def _clear(self) -> None:
        self._write("Restore the points", [], [], None)

    def _write(self, title: str, painted: list[list[Any]], erased: list[list[Any]], stroke: object) -> None:
        document = self._bench.document
        if source := document.graph.input():
            with document.macro(title, stroke):
                document.set_settings([source.key], {"painted": painted or None, "erased": erased or None})


def _ring() -> QCursor:
    """The eraser's reach."""
    pixmap = QPixmap(2 * ERASER_RADIUS + 3, 2 * ERASER_RADIUS + 3)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(theme.theme().text)
    painter.drawEllipse(1, 1, 2 * ERASER_RADIUS, 2 * ERASER_RADIUS)
    painter.end()
    return QCursor(pixmap)

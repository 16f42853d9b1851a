"""Where the user gives the network something to answer: a row to fill in, or a pad to draw on."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QFormLayout, QLineEdit, QSizePolicy, QWidget

from engine.data.encoding.encoder import Coding, Encoder
from engine.data.images.ink import STROKE_SHARE
from gui import theme
from gui.widgets import Combo, Line, as_tip, having

INK_SIDE = 200


def value_text(coding: Coding, value: float, decimal: str = "auto") -> str:
    """Rounded to about a thousandth of the column's range, and never with a mark that could group thousands."""
    if coding.kind == "date":
        return str(np.datetime64(round(value), "D"))
    spread = (coding.high or 0) - (coding.low or 0)
    digits = max(0, 2 - int(np.floor(np.log10(spread)))) if spread > 0 else 6
    text = np.format_float_positional(round(value, digits) or 0.0, digits, trim="-")  # Never "-0".
    return text.replace(".", ",") if decimal == "comma" else text


def _typical(coding: Coding) -> float:
    """The mean, or the nearest whole number where the column seems to hold counts."""
    whole = all(end is not None and float(end).is_integer() for end in (coding.low, coding.high))
    return float(round(coding.fill)) if whole else coding.fill


class RowForm(QWidget):
    """A field for each column that the model reads, starting from the training rows' mean or commonest category."""

    changed = Signal()

    def __init__(self, encoder: Encoder, earlier: dict[str, str]) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 4, 0)
        layout.setVerticalSpacing(4)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for coding in encoder.inputs:
            control: QWidget
            if coding.kind == "category":
                control = box = having(Combo(), editable=True)
                box.setInsertPolicy(Combo.InsertPolicy.NoInsert)
                box.addItems(coding.categories)
                box.setCurrentIndex(max(0, box.findText(coding.commonest)))
                field = box.lineEdit()
                assert field is not None
            else:
                control = field = QLineEdit(value_text(coding, _typical(coding), encoder.decimal))
                if coding.low is not None and coding.high is not None:
                    low, high = (value_text(coding, end, encoder.decimal) for end in (coding.low, coding.high))
                    field.setToolTip(f"Trained on {low} to {high}")
            control.setAccessibleName(coding.name)
            field.setPlaceholderText("missing")
            field.setText(earlier.get(coding.name, field.text()))
            field.setCursorPosition(0)
            field.textChanged.connect(self.changed)
            self.fields[coding.name] = field
            title = f"{coding.name} ({coding.unit})" if coding.unit else coding.name
            layout.addRow(having(Line(title), maximumWidth=170, toolTip=as_tip(coding.name)), control)

    def row(self) -> dict[str, str]:
        return {name: field.text() for name, field in self.fields.items()}


class Pad(QWidget):
    """A square to draw in. It shows a picture in the drawing's place, until the next stroke."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.strokes: list[list[QPointF]] = []
        """In a square of side 1."""
        self.picture: Path | None = None
        self._pixmap = QPixmap()
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Drawing pad")
        self.setMinimumSize(90, 90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def clear(self) -> None:
        self.show_picture(None)

    def show_picture(self, path: Path | None) -> None:
        self.strokes, self.picture, self._pixmap = [], path, QPixmap()
        self.update()
        self.changed.emit()

    def show_seen(self, pixmap: QPixmap) -> None:
        self._pixmap = pixmap
        self.update()

    def ink(self) -> np.ndarray:
        """The strokes, enlarged to fill an image, with 0 for bare paper."""
        bounds = QPolygonF([point for stroke in self.strokes for point in stroke]).boundingRect()
        size = max(bounds.width(), bounds.height(), 0.05) / (1 - STROKE_SHARE)
        image = QImage(INK_SIDE, INK_SIDE, QImage.Format.Format_Grayscale8)
        image.fill(0)
        painter = QPainter(image)
        painter.translate(INK_SIDE / 2, INK_SIDE / 2)
        painter.scale(0.95 * INK_SIDE / size, 0.95 * INK_SIDE / size)
        painter.translate(-bounds.center())
        self._draw_strokes(painter, QPen(Qt.GlobalColor.white, STROKE_SHARE * size))
        painter.end()
        return np.frombuffer(image.constBits(), np.uint8).reshape(INK_SIDE, -1)[:, :INK_SIDE].copy()

    def square(self) -> QRectF:
        side = min(self.width(), self.height()) - 2
        return QRectF((self.width() - side) / 2, (self.height() - side) / 2, side, side)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.picture = None
            self.strokes.append([])
            self.mouseMoveEvent(event)
        elif event.button() == Qt.MouseButton.RightButton:
            self.clear()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.strokes and event.buttons() & Qt.MouseButton.LeftButton:
            place = (event.position() - self.square().topLeft()) / self.square().width()
            self.strokes[-1].append(QPointF(min(1, max(0, place.x())), min(1, max(0, place.y()))))
            self.update()
            self.changed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, square, colors = QPainter(self), self.square(), theme.theme()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(colors.border)
        painter.setBrush(colors.panel)
        painter.drawRoundedRect(square, 6, 6)
        if self.picture and not self._pixmap.isNull():
            place = QRectF(
                QPointF(), self._pixmap.size().toSizeF().scaled(square.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            place.moveCenter(square.center())
            painter.drawPixmap(place.toRect(), self._pixmap)
        elif not self.strokes:
            painter.setPen(colors.muted)
            painter.drawText(square, Qt.AlignmentFlag.AlignCenter, "Draw here,\nor drop an image")
        painter.setClipRect(square)
        painter.translate(square.topLeft())
        painter.scale(square.width(), square.height())
        self._draw_strokes(painter, QPen(colors.text, 0.06))

    def _draw_strokes(self, painter: QPainter, pen: QPen) -> None:
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(pen)
        for stroke in self.strokes:
            # A line of no length would not be drawn.
            painter.drawPolyline(QPolygonF([stroke[0] + QPointF(1e-3, 0), *stroke]))

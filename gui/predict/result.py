"""The network's answer: its verdict in large type, over a bar for each likely class or a line for each value."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.data.encoding.encoder import Encoder
from engine.insight.predict_queries import Answer
from engine.insight.words import number
from gui import theme

_HEAD, _LINE = 50, 21
_WITH_COMMA = {ord("."): ",", ord(","): "\N{NO-BREAK SPACE}"}
"""An answer is written like the fields beside it."""


class Result(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.answer: Answer | None = None
        self.caption = self.verdict = ""
        self._parts: list[tuple[str, float]] = []
        self._places: dict[str, int] = {}
        self._marks: dict[int, str] = {}
        self.setMinimumSize(120, _HEAD)

    def show_answer(self, answer: Answer | None, encoder: Encoder | None = None) -> None:
        self.answer, self._parts, self.caption, self.verdict = answer, [], "", ""
        if answer and encoder:
            schema, self._marks = encoder.schema, _WITH_COMMA if encoder.decimal == "comma" else {}
            self._parts, self.verdict = answer.parts, answer.title
            self.caption = schema.targets[0] if len(schema.targets) == 1 else "prediction"
            self._places = {name: place for place, name in enumerate(schema.classes)}
            if not answer.chances and len(answer.parts) == 1:
                self._parts, self.verdict = [], number(answer.parts[0][1]).translate(self._marks)
        self.setAccessibleName(f"{self.caption} {self.verdict}")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, colors, align, width = QPainter(self), theme.theme(), Qt.AlignmentFlag, self.width()

        def write(place: QRectF, text: str, side: Qt.AlignmentFlag = align.AlignLeft) -> None:
            short = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(place.width()))
            painter.drawText(place, side | align.AlignVCenter | Qt.TextFlag.TextSingleLine, short)

        painter.setPen(colors.muted)
        painter.setFont(theme.font(11))
        write(QRectF(0, 0, width, 16), self.caption)
        painter.setPen(colors.text)
        painter.setFont(theme.font(24 if len(self.verdict) < 12 else 16, bold=True))
        write(QRectF(0, 16, width, 30), self.verdict)
        painter.setFont(theme.font(12))
        chances = bool(self.answer and self.answer.chances)
        for line, (name, value) in enumerate(self._parts[: (self.height() - _HEAD) // _LINE]):
            bar = QRectF(0, _HEAD + line * _LINE, width, _LINE - 3)
            painter.fillRect(bar, colors.panel)
            if chances:
                color = theme.faded(theme.class_color(self._places.get(name, 0)), 0.5)
                painter.fillRect(bar.adjusted(0, 0, (value - 1) * width, 0), color)
            text = (f"{value:.1%}" if chances else number(value)).translate(self._marks)
            write(bar.adjusted(5, 0, -painter.fontMetrics().horizontalAdvance(text) - 10, 0), name)
            write(bar.adjusted(0, 0, -5, 0), text, align.AlignRight)

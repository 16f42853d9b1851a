"""The gallery: a card with a picture for each lesson, under its chapter's heading."""

from itertools import groupby

from PySide6.QtCore import QRect, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QDialog, QGridLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from gui import theme
from gui.lessons.catalog import Lesson, lessons
from gui.widgets import having

CARD, PICTURE = QSize(184, 228), QSize(172, 144)
GAP, MARGIN = 10, 18
FIRST_COLUMNS, FIRST_HEIGHT = 6, 860
_CHROME = 2 * MARGIN + 12 - GAP
"""The width that is not cards: the margins and the scroll bar."""
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class Card(QAbstractButton):
    reached = Signal()
    """By the keyboard."""

    def __init__(self, lesson: Lesson) -> None:
        super().__init__()
        self.lesson, self.lacks, self.picture = lesson, lesson.lacks(), QPixmap(lesson.picture)
        having(self, text=lesson.title, accessibleDescription=f"{lesson.summary} {self.lacks}".strip())
        self.setFixedSize(CARD)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() != Qt.FocusReason.MouseFocusReason:
            self.reached.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.click()
        elif event.key() in _ARROWS:
            self._move_focus(*_ARROWS[Qt.Key(event.key())])
        else:
            super().keyPressEvent(event)

    def _move_focus(self, across: int, down: int) -> None:
        """Sideways in the order of the course, and up or down to the nearest card."""
        cards = self.window().findChildren(Card)
        if across:
            ahead = cards[cards.index(self) :: across][1:2]
        else:
            ahead = [card for card in cards if (card.y() - self.y()) * down > 0]
        if ahead:
            min(ahead, key=lambda card: (abs(card.y() - self.y()), abs(card.x() - self.x()))).setFocus()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, lit = theme.theme(), self.hasFocus() or self.underMouse()
        frame = QRect(6, 6, PICTURE.width(), PICTURE.height())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colors.accent if lit else colors.border, 2 if self.hasFocus() else 1))
            painter.setBrush(colors.card)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), theme.RADIUS, theme.RADIUS)
            # The painter's own scaling is too coarse for a picture at half its size.
            size, smooth = PICTURE * self.devicePixelRatioF(), Qt.TransformationMode.SmoothTransformation
            painter.drawPixmap(frame, self.picture.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, smooth))
            if self.lacks:
                band = QRect(frame.left(), frame.bottom() - 19, frame.width(), 20)
                painter.fillRect(band, theme.mix(colors.card, colors.warning, 0.22))
                painter.setPen(colors.text)
                painter.setFont(theme.font(11))
                painter.drawText(band, Qt.AlignmentFlag.AlignCenter, self.lacks)
            words = self.rect().adjusted(10, frame.bottom() + 7, -6, -4)
            for text, color, font in (
                (self.lesson.title, colors.text, theme.font(12, bold=True)),
                (self.lesson.summary, colors.muted, theme.font(12)),
            ):
                painter.setPen(color)
                painter.setFont(font)
                words.setTop(painter.drawText(words, Qt.TextFlag.TextWordWrap, text).bottom() + 3)


class Gallery(QDialog):
    """Once it is accepted, `chosen` is the lesson."""

    def __init__(self, parent: QWidget, place: int = 0) -> None:
        """It opens at the lesson in that `place`."""
        super().__init__(parent)
        self.setWindowTitle("Lessons")
        self.chosen: Lesson | None = None
        page = QWidget()
        self._grid = having(QGridLayout(page), spacing=GAP)
        self._grid.setContentsMargins(MARGIN, GAP, MARGIN, MARGIN)
        self._grid.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        self.cards = [Card(lesson) for lesson in lessons()]
        self._headings: dict[str, QLabel] = {}
        for card in self.cards:
            card.clicked.connect(self._choose)
            card.reached.connect(self._reveal)
            if card.lesson.chapter not in self._headings:
                heading = having(QLabel(card.lesson.chapter), font=theme.font(16, bold=True))
                heading.setContentsMargins(2, GAP, 0, 0)
                self._headings[card.lesson.chapter] = heading
        self._scroll = having(QScrollArea(), widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroll.setWidget(page)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._scroll)
        self._columns = 0
        self._arrange(FIRST_COLUMNS)
        self.setMinimumSize(CARD.width() + GAP + _CHROME, CARD.height() + 60)
        wanted = QSize(FIRST_COLUMNS * (CARD.width() + GAP) + _CHROME, FIRST_HEIGHT)
        self.resize(wanted.boundedTo(parent.screen().availableSize() - QSize(40, 80)))
        self.cards[place].setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        QTimer.singleShot(0, self, self._reveal)  # Once the cards have their places.

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(max(1, (self.width() - _CHROME) // (CARD.width() + GAP)))

    def _arrange(self, columns: int) -> None:
        if columns == self._columns:
            return
        self._columns, row = columns, 0
        while self._grid.takeAt(0):
            pass
        for chapter, cards in groupby(self.cards, lambda card: card.lesson.chapter):
            self._grid.addWidget(self._headings[chapter], row, 0, 1, columns)
            for place, card in enumerate(cards):
                self._grid.addWidget(card, row + 1 + place // columns, place % columns)
            row += 2 + place // columns

    def _reveal(self) -> None:
        self._scroll.ensureWidgetVisible(self.focusWidget(), 0, 50)

    def _choose(self) -> None:
        self.chosen = next(card.lesson for card in self.cards if card is self.sender())
        self.accept()

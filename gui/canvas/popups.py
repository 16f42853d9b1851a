"""The small widgets that open over the canvas: a list to search, and fields to type in."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QLabel,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QVBoxLayout,
    QWidget,
)

from gui.canvas.painting import RIGHT, Artist
from gui.theme import faded, theme
from gui.widgets import having

ROW_HEIGHT = 24
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


@dataclass(frozen=True)
class Choice:
    title: str
    pick: Callable[[], object]
    aside: str = ""
    category: str = "Other"
    help: str = ""


class Popup(QFrame):
    """Closes on Escape, and when its field loses the focus."""

    def __init__(self, parent: QWidget, field: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("popup")
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.is_open = True
        self.setFocusProxy(field)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(2, 2, 2, 2)
        self._column.addWidget(field)
        field.installEventFilter(self)

    def open(self, rect: QRect) -> None:
        """As near to `rect` as the canvas has room for."""
        room = self._canvas().rect().adjusted(4, 4, -4, -4)
        size = rect.size().boundedTo(room.size())
        left = max(room.left(), min(rect.left(), room.right() - size.width()))
        self.setGeometry(QRect(QPoint(left, max(room.top(), min(rect.top(), room.bottom() - size.height()))), size))
        self.show()
        self.setFocus()

    def dismiss(self) -> None:
        if self.is_open:
            self.is_open = False
            if self.hasFocus():
                self._canvas().setFocus()
            self.hide()
            self._canvas().update()
            self.deleteLater()

    def leave(self) -> None:
        """The user went elsewhere."""
        self.dismiss()

    def press(self, event: QKeyEvent) -> bool:
        """Whether the key was the popup's own."""
        return False

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if event.key() != Qt.Key.Key_Escape:
                return self.press(event)
            self.dismiss()
            return True
        if event.type() == QEvent.Type.FocusOut and self.is_open and not self.hasFocus():
            self.leave()
        return False

    def _canvas(self) -> QWidget:
        parent = self.parentWidget()
        assert parent is not None
        return parent


class Chooser(Popup):
    def __init__(self, parent: QWidget, prompt: str, find: Callable[[str], list[Choice]]) -> None:
        self.field = QLineEdit(placeholderText=prompt)
        super().__init__(parent, self.field)
        self._find = find
        self.choices: list[Choice] = []
        self.list = having(QListWidget(), mouseTracking=True, uniformItemSizes=True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setItemDelegate(_Rows(self.choices, self.list))
        self._help = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText, margin=3)
        self._help.setProperty("tone", "muted")
        self._help.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._help.setFixedHeight(2 * self._help.fontMetrics().lineSpacing() + 6)
        self._column.setContentsMargins(6, 6, 6, 4)
        self._column.setSpacing(4)
        self._column.addWidget(self.list)
        self._column.addWidget(self._help)
        self.field.textChanged.connect(self._fill)
        self.list.currentRowChanged.connect(self._explain)
        self.list.clicked.connect(self._pick)
        self._fill("")

    def open_at(self, point: QPoint) -> None:
        chrome = self.field.sizeHint().height() + self._help.height() + 18
        rows = max(2, min(9, len(self.choices), (self._canvas().height() - 8 - chrome) // ROW_HEIGHT))
        self.open(QRect(point - QPoint(2, 16), QSize(330, chrome + ROW_HEIGHT * rows)))

    def press(self, event: QKeyEvent) -> bool:
        key = Qt.Key
        steps = {
            key.Key_Down: 1,
            key.Key_Tab: 1,
            key.Key_Up: -1,
            key.Key_Backtab: -1,
            key.Key_PageDown: 8,
            key.Key_PageUp: -8,
        }
        if event.key() in ENTER:
            self._pick()
        elif step := steps.get(key(event.key())):
            self.list.setCurrentRow(max(0, min(len(self.choices) - 1, self.list.currentRow() + step)))
        return event.key() in (*ENTER, *steps)

    def _fill(self, text: str) -> None:
        self.list.clear()
        self.choices[:] = self._find(text)
        self.list.addItems([choice.title for choice in self.choices])
        self.list.setCurrentRow(0)
        self._explain(0)

    def _explain(self, row: int) -> None:
        self._help.setText(self.choices[row].help if self.choices else "Nothing matches.")

    def _pick(self) -> None:
        if self.choices:
            choice = self.choices[self.list.currentRow()]
            self.dismiss()
            choice.pick()


class _Rows(QStyledItemDelegate):
    def __init__(self, choices: list[Choice], parent: QWidget) -> None:
        super().__init__(parent)
        self._choices = choices

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(100, ROW_HEIGHT)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        choice = self._choices[index.row()]
        paint_row(painter, option, choice.title, choice.category, choice.aside)


def paint_row(painter: QPainter, option: QStyleOptionViewItem, title: str, category: str, aside: str = "") -> None:
    """A line in a list of nodes: the category's colour, the title, and a remark at the right."""
    colors, rect = theme(), QRectF(option.rect)
    painter.save()
    artist = Artist(painter, colors, 1)
    painter.setPen(Qt.PenStyle.NoPen)
    if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver):
        chosen = option.state & QStyle.StateFlag.State_Selected
        painter.setBrush(faded(colors.accent, 0.22) if chosen else faded(colors.text, 0.07))
        painter.drawRoundedRect(rect.adjusted(1, 0, -1, 0), 4, 4)
    painter.setBrush(colors.category(category))
    painter.drawRoundedRect(QRectF(rect.left() + 8, rect.center().y() - 4.5, 9, 9), 2.5, 2.5)
    used = artist.text(rect.adjusted(24, 0, -4, 0), title, colors.text, 13)
    if aside:
        artist.text(rect.adjusted(36 + used, 0, -8, 0), aside, colors.muted, 11, RIGHT)
    painter.restore()


class LineEditor(Popup):
    """`accept` says whether the text was taken. `then` runs after Tab."""

    def __init__(
        self, parent: QWidget, text: str, accept: Callable[[str], bool], then: Callable[[], object] | None = None
    ) -> None:
        self.field = QLineEdit(text)
        super().__init__(parent, self.field)
        self._text, self._accept, self._then = text, accept, then
        self.field.selectAll()

    def press(self, event: QKeyEvent) -> bool:
        tab = event.key() == Qt.Key.Key_Tab
        if (tab or event.key() in ENTER) and self._commit():
            self.dismiss()
            if tab and self._then:
                self._then()
        return tab or event.key() in ENTER

    def leave(self) -> None:
        self.dismiss()
        self._commit()

    def _commit(self) -> bool:
        return self.field.text() == self._text or self._accept(self.field.text())


class NoteEditor(Popup):
    def __init__(self, parent: QWidget, text: str, accept: Callable[[str], object]) -> None:
        self.field = QPlainTextEdit(placeholderText="Markdown. Ctrl+Enter or Esc ends.")
        super().__init__(parent, self.field)
        self.field.setFrameShape(QFrame.Shape.NoFrame)
        self.field.setPlainText(text)
        self.field.moveCursor(self.field.textCursor().MoveOperation.End)
        self._accept = accept

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            # Escape keeps the text, which may be long: an undo takes it back.
            control = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if event.key() == Qt.Key.Key_Escape or (event.key() in ENTER and control):
                self.leave()
                return True
        return super().eventFilter(watched, event)

    def leave(self) -> None:
        self.dismiss()
        if self.field.document().isModified():
            self._accept(self.field.toPlainText())

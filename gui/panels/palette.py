"""The list of nodes and blocks to drag onto the canvas."""

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPersistentModelIndex, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import (
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gui.canvas.gestures import Place
from gui.canvas.painting import Artist
from gui.canvas.popups import ENTER, paint_row
from gui.canvas.view import Canvas
from gui.document.document import Document
from gui.document.offers import Offer, search
from gui.theme import theme


class Palette(QWidget):
    def __init__(self, document: Document, canvas: Canvas, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.field = QLineEdit(placeholderText="Search nodes", clearButtonEnabled=True)
        self.tree = _Tree(canvas)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 0, 0)
        column.setSpacing(4)
        self.field.setStyleSheet("QLineEdit { margin-right: 6px; }")
        column.addWidget(self.field)
        column.addWidget(self.tree)
        column.addWidget(canvas.minimap)
        self.field.textChanged.connect(self.tree.fill)
        self.field.installEventFilter(self)
        self.setFocusProxy(self.field)
        self.setMinimumWidth(132)

    def sizeHint(self) -> QSize:
        return QSize(172, 400)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The list follows Enter and the arrows while the search field has the focus."""
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        if pressed and isinstance(event, QKeyEvent) and event.key() in (*ENTER, Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.tree.keyPressEvent(event)
            if event.key() in ENTER:
                self.field.clear()
            return True
        return False


class _Tree(QTreeWidget):
    """Drives the canvas's own gesture, so that the card and the wire it would join show during the drag."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self._offers: dict[str, Offer] = {}
        self._held: Offer | None = None
        self._place: Place | None = None
        self.setHeaderHidden(True)
        self.setIndentation(0)
        self.setMouseTracking(True)
        self.setExpandsOnDoubleClick(False)
        self.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QTreeView { background: transparent; selection-background-color: transparent; }")
        self.setItemDelegate(_Rows(self))
        self.setAccessibleName("Nodes")
        self.fill("")

    def fill(self, text: str) -> None:
        """By category, or for a search the best match first."""
        self.clear()
        self._offers = {offer.title: offer for offer in search(text)}
        headings: dict[str, QTreeWidgetItem] = {}
        for offer in self._offers.values():
            if not text.strip() and offer.category not in headings:
                headings[offer.category] = heading = QTreeWidgetItem(self, [offer.category])
                heading.setExpanded(True)
            item = QTreeWidgetItem(headings.get(offer.category, self.invisibleRootItem()), [offer.title])
            item.setData(0, Qt.ItemDataRole.UserRole, offer.category)
            item.setToolTip(0, f"<qt>{offer.summary}<br><i>Drag it to the canvas, or double-click.</i></qt>")
        if text.strip() and (first := self.topLevelItem(0)):
            self.setCurrentItem(first)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._let_go()
        item = self.itemAt(event.position().toPoint())
        if item and event.button() == Qt.MouseButton.LeftButton:
            self._held = self._offer(item)
            item.setExpanded(not item.isExpanded())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            super().mouseMoveEvent(event)
            return
        self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
        position: QPointF = self._canvas.mapFromGlobal(event.globalPosition())
        if QRectF(self._canvas.rect()).contains(position):
            self._place = self._place or Place(self._canvas, self._held)
            self._canvas.drag(self._place, position)
        elif self._place:
            self._place = None
            self._canvas.cancel()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._held:
            self.mouseMoveEvent(event)
        if self._place:
            self._canvas.drop()
            self._canvas.setFocus()
            self.clearSelection()
        self._let_go()
        super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        item = self.itemAt(event.position().toPoint())
        if item and self._offer(item):
            self._add(item)
        else:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self._add(self.currentItem())
        elif event.key() == Qt.Key.Key_Escape:
            self._let_go()
        else:
            super().keyPressEvent(event)

    def _offer(self, item: QTreeWidgetItem | None) -> Offer | None:
        return self._offers.get(item.text(0)) if item and not item.childCount() else None

    def _add(self, item: QTreeWidgetItem | None) -> None:
        if offer := self._offer(item):
            self._canvas.attempt(self._canvas.prompts.add_offer, offer)
            self._canvas.setFocus()
            self.clearSelection()

    def _let_go(self) -> None:
        if self._place and self._canvas.is_dragging:
            self._canvas.cancel()
        self._held = self._place = None
        self.viewport().unsetCursor()


class _Rows(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(100, 22 if index.data(Qt.ItemDataRole.UserRole) else 26)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        if category := index.data(Qt.ItemDataRole.UserRole):
            paint_row(painter, option, index.data(), category)
            return
        tree, rect = self.parent(), QRectF(option.rect).adjusted(0, 5, 0, 0)
        assert isinstance(tree, QTreeWidget)
        painter.save()
        artist = Artist(painter, theme(), 1)
        artist.chevron(QPointF(rect.left() + 12.5, rect.center().y()), theme().muted, tree.isExpanded(index))
        artist.text(rect.adjusted(24, 0, 0, 0), index.data(), theme().muted, 12, bold=True)
        painter.restore()

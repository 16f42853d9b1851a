"""The canvas: passes the mouse, the trackpad and Escape on to gestures, and holds the one in progress."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QHelpEvent, QImage, QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QMenu, QToolTip, QWidget

from engine.errors import UserError
from engine.graph.document import End, Wire
from gui.actions import Action
from gui.canvas import bindings
from gui.canvas.commands import Commands
from gui.canvas.dressing import Findings
from gui.canvas.gestures import Gesture
from gui.canvas.hover import Hover
from gui.canvas.minimap import Minimap
from gui.canvas.painting import Artist
from gui.canvas.prompts import Prompts
from gui.canvas.surface import Surface
from gui.document import placing
from gui.document.document import Document
from gui.theme import PORT


class Canvas(Surface):
    message = Signal(str)
    """Why an edit was refused. The canvas shows it too."""
    row_menu = Signal(QMenu, object, str)
    """A card's menu is about to open. With the node's key and the name of a setting on the card."""
    inspect_requested = Signal(str)
    """The user wants to edit this node, and its card has nothing to type in."""
    thumbnail_hovered = Signal(str, QPointF)
    """With the node's key and the place in its thumbnail, from 0 to 1 each way."""
    thumbnail_left = Signal()
    state_changed = Signal()
    """Some action may have become enabled or disabled."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self.snaps = True
        self.selected_wire: Wire | None = None
        self.minimap = Minimap(self)
        self.prompts = Prompts(self)
        self.commands = Commands(self)
        self._gesture: Gesture | None = None
        self.is_dragging = False
        self._button = Qt.MouseButton.NoButton
        self._pressed_at = QPointF()
        self._pointer: QPointF | None = None
        self._selection_at_press: tuple[str, ...] = ()
        self._hover = Hover(self)
        self._scrolling = QTimer(self, interval=16)
        self._scrolling.timeout.connect(self._scroll_after_pointer)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setMouseTracking(True)
        self.setAccessibleName("Canvas")
        document.loaded.connect(self._loaded)
        document.changed.connect(self._edited)
        document.selection_changed.connect(self._selected)
        # Queued, because the stack also signals while it is being destroyed.
        document.undo_stack.indexChanged.connect(self.state_changed, Qt.ConnectionType.QueuedConnection)

    def action_records(self) -> list[Action]:
        return self.commands.records

    def set_thumbnail(self, key: str, image: QImage | None) -> None:
        self.scene.set_thumbnail(key, image)

    def set_wire_captions(self, captions: Mapping[End, tuple[str, str]]) -> None:
        """By output port, a value and a gradient to show in place of the shape."""
        self.scene.set_captions(captions)

    def set_current(self, key: str | None) -> None:
        """Mark the node that the debugger is at."""
        self.scene.set_current(key)
        self.reveal([key] if key else [])

    def set_findings(self, findings: Findings) -> None:
        self.scene.set_findings(findings)
        self._settling.start()

    def attempt(self, run: Callable[..., object], *arguments: Any) -> bool:
        """Make an edit, or say why not."""
        try:
            run(*arguments)
        except UserError as error:
            self.refuse(str(error))
            return False
        return True

    def refuse(self, reason: str) -> None:
        self.hint(reason)
        self.message.emit(reason)

    def select_wire(self, wire: Wire | None) -> None:
        if wire:
            self.document.select(())
        self.selected_wire = wire
        self.update()
        self.state_changed.emit()

    def snapped(self, point: QPointF) -> QPointF:
        return placing.snap(point) if self.snaps else QPointF(point.toPoint())

    def spot(self) -> QPointF:
        """Where in the scene the user is: at the pointer, or else beside the selection or left of the middle."""
        if self._pointer is not None and QRectF(self.rect()).contains(self._pointer):
            return self.camera.to_scene(self._pointer)
        view, chosen = self.visible_area(), self._area_of(self.document.selection[-1:])
        return chosen.bottomLeft() if view.intersects(chosen) else view.center() - QPointF(view.width() * 0.4, 40)

    def drag(self, gesture: Gesture, position: QPointF) -> None:
        """Carry a gesture on to a place in the widget. The palette drives its own drags through this."""
        if not self.is_dragging:
            self._gesture, self.is_dragging, self._fitted = gesture, True, False
            self.setCursor(gesture.cursor)
            gesture.begin()
        self._pointer = position
        gesture.move(self.camera.to_scene(position))
        if gesture.scrolls and not self._scrolling.isActive():
            self._scrolling.start()
        self.update()

    def drop(self) -> None:
        gesture, dragged = self._gesture, self.is_dragging
        self.cancel()
        if gesture:
            self.attempt(gesture.finish if dragged else gesture.click)

    def cancel(self) -> None:
        self._gesture, self.is_dragging, self._hover.socket = None, False, None
        self._scrolling.stop()
        self.lift(())
        self.hint()
        self.unsetCursor()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture and event.button() != self._button:
            self.cancel()
            return
        self.cancel()
        self.prompts.commit()
        self.select_wire(None)
        self._button, self._selection_at_press = event.button(), self.document.selection
        self._pointer = self._pressed_at = event.position()
        self._gesture = bindings.press(self, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._gesture is None:
            self._hover.follow(self.camera.to_scene(event.position()))
        elif self.is_dragging or (event.position() - self._pressed_at).manhattanLength() >= 5:
            self.drag(self._gesture, event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._gesture and event.button() == self._button:
            self.mouseMoveEvent(event)
            self.drop()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not bindings.double_click(self, event, self._selection_at_press):
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.prompts.commit()
        bindings.wheel(self, event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._gesture:
            self.cancel()
        elif event.key() == Qt.Key.Key_Escape:
            self.hint()
            self.select_wire(None)
            self.document.select(())
        elif event.key() == Qt.Key.Key_Menu:
            self.commands.show_menu(self.spot(), on_item=bool(self.document.selection))
        else:
            event.ignore()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self.zoom(1 + event.value(), event.position())
            return True
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), self._hover.tip(self.camera.to_scene(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def leaveEvent(self, event: QEvent) -> None:
        if not self.is_dragging:
            self._pointer = None
            self._hover.follow(None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        if self.is_dragging and event.reason() == Qt.FocusReason.ActiveWindowFocusReason:
            self.cancel()

    def _draw_over(self, artist: Artist) -> None:
        if self.selected_wire:
            artist.wire(self.scene.links[self.selected_wire].path, artist.colors.accent, 3)
        self.prompts.paint(artist)
        if self._gesture and self.is_dragging:
            self._gesture.paint(artist)
        elif self._hover.socket:
            artist.socket(self._hover.socket, artist.colors.accent, PORT + 1.5)

    def _scroll_after_pointer(self) -> None:
        if self._gesture and self._pointer is not None:
            x, y = self._pointer.x(), self._pointer.y()
            beyond = max(0, -x) + min(0, self.width() - x), max(0, -y) + min(0, self.height() - y)
            if any(beyond):
                self.pan(QPointF(*(max(-16, min(16, round(side / 3))) for side in beyond)))
                self._gesture.move(self.camera.to_scene(self._pointer))

    def _loaded(self) -> None:
        self.prompts.dismiss()
        self.cancel()
        self.select_wire(None)

    def _edited(self) -> None:
        self._fitted = False
        self.prompts.graph_changed()
        self.cancel()
        self.select_wire(None)

    def _selected(self) -> None:
        selection = self.document.selection
        self.select_wire(None if selection else self.selected_wire)
        # A node chosen in a panel may be out of sight.
        if len(selection) == 1 and not self.visible_area().intersects(self._area_of(selection)):
            self.reveal()

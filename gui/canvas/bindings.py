"""What a press, a double click or the wheel means, by the buttons and keys held and by what lies beneath."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QInputDevice, QMouseEvent, QWheelEvent

from gui.canvas import connecting, gestures
from gui.canvas.items import Frame
from gui.document import grouping

if TYPE_CHECKING:
    from gui.canvas.view import Canvas

_Button, _Modifier = Qt.MouseButton, Qt.KeyboardModifier


def press(canvas: Canvas, event: QMouseEvent) -> gestures.Gesture | None:
    """The gesture that starts here, or None if the press itself did all there is to do."""
    point = canvas.camera.to_scene(event.position())
    control, shift = (bool(event.modifiers() & key) for key in (_Modifier.ControlModifier, _Modifier.ShiftModifier))
    if event.button() == _Button.RightButton:
        return gestures.Cut(canvas, point) if control else gestures.PanOrMenu(canvas, point)
    if event.button() != _Button.LeftButton or event.modifiers() & _Modifier.AltModifier:
        return gestures.Pan(canvas, point)
    if socket := canvas.socket_at(point):
        return connecting.from_socket(canvas, point, socket)
    if item := canvas.item_at(point):
        if item.group is not None and item.toggle.contains(point):
            grouping.set_collapsed(canvas.document, [item.group], isinstance(item, Frame))
            return None
        return gestures.Move(canvas, point, item.keys, toggles=control or shift)
    if control:
        return gestures.Cut(canvas, point)
    link = canvas.link_at(point)
    return connecting.from_link(canvas, point, link) if link else gestures.Marquee(canvas, point, adds=shift)


def double_click(canvas: Canvas, event: QMouseEvent, selection: tuple[str, ...]) -> bool:
    """False if it is only another press. `selection` is what the first click of the two may have narrowed."""
    document, point = canvas.document, canvas.camera.to_scene(event.position())
    if event.button() != _Button.LeftButton or event.modifiers() or canvas.socket_at(point):
        return False
    item = canvas.item_at(point)
    if item is None:
        if link := canvas.link_at(point):
            canvas.select_wire(link.wire)
        else:
            document.select(selection or document.selection)
        canvas.prompts.add(point)
    elif item.group is not None and item.toggle.contains(point):
        pass  # The first click has already turned it.
    elif isinstance(item, Frame) or (item.header.contains(point) and item.note is None):
        canvas.prompts.rename(item)
    elif item.group is not None:
        grouping.set_collapsed(document, [item.group], False)
    else:
        document.select(selection if item.keys[0] in selection else item.keys)
        canvas.prompts.edit(item, item.setting_at(point))
    return True


def wheel(canvas: Canvas, event: QWheelEvent) -> None:
    """A wheel zooms and two fingers pan. With Ctrl, which is also how Windows reports a pinch, both zoom."""
    turn, pixels = event.angleDelta(), event.pixelDelta()
    touchpad = event.deviceType() == QInputDevice.DeviceType.TouchPad and turn.y() % 120 != 0
    fingers = touchpad or event.phase() != Qt.ScrollPhase.NoScrollPhase or turn.x() != 0
    if fingers and not event.modifiers() & _Modifier.ControlModifier:
        canvas.pan(QPointF(turn) / 2 if pixels.isNull() else QPointF(pixels))
    else:
        canvas.zoom(1.2 ** (turn.y() / 120), event.position())

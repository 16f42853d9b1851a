"""Draws a scene, for the window and for figures alike."""

from collections.abc import Callable
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QAbstractTextDocumentLayout, QColor, QFontMetricsF, QPainter, QPainterPath, QPalette, QPen

from engine.graph.layout import GAP_X
from gui.canvas.dressing import BUBBLE_TEXT
from gui.canvas.items import Card, Frame, Link, Socket
from gui.canvas.scene import Scene
from gui.document.footprint import note_page
from gui.theme import HEADER, PADDING, PORT, RADIUS, Theme, faded, font, mix
from gui.waiting import counted

Item = Card | Link | Frame
_Align = Qt.AlignmentFlag
LEFT, RIGHT = _Align.AlignLeft | _Align.AlignVCenter, _Align.AlignRight | _Align.AlignVCenter
_CAPTION, _CAPTION_WIDTH = Qt.TextFlag.TextWordWrap | _Align.AlignHCenter, GAP_X - 14
LEGIBLE, OUTLINED = 0.3, 0.15
"""Below these zooms, cards lose their text, and then all but their colour."""


def pen(color: QColor, width: float = 1, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(color, width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


@lru_cache(maxsize=64)
def _wire_pen(rgba: int, width: float) -> QPen:
    return pen(QColor.fromRgba(rgba), width)


@lru_cache(maxsize=512)
def _caption_size(text: str) -> tuple[int, float]:
    """The largest type in which a wire's numbers fit between two cards, and their height in it."""
    room = QRectF(0, 0, _CAPTION_WIDTH, 39)
    for size in range(17, 9, -1):
        needed = QFontMetricsF(font(size, bold=True)).boundingRect(room, _CAPTION, text)
        if needed.width() <= room.width() and needed.height() <= room.height():
            break
    return size, min(room.height(), needed.height())


def _parameter_text(card: Card) -> str:
    count = card.status.parameters
    text = f"{count:,}"
    for size, letter in ((10**3, "k"), (10**6, "M"), (10**9, "G")):
        if count >= max(size, 10_000):
            text = f"{count / size:.1f}".removesuffix(".0") + letter
    fits = len(card.name) + max(len(text), 5) <= 13
    return f"{text}{' params' * (fits and count > 1)}" if count else ""


@lru_cache(maxsize=4096)
def _fitted(text: str, width: float, pixels: int, bold: bool) -> tuple[str, int, float]:
    """The text as it fits the width, a size smaller or else cut short, with that size and its own width."""
    text = " ".join(text[:200].split())
    if QFontMetricsF(font(pixels, bold=bold)).horizontalAdvance(text) > width:
        pixels -= 1
    metrics = QFontMetricsF(font(pixels, bold=bold))
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width + 1)
    return text, pixels, metrics.horizontalAdvance(text)


class Artist:
    """A painter already in the scene's coordinates, with the colours and the zoom that it draws at."""

    def __init__(self, painter: QPainter, colors: Theme, zoom: float, *, reports: bool = False) -> None:
        """Only one that draws outside the window `reports` its progress, since a report repaints the window."""
        self._each = counted if reports else iter
        self.painter, self.colors, self.zoom = painter, colors, zoom
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, zoom >= OUTLINED)

    def scene(self, scene: Scene, area: QRectF, keep: Callable[[Item], bool] | None = None) -> None:
        for frame in filter(keep, scene.frame_index.within(area)):
            self.frame(frame, scene.is_selected(frame))
        for link in self._each(sorted(filter(keep, scene.links.index.within(area)), key=lambda link: link.wire.order)):
            self.wire(link.path, self.wire_color(scene, link))
        cards = list(filter(keep, scene.cards_in(area)))
        for card in self._each(cards):
            self.card(card, scene.is_selected(card), scene.current in card.keys)
        for card in self._each(cards) if self.zoom >= LEGIBLE else ():
            self._wire_texts(card, scene)
            self._messages(card)

    def wire_color(self, scene: Scene, link: Link) -> QColor:
        ends = link.wire.source[0], link.wire.target[0]
        color = self.colors.target if link.target else self.colors.wire
        if not scene.selected.isdisjoint(ends):
            return mix(color, self.colors.text, 0.45)
        taker = scene.cards[ends[1]]
        return color if taker.status.runs or taker.bypassed else mix(color, self.colors.canvas, 0.45)

    def wire(self, path: QPainterPath, color: QColor, width: float = 1.8) -> None:
        self.painter.strokePath(path, _wire_pen(color.rgba(), width if self.zoom >= LEGIBLE else 0))

    def frame(self, frame: Frame, selected: bool) -> None:
        tint = self.colors.category("Blocks")
        edge = pen(self.colors.accent, 1.5) if selected else pen(faded(tint, 0.55))
        self._box(frame.rect, faded(tint, 0.16 if self.colors.dark else 0.07), edge, RADIUS + 3)
        if self.zoom >= LEGIBLE:
            self.chevron(frame.toggle.center() + QPointF(1, 1), self.colors.muted, opened=True)
            self.text(frame.header.adjusted(HEADER, 2, -PADDING, 0), frame.title, self.colors.text, 12, bold=True)

    def card(self, card: Card, selected: bool = False, current: bool = False) -> None:
        painter, colors, rect = self.painter, self.colors, card.rect
        tone = card.status.messages[0][0] if card.status.messages else "muted"
        dim = 0.0 if card.status.runs or tone == "error" else 0.5
        body, tint = colors.card if card.note is None else colors.note, colors.category(card.category)
        if dim:
            body, tint = mix(body, colors.canvas, dim), mix(tint, colors.canvas, dim)
        edge = colors.accent if selected else colors.border if tone == "muted" else getattr(colors, tone)
        if self.zoom < OUTLINED:
            painter.fillRect(rect, edge if selected or tone != "muted" else tint if card.note is None else body)
            return
        if current or selected:
            glow = faded(colors.value if current else colors.accent, 0.55 if current else 0.22)
            self._box(rect.adjusted(-4, -4, 4, 4), glow, None, RADIUS + 4)
        elif self.zoom >= LEGIBLE:
            self._box(rect.adjusted(-1, 1, 1, 3), colors.shadow, None, RADIUS + 1)
        if card.group is not None:
            self._box(rect.adjusted(5, 10, -5, 4), body, pen(colors.border))
        self._box(rect, body, pen(colors.border))
        if card.note is None:
            painter.fillPath(_header_shape(rect.width()).translated(rect.topLeft()), tint)
        if selected or tone != "muted":
            self._box(rect, None, pen(edge, 1.6))
        if self.zoom < LEGIBLE:
            return
        if card.note is None:
            self._face(card, body, dim)
        else:
            self._note(card.note, rect)

    def socket(self, socket: Socket, color: QColor | None = None, radius: float = PORT) -> None:
        tall = radius + 3 * socket.many
        rect = QRectF(socket.point.x() - radius, socket.point.y() - tall, 2 * radius, 2 * tall)
        fill = color or (self.colors.target if socket.target else self.colors.wire)
        self._box(rect, fill, pen(self.colors.canvas, 1.2), radius)

    def text(
        self, rect: QRectF, text: str, color: QColor, pixels: int, align: _Align = LEFT, bold: bool = False
    ) -> float:
        """One line of plain text. Returns its width."""
        text, pixels, width = _fitted(text, rect.width(), pixels, bold)
        self.painter.setFont(font(pixels, bold=bold))
        self.painter.setPen(color)
        self.painter.drawText(rect, align | Qt.TextFlag.TextDontClip, text)
        return width

    def _face(self, card: Card, body: QColor, dim: float) -> None:
        colors = self.colors
        text, muted = mix(colors.text, body, dim * 0.7), mix(colors.muted, body, dim * 0.5)
        title = text if dim else colors.on_accent
        if card.group is not None:
            self.chevron(card.toggle.center(), title, opened=False)
        indent = PADDING if card.group is None else HEADER - 2
        self.text(card.header.adjusted(indent, 0, -5, 0), card.title, title, 12, bold=True)
        for side, align in ((card.inputs, LEFT), (card.outputs, RIGHT)):
            for index, socket in enumerate(side):
                self.socket(socket)
                if socket.label:
                    self.text(card.row(index), socket.label, text, 11, align)
        if card.inputs and card.inputs[0].label:
            self.text(card.row(1).adjusted(40, 0, 0, 0), card.name, muted, 11, RIGHT)
        else:
            aside = "bypassed" if card.bypassed else _parameter_text(card)
            used = self.text(card.row(0), aside, muted, 10, RIGHT) if aside else 10 * (len(card.outputs) > 1)
            self.text(card.row(0).adjusted(0, 0, -used - 4 * bool(used), 0), card.name, muted, 11)
        for name, value, box in card.settings:
            self._box(box, mix(body, colors.text, 0.07), None, 3)
            inside = box.adjusted(3, 0, -4, 0)
            used = self.text(inside, name, muted, 11) + 5 if name != "source" or len(value) < 10 else 0
            self.text(inside.adjusted(used, 0, 0, 0), value, text, 11, RIGHT, bold=True)
        if card.thumbnail is not None and not card.picture.isEmpty():
            shrinks = card.thumbnail.width() > card.picture.width() * self.zoom
            self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrinks)
            self.painter.drawImage(card.picture, card.thumbnail)

    def _note(self, text: str, rect: QRectF) -> None:
        context = QAbstractTextDocumentLayout.PaintContext()
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Text, self.colors.text)
        context.palette = palette
        self.painter.save()
        self.painter.setClipRect(rect, Qt.ClipOperation.IntersectClip)
        self.painter.translate(rect.topLeft())
        note_page(text).documentLayout().draw(self.painter, context)
        self.painter.restore()

    def _wire_texts(self, card: Card, scene: Scene) -> None:
        """At the start of each wire: its shape, or the debugger's value above and gradient below."""
        gradient = ""
        for index, (socket, shape) in enumerate(zip(card.outputs, card.status.shapes, strict=False)):
            covered = bool(gradient)  # The port above has its gradient where this one's shape would go.
            x, y = socket.point.x(), socket.point.y()
            value, gradient = scene.captions.get(socket.ends[0], ("", ""))
            if value or gradient:
                # A second port has no room above it.
                foot = self._caption(x, y + 26, value, self.colors.value, False) if index else y + 3
                self._caption(x, foot, gradient, self.colors.gradient, False)
                self._caption(x, y - 3, "" if index else value, self.colors.value, True)
            elif shape and not covered:
                # The backing lets a wire that turns here pass behind the text.
                room = QRectF(x + 8, y - 14, GAP_X - 10, 12)
                backing = QRectF(x + 6, room.top(), _fitted(shape, room.width(), 10, False)[2] + 4, room.height())
                self._box(backing, self.colors.canvas, None, 3)
                self.text(room, shape, self.colors.muted, 10)

    def _caption(self, x: float, y: float, text: str, color: QColor, above: bool) -> float:
        if not text:
            return y
        size, height = _caption_size(text := text[:100])
        self.painter.setFont(font(size, bold=True))
        box = QRectF(x + 4, y - height * above, _CAPTION_WIDTH, height)
        self._box(box, faded(self.colors.canvas, 0.85), None, 3)
        self.painter.setPen(color)
        self.painter.drawText(box, _CAPTION | Qt.TextFlag.TextDontClip * (box.height() < 20), text)
        return box.bottom()

    def _messages(self, card: Card) -> None:
        for (tone, text), box in zip(card.status.messages, card.bubbles, strict=True):
            color = getattr(self.colors, tone)
            if tone == "muted":
                self._box(box.adjusted(12, 2, -12, -2), faded(self.colors.canvas, 0.8), None, 4)
            else:
                self._box(box, mix(self.colors.card, color, 0.1), pen(faded(color, 0.6)), 4)
            self.painter.setFont(font(11))
            self.painter.setPen(color)
            align = _Align.AlignHCenter if tone == "muted" else _Align.AlignLeft
            self.painter.drawText(box.adjusted(6, 4, -6, 0), BUBBLE_TEXT | align, text)

    def chevron(self, middle: QPointF, color: QColor, opened: bool) -> None:
        points = [(-3.5, -2), (0, 2), (3.5, -2)] if opened else [(-2, -3.5), (2, 0), (-2, 3.5)]
        self.painter.setPen(pen(color, 1.6))
        self.painter.drawPolyline([middle + QPointF(x, y) for x, y in points])

    def _box(self, rect: QRectF, fill: QColor | None, edge: QPen | None, radius: float = RADIUS) -> None:
        self.painter.setBrush(Qt.BrushStyle.NoBrush if fill is None else fill)
        self.painter.setPen(Qt.PenStyle.NoPen if edge is None else edge)
        self.painter.drawRoundedRect(rect, radius, radius)


@lru_cache(maxsize=4)
def _header_shape(width: float) -> QPainterPath:
    """Round at the top and square at the foot."""
    path = QPainterPath(QPointF(-0.5, HEADER))
    path.arcTo(QRectF(-0.5, -0.5, 2 * RADIUS, 2 * RADIUS), 180, -90)
    path.arcTo(QRectF(width + 0.5 - 2 * RADIUS, -0.5, 2 * RADIUS, 2 * RADIUS), 90, -90)
    path.lineTo(width + 0.5, HEADER)
    path.closeSubpath()
    return path

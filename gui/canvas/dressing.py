"""What a card shows beyond its node: the analysis's verdict, messages beneath it, and a thumbnail."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QImage

from engine.ir.schema import shape_text
from gui import theme
from gui.canvas.index import Index
from gui.canvas.items import Card, Status, Tone
from gui.document.document import Document

BUBBLE_WIDTH = 176
BUBBLE_TEXT = Qt.TextFlag.TextWordWrap
Findings = Mapping[str, Sequence[str]]
"""Sentences, by node key."""


def status_of(card: Card, document: Document, running: set[str], findings: Findings) -> Status:
    analysis = document.analysis
    messages: list[tuple[Tone, str]] = []
    for key in card.keys:
        name = "" if card.group is None else f"{document.graph[key].id}: "
        for problem in document.problems(key):
            messages.append(("error" if problem.blocking else "muted", (name + problem.message)[:400]))
        for sentence in findings.get(key, ()):
            messages.append(("warning", (name + sentence)[:400]))
    messages.sort(key=lambda message: message[0] != "error")
    signals = [analysis.signals.get(socket.ends[0]) for socket in card.outputs]
    return Status(
        runs=card.note is not None or not running.isdisjoint(card.keys),
        parameters=sum(map(analysis.parameters, card.keys)),
        messages=tuple(messages[:3]),
        shapes=tuple(shape_text(signal.shape) if signal else "" for signal in signals),
    )


def place_bubbles(card: Card) -> None:
    card.bubbles = []
    left, top = card.rect.center().x() - BUBBLE_WIDTH / 2, card.rect.bottom() + 7
    for _, text in card.status.messages:
        card.bubbles.append(QRectF(left, top, BUBBLE_WIDTH, _bubble_height(text)))
        top = card.bubbles[-1].bottom() + 3


@lru_cache(maxsize=256)
def _bubble_height(text: str) -> float:
    room = QRectF(0, 0, BUBBLE_WIDTH - 12, 0)
    return QFontMetricsF(theme.font(11)).boundingRect(room, BUBBLE_TEXT, text).height() + 8


def fit_thumbnail(card: Card, image: QImage | None, cards: Index[Card]) -> None:
    """Grow the card for its thumbnail, as far as the cards beneath allow."""
    card.thumbnail, card.picture = image, QRectF()
    card.rect.setHeight(card.plain_height)
    if image is not None:
        room = QRectF(card.rect.left(), card.rect.bottom(), card.rect.width(), theme.THUMBNAIL + 8)
        others = [other.rect for other in cards.within(room) if other is not card]
        limit = min([room.bottom(), *(rect.top() for rect in others if rect.intersects(room))]) - room.top() - 12
        scale = min((card.rect.width() - 12) / image.width(), limit / image.height())
        if limit >= 12:
            width, height = image.width() * scale, max(8, image.height() * scale)
            card.picture = QRectF(card.rect.center().x() - width / 2, room.top() - 2, width, height)
            card.rect.setHeight(card.plain_height + height + 4)
    place_bubbles(card)

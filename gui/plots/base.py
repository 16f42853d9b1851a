"""A panel that shows the trainer's answers to a query for as long as it is on screen."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QStackedLayout, QVBoxLayout, QWidget

from engine.insight.query import Query
from engine.live.messages import Picture
from gui import theme
from gui.link import TrainerLink


def plain_label(text: str = "", tone: str = "muted") -> QLabel:
    """A wrapping label that never reads its text as markup."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    label.setProperty("tone", tone)
    return label


class LivePanel(QWidget):
    """Put widgets in `body`, and write `query` and `present`. Call `requery` when the query has changed.

    When the trainer cannot answer, its reason stands in the body's place.
    """

    def __init__(self, link: TrainerLink) -> None:
        super().__init__()
        self.link = link
        self.watching = False
        self.answer: Any = None
        self._channel = f"{type(self).__name__} {id(self)}"
        self.excuse = plain_label("Starting…")
        self.excuse.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.excuse.setMargin(18)
        content = QWidget()
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(0, 0, 0, 0)
        self.body.setSpacing(0)
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self.excuse)
        self._pages.addWidget(content)
        self.setBackgroundRole(self.palette().ColorRole.Base)
        self.setAutoFillBackground(True)
        theme.events().changed.connect(self.redraw)
        link.opened.connect(self._forget)

    def query(self) -> Query:
        raise NotImplementedError

    def present(self, answer: Any) -> None:
        """Also called with the same answer when the theme changes, so take colours here."""
        raise NotImplementedError

    def set_watching(self, watching: bool) -> None:
        if watching != self.watching:
            self.watching = watching
            self.requery()

    def requery(self) -> None:
        self.follow("main", self.query, self.receive)

    def follow(self, name: str, query: Callable[[], Query], show: Callable[[Picture], None]) -> None:
        """Watch a query only while the panel is on screen."""
        if self.watching:
            self.link.watch(f"{self._channel} {name}", query(), show)
        else:
            self.link.unwatch(f"{self._channel} {name}")

    def receive(self, picture: Picture) -> None:
        self.answer = picture.answer
        self.show_excuse(picture.excuse)
        self.redraw()

    def show_excuse(self, excuse: str | None) -> None:
        self.excuse.setText(excuse or "")
        self._pages.setCurrentIndex(0 if excuse else 1)

    def _forget(self) -> None:
        self.answer = None
        self.show_excuse("Loading…")

    def redraw(self) -> None:
        if self.answer is not None:
            self.present(self.answer)

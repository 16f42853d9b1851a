"""A strip above the canvas for a message that must not be missed."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QToolButton

from gui import theme
from gui.widgets import Text, having

LONGEST = 600


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        having(self, objectName="banner", visible=False)
        self.label = Text()
        self._details = ""
        self._copy = QPushButton("Copy details")
        self._copy.clicked.connect(self._copy_details)
        self._close = having(QToolButton(), toolTip="Dismiss")
        self._close.clicked.connect(self.hide)
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 5, 6, 5)
        row.addWidget(self.label, 1)
        row.addWidget(self._copy)
        row.addWidget(self._close)
        theme.events().changed.connect(self._restyle)

    def say(self, text: str, details: str = "") -> None:
        self.label.say(text if len(text) <= LONGEST else f"{text[:LONGEST]}…")
        self._details = details
        self._copy.setVisible(bool(details))
        self._restyle()
        self.show()

    def _copy_details(self) -> None:
        QGuiApplication.clipboard().setText(self._details)

    def _restyle(self) -> None:
        colors = theme.theme()
        fill = theme.mix(colors.background, colors.warning, 0.16).name()
        self.setStyleSheet(f"#banner {{ background: {fill}; border-bottom: 1px solid {colors.border.name()}; }}")
        self._close.setIcon(theme.icon("close"))

"""The Code panel: the PyTorch or NumPy script for the graph, kept up to date as it is edited."""

import re
from collections.abc import Callable
from functools import lru_cache

from pygments.lexers.python import PythonLexer
from pygments.token import Token
from PySide6.QtGui import QSyntaxHighlighter
from PySide6.QtWidgets import QApplication, QComboBox, QHBoxLayout, QPlainTextEdit, QPushButton

from engine.exchange.queries import Code
from gui import theme
from gui.link import TrainerLink
from gui.plots.base import LivePanel

LIBRARIES = {"PyTorch": "pytorch", "NumPy": "numpy"}
FIRST_OF_INTEREST = re.compile(r"^(class Net|def forward)\(", re.MULTILINE)
LONGEST_COLORED = 400
"""Characters of a line."""
_LEXER = PythonLexer()
_TONES = (
    (Token.Comment, "muted"),
    (Token.String, "success"),
    (Token.Keyword, "test"),
    (Token.Operator.Word, "test"),
    (Token.Number, "warning"),
    (Token.Name.Function, "accent"),
    (Token.Name.Class, "accent"),
)


@lru_cache(10_000)
def _tones(line: str) -> list[tuple[int, int, str]]:
    """Start, length and colour. Cached, since an edit leaves most lines as they were."""
    tokens = _LEXER.get_tokens_unprocessed(line[:LONGEST_COLORED])
    return [(start, len(word), tone) for start, kind, word in tokens for family, tone in _TONES if kind in family]


class Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        # Only the opening docstring spans lines, and its quotes start a line.
        inside = self.previousBlockState() == 1
        self.setCurrentBlockState(int(inside != text.startswith('"""')))
        for start, length, tone in [(0, len(text), "success")] if inside else _tones(text):
            self.setFormat(start, length, getattr(theme.theme(), tone))


class CodePanel(LivePanel):
    def __init__(self, link: TrainerLink, file_name: Callable[[str], str], export: Callable[[str], None]) -> None:
        super().__init__(link)
        self._file_name, self._jump = file_name, True
        self.library = QComboBox()
        self.library.addItems(list(LIBRARIES))
        self.library.setAccessibleName("Library")
        self.library.currentIndexChanged.connect(self._switch)
        self.copy, self.save = QPushButton("Copy"), QPushButton("Export with weights…")
        self.copy.clicked.connect(self._copy)
        self.save.clicked.connect(lambda: export(self.form))
        bar = QHBoxLayout()
        bar.setContentsMargins(6, 4, 6, 4)
        bar.setSpacing(6)
        bar.addWidget(self.library)
        bar.addStretch()
        bar.addWidget(self.copy)
        bar.addWidget(self.save)
        self.text = QPlainTextEdit(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.text.setUndoRedoEnabled(False)
        self.text.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.text.setFont(theme.font(12, mono=True))
        self._highlighter = Highlighter(self.text.document())
        theme.events().changed.connect(self._highlighter.rehighlight)
        self.body.addLayout(bar)
        self.body.addWidget(self.text)

    @property
    def form(self) -> str:
        return LIBRARIES[self.library.currentText()]

    def choose(self, name: str) -> None:
        self.library.setCurrentIndex(list(LIBRARIES.values()).index(name.lower()))

    def query(self) -> Code:
        return Code(self.form, self._file_name(self.form))

    def show_excuse(self, excuse: str | None) -> None:
        """In the script's place, so that the other library can still be chosen."""
        super().show_excuse(None)
        self.text.setPlaceholderText(excuse or "")
        self.copy.setEnabled(not excuse)
        self.save.setEnabled(not excuse)
        if excuse:
            self.text.clear()
            self._jump = True

    def present(self, answer: str) -> None:
        if answer == self.text.toPlainText():
            return
        bars = self.text.horizontalScrollBar(), self.text.verticalScrollBar()
        places = [bar.value() for bar in bars]
        self.text.setPlainText(answer)
        if self._jump and (found := FIRST_OF_INTEREST.search(answer)):
            places, self._jump = [0, answer.count("\n", 0, found.start())], False
        for bar, place in zip(bars, places, strict=True):
            bar.setValue(place)

    def _switch(self) -> None:
        self._jump = True
        self.requery()

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.answer)

"""Presentation mode: the whole screen, with the graph's notes in large type above the panels."""

from functools import partial

from PySide6.QtCore import QByteArray, QEvent, QObject, QRectF, Qt, QTimer
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPalette,
    QResizeEvent,
    QShortcut,
    QTextDocument,
)
from PySide6.QtWidgets import QDockWidget, QGridLayout, QLabel, QPushButton, QSizePolicy, QToolBar, QWidget

from gui import theme
from gui.document.footprint import note_page, note_text
from gui.lessons.catalog import lessons
from gui.lessons.course import Course
from gui.widgets import having
from gui.workbench import Workbench

LETTERS_ACROSS = 66
"""The type is the note's width over this, so that a note takes as many lines on any screen."""
MOST_SHARE = 0.3
"""Of the window's height."""
PLOTS_SHARE = 0.36
"""Of its width."""
PLAIN_HEIGHT = 590
"""Plots and the debugger are magnified by the window's height over this."""
LARGER = "QTabBar, QStatusBar QLabel, FindingsPanel QLabel { font-size: 16px; }"


class LargeNote(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.page = QTextDocument()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def set_text(self, text: str) -> None:
        self.page = note_page.__wrapped__(text)  # Not the cached page, which the canvas draws.
        self.page.setDocumentMargin(4)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        self.page.setDefaultFont(theme.font(max(16, self.width() // LETTERS_ACROSS)))
        self.page.setTextWidth(self.width())
        self.setFixedHeight(round(min(self.page.size().height(), MOST_SHARE * self.window().height())))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        context = QAbstractTextDocumentLayout.PaintContext()
        context.clip = QRectF(self.rect())
        context.palette.setColor(QPalette.ColorRole.Text, theme.theme().text)
        with QPainter(self) as painter:
            self.page.documentLayout().draw(painter, context)


class Presenter(QToolBar):
    def __init__(self, bench: Workbench, course: Course) -> None:
        super().__init__("Presentation", bench.window, movable=False)
        having(self, objectName="presentation", visible=False)
        self.toggleViewAction().setVisible(False)
        self._bench, self._course = bench, course
        self._before: tuple[Qt.WindowState, QByteArray] | None = None
        self._settling = QTimer(self, singleShot=True, interval=50)
        self._settling.timeout.connect(self._enlarge_plots)
        self.note, self.count = (
            LargeNote(),
            having(QLabel(), font=theme.font(16), alignment=Qt.AlignmentFlag.AlignCenter),
        )
        # A presenter's remote sends Page Up and Page Down. A hidden button's key is free for other uses.
        self.turners = {-1: self._button("Previous"), 1: self._button("Next")}
        for (step, button), key in zip(self.turners.items(), ("PgUp", "PgDown"), strict=True):
            button.clicked.connect(partial(self._turn, step))
            button.setToolTip(key)
            QShortcut(QKeySequence(key), button).activated.connect(button.click)
        leave = self._button("Stop presenting (F5)")
        leave.clicked.connect(self.toggle)
        controls = QWidget()
        grid = QGridLayout(controls)
        grid.setAlignment(Qt.AlignmentFlag.AlignTop)
        grid.addWidget(self.turners[-1], 0, 0)
        grid.addWidget(self.turners[1], 0, 1)
        grid.addWidget(self.count, 1, 0, 1, 2)
        grid.addWidget(leave, 2, 0, 1, 2)
        self.addWidget(self.note)
        self.addWidget(controls)
        bench.document.loaded.connect(self._refresh)
        bench.document.changed.connect(self._refresh)

    @property
    def presenting(self) -> bool:
        return self._before is not None

    def toggle(self) -> None:
        self._stop() if self.presenting else self._start()
        self._bench.canvas.set_presenting(self.presenting)
        self._bench.canvas.setFocus()

    def _start(self) -> None:
        window = self._bench.window
        self._before = window.windowState(), window.saveState()
        for dock in window.findChildren(QDockWidget, "palette"):
            dock.hide()
        window.addToolBarBreak()
        window.addToolBar(self)
        window.setStyleSheet(LARGER)
        window.installEventFilter(self)
        self._refresh()
        self.show()
        window.showFullScreen()
        self._settling.start()

    def _enlarge_plots(self) -> None:
        window = self._bench.window
        if self.presenting:
            theme.set_magnification(max(1.0, round(window.height() / PLAIN_HEIGHT, 1)))
        if self.presenting and (plots := window.findChildren(QDockWidget, "boundary")):
            window.resizeDocks(plots, [round(window.width() * PLOTS_SHARE)], Qt.Orientation.Horizontal)
            window.resizeDocks(plots, [round(window.height() / 2)], Qt.Orientation.Vertical)

    def _stop(self) -> None:
        assert self._before is not None
        window, (state, panels), self._before = self._bench.window, self._before, None
        window.removeEventFilter(self)
        window.removeToolBarBreak(self)
        window.removeToolBar(self)
        window.setStyleSheet("")
        theme.set_magnification(1.0)
        window.setWindowState(state)
        window.restoreState(panels)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._settling.start()
        # A closing window saves its layout for the next start, which should not be this one.
        if event.type() == QEvent.Type.Close and self.presenting:
            self.toggle()
        return False

    def _button(self, text: str) -> QPushButton:
        return having(QPushButton(text), focusPolicy=Qt.FocusPolicy.NoFocus)

    def _turn(self, step: int, _checked: bool = False) -> None:
        self._course.turn(step)

    def _refresh(self) -> None:
        if not self.presenting:
            return
        notes = [note_text(node) for node in self._bench.document.graph.nodes() if node.type == "note"]
        self.note.set_text("\n\n".join(notes).strip() or "*This graph has no note.*")
        place = self._course.place
        self.count.setText("" if place is None else f"{place + 1} of {len(lessons())}")
        for step, button in self.turners.items():
            button.setEnabled(self._course.neighbour(step) is not None)

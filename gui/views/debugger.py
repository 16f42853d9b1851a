"""The Debugger panel: one row, forward and back through the network a node at a time."""

import html

from PySide6.QtCore import QModelIndex, QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QLabel, QSlider, QSpinBox, QTextBrowser, QVBoxLayout, QWidget

from engine.insight.debugger.steps import MOST_ROWS, GradientCheckQuery, StepQuery, Stop
from engine.live.messages import Picture
from gui import theme
from gui.plots.base import LivePanel
from gui.views.controls import bar, button, row_picker
from gui.views.table import Table
from gui.views.windows import WindowsView
from gui.widgets import having
from gui.workbench import Workbench

SIDE_WIDTH, COLUMN_WIDTH = 350, 75


class DebuggerPanel(LivePanel):
    answer: Stop | None

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.link)
        self._canvas, self._document = bench.canvas, bench.document
        self.element: int | None = None
        self._marked: str | None = None
        self._verdict: tuple[bool, str] | None = None
        self.row, self.title = row_picker(), having(QLabel(), textFormat=Qt.TextFormat.PlainText, minimumWidth=60)
        self.title.setProperty("tone", "heading")
        self.slider = having(
            QSlider(Qt.Orientation.Horizontal), focusPolicy=Qt.FocusPolicy.TabFocus, pageStep=1, maximum=0
        )
        self.slider.setFixedWidth(110)
        self.back = button("Back", "One step back (Shift+F8)", lambda: self.step(-1))
        self.next = button("Next", "The next step (F8)", lambda: self.step(1))
        self.check = button("Check gradients", "Compare this row's gradients with finite differences", self._check)
        self.channel_box = having(QSpinBox(), prefix="channel ", keyboardTracking=False, visible=False)
        self.text = having(QTextBrowser(), focusPolicy=Qt.FocusPolicy.ClickFocus, frameShape=QTextBrowser.Shape.NoFrame)
        self.table, self.maps, self._side = Table(), WindowsView(), QWidget()
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        column = QVBoxLayout(self._side)
        column.setContentsMargins(0, 0, 4, 0)
        column.addWidget(self.table)
        column.addWidget(self.maps)
        middle = QHBoxLayout()
        middle.setContentsMargins(4, 0, 0, 0)
        middle.addWidget(self.text, 1)
        middle.addWidget(self._side)
        controls = self.row, self.back, self.next, self.slider, self.title, self.channel_box, self.check
        self.body.addLayout(bar(*controls, stretching=[self.title]))
        self.body.addLayout(middle, 1)
        self.row.valueChanged.connect(self._moved)
        self.slider.valueChanged.connect(self._moved)
        self.table.clicked.connect(self._pick_row)
        self.maps.pointed.connect(self._pick_place)
        self.channel_box.valueChanged.connect(self._pick_channel)
        bench.document.loaded.connect(self._start_again)
        bench.document.meaning_changed.connect(self._forget_verdict)

    def query(self) -> StepQuery:
        return StepQuery(self.row.value() - 1, self.slider.value(), self.element)

    def step(self, steps: int) -> None:
        self.slider.setValue(self.slider.value() + steps)

    def set_watching(self, watching: bool) -> None:
        super().set_watching(watching)
        if not watching:
            self._mark(None)

    def receive(self, picture: Picture) -> None:
        super().receive(picture)
        self._mark(self.answer)

    def present(self, answer: Stop) -> None:
        (phase, key), graph, colors = answer.steps[answer.step], self._document.graph, theme.theme()
        self.row.setMaximum(answer.rows)
        self.slider.setMaximum(len(answer.steps) - 1)
        self.back.setEnabled(answer.step > 0)
        self.next.setEnabled(answer.step < len(answer.steps) - 1)
        self.title.setText(f"{phase.capitalize()}: {graph[key].id if key in graph else ''}")
        color = {"forward": colors.value, "backward": colors.gradient, "update": colors.accent}[phase]
        lines = [_with_result(line, color.name()) for line in answer.lines]
        if self._verdict:
            passed, words = self._verdict
            lines.insert(
                0, f'<b style="color: {(colors.success if passed else colors.error).name()}">{html.escape(words)}</b>'
            )
        width = SIDE_WIDTH if answer.windows else min(SIDE_WIDTH, COLUMN_WIDTH * len(answer.table))
        self._side.setFixedWidth(min(theme.magnified(width), max(width, self.width() // 2)))
        self.table.setFont(theme.plot_font(11))
        self.text.document().setDefaultFont(theme.plot_font(13))
        scrolled = self.text.verticalScrollBar().value()
        self.text.setHtml("".join(f'<p style="margin: 0 0 4px">{line}</p>' for line in lines))
        self.text.verticalScrollBar().setValue(scrolled)
        self._show_elements(answer, phase == "backward")

    def _show_elements(self, answer: Stop, backward: bool) -> None:
        windows = self.maps.windows = answer.windows
        self.table.setVisible(windows is None)
        for widget in (self.maps, self.channel_box):
            widget.setVisible(windows is not None)
        if windows:
            with QSignalBlocker(self.channel_box):
                having(self.channel_box, maximum=windows.channels - 1, value=windows.chosen[0])
            self.maps.titles = windows.title, "∂L/∂y: point at it" if backward else "output: point at it"
            self.maps.update()
        else:
            self.table.fill(answer.table)
            self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
            self.table.selectRow(answer.element % MOST_ROWS)

    def _mark(self, stop: Stop | None) -> None:
        key = stop.steps[stop.step][1] if stop else None
        if key != self._marked:
            self._marked = key
            self._canvas.set_current(key if key is None or key in self._document.graph else None)
        ends = {**stop.values, **stop.gradients} if stop else {}
        self._canvas.set_wire_captions({e: (stop.values.get(e, ""), stop.gradients.get(e, "")) for e in ends if stop})

    def _start_again(self) -> None:
        self._marked = None
        self.slider.setValue(0)
        self.row.setValue(1)
        self._forget_verdict()

    def _forget_verdict(self) -> None:
        self._verdict = None

    def _moved(self) -> None:
        """The same unit stays chosen from step to step, to follow it through."""
        self._verdict = None
        if self.answer and (self.answer.windows or self.answer.steps[self.answer.step][0] == "update"):
            self.element = None
        self.requery()

    def _pick(self, element: int) -> None:
        if element != self.element:
            self.element = element
            self.requery()

    def _pick_row(self, index: QModelIndex) -> None:
        if self.answer:
            self._pick(self.answer.element - self.answer.element % MOST_ROWS + index.row())

    def _pick_place(self, down: int, across: int) -> None:
        if windows := self.maps.windows:
            height, width = windows.after.shape
            self._pick((self.channel_box.value() * height + down) * width + across)

    def _pick_channel(self) -> None:
        if windows := self.maps.windows:
            self._pick_place(*windows.chosen[1:])

    def _check(self) -> None:
        self.check.setEnabled(False)
        self.link.ask(GradientCheckQuery(self.row.value() - 1), self._checked, lambda why: self._checked((False, why)))

    def _checked(self, verdict: tuple[bool, str]) -> None:
        self._verdict = verdict
        self.check.setEnabled(True)
        self.redraw()


def _with_result(line: str, color: str) -> str:
    """What an equation comes to stands out."""
    start, equals, result = map(html.escape, line.rpartition(" = "))
    return f'{start}{equals}<b style="color: {color}">{result}</b>' if equals else result

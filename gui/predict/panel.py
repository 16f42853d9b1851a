"""The Predict panel: one row or image, answered as it changes and as the network trains, or a whole file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QMenu, QPushButton, QScrollArea, QWidget

from engine.data.encoding.encoder import Encoder
from engine.data.encoding.match import Undecided
from engine.data.images.folders import PICTURES
from engine.data.words import count
from engine.insight.predict_queries import PredictFile, PredictOne, ScoreFile
from engine.insight.report_scores import Scored
from engine.live.messages import Picture
from gui import theme
from gui.data.job import Job
from gui.data.opening import ask_path
from gui.data.tables import enlarged
from gui.predict.inputs import Pad, RowForm
from gui.predict.questions import settle
from gui.predict.result import Result
from gui.shell.dialogs import ask_save_path
from gui.widgets import Text, as_tip, beside, button, column, having
from gui.workbench import Workbench

MOST_FIELDS = 300
_CHANNEL = "predict"


def _asked_of(encoder: Encoder) -> tuple[object, ...]:
    return encoder.inputs, encoder.pixels, encoder.decimal


def _reads_drawings(encoder: Encoder) -> bool:
    """Its images are grey, on a black or a white background."""
    return encoder.schema.x_shape[0] == 1 and encoder.pixels is not None and encoder.pixels.background is not None


class PredictPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setBackgroundRole(self.palette().ColorRole.Base)
        self.setAutoFillBackground(True)
        self._bench, self._link = bench, bench.link
        self._encoder: Encoder | None = None
        self._watching = False
        self.scored: ScoreFile | None = None
        """The labelled file whose score is on show, which the report then includes."""
        self.form: RowForm | None = None
        self.pad, self.result, self.job = Pad(), Result(), Job(bench.link)
        self.remark, self.outcome = Text(), Text()
        self.remark.setFont(theme.font(11))
        self.outcome.setFont(theme.font(12))
        self._seen = having(QLabel(), toolTip="What the network sees")
        self._area = having(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
        self._area.setBackgroundRole(self.palette().ColorRole.Base)
        self._area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clear = button("Clear", self.pad.clear)
        self.as_drawing = having(QCheckBox("As a drawing"), toolTip="Take only the strokes from this scan or photo")
        self.as_drawing.toggled.connect(self._ask_soon)
        self._drawing, answers, self._halves = QWidget(), QWidget(), QWidget()
        column(self._drawing, self.pad, beside(self.clear, button("Image…", self._choose_picture), None, self._seen))
        column(answers, self.result, self.remark, self.as_drawing).setStretch(0, 1)
        halves = QHBoxLayout(self._halves)
        halves.setContentsMargins(0, 0, 0, 0)
        halves.setSpacing(10)
        for widget, share in (self._area, 3), (self._drawing, 3), (answers, 2):
            halves.addWidget(widget, share)
        self._empty = having(
            Text("Give the graph some data, and its predictions can be tried here.", "muted"), margin=18
        )
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.predict_many = button("Predict a file…", lambda: self.ask_for_data(scoring=False))
        self.score_many = button("Score a file…", lambda: self.ask_for_data(scoring=True))
        self._buttons = beside(self.predict_many, self.score_many, None)
        body = column(self, self._empty, self._halves, self.outcome, self.job, self._buttons, margin=8)
        body.setStretch(1, 1)
        self._soon = QTimer(self, singleShot=True, interval=40)
        self._soon.timeout.connect(self._ask)
        self.pad.changed.connect(self._ask_soon)
        self._link.data_changed.connect(self._follow_data)
        bench.document.loaded.connect(self._forget)
        self._show_inputs()
        self._follow_data()

    def set_watching(self, watching: bool) -> None:
        self._watching = watching
        self._ask()

    def _forget(self) -> None:
        self.job.stop()
        self.outcome.say("")
        self.scored = self.form = self._encoder = None
        self.pad.clear()
        self._show_inputs()

    def _follow_data(self) -> None:
        encoder = self._link.data.encoder
        if encoder != self._encoder:
            old, self._encoder = self._encoder, encoder
            if not (old and encoder and _asked_of(old) == _asked_of(encoder)):
                self.scored = None
                self.outcome.say("")
                self._show_inputs()
            self._ask()

    def _show_inputs(self) -> None:
        encoder, earlier = self._encoder, self.form.row() if self.form else {}
        self._empty.setVisible(encoder is None)
        self._halves.setVisible(encoder is not None)
        self._buttons.setEnabled(encoder is not None)
        if encoder is None:
            return
        images = encoder.pixels is not None
        self._drawing.setVisible(images)
        self._area.setVisible(not images)
        self.form = RowForm(encoder, earlier) if 0 < len(encoder.inputs) <= MOST_FIELDS else None
        self._area.setWidget(self.form or Text(f"{len(encoder.inputs):,} columns are too many to type.", "muted"))
        if self.form:
            self.form.changed.connect(self._ask_soon)
        self.predict_many.setText("Predict many…" if images else "Predict a file…")
        self.score_many.setText("Score many…" if images else "Score a file…")

    def _given(self) -> dict[str, str] | np.ndarray | Path | None:
        if self._encoder is None or self._encoder.pixels is None:
            return self.form.row() if self.form and self._encoder else None
        return self.pad.ink() if self.pad.strokes else self.pad.picture

    def _ask_soon(self) -> None:
        if not self._soon.isActive():
            self._soon.start()

    def _ask(self) -> None:
        given = self._given() if self._watching else None
        offered = isinstance(given, Path) and self._encoder is not None and _reads_drawings(self._encoder)
        self.as_drawing.setVisible(offered)
        if given is None:
            self._link.unwatch(_CHANNEL)
            self._show(Picture(_CHANNEL, 0))
        else:
            self._link.watch(_CHANNEL, PredictOne(given, offered and self.as_drawing.isChecked()), self._show)

    def _show(self, picture: Picture) -> None:
        answer = picture.answer
        self.result.show_answer(answer, self._encoder)
        warning = f"{answer.warning[0].upper()}{answer.warning[1:300]}." if answer and answer.warning else ""
        remarks = [picture.excuse, warning, self._untrained() if answer else ""]
        self.remark.say("\n".join(filter(None, remarks)), "error" if picture.excuse else "warning")
        self._seen.clear()
        if answer and answer.seen is not None:
            self.pad.show_seen(enlarged(answer.seen, 512))
            if self.pad.strokes:
                self._seen.setPixmap(enlarged(answer.seen, self.clear.height()))

    def _untrained(self) -> str:
        return "" if self._link.status.trained else "The network has not been trained yet."

    def _choose_picture(self) -> None:
        if path := ask_path(self._bench, "Choose an image"):
            self.take(path)

    def take(self, path: Path) -> None:
        """A picture is answered here, and anything else in a file."""
        if path.suffix.lower() in PICTURES and self._encoder and self._encoder.pixels:
            self.pad.show_picture(path)
        else:
            self.predict_file(path)

    def ask_for_data(self, *, scoring: bool) -> None:
        def choose(folder: bool) -> None:
            if path := ask_path(self._bench, "Data to score" if scoring else "Data to predict", folder=folder):
                self.score_file(path) if scoring else self.predict_file(path)

        if self._encoder is None or self._encoder.pixels is None:
            choose(False)
            return
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("A folder of images…", lambda: choose(True))
        menu.addAction("A file…", lambda: choose(False))
        below: QPushButton = self.score_many if scoring else self.predict_many
        menu.popup(below.mapToGlobal(below.rect().bottomLeft()))

    def predict_file(self, path: Path) -> None:
        if out := ask_save_path(self, "Save the predictions", path.with_name(f"{path.stem}_predictions.csv"), "CSV"):
            self._read(PredictFile(path, out), lambda _, lines: self._tell(lines))

    def score_file(self, path: Path) -> None:
        def done(query: ScoreFile, answer: tuple[Scored, int]) -> None:
            scored, epoch = answer
            lines = [f"{scored.title}, {count(scored.measures['rows'], 'row')}, with the weights of epoch {epoch:,}"]
            for score in scored.scores:
                value, interval, baseline = score.cells
                lines.append(f"{score.name} {value}{f' ({interval})' * bool(interval)}; constant guess {baseline}")
            self._tell([*lines, scored.caveat, *scored.notes])
            self.scored = query

        self._read(ScoreFile(path), done)

    def _read(self, query: PredictFile | ScoreFile, done: Callable[[Any, Any], None]) -> None:
        """`done` gets the query, with all that the user has settled about the file, and its answer."""

        def ask(doubt: Undecided) -> None:
            if choice := settle(self, doubt, getattr(self._encoder, doubt.setting, "")):
                self._read(replace(query, reading={**query.reading, doubt.setting: choice}), done)

        def answered(answer: object) -> None:
            if isinstance(answer, Undecided):
                # A dialog opened here would hold up the trainer's other messages.
                QTimer.singleShot(0, self, lambda: ask(answer))
            else:
                done(query, answer)

        self._tell([])
        self.job.start("Reading", query, answered, self._fail)

    def _tell(self, lines: list[str]) -> None:
        self.scored, lines = None, [line for line in (self._untrained() * bool(lines), *lines) if line]
        self.outcome.say("\n".join([*(line[:200] for line in lines[:6]), *["…"] * (len(lines) > 6)]), "")
        self.outcome.setToolTip(as_tip("\n".join(lines)))

    def _fail(self, reason: str) -> None:
        self.outcome.say(reason, "error")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """A graph or a model is left to the window, which opens it."""
        paths = [url.toLocalFile().lower() for url in event.mimeData().urls() if url.isLocalFile()]
        wanted = paths and self._encoder and not paths[0].endswith((".gradwire", ".safetensors", ".onnx"))
        event.setAccepted(bool(wanted))

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile())
        event.accept()
        # A dialog opened during the drop would freeze the program that the file was dragged from.
        QTimer.singleShot(0, self, lambda: self.take(path))

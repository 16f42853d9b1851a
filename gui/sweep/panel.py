"""The Sweep panel: progress, the results as a plot, a table and pictures, and applying the winner."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QProgressBar, QSplitter, QStackedWidget, QTabBar, QWidget

from engine.data.words import count
from engine.errors import UserError
from engine.files import refuse_overwriting, write_bytes
from engine.live.messages import Control
from engine.sweep.conduct import CANCELLED
from engine.sweep.record import UNFINISHED, Record, digest
from engine.sweep.request import FILE, Request
from engine.sweep.table import Row, Table
from engine.sweep.winner import final_graph, in_place_of
from engine.training.predictions import csv_text
from gui import theme
from gui.shell.dialogs import ask_save_path, choose
from gui.sweep.fits import Fits
from gui.sweep.keeping import Keeping
from gui.sweep.runner import Runner
from gui.sweep.scores_plot import TITLES, ScoresPlot
from gui.sweep.scores_table import ScoresTable
from gui.sweep.setup import OPEN_GRAPH, SetupDialog
from gui.widgets import Combo, Line, Text, as_tip, beside, button, column, having
from gui.workbench import Workbench

HEIGHT = 350
"""What the panel asks for while it shows a sweep, if it has less."""
EMPTY = "Which degree, which size, which λ? Right-click a setting and choose “Try several values”, or press New sweep."


class SweepPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self.runner, self.dialog = bench, Runner(self), SetupDialog(bench)
        self._asked: Request | None = None
        self._kept = Keeping(bench, self)
        self.plot, self.table, self.fits = ScoresPlot(), ScoresTable(), Fits()
        self.views = having(QTabBar(), focusPolicy=Qt.FocusPolicy.TabFocus, usesScrollButtons=False)
        for title in ("Scores", "Fits"):
            self.views.addTab(title)
        self.measure = having(Combo(), toolTip="What the plot shows. The lowest validation loss wins.")
        self.measure.setFixedWidth(150)
        self.progress = having(QProgressBar(), textVisible=False, maximumWidth=120, maximumHeight=8)
        self.stop, self.clear = button("Cancel", self.runner.cancel), button("Clear", self._clear)
        self.clear.setToolTip("Remove this table, which is otherwise saved with the graph")
        self.new, self.export = button("New sweep…", self.set_up), button("Export CSV…", self._export)
        self.apply = button("", self._apply, primary=True)
        self.apply.setToolTip("Set these values in the graph, and train afresh on all rows but the test set")
        self.status, self.remark, self._empty = Line(), Text(), Text(EMPTY, "muted")
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._scores = having(QSplitter(), childrenCollapsible=False, handleWidth=1)
        self._pages = QStackedWidget()
        for widget in (self.plot, self.table):
            self._scores.addWidget(widget)
        for page in (self._scores, self.fits, self._empty):
            self._pages.addWidget(page)
        top = beside(self.views, self.measure, None, self.new, self.export, self.apply)
        bottom = beside(self.progress, self.status, self.stop, self.clear, grow=1)
        for strip in (top, bottom, self.remark):
            strip.setContentsMargins(6, 2, 6, 2)
        layout = column(self, top, self._pages, self.remark, bottom)
        layout.setSpacing(0)
        layout.setStretch(1, 1)
        self._connect()
        self._follow_document()

    def _connect(self) -> None:
        runner = self.runner
        self.dialog.accepted.connect(self._start)
        runner.began.connect(self._begin)
        runner.scored.connect(self._fill)
        runner.scored.connect(self._kept.touch)
        runner.fault.connect(self._bench.link.fault)
        for signal in (runner.changed, self.views.currentChanged, self.table.selectionModel().selectionChanged):
            signal.connect(self._show_state)
        self.fits.currentRowChanged.connect(self._choose)
        self.measure.activated.connect(self._draw)
        theme.events().changed.connect(self._restyle)
        self._bench.document.loaded.connect(self._follow_document)
        self._bench.window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Closing hides the window, and only minimising does so spontaneously.
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.runner.cancel()
        return False

    def set_up(self, owner: str | None = None, setting: str | None = None) -> None:
        """Open the dialog, for one setting of a node or of "training" if they are given."""
        if self.runner.running and not choose(self, "A sweep is still running.", "Set up another in its place"):
            return
        self.dialog.prepare((owner, setting) if owner and setting else None)
        self.dialog.open()

    def _start(self) -> None:
        self._asked = self.dialog.request()
        self.runner.start(self._asked)
        self._bench.docks.show("sweep")
        self.set_watching(True)

    def set_watching(self, watching: bool) -> None:
        if watching and (self.runner.running or self.runner.table):
            self._bench.docks.lend_height("sweep", HEIGHT)
            self._share_width()

    def _follow_document(self) -> None:
        """A sweep belongs to its document, and ends with it."""
        self.runner.forget()
        try:
            self._kept.load()
        except UserError as error:
            self.runner.ending = str(error)
        if record := self._kept.record:
            self.runner.table, self.runner.ending = record.table, record.table.ending
            self._present(record.table)
        self._show_state()

    def _clear(self) -> None:
        self.runner.forget()
        self._kept.record = None
        self._kept.touch()
        self._show_state()

    def choice(self) -> tuple[Table, int] | None:
        """The table and the place in it of the open graph's settings, if they were applied from it."""
        record = self._kept.record
        place = record.applied.get(digest(self._bench.document.graph)) if record else None
        return (record.table, place) if record and place is not None else None

    def _begin(self) -> None:
        table = self.runner.table
        assert table is not None and self._asked is not None
        self._kept.record = Record(self._asked, table)
        self._present(table)

    def _present(self, table: Table) -> None:
        self.measure.clear()
        self.measure.addItem(TITLES["loss"].capitalize(), "loss")
        self.table.begin(table)
        self.fits.begin(table)
        self._fill([])

    def _fill(self, places: list[int]) -> None:
        if table := self.runner.table:
            if self.measure.count() == 1 and (second := table.window_measure):
                self.measure.addItem(TITLES[second][0].upper() + TITLES[second][1:], second)
            self.table.fill(table, places)
            self.fits.fill(table, places)
            self._draw()

    def _draw(self) -> None:
        if table := self.runner.table:
            self.plot.show_table(table, self.measure.currentData())
            if self.runner.running:
                self._share_width()

    def _share_width(self) -> None:
        width = self._pages.width()
        share = min(self.table.horizontalHeader().length() + 14, round(0.58 * width))
        self._scores.setSizes([width - share, share])

    def _restyle(self) -> None:
        self._fill(list(range(len(self.runner.table.rows if self.runner.table else ()))))

    def _choose(self, place: int) -> None:
        if place >= 0:
            self.table.choose(place)

    def _selected(self) -> Row | None:
        table, place = self.runner.table, self.table.chosen
        return table.rows[place] if table and place is not None and place < len(table.rows) else None

    def _to_apply(self) -> Row | None:
        row = self._selected()
        if row and row.status == "done" and row.candidate.role == "candidate":
            return row
        return self.runner.table.best if self.runner.table else None

    def _show_state(self) -> None:
        runner, table, step = self.runner, self.runner.table, self.runner.step
        drawable = table is not None and any(row.sketch for row in table.rows)
        self.views.setVisible(drawable)
        page = 2 if table is None else self.views.currentIndex() * drawable
        self._pages.setCurrentIndex(page)
        self._empty.setText("" if step else EMPTY)
        self.measure.setVisible(page == 0)
        for widget in (self.progress, self.stop):
            widget.setVisible(step is not None)
        self.clear.setVisible(table is not None and step is None)
        self.export.setEnabled(table is not None)
        row, best, selected = self._to_apply(), table.best if table else None, self._selected()
        self.apply.setEnabled(row is not None)
        self.apply.setText("Apply best and retrain" if row is best else "Apply selected and retrain")
        if step:
            self.progress.setRange(0, 0 if step.share is None else 1000)
            self.progress.setValue(round(1000 * (step.share or 0)))
        self.status.setText(step.text if step else self._verdict())
        self.status.setToolTip(as_tip(self.status.text()))
        if selected and selected.message:
            self.remark.say(f"{selected.candidate.title}: {selected.message}", "error")
        elif runner.ending:
            self.remark.say(runner.ending, "muted" if runner.ending in (CANCELLED, UNFINISHED) else "error")
        elif table and not step and not best:
            self.remark.say(f"No candidate could be scored. {table.rows[0].message}", "error")
        else:
            self.remark.say(" ".join(table.caveats) if table else "", "muted")

    def _verdict(self) -> str:
        table = self.runner.table
        if table is None or table.best is None:
            return ""
        over = count(table.folds, "fold") if table.folds > 1 else "the held-out rows"
        restarts = f" and {table.repeats} restarts" * (table.repeats > 1)
        return f"Best{' so far' * bool(table.ending)}: {table.best.candidate.title}, by its loss over {over}{restarts}."

    def _apply(self) -> None:
        row, document, link = self._to_apply(), self._bench.document, self._bench.link
        if row is None or (record := self._kept.record) is None:
            return
        place = record.table.place_of(row)
        assert place is not None
        graph, words = final_graph(row)
        familiar = record.is_about(document.graph)
        question = "The graph has changed since this sweep began. Undo will bring it back."
        if not familiar and not choose(self, question, "Replace it with the candidate"):
            return
        # A run on another split is set aside, and comes back with Undo. One on the same rows would be lost.
        at_stake = link.status.trained and not link.data.rows[1] and not self.choice()
        if at_stake and not choose(self, "Retraining replaces the present trained weights.", "Retrain"):
            return
        current = document.graph
        if familiar and row.candidate.settings.get(FILE, OPEN_GRAPH) == OPEN_GRAPH:
            graph = in_place_of(current, graph)
        document.replace_network(graph, f"Apply {row.candidate.title}")
        record.applied[digest(document.graph)] = place
        self._kept.touch()
        link.send(Control("reset"))
        # Said once the trainer has caught up, or its notice of a changed split would replace it.
        link.ask(None, lambda _: self._bench.say(f"Retraining with {words}."))
        link.send(Control("train"))

    def _export(self) -> None:
        files, table = self._bench.files, self.runner.table
        path = ask_save_path(self, "Export the sweep", files.folder / f"{files.title} sweep.csv", "CSV")
        if path and table:
            try:
                refuse_overwriting(path, *self._bench.document.graph.data_paths())
                write_bytes(path, csv_text(table.columns()).encode())
                self._bench.say(f"Saved {path.name}.")
            except UserError as error:
                self._bench.warn(str(error))

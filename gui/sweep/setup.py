"""The dialog that asks what to vary, how to score it, and where to run it."""

from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLayout,
    QLineEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from engine.data.words import count
from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.file import SUFFIX, read_graph
from engine.sweep.request import Folds, Request, check, refusal
from engine.sweep.workers import cores
from gui.sweep.axis_editor import AxisEditor, Name, variable_settings
from gui.widgets import Combo, Line, Text, beside, button, column, having
from gui.workbench import Workbench

OPEN_GRAPH = "this graph"
MOST_AXES = 4
WIDTH = 500
_SCORING = ("Cross-validation", "Hold-out", "Leave-one-out")
_FAVOURITES = ("degree", "k", "units", "filters", "learning_rate", "l2")


class SetupDialog(QDialog):
    """It keeps what was typed from one sweep to the next."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.window)
        self.setWindowTitle("Try several values")
        self._bench, self._graph = bench, bench.document.graph
        self.editors: list[AxisEditor] = []
        self.others: dict[str, Graph] = {}
        self._axes = column(holder := QWidget())
        holder.setFixedWidth(WIDTH)
        self._add = button("Add a setting", self._add_another)
        self._compare = button("Compare with graph files…", self._browse)
        self._files, self._forget = Line(), button("Leave them out", self._forget_files)
        self._file_line = beside(self._files, self._forget, grow=0)

        self.scoring = Combo()
        self.scoring.addItems(_SCORING)
        self.folds = having(QSpinBox(), minimum=2, maximum=100, value=5, suffix=" folds")
        self.repeats = having(
            QSpinBox(), minimum=1, maximum=100, toolTip="Train this often on each fold, from new seeds"
        )
        self.jobs = having(QSpinBox(), maximum=4 * cores(), specialValueText="One for each core")
        self.scheduler = QLineEdit(str(QSettings().value("sweep/scheduler", "")))
        self.scheduler.setPlaceholderText("Optional, such as tcp://10.0.0.5:8786")
        self.scheduler.setToolTip("The data is sent to this cluster. Use one only on a network that you trust.")
        form = QFormLayout()
        form.addRow("Score by", beside(self.scoring, self.folds, grow=0))
        form.addRow("Random restarts", self.repeats)
        form.addRow("Processes", self.jobs)
        form.addRow("Dask scheduler", self.scheduler)

        self.summary = Text()
        self.summary.setFixedSize(WIDTH, 2 * self.fontMetrics().lineSpacing() + 4)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        buttons = QDialogButtonBox()
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self.start = buttons.addButton("Start", QDialogButtonBox.ButtonRole.AcceptRole)
        self.start.setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        for widget in (holder, beside(self._add, self._compare, None), self._file_line):
            layout.addWidget(widget)
        layout.addSpacing(8)
        layout.addLayout(form)
        layout.addWidget(self.summary)
        layout.addWidget(buttons)
        for signal in (self.scoring.currentIndexChanged, self.folds.valueChanged, self.repeats.valueChanged):
            signal.connect(self._review)
        self.scheduler.textChanged.connect(self._review)

    def prepare(self, name: Name | None) -> None:
        """For the graph as it is now. With a name, to vary that setting alone."""
        self._graph = graph = _bare(self._bench.document.graph)
        for editor in list(self.editors):
            owner = editor.name[0]
            gone = not (graph.named(owner) or owner == "training") or refusal(graph, *editor.name)
            self._remove(editor) if gone or name not in (None, editor.name) else editor.follow(graph, editor.name)
        if name:
            self.others.clear()
        if not (self.editors or self.others):
            self.add(name or self._unused())
        self._review()
        if self.editors:
            self.editors[0].values.setFocus()
            self.editors[0].values.selectAll()

    def add(self, name: Name) -> AxisEditor:
        self.editors.append(editor := AxisEditor(self._graph, name))
        self._axes.addWidget(editor)
        editor.edited.connect(self._review)
        editor.removed.connect(self._remove)
        self._review()
        return editor

    def add_files(self, paths: list[Path]) -> None:
        try:
            read = {str(path) if path.name in self.others else path.name: _bare(read_graph(path)) for path in paths}
        except UserError as error:
            self.summary.say(str(error), "error")
            return
        self.others |= read
        self._review()

    def request(self) -> Request:
        """Raises `UserError` if the form does not make one."""
        ways: tuple[Folds, ...] = (self.folds.value(), "holdout", "loo")
        state = self._bench.link.checkpoint.state
        request = Request(
            {OPEN_GRAPH: self._graph, **self.others},
            tuple(editor.axis() for editor in self.editors),
            ways[self.scoring.currentIndex()],
            self.repeats.value(),
            self.jobs.value() or None,
            self.scheduler.text().strip() or None,
            start=state.start if state else None,
        )
        check(request)
        return request

    def accept(self) -> None:
        QSettings().setValue("sweep/scheduler", self.scheduler.text().strip())
        super().accept()

    def _unused(self) -> Name:
        """The setting that one would most likely vary next, of the selected node if it has any."""
        selected = {self._graph[key].id for key in self._bench.document.selection}
        free = [name for name in variable_settings(self._graph) if name not in [e.name for e in self.editors]]

        def rank(name: Name) -> tuple[bool, bool, int]:
            node = self._graph.named(name[0])
            fitted = node is not None and node.settings.get(name[1]) == "auto"
            liked = name[1] in _FAVOURITES and not fitted and not (node and name[1] == "l2")
            again = any(editor.name[1] == name[1] for editor in self.editors)
            return again, not (liked and name[0] in selected), _FAVOURITES.index(name[1]) if liked else 99

        return min(free, key=rank)

    def _add_another(self) -> None:
        self.add(self._unused())

    def _remove(self, editor: AxisEditor) -> None:
        self.editors.remove(editor)
        editor.hide()
        editor.deleteLater()
        self._review()

    def _browse(self) -> None:
        folder = str(self._bench.files.folder)
        self.add_files(list(map(Path, QFileDialog.getOpenFileNames(self, "Compare", folder, f"Graphs (*{SUFFIX})")[0])))

    def _forget_files(self) -> None:
        self.others.clear()
        self._review()

    def _review(self) -> None:
        self.folds.setEnabled(self.scoring.currentIndex() == 0)
        self.jobs.setEnabled(not self.scheduler.text().strip())
        self._add.setEnabled(len(self.editors) < MOST_AXES)
        self._files.setText(f"Beside this graph: {', '.join(self.others)}")
        self._file_line.setVisible(bool(self.others))
        try:
            request = self.request()
        except UserError as error:
            self.summary.say(str(error), "error")
            self.start.setEnabled(False)
            return
        trials = request.size * request.repeats * (request.folds if isinstance(request.folds, int) else 1)
        work = count(trials, "trial") + " for each row left out" * (request.folds == "loo")
        self.summary.say(f"{count(request.size, 'candidate')}, {work}. The test set plays no part.", "muted")
        self.start.setEnabled(True)


def _bare(graph: Graph) -> Graph:
    """A copy without the file's further entries, an earlier sweep among them."""
    graph = graph.copy()
    graph.extra = {}
    return graph

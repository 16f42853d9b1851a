"""Findings: marked on their nodes at all times, and listed in a panel with their fixes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QDockWidget, QLabel, QScrollArea, QVBoxLayout, QWidget

from engine.insight.checks.finding import Finding, Fix
from engine.insight.findings import FindingsQuery
from engine.insight.timeline import RunNumberQuery
from engine.live import messages as m
from gui import theme
from gui.document import placing
from gui.plots.base import plain_label
from gui.views.controls import bar, button
from gui.views.timeline import Traveller
from gui.views.undoing import Reversible
from gui.workbench import Panel, Workbench

NOTHING = "No findings. Mistakes in the wiring, the data or the training show up here and on their nodes."


class Findings(QObject):
    changed = Signal()

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.window)
        self._bench, self._traveller = bench, Traveller(bench)
        self.found: list[Finding] = []
        self._revision = self._edited_at = 0
        bench.document.meaning_changed.connect(self._edited)
        bench.document.loaded.connect(self._clear)
        bench.link.watch("findings", FindingsQuery(), self._receive)

    def point_at(self, key: str) -> None:
        self._bench.document.select([key])
        self._bench.canvas.reveal()

    def fix(self, fix: Fix) -> None:
        """As one undo step. A fix that an edit has just overtaken is dropped: fresh findings are on their way."""
        document, link = self._bench.document, self._bench.link
        if self._revision < self._edited_at <= link.revision:
            return
        fixed = fix.applied(document.graph)
        added = [node for node in fixed.nodes() if node.key not in document.graph]
        for node in added if fix.insert else ():
            x, y = placing.corner(fixed[fixed.wires_into(node.key)[0].source[0]])
            fixed.put(replace(node, position=(x + 1, y)))
        with self._starting_again(fix.title) if fix.restart else nullcontext(), document.macro(fix.title):
            document.replace_network(fixed, fix.title)
            if added:
                placing.make_room(document, [node.key for node in added])
        if added:
            self._bench.canvas.keep_all_in_view()
        status = link.status
        if status.trained and status.goal and not (fix.restart or status.training or status.diverged):
            self._bench.say(f"{fix.title}: done. Press Space to train on with it.")

    @contextmanager
    def _starting_again(self, title: str) -> Iterator[None]:
        """One step for an edit and a new run. Both ways the run changes first, so that the edit never touches it."""
        stack, link, traveller = self._bench.document.undo_stack, self._bench.link, self._traveller
        left: list[int | None] = [None]

        def leave() -> None:
            link.ask(RunNumberQuery(), left.append)
            link.send(m.Control("reset"))

        def come_back() -> None:
            link.send(m.Control("reset")) if left[-1] is None else traveller.go(left[-1])

        stack.beginMacro(title)
        try:
            stack.push(Reversible(redo=leave))
            yield
            stack.push(Reversible(redo=partial(link.send, m.Control("train")), undo=come_back))
        finally:
            stack.endMacro()

    def _edited(self) -> None:
        self._edited_at = self._bench.link.revision

    def _clear(self) -> None:
        self._show([])

    def _receive(self, picture: m.Picture) -> None:
        self._revision, graph = picture.revision, self._bench.document.graph
        self._show([finding for finding in picture.answer or () if finding.key is None or finding.key in graph])

    def _show(self, found: list[Finding]) -> None:
        if found == self.found:
            return
        self.found, by_node = found, dict[str, list[str]]()
        for finding in found:
            by_node.setdefault(finding.key or "", []).append(finding.message)
        self._bench.canvas.set_findings(by_node)
        if dock := self._bench.window.findChild(QDockWidget, "findings"):
            dock.setWindowTitle(f"Findings ({len(found)})" if found else "Findings")
        self.changed.emit()


class FindingsPanel(QScrollArea):
    def __init__(self, findings: Findings) -> None:
        super().__init__(widgetResizable=True)
        self._findings = findings
        self._listed: object = None
        self.labels: list[QLabel] = []
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setBackgroundRole(self.palette().ColorRole.Base)
        findings.changed.connect(self._refresh)
        theme.events().changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        """The figures in a sentence change as it trains, which must not take a button from under the pointer."""
        found = self._findings.found
        listed = [(finding.code, finding.key, finding.fix and finding.fix.title) for finding in found], theme.theme()
        if listed != self._listed:
            self._listed = listed
            self._build(found)
        for label, finding in zip(self.labels, found, strict=True):
            label.setText(finding.message)

    def _build(self, found: list[Finding]) -> None:
        page, colors = QWidget(), theme.theme()
        column = QVBoxLayout(page)
        column.setContentsMargins(2, 4, 2, 4)
        self.labels = [plain_label(tone="") for _ in found]
        for place, (finding, label) in enumerate(zip(found, self.labels, strict=True)):
            mark = QLabel()
            color = colors.error if finding.code == "diverged" else colors.warning
            mark.setPixmap(theme.icon("alert-outline", color).pixmap(18))
            row = bar(mark, label, stretching=[label])
            if finding.fix:
                row.addWidget(button(finding.fix.title, "Edit ▸ Undo takes it back", partial(self._fix, place)))
            if finding.key:
                row.addWidget(button("Show", "Select the node", partial(self._findings.point_at, finding.key)))
            column.addLayout(row)
        if found:
            column.addStretch()
        else:
            column.addWidget(empty := plain_label(NOTHING))
            empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        if old := self.takeWidget():
            old.deleteLater()
        self.setWidget(page)

    def _fix(self, place: int) -> None:
        if fix := self._findings.found[place].fix:
            self._findings.fix(fix)


def install(bench: Workbench) -> None:
    bench.docks.add(Panel("findings", "Findings", "bottom", partial(FindingsPanel, Findings(bench))))

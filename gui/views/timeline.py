"""Going back to an earlier moment or run, and the slider for it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, QSignalBlocker, Qt
from PySide6.QtWidgets import QLabel, QSlider, QWidget

from engine.graph.document import Graph
from engine.graph.meaning import network_meaning
from engine.insight.timeline import GraphQuery, Timeline, TimelineQuery, changes
from engine.live.messages import Picture, Rewind
from gui.views.controls import bar
from gui.widgets import having
from gui.workbench import Workbench

END = 1 << 62
NOTCHES = 1000
FORKS = "Training from here forks the run."


class Traveller(QObject):
    """One journey at a time, since each may end in an edit. Of those asked for meanwhile, the last is made."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.window)
        self._link, self._document, self._say = bench.link, bench.document, bench.say
        self._ticket: int | None = None
        self._wanted: Rewind | None = None
        bench.document.loaded.connect(self._give_up)

    @property
    def busy(self) -> bool:
        return self._ticket is not None

    def go(self, run: int, step: int = END) -> None:
        self._wanted = Rewind("rewind", run, step)
        if not self.busy:
            self._set_off()

    def _set_off(self) -> None:
        wanted, self._wanted, self._ticket = self._wanted, None, None
        if wanted:
            self._link.send(wanted)
            self._ticket = self._link.ask(GraphQuery(), self._arrived, self._failed)

    def _arrived(self, graph: Graph) -> None:
        """The canvas takes that time's graph, but keeps today's notes and, if the nodes are the same, places."""
        today = self._document.graph
        if changes(today, graph):
            same_nodes = network_meaning(today).keys() == network_meaning(graph).keys()
            for node in graph.nodes():
                if node.type == "note":
                    graph.remove(node.key)
                elif same_nodes:
                    graph.put(replace(node, position=today[node.key].position))
            for node in today.nodes():
                if node.type == "note" and node.key not in graph and graph.named(node.id) is None:
                    graph.put(node)
            graph.groups = tuple(group for group in graph.groups if all(key in graph for key in group.members))
            with self._document.macro("Go back to an earlier network", "time travel"):
                self._document.replace_network(graph, "")
        self._set_off()

    def _failed(self, reason: str) -> None:
        self._say(reason)
        self._give_up()

    def _give_up(self) -> None:
        if self._ticket is not None:
            self._link.cancel(self._ticket)
        self._wanted = self._ticket = None


def _notches(timeline: Timeline) -> np.ndarray:
    """Where each moment stands on the slider. A run that was opened from a file starts late."""
    since = np.array(timeline.epochs) - timeline.epochs[0]
    return since * NOTCHES / (since[-1] or 1)


class TimelineBar(QWidget):
    """The slider runs evenly through the epochs, and settles on the nearest kept moment."""

    def __init__(self, bench: Workbench, traveller: Traveller) -> None:
        super().__init__()
        self._link, self._traveller = bench.link, traveller
        self.timeline: Timeline | None = None
        self.slider = having(QSlider(Qt.Orientation.Horizontal), focusPolicy=Qt.FocusPolicy.NoFocus, enabled=False)
        having(self.slider, maximum=NOTCHES, pageStep=NOTCHES // 10, singleStep=NOTCHES // 60)
        self.slider.setToolTip("Drag to go back through the run. Ctrl+[ and Ctrl+] move by one kept moment.")
        self.label = QLabel()
        self.label.setProperty("tone", "muted")
        self.label.setFixedWidth(self.label.fontMetrics().horizontalAdvance(f"Epoch 00,000.0. {FORKS}"))
        row = bar(self.slider, self.label, stretching=[self.slider])
        row.setContentsMargins(12, 0, 8, 3)
        self.setLayout(row)
        self.slider.valueChanged.connect(self._scrub)

    def set_watching(self, watching: bool) -> None:
        self._link.watch("timeline", TimelineQuery(), self._receive) if watching else self._link.unwatch("timeline")

    def step(self, moments: int) -> None:
        if self.timeline:
            self._go(min(max(0, self.timeline.place + moments), len(self.timeline.steps) - 1))
            self._show()

    def _receive(self, picture: Picture) -> None:
        if not (self.slider.isSliderDown() or self._traveller.busy):
            self.timeline = picture.answer
            self.slider.setEnabled(self.timeline is not None)
            self.label.setText(picture.excuse or self._words())
            self._show()

    def _show(self) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(_notches(self.timeline)[self.timeline.place]) if self.timeline else 0)

    def _words(self) -> str:
        assert self.timeline is not None
        if self.timeline.place == len(self.timeline.steps) - 1:
            return f"Run {self.timeline.run}. Drag to go back in time."
        epoch = self.timeline.epochs[self.timeline.place]
        return f"Epoch {epoch:,.{2 if epoch < 10 else 1}f}. {FORKS}"

    def _scrub(self, notch: int) -> None:
        if self.timeline:
            self._go(int(np.abs(_notches(self.timeline) - notch).argmin()))

    def _go(self, place: int) -> None:
        if (timeline := self.timeline) and place != timeline.place:
            self.timeline = replace(timeline, place=place)
            self.label.setText(self._words())
            self._traveller.go(timeline.run, END if place == len(timeline.steps) - 1 else timeline.steps[place])

"""A bar above the canvas that offers what the graph's data lacks: its file, its download, its target or a new run."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFrame

from engine.data.builtin import BUILTIN
from engine.data.formats.download import absent, is_downloaded
from engine.live.messages import Control
from engine.nodes.ends import Input
from gui import theme
from gui.data.job import Job
from gui.data.opening import ask_path, edit_columns
from gui.widgets import Text, beside, button, column
from gui.workbench import Workbench

Offer = tuple[str, str, Callable[[], None]]
"""A sentence, a button's title, and what the button does."""


class OfferBar(QFrame):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.setObjectName("offer")
        self._bench, self.job = bench, Job(bench.link)
        self._offer: Offer | None = None
        self._failure, self._state = "", (False, False)
        self._tried: dict[str, Path] = {}
        """The files that have been chosen in place of lost ones, until the run goes on."""
        self.text, self.action = Text(), button("", self._act, primary=True)
        column(self, beside(self.text, self.action, grow=0), self.job, margin=7)
        self.job.cancelled.connect(self.refresh)
        bench.link.data_changed.connect(self.refresh)
        bench.link.status_changed.connect(self._follow_status)
        bench.document.loaded.connect(self._tried.clear)
        bench.document.analysis_changed.connect(self.refresh)
        theme.events().changed.connect(self._restyle)
        self._restyle()
        self.hide()

    def _restyle(self) -> None:
        colors = theme.theme()
        self.setStyleSheet(f"#offer {{ background: {theme.mix(colors.background, colors.accent, 0.14).name()}; }}")

    def _follow_status(self) -> None:
        status = self._bench.link.status
        was, self._state = self._state, (status.outdated, bool(status.problems))
        if status.training:
            self._tried.clear()
        if was != self._state:
            self.refresh()

    def refresh(self) -> None:
        offer = self._find_offer()
        if not (offer and self._offer and offer[0] == self._offer[0]):
            self._failure = ""
            self.job.stop()
        self._offer = offer
        if offer:
            self.text.say(self._failure or offer[0])
            self.action.setText(offer[1])
            self.action.setEnabled(not self.job.running)
        self.setVisible(offer is not None)

    def _find_offer(self) -> Offer | None:
        link, node = self._bench.link, self._bench.document.graph.input()
        data, encoder = node.checked if node else None, link.data.encoder
        if not isinstance(data, Input):
            return None
        if link.status.outdated and (lost := self._tried.get(data.source)):
            text = f"{Path(data.source).name} is not the {lost.name} that the model knows. Space trains anew on it."
            return text, "Find it…", partial(self._find, "source", lost)
        if link.status.outdated:
            return link.status.waiting or "", "Train anew", partial(link.send, Control("train"))
        loaded = any(link.data.rows)
        if builtin := BUILTIN.get(data.source):
            if builtin.kind == "download" and not is_downloaded(data.source):
                return f"{absent(data.source)}. {builtin.description}", "Download", partial(self._download, data.source)
            return None
        for name, path in ("source", data.source), ("test_source", data.test_source):
            if not loaded and path and path not in BUILTIN and not os.path.exists(path):  # noqa: PTH110
                return f"There is no data at {path}.", "Find it…", partial(self._find, name, Path(path))
            if path and not loaded and (lost := self._tried.get(path)) and link.status.problems:
                text = f"{Path(path).name} does not fit in place of {lost.name}."
                return text, "Find it…", partial(self._find, name, lost)
        table = (
            loaded and encoder and encoder.pixels is None and Path(data.source).suffix.lower() not in (".npz", ".npy")
        )
        wired = node and any(wire.source[1] == "y" for wire in self._bench.document.graph.wires_from(node.key))
        if encoder and table and wired and encoder.outputs and not data.target:
            text = f"Which column is to be predicted? Until you say, it is the last, “{encoder.outputs[0].name}”."
            return text, "Choose the target…", partial(edit_columns, self._bench)
        return None

    def _act(self) -> None:
        if self._offer:
            self._offer[2]()

    def _find(self, setting: str, lost: Path) -> None:
        """Only the path changes, so the choices of columns and the trained weights carry over."""
        document, found = self._bench.document, ask_path(self._bench, f"Find {lost.name}", folder=not lost.suffix)
        if found and (node := document.graph.input()):
            changes, test = {setting: str(found)}, Path(node.settings.get("test_source") or "")
            if setting == "source" and test.parent == lost.parent and found.with_name(test.name).exists():
                changes["test_source"] = str(found.with_name(test.name))
            self._tried[str(found)] = lost
            document.set_settings([node.key], changes)
            self._bench.link.send(Control("reload"))

    def _download(self, name: str) -> None:
        from engine.insight.data_queries import Download

        self._failure = ""
        self.job.start("Downloading", Download(name), self._downloaded, self._fail)
        self.refresh()

    def _downloaded(self, _answer: None) -> None:
        self._bench.link.send(Control("reload"))
        self.refresh()

    def _fail(self, reason: str) -> None:
        self._failure = reason
        self.refresh()

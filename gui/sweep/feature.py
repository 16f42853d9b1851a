"""Adds "Try several values" to the Train menu and to each setting's menu, and the Sweep panel."""

from functools import partial
from typing import TYPE_CHECKING, cast

from PySide6.QtWidgets import QMenu, QWidget

from engine.sweep.request import SWEEP_ENTRY, refusal
from gui.actions import Action
from gui.workbench import Panel, Workbench

if TYPE_CHECKING:
    from gui.sweep.panel import SweepPanel

TITLE = "Try several values…"


def install(bench: Workbench) -> None:
    def build() -> QWidget:
        from gui.sweep.panel import SweepPanel

        return SweepPanel(bench)

    def set_up(owner: str | None = None, setting: str | None = None) -> None:
        cast("SweepPanel", bench.docks.widget("sweep")).set_up(owner, setting)

    def offer(menu: QMenu, key: str | None, setting: str) -> None:
        graph = bench.document.graph
        owner = "training" if key is None else graph[key].id
        action = menu.addAction(TITLE, partial(set_up, owner, setting))
        action.setEnabled(refusal(graph, owner, setting) is None)

    def meet(name: str, widget: QWidget) -> None:
        if name == "inspector":
            widget.row_menu.connect(offer)  # type: ignore[attr-defined]

    def follow_document() -> None:
        """A graph that has a sweep saved with it gets the tab."""
        if has_sweep := SWEEP_ENTRY in bench.document.graph.extra:
            bench.docks.show("sweep")
        if has_sweep or bench.docks.on_screen("sweep"):
            bench.docks.show("errors")

    bench.document.loaded.connect(follow_document)
    bench.docks.built.connect(meet)
    bench.canvas.row_menu.connect(offer)
    bench.docks.add(Panel("sweep", "Sweep", "bottom", build, shown=False), remembered=False)
    bench.add_actions([Action(TITLE, "Train", set_up, 20, "Ctrl+Shift+T", "chart-bell-curve-cumulative")])

"""Adds the Inside, Results and Debugger panels. Each is imported when it is first seen."""

from functools import partial

from PySide6.QtWidgets import QWidget

from gui.actions import Action
from gui.workbench import Panel, Workbench


def install(bench: Workbench) -> None:
    def inside() -> QWidget:
        from gui.views.inside import InsidePanel

        return InsidePanel(bench)

    def results() -> QWidget:
        from gui.views.results import ResultsPanel

        return ResultsPanel(bench)

    def debugger() -> QWidget:
        from gui.views.debugger import DebuggerPanel

        return DebuggerPanel(bench)

    def debug(steps: int) -> None:
        """The first press only brings the debugger up."""
        seen = bench.docks.on_screen("debugger")
        bench.docks.show("debugger").step(steps * seen)  # type: ignore[attr-defined]

    bench.docks.add(Panel("inside", "Inside", "plots", inside))
    bench.docks.add(Panel("results", "Results", "plots", results))
    bench.docks.add(Panel("debugger", "Debugger", "bottom", debugger))
    bench.add_actions(
        [
            Action("Debugger: next step", "Train", partial(debug, 1), 20, "F8", "debug-step-into"),
            Action("Debugger: step back", "Train", partial(debug, -1), 20, "Shift+F8"),
        ]
    )

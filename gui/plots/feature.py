"""Adds the Boundary and Errors panels. pyqtgraph is imported when the first is built."""

from PySide6.QtWidgets import QWidget

from gui.workbench import Panel, Workbench


def install(bench: Workbench) -> None:
    def boundary() -> QWidget:
        from gui.plots.boundary import BoundaryPanel

        return BoundaryPanel(bench.link)

    def errors() -> QWidget:
        from gui.plots.curves import CurvesPanel

        return CurvesPanel(bench.link)

    bench.docks.add(Panel("boundary", "Boundary", "plots", boundary))
    bench.docks.add(Panel("errors", "Errors", "bottom", errors))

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

    gave_way = False

    def follow_data() -> None:
        """Images have no boundary, so their results take its place until the data is points again."""
        nonlocal gave_way
        if encoder := bench.link.data.encoder:
            images = len(encoder.schema.x_shape) > 1
            if bench.docks.on_screen("boundary") if images else gave_way and bench.docks.on_screen("results"):
                gave_way = images
                bench.docks.show("results" if images else "boundary")

    bench.link.data_changed.connect(follow_data)
    bench.docks.add(Panel("boundary", "Boundary", "plots", boundary))
    bench.docks.add(Panel("errors", "Errors", "bottom", errors))

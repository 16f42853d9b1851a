"""A graph with its model's plots below it, drawn with no window."""

import contextlib
from pathlib import Path

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QApplication

from engine.errors import UserError
from engine.graph.analysis import Analysis
from engine.graph.document import Graph
from engine.insight.boundary import grid_of, points, response
from engine.insight.curves import curves_of
from engine.insight.plane import plane_of
from engine.ir.schema import Schema
from engine.training.run import Run
from engine.training.state import RunState
from gui import theme
from gui.canvas.figure import GraphFigure, save_picture
from gui.plots import export
from gui.plots.boundary_plot import BoundaryPlot
from gui.plots.curves import HistoryPlot
from gui.plots.plot import Plot

SIDE = 340


def _plots(graph: Graph, state: RunState | None, run: Run | None) -> list[Plot]:
    plots: list[Plot] = []
    analysis = Analysis(graph, state.encoder.schema if state else None)
    if state and state.progress.history.points and not analysis.blockers:
        for measure in ("loss", "error"):
            plots.append(history := HistoryPlot(measure))
            history.show_curves(curves_of(analysis, state.progress))
    with contextlib.suppress(UserError):  # Images have no boundary.
        if run:
            plane, boundary = plane_of(run.dataset), BoundaryPlot()
            boundary.show_points(points(run.dataset, plane))
            boundary.show_response(response(run, plane, grid_of(plane)))
            plots.append(boundary)
    return plots


def save_sheet(path: Path, graph: Graph, schema: Schema | None, state: RunState | None, run: Run | None) -> None:
    app = QApplication([])
    theme.install(app)
    theme.set_mode("light")
    figure, plots = GraphFigure(graph, schema), _plots(graph, state, run)
    width, top = max(figure.size.width(), SIDE * len(plots)), figure.size.height()
    for plot in plots:
        plot.resize(SIDE, SIDE)
        plot.show()
        plot.grab()  # An axis finds its width by being drawn.
    app.processEvents()

    def draw(painter: QPainter, _page: QRectF) -> None:
        figure.draw(painter, QRectF(0, 0, width, top))
        for place, plot in enumerate(plots):
            export.draw(plot, painter, QRectF((width - SIDE * len(plots)) / 2 + SIDE * place, top, SIDE, SIDE))

    save_picture(path, QSizeF(width, top + SIDE * bool(plots)), draw)

import csv
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PySide6.QtGui import QImage
from PySide6.QtSvg import QSvgRenderer

from engine.graph.file import read_graph
from engine.insight.boundary import PointsQuery, grid_of, points, response
from engine.insight.curves import Curves, CurvesQuery
from engine.insight.plane import plane_of
from engine.paths import GRAPHS, ROOT
from gui import theme
from gui.plots.boundary_plot import BoundaryPlot, shaded
from gui.plots.curves import MOST_POINTS, thinned
from gui.plots.ranges import log_ticks
from tests.support.commands import result
from tests.support.nets import affine, chain, start
from tests.support.windows import PATIENCE_MS, settle


@pytest.fixture
def plot(qtbot):
    """The second class's log-odds is x1 − 2·x2."""
    run = start(chain({"line": affine(weight=[1, -2]), "loss": "logistic_loss"}, data={"source": "moons"}))
    plane, plot = plane_of(run.dataset), BoundaryPlot()
    qtbot.addWidget(plot)
    plot.resize(300, 300)
    plot.show()
    plot.show_points(points(run.dataset, plane))
    plot.show_response(response(run, plane, grid_of(plane)))
    plot.grab()  # An axis finds its width by being drawn.
    qtbot.wait(20)
    return plot


def test_the_exported_boundary_is_the_models_formula(plot, tmp_path):
    plot.save(tmp_path / "boundary.csv")
    with (tmp_path / "boundary.csv").open() as file:
        header, *rows = csv.reader(file)
    x1, x2, _, second = np.array(rows, float).T
    assert header == ["x1", "x2", "probability_0", "probability_1"]
    np.testing.assert_allclose(second, 1 / (1 + np.exp(2 * x2 - x1)), atol=1e-5)


def test_the_picture_is_the_right_way_round(plot, tmp_path):
    plot.save(tmp_path / "boundary.png")
    plot.save(tmp_path / "boundary.svg")
    picture = QImage(str(tmp_path / "boundary.png")).scaled(300, 300)
    area = plot.getViewBox().sceneBoundingRect().toRect().adjusted(8, 8, -8, -8)
    top_left, bottom_right = picture.pixelColor(area.topLeft()), picture.pixelColor(area.bottomRight())
    assert top_left.red() > top_left.blue() and bottom_right.blue() > bottom_right.red()
    assert plot.read_out(3, -1).splitlines()[2] == "1: 99%"
    assert QSvgRenderer(str(tmp_path / "boundary.svg")).isValid()


def test_a_line_that_is_given_new_points_repaints_all_that_it_crosses(qtbot, plot):
    line = plot.line()
    for reach in (1.0, 50.0):
        plot.frame((-reach, reach), (-reach, reach))
        line.trace(ends := np.array([-reach, reach]), ends, plot.pen(theme.theme().text))
        plot.grab()
        assert line.boundingRect().contains(0.9 * reach, 0.9 * reach)


def test_shading_deepens_with_confidence(qapp):
    background = np.array(theme.theme().background.getRgb()[:3])
    depth = np.abs(shaded(np.array([[[0.5, 0.5], [0.7, 0.3], [1, 0]]]))[0] - background).sum(axis=1)
    assert depth[0] < depth[1] < depth[2]


def test_a_logarithmic_axis_has_a_few_round_numbers_at_their_logarithms():
    assert log_ticks(-1, 0) == [(pytest.approx(np.log10(value)), f"{value:g}") for value in (0.1, 0.2, 0.5, 1)]
    assert len(log_ticks(-30, 320)) <= 7


def test_a_thinned_curve_keeps_its_spikes_and_ends():
    values = np.ones(5000)
    values[1234], values[-1] = 9, 0.5
    x, y = thinned(np.arange(5000.0), values)
    assert len(x) <= MOST_POINTS + 2 and y[x == 1234] == 9 and (x[0], y[-1]) == (0, 0.5)


def test_results_stand_in_for_the_boundary_while_the_data_is_images(qtbot, window):
    window.files.adopt(read_graph(GRAPHS / "spiral.gradwire"))
    for source, panel in (("digits", "results"), ("moons", "boundary")):
        window.document.set_settings(["data"], {"source": source})
        settle(qtbot, window)
        assert window.docks.on_screen(panel)


def test_a_panel_says_nothing_of_the_earlier_document_while_the_next_one_loads(qtbot, window):
    panel = window.docks.show("boundary")
    for _ in range(2):
        window.files.adopt(read_graph(GRAPHS / "spiral.gradwire"))
        assert panel.excuse.text() == "Loading…"
        qtbot.waitUntil(panel.plot.isVisible, timeout=PATIENCE_MS)


def test_render_draws_a_models_plots_below_its_graph_with_no_display(tmp_path):
    model = tmp_path / "net.safetensors"
    result("train", GRAPHS / "spiral.gradwire", "--epochs", 3, "--out", model)
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "QT_QPA_PLATFORM")}
    for file, out in ((GRAPHS / "spiral.gradwire", "graph.png"), (model, "model.png")):
        subprocess.run(
            [sys.executable, ROOT / "main.py", "render", file, "--out", tmp_path / out], env=environment, check=True
        )
    assert QImage(str(tmp_path / "model.png")).height() > QImage(str(tmp_path / "graph.png")).height() + 600


def test_a_panel_that_changes_its_view_is_not_shown_the_old_ones_answer(qtbot, window):
    window.files.adopt(read_graph(GRAPHS / "spiral.gradwire"))
    settle(qtbot, window)
    shown = []
    window.link.watch("probe", PointsQuery(), shown.append)
    time.sleep(0.2)  # The answer arrives, and waits unread.
    window.link.watch("probe", CurvesQuery(), shown.append)
    window.link.poll()
    qtbot.waitUntil(lambda: bool(shown))
    assert isinstance(shown[0].answer, Curves)

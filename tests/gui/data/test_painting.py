import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from gui.data.painting import SEND_MS, Brush
from tests.support.nets import affine, chain
from tests.support.panels import LEFT, click, load, pick, stroke, type_into
from tests.support.windows import settle


def brush_on(qtbot, window, data, loss="softmax_loss"):
    load(qtbot, window, chain({"scores": affine(), "loss": loss}, data=data, epochs=10**8))
    panel = window.docks.show("boundary")
    brush = panel.findChild(Brush)
    qtbot.waitUntil(brush.toggle.isVisible)
    click(brush.toggle)
    qtbot.waitUntil(lambda: brush._erasable is not None)
    qtbot.wait(30)
    return brush, panel.plot


def draw(plot, places, button=LEFT, between=lambda: None):
    points = [plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(*place))) for place in places]
    stroke(plot.viewport(), points, button, between)


def written(window, name):
    return window.document.graph["data"].settings.get(name, [])


def test_a_stroke_joins_the_running_training_and_is_one_undo_step(qtbot, app):
    brush, plot = brush_on(qtbot, app, {"source": "blobs", "classes": 3})
    before, seen = app.link.data.rows, []
    app.train_bar.control("train")
    qtbot.waitUntil(lambda: app.link.status.trained)
    run = app.link.status.run
    pick(brush.classes, "class 2")
    middle = plot.points.plane.extent.mean(axis=1)

    def rest():
        qtbot.wait(2 * SEND_MS)
        seen.append(len(written(app, "painted")))

    draw(plot, [middle + np.array([step, 0]) for step in (-1, 0, 1)], between=rest)
    painted = written(app, "painted")
    assert 0 < seen[0] < len(painted), "points arrive while the button is down"
    assert {point[2] for point in painted} == {"2"}
    np.testing.assert_allclose(painted[0][:2], middle - np.array([1, 0]), atol=0.06)
    qtbot.waitUntil(lambda: app.link.data.rows == (before[0] + len(painted), *before[1:]))
    assert (app.link.status.training, app.link.status.run, app.document.undo_stack.count()) == (True, run, 1)
    app.document.undo_stack.undo()
    assert not written(app, "painted")


def test_the_eraser_takes_what_is_under_it_and_restore_brings_it_back(qtbot, app):
    brush, plot = brush_on(qtbot, app, {"source": "xor", "samples": 12})
    before, spot = app.link.data.rows, plot.points.splits["validation"][0][0]
    draw(plot, [spot])
    settle(qtbot, app)
    assert len(written(app, "painted")) == 1
    draw(plot, [spot], Qt.MouseButton.RightButton)
    settle(qtbot, app)
    assert not written(app, "painted") and app.link.data.rows[1] < before[1]
    qtbot.waitUntil(lambda: spot.tolist() not in plot.points.splits["validation"][0].tolist())
    click(brush.clear)
    settle(qtbot, app)
    assert app.link.data.rows == before


def test_values_are_painted_in_the_user_s_units_and_wide_tables_not_at_all(qtbot, app, tmp_path):
    (path := tmp_path / "line.csv").write_text("\n".join(["x,y", *(f"{100 + n},{5000 + 30 * n}" for n in range(50))]))
    brush, plot = brush_on(qtbot, app, {"source": str(path), "target": "y"}, "squared_loss")
    draw(plot, [(110, 6000)])
    np.testing.assert_allclose(written(app, "painted"), [[110, 6000]], rtol=3e-3)
    load(qtbot, app, chain({"scores": affine(), "loss": "softmax_loss"}, data={"source": "iris"}))
    qtbot.waitUntil(lambda: not brush.toggle.isVisible())
    draw(plot, [(0, 0)])
    assert not app.document.undo_stack.count()


@pytest.mark.parametrize("unit", [1e-6, 1e4])
def test_a_surfaces_brush_starts_among_the_targets_values(unit, qtbot, app, tmp_path):
    rows = (f"{n % 7},{n // 7},{(30 + n * 0.37) * unit}" for n in range(49))
    (path := tmp_path / "surface.csv").write_text("\n".join(["a,b,y", *rows]))
    brush, plot = brush_on(qtbot, app, {"source": str(path), "target": "y"}, "squared_loss")
    draw(plot, [(3, 3)])
    assert written(app, "painted")[0][2] == pytest.approx(39 * unit, rel=0.05)
    brush.value.setValue(0)
    draw(plot, [(2, 2)])
    qtbot.waitUntil(lambda: plot.key.entries[-2].name == "0")


@pytest.mark.parametrize("loss", ["softmax_loss", "logistic_loss"])
def test_a_new_class_is_painted_into_the_running_training_and_can_be_undone(qtbot, app, loss):
    brush, plot = brush_on(qtbot, app, {"source": "xor"}, loss)
    app.train_bar.control("train")
    qtbot.waitUntil(lambda: app.link.status.trained)
    run = app.link.status.run
    pick(brush.classes, "New class")
    type_into(brush.new_class, "island")
    draw(plot, [(-1, 1), (1, 1)])
    assert {point[2] for point in written(app, "painted")} == {"island"}
    qtbot.waitUntil(lambda: brush.classes.currentText() == "class island")
    assert app.link.data.encoder.schema.classes == ("0", "1", "island") and not brush.new_class.isVisible()
    app.document.undo_stack.undo()
    qtbot.waitUntil(lambda: app.link.data.encoder.schema.classes == ("0", "1"))
    step = app.link.status.step
    qtbot.waitUntil(lambda: app.link.status.step > step)
    assert (app.link.status.training, app.link.status.run) == (True, run)


def test_among_many_rows_painted_points_all_show_and_hidden_rows_are_erased_too(qtbot, app):
    _, plot = brush_on(qtbot, app, {"source": "xor", "samples": 40_000, "noise": 0})
    draw(plot, [(2, 2)], Qt.MouseButton.RightButton)
    settle(qtbot, app)
    qtbot.waitUntil(lambda: np.hypot(*(plot.points.splits["training"][0] - 2).T).min() > 0.2)
    assert len(written(app, "erased")) > 50
    draw(plot, [(-3, 1), (-1, 1)])
    settle(qtbot, app)
    painted = np.array([point[:2] for point in written(app, "painted")])
    assert len(painted) > 3
    qtbot.waitUntil(lambda: np.allclose(plot.points.splits["training"][0][-len(painted) :], painted, atol=1e-3))

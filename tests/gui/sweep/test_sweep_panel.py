"""Sweeps in a whole window, with their real processes."""

import csv

import psutil
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from engine.graph.file import read_graph
from engine.live.messages import Control
from gui.sweep.feature import TITLE
from tests.support.commands import saved
from tests.support.sweeps import classifier, cubic, gone, polynomial, swept, workers_of, write_table
from tests.support.windows import PATIENCE_MS, answer_next, name_next_file, settle

CURVE = {"source": "curve", "samples": 40}


def click(button):
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def menu_of(window, key, setting):
    window.docks.widget("inspector").row_menu.emit(menu := QMenu(window), key, setting)
    return next(action for action in menu.actions() if action.text() == TITLE)


def set_up(window, graph, key, setting, values):
    window.files.adopt(graph)
    menu_of(window, key, setting).trigger()
    panel = window.docks.widget("sweep")
    QTest.keyClicks(panel.dialog.editors[0].values, values)
    return panel


def finish(qtbot, panel):
    click(panel.dialog.start)
    assert panel.runner.running
    qtbot.waitUntil(lambda: not panel.runner.running, timeout=PATIENCE_MS)


def column(panel, number):
    model = panel.table.model()
    return [model.index(row, number).data() for row in range(model.rowCount())]


def test_a_sweep_from_a_settings_menu_is_shown_exported_and_applied(qtbot, window, tmp_path):
    panel = set_up(window, polynomial(CURVE), "poly", "degree", "1, 10, 5, 0")
    assert not window.docks.on_screen("sweep")
    finish(qtbot, panel)
    expected = swept(polynomial(CURVE), "poly.degree=1,10,5,0")
    assert repr([row.validation for row in panel.runner.table.rows]) == repr([r.validation for r in expected.rows])
    assert window.docks.on_screen("sweep") and window.width() == 1366 and panel.plot.height() > 200
    assert column(panel, 1)[3] == "failed"
    assert panel.table.model().headerData(4, Qt.Orientation.Horizontal) == "validation\nRMS error"
    assert float(column(panel, 4)[0]) ** 2 == pytest.approx(expected.rows[0].validation["mse"], rel=2e-3)
    panel.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
    assert column(panel, 0) == ["0", "1", "5", "10", "constant", "linear"]
    assert "validation" in panel.plot.read_out(2, 0) and "= 5" in panel.plot.read_out(2, 0)
    panel.plot.show_table(panel.runner.table, panel.measure.itemData(1))
    assert panel.measure.itemText(1) == "RMS error"
    assert f"validation {column(panel, 4)[2]} ± " in panel.plot.read_out(2, 0)

    panel.views.setCurrentIndex(1)
    qtbot.waitUntil(lambda: panel.fits.drawn)
    pictures = [panel.fits.item(place).icon().pixmap(100).toImage() for place in range(3)]
    assert pictures[0] != pictures[1] != pictures[2]

    name_next_file(tmp_path / "out.csv")
    click(panel.export)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert float(rows[2]["validation_loss"]) == pytest.approx(expected.rows[2].validation["loss"])

    window.link.send(Control("train"))
    settle(qtbot, window)
    earlier_run = window.link.status.run
    window.document.rename("poly", "powers")
    click(panel.apply)
    settle(qtbot, window)
    node = window.document.graph["poly"]
    assert (node.id, node.settings["degree"]) == ("powers", expected.best.candidate.settings["poly.degree"])
    assert window.link.data.rows == (40, 0, 0) and window.link.status.trained
    window.document.undo_stack.undo()
    settle(qtbot, window)
    assert "degree" not in window.document.graph["poly"].settings
    assert window.link.status.run == earlier_run and window.link.status.trained

    window.document.set_training({"l2": 0.5})
    panel.table.choose(0)
    asked = answer_next("Replace it with the candidate")
    click(panel.apply)
    assert "has changed" in asked[0] and window.document.graph["poly"].settings["degree"] == 1
    assert "l2" not in window.document.graph.training


def test_a_range_and_another_file_make_a_heat_map(qtbot, window, tmp_path):
    data = {"source": "moons", "samples": 80, "validation": 0}
    panel = set_up(window, classifier(data), None, "learning_rate", "0,01")
    window.link.send(Control("epoch"))
    dialog, editor = panel.dialog, panel.dialog.editors[0]
    assert not dialog.start.isEnabled() and "with a point" in dialog.summary.text()
    editor.form.setCurrentIndex(2)
    editor.low.setText("0.001")
    editor.high.setText("0.1")
    editor.steps.setValue(3)
    dialog.scoring.setCurrentIndex(1)
    dialog.add_files([saved(classifier(epochs=200), tmp_path / "<b>long.gradwire")])
    assert dialog.summary.text().startswith("6 candidates, 6 trials")
    finish(qtbot, panel)
    assert panel.plot.titles == ("file", "training.learning_rate")
    assert panel.plot.cells[1, 1].candidate.settings == {"file": "<b>long.gradwire", "training.learning_rate": 0.01}
    panel.measure.setCurrentIndex(1)
    panel.measure.activated.emit(1)
    assert panel.plot.key.entries[0].name == "validation error rate"
    settle(qtbot, window)
    asked = answer_next("Retrain")
    click(panel.apply)
    assert "trained weights" in asked[0] and window.document.graph.training["epochs"] == 200
    assert not menu_of(window, "data", "split_seed").isEnabled()


@pytest.mark.parametrize("ending", ["cancel", "close", "crash"])
def test_training_goes_on_beside_a_sweep_which_ends_with_all_its_processes(qtbot, window, ending):
    panel = set_up(window, classifier(epochs=10**6), None, "epochs", "2, 1000000000")
    window.link.send(Control("train"))
    click(panel.dialog.start)
    qtbot.waitUntil(lambda: bool(panel.runner.table and panel.runner.table.best), timeout=PATIENCE_MS)
    step = window.link.status.step
    qtbot.waitUntil(lambda: window.link.status.step > step, timeout=PATIENCE_MS)
    processes = [psutil.Process(panel.runner.pid), *workers_of(panel.runner.pid)]
    assert len(processes) > 1
    window.files.may_close = lambda: True
    {"cancel": lambda: click(panel.stop), "close": window.close, "crash": processes[0].kill}[ending]()
    qtbot.waitUntil(lambda: not panel.runner.running and all(map(gone, processes)), timeout=PATIENCE_MS)
    assert column(panel, 1)[1] == "cancelled" and panel.apply.isEnabled()
    assert ("unexpectedly" if ending == "crash" else "cancelled") in panel.remark.text()


def test_the_report_tells_of_the_sweep_only_while_the_graph_is_its_winner(qtbot, window, tmp_path):
    def report():
        settle(qtbot, window)
        (path := tmp_path / "report.html").unlink(missing_ok=True)
        name_next_file(path)
        window.commands["Report as HTML…"].trigger()
        qtbot.waitUntil(path.exists, timeout=PATIENCE_MS)
        return path.read_text()

    panel = set_up(window, polynomial(CURVE), "poly", "degree", "1, 5")
    finish(qtbot, panel)
    click(panel.apply)
    page = report()
    assert "<b>poly.degree = 5</b> (this model)" in page and "2 candidates scored by 5-fold cross-validation" in page
    assert "poly.degree = 1" in page and "constant guess</td>" in page
    window.document.set_settings(["poly"], {"degree": 2})
    assert "cross-validation" not in report()


def test_the_canvas_gets_its_room_back_when_the_sweep_is_out_of_sight(qtbot, window):
    panel = set_up(window, polynomial(CURVE), "poly", "degree", "1, 5")
    height = window.canvas.height()
    finish(qtbot, panel)
    assert window.canvas.height() < height - 50
    window.files.may_close = lambda: True
    window.files.adopt(polynomial(CURVE))
    qtbot.waitUntil(lambda: window.docks.on_screen("errors") and window.canvas.height() == height)


def test_the_next_start_has_neither_an_empty_sweep_nor_its_height(qtbot, window):
    panel = set_up(window, polynomial(CURVE), "poly", "degree", "1, 5")
    height = window.canvas.height()
    finish(qtbot, panel)
    saved_state = window.docks.state()
    window.docks.arrange(saved_state)
    qtbot.waitUntil(lambda: window.docks.on_screen("errors") and window.canvas.height() == height)


def test_a_sweep_is_saved_with_its_graph_and_applies_after_the_folder_has_moved(qtbot, new_window, tmp_path):
    (here := tmp_path / "here").mkdir()
    window, (x, y) = new_window(), cubic()
    graph = polynomial({"source": write_table(here / "rows.csv", x=x, y=y), "target": "y"})
    panel = set_up(window, graph, "poly", "degree", "1, 3, 0")
    finish(qtbot, panel)
    assert window.files.modified and window.files.save_to(here / "net.gradwire") and not window.files.modified
    assert str(tmp_path) not in (here / "net.gradwire").read_text()
    table, shown = panel.runner.table.columns(), column(panel, 1)
    window.files.new()
    assert panel.runner.table is None and not window.files.modified

    window = new_window()
    height = window.canvas.height()
    window.files.open(path := here.rename(tmp_path / "there") / "net.gradwire")
    settle(qtbot, window)
    assert window.docks.on_screen("errors") and window.canvas.height() == height
    panel = window.docks.show("sweep")
    assert panel.runner.table.columns() == table and column(panel, 1) == shown and not window.files.modified
    click(panel.apply)
    settle(qtbot, window)
    assert window.document.graph["poly"].settings["degree"] == 3 and window.link.data.rows == (24, 0, 0)
    assert window.files.save() and window.files.open(path) and panel.choice()[1] == 1
    click(panel.clear)
    assert window.files.save() and "sweep" not in read_graph(path).extra

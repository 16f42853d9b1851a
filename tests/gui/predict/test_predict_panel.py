import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QInputDialog

from engine.data.choosing.facts import facts_of
from engine.data.encoding.encoder import Coding
from engine.graph.suggest import suggest
from engine.paths import ASSETS
from engine.training.model_file import read_model
from gui.predict.inputs import value_text
from tests.support.nets import affine, chain
from tests.support.panels import click, drop, load, stroke, type_into, write_houses
from tests.support.windows import PATIENCE_MS, answer_next, name_next_file, settle, when_shown


def arc(x, y, across, up, start, end):
    turns = np.radians(np.linspace(start, end, 16))
    return list(zip(x + across * np.cos(turns), y - up * np.sin(turns), strict=True))


DIGITS = {
    "0": [arc(0.5, 0.5, 0.3, 0.5, 90, 450)],
    "1": [[(0.55, 0), (0.45, 1)]],
    "2": [[*arc(0.5, 0.25, 0.3, 0.25, 160, -30), (0.15, 1), (0.9, 1)]],
    "3": [[*arc(0.45, 0.24, 0.3, 0.24, 150, -90), *arc(0.45, 0.74, 0.33, 0.26, 90, -150)]],
    "4": [[(0.25, 0), (0.15, 0.55), (0.85, 0.55)], [(0.7, 0), (0.65, 1)]],
    "5": [[(0.85, 0), (0.3, 0), (0.25, 0.42), *arc(0.45, 0.7, 0.33, 0.3, 110, -150)]],
    "6": [[(0.65, 0), (0.35, 0.3), *arc(0.5, 0.74, 0.28, 0.26, 170, 530)]],
    "7": [[(0.15, 0), (0.85, 0), (0.4, 1)]],
    "8": [arc(0.5, 0.23, 0.24, 0.23, 0, 360), arc(0.5, 0.73, 0.27, 0.27, 0, 360)],
    "9": [[*arc(0.48, 0.25, 0.27, 0.25, 0, 360), (0.62, 1)]],
}


def photo_of(strokes):
    """In thin blue ink, off the middle of grainy paper that is lit from one side, with a speck and some desk."""
    paper = np.linspace(150, 230, 900) + np.random.default_rng(0).normal(0, 6, (700, 900))
    photo = Image.fromarray(paper.clip(0, 255).astype(np.uint8)).convert("RGB")
    for points in [*strokes, [(-0.9, 1.5), (-0.89, 1.51)]]:
        ImageDraw.Draw(photo).line([(450 + 300 * x, 80 + 300 * y) for x, y in points], (20, 30, 110), 6)
    ImageDraw.Draw(photo).polygon([(0, 0), (90, 0), (40, 620), (900, 660), (900, 700), (0, 700)], (50, 35, 20))
    return photo


def shown(qtbot, window):
    panel = window.docks.show("predict")
    qtbot.waitUntil(panel.isVisible)
    qtbot.wait(30)
    return panel


@pytest.fixture
def houses(qtbot, app, tmp_path):
    data = {"source": str(write_houses(tmp_path / "houses.csv")), "target": "price"}
    load(qtbot, app, chain({"line": affine(), "loss": "squared_loss"}, data=data, optimizer="normal_equations"), True)
    return shown(qtbot, app)


def test_a_typed_row_is_answered_even_when_the_training_data_is_gone(qtbot, app, houses, tmp_path):
    type_into(houses.form.fields["area"], "big")
    qtbot.waitUntil(lambda: '"area" should be a number' in houses.remark.text())
    assert houses.result.answer is None
    app.files.save_to(tmp_path / "net.gradwire")
    (tmp_path / "houses.csv").unlink()
    app.files.open(tmp_path / "net.safetensors")
    settle(qtbot, app)
    type_into(houses.form.fields["place"], "town")
    type_into(houses.form.fields["area"], "1000")
    qtbot.waitUntil(lambda: houses.result.verdict == "2080")
    assert "far outside" in houses.remark.text()


def test_files_are_predicted_scored_and_reported(qtbot, app, houses, tmp_path):
    (new := tmp_path / "new.csv").write_text("place,id,area,price\ntown,=1+1,30,141\ncountry,b,40,129\n")
    name_next_file(out := tmp_path / "out.csv")
    drop(houses, new)
    qtbot.waitUntil(lambda: "Wrote 2 predictions" in houses.outcome.text())
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert [(row["id"], round(float(row["prediction"]), 4)) for row in rows] == [("'=1+1", 140), ("b", 130)]

    name_next_file(new)
    click(houses.score_many)
    qtbot.waitUntil(lambda: "RMS error 1" in houses.outcome.text())
    name_next_file(report := tmp_path / "report.html")
    app.commands["Report as HTML…"].trigger()
    qtbot.waitUntil(report.exists)
    assert "new.csv" in report.read_text("utf-8") and "Validation" in report.read_text("utf-8")

    new.write_text("place,price\ntown,1\n")
    houses.score_file(new)
    qtbot.waitUntil(lambda: '"area"' in houses.outcome.text())


def test_drawn_digits_of_any_size_and_dropped_images_are_read(qtbot, app, tmp_path):
    graph = suggest({"source": "mnist_5k"}, facts_of({"source": "mnist_5k"}))
    graph.training = {**graph.training, "epochs": 4}
    load(qtbot, app, graph, train=True)
    panel, right = shown(qtbot, app), 0
    for size, corner in (0.85, 0.07), (0.3, 0.6):
        for digit, strokes in DIGITS.items():
            click(panel.clear)
            qtbot.waitUntil(lambda: panel.result.answer is None)
            square = panel.pad.square()
            for points in strokes:
                places = (np.array(points) * size + corner) * square.width()
                stroke(panel.pad, [(square.topLeft() + QPointF(*place)).toPoint() for place in places])
            qtbot.waitUntil(lambda: panel.result.answer is not None, timeout=PATIENCE_MS)
            right += panel.result.verdict == digit
    assert right >= 18, "of 20"

    sample = np.load(ASSETS / "datasets" / "mnist_5k.npz")
    pixels = sample["x"][list(sample["y"]).index(0)].reshape(28, 28)
    Image.fromarray(pixels).resize((112, 112)).convert("RGB").save(tmp_path / "zero.png")
    drop(panel, tmp_path / "zero.png")
    qtbot.waitUntil(lambda: panel.result.verdict == "0")

    click(panel.as_drawing)
    right = 0
    for digit, strokes in DIGITS.items():
        click(panel.clear)
        qtbot.waitUntil(lambda: panel.result.answer is None)
        photo_of(strokes).save(path := tmp_path / f"{digit}.jpg")
        drop(panel, path)
        qtbot.waitUntil(lambda: panel.result.answer is not None, timeout=PATIENCE_MS)
        right += panel.result.verdict == digit
    assert right >= 9, "of 10"


def test_the_commonest_warnings_of_a_file_are_named(qtbot, houses, tmp_path):
    (new := tmp_path / "new.csv").write_text("place,area\ntown,\ncountry,\ntown,40\n")
    name_next_file(tmp_path / "out.csv")
    drop(houses, new)
    qtbot.waitUntil(lambda: "2 with a warning" in houses.outcome.text())
    assert 'In 2 rows, "area" is missing and was filled.' in houses.outcome.text()


def test_a_mean_just_below_zero_starts_its_field_at_plain_zero():
    assert value_text(Coding("x", low=-4, high=4), -0.001) == "0"


def test_a_category_starts_at_its_commonest_value(qtbot, app, tmp_path):
    (path := tmp_path / "teas.csv").write_text("kind,y\n" + "assam,1\nsencha,2\nsencha,3\nyunnan,4\n" * 2)
    load(qtbot, app, chain({"line": affine(), "loss": "squared_loss"}, data={"source": str(path)}))
    assert shown(qtbot, app).form.fields["kind"].text() == "sencha"


def test_the_sheet_and_a_doubtful_number_are_asked_for_and_the_report_keeps_the_answers(qtbot, app, houses, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for title, areas in ("Old", [30, 40, 50]), ("New", ["1,500"]):
        sheet = book.create_sheet(title)
        for row in [["place", "area", "price"], *(["town", area, 3080] for area in areas)]:
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")

    def pick(dialog):
        dialog.setTextValue("New")
        dialog.accept()
        return dialog.comboBoxItems()

    offered, asked = when_shown(QInputDialog, pick), answer_next("1.234 is a decimal, 1,234 is whole")
    houses.score_file(path)
    qtbot.waitUntil(lambda: "book.xlsx, sheet New, 1 row," in houses.outcome.text())
    assert offered == [["Old", "New"]] and '"1,500" in "area"' in asked[0]
    name_next_file(report := tmp_path / "report.html")
    app.commands["Report as HTML…"].trigger()
    qtbot.waitUntil(report.exists)
    assert "sheet New" in report.read_text("utf-8")

    when_shown(QInputDialog, pick), answer_next("1,234 is a decimal, 1.234 is whole")
    name_next_file(out := tmp_path / "out.csv")
    houses.predict_file(path)
    qtbot.waitUntil(lambda: "Wrote 1 prediction to" in houses.outcome.text())
    assert float(next(csv.DictReader(out.read_text().splitlines()))["prediction"]) == pytest.approx(83, abs=1e-3)


def test_a_score_names_the_epoch_that_early_stopping_restored(qtbot, app, tmp_path):
    data = {"source": str(path := write_houses(tmp_path / "houses.csv")), "target": "price"}
    graph = chain({"line": affine(), "loss": "squared_loss"}, data=data, epochs=500, patience=5, learning_rate=0.5)
    load(qtbot, app, graph, train=True)
    app.files.save_to(tmp_path / "net.gradwire")
    progress = read_model(tmp_path / "net.safetensors").state.progress
    assert progress.best_epoch == progress.epoch - 5
    panel = shown(qtbot, app)
    panel.score_file(path)
    qtbot.waitUntil(lambda: panel.scored is not None)
    assert panel.outcome.text().splitlines()[0].endswith(f"weights of epoch {progress.best_epoch}")


def test_fields_have_the_training_file_s_decimal_mark():
    assert value_text(Coding("x", low=1, high=1.5), 1.234, "comma") == "1,234"


def test_loaded_data_is_checked_against_even_after_its_file_has_gone(qtbot, houses, tmp_path):
    lines = (tmp_path / "houses.csv").read_text().splitlines()
    (tmp_path / "houses.csv").unlink()
    (part := tmp_path / "part.csv").write_text("\n".join(lines[:31]))
    houses.score_file(part)
    qtbot.waitUntil(lambda: "of these 30 rows have the same features as a training row" in houses.outcome.text())

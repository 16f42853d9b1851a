import hashlib
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import numpy as np
import pytest
from PIL import Image
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.data.formats import download
from gui.data.offer import OfferBar
from gui.data.preview import PreviewDialog
from gui.data.tables import ROLE, TYPE
from tests.support.nets import affine, chain
from tests.support.panels import LEFT, click, drop, from_menu, load, pick, write_houses
from tests.support.windows import PATIENCE_MS, name_next_file, settle

LINE = {"line": affine(), "loss": "squared_loss"}


def previewed(qtbot):
    """The preview that is open, once it has its answer."""
    qtbot.waitUntil(lambda: isinstance(QApplication.activeModalWidget(), PreviewDialog))
    dialog = QApplication.activeModalWidget()
    qtbot.waitUntil(lambda: not dialog.job.running, timeout=PATIENCE_MS)
    return dialog


def change(qtbot, dialog, row, place, title):
    table = dialog.columns
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, place)).center())
    from_menu(title)
    previewed(qtbot)


def train_suggestion(qtbot, window, way):
    click(way)
    qtbot.waitUntil(lambda: window.link.status.outcome is not None, timeout=PATIENCE_MS)
    return dict(window.document.graph.input().settings)


def test_a_dropped_table_is_previewed_and_then_trains(qtbot, app, tmp_path):
    drop(app, path := write_houses(tmp_path / "houses.csv"))
    dialog = previewed(qtbot)
    assert [(c.name, c.role) for c in dialog.shown.columns] == [
        ("id", "unused"), ("area", "feature"), ("place", "feature"), ("price", "target"),
    ]  # fmt: skip
    assert dialog.task.box.currentText() == "a number" and not len(app.document.graph)
    written = train_suggestion(qtbot, app, dialog.network)
    assert (written["source"], written["target"], app.files.title) == (str(path), "price", "houses")
    assert all(app.link.data.rows) and app.document.graph.training["patience"]
    assert app.link.checkpoint.state.progress.history.table()[-1, 5] < 5, "of prices that spread by 60"


def test_overrides_reach_the_graph_as_one_undo_step(qtbot, app, tmp_path):
    load(qtbot, app, chain(LINE, data={"source": "curve", "validation": 0.2}))
    app.files.open(path := write_houses(tmp_path / "houses.csv"))
    dialog = previewed(qtbot)
    pick(dialog.target.box, "area")
    previewed(qtbot)
    change(qtbot, dialog, 2, ROLE, "Leave out")
    change(qtbot, dialog, 0, TYPE, "Text")
    click(dialog.keep)
    settle(qtbot, app)
    expected = {"source": str(path), "validation": 0.2, "target": "area", "ignore": ["place"], "types": {"id": "text"}}
    assert app.document.graph["data"].settings == expected
    assert app.link.data.encoder.schema.features == ("price",)
    app.document.undo_stack.undo()
    assert app.document.graph["data"].settings == {"source": "curve", "validation": 0.2}


def test_an_ambiguous_file_offers_the_setting_that_settles_it(qtbot, app, tmp_path):
    rows = [f"{day:02}/{month:02}/2024,{day + 31 * month}" for month in range(1, 4) for day in range(1, 12)]
    (path := tmp_path / "days.csv").write_text("\n".join(["day,value", *rows]))
    app.files.open(path)
    dialog = previewed(qtbot)
    assert "two ways" in dialog.problem.text() and not dialog.network.isEnabled()
    assert [name for name, row in dialog.remedy.rows.items() if row.isVisible()] == ["date_order"]
    pick(dialog.remedy.rows["date_order"].editor.box, "day first")
    assert previewed(qtbot).shown.columns[0].summary == "2024-01-01 to 2024-03-11"
    assert train_suggestion(qtbot, app, dialog.linear)["date_order"] == "day_first"


def test_a_broken_file_says_why_and_leaves_the_document_alone(qtbot, app, tmp_path):
    load(qtbot, app, graph := chain(LINE, data={"source": "curve"}))
    (path := tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 nothing")
    app.files.open(path)
    dialog = previewed(qtbot)
    assert "broken.xlsx" in dialog.problem.text()
    assert not any(way.isEnabled() for way in (dialog.keep, dialog.linear, dialog.network))
    dialog.reject()
    assert app.document.graph is graph and not app.document.undo_stack.count()


def test_another_sheet_forgets_the_first_one_s_columns(qtbot, app, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for sheet, names in (book.active, ["a", "b", "c"]), (book.create_sheet("Second"), ["p", "q"]):
        for row in [names, *([n * 0.5, n * n, 3 - n][: len(names)] for n in range(20))]:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    app.files.open(tmp_path / "book.xlsx")
    dialog = previewed(qtbot)
    pick(dialog.sheet.box, "Sheet")
    pick(previewed(qtbot).target.box, "b")
    pick(previewed(qtbot).sheet.box, "Second")
    assert previewed(qtbot).chosen() == {"source": str(tmp_path / "book.xlsx"), "sheet": "Second", "target": "q"}
    dialog.reject()


def test_images_labelled_by_name_are_grouped_by_their_folder(qtbot, app, tmp_path):
    random = np.random.default_rng(0)
    for person, (place, side), shot in product(range(8), enumerate(("left", "right")), range(5)):
        pixels = random.integers(0, 90, (8, 8), np.uint8)
        pixels[:, 4 * place : 4 * place + 4] += 150
        (folder := tmp_path / "faces" / f"p{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"p{person}_{side}_{shot}.png")
    drop(app, tmp_path / "faces")
    dialog = previewed(qtbot)
    assert dialog.images.isVisible() and dialog.images.count()
    pick(dialog.target.box, "name_2")
    assert previewed(qtbot).group.box.currentText().startswith("folder")
    written = train_suggestion(qtbot, app, dialog.network)
    assert (written["target"], written["group"]) == ("name_2", "folder")
    assert "conv" in [node.type for node in app.document.graph.nodes()] and "test 100.0%" in app.link.status.scores


def test_a_suggestion_replaces_the_network_until_it_is_undone(qtbot, app):
    load(qtbot, app, chain(LINE, data={"source": "moons"}))
    app.commands.refresh()
    app.commands["Suggest a network"].trigger()
    qtbot.waitUntil(lambda: app.link.status.outcome is not None, timeout=PATIENCE_MS)
    assert app.document.graph.named("loss").type == "logistic_loss"
    app.document.undo_stack.undo()
    assert [node.type for node in app.document.graph.nodes()] == ["input", "affine", "squared_loss"]


def test_a_table_with_no_target_asks_for_one(qtbot, app, tmp_path):
    load(qtbot, app, chain(LINE, data={"source": str(write_houses(tmp_path / "houses.csv"))}))
    bar = app.findChild(OfferBar)
    assert bar.isVisible() and "price" in bar.text.text()
    click(bar.action)
    click(previewed(qtbot).keep)
    assert app.document.graph["data"].settings["target"] == "price" and not bar.isVisible()


def test_the_preview_mends_settings_that_name_a_column_which_has_gone(qtbot, app, tmp_path):
    data = {"source": str(write_houses(tmp_path / "houses.csv")), "target": "area", "ignore": ["gone", "place"]}
    load(qtbot, app, chain(LINE, data=data))
    app.commands.refresh()
    app.commands["Data and columns…"].trigger()
    dialog = previewed(qtbot)
    assert "gone" in dialog.notes.text()
    click(dialog.keep)
    assert app.document.graph["data"].settings == data | {"ignore": ["place"]}


def test_lost_data_is_found_again_with_its_columns_and_weights(qtbot, app, tmp_path):
    data = {"source": str(write_houses(tmp_path / "houses.csv")), "target": "area", "ignore": ["place"]}
    load(qtbot, app, chain(LINE, data=data, epochs=3), train=True)
    app.files.save_to(tmp_path / "net.gradwire")
    moved = shutil.move(data["source"], tmp_path / "elsewhere.csv")
    app.files.open(tmp_path / "net.gradwire")
    bar = app.findChild(OfferBar)
    qtbot.waitUntil(lambda: app.link.settled and bar.isVisible())
    (wrong := tmp_path / "other.csv").write_text("a,b\n1,2\n3,4\n")
    name_next_file(wrong)
    click(bar.action)
    qtbot.waitUntil(lambda: app.link.settled and bar.isVisible() and "other.csv does not fit" in bar.text.text())
    (fewer := tmp_path / "fewer.csv").write_text("\n".join(moved.read_text().splitlines()[:-3]))
    name_next_file(fewer)
    click(bar.action)
    qtbot.waitUntil(lambda: app.link.settled and "fewer.csv is not the houses.csv" in bar.text.text())
    name_next_file(moved)
    click(bar.action)
    settle(qtbot, app)
    assert (data | {"source": str(moved)}).items() <= app.document.graph["data"].settings.items()
    assert app.link.status.epoch == 3 and any(app.link.data.rows) and not bar.isVisible()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on this machine that stands in for MNIST's. Gives the folder that it serves, and what was asked."""
    served, asked = tmp_path / "served", []
    served.mkdir()
    files = {
        "train-images-idx3-ubyte": np.array([0x803, 40, 4, 4], ">u4").tobytes() + np.random.default_rng(0).bytes(640),
        "train-labels-idx1-ubyte": np.array([0x801, 40], ">u4").tobytes() + bytes([0, 1] * 20),
    }
    for name, content in files.items():
        (served / name).write_bytes(content)

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    checksums = {name: hashlib.md5(content).hexdigest() for name, content in files.items()}
    remote = replace(download.REMOTES["mnist"], urls=(f"http://127.0.0.1:{server.server_port}/",), files=checksums)
    monkeypatch.setattr(download, "REMOTES", {"mnist": remote})
    monkeypatch.setenv("GRADWIRE_DATASETS", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield served, asked
    server.shutdown()
    server.server_close()


def test_a_download_waits_to_be_asked_and_can_be_cancelled_and_tried_again(qtbot, mirror, app):
    served, asked = mirror
    load(qtbot, app, chain({"scores": affine(), "loss": "softmax_loss"}, data={"source": "mnist"}))
    bar = app.findChild(OfferBar)
    click(bar.action)
    bar.job.cancel.click()
    qtbot.wait(50)
    assert bar.isVisible() and bar.action.isEnabled() and not asked

    hidden = served.rename(served.with_name("hidden"))
    click(bar.action)
    qtbot.waitUntil(lambda: "could not be downloaded" in bar.text.text())
    assert str(download.folder("mnist")) in bar.text.text()
    hidden.rename(served)
    click(bar.action)
    qtbot.waitUntil(lambda: sum(app.link.data.rows) == 40)
    assert not bar.isVisible()


def test_the_preview_names_a_stray_word_in_full(qtbot, app, tmp_path):
    rows = [f"{'unknown' if row == 7 else row * 1.5},{row % 7}" for row in range(60)]
    (path := tmp_path / "stray.csv").write_text("\n".join(["area,price", *rows]))
    app.files.open(path)
    dialog = previewed(qtbot)
    assert dialog.strays.isVisible() and '"unknown" in row 9' in dialog.strays.text()
    dialog.reject()

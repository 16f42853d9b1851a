"""Files dropped on the window, pictures exported from it, and a card's way to a sweep."""

from xml.etree import ElementTree

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QApplication

from engine.paths import GRAPHS
from tests.support.canvas import LEFT, NONE, RIGHT, Editor, chain
from tests.support.windows import answer_next, name_next_file


def test_a_graph_dropped_on_the_canvas_opens_and_is_only_copied(qtbot, window):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(GRAPHS / "spiral.gradwire")])
    place = QPointF(window.canvas.mapTo(window, window.canvas.rect().center()))
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(window.windowHandle(), event := kind(place, actions, data, LEFT, NONE))
        assert event.isAccepted() and event.dropAction() == Qt.DropAction.CopyAction
    qtbot.waitUntil(lambda: window.files.title == "spiral")


def test_the_file_menu_draws_the_graph_and_asks_before_replacing_a_picture(window, tmp_path):
    window.files.adopt(chain())
    window.commands.refresh()
    name_next_file(tmp_path / "net")
    window.commands["Graph as SVG…"].trigger()
    assert "bend" in {text.text for text in ElementTree.parse(tmp_path / "net.svg").iter()}
    (tmp_path / "net.png").write_text("mine")
    for answer in ("Cancel", "Replace it"):
        assert (tmp_path / "net.png").read_text() == "mine"
        name_next_file(tmp_path / "net")
        answer_next(answer)
        window.commands["Graph as PNG…"].trigger()
    assert not QImage(str(tmp_path / "net.png")).isNull()


def test_a_cards_menu_offers_to_try_several_values_of_the_setting_under_the_pointer(window):
    window.files.adopt(chain(stretch="scale"))
    QApplication.processEvents()
    editor, offered = Editor(window.canvas), []
    window.canvas.row_menu.connect(lambda _menu, *place: offered.append(place))
    editor.click(editor.card("stretch").settings[1][2].center(), RIGHT)
    menu = QApplication.activePopupWidget()
    assert offered == [("stretch", "offset")] and menu.actions()[-1].text() == "Try several values…"
    menu.close()

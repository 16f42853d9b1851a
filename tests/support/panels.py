"""A whole window whose trainer runs in this process, which starts faster and sees what a test has patched."""

import pickle

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from engine.live import messages
from engine.live.session import Session
from tests.support.windows import settle

LEFT = Qt.MouseButton.LeftButton


class LocalTrainer:
    ended = False

    def __init__(self):
        self._commands, self._events = [], []
        self._session = Session(lambda event: self._events.append(pickle.dumps(event)))

    def send(self, command):
        if isinstance(command, messages.Cancel):
            self._session.cancelled.add(command.ticket)
        else:
            self._commands.append(pickle.loads(pickle.dumps(command)))

    def receive(self):
        commands, self._commands = self._commands, []
        if commands:
            self._session.obey(commands)
        self._session.work()
        events, self._events = self._events, []
        return list(map(pickle.loads, events))

    def at_a_standstill(self, awaited):
        return False

    def stop(self):
        pass


@pytest.fixture
def app(new_window, monkeypatch):
    monkeypatch.setattr("gui.link.TrainerProcess", LocalTrainer)
    window = new_window()
    window.files.may_close = lambda: True
    window.link.send(messages.Pace(None))
    return window


def load(qtbot, window, graph, train=False):
    window.files.adopt(graph)
    if train:
        window.link.send(messages.Control("train"))
    settle(qtbot, window)


def click(widget):
    QTest.mouseClick(widget, LEFT)


def type_into(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClick(field, Qt.Key.Key_Backspace)
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def pick(box, title):
    """An entry of a combo box's list."""
    box.showPopup()
    view = box.view()
    index = box.model().index(box.findText(title, Qt.MatchFlag.MatchStartsWith), 0)
    assert index.isValid(), title
    view.setCurrentIndex(index)
    QTest.keyClick(view, Qt.Key.Key_Return)


def from_menu(title):
    """An entry of the menu that is open."""
    menu = QApplication.activePopupWidget()
    action = next(action for action in menu.actions() if action.text().startswith(title))
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())


def drop(widget, path):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path))])
    rest = Qt.DropAction.CopyAction, mime, LEFT, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(widget, QDragEnterEvent(QPointF(20, 20), *rest))
    QApplication.sendEvent(widget, QDropEvent(QPointF(20, 20), *rest))


def stroke(widget, points, button=LEFT, between=lambda: None):
    QTest.mousePress(widget, button, pos=points[0])
    for point in points[1:]:
        QTest.mouseMove(widget, point)
        between()
    QTest.mouseRelease(widget, button, pos=points[-1])


def write_houses(path, rows=120):
    """price = 50 + 2·area + 30 in town, exactly."""
    lines = [
        f"h{row},{(area := 20 + row * 7 % 101)},{('country', 'town')[row % 2]},{50 + 2 * area + 30 * (row % 2)}"
        for row in range(rows)
    ]
    path.write_text("\n".join(["id,area,place,price", *lines]))
    return path

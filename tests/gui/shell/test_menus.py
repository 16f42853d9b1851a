from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support.canvas import Editor, chain


def test_an_arrow_key_goes_to_a_menu_that_is_open_and_not_to_the_canvas(window):
    window.files.adopt(chain())
    window.activateWindow()
    assert QTest.qWaitForWindowActive(window)
    editor = Editor(window.canvas)
    editor.select("first")
    editor.keys("Alt+E", "Right")
    opened = QApplication.activePopupWidget().title()
    editor.keys("Esc", "Esc")
    assert (opened, editor.selected) == ("&Add", ["first"])

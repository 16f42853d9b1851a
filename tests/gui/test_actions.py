from PySide6.QtWidgets import QMainWindow

from gui.actions import Action, Actions


def test_records_become_ordered_menus_that_follow_the_state(qtbot):
    qtbot.addWidget(window := QMainWindow())
    ran = []
    actions = Actions(
        window,
        [
            Action("About", "Help", list),
            Action("Lesson", "Lessons", list),
            Action("Quit", "File", list, section=9, enabled=lambda: bool(ran)),
            Action("Picture", "File/Export", list, section=1),
            Action("New", "File", lambda: ran.append("new"), icon="file-outline", checked=lambda: bool(ran)),
        ],
    )
    actions.fill(window.menuBar())
    assert [action.text() for action in window.menuBar().actions()] == ["&File", "&Lessons", "&Help"]
    assert [action.text() for action in actions.menus["File"].actions()] == ["New", "", "Export", "", "Quit"]
    assert not actions["Quit"].isEnabled()
    actions["New"].trigger()
    assert ran == ["new"] and actions["Quit"].isEnabled() and actions["New"].isChecked()

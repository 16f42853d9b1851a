"""Driving a whole window."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

PATIENCE_MS = 120_000
"""The first trainer on a new machine has to compile."""


def settle(qtbot, window):
    """Until the trainer has caught up and is at rest."""
    qtbot.waitUntil(lambda: window.link.settled, timeout=PATIENCE_MS)


def when_shown(kind, act):
    """Act on the next modal dialog of this kind. Gives a list that will hold what `act` returned."""
    timer, results = QTimer(QApplication.instance(), interval=10), []

    def look():
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, kind):
            timer.stop()
            timer.deleteLater()
            results.append(act(dialog))

    timer.timeout.connect(look)
    timer.start()
    return results


def answer_next(button_text):
    """Click this button in the next message box. Gives a list that will hold the box's question."""

    def click(box):
        button = next(button for button in box.buttons() if button.text().replace("&", "") == button_text)
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)
        return box.text()

    return when_shown(QMessageBox, click)


def name_next_file(path):
    def enter(dialog):
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)

    return when_shown(QFileDialog, enter)

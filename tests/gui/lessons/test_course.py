from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from engine.graph.document import Graph
from engine.paths import GRAPHS
from gui import theme
from gui.lessons.catalog import lessons
from gui.lessons.course import Course
from gui.lessons.gallery import Gallery
from gui.lessons.presenting import Presenter
from gui.plots.plot import Plot
from gui.shell import files
from tests.support.windows import answer_next, name_next_file, settle, when_shown

BY_NAME = {lesson.name: lesson for lesson in lessons()}


def test_a_card_opens_a_copy_on_its_view(qtbot, window, tmp_path):
    def click(gallery):
        card = next(card for card in gallery.cards if card.lesson.name == "xor_by_hand")
        QTest.mouseClick(card, Qt.MouseButton.LeftButton)

    shipped = (GRAPHS / "xor_by_hand.gradwire").read_bytes()
    when_shown(Gallery, click)
    window.commands["Gallery…"].trigger()
    settle(qtbot, window)
    inside = window.docks.widget("inside")
    qtbot.waitUntil(lambda: inside.stage.answer is not None)
    assert inside.stage.answer.values.tolist() == [[0, 0], [1, 0], [1, 0], [2, 1]]

    name_next_file(tmp_path / "mine.gradwire")
    assert window.files.save()
    assert (GRAPHS / "xor_by_hand.gradwire").read_bytes() == shipped
    assert window.files.open(tmp_path / "mine.gradwire")
    settle(qtbot, window)
    assert window.link.data.encoder.schema.rows == 4


def test_every_lesson_names_views_and_a_pace_that_exist(window):
    for lesson in lessons():
        Course(window.bench).show_views(lesson)
        for name, _, view in (written.partition("/") for written in lesson.panels):
            assert window.docks.on_screen(name)
            assert not view or view in window.docks.widget(name).view.lower()


def test_turning_follows_the_course_and_keeps_unsaved_work(window):
    window.commands["Next lesson"].trigger()
    window.commands["Previous lesson"].trigger()
    assert window.files.title == "housing"
    window.document.set_training({"epochs": 7})
    answer_next("Cancel")
    window.commands["Next lesson"].trigger()
    assert window.document.graph.training["epochs"] == 7
    answer_next("Discard")
    window.commands["Next lesson"].trigger()
    assert window.files.title == "electricity"

    odd = Graph()
    odd.extra = {"lesson": ["not", "an", "entry"]}
    window.files.adopt(odd)
    window.commands["Next lesson"].trigger()
    assert window.files.title == "housing"


def test_presenting_enlarges_the_note_and_leaves_the_layout_as_it_was(qtbot, new_window):
    window = new_window()
    Course(window.bench).open(BY_NAME["softmax"])
    presenter = window.findChild(Presenter)
    window.commands["Present"].trigger()
    assert window.isFullScreen()
    assert not window.docks.on_screen("palette")
    assert presenter.note.page.defaultFont().pixelSize() >= 16
    QTest.mouseClick(presenter.turners[1], Qt.MouseButton.LeftButton)
    assert presenter.note.page.toPlainText().startswith("Support vector machine")
    window.close()

    again = new_window()
    assert not again.isFullScreen()
    assert not again.findChild(Presenter).isVisible()
    assert not presenter.presenting


def test_the_gallery_says_which_lessons_lack_their_data(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADWIRE_DATASETS", str(tmp_path))
    assert {lesson.name for lesson in lessons() if lesson.lacks()} == {"faces", "lenet", "augmented"}
    assert "download MNIST" in BY_NAME["lenet"].lacks()


def test_only_brief_training_of_an_unedited_lesson_is_left_without_asking(qtbot, window, monkeypatch):
    def open_and_step():
        Course(window.bench).open(BY_NAME["softmax"])
        window.train_bar.control("epoch")
        settle(qtbot, window)
        assert window.link.status.trained

    open_and_step()
    assert not window.files.modified
    with monkeypatch.context() as patch:
        patch.setattr(files, "TRIFLING_SECONDS", window.link.status.seconds / 2)
        assert window.files.modified

    open_and_step()
    window.document.set_training({"learning_rate": 1})
    window.train_bar.control("epoch")
    settle(qtbot, window)
    window.document.undo_stack.undo()
    assert window.files.modified  # Space would not repeat these weights.

    answer_next("Discard")
    window.files.adopt(window.document.graph.copy())
    window.train_bar.control("epoch")
    settle(qtbot, window)
    assert window.files.modified  # The user's own graph.


def test_plot_text_is_larger_only_while_presenting(qtbot, window):
    axis = window.docks.widget("boundary").findChild(Plot).getAxis("left")
    usual = axis.style["tickFont"].pixelSize()
    window.commands["Present"].trigger()
    qtbot.waitUntil(lambda: axis.style["tickFont"].pixelSize() > usual)
    window.commands["Present"].trigger()
    assert axis.style["tickFont"].pixelSize() == usual == theme.magnified(usual)


def test_a_lessons_views_and_pace_are_left_behind_with_it(window):
    pace = window.train_bar.pace
    pace.setValue(pace.maximum())
    window.commands[BY_NAME["circuit"].title].trigger()
    window.commands[BY_NAME["xor_by_hand"].title].trigger()
    assert pace.value() < pace.maximum() and not window.docks.on_screen("boundary")
    window.files.new()
    assert pace.value() == pace.maximum() and window.docks.on_screen("boundary")
    assert not window.docks.on_screen("debugger")


def test_the_gallery_opens_at_the_given_lesson(qtbot, window):
    gallery = Gallery(window, len(lessons()) - 1)
    gallery.show()
    qtbot.waitUntil(lambda: not gallery.cards[-1].visibleRegion().isEmpty())
    gallery.close()


def test_open_data_does_not_start_among_a_lessons_files(window, monkeypatch, tmp_path):
    starts = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *given: starts.append(given[2]) or ("", ""))
    Course(window.bench).open(BY_NAME["xor_by_hand"])
    window.commands["Open data…"].trigger()
    assert starts == [str(tmp_path)]


def test_the_circuits_colours_span_its_output(qtbot, window):
    Course(window.bench).open(BY_NAME["circuit"])
    plot = window.docks.widget("boundary").findChild(Plot)
    settle(qtbot, window)
    qtbot.waitUntil(lambda: plot.points is not None)
    assert plot._targets == (0, 1)

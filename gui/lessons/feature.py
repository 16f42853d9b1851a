"""Adds the Lessons menu."""

from functools import partial

from gui.actions import Action
from gui.lessons.catalog import lessons
from gui.lessons.course import Course
from gui.lessons.gallery import Gallery
from gui.lessons.presenting import Presenter
from gui.workbench import Workbench

MENU = "Lessons"


def install(bench: Workbench) -> None:
    course = Course(bench)
    presenter = Presenter(bench, course)

    def browse() -> None:
        gallery = Gallery(bench.window, course.reached)
        gallery.exec()
        gallery.deleteLater()
        if gallery.chosen:
            course.open(gallery.chosen)

    bench.add_actions(
        [
            Action("Gallery…", MENU, browse, 0, "Ctrl+L", "view-grid-outline"),
            Action("Next lesson", MENU, partial(course.turn, 1), 1, "Ctrl+PgDown"),
            Action("Previous lesson", MENU, partial(course.turn, -1), 1, "Ctrl+PgUp"),
            Action("Present", MENU, presenter.toggle, 1, "F5", checked=lambda: presenter.presenting),
            *(Action(each.title, f"{MENU}/{each.chapter}", partial(course.open, each), 2) for each in lessons()),
        ]
    )

"""Opening a lesson on the view that makes its point, and going from one lesson to the next."""

from gui.lessons.catalog import ENTRY, Lesson, lessons
from gui.shell.train_bar import FIRST_PACE, PACES, TrainBar
from gui.workbench import Workbench


class Course:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._own_pace: int | None = None
        """Where the slider stood before the open lesson moved it."""
        bench.document.loaded.connect(self._leave)

    @property
    def place(self) -> int | None:
        """Of the lesson that the open graph is a copy of. The user's file may hold anything in that entry."""
        entry = self._bench.document.graph.extra.get(ENTRY)
        title = entry.get("title") if isinstance(entry, dict) else None
        return next((place for place, lesson in enumerate(lessons()) if lesson.title == title), None)

    @property
    def reached(self) -> int:
        """The place of the lesson that the user has opened. The graph of the first start is not one of those."""
        return (self._own_pace is not None and self.place) or 0

    def neighbour(self, step: int) -> Lesson | None:
        """From a graph that is no lesson, the next is the first."""
        place = step + (-1 if self.place is None else self.place)
        return lessons()[place] if 0 <= place < len(lessons()) else None

    def turn(self, step: int) -> None:
        if lesson := self.neighbour(step):
            self.open(lesson)
        else:
            self._bench.say(f"There is no {'later' if step > 0 else 'earlier'} lesson.")

    def open(self, lesson: Lesson) -> None:
        """As a copy with no path, so that saving asks for one."""
        if self._bench.files.open_copy(lesson.path):
            self.show_views(lesson)

    def show_views(self, lesson: Lesson) -> None:
        bench = self._bench
        if lesson.select and (node := bench.document.graph.named(lesson.select)):
            bench.document.select([node.key])
        for written in lesson.panels:
            name, _, view = written.partition("/")
            panel = bench.docks.show(name)
            if view:
                panel.choose(view)  # type: ignore[attr-defined]
        if bar := bench.window.findChild(TrainBar):
            self._own_pace = bar.pace.value()
            bar.pace.setValue(PACES.index(lesson.pace or FIRST_PACE))
        bench.canvas.setFocus()

    def _leave(self) -> None:
        """A lesson's views and pace make its own point, and would only be in the way of the next document."""
        if self._own_pace is not None and (bar := self._bench.window.findChild(TrainBar)):
            bar.pace.setValue(self._own_pace)
            self._bench.docks.raise_first_tabs()
        self._own_pace = None

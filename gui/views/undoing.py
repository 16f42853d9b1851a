"""An undo step that acts on the run, not on the document."""

from collections.abc import Callable

from PySide6.QtGui import QUndoCommand


class Reversible(QUndoCommand):
    def __init__(self, text: str = "", *, redo: Callable[[], None], undo: Callable[[], None] = lambda: None) -> None:
        super().__init__(text)
        self._redo, self._undo = redo, undo

    def redo(self) -> None:
        self._redo()

    def undo(self) -> None:
        self._undo()

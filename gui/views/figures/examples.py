"""A list of rows with what the network made of each."""

from PySide6.QtGui import QPixmap

from engine.insight.results import Examples
from gui.views.table import Table
from gui.views.tiles import to_image

PICTURE = 42


class ExamplesTable(Table):
    def __init__(self) -> None:
        super().__init__("rows")

    def present(self, examples: Examples) -> None:
        self.exact = examples.exact
        shown = () if examples.pictures is None else examples.pictures
        self.fill(examples.columns, [QPixmap.fromImage(to_image(p).scaledToHeight(PICTURE)) for p in shown])

"""The Inside panel: views of the selected node, and of the network's weights and gradients as a whole."""

import math
from functools import partial

from PySide6.QtWidgets import QWidget

from engine.insight import inside, representation
from engine.insight.descent import ContoursQuery
from engine.insight.diagram import DiagramQuery
from engine.insight.query import Query
from engine.live import messages as m
from gui.views.chooser import ChooserPanel
from gui.views.controls import row_picker
from gui.views.figures.contours import ContoursPage
from gui.views.figures.diagram import DiagramFigure
from gui.views.undoing import Reversible
from gui.workbench import Workbench

OF_A_NODE: dict[str, type[inside.NodeQuery]] = {
    "Weights": inside.WeightsQuery,
    "Feature maps": inside.FeatureMapsQuery,
    "Values and gradients": inside.SpreadQuery,
    "Data as a scatter plot": representation.ScatterQuery,
    "Data as a table": representation.TableQuery,
    "Data as a tree": representation.TreeQuery,
    "Values over time": inside.ValuesOverTimeQuery,
    "Gradient by layer": inside.GradientSizesQuery,
}
OF_ONE_ROW = ("Feature maps", "Values over time")
DIAGRAM, CONTOURS = "Unit by unit", "Loss contours"


class InsidePanel(ChooserPanel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench.link, [*OF_A_NODE, DIAGRAM, CONTOURS])
        self._bench = bench
        self._contours: ContoursPage | None = None
        self.row = row_picker()
        self.controls.addWidget(self.row)
        self.row.valueChanged.connect(self.refresh)
        bench.document.selection_changed.connect(self.refresh)
        bench.link.data_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        self.row.setVisible(self.view in OF_ONE_ROW)
        self.row.setMaximum(max(1, self.link.data.rows[0]))
        super().refresh()

    def query(self) -> Query:
        if self.view == DIAGRAM:
            return DiagramQuery()
        if self.view == CONTOURS:
            return ContoursQuery(*self._contours.weights) if self._contours else ContoursQuery()
        document = self._bench.document
        nodes = [key for key in document.selection if document.graph[key].type != "note"]
        return OF_A_NODE[self.view](nodes[-1] if nodes else None, self.row.value() - 1)

    def adopt(self, figure: QWidget) -> None:
        if isinstance(figure, ContoursPage):
            self._contours = figure
            figure.chosen.connect(self.refresh)
        elif isinstance(figure, DiagramFigure):
            figure.typed.connect(self._set_weight)

    def _set_weight(self, key: str, name: str, place: int, before: float, text: str) -> None:
        try:
            value = float(text.replace("−", "-").replace(",", "."))
        except ValueError:
            value = math.nan
        if abs(value) < 1e30:
            redo, undo = (
                partial(self.link.send, m.SetWeight("set weight", (key, name), place, v)) for v in (value, before)
            )
            self._bench.document.undo_stack.push(Reversible(f"Set a {name}", redo=redo, undo=undo))
        else:
            self._bench.say(f"A {name} must be a number, such as -0.5, and smaller than 1e30.")
        self._bench.canvas.setFocus()

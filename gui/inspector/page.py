"""What the inspector's pages share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from engine.graph.analysis import Analysis
from engine.nodes.loss import Loss, SquaredLoss
from engine.nodes.settings import Settings
from gui.inspector.editors import Editor
from gui.inspector.form import Form, Subject
from gui.widgets import Text, column
from gui.workbench import Workbench


class Page(QWidget):
    """Built for one selection. It is refreshed after each edit, and built anew when its `outline` changes."""

    explained = Signal(str, str)
    row_menu = Signal(QMenu, object, str)
    about = ""
    """The sentence to show until a setting is pointed at."""

    def __init__(self, bench: Workbench, keys: tuple[str, ...]) -> None:
        super().__init__()
        self.bench, self.document, self.keys = bench, bench.document, keys
        self._graph = bench.document.graph
        self.forms: list[Form] = []
        self.problem = Text()
        self.body = column(self)
        self.body.setContentsMargins(10, 6, 10, 4)

    @property
    def stale(self) -> bool:
        """Another document has been opened, or a node has gone."""
        return self._graph is not self.document.graph or any(key not in self._graph for key in self.keys)

    def outline(self) -> Hashable:
        """Whatever decides which widgets the page has."""
        raise NotImplementedError

    def refresh(self) -> None:
        for form in self.forms:
            form.refresh()

    def set_watching(self, watching: bool) -> None:
        """For a page that follows the trainer."""

    def add(self, *widgets: QWidget) -> None:
        for widget in widgets:
            self.body.addWidget(widget)

    def show_problems(self, key: str | None) -> None:
        problems = self.document.problems(key) if len(self.document.graph) else []  # An empty canvas is no mistake.
        tone = "error" if any(problem.blocking for problem in problems) else "warning"
        self.problem.say("\n".join(problem.message for problem in problems), tone)

    def subject(self, model: type[Settings], keys: Sequence[str]) -> Subject:
        """The settings of these nodes or, with none, of training."""
        document, graph = self.document, self.document.graph

        # An edit can be finished by the very click that deletes its node, or that opens another document.
        def read() -> list[Mapping[str, Any]]:
            return ([graph[key].settings for key in keys if key in graph] or [{}]) if keys else [graph.training]

        def write(changes: Mapping[str, Any], merge: bool) -> None:
            if graph is document.graph and keys:
                document.set_settings([key for key in keys if key in graph], changes, merge)
            elif graph is document.graph:
                document.set_training(changes, merge)

        return Subject(model, read, write)

    def add_form(
        self,
        model: type[Settings],
        keys: Sequence[str],
        names: Iterable[str],
        editors: Mapping[str, Editor] | None = None,
        *,
        strays: bool = True,
    ) -> Form:
        form = Form(self.subject(model, keys), names, editors, strays=strays)
        form.explained.connect(self.explained)
        if len(keys) <= 1:
            form.menu_opening.connect(partial(self._offer_menu, keys[0] if keys else None))
        self.forms.append(form)
        self.add(form)
        return form

    def _offer_menu(self, key: str | None, menu: QMenu, name: str) -> None:
        self.row_menu.emit(menu, key, name)


def prior_text(analysis: Analysis, l2: float) -> str:
    """The Gaussian prior that an L2 penalty stands for.

    A loss c·Σ(−ln p) plus λ‖W‖² is least where the posterior under a prior of variance c/(2λ) is greatest.
    For a mean over n rows, c = 1/n. The squared loss is −ln p times the noise variance.
    """
    losses = [analysis.types.get(key) for key in analysis.losses]
    if not l2 or not analysis.schema or not analysis.schema.rows or len(losses) != 1:
        return ""
    loss = losses[0]
    if not isinstance(loss, Loss):
        return ""
    rows = analysis.schema.rows if loss.reduction == "mean" else 1
    formula = f"{loss.factor:g}/(2{'n' * (loss.reduction == 'mean')}λ)"
    noise = " × the noise variance" * isinstance(loss, SquaredLoss)
    return f"A Gaussian prior with variance {formula} = {loss.factor / (2 * rows * l2):.3g}{noise}."

"""With nothing selected: how the graph trains, and a linear model's equation."""

from collections.abc import Hashable

from engine.insight.node_queries import Equations
from engine.live.messages import Picture
from engine.nodes.settings import describe
from engine.nodes.training import Training
from gui import theme
from gui.inspector.editors import Choice, Entry
from gui.inspector.page import Page, prior_text
from gui.inspector.values import title_of
from gui.widgets import Line, Text, beside
from gui.workbench import Workbench

_FIRST = ("optimizer", "learning_rate", "batch_size", "epochs", "l1", "l2", "patience", "schedule")
_SOLVER = ("optimizer", "l2")


class TrainingPage(Page):
    about = "For the whole graph. Select a node to see its own settings."

    def __init__(self, bench: Workbench, keys: tuple[str, ...] = ()) -> None:
        super().__init__(bench, keys)
        self.size_text, self.equation = Line(tone="muted"), Text()
        self.equation.setFont(theme.font(13, bold=True))
        self.add(beside(Line("Training", "heading"), None, self.size_text), self.problem, self.equation)
        patience = Entry(describe(Training)["patience"], "off")
        optimizer = Choice([(title_of(name), name) for name in describe(Training)["optimizer"].choices])
        self.form = self.add_form(Training, (), self._names(), {"patience": patience, "optimizer": optimizer})

    def outline(self) -> Hashable:
        return self._names(), tuple(self.subject(Training, ()).unknown())

    def _names(self) -> tuple[str, ...]:
        """A setting that the optimiser does not use is left out, unless it needs repair or stands in the way."""
        subject, written = self.subject(Training, ()), self.document.graph.training
        optimizer = written.get("optimizer")

        def applies(name: str) -> bool:
            if optimizer == "normal_equations":
                return name in _SOLVER or (name == "l1" and bool(written.get(name)))
            return name != "momentum" or optimizer in ("momentum", "nesterov")

        names = dict.fromkeys((*_FIRST, *describe(Training)))
        return tuple(name for name in names if applies(name) or subject.fault(name, written.get(name)))

    def refresh(self) -> None:
        super().refresh()
        analysis = self.document.analysis
        self.show_problems(None)
        self.size_text.setText(f"{analysis.total_parameters:,} parameters" if analysis.schema else "")
        self.form.remark("l2", prior_text(analysis, analysis.training.l2))

    def set_watching(self, watching: bool) -> None:
        if watching:
            self.bench.link.watch("equation", Equations(), self._show_equations)
        else:
            self.bench.link.unwatch("equation")

    def _show_equations(self, picture: Picture) -> None:
        lines = picture.answer or ()
        self.equation.setFont(theme.font(13, bold=True) if sum(map(len, lines)) < 160 else theme.font(11))
        # A long equation would push the settings out of sight.
        self.body.insertWidget(2 if sum(map(len, lines)) < 160 else 3, self.equation)
        self.equation.say("\n".join(lines))

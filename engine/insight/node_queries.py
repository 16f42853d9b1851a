"""What the inspector asks of the trainer."""

from dataclasses import dataclass

from engine.insight.query import Context, Query
from engine.training.equation import equations


@dataclass(frozen=True)
class Typeset(Query):
    """A formula as SVG, drawn in black. Loading the maths font would stall the window."""

    latex: str

    def answer(self, context: Context) -> str:
        import ziamath

        ziamath.config.svg2 = False  # Qt reads SVG Tiny, which has no symbols.
        return ziamath.Latex(self.latex, size=16, color="black").svg()


@dataclass(frozen=True)
class Equations(Query):
    interval = 0.2

    def answer(self, context: Context) -> list[str]:
        run = context.run
        return equations(run.network) if run.progress.trained else []

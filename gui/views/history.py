"""Adds the timeline, the Runs panel, starting again from new weights, and the boundary's animation."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from engine.insight.animation import AnimationQuery
from engine.live.messages import Control
from gui.actions import Action
from gui.shell.dialogs import ask_save_path
from gui.views.timeline import TimelineBar, Traveller
from gui.workbench import Panel, Workbench


def reset_with_new_weights(bench: Workbench) -> None:
    """Through the seed, so that the saved graph repeats the run."""
    bench.link.send(Control("redraw"))
    bench.document.set_training({"seed": (bench.document.analysis.training.seed + 1) % 2**31})


def export_animation(bench: Workbench) -> None:
    def draw(path: Path, answer: Any) -> None:
        from gui.views.animation import Animation

        bench.say("Drawing the animation…")
        Animation(path, answer[0], answer[1], bench.window).ended.connect(bench.say)

    suggestion = bench.files.folder / f"{bench.files.title}.gif"
    if path := ask_save_path(bench.window, "Export the boundary's animation", suggestion, "GIF"):
        axes = getattr(bench.docks.widget("boundary"), "axes", None)
        bench.link.ask(AnimationQuery(axes), partial(draw, path), bench.warn)


def install(bench: Workbench) -> None:
    traveller, new_weights = Traveller(bench), partial(reset_with_new_weights, bench)

    def runs() -> QWidget:
        from gui.views.runs import RunsPanel

        return RunsPanel(bench.link, traveller, new_weights)

    def add_timeline(name: str, panel: Any) -> None:
        if name == "errors":
            panel.body.addWidget(timeline := TimelineBar(bench, traveller))
            panel.watching_changed.connect(timeline.set_watching)

    def scrub(moments: int) -> None:
        if timeline := bench.docks.show("errors").findChild(TimelineBar):
            timeline.step(moments)

    def has_boundary() -> bool:
        encoder = bench.link.data.encoder
        return bench.link.status.trained and encoder is not None and encoder.pixels is None

    bench.docks.built.connect(add_timeline)
    bench.docks.add(Panel("runs", "Runs", "bottom", runs))
    bench.add_actions(
        [
            Action("Reset with new weights", "Train", new_weights, 0, "Ctrl+Shift+R", "dice-5-outline"),
            Action("Back in time", "Train", partial(scrub, -1), 15, "Ctrl+["),
            Action("Forward in time", "Train", partial(scrub, 1), 15, "Ctrl+]"),
            Action(
                "Boundary as an animated GIF…",
                "File/Export",
                partial(export_animation, bench),
                30,
                enabled=has_boundary,
            ),
        ]
    )

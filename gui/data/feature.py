"""Adds the ways of opening data to the window."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QBoxLayout, QWidget

from gui.actions import Action
from gui.data import opening
from gui.data.offer import OfferBar
from gui.workbench import Workbench

if TYPE_CHECKING:
    from gui.data.painting import Brush


def install(bench: Workbench) -> None:
    def has_input() -> bool:
        return bench.document.graph.input() is not None

    _install_brush(bench)
    middle = (bench.canvas.parentWidget() or bench.window).layout()
    assert isinstance(middle, QBoxLayout)
    middle.insertWidget(0, OfferBar(bench))
    bench.openers.append(partial(opening.open_data, bench))
    browse, columns = partial(opening.browse, bench), partial(opening.edit_columns, bench)
    bench.add_actions(
        [
            Action("Open data…", "File", browse, 2, "Ctrl+Shift+O", "table"),
            Action("Open a folder of images…", "File", partial(browse, folder=True), 2, icon="image-multiple-outline"),
            Action(
                "Data and columns…",
                "Train",
                columns,
                20,
                icon="table-edit",
                enabled=partial(opening.has_preview, bench),
            ),
            Action(
                "Suggest a network",
                "Train",
                partial(opening.suggest_network, bench),
                20,
                icon="auto-fix",
                enabled=has_input,
            ),
        ]
    )


def _install_brush(bench: Workbench) -> None:
    brushes: list[Brush] = []

    def attach(name: str, panel: QWidget) -> None:
        if name == "boundary":
            from gui.data.painting import Brush

            brushes.append(Brush(bench, panel))  # type: ignore[arg-type]

    def toggle() -> None:
        bench.docks.show("boundary")
        brushes[0].toggle.toggle()
        if not brushes[0].usable:
            bench.say("Points can be painted on data with one or two columns of numbers, and one target.")

    def painting() -> bool:
        return any(brush.toggle.isChecked() for brush in brushes)

    bench.docks.built.connect(attach)
    bench.add_actions([Action("Paint points", "Train", toggle, 20, "Ctrl+B", checked=painting)])

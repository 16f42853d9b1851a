"""Adds the ways of opening data to the window."""

from functools import partial

from PySide6.QtWidgets import QBoxLayout

from gui.actions import Action
from gui.data import opening
from gui.data.offer import OfferBar
from gui.workbench import Workbench


def install(bench: Workbench) -> None:
    def has_input() -> bool:
        return bench.document.graph.input() is not None

    middle = bench.window.centralWidget().layout()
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

"""Adds the Predict panel and the report to the window. Their code is imported when it is first needed."""

from typing import TYPE_CHECKING, Any

from gui.actions import Action
from gui.shell.dialogs import ask_save_path
from gui.workbench import Panel, Workbench

if TYPE_CHECKING:
    from gui.predict.panel import PredictPanel
    from gui.sweep.panel import SweepPanel


def install(bench: Workbench) -> None:
    built: list[PredictPanel] = []
    sweeps: list[SweepPanel] = []

    def meet(name: str, widget: Any) -> None:
        if name == "sweep":
            sweeps.append(widget)

    def build() -> "PredictPanel":
        from gui.predict.panel import PredictPanel

        built.append(PredictPanel(bench))
        return built[0]

    def use_file(scoring: bool) -> None:
        bench.docks.show("predict")
        built[0].ask_for_data(scoring=scoring)

    def export_report() -> None:
        from engine.insight.predict_queries import WriteReport

        files = bench.files
        if out := ask_save_path(bench.window, "Export a report", files.folder / f"{files.title}.html", "Web pages"):
            sweep = sweeps[0].choice() if sweeps else None
            query = WriteReport(out, files.title, built[0].scored if built else None, sweep)
            bench.link.ask(query, lambda _: bench.say(f"Wrote the report to {out}."), bench.warn)

    def has_model() -> bool:
        return bench.link.data.encoder is not None

    bench.docks.built.connect(meet)
    bench.docks.add(Panel("predict", "Predict", "plots", build))
    bench.add_actions(
        [
            Action(
                "Predict a file…", "Train", lambda: use_file(False), 21, icon="table-arrow-right", enabled=has_model
            ),
            Action("Score a labelled file…", "Train", lambda: use_file(True), 21, enabled=has_model),
            Action("Report as HTML…", "File/Export", export_report, 20, enabled=lambda: bench.link.status.trained),
        ]
    )

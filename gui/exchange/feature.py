"""Adds File ▸ Export, File ▸ Import and the Code panel, and opens ONNX files that are dropped."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from engine.exchange.queries import Export, Import
from engine.training.model_file import Model
from gui.actions import Action
from gui.shell.dialogs import ask_save_path
from gui.workbench import Panel, Workbench

FORMS = {
    "onnx": ("ONNX model", ".onnx"),
    "pytorch": ("PyTorch script", "_pytorch.py"),
    "numpy": ("NumPy script", "_numpy.py"),
    "data": ("Data for the scripts", "_rows.npz"),
}
"""Each form's title, and how its file's name ends."""


def file_name(bench: Workbench, form: str) -> str:
    return bench.files.title + FORMS[form][1]


def export(bench: Workbench, form: str) -> None:
    def done(paths: list[Path]) -> None:
        untrained = " The network has not been trained yet." * (form != "data" and not bench.link.status.trained)
        bench.say(f"Wrote {' and '.join(path.name for path in paths)}.{untrained}")

    suggestion = bench.files.folder / file_name(bench, form)
    if path := ask_save_path(bench.window, f"Export: {FORMS[form][0]}", suggestion, FORMS[form][0]):
        bench.link.ask(Export(form, path), done, bench.warn)


def open_onnx(bench: Workbench, path: Path) -> bool:
    def done(imported: tuple[Model, tuple[str, ...]]) -> None:
        model, notes = imported
        if bench.files.adopt(model.graph, model.state, path.stem):
            bench.say(f"Imported {path.name} with its weights. To fine-tune it, give it data and a loss.")
            if notes:
                bench.warn(" ".join(notes))

    if path.suffix.lower() != ".onnx":
        return False
    bench.link.ask(Import(path), done, bench.warn)
    return True


def browse(bench: Workbench) -> None:
    if name := QFileDialog.getOpenFileName(bench.window, "Import", str(bench.files.folder), "ONNX models (*.onnx)")[0]:
        open_onnx(bench, Path(name))


def install(bench: Workbench) -> None:
    def panel() -> QWidget:
        from gui.exchange.code import CodePanel

        return CodePanel(bench.link, partial(file_name, bench), partial(export, bench))

    bench.docks.add(Panel("code", "Code", "plots", panel, shown=False))
    bench.openers.insert(0, partial(open_onnx, bench))
    bench.add_actions(
        [
            Action("Import ONNX…", "File", partial(browse, bench), 20, icon="import"),
            *(
                Action(f"{title}…", "File/Export", partial(export, bench, form), 20)
                for form, (title, _) in FORMS.items()
            ),
            Action("Show the code", "File/Export", partial(bench.docks.show, "code"), 21, icon="code-tags"),
        ]
    )

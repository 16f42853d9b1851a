"""Getting data into a graph: by dropping it, by choosing it, and with a network to go with it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QFileDialog

from engine.data.builtin import BUILTIN
from engine.data.choosing.facts import Facts
from engine.graph.suggest import suggest
from engine.live.messages import Control
from engine.paths import ASSETS
from gui.data.choices import changes_to, for_source
from gui.workbench import Workbench


def ask_path(bench: Workbench, title: str, *, folder: bool = False) -> Path | None:
    from engine.data.images.folders import PICTURES
    from engine.data.read import TABLES

    source = bench.document.graph.input()
    current = Path(str(source.settings.get("source", ""))) if source else Path()
    own = current.is_absolute() and current.parent.is_dir() and not current.resolve().is_relative_to(ASSETS.resolve())
    start = str(current.parent if own else bench.files.folder)
    if folder:
        name = QFileDialog.getExistingDirectory(bench.window, title, start)
    else:
        patterns = " ".join(f"*{suffix}" for suffix in (*TABLES, ".bin", "-ubyte", *PICTURES))
        name = QFileDialog.getOpenFileName(bench.window, title, start, f"Data ({patterns});;All files (*)")[0]
    return Path(name) if name else None


def browse(bench: Workbench, *, folder: bool = False, in_place: bool = False) -> None:
    if path := ask_path(bench, "Open a folder of images" if folder else "Open data", folder=folder):
        open_data(bench, path, in_place=in_place)


def open_data(bench: Workbench, path: Path, *, in_place: bool = False) -> bool:
    """Preview a file or folder. A suggested network is a new document, unless it is wanted `in_place`."""
    if path.suffix.lower() == ".onnx":
        return False
    source = bench.document.graph.input()
    same = source is not None and source.settings.get("source") == str(path)
    _preview(bench, source.settings if source and same else {"source": str(path)}, editing=False, in_place=in_place)
    return True


def edit_columns(bench: Workbench) -> None:
    if source := bench.document.graph.input():
        _preview(bench, source.settings, editing=True, in_place=True)


def has_preview(bench: Workbench) -> bool:
    source = bench.document.graph.input()
    builtin = BUILTIN.get(str(source.settings.get("source", "spiral"))) if source else None
    return builtin.kind != "generated" if builtin else bool(source and source.settings["source"])


def _preview(bench: Workbench, settings: Mapping[str, Any], *, editing: bool, in_place: bool) -> None:
    from gui.data.preview import PreviewDialog

    dialog = PreviewDialog(bench.window, bench.link, settings, editing=editing)

    def build(chosen: dict[str, Any], facts: Facts, linear: bool) -> None:
        if start_network(bench, chosen, facts, linear=linear, in_place=in_place):
            dialog.accept()

    dialog.kept.connect(partial(use_settings, bench))
    dialog.suggested.connect(build)
    dialog.open()


def use_settings(bench: Workbench, settings: Mapping[str, Any]) -> None:
    """Give the open graph this data. It keeps the shares of its split, unless the settings hold their own."""
    document = bench.document
    with document.macro("Choose the data"):
        source = document.graph.input() or document.graph.new_node("input", name="data")
        if source.key not in document.graph:
            graph = document.graph.copy()
            graph.put(source)
            document.replace_network(graph, "")
        if settings.get("source") != source.settings.get("source"):
            settings = {**for_source(source.settings, settings["source"]), **settings}
        document.set_settings([source.key], changes_to(source.settings, settings))
    document.select([source.key])


def suggest_network(bench: Workbench) -> None:
    """For the open graph's data."""
    from engine.insight.data_queries import FactsQuery

    if source := bench.document.graph.input():

        def build(facts: Facts) -> None:
            now = bench.document.graph.input()
            if now and now.settings is source.settings:
                start_network(bench, source.settings, facts, linear=False, in_place=True)

        bench.link.ask(FactsQuery(source.settings), build, bench.warn)


def start_network(bench: Workbench, settings: Mapping[str, Any], facts: Facts, *, linear: bool, in_place: bool) -> bool:
    """False if the user would rather keep the open document."""
    document = bench.document
    graph = suggest(settings, facts, linear=linear, replacing=document.graph if in_place else None)
    if in_place:
        document.replace_network(graph, "Suggest a network")
        document.select(())
        bench.canvas.fit()
    elif not bench.files.adopt(graph, title=Path(settings["source"]).name.partition(".")[0] or "Untitled"):
        return False
    bench.link.send(Control("train"))
    return True

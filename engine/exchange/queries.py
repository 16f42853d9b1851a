"""Exports and imports as the window asks the trainer for them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.insight.query import Context, Query

if TYPE_CHECKING:
    from engine.exchange.design import Design
    from engine.training.model_file import Model


def _design(context: Context) -> "Design":
    from engine.exchange.design import Design

    return Design(context.graph, context.network.encoder)


@dataclass(frozen=True)
class Code(Query):
    """The text of a script."""

    follows_weights = False

    form: str
    name: str

    def answer(self, context: Context) -> str:
        from engine.exchange.export import SCRIPTS

        return SCRIPTS[self.form](_design(context), self.name).text


@dataclass(frozen=True)
class Export(Query):
    """Writes the files, and gives their paths."""

    form: str
    path: Path

    def answer(self, context: Context) -> list[Path]:
        from engine.exchange.export import export_data, export_network, spare_the_data

        context.report(f"Writing {self.path.name}", None)
        spare_the_data(context.graph, self.path)
        if self.form == "data":
            return export_data(context.dataset, self.path)
        network = context.network
        arrays = {name: network.device.get(array) for name, array in network.state.items()}
        return export_network(_design(context), arrays, self.form, self.path)


@dataclass(frozen=True)
class Import(Query):
    """Gives the model and notes on it, in types that spare the window loading ONNX."""

    path: Path

    def answer(self, context: Context) -> "tuple[Model, tuple[str, ...]]":
        context.report(f"Reading {self.path.name}", None)
        from engine.exchange.onnx_in.model import import_onnx

        imported = import_onnx(self.path)
        return imported.model, imported.notes

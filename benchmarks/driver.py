"""Drives a whole window for the benchmarks, and writes the nets that they open."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

NETS = ("spiral", "lenet", "surface")
INSIDE = (
    *("Weights", "Feature maps", "Values and gradients", "Data as a scatter plot", "Data as a table", "Data as a tree"),
    *("Values over time", "Gradient by layer", "Unit by unit", "Loss contours"),
)
RESULTS = (
    *("Confusion", "Predicted against actual", "Residuals", "Worst mistakes"),
    *("Error by output", "Error by output over time"),
)
VIEWS = ("Boundary", "Close-up", *INSIDE, *RESULTS, "Debugger", "Runs", "Findings")


def graph_file(folder: Path, name: str, wider: float = 1, **data: Any) -> Path:
    """The spiral and LeNet of the training benchmark, and the spiral's net on a surface, for the views of values."""

    def affine(units: int) -> tuple[str, dict[str, Any]]:
        return "affine", {"units": round(units * wider)}

    def conv(filters: int, padding: int) -> tuple[str, dict[str, Any]]:
        return "conv", {"filters": round(filters * wider), "size": 5, "padding": padding}

    layers: list[tuple[str, dict[str, Any]]]
    if name == "lenet":
        layers = [("input", {"source": "mnist_5k", **data}), conv(6, 2), ("relu", {}), ("pool", {})]
        layers += [conv(16, 0), ("relu", {}), ("pool", {}), affine(120), ("relu", {}), affine(84), ("relu", {})]
        training: dict[str, Any] = {"learning_rate": 0.001, "batch_size": 64}
    else:
        layers = [("input", {"source": name, **data}), affine(8), ("tanh", {}), affine(8), ("tanh", {})]
        training = {"optimizer": "sgd", "learning_rate": 0.03, "batch_size": 10}
    layers += [("affine", {"units": "auto"}), ("squared_loss" if name == "surface" else "softmax_loss", {})]
    nodes = [{"id": f"n{i}", "type": kind, "settings": settings} for i, (kind, settings) in enumerate(layers)]
    wires = [[f"n{i}", f"n{i + 1}"] for i in range(len(nodes) - 1)] + [["n0.y", f"n{len(nodes) - 1}.target"]]
    graph = {"format": "gradwire", "version": 1, "nodes": nodes, "wires": wires}
    path = folder / f"{name}.gradwire"
    path.write_text(json.dumps(graph | {"training": training | {"epochs": 10**8}}))
    return path


class Driver:
    def __init__(self) -> None:
        from PySide6.QtWidgets import QApplication

        from gui import theme
        from gui.shell.window import Window

        self.app = QApplication([])
        self.app.setOrganizationName("gradwire")
        theme.install(self.app)
        self.window = Window()
        self.window.files.may_close = lambda: True  # type: ignore[method-assign]
        self.window.resize(1366, 768)
        self.window.docks.arrange()
        self.window.show()
        self.link = self.window.link

    def wait(self, done: Callable[[], object] = lambda: False, seconds: float = 120) -> None:
        from gui.waiting import wait_until

        wait_until(done, seconds)

    def panel(self, name: str) -> Any:
        return self.window.docks.show(name)

    def open(self, path: Path) -> None:
        """With the panels in front that a user would find."""
        self.window.files.open(path)
        self.window.train_bar.pace.setValue(self.window.train_bar.pace.maximum())
        self.wait(lambda: self.link.settled)
        self.panel("results").choose("Confusion")
        self.panel("results" if path.stem == "lenet" else "boundary")
        self.panel("errors")
        self.wait(seconds=0.3)

    def show(self, view: str) -> bool:
        """Bring a view up and wait until it is drawn. Says whether it suits the net."""
        from PySide6.QtCore import QPointF

        from gui.views.thumbnails import CloseUpCard

        if view == "Close-up":
            self.window.canvas.thumbnail_hovered.emit("n2", QPointF(0.5, 0.5))
            self.wait(self.window.findChildren(CloseUpCard)[0].isVisible)  # type: ignore[index]
            return True
        panel = self.panel("inside" if view in INSIDE else "results" if view in RESULTS else view.lower())
        if view == "Findings":
            return True
        live = getattr(panel, "stage", panel)
        live.answer = None
        live.show_excuse(None)
        live.requery() if live is panel else panel.choose(view)
        self.wait(lambda: live.answer is not None or live.excuse.text())
        panel.repaint()
        return view == "Runs" or (live.answer is not None and getattr(panel, "view", view) == view)

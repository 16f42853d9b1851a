"""A graph as a picture for a report: in light colours, whatever the window shows. Needs a QGuiApplication."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF, QSizeF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator

from engine.errors import UserError
from engine.files import write_bytes
from engine.graph.document import Graph
from engine.ir.schema import Schema
from gui.canvas.painting import Artist
from gui.canvas.scene import Scene
from gui.document.document import Document
from gui.theme import LIGHT
from gui.waiting import in_background, long_work

MARGIN = 20
MOST_PIXELS, LONGEST_SIDE = 40_000_000, 16_000


class GraphFigure:
    def __init__(self, graph: Graph, schema: Schema | None = None) -> None:
        self._document = Document(graph.copy())
        self._document.set_schema(schema)
        self._scene = Scene(self._document)
        self._scene.finish_routing()
        self._area = self._scene.extent().adjusted(-MARGIN, -MARGIN, MARGIN + 16, MARGIN)

    @property
    def size(self) -> QSizeF:
        """At 100% zoom."""
        return self._area.size()

    def draw(self, painter: QPainter, target: QRectF) -> None:
        """As large as fits, in the middle of `target`."""
        zoom = min(target.width() / self._area.width(), target.height() / self._area.height())
        painter.save()
        painter.translate(target.center())
        painter.scale(zoom, zoom)
        painter.translate(-self._area.center())
        Artist(painter, replace(LIGHT, canvas=LIGHT.background), 1, reports=True).scene(self._scene, self._area)
        painter.restore()


def save_figure(path: Path, graph: Graph, schema: Schema | None = None) -> None:
    with long_work(f"Drawing {path.name}"):
        figure = GraphFigure(graph, schema)
        save_picture(path, figure.size, figure.draw)


def save_picture(path: Path, size: QSizeF, draw: Callable[[QPainter, QRectF], None]) -> None:
    """Write SVG, or PNG at twice `size`, on white. The path's ending says which."""
    page, suffix = QRectF(0, 0, size.width(), size.height()), path.suffix.lower()
    if suffix not in (".svg", ".png"):
        raise UserError(f"Cannot draw {path.name}: a picture's name ends in .svg or .png.")
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if suffix == ".svg":
        svg = QSvgGenerator()
        svg.setOutputDevice(buffer)
        svg.setResolution(96)
        svg.setSize(size.toSize())
        svg.setViewBox(page)
        svg.setTitle(path.stem)
        svg.setDescription("Drawn by Gradwire")
        with QPainter(svg) as painter:
            painter.fillRect(page, LIGHT.background)
            draw(painter, page)
    else:
        width, height = size.width(), size.height()
        scale = min(2, math.sqrt(MOST_PIXELS / (width * height)), LONGEST_SIDE / max(width, height))
        image = QImage(math.ceil(width * scale), math.ceil(height * scale), QImage.Format.Format_RGB32)
        image.fill(LIGHT.background)
        with QPainter(image) as painter:
            painter.scale(scale, scale)
            draw(painter, page)
        in_background(lambda: image.save(buffer, "PNG"), f"Writing {path.name}")  # type: ignore[call-overload]
    write_bytes(path, bytes(buffer.data().data()))

"""Saves the boundary's evolution as an animated GIF."""

import io
from collections.abc import Iterator
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QObject, QPoint, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPainter

from engine.errors import UserError
from engine.files import write_bytes
from engine.insight.boundary import Points, Response
from engine.insight.words import number
from gui import theme
from gui.plots.boundary_plot import BoundaryPlot
from gui.waiting import in_background

WIDTH, HEIGHT = 480, 500
FRAME_MS, LAST_FRAME_MS = 90, 2000


class Animation(QObject):
    """Draws a frame at each turn of the event loop, so that the window stays alive."""

    ended = Signal(str)
    """With a sentence on how it went."""

    def __init__(self, path: Path, points: Points, frames: list[tuple[float, Response]], parent: QObject) -> None:
        super().__init__(parent)
        self._path, self._images = path, list[Image.Image]()
        self._plot = BoundaryPlot()
        self._plot.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._plot.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self._plot.resize(WIDTH, HEIGHT)
        self._plot.show_points(points)
        self._plot.show()
        self._frames: Iterator[tuple[float, Response]] = iter(frames)
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._draw_next)
        self._timer.start()

    def _draw_next(self) -> None:
        if (frame := next(self._frames, None)) is None:
            self._timer.stop()
            self._save()
            return
        self._plot.show_response(frame[1])
        image = QImage(self._plot.viewport().size(), QImage.Format.Format_RGBX8888)
        with QPainter(image) as painter:
            self._plot.viewport().render(painter, QPoint())  # As for the screen, so the dots are drawn only once.
            painter.setPen(theme.theme().text)
            painter.setFont(theme.font(13, bold=True))
            corner = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignBottom
            painter.drawText(image.rect().adjusted(8, 0, 0, -4), corner, f"epoch {number(round(frame[0], 1))}")
        self._images.append(Image.frombytes("RGBX", (image.width(), image.height()), bytes(image.constBits())))

    def _encode(self) -> None:
        first, *rest = (image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE) for image in self._images)
        content = io.BytesIO()
        first.save(
            content, "GIF", save_all=True, append_images=rest, duration=[FRAME_MS] * len(rest) + [LAST_FRAME_MS], loop=0
        )
        write_bytes(self._path, content.getvalue())

    def _save(self) -> None:
        try:
            in_background(self._encode, f"Writing {self._path.name}")
            self.ended.emit(f"Saved {self._path.name}.")
        except UserError as error:
            self.ended.emit(str(error))
        self._plot.deleteLater()
        self.deleteLater()

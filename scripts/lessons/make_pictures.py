"""Makes the gallery's pictures from real runs in a real window: `python -m scripts.lessons.make_pictures [LESSON…]`."""

import os
import sys
import tempfile
from dataclasses import replace

from PIL import Image, ImageChops, ImageOps, ImageQt
from PySide6.QtCore import QRectF, QSettings, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDockWidget, QWidget

from engine.graph.document import Graph
from gui import theme
from gui.canvas.figure import GraphFigure
from gui.lessons.catalog import Lesson, lessons
from gui.lessons.course import Course
from gui.lessons.gallery import PICTURE
from gui.shell.window import Window
from gui.waiting import wait_until
from scripts.lessons import trying
from scripts.lessons.claims import LARGE, MINUTES
from scripts.lessons.images import on_mnist
from scripts.lessons.representations import faces_folder

SIZE = PICTURE * 2
WIRING = ("circuit", "backprop", "inception_small", "resnet_small", *LARGE)
"""These lessons are about how a net is wired, so their picture is of the graph."""


def wiring(lesson: Lesson) -> QImage:
    """A net of images is drawn with every node on show, since its groups would hide its shape."""
    graph = lesson.read()
    graph.remove("note")
    if lesson.name not in ("circuit", "backprop"):
        graph = Graph((replace(node, position=None) for node in graph.nodes()), graph.wires())
    image = QImage(SIZE * 3, QImage.Format.Format_RGB32)
    image.fill(theme.LIGHT.background)
    with QPainter(image) as painter:
        GraphFigure(graph).draw(painter, QRectF(image.rect()))
    return image


def first_view(window: Window, lesson: Lesson) -> QImage:
    changes = {"data": {"source": str(faces_folder())}} if lesson.name == "faces" else {}
    run = on_mnist(lesson.name) if lesson.name in MINUTES else trying.start(trying.lesson(lesson.name, **changes))
    # The contours show the path that the window's own trainer took.
    replay = "inside/contours" in lesson.panels
    if not replay:
        run.advance()
    window.files.adopt(run.analysis.graph, None if replay else run.state())
    Course(window.bench).show_views(lesson)
    if replay:
        window.train_bar.toggle()
    wait_until(lambda: window.link.settled)
    QTest.qWait(1500)
    name = lesson.panels[0].partition("/")[0]
    dock, panel = window.findChildren(QDockWidget, name)[0], window.docks.widget(name)
    figure = getattr(panel, "figure", panel)
    figure = figure.plot if isinstance(getattr(figure, "plot", None), QWidget) else figure
    dock.setFloating(True)
    QTest.qWait(200)
    dock.resize(dock.size() + QSize(SIZE.width() + 40, SIZE.height() + 34) - figure.size())
    QTest.qWait(400)
    for button in figure.findChildren(QAbstractButton):
        button.hide()
    image = figure.grab().toImage()
    window.docks.arrange()
    return image


def save(image: QImage, lesson: Lesson) -> None:
    picture = ImageQt.fromqimage(image).convert("RGB")
    picture = ImageOps.expand(picture.crop(ImageChops.invert(picture).getbbox()), 4, "white")
    picture = ImageOps.pad(picture, SIZE.toTuple(), Image.Resampling.LANCZOS, "white")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1).save(lesson.picture, optimize=True)


def main() -> None:
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "QT_LOGGING_RULES": "default.warning=false"}
    app = QApplication([])
    with tempfile.TemporaryDirectory() as settings:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
        theme.install(app)
        theme.set_mode("light")
        window = Window()
        window.files.may_close = lambda: True
        window.show()
        for lesson in lessons():
            if lesson.name in sys.argv[1:] or not sys.argv[1:]:
                save(wiring(lesson) if lesson.name in WIRING else first_view(window, lesson), lesson)
        window.close()


if __name__ == "__main__":
    main()

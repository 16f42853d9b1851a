"""Exports a plot or a table, from its context menu."""

import html
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QGraphicsView, QMenu, QToolTip, QWidget

from engine.errors import UserError
from engine.files import write_bytes
from engine.training.predictions import Columns, csv_text
from gui import theme
from gui.shell.dialogs import ask_save_path


def menu(widget: QWidget, name: str, kinds: Iterable[str], save: Callable[[Path], None]) -> QMenu:
    def export(kind: str) -> None:
        if path := ask_save_path(widget, f"Export as {kind}", Path(f"{name}.{kind.lower()}"), kind):
            try:
                save(path)
            except UserError as error:
                words = f"<p>{html.escape(str(error))}</p>"
                QToolTip.showText(widget.mapToGlobal(QPoint()), words, widget, msecShowTime=9000)

    made = QMenu(widget)
    made.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for kind in kinds:
        made.addAction(f"Export as {kind}…", partial(export, kind))
    return made


def save_table(path: Path, columns: Columns) -> None:
    write_bytes(path, csv_text(columns).encode())


@contextmanager
def _exporting(view: QGraphicsView, painter: QPainter) -> Iterator[None]:
    """Items draw themselves in full, not from pictures made for the screen."""
    items = {item: item.cacheMode() for item in view.scene().items()}
    for item in items:
        item.setCacheMode(QGraphicsItem.CacheMode.NoCache)
        if hasattr(item, "setExportMode"):
            item.setExportMode(
                True, {"antialias": True, "painter": painter, "resolutionScale": painter.transform().m11()}
            )
    try:
        yield
    finally:
        for item, mode in items.items():
            item.setCacheMode(mode)
            if hasattr(item, "setExportMode"):
                item.setExportMode(False)


def draw(view: QGraphicsView, painter: QPainter, target: QRectF) -> None:
    painter.save()
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    painter.fillRect(target, theme.theme().background)
    with _exporting(view, painter):
        view.scene().render(painter, target, view.mapToScene(view.viewport().rect()).boundingRect())
    painter.restore()

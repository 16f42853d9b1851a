"""Each candidate's fit to data of one or two features, side by side."""

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QIcon, QPixmap, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from engine.sweep.table import Row, Table, score_text
from engine.sweep.values import value_text
from gui import theme
from gui.plots.boundary_plot import BoundaryPlot
from gui.widgets import as_tip

PICTURE = QSize(112, 92)
DETAIL = 2
"""The plot is drawn this much larger and scaled down, which shrinks its dots and lines to suit."""


class Fits(QListWidget):
    """Pictures are drawn one at a time, and only while this is on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(self.ViewMode.IconMode)
        self.setMovement(self.Movement.Static)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setIconSize(PICTURE)
        self.setGridSize(PICTURE + QSize(12, 2 * self.fontMetrics().lineSpacing() + 12))
        self._blank = QPixmap(PICTURE)
        self._blank.fill(Qt.GlobalColor.transparent)
        self._undrawn: dict[int, Row] = {}
        self._plot: BoundaryPlot | None = None
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._draw_next)

    @property
    def drawn(self) -> bool:
        return not self._undrawn

    def begin(self, table: Table) -> None:
        self.clear()
        self._undrawn.clear()
        for _ in table.rows:
            self.addItem(QListWidgetItem(QIcon(self._blank), ""))
        self.fill(table, list(range(len(table.rows))))

    def fill(self, table: Table, places: list[int]) -> None:
        self._undrawn |= {place: table.rows[place] for place in places if table.rows[place].sketch}
        best, colors = table.best, theme.theme()
        for place, row in enumerate(table.rows if any(row.sketch for row in table.rows) else ()):
            settings, item = row.candidate.settings, self.item(place)
            title = ", ".join(map(value_text, settings.values())) or row.candidate.title
            if len(settings) == 1 and "." in (name := next(iter(settings))):
                title = f"{name.partition('.')[2].replace('_', ' ')} {title}"
            score = f"loss {score_text('loss', row.validation.get('loss'))}" if row.status == "done" else row.status
            item.setText(f"{title}\n{'best: ' * (row is best)}{score}")
            item.setToolTip(as_tip(row.message or f"{row.candidate.title}, as trained in the first fold"))
            item.setFont(theme.font(11, bold=row is best))
            item.setForeground(colors.success if row is best else colors.error if row.message else colors.text)
        self._timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._timer.start()

    def _draw_next(self) -> None:
        if not (self._undrawn and self.isVisible()):
            self._timer.stop()
            return
        place = min(self._undrawn)
        points, response = self._undrawn.pop(place).sketch
        plot = self._plot = self._plot or self._bare_plot()
        plot.show_points(points)
        plot.show_response(response)
        plot.key.set_entries([])
        plot.getPlotItem().layout.activate()
        ratio = self.devicePixelRatioF()
        picture = plot.grab().scaled(PICTURE * ratio, mode=Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(ratio)
        icon = QIcon(picture)
        icon.addPixmap(picture, QIcon.Mode.Selected)
        self.item(place).setIcon(icon)

    def _bare_plot(self) -> BoundaryPlot:
        plot = BoundaryPlot()
        plot.setParent(self)
        plot.hide()
        for side in ("left", "bottom"):
            plot.hideAxis(side)
        plot.getPlotItem().layout.setContentsMargins(1, 1, 1, 1)
        plot.getViewBox().setBorder(theme.theme().muted, width=DETAIL / 2)
        plot.resize(PICTURE * DETAIL)
        return plot

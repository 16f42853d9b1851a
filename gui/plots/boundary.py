"""The Boundary panel: the plot, the choice of its axes, and a linear model's equation."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from engine.insight.boundary import Points, PointsQuery, Response, ResponseQuery
from engine.insight.plane import MOST_ROWS, Axes
from engine.live.messages import Picture
from gui.link import TrainerLink
from gui.plots.base import LivePanel, plain_label
from gui.plots.boundary_plot import BoundaryPlot
from gui.widgets import having

LONGEST_EQUATION = 140


class BoundaryPanel(LivePanel):
    """`answer` is the `Points`. Tools may add widgets to `tools`."""

    points_changed = Signal()

    def __init__(self, link: TrainerLink) -> None:
        super().__init__(link)
        self.axes: Axes = None
        self.plot = BoundaryPlot()
        self._features: tuple[str, ...] = ()
        self._across, self._up = having(QComboBox(), toolTip="Across"), having(QComboBox(), toolTip="Up")
        self._chooser = having(QWidget(), visible=False)
        row = QHBoxLayout(self._chooser)
        row.setContentsMargins(8, 4, 8, 0)
        for box in (self._across, self._up):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.activated.connect(self._choose_axes)
            row.addWidget(box, 1)
        self.caption = plain_label()
        self.caption.setContentsMargins(8, 0, 8, 4)
        self.caption.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._remark = ""
        self.tools = QHBoxLayout()
        self.body.addWidget(self._chooser)
        self.body.addWidget(self.plot, 1)
        self.body.addWidget(self.caption)
        self.body.addLayout(self.tools)
        link.data_changed.connect(self._list_features)
        self._list_features()

    def query(self) -> PointsQuery:
        return PointsQuery(self.axes)

    def requery(self) -> None:
        super().requery()
        self.follow("response", lambda: ResponseQuery(self.axes), self._receive_response)

    def receive(self, picture: Picture) -> None:
        # Every edit brings the points again, and drawing them anew would hold up the boundary.
        if not (self.answer and picture.answer and self.answer.same_as(picture.answer)):
            super().receive(picture)
            self.points_changed.emit()

    def present(self, answer: Points) -> None:
        self.plot.show_points(answer)
        self._write_caption()

    def _receive_response(self, picture: Picture) -> None:
        response: Response | None = picture.answer
        self.plot.show_response(response)
        equation = response.equations[0] if response and len(response.equations) == 1 else ""
        self._remark = picture.excuse or (equation if len(equation) <= LONGEST_EQUATION else "")
        self._write_caption()

    def _write_caption(self) -> None:
        points: Points | None = self.answer
        thinned = f"Shows up to {MOST_ROWS:,} rows of each split." if points and points.thinned else ""
        about = " ".join(filter(None, [points.plane.caption if points else "", thinned]))
        self.caption.setText("\n".join(filter(None, [self._remark, about])))
        self.caption.setVisible(bool(self.caption.text()))

    def _list_features(self) -> None:
        encoder = self.link.data.encoder
        if encoder is None or encoder.schema.features == self._features:
            return
        self._features, self.axes = encoder.schema.features, None
        for box, first in ((self._across, "Principal components"), (self._up, "The target")):
            box.clear()
            box.addItems([first, *self._features])
        self._up.setCurrentIndex(2)
        self._up.hide()
        self._chooser.setVisible(len(self._features) > 2)
        self.requery()

    def _choose_axes(self) -> None:
        across, up = self._across.currentIndex() - 1, self._up.currentIndex() - 1
        if across == up >= 0:
            up = (across + 1) % len(self._features)
            self._up.setCurrentIndex(up + 1)
        self._up.setVisible(across >= 0)
        self.axes = () if across < 0 else (across,) if up < 0 else (across, up)
        self.requery()

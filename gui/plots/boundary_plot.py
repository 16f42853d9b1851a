"""Draws the data's rows over the network's response: a decision boundary, a surface or a curve."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsItem

from engine.data.words import rounded_text
from engine.insight.boundary import Points, Response
from engine.training.predictions import Columns
from gui import theme
from gui.plots.legend import Entry
from gui.plots.plot import Plot

FAINTEST, STRONGEST = 0.04, 0.5
"""How much of a class's colour shows where it is level with the runner-up, and where it is certain."""


def shaded(chances: np.ndarray) -> np.ndarray:
    """[height, width, 3] bytes: the likeliest class's colour, the stronger the further it leads."""
    chances = np.nan_to_num(chances)
    palette = np.array([theme.class_color(i).getRgb()[:3] for i in range(chances.shape[-1])], np.float32)  # type: ignore[index]
    background = np.array(theme.theme().background.getRgb()[:3], np.float32)  # type: ignore[index]
    best = second = np.zeros(chances.shape[:-1], np.float32)
    for chance in np.moveaxis(chances, -1, 0):
        best, second = np.maximum(best, chance), np.maximum(second, np.minimum(best, chance))
    strength = FAINTEST + (STRONGEST - FAINTEST) * (best - second)[..., None]
    return (background + (palette - background).take(chances.argmax(axis=-1), axis=0) * strength).astype(np.uint8)


def _scale_for_one(value: float) -> tuple[float, float]:
    """Where every target is the same, the colours run from 0 to it."""
    return (min(value, 0), max(value, 0)) if value else (0, 1)


class BoundaryPlot(Plot):
    def __init__(self) -> None:
        super().__init__("boundary")
        self.points: Points | None = None
        self.response: Response | None = None
        self.image = pg.ImageItem()
        self.addItem(self.image)
        self._dots = {name: pg.ScatterPlotItem(name=name) for name in ("training", "validation")}
        for dots in self._dots.values():
            dots.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
            self.addItem(dots)
        self.curve = self.line("prediction")
        self._targets = (0.0, 1.0)
        self._area = QRectF()

    def show_points(self, points: Points) -> None:
        self.points, plane, colors = points, points.plane, theme.theme()
        flat = len(plane.titles) == 1
        targets = np.concatenate([targets for _, targets in points.splits.values()])
        low, high = (0, len(points.classes) - 1) if points.classes else (targets.min(), targets.max())
        self._targets = (low, high) if high > low else _scale_for_one(low)
        margin = 0.1 * (self._targets[1] - self._targets[0])
        across, up = plane.extent[0], (low - margin, high + margin) if flat else plane.extent[1]
        self._area = QRectF(across[0], up[0], across[1] - across[0], up[1] - up[0])
        self.setRange(self._area, padding=0)
        self.set_titles(plane.titles[0], points.target if flat else plane.titles[1])
        size = 9 if len(targets) <= 60 else 6.5 if len(targets) <= 800 else 4
        # On a surface that fits, a dot has the colour of what is behind it.
        rim = colors.background if points.classes or flat else theme.faded(colors.muted, 0.6)
        for name, (places, values) in points.splits.items():
            checked = name == "validation"
            self._dots[name].setData(
                places[:, 0],
                values if flat else places[:, 1],
                size=size,
                brush=self._brushes(values, colors.validation if checked else colors.train),
                pen=pg.mkPen(colors.text, width=1) if checked else pg.mkPen(rim, width=0.7),
            )
        self.key.set_entries(self._entries(points))
        self.show_response(self.response)

    def _brushes(self, values: np.ndarray, plain: QColor) -> object:
        assert self.points is not None
        if self.points.classes:
            colors, places = [theme.class_color(index) for index in range(len(self.points.classes))], values
        elif len(self.points.plane.titles) == 2:
            colors, places = [QColor(*color) for color in theme.theme().signed[::8].tolist()], self._levels(values) // 8
        else:
            return pg.mkBrush(plain)
        brushes = [pg.mkBrush(color) for color in colors]
        return [brushes[place] for place in places.tolist()]

    def _entries(self, points: Points) -> list[Entry]:
        colors, by_split = theme.theme(), not points.classes and len(points.plane.titles) == 1
        entries = [Entry(name, theme.class_color(index), "dot") for index, name in enumerate(points.classes)]
        if by_split:
            entries = [Entry("prediction", colors.text)]
        elif not points.classes:
            # The targets have been through float32, which leaves a 0 a little off.
            digits = 5 - int(np.floor(np.log10(self._targets[1] - self._targets[0])))
            values = [round(float(end), digits) + 0.0 for end in self._targets]
            ends = zip(values, colors.signed[[0, -1]].tolist(), strict=True)
            entries = [Entry(rounded_text(value), QColor(*color), "dot") for value, color in ends]
            entries.insert(0, Entry(f"{points.target}:", colors.text, "none"))
        neutral = theme.mix(colors.background, colors.muted, 0.6)
        splits = [Entry("training", colors.train if by_split else neutral, "dot")]
        if len(points.splits["validation"][1]):
            splits.append(Entry("validation", colors.validation if by_split else neutral, "ring"))
        return [*splits, *entries]

    def _levels(self, values: np.ndarray) -> np.ndarray:
        low, high = self._targets
        return np.nan_to_num((values - low) / (high - low) * 255, nan=128).clip(0, 255).astype(np.uint8)

    def show_response(self, response: Response | None) -> None:
        """A response for other axes than the points' waits, unseen, for its own points."""
        self.response, points = response, self.points
        values, picture, line = self._values(), None, None
        if points and values is not None:
            if len(points.plane.titles) == 1:
                picture = shaded(values[None]) if points.classes else None
                line = values if not points.classes else values[:, 1] if len(points.classes) == 2 else None
            elif points.classes:
                picture = shaded(values)
            else:
                background = np.array(theme.theme().background.getRgb()[:3])  # type: ignore[index]
                picture = (0.3 * background + 0.7 * theme.theme().signed).astype(np.uint8)[self._levels(values)]
        self.image.setVisible(picture is not None)
        if picture is not None:
            self.image.setImage(picture, levels=None, autoLevels=False)
            self.image.setRect(self._area)
        self.curve.setVisible(line is not None)
        if line is not None:
            # Far outside the plot, a line only costs time to draw.
            reach = 10 * self._area.height()
            line = line.clip(self._area.top() - reach, self._area.bottom() + reach)
            across = self._area.left() + (np.arange(len(line)) + 0.5) * self._area.width() / len(line)
            self.curve.trace(across, line, self.pen(theme.theme().text, 2))

    def _values(self) -> np.ndarray | None:
        points, response = self.points, self.response
        if points is None or response is None or not np.array_equal(points.plane.extent, response.extent):
            return None
        return response.values if response.values.ndim == len(response.extent) + bool(points.classes) else None

    def read_out(self, x: float, y: float) -> str:
        points, values = self.points, self._values()
        if points is None or values is None:
            return self.coordinates(x, y)
        lines, here = list[str](), values
        for title, place, (low, high) in reversed(
            list(zip(points.plane.titles, (x, y), points.plane.extent, strict=False))
        ):
            lines.insert(0, f"{title} {rounded_text(place)}")
            here = here[min(len(here) - 1, max(0, int((place - low) / (high - low) * len(here))))]
        if not points.classes:
            return "\n".join([*lines, f"predicted {points.target} {rounded_text(float(here))}"])
        return "\n".join([*lines, *(f"{points.classes[i]}: {here[i]:.0%}" for i in np.argsort(-here)[:2])])

    def table(self) -> Columns:
        """The response at each cell."""
        points, values = self.points, self._values()
        if points is None or values is None:
            return super().table()
        places = points.plane.place(points.plane.grid(len(values)))
        names = [f"probability_{name}" for name in points.classes] or ["prediction"]
        columns = np.hstack([places, values.reshape(len(places), -1)]).T
        return list(zip([*points.plane.titles, *names], columns, strict=True))

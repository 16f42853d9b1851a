"""One line of the set-up: a setting, and the values to try for it."""

from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSpinBox, QToolButton, QWidget

from engine.errors import UserError
from engine.graph.document import Graph
from engine.graph.meaning import settings_in_force
from engine.nodes.settings import SettingInfo
from engine.sweep.request import Axis, axis_of, refusal, settings_of
from engine.sweep.values import MOST_VALUES, suggested_values, value_text
from gui import theme
from gui.widgets import Combo, Line, beside, having

Name = tuple[str, str]
"""A node's id or "training", and one of its settings."""
FORMS = ("List", "Linear range", "Logarithmic range")
_INPUT_SETTINGS = ("scale", "size", "color", "samples", "noise")
"""Of the input's many, those that are worth listing. The others are reached from the inspector."""


def variable_settings(graph: Graph) -> list[Name]:
    names = []
    for owner, kind in [*((node.id, node.type) for node in graph.nodes()), ("training", "")]:
        offered = _INPUT_SETTINGS if kind == "input" else () if kind == "note" else settings_of(graph, owner)
        names += [(owner, s) for s in offered if s not in ("weight", "bias") and not refusal(graph, owner, s)]
    return names


class AxisEditor(QWidget):
    edited = Signal()
    removed = Signal(QWidget)

    def __init__(self, graph: Graph, name: Name) -> None:
        super().__init__()
        self.graph, self._names = graph, list[Name]()
        self.setting, self.form = Combo(), Combo()
        self.form.addItems(FORMS)
        self.form.setFixedWidth(150)
        self.values = having(QLineEdit(), placeholderText="Values, with commas between", accessibleName="Values")
        self.low, self.high = (having(QLineEdit(), accessibleName=title) for title in ("From", "To"))
        self.steps = having(QSpinBox(), minimum=2, maximum=MOST_VALUES, suffix=" values")
        self._range = beside(self.low, Line("to", "muted"), self.high, self.steps)
        self._preview = Line(tone="muted")
        remove = having(QToolButton(), toolTip="Do not vary this setting", icon=theme.icon("close"))
        remove.clicked.connect(self._remove)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 4)
        grid.setSpacing(5)
        grid.addWidget(beside(self.setting, self.form, grow=0), 0, 0)
        grid.addWidget(remove, 0, 1)
        for place, widget in ((1, self.values), (1, self._range), (2, self._preview)):
            grid.addWidget(widget, place, 0)
        self.follow(graph, name)
        self._suggest()
        self.setting.activated.connect(self._suggest)
        for signal in (self.form.currentIndexChanged, self.steps.valueChanged):
            signal.connect(self._show)
        for field in (self.values, self.low, self.high):
            field.textChanged.connect(self._show)

    @property
    def name(self) -> Name:
        return self._names[self.setting.currentIndex()]

    def follow(self, graph: Graph, name: Name) -> None:
        """List this graph's settings, and keep the values."""
        self.graph, self._names = graph, list(dict.fromkeys([*variable_settings(graph), name]))
        self.setting.clear()
        self.setting.addItems([f"{owner} ▸ {setting.replace('_', ' ')}" for owner, setting in self._names])
        self.setting.setCurrentIndex(self._names.index(name))

    def axis(self) -> Axis:
        """Raises `UserError` if what is typed cannot be read."""
        if not self.form.currentIndex():
            return axis_of(self.graph, *self.name, self.values.text())
        ends = []
        for field in (self.low, self.high):
            try:
                ends.append(float(field.text()))
            except ValueError:
                raise UserError("Each end of a range must be a number, such as 0.01.") from None
        log = ":log" * (self.form.currentIndex() == 2)
        return axis_of(self.graph, *self.name, f"{ends[0]!r}..{ends[1]!r}:{self.steps.value()}{log}")

    def _suggest(self) -> None:
        owner, setting = self.name
        info: SettingInfo = settings_of(self.graph, owner)[setting]
        node = self.graph.named(owner)
        offers: list[Any] = suggested_values(
            info, (settings_in_force(node) if node else self.graph.training).get(setting, info.default)
        )
        numbers = [value for value in offers if type(value) in (int, float)]
        self.form.setCurrentIndex(0)
        self.form.setEnabled(bool(numbers))
        self.values.setText(", ".join(map(value_text, offers)))
        if numbers:
            self.low.setText(value_text(min((number for number in numbers if number), default=0)))
            self.high.setText(value_text(max(numbers)))
            self.steps.setValue(len(numbers))
        self._show()

    def _show(self) -> None:
        ranged = bool(self.form.currentIndex())
        self.values.setVisible(not ranged)
        self._range.setVisible(ranged)
        try:
            listed = ", ".join(map(value_text, self.axis().values)) if ranged else ""
        except UserError:
            listed = ""
        self._preview.setText(listed or settings_of(self.graph, self.name[0])[self.name[1]].help)
        self.edited.emit()

    def _remove(self) -> None:
        self.removed.emit(self)

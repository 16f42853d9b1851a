"""The tool bar and the Train menu: train, step, reset, the pace, the main training settings and the device."""

import math
from functools import partial
from typing import Any, Literal

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QLabel, QSizePolicy, QSlider, QToolBar, QToolButton, QWidget

from engine.backends.devices import DEVICES
from engine.errors import UserError
from engine.live import messages as m
from engine.nodes.settings import describe
from engine.nodes.training import Training
from gui import theme
from gui.actions import Action
from gui.inspector.values import title_of
from gui.widgets import having
from gui.workbench import Workbench

PACES = (0.1, 0.3, 1, 2, 5, 10, 20, 50, 100, 300, 1000, None)
"""Epochs a second, ending in flat out."""
FIRST_PACE = 20
_OFFERS: dict[str, tuple[Any, ...]] = {
    "optimizer": describe(Training)["optimizer"].choices,
    "learning_rate": (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
    "batch_size": (1, 4, 10, 16, 32, 64, 128, 256, "all"),
}


class _Box(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class TrainBar(QToolBar):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("Training", movable=False, iconSize=QSize(18, 18))
        self.setObjectName("training")
        self._bench, self._link = bench, bench.link
        self.toggleViewAction().setVisible(False)
        self.train = self._button("Train", "Train or pause (Space)", self.toggle)
        self.train.setProperty("primary", True)
        self.train.setMinimumWidth(80)
        self.step = self._button("Step", "Train for one epoch (Ctrl+E)", partial(self.control, "epoch"))
        self.reset = self._button("Reset", "Go back to the starting weights (Ctrl+R)", partial(self.control, "reset"))
        self.addSeparator()
        self._label("pace")
        self.pace = having(QSlider(Qt.Orientation.Horizontal), maximum=len(PACES) - 1, pageStep=2, maximumWidth=110)
        self.pace.setMinimumWidth(80)
        self.pace.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.addWidget(self.pace)
        self._pace_text = self._label("", "1000 epochs/s")
        self.pace.valueChanged.connect(self._set_pace)
        self.pace.setValue(PACES.index(FIRST_PACE))
        self.addSeparator()
        self.epoch = self._label("", "epoch 00,000 of 00,000", tone="heading")
        self.addSeparator()
        self.boxes = {name: self._setting_box(name) for name in _OFFERS}
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.addWidget(spacer)
        self.device = having(_Box(), toolTip="Where the network is computed", focusPolicy=Qt.FocusPolicy.TabFocus)
        self.device.addItems(list(map(title_of, DEVICES)))
        self.device.setMinimumContentsLength(9)
        self.device.activated.connect(self._use_device)
        self.addWidget(self.device)
        self._training: bool | None = None
        self._link.status_changed.connect(self._show_status)
        self._link.device_chosen.connect(self._show_device)
        bench.document.analysis_changed.connect(self._show_settings)
        theme.events().changed.connect(self._set_icons)
        self._show_status()

    def action_records(self) -> list[Action]:
        return [
            Action("Train or pause", "Train", self.toggle, 0, "Space", "play"),
            Action("Step one epoch", "Train", partial(self.control, "epoch"), 0, "Ctrl+E", "debug-step-over"),
            Action("Step one batch", "Train", partial(self.control, "batch"), 0, "Ctrl+Shift+E"),
            Action("Reset", "Train", partial(self.control, "reset"), 0, "Ctrl+R", "restore"),
            Action("Faster", "Train", partial(self._nudge_pace, 1), 10, "Ctrl+."),
            Action("Slower", "Train", partial(self._nudge_pace, -1), 10, "Ctrl+,"),
            Action("Flat out", "Train", partial(self._nudge_pace, len(PACES)), 10),
            Action("Reload data", "Train", partial(self.control, "reload"), 90),
            Action("Restart trainer", "Train", self._link.restart, 90),
        ]

    def toggle(self) -> None:
        self.control("pause" if self._training else "train")

    def control(self, action: Literal["train", "pause", "epoch", "batch", "reset", "reload"]) -> None:
        self._link.send(m.Control(action))
        if action != "reload":
            self._show_training(action == "train")

    def _button(self, text: str, tip: str, run: Any) -> QToolButton:
        button = having(
            QToolButton(), text=text, toolTip=tip, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon
        )
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(lambda: run())
        self.addWidget(button)
        return button

    def _label(self, text: str, widest: str = "", tone: str = "muted") -> QLabel:
        label = QLabel(text, indent=4)
        label.setProperty("tone", tone)
        if widest:  # Otherwise its neighbours would shift as the text changes.
            label.setFixedWidth(label.fontMetrics().horizontalAdvance(widest) + 14)
        self.addWidget(label)
        return label

    def _setting_box(self, name: str) -> QComboBox:
        box = having(_Box(), toolTip=describe(Training)[name].help, maxVisibleItems=12, editable=name != "optimizer")
        box.addItems(list(map(title_of, _OFFERS[name])))
        box.setFocusPolicy(Qt.FocusPolicy.StrongFocus if box.isEditable() else Qt.FocusPolicy.TabFocus)
        box.activated.connect(lambda: self._apply(name))
        if editor := box.lineEdit():
            self._label(name.removeprefix("learning_").removesuffix("_size"))
            box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            box.setCompleter(None)  # type: ignore[arg-type]
            editor.editingFinished.connect(lambda: self._apply(name))
        self.addWidget(box)
        return box

    def _apply(self, name: str) -> None:
        box, document = self.boxes[name], self._bench.document
        text = box.currentText().strip()
        value: Any = next((offer for offer in _OFFERS[name] if title_of(offer).lower() == text.lower()), text)
        try:
            if value is text:
                value = (
                    int(text)
                    if text.isdecimal()
                    else float(text.replace(",", ".") if name == "learning_rate" else text)
                )
        except ValueError:
            pass
        try:
            Training.parse({name: value})
            if value != document.graph.training.get(name, describe(Training)[name].default):
                document.set_training({name: value})
        except UserError as error:
            self._bench.say(str(error))
        if box.hasFocus() and box.isEditable():
            self._bench.canvas.setFocus()
        self._show_settings()

    def _show_settings(self) -> None:
        for name, box in self.boxes.items():
            title = title_of(self._bench.document.graph.training.get(name, describe(Training)[name].default))
            box.setCurrentIndex(box.findText(title))
            box.setEditText(title)
            box.setEnabled(
                name == "optimizer" or self._bench.document.graph.training.get("optimizer") != "normal_equations"
            )

    def _nudge_pace(self, steps: int) -> None:
        self.pace.setValue(self.pace.value() + steps)

    def _set_pace(self, place: int) -> None:
        pace = PACES[place]
        self._pace_text.setText("flat out" if pace is None else f"{pace:g} epoch{'s' * (pace != 1)}/s")
        self._link.send(m.Pace(pace))

    def _use_device(self, place: int) -> None:
        self._link.send(m.UseDevice(DEVICES[place]))

    def _show_device(self, chosen: m.DeviceChosen) -> None:
        self.device.setCurrentIndex(DEVICES.index(chosen.name))
        self._show_status()
        if chosen.refusal:
            self._bench.warn(f"{chosen.refusal} The device is still {self.device.currentText()}.")

    def _show_status(self) -> None:
        status = self._link.status
        if status.revision == self._link.revision or not status.revision:
            self._show_training(status.training)
        # A tenth of an epoch is worth showing only where epochs are few.
        done = f"{math.floor(status.epoch * 10) / 10:g}" if status.goal < 100 else f"{int(status.epoch):,}"
        text = f"epoch {done} of {status.goal:,}" if status.goal else f"epoch {done}"
        self.epoch.setText(f"epoch 0, step {status.step:,}" if status.step and done == "0" else text)
        self.epoch.setToolTip(f"{status.step:,} steps")
        automatic = f"Auto: {title_of(status.device)}" if status.device and not self.device.currentIndex() else "Auto"
        if self.device.itemText(0) != automatic:
            self.device.setItemText(0, automatic)

    def _show_training(self, training: bool) -> None:
        if training != self._training:
            self._training = training
            self.train.setText("Pause" if training else "Train")
            self._set_icons()

    def _set_icons(self) -> None:
        self.train.setIcon(theme.icon("pause" if self._training else "play", theme.theme().on_accent))
        self.step.setIcon(theme.icon("debug-step-over"))
        self.reset.setIcon(theme.icon("restore"))

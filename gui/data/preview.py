"""The preview: what a file holds, and which of it to predict. Nothing changes until a button is pressed."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QDialog, QScrollArea, QTabWidget, QWidget

from engine.data.builtin import BUILTIN
from engine.data.choosing.facts import Facts
from engine.data.preview import Preview
from engine.graph.document import changed
from engine.insight.data_queries import FactsQuery, PreviewQuery
from engine.ir.schema import shape_text
from engine.nodes.settings import describe
from engine.nodes.source import DataSettings
from gui import theme
from gui.data import choices
from gui.data.job import Job
from gui.data.tables import ColumnTable, RowTable, Thumbnails
from gui.inspector.editors import Choice, Entry
from gui.inspector.form import Form, Subject
from gui.link import TrainerLink
from gui.widgets import Line, Text, beside, button, column

_READING = (*choices.TABLE_READING, *choices.IMAGE_READING)
_COLUMNS, _ROWS, _IMAGES, _HOW = range(4)
MOST_STRAY_NOTES = 3


class PreviewDialog(QDialog):
    kept = Signal(dict)
    """With the settings, for the graph that is open."""
    suggested = Signal(dict, Facts, bool)
    """With the settings, and whether a linear model is wanted."""

    def __init__(self, parent: QWidget, link: TrainerLink, settings: Mapping[str, Any], *, editing: bool) -> None:
        """With `editing`, these are the open graph's settings, and applying them is the usual way out."""
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.settings = dict(settings)
        self.shown: Preview | None = None
        self._group_settled, self._editing = editing, editing
        self._dropped: list[str] = []
        source = str(settings.get("source"))
        name = BUILTIN[source].title if source in BUILTIN else Path(source).name
        self.setWindowTitle(f"{name} – Gradwire")
        self.job = Job(link)
        self.job.cancel.hide()
        title, self.size_text = Line(name), Line(tone="muted")
        title.setFont(theme.font(16, bold=True))
        self.target, self.group, self.sheet = Choice([]), Choice([]), Choice([])
        self.task = Choice([("classes", "classes"), ("a number", "values")])
        self._sheet_row = beside(Line("Sheet"), self.sheet)
        self.sheet.setMinimumWidth(160)
        self.advice, self.problem, self.notes = Text(tone="muted"), Text(tone="error"), Text(tone="muted")
        self.strays = Text(tone="warning")
        self.remedy = self._reading_form()
        self.keep = button("Apply" if editing else "Use in the open graph", self._keep)
        self.linear = button("Linear model", partial(self._suggest, True))
        self.network = button("Suggest a network", partial(self._suggest, False))
        self.linear.setToolTip("Train the simplest model, whose score a network has to beat")
        (self.keep if editing else self.network).setDefault(True)
        self._choosers = beside(
            Line("Predict", "heading"),
            self.target,
            Line("as"),
            self.task,
            Line("   Keep together", "heading"),
            self.group,
        )
        body = column(
            self, beside(title, self.size_text, None, self._sheet_row), self._choosers, self.advice, margin=14
        )
        body.setSpacing(8)
        body.addWidget(self._build_tabs(), 1)
        for widget in (self.strays, self.notes, self.problem, self.remedy, self.job):
            body.addWidget(widget)
        body.addWidget(beside(button("Cancel", self.reject), None, self.keep, self.linear, self.network))
        self._connect()
        self._sheet_row.hide()
        room = self.screen().availableSize()
        self.resize(min(920, room.width() - 40), min(620, room.height() - 60))
        self._load(self.settings)

    def _build_tabs(self) -> QTabWidget:
        self.tabs, self.columns, self.rows, self.images = QTabWidget(), ColumnTable(), RowTable(), Thumbnails()
        self.reading, self._help = self._reading_form(), Text(tone="muted")
        self.reading.explained.connect(self._help.say)
        page, area = QWidget(), QScrollArea(widgetResizable=True)
        column(page, self.reading, self._help, margin=10).addStretch()
        area.setWidget(page)
        pages = (self.columns, "Columns"), (self.rows, "First rows"), (self.images, "Images"), (area, "How to read it")
        for widget, title in pages:
            self.tabs.addTab(widget, title)
        self.tabs.setTabVisible(_IMAGES, False)
        return self.tabs

    def _reading_form(self) -> Form:
        infos = describe(DataSettings)
        editors = {name: Entry(infos[name], "auto") for name in ("skip_rows", "encoding", "size")}
        return Form(Subject(DataSettings, lambda: [self.settings], self._reread), _READING, editors)

    def _connect(self) -> None:
        self.target.edited.connect(self._set_target)
        self.task.edited.connect(self._set_task)
        self.group.edited.connect(self._set_group)
        self.sheet.edited.connect(self._set_sheet)
        self.columns.role_chosen.connect(self._set_role)
        self.columns.type_chosen.connect(self._set_type)
        self.finished.connect(self.job.stop)

    def _set_target(self, name: str) -> None:
        assert self.shown is not None
        self._load(choices.with_target(self.settings, self.shown, name))

    def _set_task(self, task: str) -> None:
        self._load(self.settings | {"task": task})

    def _set_group(self, name: str | None) -> None:
        self._group_settled = True
        self._set_role([name], "group") if name else self._load(changed(self.settings, {"group": None}))

    def _set_sheet(self, sheet: str) -> None:
        self._reread({"sheet": sheet})

    def _set_role(self, names: list[str], role: str) -> None:
        assert self.shown is not None
        self._group_settled |= role == "group" or self.settings.get("group") in names
        self._load(choices.with_role(self.settings, self.shown, names, role))

    def _set_type(self, names: list[str], kind: str | None) -> None:
        self._load(choices.with_type(self.settings, names, kind))

    def _reread(self, changes: Mapping[str, Any], _merge: bool = False) -> None:
        self._load(changed(self.settings, changes))

    def _load(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)
        self._allow(False)
        self._complain("")
        self.job.start("Reading", PreviewQuery(self.settings), self._take, self._fail)

    def _take(self, shown: Preview) -> None:
        if mended := self._mended(shown):
            self._load(changed(self.settings, mended))
            return
        first, self.shown = self.shown is None, shown
        pictures = shown.image_shape is not None
        if first or not pictures:
            self.tabs.setTabVisible(_IMAGES, pictures)
        if first and pictures:
            self.tabs.setCurrentIndex(_IMAGES)
        self.tabs.setTabText(_COLUMNS, "Labels" if pictures else "Columns")
        self.columns.roles = ("target", "group", "unused") if pictures else ("feature", "target", "group", "unused")
        self.columns.source.take(shown.columns)
        self.rows.source.take(shown.columns)
        self.images.take(shown)
        self._show_choosers(shown)
        size = (
            f"images of {shape_text(shown.image_shape)}"
            if shown.image_shape
            else f"rows, {len(shown.columns):,} columns"
        )
        sides = zip(shown.given_split or (), ("training", "validation", "test"), strict=False)
        self.size_text.setText(", ".join([f"{shown.rows:,} {size}", *(f"{n:,} for {side}" for n, side in sides if n)]))
        self.notes.say(" ".join([*self._dropped, *shown.notes])[:600])
        self.strays.say(_stray_notes(shown))
        doubts = [c.problem for c in shown.columns if c.role != "unused" and c.needs]
        self._complain(doubts[0] if doubts else "" if shown.target else "Choose what to predict.")
        self._allow(not doubts)
        self.reading.refresh()
        for name in "separator", "encoding":
            self.reading.rows[name].setEnabled(not shown.sheets)
        if first:
            self.target.setFocus()

    def _mended(self, shown: Preview) -> dict[str, Any]:
        """Changes that drop columns which are no longer there, or that take up the preview's suggestion."""
        names = {column.name for column in shown.columns}
        if self.shown and names != {column.name for column in self.shown.columns}:
            self.shown, self._group_settled = None, self._editing
            return dict.fromkeys(choices.BY_COLUMN)
        for setting in choices.BY_COLUMN:
            for note in shown.notes:
                if f'which "{setting}" names' in note:
                    self._dropped.append(f"{note} That choice is dropped.")
                    return {setting: choices.only(self.settings[setting], names)}
        if shown.group and not self._group_settled:
            self._group_settled = True
            return {"group": shown.group}
        return {}

    def _show_choosers(self, shown: Preview) -> None:
        usable = [c for c in shown.columns if shown.image_shape is None or c.distinct > 1 or c.role != "unused"]
        options = [(f"{c.name}  ({c.summary})" if shown.image_shape else c.name, c.name) for c in usable]
        self.target.set_options(options)
        self.target.show_value(choices.one_or_list(list(shown.target)))
        self.group.set_options([("nothing", None), *(option for option in options if option[1] not in shown.target)])
        group = next((column.name for column in shown.columns if column.role == "group"), self.settings.get("group"))
        self.group.show_value(group)
        task = self.settings.get("task", "auto")
        self.task.show_value(
            task if task != "auto" else next((c.task for c in shown.columns if c.role == "target"), None)
        )
        self.sheet.set_options([(sheet, sheet) for sheet in shown.sheets])
        self.sheet.show_value(shown.sheet)
        self._sheet_row.setVisible(len(shown.sheets) > 1)
        self._advise(shown, group)

    def _advise(self, shown: Preview, group: str | None) -> None:
        lines = [f"“{name}” is a guess at what to predict: check it." for name in shown.target if shown.guessed]
        if group:
            lines.append(
                f"Rows with the same “{group}” stay on one side of the split, so the score is for ones never seen."
            )
        elif shown.group:
            lines.append(f"Rows with the same “{shown.group}” look related. Keep them together for a fair score.")
        if self.advice.isVisible():  # It keeps its room, or the table would move under the pointer.
            self.advice.setMinimumHeight(self.advice.height())
            lines = lines or [" "]
        self.advice.say(" ".join(lines), "warning" if shown.group and not group else "muted")

    @staticmethod
    def _named_in(message: str) -> list[str]:
        """The ways of reading that a message asks the user to set."""
        return [name for name in _READING if f'"{name}"' in message.rpartition("set ")[2]] * ("set " in message)

    def _complain(self, message: str) -> None:
        self.problem.say(message)
        notes = self.shown.notes if self.shown and not message else ()
        wanted = [name for text in (message, *notes) for name in self._named_in(text)]
        self.remedy.refresh()
        self.remedy.setVisible(bool(wanted))
        for name, row in self.remedy.rows.items():
            row.setVisible(name in wanted)

    def _fail(self, message: str) -> None:
        self._complain(message)
        self.reading.refresh()
        self._choosers.setEnabled(self.shown is not None)

    def _allow(self, ready: bool) -> None:
        self._choosers.setEnabled(self.shown is not None)
        self.keep.setEnabled(ready)
        for way in (self.linear, self.network):
            way.setEnabled(ready and bool(self.shown and self.shown.target))

    def chosen(self) -> dict[str, Any]:
        """The settings, with the target that the preview shows written into them."""
        assert self.shown is not None
        return changed(self.settings, {"target": choices.one_or_list(list(self.shown.target))})

    def _keep(self) -> None:
        settings = self.chosen()
        self.accept()
        self.kept.emit(settings)

    def _suggest(self, linear: bool) -> None:
        settings = self.chosen()

        def finish(facts: Facts) -> None:
            # A question about unsaved work may follow, and the trainer must be heard while it is open.
            QTimer.singleShot(0, self, lambda: self.suggested.emit(settings, facts, linear))

        self.job.start("Checking the columns", FactsQuery(settings), finish, self._fail)


def _stray_notes(shown: Preview) -> str:
    """In full, since a cell of the table has room only for their first words."""
    notes = [c.problem for c in shown.columns if c.problem and c.role != "unused" and not c.needs]
    more = len(notes) - MOST_STRAY_NOTES
    return "\n".join([*notes[:MOST_STRAY_NOTES], *[f"And {more:,} more: point at a column's values."] * (more > 0)])

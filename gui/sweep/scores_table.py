"""A sweep's rows, sortable by any column."""

import math
from typing import Any

from PySide6.QtCore import QSortFilterProxyModel, Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QTableView

from engine.sweep.table import Row, Table, score_text, with_rms
from engine.sweep.values import value_text
from gui import theme
from gui.widgets import as_tip

ORDER = Qt.ItemDataRole.UserRole
WIDEST = 150
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class ScoresTable(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self._cells, self._sorted = QStandardItemModel(self), QSortFilterProxyModel(self)
        self._sorted.setSourceModel(self._cells)
        self._sorted.setSortRole(ORDER)
        self.setModel(self._sorted)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(16)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(50)
        header.setMaximumSectionSize(WIDEST)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorClearable(True)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom)
        # A sort arrow that took room in every column would push the last ones out of sight.
        header.setStyleSheet("QHeaderView::section { padding: 2px 4px; } QHeaderView::up-arrow, "
                             "QHeaderView::down-arrow { subcontrol-position: top left; }")  # fmt: skip
        self.setSortingEnabled(True)
        self._best: int | None = None

    @property
    def chosen(self) -> int | None:
        """The selected row's place in the sweep's table."""
        rows = self.selectionModel().selectedRows()
        return self._sorted.mapToSource(rows[0]).row() if rows else None

    def choose(self, place: int) -> None:
        self.selectRow(self._sorted.mapFromSource(self._cells.index(place, 0)).row())

    def begin(self, table: Table) -> None:
        self._cells.clear()
        self._best = None
        self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.fill(table, list(range(len(table.rows))))

    def fill(self, table: Table, places: list[int]) -> None:
        best, second = table.best, table.window_measure
        before, self._best = self._best, table.place_of(best)
        numeric = {name for name, values in table.grid.items() if all(isinstance(v, int | float) for v in values)}
        for place in sorted({*places, *(place for place in (before, self._best) if place is not None)}):
            row = table.rows[place]
            tip = as_tip(row.message or row.candidate.title + " (the best)" * (row is best))
            for column, (text, order) in enumerate(_entries(table, row, second, numeric)):
                item = QStandardItem(text)
                item.setData(float(order) if math.isfinite(order) else math.inf, ORDER)
                item.setToolTip(tip)
                item.setTextAlignment(_RIGHT)
                _dress(item, row, row is best)
                self._cells.setItem(place, column, item)
        names = [name.replace(".", "\n").replace("_", " ") for name in table.grid] or ["model"]
        measure = "RMS error" if second == "rms" else second or "score"
        scores = ["validation\nloss", "±", "training\nloss", f"validation\n{measure}", "weights"]
        self._cells.setHorizontalHeaderLabels([*names, *scores])
        metrics = self.fontMetrics()
        for column, title in enumerate([*names, *scores]):
            wanted = max(self.sizeHintForColumn(column), *(metrics.horizontalAdvance(t) + 4 for t in title.split("\n")))
            self.setColumnWidth(column, wanted + 6)
        if self._best is not None and self.chosen is None and all(row.status != "waiting" for row in table.rows):
            self.scrollTo(self._sorted.mapFromSource(self._cells.index(self._best, 0)))


def _entries(table: Table, row: Row, second: str | None, numeric: set[str]) -> list[tuple[str, Any]]:
    """Each cell's text, and a number to sort it by."""
    settings, cells = row.candidate.settings, list[tuple[str, Any]]()
    for name, values in table.grid.items() if settings else ():
        value = settings[name]
        cells.append((value_text(value), value if name in numeric else values.index(value)))
    if not settings:
        title = row.candidate.title if row.candidate.role == "candidate" else row.candidate.role
        cells += [(title, math.inf), *[("", math.inf)] * (len(table.grid) - 1)]
    if row.status != "done":
        return [*cells, ("…" if row.status == "waiting" else row.status, math.inf), *[("", math.inf)] * 4]
    for scores, name in ((row.validation, "loss"), (row.validation, "loss_se"), (row.train, "loss")):
        cells.append((score_text(name, scores[name]), scores[name]))
    score = with_rms(row.validation).get(second or "", math.nan)
    weights = f"{row.parameters:,}" if row.parameters else ""
    return [*cells, (score_text(second or "", score), score), (weights, row.parameters or 0)]


def _dress(item: QStandardItem, row: Row, best: bool) -> None:
    colors = theme.theme()
    if best:
        item.setBackground(theme.mix(colors.background, colors.success, 0.18))
        font = item.font()
        font.setBold(True)
        item.setFont(font)
    elif row.went_wrong:
        item.setForeground(colors.error)
    elif row.status != "done" or row.candidate.role != "candidate":
        item.setForeground(colors.muted)

"""The preview's three views: the columns, the first rows, and some of the images."""

from functools import partial
from typing import Any, get_args

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QImage, QKeyEvent, QPainter, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from engine.data.preview import ColumnPreview, Preview
from engine.nodes.source import ColumnType
from gui import theme
from gui.widgets import as_tip, having

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
NAME, TYPE, ROLE, MISSING, SPREAD, VALUES = range(6)
ROLES = {"feature": "learn from", "target": "predict", "group": "keep together", "unused": "leave out"}
_TITLES = ("Column", "Type", "Role", "Missing", "Distribution", "Values")
_WIDTHS = (170, 100, 104, 64, 124)
_TOP = QModelIndex()


class _Model(QAbstractTableModel):
    columns: tuple[ColumnPreview, ...] = ()

    def take(self, columns: tuple[ColumnPreview, ...]) -> None:
        """The same columns keep the selection and the scroll position."""
        same = [(c.name, len(c.cells)) for c in columns] == [(c.name, len(c.cells)) for c in self.columns]
        if not same:
            self.beginResetModel()
        self.columns = columns
        self.layoutChanged.emit() if same else self.endResetModel()


class _Columns(_Model):
    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(_TITLES)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        return _TITLES[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        column, place, colors = self.columns[index.row()], index.column(), theme.theme()
        remark = column.problem or (column.reason if "images" not in column.reason else "") or column.summary
        if role == Role.DisplayRole:
            missing = f"{column.missing:,}" if column.missing else "–"
            return (column.name, f"{column.type} ▾", f"{ROLES[column.role]} ▾", missing, "", remark)[place]
        if role == Role.ToolTipRole and place in (NAME, SPREAD, VALUES):
            counts = [f"{label}: {count:,}" for label, count in zip(column.labels, column.counts, strict=False)]
            return as_tip({NAME: column.name, SPREAD: "\n".join(counts) or column.summary, VALUES: remark}[place])
        if role == Role.ForegroundRole:
            if place == VALUES:
                return colors.warning if column.problem else colors.muted
            return {"target": colors.accent, "unused": colors.muted}.get(column.role)
        return (
            theme.font(13, bold=True) if role == Role.FontRole and column.role == "target" and place <= ROLE else None
        )


class _Histogram(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        model, colors = index.model(), theme.theme()
        assert isinstance(model, _Columns)
        column, area = model.columns[index.row()], QRectF(option.rect).adjusted(5, 4, -9, -3)
        color = (
            colors.accent
            if column.role == "target"
            else theme.faded(colors.muted, 0.4 + 0.4 * (column.role != "unused"))
        )
        width = min(16, area.width() / max(1, len(column.counts)))
        for place, count in enumerate(column.counts):
            height = max(1, area.height() * count / max(column.counts)) if count else 0
            painter.fillRect(QRectF(area.left() + place * width, area.bottom() - height, width - 1, height), color)


class _Table(QTableView):
    def __init__(self, source: _Model) -> None:
        super().__init__()
        having(self, showGrid=False, alternatingRowColors=True, wordWrap=False, tabKeyNavigation=False)
        self.source = source
        self.setModel(source)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(26)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self.horizontalHeader().setHighlightSections(False)


class ColumnTable(_Table):
    """A click on a type or a role offers the others, for all the selected columns."""

    role_chosen = Signal(list, str)
    type_chosen = Signal(list, object)

    def __init__(self) -> None:
        super().__init__(_Columns())
        self.roles = tuple(ROLES)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setItemDelegateForColumn(SPREAD, _Histogram(self))
        self.horizontalHeader().setStretchLastSection(True)
        for place, width in enumerate(_WIDTHS):
            self.setColumnWidth(place, width)

    def mousePressEvent(self, event: Any) -> None:
        index = self.indexAt(event.position().toPoint())
        offers = (
            index.column() in (TYPE, ROLE) and event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        )
        if not (offers and self.selectionModel().isSelected(index)):
            super().mousePressEvent(event)
        if offers:
            self._offer(index)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_F2) and self.currentIndex().isValid():
            self._offer(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: Any) -> None:
        if self.currentIndex().isValid():
            self._offer(self.currentIndex())

    def _offer(self, index: QModelIndex) -> None:
        rows = sorted(selected.row() for selected in self.selectionModel().selectedRows()) or [index.row()]
        names = [self.source.columns[row].name for row in rows]
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for role in self.roles if index.column() != TYPE else ():
            action = menu.addAction(ROLES[role].capitalize(), partial(self.role_chosen.emit, names, role))
            action.setEnabled(role != "group" or len(names) == 1)
        menu.addSeparator()
        for kind in (*get_args(ColumnType), None) if index.column() != ROLE else ():
            menu.addAction((kind or "as detected").capitalize(), partial(self.type_chosen.emit, names, kind))
        menu.popup(self.viewport().mapToGlobal(self.visualRect(index).bottomLeft()))


class _Rows(_Model):
    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        wanted = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.columns[section].name if wanted else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        column, colors = self.columns[index.column()], theme.theme()
        if role == Role.ForegroundRole:
            return {"target": colors.accent, "unused": colors.muted}.get(column.role)
        return column.cells[index.row()][:200] if role == Role.DisplayRole else None


class RowTable(_Table):
    def __init__(self) -> None:
        super().__init__(_Rows())


class Thumbnails(QListWidget):
    SIDE = 72

    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setIconSize(QSize(self.SIDE, self.SIDE))
        self.setGridSize(QSize(self.SIDE + 18, self.SIDE + 28))
        self.setMovement(QListWidget.Movement.Static)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)

    def take(self, shown: Preview) -> None:
        self.clear()
        for pixels, label in zip(
            () if shown.thumbnails is None else shown.thumbnails, shown.thumbnail_labels, strict=True
        ):
            self.addItem(QListWidgetItem(QIcon(enlarged(pixels, 2 * self.SIDE)), label))


def enlarged(pixels: Any, side: int) -> QPixmap:
    """From contiguous `[height, width, 3]` bytes, with each pixel a sharp square."""
    height, width, _ = pixels.shape
    image = QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
    return QPixmap.fromImage(image.scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio))

"""The inspector's panel: shows the page that suits the selection, with a line of help under it."""

from collections.abc import Hashable
from functools import partial

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QMenu, QScrollArea, QWidget

from gui import theme
from gui.actions import Action
from gui.inspector.page import Page
from gui.inspector.pictures import Typesetter
from gui.inspector.training_page import TrainingPage
from gui.widgets import Text, column, having
from gui.workbench import Panel, Workbench


class Inspector(QWidget):
    row_menu = Signal(QMenu, object, str)
    """A setting's menu is about to open. With the node's key, or None for training, and the setting's name."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._typesetter = bench, Typesetter(bench.link, self)
        self.page: Page | None = None
        self._outline: Hashable = None
        self._watching = False
        self.area = having(QScrollArea(widgetResizable=True), focusPolicy=Qt.FocusPolicy.NoFocus)
        self.area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.help = Text()
        self.help.setFont(theme.font(11))
        self.help.setContentsMargins(10, 2, 10, 3)
        self.help.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.help.setMinimumHeight(2 * self.help.fontMetrics().lineSpacing() + 5)
        rule = having(QWidget(), autoFillBackground=True, minimumHeight=1, maximumHeight=1)
        rule.setBackgroundRole(self.palette().ColorRole.Mid)
        column(self, self.area, rule, self.help).setSpacing(0)
        # One gesture can send several signals, and a page must not be replaced from inside its own widget's.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self.refresh)
        self._refused = QTimer(self, singleShot=True, interval=4000)
        document = bench.document
        for signal in (document.selection_changed, document.analysis_changed, bench.link.data_changed):
            signal.connect(self._soon.start)
        self.refresh()

    def sizeHint(self) -> QSize:
        return QSize(400, 300)

    def set_watching(self, watching: bool) -> None:
        self._watching = watching
        if self.page:
            self.page.set_watching(watching)

    def refresh(self) -> None:
        self._soon.stop()
        keys = self._bench.document.selection
        if self.page is None or self.page.stale or self.page.keys != keys or self.page.outline() != self._outline:
            self._show(self._page_for(keys))
        assert self.page is not None
        self.page.refresh()

    def focus_settings(self) -> None:
        self.refresh()
        assert self.page is not None
        rows = [row for form in self.page.forms for row in form.rows.values()]
        if target := rows[0].control if rows else self.page.findChild(QWidget, "name"):
            target.setFocus(Qt.FocusReason.TabFocusReason)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._bench.canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def _page_for(self, keys: tuple[str, ...]) -> Page:
        if not keys:
            return TrainingPage(self._bench)
        # The window starts with nothing selected, and so without these.
        from gui.inspector.input_page import InputPage
        from gui.inspector.node_page import NodePage, SeveralPage

        if len(keys) > 1:
            return SeveralPage(self._bench, keys)
        if self._bench.document.graph[keys[0]].type == "input":
            return InputPage(self._bench, keys)
        return NodePage(self._bench, keys, self._typesetter)

    def _show(self, page: Page) -> None:
        old, focused = self.page, QApplication.focusWidget()
        same = old is not None and old.keys == page.keys
        name = focused.objectName() if old and focused and old.isAncestorOf(focused) else None
        scrolled = self.area.verticalScrollBar().value() * same
        if old:
            old.set_watching(False)
            if name is not None:
                self._bench.canvas.setFocus()
            self.area.takeWidget()
            old.setParent(self)
            old.deleteLater()
        self.page, self._outline = page, page.outline()
        page.body.addStretch(1)
        page.explained.connect(self._explain)
        page.row_menu.connect(self.row_menu)
        page.refresh()
        self.area.setWidget(page)
        self.area.verticalScrollBar().setValue(scrolled)
        self.help.say(page.about, "muted")
        page.set_watching(self._watching)
        if same and name and (again := page.findChild(QWidget, name)):
            again.setFocus()

    def _explain(self, text: str, tone: str) -> None:
        """A refusal stays for a few seconds, though the pointer and the focus move on. An edit ends it."""
        if tone == "error":
            self._refused.start()
        elif tone == "muted" and self._refused.isActive():
            return
        else:
            self._refused.stop()
        self.help.say(text, tone or "muted")


def install(bench: Workbench) -> None:
    def edit_settings() -> None:
        inspector = bench.docks.show("inspector")
        assert isinstance(inspector, Inspector)
        inspector.focus_settings()

    bench.docks.add(Panel("inspector", "Inspector", "inspector", partial(Inspector, bench)))
    bench.canvas.inspect_requested.connect(lambda _key: edit_settings())
    bench.add_actions([Action("Edit settings", "Edit", edit_settings, section=12, key="Ctrl+I", icon="tune")])

"""How Qt's own widgets wear the theme.

A label takes the property `tone` (muted, error, warning or heading), and a button the property `primary`.
"""

from collections.abc import Mapping

from PySide6.QtGui import QColor

from engine.paths import ASSETS


def style_sheet(colors: Mapping[str, QColor]) -> str:
    c = {name: color.name() for name, color in colors.items()}
    controls = (ASSETS / "controls").as_posix()
    return f"""
    QToolTip {{ background: {c["raised"]}; color: {c["text"]}; border: 1px solid {c["border"]}; padding: 4px; }}
    QMainWindow::separator {{ background: {c["border"]}; width: 1px; height: 1px; }}
    QMainWindow::separator:hover {{ background: {c["accent"]}; }}
    QMenuBar {{ background: {c["panel"]}; }}
    QMenuBar::item {{ padding: 4px 9px; border-radius: 4px; }}
    QMenuBar::item:selected {{ background: {c["hover"]}; }}
    QMenu {{ background: {c["raised"]}; border: 1px solid {c["border"]}; padding: 4px; }}
    QMenu::item {{ padding: 4px 18px 4px 10px; border-radius: 4px; }}
    QMenu::icon, QMenu::indicator {{ left: 5px; }}
    QMenu::item:selected {{ background: {c["accent"]}; color: {c["on_accent"]}; }}
    QMenu::item:disabled {{ color: {c["off"]}; background: transparent; }}
    QMenu::separator {{ height: 1px; background: {c["border"]}; margin: 4px 6px; }}
    QToolBar {{ background: {c["panel"]}; border: 0; border-bottom: 1px solid {c["border"]}; padding: 3px 6px;
        spacing: 4px; }}
    QToolBar::separator {{ background: {c["border"]}; width: 1px; margin: 5px 6px; }}
    QToolButton {{ border: 0; border-radius: 5px; padding: 4px; }}
    QToolButton:hover {{ background: {c["hover"]}; }}
    QToolButton:pressed, QToolButton:checked {{ background: {c["chosen"]}; }}
    QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
    QPushButton {{ background: {c["raised"]}; border: 1px solid {c["border"]}; border-radius: 5px; padding: 4px 12px; }}
    QPushButton:hover, QPushButton:focus {{ border-color: {c["accent"]}; }}
    QPushButton:pressed, QPushButton:checked {{ background: {c["chosen"]}; }}
    QPushButton:default, QAbstractButton[primary="true"] {{ background: {c["accent"]}; color: {c["on_accent"]};
        border: 1px solid {c["accent"]}; }}
    QPushButton:disabled, QAbstractButton[primary="true"]:disabled {{ background: {c["panel"]}; color: {c["off"]};
        border-color: {c["border"]}; }}
    .QLineEdit {{ background: {c["background"]}; border: 1px solid {c["border"]}; border-radius: 4px;
        padding: 2px 4px; }}
    .QLineEdit:focus {{ border-color: {c["accent"]}; }}
    QAbstractSpinBox .QLineEdit, QComboBox .QLineEdit {{ border: 0; padding: 0; background: transparent; }}
    QComboBox, QAbstractSpinBox {{ background: {c["background"]}; border: 1px solid {c["border"]}; border-radius: 4px;
        padding: 2px 4px; min-height: 17px; }}
    QComboBox {{ padding-left: 6px; combobox-popup: 0; }}
    QComboBox:hover, QAbstractSpinBox:hover {{ border-color: {c["handle"]}; }}
    QComboBox:focus, QAbstractSpinBox:focus {{ border-color: {c["accent"]}; }}
    QComboBox:disabled, QAbstractSpinBox:disabled, .QLineEdit:disabled {{ background: {c["panel"]}; color: {c["off"]};
        }}
    QComboBox::drop-down {{ border: 0; width: 18px; }}
    QComboBox::down-arrow {{ image: url("{controls}/down.svg"); width: 10px; height: 10px; }}
    QComboBox QAbstractItemView {{ background: {c["raised"]}; border: 1px solid {c["border"]}; padding: 2px; }}
    QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ border: 0; width: 16px; border-radius: 3px; }}
    QAbstractSpinBox::up-button:hover, QAbstractSpinBox::down-button:hover {{ background: {c["hover"]}; }}
    QAbstractSpinBox::up-arrow {{ image: url("{controls}/up.svg"); width: 8px; height: 8px; }}
    QAbstractSpinBox::down-arrow {{ image: url("{controls}/down.svg"); width: 8px; height: 8px; }}
    QCheckBox::indicator, QAbstractItemView::indicator {{ width: 13px; height: 13px; border-radius: 3px;
        border: 1px solid {c["off"]}; background: {c["background"]}; }}
    QCheckBox::indicator:focus, QCheckBox::indicator:hover {{ border-color: {c["accent"]}; }}
    QCheckBox::indicator:checked, QAbstractItemView::indicator:checked {{ background: {c["accent"]};
        border-color: {c["accent"]}; image: url("{controls}/check.svg"); }}
    QCheckBox::indicator:checked:focus {{ border-color: {c["text"]}; }}
    QCheckBox::indicator:indeterminate, QCheckBox::indicator:checked:disabled {{ background: {c["handle"]};
        border-color: {c["off"]}; }}
    QTabWidget::pane {{ border: 0; }}
    QTabBar {{ qproperty-drawBase: 0; }}
    QTabBar::tab {{ padding: 5px 10px; color: {c["muted"]}; border-bottom: 2px solid transparent; }}
    QTabBar::tab:hover {{ color: {c["text"]}; }}
    QTabBar::tab:selected {{ color: {c["text"]}; border-bottom-color: {c["accent"]}; }}
    QDockWidget::title {{ background: {c["panel"]}; padding: 4px 8px; }}
    QStatusBar {{ border-top: 1px solid {c["border"]}; }}
    QStatusBar::item {{ border: 0; }}
    QScrollArea, QTreeView, QTableView, QListView {{ border: 0; }}
    QAbstractItemView {{ selection-background-color: {c["chosen"]}; selection-color: {c["text"]};
        gridline-color: {c["grid"]}; outline: 0; }}
    QHeaderView::section {{ background: {c["panel"]}; color: {c["muted"]}; border: 0;
        border-bottom: 1px solid {c["border"]}; padding: 3px 6px; }}
    QScrollBar {{ background: transparent; }}
    QScrollBar:vertical {{ width: 10px; }}
    QScrollBar:horizontal {{ height: 10px; }}
    QScrollBar::handle {{ background: {c["handle"]}; border-radius: 3px; margin: 2px; }}
    QScrollBar::handle:vertical {{ min-height: 24px; }}
    QScrollBar::handle:horizontal {{ min-width: 24px; }}
    QScrollBar::handle:hover {{ background: {c["muted"]}; }}
    QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
    QScrollBar::add-page, QScrollBar::sub-page {{ background: transparent; }}
    QSlider::groove:horizontal {{ height: 4px; background: {c["border"]}; border-radius: 2px; }}
    QSlider::sub-page:horizontal {{ background: {c["accent"]}; border-radius: 2px; }}
    QSlider::handle:horizontal {{ background: {c["accent"]}; width: 12px; margin: -4px 0; border-radius: 6px; }}
    QSlider::handle:horizontal:disabled, QSlider::sub-page:horizontal:disabled {{ background: {c["handle"]}; }}
    QLabel[tone="muted"] {{ color: {c["muted"]}; }}
    QLabel[tone="error"] {{ color: {c["error"]}; }}
    QLabel[tone="warning"] {{ color: {c["warning"]}; }}
    QLabel[tone="heading"] {{ font-weight: 600; }}
    QFrame#popup {{ background: {c["background"]}; border: 1px solid {c["handle"]}; border-radius: 7px; }}
    """

"""Every colour, size and font, in light and dark."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from gui.style_sheet import style_sheet

Mode = Literal["system", "light", "dark"]

# The canvas's sizes, in its own units, which are pixels at 100% zoom.
CARD_WIDTH = 128
HEADER = 24
ROW = 18
PADDING = 9
RADIUS = 6
PORT = 4.5
THUMBNAIL = 64
NOTE_WIDTH = 320

# Okabe and Ito's colours, then Paul Tol's, ordered so that the first few differ most. The first two are those of
# negative and positive, as a lone score stands for the second class when it is positive.
_CLASSES = (
    "#ee8a12",
    "#1f83d0",
    "#009e73",
    "#cc79a7",
    "#d9c62b",
    "#56c4e9",
    "#c8401e",
    "#6b4fc4",
    "#8c8c8c",
    "#882255",
)
_CATEGORIES = {
    "Data": "#1f816a",
    "Layers": "#356fc0",
    "Activations": "#ad6217",
    "Maths": "#7a5cc0",
    "Shape": "#317a91",
    "Losses": "#b8455e",
    "Other": "#697180",
    "Blocks": "#5763a8",
}


@dataclass(frozen=True, eq=False)
class Theme:
    dark: bool
    background: QColor
    """Behind plots, lists and text fields."""
    panel: QColor
    """The window's own surface."""
    raised: QColor
    """Buttons and menus."""
    border: QColor
    text: QColor
    muted: QColor
    grid: QColor
    accent: QColor
    on_accent: QColor
    """Text on the accent or on a category's colour."""
    error: QColor
    warning: QColor
    success: QColor
    train: QColor
    validation: QColor
    test: QColor
    value: QColor
    gradient: QColor
    canvas: QColor
    card: QColor
    wire: QColor
    target: QColor
    """The ports and wires that carry the right answer."""
    note: QColor
    shadow: QColor

    def category(self, name: str) -> QColor:
        return QColor(_CATEGORIES.get(name, _CATEGORIES["Other"]))

    @property
    def signed(self) -> np.ndarray:
        """256×3 bytes: orange for negative, neutral at the middle, blue for positive."""
        return _signed(self.dark)


_COLORS = {  # light, dark
    "background": ("#ffffff", "#1b1d22"),
    "panel": ("#f3f4f7", "#25282f"),
    "raised": ("#ffffff", "#32363f"),
    "border": ("#d3d7df", "#3e434e"),
    "text": ("#1e232c", "#e4e7ec"),
    "muted": ("#646c7a", "#9aa2b1"),
    "grid": ("#d9dde4", "#333740"),
    "accent": ("#2468d6", "#4c8df6"),
    "on_accent": ("#ffffff", "#ffffff"),
    "error": ("#cc2f3c", "#ff7078"),
    "warning": ("#985c00", "#f0b445"),
    "success": ("#18834b", "#4cc787"),
    "train": ("#1f74c4", "#5aa9f0"),
    "validation": ("#dd7500", "#f7a23b"),
    "test": ("#8a4fc4", "#bd93f0"),
    "value": ("#107a3c", "#56d68b"),
    "gradient": ("#cf2b2b", "#ff7b72"),
    "canvas": ("#f7f8fa", "#17191d"),
    "card": ("#ffffff", "#2c3038"),
    "wire": ("#7d8798", "#939db0"),
    "target": ("#3f9c84", "#4fae96"),
    "note": ("#fff9e0", "#2e2c22"),
    "shadow": ("#14202a40", "#40000000"),
}
LIGHT = Theme(False, **{name: QColor(light) for name, (light, _) in _COLORS.items()})
DARK = Theme(True, **{name: QColor(dark) for name, (_, dark) in _COLORS.items()})


class Events(QObject):
    changed = Signal()
    """Colours or the magnification changed: fetch them and any icons again."""

    mode: Mode = "system"
    current = LIGHT
    magnification = 1.0


@cache
def events() -> Events:
    return Events()


def theme() -> Theme:
    return events().current


def class_color(index: int) -> QColor:
    return QColor(_CLASSES[index % len(_CLASSES)])


@cache
def _signed(dark: bool) -> np.ndarray:
    stops = np.array([(238, 138, 18), (44, 47, 55) if dark else (244, 244, 244), (31, 131, 208)])
    steps = np.linspace(0, 2, 256)
    return np.stack([np.interp(steps, range(3), channel) for channel in stops.T], axis=1).round().astype(np.uint8)


def mix(base: QColor, other: QColor, share: float) -> QColor:
    """`base` with this share of `other` in it."""
    return QColor(_mixed(base.rgb(), other.rgb(), share))


@lru_cache(maxsize=512)
def _mixed(base: int, other: int, share: float) -> int:
    return sum(round((base >> at & 255) * (1 - share) + (other >> at & 255) * share) << at for at in (0, 8, 16))


def faded(color: QColor, opacity: float) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), round(255 * opacity))


@cache
def font(pixels: int = 12, *, bold: bool = False, mono: bool = False) -> QFont:
    """Shared: copy it before changing it."""
    made = QFont(QGuiApplication.font())
    if mono:
        made.setFamilies(["Menlo", "Consolas", "DejaVu Sans Mono", "monospace"])
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    # Hinted glyphs change width as the canvas zooms.
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made


def magnified(pixels: float) -> int:
    """A size in a plot or the debugger, which grow for a presentation."""
    return round(pixels * events().magnification)


def plot_font(pixels: int) -> QFont:
    return font(magnified(pixels))


def set_magnification(factor: float) -> None:
    if factor != events().magnification:
        events().magnification = factor
        events().changed.emit()


@cache
def _icon_font() -> Any:
    import qtawesome

    # One font in place of the twelve that `qtawesome.icon` loads.
    folder, files = qtawesome.get_fonts_info()
    file = next(name for name in files if name.startswith("materialdesignicons6"))
    charmap = file.replace("webfont", "webfont-charmap").replace(".ttf", ".json")
    return qtawesome.IconicFont(("mdi6", file, charmap, folder))


def icon(name: str, color: QColor | None = None) -> QIcon:
    """A Material Design icon, such as "play" or "content-save-outline", in today's text colour."""
    colors = {"color": (color or theme().text).name(), "color_disabled": mix(theme().panel, theme().text, 0.3).name()}
    return _icon_font().icon(f"mdi6.{name}", **colors)


def install(app: QApplication) -> None:
    app.setStyle("Fusion")
    if QGuiApplication.platformName() not in ("cocoa", "windows"):
        base = app.font()
        base.setFamilies(["Inter", "Noto Sans", base.family()])
        base.setPointSizeF(min(base.pointSizeF(), 10))
        base.setFeature(QFont.Tag("calt"), 0)  # Inter would draw the name "w0x0" as "w0×0".
        app.setFont(base)
        font.cache_clear()
    app.styleHints().colorSchemeChanged.connect(_apply)
    _apply()


def set_mode(mode: Mode) -> None:
    events().mode = mode
    _apply()


def _apply() -> None:
    app, chosen = QApplication.instance(), events().mode
    assert isinstance(app, QApplication)
    dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark if chosen == "system" else chosen == "dark"
    events().current = colors = DARK if dark else LIGHT
    app.setPalette(_palette(colors))
    app.setStyleSheet(_style_sheet(colors))
    events().changed.emit()


def _palette(colors: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(colors.raised, colors.panel)
    for roles, color in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), colors.text),
        ((role.Base,), colors.background),
        ((role.AlternateBase,), mix(colors.background, colors.panel, 0.6)),
        ((role.ToolTipBase,), colors.raised),
        ((role.Highlight, role.Accent, role.Link), colors.accent),
        ((role.HighlightedText,), colors.on_accent),
        ((role.PlaceholderText,), colors.muted),
        ((role.Mid,), colors.border),
    ):
        for each in roles:
            palette.setColor(each, color)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, mix(colors.panel, colors.text, 0.4))
    return palette


def _style_sheet(colors: Theme) -> str:
    greys = {"hover": 0.09, "handle": 0.25, "off": 0.4}
    return style_sheet(
        {name: getattr(colors, name) for name in _COLORS}
        | {name: mix(colors.panel, colors.text, share) for name, share in greys.items()}
        | {"chosen": mix(colors.background, colors.accent, 0.25)}
    )

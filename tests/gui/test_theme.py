import pytest

from gui import theme


def contrast(one, other):
    """The ratio that WCAG 2 defines."""

    def luminance(color):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in color.getRgbF()[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize("colors", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_text_can_be_read_on_every_surface(colors):
    for ink in ("text", "muted", "error", "warning", "value", "gradient"):
        for surface in ("background", "panel", "canvas", "card"):
            assert contrast(getattr(colors, ink), getattr(colors, surface)) >= 4.5, (ink, surface)
    for category in ("Data", "Layers", "Activations", "Maths", "Shape", "Losses", "Other", "Blocks"):
        assert contrast(colors.on_accent, colors.category(category)) >= 4.5, category


def test_ten_classes_differ_and_further_ones_cycle():
    assert len({theme.class_color(index).name() for index in range(10)}) == 10
    assert theme.class_color(13) == theme.class_color(3)


def test_the_signed_scale_runs_from_orange_to_blue():
    table = theme.LIGHT.signed
    assert (table.shape, table.dtype) == ((256, 3), "uint8") and (table[0].argmax(), table[-1].argmax()) == (0, 2)


def test_a_mode_changes_the_palette_and_is_announced(qapp, qtbot):
    palette, sheet = qapp.palette(), qapp.styleSheet()
    try:
        with qtbot.waitSignal(theme.events().changed, timeout=100):
            theme.set_mode("dark")
        assert theme.theme().dark and qapp.palette().window().color() == theme.DARK.panel
    finally:
        theme.set_mode("system")
        qapp.setPalette(palette)
        qapp.setStyleSheet(sheet)

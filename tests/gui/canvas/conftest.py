import pytest

from tests.support.canvas import POINTS, chain, editor_window


@pytest.fixture
def open_editor(qtbot):
    editors = []

    def open(graph=None, schema=POINTS):
        editors.append(editor_window(graph, schema))
        qtbot.addWidget(editors[-1].window)
        return editors[-1]

    return open


@pytest.fixture
def editor(open_editor):
    """On data → first → bend → scores → loss."""
    return open_editor(chain())

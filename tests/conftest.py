import os
from pathlib import Path

import pytest

from tests.support import cupy_double

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def pytest_report_header():
    return f"cuda device: {'CuPy' if cupy_double.HAS_CUPY else 'a stand-in for CuPy, not a GPU'}"


@pytest.fixture(autouse=True)
def stand_in_for_a_gpu(request, monkeypatch):
    if request.node.get_closest_marker("gpu") and not cupy_double.HAS_CUPY:
        cupy_double.install(monkeypatch)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that are not part of the project."""
    folder = os.environ.get("GRADWIRE_TEST_DATA")
    if not folder:
        pytest.skip("GRADWIRE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def new_window(qtbot, tmp_path, monkeypatch):
    """Makes whole windows, each with a real trainer. A fault in either fails the test."""
    from PySide6.QtCore import QCoreApplication, QSettings

    from gui.shell import window as shell

    QCoreApplication.setOrganizationName("gradwire")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    windows, faults = [], []
    monkeypatch.setattr(shell, "log_fault", faults.append)

    def make():
        windows.append(window := shell.Window())
        window.resize(1366, 768)
        window.docks.arrange()
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        window.files.new()
        return window

    yield make
    for window in windows:
        window.files.may_close = lambda: True
        window.close()
        window.deleteLater()
    assert not faults, faults[0]


@pytest.fixture
def window(new_window):
    """At 1366×768, on an empty canvas."""
    return new_window()

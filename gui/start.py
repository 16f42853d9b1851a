"""Opens the window."""

import gc
import importlib
import os
import signal
import sys
import traceback
from pathlib import Path

from engine.live.process import TrainerProcess
from engine.paths import ASSETS, GRAPHS
from gui.system import obstacle


def start(file: str | None) -> int:
    if reason := obstacle():
        print(reason, file=sys.stderr)
        return 1
    trainer = TrainerProcess()  # First, so that it loads on another core while Qt loads on this one.
    gc.disable()  # Start-up makes many objects and no garbage.
    # Once PySide is loaded it reads the source of each module imported, so the engine's many go first.
    importlib.import_module("engine.live.messages")
    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from gui import theme
    from gui.shell.menus import restore_mode
    from gui.shell.recovery import Recovery
    from gui.shell.window import Window

    if sys.platform == "linux" and "DBUS_SESSION_BUS_ADDRESS" in os.environ:
        # Of Qt's Linux themes, only this one learns of dark mode on every desktop, at the start and later.
        os.environ.setdefault("QT_QPA_PLATFORMTHEME", "xdgdesktopportal")
    app = QApplication(sys.argv[:1])
    app.setOrganizationName("gradwire")
    app.setApplicationName("gradwire")
    app.setWindowIcon(QIcon(str(ASSETS / "icon.svg")))
    theme.install(app)
    restore_mode()
    window = Window(trainer)
    sys.excepthook = lambda _kind, error, _trace: window.show_fault("".join(traceback.format_exception(error)))
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    window.files.new() if file else window.files.open_copy(GRAPHS / "spiral.gradwire")
    window.show()
    gc.freeze()
    gc.enable()
    recovery = Recovery(window.bench)

    def begin() -> None:
        if file:
            window.files.open(Path(file))
        window.bench.add_actions(recovery.action_records())
        recovery.offer()

    QTimer.singleShot(0, begin)
    status = app.exec()
    recovery.close()
    return status

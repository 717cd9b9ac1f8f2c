"""Starting the window."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from ldct_gui.gui.faults import describe
from ldct_gui.gui.smoothness import map_torch, share_the_interpreter
from ldct_gui.gui.state.saved import autosaves
from ldct_gui.gui.theme import apply_theme
from ldct_gui.gui.window import MainWindow

SMALL_SCREEN_PIXELS = 1500


def run(paths: Sequence[Path] = (), *, demo: bool = False) -> int:
    """Open the window on the paths or the demo; with neither, on the last workspace."""
    app, window = start()
    sys.excepthook = lambda _kind, error, _trace: window.show_failure(describe(error))
    signal.signal(signal.SIGINT, lambda *_: window.close())
    if demo:
        window.tasks.opener.open_demo()
    elif paths:
        window.tasks.opener.open(paths)
    elif earlier := autosaves():
        window.tasks.restore(earlier[0])
    status = app.exec()
    window.engine.close()
    return status


def start() -> tuple[QApplication, MainWindow]:
    app = QApplication(["ldct"])
    app.setApplicationName("ldct")
    app.setDesktopFileName("ldct")
    apply_theme(app)
    window = MainWindow()
    if window.screen().availableSize().width() < SMALL_SCREEN_PIXELS:
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    share_the_interpreter()
    window.engine.start("Starting", map_torch, "training")
    return app, window

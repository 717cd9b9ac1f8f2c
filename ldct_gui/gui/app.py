"""Starting the window."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from ldct_gui.gui.libraries import missing_library_advice
from ldct_gui.gui.smoothness import map_torch, share_the_interpreter, warm_up_for_images
from ldct_gui.gui.state.saved import autosaves
from ldct_gui.gui.theme import apply_theme
from ldct_gui.gui.window import MainWindow
from ldct_gui.runtime.failures import describe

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
    app = _application()
    app.setApplicationName("ldct")
    app.setDesktopFileName("ldct")
    apply_theme(app)
    window = MainWindow()
    if window.screen().availableSize().width() < SMALL_SCREEN_PIXELS:
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()
    app.processEvents()  # Painting loads plug-ins, which would have to wait for torch's libraries.
    share_the_interpreter(window.engine.collector)
    window.engine.start("Starting", map_torch, "training")
    warm_up_for_images(window.workspace)
    return app, window


def _application() -> QApplication:
    """Qt aborts when it can't reach a screen. Give the cause and the remedy instead."""
    said: list[str] = []

    def listen(kind: QtMsgType, _context: object, text: str) -> None:
        said.append(text)
        if kind == QtMsgType.QtFatalMsg:
            advice = missing_library_advice() or (
                f"The window can't open ({said[0].strip()}). Start ldct on a desktop, or through "
                "ssh -X. The commands that `ldct --help` lists need no screen."
            )
            print(f"Error: {advice}", file=sys.stderr, flush=True)
            os._exit(1)

    previous = qInstallMessageHandler(listen)
    app = QApplication(["ldct"])
    qInstallMessageHandler(previous)
    return app

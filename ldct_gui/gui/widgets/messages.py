"""Message boxes. They don't block, and they name no path while identity is hidden."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PySide6.QtCore import QCoreApplication, Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from ldct_gui.core.errors import LdctError

_HIDDEN = "hide_identity"
_PATH = re.compile(r"""(?:^|[\s'"(…])(?:[/\\]|[A-Za-z]:[/\\])\S""")
_WITHHELD = "Something went wrong. The message names a file or folder, and identity is hidden."


def hide_paths(hidden: bool) -> None:
    if app := QCoreApplication.instance():
        app.setProperty(_HIDDEN, hidden)


def discreet(problem: str) -> str:
    """Folders are often named after patients, and nothing tells where a path ends in a text."""
    app = QCoreApplication.instance()
    return _WITHHELD if app and app.property(_HIDDEN) and _PATH.search(problem) else problem


def show_error(parent: QWidget, message: str) -> None:
    """One box for each message, however often it comes."""
    boxes = parent.findChildren(QMessageBox)
    if not any(box.isVisible() and message in (box.text(), box.detailedText()) for box in boxes):
        box = _message_box(parent, discreet(message), QMessageBox.Icon.Warning)
        if box.text() != message:
            box.setDetailedText(message)
        box.open()


def inform(parent: QWidget, message: str) -> None:
    _message_box(parent, message, QMessageBox.Icon.Information).open()


@contextmanager
def errors_shown(parent: QWidget) -> Iterator[None]:
    try:
        yield
    except LdctError as error:
        show_error(parent, str(error))


def confirm(parent: QWidget, question: str, verb: str, proceed: Callable[[], object]) -> None:
    """Call `proceed` if the user presses the button named `verb`. Enter and Esc decline."""
    box = _message_box(parent, question, QMessageBox.Icon.Question)
    box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.accepted.connect(proceed)
    box.open()


def _message_box(parent: QWidget, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("ldct")
    box.setIcon(icon)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box

"""Labels, buttons and messages that never read a user's text as markup."""

import html
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel, QMessageBox, QPushButton, QToolButton, QWidget

from ldct_gui.core.errors import LdctError
from ldct_gui.gui import theme

Role = Literal["", "title", "heading", "hint", "warning"]


def label(text: str = "", role: Role = "", *, wrap: bool = True) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    return widget


def say(widget: QLabel, text: str) -> None:
    """Show the label only while it has something to say."""
    widget.setText(text)
    widget.setVisible(bool(text))


def set_items(combo: QComboBox, texts: list[str]) -> None:
    """Leaves the combo box, and so its selection, alone when it has these items already."""
    if texts != [combo.itemText(number) for number in range(combo.count())]:
        combo.clear()
        combo.addItems(texts)


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so make it markup for certain."""
    return f"<p>{html.escape(text).replace(chr(10), '<br>')}</p>" if text else ""


def menu_text(text: str) -> str:
    return text.replace("&", "&&").replace("\t", " ")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def button(text: str, icon: str = "", primary: bool = False) -> QPushButton:
    widget = QPushButton(text)
    if icon:
        widget.setIcon(theme.icon(icon, "white" if primary else theme.TEXT))
    widget.setProperty("primary", primary)
    widget.setAutoDefault(False)
    return widget


def icon_button(icon: str, name: str) -> QToolButton:
    widget = QToolButton()
    widget.setIcon(theme.icon(icon))
    widget.setToolTip(name)
    widget.setAccessibleName(name)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def show_error(parent: QWidget | None, message: str) -> QMessageBox:
    box = _message_box(parent, message, QMessageBox.Icon.Warning)
    box.open()
    return box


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


def _message_box(parent: QWidget | None, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("ldct")
    box.setIcon(icon)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setText(text)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box

"""The frame of a dialog that stays open until what was typed is valid."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDialog, QLayout, QWidget

from ldct_gui.core.errors import LdctError
from ldct_gui.gui.widgets.layouts import Part, column, row
from ldct_gui.gui.widgets.text import button, label, say


def resize_within_screen(dialog: QDialog, width: int, height: int) -> None:
    dialog.resize(QSize(width, height).boundedTo(dialog.screen().availableSize() * 0.92))


class FormDialog(QDialog):
    """`submit` runs on the button named `verb`. An `LdctError` from it is shown in the dialog."""

    def __init__(
        self, parent: QWidget, title: str, verb: str, submit: Callable[[], object], *parts: Part
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._submit = submit
        self.problem = label(role="warning")
        self.problem.hide()
        self.ok, self.cancel = button(verb, primary=True), button("Cancel")
        self.ok.setDefault(True)
        self.ok.clicked.connect(self.accept)
        self.cancel.clicked.connect(self.reject)
        buttons = row(None, self.cancel, self.ok)
        buttons.addStrut(self.ok.sizeHint().height() + 8)
        layout = column(*parts, self.problem, buttons, margin=14)
        layout.addStrut(400)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Unfolding its advanced fields must not push its buttons off the screen."""
        below = self.frameGeometry().bottom() - self.screen().availableGeometry().bottom()
        if self.isVisible() and below > 0:
            self.move(self.x(), max(self.y() - below, self.screen().availableGeometry().top()))

    def attempt(self) -> bool:
        try:
            self._submit()
        except LdctError as error:
            say(self.problem, str(error))
            return False
        self.problem.hide()
        return True

    def accept(self) -> None:
        if self.attempt():
            super().accept()
